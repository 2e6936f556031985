"""Figures from true classes, predicted classes and probabilities."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array

CALIBRATION_BINS = 10
_Z = NormalDist().inv_cdf(0.975)
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """At 95%. Unlike the normal approximation it keeps a width when every trial succeeds."""
    low, high = (float(wilson_bound(successes, trials, z)) for z in (-_Z, _Z))
    return low if successes else 0.0, high if successes < trials else 1.0


def wilson_bound(successes: Array | int, trials: Array | int, z: float) -> Array:
    """The share `z` standard errors above the one that was seen; below it, if `z` is negative."""
    reach = z * np.sqrt(successes * (trials - successes) / trials + z**2 / 4)
    return np.asarray((successes + z**2 / 2 + reach) / (trials + z**2))


def log_loss(probabilities: Array) -> float | None:
    """In nats, from each document's probability of its true class. A zero costs 36."""
    if not len(probabilities):
        return None
    return abs(float(np.log(probabilities.clip(_LEAST_PROBABILITY, 1)).mean()))


def share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


class ClassFigures(NamedTuple):
    precision: float | None  # None if the class was never predicted
    recall: float | None  # None if no document has it
    f1: float
    support: int


class Cell(NamedTuple):
    truth: str
    predicted: str
    documents: int


@dataclass(frozen=True, eq=False)
class Confusion:
    """Only the cells that hold documents, since there may be thousands of labels."""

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
            label: ClassFigures(share(hit, given), share(hit, own), 2 * hit / (own + given), own)
            for label, (hit, own, given) in zip(self.labels, totals, strict=True)
        }

    @property
    def macro_f1(self) -> float:
        return float(np.mean([figures.f1 for figures in self.classes.values()]))

    def matrix(self) -> Array:
        matrix = np.zeros((len(self.labels), len(self.labels)), int)
        matrix[self.rows, self.columns] = self.counts
        return matrix

    def cells(self) -> list[Cell]:
        cells = zip(self.rows.tolist(), self.columns.tolist(), self.counts.tolist(), strict=True)
        return [Cell(self.labels[row], self.labels[column], count) for row, column, count in cells]

    def commonest(self, count: int) -> list[Cell]:
        """The fullest cells off the diagonal."""
        wrong = (cell for cell in self.cells() if cell.truth != cell.predicted)
        return sorted(wrong, key=lambda cell: -cell.documents)[:count]

    def costliest(self, count: int) -> dict[str, ClassFigures]:
        """The classes that lose most documents; all of them in order, if there are no more."""
        classes = list(self.classes.items())
        if len(classes) > count:
            lost = np.array(self._sum_by(self.rows, self.rows != self.columns))
            classes = [classes[number] for number in np.argsort(-lost, kind="stable")[:count]]
        return dict(classes)

    def _sum_by(self, classes: Array, cells: Array | bool = True) -> list[int]:
        sums = np.bincount(classes, self.counts * cells, len(self.labels))
        return [int(total) for total in sums]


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
