"""A machine of `dual_descent.py` for each label: what they all share, and what they come to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.kernels.descent import LANES
from dgm_cli.solvers.dual_descent import Objective
from dgm_cli.solvers.threads import Progress
from dgm_cli.solvers.used_columns import Metric, UsedColumns


@dataclass(frozen=True, eq=False)
class Problem:
    rows: Rows
    by_label: Rows  # each label's rows
    costs: Array  # of each row
    objective: Objective
    metric_of: Metric | None
    negligible: float  # weights up to this size are dropped
    seed: int

    def signs(self, labels: Array) -> Array:
        """y, as (rows, lanes)."""
        positives = self.by_label.take(_in_lanes(labels))
        signs = np.full((len(self.rows), len(positives)), -1.0)
        signs[positives.indices, positives.row_of_entries()] = 1
        return signs

    def metric(self, labels: Array, used: UsedColumns) -> Array | float:
        """m, as (used columns, lanes)."""
        return self.metric_of(_in_lanes(labels), used) if self.metric_of else 1.0

    def random(self, labels: Array) -> np.random.Generator:
        return np.random.default_rng([self.seed, labels[0]])


class Planes(NamedTuple):
    labels: Array
    weights: Rows  # a row for each label
    biases: Array
    support: Array  # the rows that are support vectors of some label
    converged: bool

    @staticmethod
    def join(parts: Sequence["Planes"]) -> "Planes":
        labels, weights, biases, supports, converged = zip(*parts, strict=True)
        return Planes(
            np.concatenate(labels),
            Rows.stack(weights),
            np.concatenate(biases),
            np.flatnonzero(np.bincount(np.concatenate(supports))),
            all(converged),
        )


Task = Callable[[Progress], Planes]


def batches(labels: Array, size: int = LANES) -> list[Array]:
    return [labels[start : start + size] for start in range(0, len(labels), size)]


def _in_lanes(labels: Array) -> Array:
    """A short batch repeats its last label, to fill the lanes."""
    return labels.take(range(LANES if len(labels) > 1 else 1), mode="clip")
