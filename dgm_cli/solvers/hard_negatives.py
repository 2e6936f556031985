"""The SVM of a rare label among many, in a time that hardly grows with the number of rows.

Such a machine answers about −1 to almost every row, and only the rows that resemble the label's own
bear on its weights. So it is made small in three ways:

- Its bias is held just below −1, where a row that shares nothing with the label has no loss.
- It learns from the label's rows and a few at random. Then, twice over, the other rows that score
  highest join them, and it learns again. Those are the hard negatives.
- It has weights only for the features of the label's rows. A negative's other features are taken
  to be its alone, so they only help that row to its margin.

The labels that share the lanes also share their rows and features, which does each of them good.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.kernels.descent import LANES
from dgm_cli.solvers.dual_descent import Machines, Objective
from dgm_cli.solvers.inverted_index import InvertedIndex
from dgm_cli.solvers.one_against_rest import Planes, Problem, Task, batches
from dgm_cli.solvers.threads import Progress
from dgm_cli.solvers.used_columns import UsedColumns

_BIAS = -1.1  # at −1, any overlap at all would make a row a support vector
_BIAS_METRIC = 1e-6  # not 0, or a row without features would have no curvature
_ROUGH_TOLERANCE = 1.0  # for weights that are only to search with
_RANDOM_NEGATIVES = 32
_HARD_NEGATIVES = (24, 48)  # that a label gets in each round
_MORE_FOR_A_POSITIVE = 4
_LARGEST_SHARE = 0.4  # of the rows; past it, learning from all of them is as quick
_LABELS_A_TASK = 16 * LANES


def are_rare(positives: Array, rows: int) -> Array:
    """Whether a label with so many of the rows would learn from few enough."""
    negatives = sum(least + _MORE_FOR_A_POSITIVE * positives for least in _HARD_NEGATIVES)
    return np.asarray(_RANDOM_NEGATIVES + LANES * (positives + negatives) <= _LARGEST_SHARE * rows)


class RareLabels:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._index = problem, InvertedIndex(problem.rows)
        self._objective = replace(problem.objective, bias_centre=_BIAS, bias_metric=_BIAS_METRIC)
        self._rough = replace(self._objective, tolerance=_ROUGH_TOLERANCE)
        self._squares = problem.rows.squared_lengths()

    def tasks(self, labels: Array) -> list[Task]:
        return [partial(self._fit, some) for some in batches(labels, _LABELS_A_TASK)]

    def _fit(self, labels: Array, progress: Progress) -> Planes:
        used = UsedColumns(self._problem.rows.width)
        return Planes.join([self._fit_batch(batch, used, progress) for batch in batches(labels)])

    def _fit_batch(self, labels: Array, used: UsedColumns, progress: Progress) -> Planes:
        problem = self._problem
        positives, random = problem.by_label.take(labels), problem.random(labels)
        used.narrow(problem.rows.take(positives.indices))
        signs, metric = problem.signs(labels), problem.metric(labels, used)

        def solve(chosen: Array, rows: Rows, objective: Objective) -> Planes:
            private = (self._squares[chosen] - rows.squared_lengths()).clip(0)
            costs = problem.costs[chosen]
            machines = Machines(rows, signs[chosen], costs, metric, objective, private)
            converged = machines.solve(random, progress)
            weights = used.widen(machines.weights(problem.negligible).slice(0, len(labels)))
            biases = machines.biases[: len(labels)]
            return Planes(labels, weights, biases, chosen[machines.is_support], converged)

        chosen = np.union1d(positives.indices, random.choice(len(signs), _RANDOM_NEGATIVES))
        rows = used.restrict(problem.rows.take(chosen))
        for least in _HARD_NEGATIVES:
            counts = least + _MORE_FOR_A_POSITIVE * positives.lengths
            weights = solve(chosen, rows, self._rough).weights
            hardest = self._index.highest(weights, counts, apart_from=chosen)
            chosen = np.append(chosen, hardest)
            rows = Rows.stack([rows, used.restrict(problem.rows.take(hardest))])
        return solve(chosen, rows, self._objective)
