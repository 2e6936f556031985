"""How well scores put one class above the rest: ROC and precision-recall."""

from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.types import Array

_STEPS = 4_000
_WIDEST_LOG_ODDS = 40.0


@dataclass(frozen=True, eq=False)
class Ranking:
    """How many documents of the class, and how many others, have each score, the highest first."""

    inside: Array
    outside: Array

    @staticmethod
    def of(scores: Array, is_inside: Array) -> "Ranking | None":
        _, ranks = np.unique(-scores, return_inverse=True)
        counts = np.bincount(ranks)
        inside = np.bincount(ranks[is_inside], minlength=len(counts))
        return Ranking.of_counts(inside, counts - inside)

    @staticmethod
    def of_counts(inside: Array, outside: Array) -> "Ranking | None":
        """There is nothing to rank without documents of both kinds."""
        used = inside + outside > 0
        return Ranking(inside[used], outside[used]) if inside.any() and outside.any() else None

    @property
    def roc(self) -> tuple[Array, Array]:
        """The false-positive rate and the recall as the threshold falls."""
        return _running_share(self.outside), _running_share(self.inside)

    @property
    def area_above_roc(self) -> float:
        """1−ROCA: the chance that an outsider outranks a member, with a tie as half."""
        above = np.cumsum(self.outside) - self.outside / 2
        return float(np.average(above, weights=self.inside) / self.outside.sum())

    @property
    def precision_recall(self) -> tuple[Array, Array]:
        found = np.cumsum(self.inside)
        return found / (found + np.cumsum(self.outside)), found / found[-1]

    @property
    def average_precision(self) -> float:
        return float(np.average(self.precision_recall[0], weights=self.inside))


def pooled_counts(probabilities: Array, truths: Array) -> Array:
    """(2, steps): `Ranking`'s counts over every pair of a document and a class.

    The pairs are too many to keep, so their log odds are rounded to steps of 0.02.
    """
    with np.errstate(divide="ignore"):
        odds = np.log(probabilities) - np.log1p(-probabilities)
    steps = ((1 - odds / _WIDEST_LOG_ODDS) * _STEPS / 2).clip(0, _STEPS - 1).astype(int)
    known = np.flatnonzero(truths < probabilities.shape[1])
    inside = np.bincount(steps[known, truths[known]], minlength=_STEPS)
    return np.stack([inside, np.bincount(steps.ravel(), minlength=_STEPS) - inside])


def _running_share(counts: Array) -> Array:
    return np.append(0, np.cumsum(counts) / counts.sum())
