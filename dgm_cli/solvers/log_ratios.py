"""Naive Bayes log-count ratios (Wang and Manning 2012): how much a feature marks a class out.

r_cj = log(feature j's share of class c's presences / its share of the other classes'), which is

    log((n_cj + s) / (n_j − n_cj + s)) + o_c

for counts n, smoothing s and an offset o_c that the totals give. Where n_cj = 0 the first term is
some a_j, the same in every class. So nothing here takes time or memory as classes × features.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, offsets_of
from dgm_cli.solvers.used_columns import UsedColumns

_ROUNDING = 1e-9  # a smaller mean is what rounding left of 0


class LogRatios:
    def __init__(self, present: Rows, holders: Array, smoothing: float, widths: Array) -> None:
        """`present` (classes, features) counts the documents that hold each feature, of `holders`.

        Shares are taken within each of the consecutive groups of features, of these `widths`.
        """
        self._presence, self._holders, self._smoothing = present, holders, smoothing
        self._groups = np.repeat(np.arange(len(widths), dtype=np.uint8), widths)
        self._spans = [slice(*ends) for ends in pairwise(offsets_of(widths).tolist())]
        rows = map(self._row, range(len(present)))
        inside = np.array(
            [np.bincount(self._groups.take(r.indices), r.data, len(widths)) for r in rows]
        )
        whole = np.array([holders[span].sum() for span in self._spans])
        spread = smoothing * np.maximum(widths, 1)
        self._offsets = np.log((whole - inside + spread) / (inside + spread))  # (classes, groups)

    @cached_property
    def mean_size(self) -> Array:
        """The mean of |r| over the classes, float32 (features,)."""
        if_absent, classes = self._ratios(0.0, self._holders), len(self._presence)
        by_group = zip(self._spans, self._offsets.T, strict=True)
        total = np.concatenate([_sums_of_sizes(if_absent[span], own) for span, own in by_group])
        for label in range(classes):
            features, offsets, sizes = self._where_present(label)
            np.add.at(total, features, sizes - np.abs(if_absent.take(features) + offsets))
        return np.where(total > _ROUNDING * classes, total / classes, 0).astype(np.float32)

    def relative_size(self, labels: Array, used: UsedColumns) -> Array:
        """|r| over that mean, (columns, labels). It is 1 for a column past the last feature."""
        coefficients = np.vstack([np.ones(len(labels)), self._offsets[labels].T], dtype=np.float32)
        relative: Array = self._terms.take(used.columns, 0, mode="clip") @ coefficients
        np.abs(relative, out=relative)
        for lane, label in enumerate(labels.tolist()):
            features, _, sizes = self._where_present(label)
            places = used.places.take(features)
            is_used = places >= 0
            sizes *= self._inverse_mean.take(features)
            relative[places[is_used], lane] = sizes[is_used]
        return relative

    @cached_property
    def _inverse_mean(self) -> Array:
        return np.asarray(1 / np.maximum(self.mean_size, np.float32(_ROUNDING)))

    @cached_property
    def _terms(self) -> Array:
        """Times (1, a class's offsets), row j gives (a_j + o_c) / mean, and the last row 1."""
        terms = np.zeros((len(self._holders) + 1, 1 + len(self._spans)), np.float32)
        terms[:, 0] = np.append(self._ratios(0.0, self._holders) * self._inverse_mean, 1)
        for group, span in enumerate(self._spans):
            terms[span, 1 + group] = self._inverse_mean[span]
        return terms

    def _where_present(self, label: int) -> tuple[Array, Array, Array]:
        """The features that a class has, with the o and the |r| of each."""
        row = self._row(label)
        features = row.indices.astype(np.intp)
        offsets = self._offsets[label].take(self._groups.take(features))
        return (
            features,
            offsets,
            np.abs(self._ratios(row.data, self._holders.take(features)) + offsets),
        )

    def _row(self, label: int) -> Rows:
        return self._presence.slice(label, label + 1)

    def _ratios(self, inside: Array | float, holders: Array) -> Array:
        return np.asarray(np.log((inside + self._smoothing) / (holders - inside + self._smoothing)))


def _sums_of_sizes(values: Array, offsets: Array) -> Array:
    """Σ_c |a + o_c| for each value a. In ascending order of o, the negative terms come first."""
    offsets = np.sort(offsets)
    sums, negatives = np.append(0, offsets.cumsum()), np.searchsorted(offsets, -values)
    return np.asarray(sums[-1] - 2 * sums[negatives] + values * (len(offsets) - 2 * negatives))
