"""Where to cut a numeric column. An interval holds its upper edge."""

import numpy as np

from dgm_cli.arrays.types import Array

_FEW_VALUES = 20  # a column with no more than this is a rating or a code, and keeps them all
_MOST_CANDIDATES = 256


def quantile_edges(numbers: Array, bins: int) -> Array:
    """Intervals that hold about as many rows each."""
    edges = np.unique(np.quantile(numbers, np.arange(1, bins) / bins))
    return edges.compress(edges < numbers.max())


def informative_edges(numbers: Array, labels: Array) -> Array:
    """Cut where it gains most information, while that pays for itself (Fayyad and Irani 1993)."""
    distinct = np.unique(numbers)
    candidates: Array = (distinct[:-1] + distinct[1:]) / 2
    if len(distinct) <= _FEW_VALUES:
        return candidates
    if len(candidates) > _MOST_CANDIDATES:
        near = np.searchsorted(candidates, quantile_edges(numbers, _MOST_CANDIDATES))
        candidates = candidates[np.unique(near.clip(max=len(candidates) - 1))]
    table = np.zeros((len(candidates) + 1, labels.max() + 1))
    np.add.at(table, (np.searchsorted(candidates, numbers), labels), 1)
    return candidates.take(np.array(_cuts(table), int))


def _cuts(table: Array) -> list[int]:
    """After which rows of a (stretches, classes) table of counts to cut."""
    if len(table) < 2:
        return []
    whole = table.sum(axis=0)
    below = table.cumsum(axis=0)[:-1]
    cut = int((_bits(below) + _bits(whole - below)).argmin())
    sides = np.array([whole, below[cut], whole - below[cut]])
    bits, rows, classes = _bits(sides), sides.sum(axis=1), np.count_nonzero(sides, axis=1)
    if not rows.all():
        return []
    description = np.log2(rows[0] - 1) + np.log2(3.0 ** min(classes[0], 600) - 2)
    description -= (classes * bits / rows) @ [1, -1, -1]
    if bits @ [1, -1, -1] <= description:
        return []
    return [*_cuts(table[: cut + 1]), cut, *(cut + 1 + n for n in _cuts(table[cut + 1 :]))]


def _bits(counts: Array) -> Array:
    """Each row's total times its entropy."""
    totals = counts.sum(axis=-1)
    spread = (counts * np.log2(counts.clip(1))).sum(axis=-1)
    return np.asarray(totals * np.log2(totals.clip(1)) - spread)
