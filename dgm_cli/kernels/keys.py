"""Making, numbering and finding 64-bit keys. The compiled twins need them spread evenly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dgm_cli.kernels import compiled_twin
from dgm_cli.kernels.scanner import KEY_MULTIPLIER, KEY_SEED

_HALF = np.uint64(32)


def extend_keys(keys: NDArray[Any], items: NDArray[Any]) -> NDArray[Any]:
    """The keys of sequences after one more item, by the step that `term_key` takes."""
    extended: NDArray[Any] = keys ^ items
    extended *= np.uint64(KEY_MULTIPLIER)
    extended ^= extended >> _HALF
    return extended


@compiled_twin
def run_keys(
    term_keys: NDArray[Any], sequence: NDArray[Any], starts: NDArray[Any], size: int
) -> NDArray[Any]:
    """The key of each run `sequence[start:start + size]` of int32 term numbers."""
    keys = np.full(len(starts), KEY_SEED, np.uint64)
    for place in range(size):
        keys = extend_keys(keys, term_keys[sequence[starts + place]])
    return keys


@compiled_twin
def number_keys(keys: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where each distinct key first appears, and every key's number in that order."""
    _, firsts, ranks = np.unique(keys, return_index=True, return_inverse=True)
    numbers = np.argsort(np.argsort(firsts)).astype(np.int32)
    return np.sort(firsts), numbers[ranks]


@compiled_twin
def find_keys(known: NDArray[Any], wanted: NDArray[Any]) -> NDArray[Any]:
    """The position of each wanted key among the sorted, distinct `known` ones, or -1."""
    if not len(known):
        return np.full(len(wanted), -1, np.int32)
    positions = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return np.where(known[positions] == wanted, positions, -1).astype(np.int32)
