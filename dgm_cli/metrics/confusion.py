"""The confusion matrix and its figures, with log loss and Wilson's confidence interval."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array

_Z_95 = NormalDist().inv_cdf(0.975)
_MIN_PROBABILITY = float(np.finfo(np.float64).eps)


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

    def cells(self) -> list[ConfusionCell]:
        cells = zip(self.rows.tolist(), self.columns.tolist(), self.counts.tolist(), strict=True)
        return [ConfusionCell(self.labels[row], self.labels[column], n) for row, column, n in cells]

    def most_confused(self, count: int) -> list[ConfusionCell]:
        """The largest cells off the diagonal."""
        wrong = (cell for cell in self.cells() if cell.truth != cell.predicted)
        return sorted(wrong, key=lambda cell: -cell.documents)[:count]

    def most_missed(self, count: int) -> dict[str, ClassFigures]:
        """The `count` classes with most misclassified documents, or all in order if they fit."""
        classes = list(self.classes.items())
        if len(classes) > count:
            lost = np.array(self._sum_by(self.rows, self.rows != self.columns))
            classes = [classes[number] for number in np.argsort(-lost, kind="stable")[:count]]
        return dict(classes)

    def _sum_by(self, classes: Array, cells: Array | bool = True) -> list[int]:
        sums = np.bincount(classes, self.counts * cells, len(self.labels))
        return [int(total) for total in sums]
