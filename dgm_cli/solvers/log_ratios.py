"""Naive Bayes log-count ratios (Wang and Manning 2012): how much a feature marks a class out."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, offsets_of


class LogRatios:
    """r_cj = log(feature j's share of class c's presences / its share of the other classes')."""

    def __init__(self, present: Rows, holders: Array, smoothing: float, widths: Array) -> None:
        """`present` (classes, features) counts the documents that hold each feature, of `holders`.

        Shares are taken within each of the consecutive groups of features, of these `widths`.
        """
        self._presence, self._smoothing, self._widths = present, smoothing, widths
        self._everywhere = holders.astype(np.float32)
        # Of two classes that split the documents between them, r₁ = −r₀.
        self._is_two_sided = len(present) == 2 and np.allclose(present.column_sums(), holders)
        self._if_absent = np.log(smoothing / (self._everywhere + smoothing), dtype=np.float32)
        ends = offsets_of(widths)
        groups = np.searchsorted(ends[1:], present.indices, "right")
        cells = present.row_of_entries() * len(widths) + groups
        inside = np.bincount(cells, present.data, len(present) * len(widths))
        inside = inside.reshape(len(present), -1)
        whole = np.array([holders[start:stop].sum() for start, stop in pairwise(ends)])
        spread = smoothing * np.maximum(widths, 1)
        self._offsets = np.log((whole - inside + spread) / (inside + spread))

    def of(self, label: int) -> Array:
        """Float32 (features,)."""
        row = self._presence.slice(label, label + 1)
        ratios: Array = self._if_absent.copy()
        elsewhere = self._everywhere[row.indices] - row.data
        ratios[row.indices] = np.log((row.data + self._smoothing) / (elsewhere + self._smoothing))
        ratios += np.repeat(self._offsets[label].astype(np.float32), self._widths)
        return ratios

    @cached_property
    def mean_size(self) -> Array:
        """The mean of |r| over the classes."""
        labels = range(1 if self._is_two_sided else len(self._presence))
        total = np.zeros(self._presence.width, np.float32)
        for label in labels:
            total += np.abs(self.of(label))
        return total / np.float32(len(labels))

    def relative_size(self, label: int, width: int) -> Array:
        """|r| of one class, over that mean. It is 1 for any further columns, up to `width`."""
        sizes = np.abs(self.of(label)) / np.maximum(self.mean_size, np.float32(1e-12))
        return np.append(sizes, np.ones(width - len(sizes), np.float32))
