"""Precision against coverage: how often the surest answers are right, and how many they are."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.metrics.confusion import wilson_bound

_Z = NormalDist().inv_cdf(0.9)


@dataclass(frozen=True, eq=False)
class CoverageCurve:
    """For each probability that an answer has, the highest first: the answers that reach it."""

    probabilities: Array
    answered: Array
    right: Array
    distinct: Array  # `answered`, with copies counted once
    documents: int  # answered or not

    @staticmethod
    def of(
        probabilities: Array, is_right: Array, is_answered: Array, weights: Array | None = None
    ) -> "CoverageCurve":
        """A spam model's `unsure` is no answer, whatever its probability."""
        weights = np.ones(len(is_right)) if weights is None else weights
        negated, ranks = np.unique(-probabilities[is_answered], return_inverse=True)
        answered, right, distinct = (
            np.cumsum(np.bincount(ranks, each[is_answered]))
            for each in (is_answered, is_right, weights)
        )
        return CoverageCurve(-negated, answered, right, distinct, len(is_right))

    @property
    def coverage(self) -> Array:
        return np.asarray(self.answered / self.documents)

    @property
    def precision(self) -> Array:
        return np.asarray(self.right / self.answered)

    @property
    def least_precision(self) -> Array:
        """What new documents will get with 90% confidence: Wilson's lower bound."""
        return wilson_bound(self.precision * self.distinct, self.distinct, -_Z)

    def widest_point(self, precision: float) -> int | None:
        """The point of most coverage at which that precision can be promised."""
        enough = np.flatnonzero(self.least_precision >= precision)
        return int(enough[-1]) if len(enough) else None


def answers_needed(precision: float) -> int:
    """How many answers must all be right before a precision below 1 can be promised."""
    return math.ceil(_Z**2 * precision / (1 - precision))
