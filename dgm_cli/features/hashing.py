"""Keys for features that are made of several terms or characters. Models depend on them."""

from collections.abc import Iterable

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.kernels.scanner import KEY_MULTIPLIER, KEY_SEED

_HALF = np.uint64(32)


def extend_keys(keys: Array, items: Array) -> Array:
    """The keys of sequences after one more item, by the step that `term_key` takes."""
    extended: Array = keys ^ items
    extended *= np.uint64(KEY_MULTIPLIER)
    extended ^= extended >> _HALF
    return extended


def sequence_keys(places: Iterable[Array]) -> Array:
    """The keys of sequences, given what each has in its first place, its second, and so on."""
    keys = np.array([KEY_SEED], np.uint64)
    for items in places:
        keys = extend_keys(keys, items)
    return keys


def windows(offsets: Array, size: int, most: int | None = None) -> tuple[Array, Array]:
    """Where each run of `size` items within one span starts, and each span's offset into those.

    With `most`, only the first so many of a span.
    """
    counts = (np.diff(offsets) - (size - 1)).clip(0, most)
    window_offsets = np.concatenate([[0], np.cumsum(counts)])
    starts = np.repeat(offsets[:-1] - window_offsets[:-1], counts)
    starts += np.arange(len(starts))
    return starts, window_offsets
