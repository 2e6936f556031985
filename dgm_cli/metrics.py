"""The mathematics of evaluation: confusion matrices, intervals, and the points of curves."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array

_Z_95 = NormalDist().inv_cdf(0.975)
_MIN_PROBABILITY = float(np.finfo(np.float64).eps)
CALIBRATION_BINS = 10
_POOLED_BINS = 4_000
_MAX_LOG_ODDS = 40.0
_Z_90 = NormalDist().inv_cdf(0.9)


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """At 95%. The normal approximation would have zero width when every trial succeeds."""
    low, high = (float(wilson_bound(successes, trials, z)) for z in (-_Z_95, _Z_95))
    return low if successes else 0.0, high if successes < trials else 1.0


def wilson_bound(successes: Array | int, trials: Array | int, z: float) -> Array:
    """One end of Wilson's interval: the upper for a positive `z`, the lower for a negative one."""
    radius = z * np.sqrt(successes * (trials - successes) / trials + z**2 / 4)
    return np.asarray((successes + z**2 / 2 + radius) / (trials + z**2))


def log_loss(probabilities: Array) -> float | None:
    """In nats, from each document's probability of its true class. A zero is clipped to 2⁻⁵²."""
    if not len(probabilities):
        return None
    return abs(float(np.log(probabilities.clip(_MIN_PROBABILITY, 1)).mean()))


def share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


class ClassFigures(NamedTuple):
    precision: float | None  # None if the class was never predicted
    recall: float | None  # None if no document has it
    f1: float
    support: int

    @staticmethod
    def of(right: int, true: int, given: int) -> "ClassFigures":
        """From how many documents have the class, were given it, and both."""
        return ClassFigures(
            share(right, given), share(right, true), 2 * right / (true + given), true
        )

    @property
    def missed(self) -> int:
        return round(self.support * (1 - (self.recall or 0)))


def macro_f1(classes: Mapping[str, ClassFigures]) -> float | None:
    return float(np.mean([figures.f1 for figures in classes.values()])) if classes else None


def most_missed(classes: Mapping[str, ClassFigures], count: int) -> dict[str, ClassFigures]:
    """The `count` classes that lose most documents, or all in order if they fit."""
    if len(classes) <= count:
        return dict(classes)
    return dict(sorted(classes.items(), key=lambda item: -item[1].missed)[:count])


class ConfusionCell(NamedTuple):
    truth: str
    predicted: str
    documents: int


@dataclass(frozen=True, eq=False)
class Confusion:
    """A confusion matrix. It is sparse, since there may be thousands of labels."""

    labels: tuple[str, ...]  # those that some document has or was given
    rows: Array  # the true class of each cell
    columns: Array  # and the predicted one
    counts: Array

    @staticmethod
    def of(labels: tuple[str, ...], truths: Array, predicted: Array) -> "Confusion":
        cells, counts = np.unique(truths.astype(int) * len(labels) + predicted, return_counts=True)
        pairs = np.stack(np.divmod(cells, len(labels)))
        used = np.unique(pairs)
        rows, columns = np.searchsorted(used, pairs)
        return Confusion(tuple(labels[number] for number in used), rows, columns, counts)

    @property
    def correct(self) -> int:
        return int(self.counts[self.rows == self.columns].sum())

    @cached_property
    def classes(self) -> dict[str, ClassFigures]:
        on_diagonal = self.rows == self.columns
        hits = self._sum_by(self.rows, on_diagonal)
        totals = zip(hits, self._sum_by(self.rows), self._sum_by(self.columns), strict=True)
        return {
            label: ClassFigures.of(*each) for label, each in zip(self.labels, totals, strict=True)
        }

    def matrix(self) -> Array:
        matrix = np.zeros((len(self.labels), len(self.labels)), int)
        matrix[self.rows, self.columns] = self.counts
        return matrix

    def cells(self) -> list[ConfusionCell]:
        cells = zip(self.rows.tolist(), self.columns.tolist(), self.counts.tolist(), strict=True)
        return [ConfusionCell(self.labels[row], self.labels[column], n) for row, column, n in cells]

    def most_confused(self, count: int) -> list[ConfusionCell]:
        """The largest cells off the diagonal."""
        wrong = (cell for cell in self.cells() if cell.truth != cell.predicted)
        return sorted(wrong, key=lambda cell: -cell.documents)[:count]

    def _sum_by(self, classes: Array, cells: Array | bool = True) -> list[int]:
        sums = np.bincount(classes, self.counts * cells, len(self.labels))
        return [int(total) for total in sums]


