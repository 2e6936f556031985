"""Finding the rows that score highest under some sparse weights, without visiting the rest."""

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array

_POSTINGS_A_RESULT = 1_200


class InvertedIndex:
    """For each feature, its postings: the rows that have it."""

    def __init__(self, rows: Rows) -> None:
        self._postings = rows.transposed()
        self._lengths = self._postings.lengths

    def highest(self, queries: Rows, counts: Array, apart_from: Array) -> Array:
        """For each query in turn, so many further rows, by their product with it."""
        found = apart_from
        for number, count in enumerate(counts.tolist()):
            query = self._within(queries.slice(number, number + 1), _POSTINGS_A_RESULT * count)
            (scores,) = query.times(self._postings)
            scores[found] = -np.inf
            found = np.append(found, _largest(scores, count))
        return found[len(apart_from) :]

    def _within(self, query: Rows, budget: int) -> Rows:
        """The features with most weight per posting. Common ones cost most and say least."""
        lengths = self._lengths.take(query.indices)
        order = np.argsort(lengths / np.abs(query.data))
        is_kept = np.zeros(len(order), bool)
        is_kept[order[: np.searchsorted(lengths[order].cumsum(), budget) + 1]] = True
        return query.keep_entries(is_kept)


def _largest(values: Array, count: int) -> Array:
    """Their positions. `argpartition` would settle ties differently on each kind of processor."""
    least = np.partition(values, -count)[-count]
    above = np.flatnonzero(values > least)
    return np.append(above, np.flatnonzero(values == least)[: count - len(above)])
