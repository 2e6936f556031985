"""Numbering and finding 64-bit keys. The compiled twins rely on keys being spread evenly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dgm_cli.kernels import compiled_twin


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