@dataclass(frozen=True, eq=False)
class ScoreCounts:
    """How many positive and negative documents have each distinct score, the highest first.

    The ROC and precision-recall curves both follow from these counts.
    """

    positives: Array
    negatives: Array

    @staticmethod
    def of(scores: Array, is_positive: Array) -> "ScoreCounts | None":
        _, ranks = np.unique(-scores, return_inverse=True)
        counts = np.bincount(ranks)
        positives = np.bincount(ranks[is_positive], minlength=len(counts))
        return ScoreCounts.of_counts(positives, counts - positives)

    @staticmethod
    def of_counts(positives: Array, negatives: Array) -> "ScoreCounts | None":
        """None unless there are both positives and negatives."""
        used = positives + negatives > 0
        has_both = positives.any() and negatives.any()
        return ScoreCounts(positives[used], negatives[used]) if has_both else None

    @property
    def roc(self) -> tuple[Array, Array]:
        """The false-positive rate and the recall as the threshold falls."""
        return _cumulative_share(self.negatives), _cumulative_share(self.positives)

    @property
    def area_above_roc(self) -> float:
        """1−ROCA: the chance that a negative outscores a positive. A tie counts half."""
        above = np.cumsum(self.negatives) - self.negatives / 2
        return float(np.average(above, weights=self.positives) / self.negatives.sum())

    @property
    def precision_recall(self) -> tuple[Array, Array]:
        found = np.cumsum(self.positives)
        return found / (found + np.cumsum(self.negatives)), found / found[-1]

    @property
    def average_precision(self) -> float:
        return float(np.average(self.precision_recall[0], weights=self.positives))


def pooled_counts(probabilities: Array, truths: Array) -> Array:
    """(2, bins): positives and negatives over all (document, class) pairs, for micro-averaging.

    `truths` is a mask of the true pairs. The pairs are too many to keep, so their log odds are put
    in bins 0.02 wide.
    """
    with np.errstate(divide="ignore"):
        odds = np.log(probabilities) - np.log1p(-probabilities)
    bins = ((1 - odds / _MAX_LOG_ODDS) * _POOLED_BINS / 2).clip(0, _POOLED_BINS - 1).astype(int)
    positives = np.bincount(bins[truths], minlength=_POOLED_BINS)
    return np.stack([positives, np.bincount(bins.ravel(), minlength=_POOLED_BINS) - positives])


def _cumulative_share(counts: Array) -> Array:
    return np.append(0, np.cumsum(counts) / counts.sum())


@dataclass(frozen=True, eq=False)
class CoverageCurve:
    """Precision against coverage, if only answers of at least some probability are given.

    The arrays have an entry for each such threshold, the highest first.
    """

    probabilities: Array
    answered: Array  # how many answers reach the threshold
    right: Array  # how many of those are right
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
        """Wilson's lower bound on the precision for new documents, at 90% confidence."""
        return wilson_bound(self.precision * self.distinct, self.distinct, -_Z_90)

    def widest_point(self, precision: float) -> int | None:
        """The index of the lowest threshold whose `least_precision` reaches this precision."""
        enough = np.flatnonzero(self.least_precision >= precision)
        return int(enough[-1]) if len(enough) else None


def answers_needed(precision: float) -> int:
    """How many answers, all right, it takes for `least_precision` to reach a precision below 1."""
    return math.ceil(_Z_90**2 * precision / (1 - precision))


@dataclass(frozen=True, eq=False)
class Reliability:
    """Documents in bins of equal width by the probability of their predicted class."""

    documents: Array  # of each bin that has any
    confidence: Array  # their mean probability
    accuracy: Array

    @staticmethod
    def of(confidences: Array, is_right: Array) -> "Reliability":
        bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], confidences)
        sizes = np.bincount(bins)
        used = sizes > 0
        means = (np.bincount(bins, each)[used] / sizes[used] for each in (confidences, is_right))
        return Reliability(sizes[used], *means)

    @property
    def expected_error(self) -> float:
        return float(np.average(np.abs(self.accuracy - self.confidence), weights=self.documents))
