"""A few dozen of a document's scores, which stand for those of thousands of classes.

Held-out scores would otherwise grow as documents × classes. What is asked of them is the best class
and sums over the classes, such as a softmax's. So the classes are cut by rank into strata, the
first few of them single, and one class is drawn from each to count for all of it. Sums are then
nearly exact, since the scores within a stratum are alike.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array

MOST_UNSAMPLED = 200  # classes
_RANK_PER_SIZE = 8  # a stratum's size is at most an eighth of its rank, so the first 16 are single
_LEAST_STRATA = 48


class ScoreSample(NamedTuple):
    """Each array is (documents, scores kept)."""

    scores: Array
    classes: Array  # whose score each is
    counts: Array  # how many classes it stands for

    @staticmethod
    def whole(scores: Array) -> "ScoreSample":
        """Every class, in order."""
        width = scores.shape[1]
        classes = np.arange(width, dtype=np.min_scalar_type(width))
        ones = np.broadcast_to(np.uint8(1), scores.shape)
        return ScoreSample(scores, np.broadcast_to(classes, scores.shape), ones)

    @staticmethod
    def drawn(scores: Array, labels: Array, random: np.random.Generator) -> "ScoreSample":
        """From the scores of every class. A loss needs the true one, so that is always drawn."""
        ranking, edges = np.argsort(-scores, axis=1), np.array(_strata(scores.shape[1]))
        ranks = random.integers(edges[:-1], edges[1:], (len(scores), len(edges) - 1))
        rows, true_ranks = np.nonzero(ranking == labels[:, None])
        ranks[rows, np.searchsorted(edges, true_ranks, "right") - 1] = true_ranks
        classes = np.take_along_axis(ranking, ranks, axis=1)
        counts = np.broadcast_to(np.diff(edges), ranks.shape)
        return ScoreSample(np.take_along_axis(scores, classes, axis=1), classes, counts)

    @property
    def width(self) -> int:
        """How many classes there are."""
        return int(self.counts[0].sum())

    @property
    def best_classes(self) -> Array:
        """Of those that stand alone. Among the rest, the true class would have an unfair chance."""
        best = self.scores[:, self.counts[0] == 1].argmax(axis=1)
        return np.asarray(self.classes[np.arange(len(best)), best])


@cache
def _strata(count: int) -> tuple[int, ...]:
    """The rank at which each starts, and then `count`."""
    edges, widest = [0], max(count // _LEAST_STRATA, 1)
    while edges[-1] < count:
        size = min(max(edges[-1] // _RANK_PER_SIZE, 1), widest)
        edges.append(edges[-1] + size if edges[-1] + 2 * size <= count else count)
    return tuple(edges)
