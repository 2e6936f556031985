"""A fitted kernel SVM."""

from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, check_indices, check_offsets, require
from dgm_cli.solvers.gram import BLOCK_VALUES, Landmarks, check_bounded

_MOST_DENSIFIED = 1 << 22  # values at a time


@dataclass(frozen=True, eq=False)
class KernelVote:
    """A machine for each pair of the T classes that had training rows, sharing support vectors."""

    classes: int
    trained: Array  # int32 (T,), ascending
    vectors: Landmarks  # the support vectors, class by class
    offsets: Array  # int64 (T + 1,): where each class's vectors start
    alphas: Array  # float64 (vectors, T): a vector's α in the machine against each other class
    biases: Array  # float64 (T, T): b of the machine in which the row's class is positive

    def decisions(self, rows: Rows) -> Array:
        """Float64 (rows, T, T): [i, a, b] is f(row i) with class a positive and b negative."""
        values = self.vectors.against(rows)
        pulls = np.stack(
            [values[:, a:b] @ self.alphas[a:b] for a, b in pairwise(self.offsets.tolist())], axis=1
        )
        return np.asarray(pulls - pulls.transpose(0, 2, 1) + self.biases)

    def scores(self, rows: Rows) -> Array:
        """Each class's decision against its strongest rival, so (−f, f) for two classes."""
        scores = np.empty((len(rows), self.classes))
        # Each step reads all the support vectors, so wide rows must not make the steps short.
        densified = 1 if isinstance(self.vectors.columns, Rows) else max(rows.width, 1)
        in_cache = BLOCK_VALUES // (len(self.vectors) + len(self.trained) ** 2)
        step = max(8, min(in_cache, _MOST_DENSIFIED // densified))
        for start in range(0, len(rows), step):
            known = _worst_contests(self.decisions(rows.slice(start, start + step)))
            scores[start : start + step] = known.min(axis=1, keepdims=True) - 2  # untrained classes
            scores[start : start + step, self.trained] = known
        return scores

    def closest_contest(self, row: Rows, label: int) -> tuple[int, float]:
        """Of the label's machines, the number of the one that favours it least, and its f."""
        contests = self.decisions(row)[0, label]
        contests[label] = np.inf
        first, second = sorted((label, int(contests.argmin())))
        pairs = list(combinations(range(self.classes), 2))
        return pairs.index((first, second)), float(contests.min())

    def check(self, features: int, classes: int) -> None:
        count = len(self.trained)
        require(isinstance(self.classes, int) and self.classes == classes, "wrong class count")
        check_indices(self.trained, classes)
        require(count and (np.diff(self.trained) > 0).all(), "the classes are out of order")
        self.vectors.check(features)
        check_offsets(self.offsets, len(self.vectors))
        require(len(self.offsets) == count + 1, "the support vectors do not fit the classes")
        check_bounded(self.alphas, len(self.vectors), count)
        check_bounded(self.biases, count, count)


def _worst_contests(decisions: Array) -> Array:
    """Unlike a count of votes this is continuous, so it ranks rows and can be calibrated."""
    if decisions.shape[1] == 1:
        return np.ones((len(decisions), 1))
    worst: Array = np.where(np.eye(decisions.shape[1], dtype=bool), np.inf, decisions).min(axis=2)
    # A class that wins every contest leads already. If none does, the vote's winner takes the lead.
    votes = (decisions > 0).sum(axis=2)
    winner = np.where(votes == votes.max(axis=1, keepdims=True), worst, -np.inf).argmax(axis=1)
    row, leader = np.arange(len(worst)), worst.argmax(axis=1)
    worst[row, winner], worst[row, leader] = worst[row, leader], worst[row, winner]
    return worst
