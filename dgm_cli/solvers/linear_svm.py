"""The soft-margin linear SVM, one class against the rest. `dual_descent.py` has its equations."""

from collections.abc import Callable
from functools import partial
from operator import call

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.solvers.classifier import SvmFit
from dgm_cli.solvers.dual_descent import Machines, Objective
from dgm_cli.solvers.hard_negatives import RareLabels, are_rare
from dgm_cli.solvers.linear import Linear
from dgm_cli.solvers.one_against_rest import Planes, Problem, Task, batches
from dgm_cli.solvers.targets import Targets, against_the_rest, rows_by_label
from dgm_cli.solvers.threads import Progress, run_in_threads
from dgm_cli.solvers.used_columns import Metric, UsedColumns


def fit_linear_svm(
    rows: Rows,
    targets: Targets,
    classes: int,
    objective: Objective,
    *,
    row_weights: Array | None = None,
    metric_of: Metric | None = None,
    negligible: float = 0.0,
    hard_negatives: bool = False,
    seed: int = 0,
    jobs: int = 1,
    advance: Callable[[float], None] = lambda _: None,
) -> SvmFit:
    """Weights up to `negligible` in size are dropped. It overwrites `rows`, to spare a copy.

    With `hard_negatives`, a rare label gets the approximate machine of `hard_negatives.py`.
    """
    costs = objective.cost * (np.ones(len(rows)) if row_weights is None else row_weights)
    by_label, labels = rows_by_label(targets, classes), np.array(against_the_rest(targets, classes))
    problem = Problem(rows, by_label, costs, objective, metric_of, negligible, seed)
    is_rare = hard_negatives & are_rare(by_label.lengths[labels], len(rows))
    planes = Planes.join(run_in_threads(call, _tasks(problem, labels, is_rare), jobs, advance))
    lengths = np.sqrt(planes.weights.squared_lengths())
    margins = np.divide(1, lengths, out=np.zeros(len(labels)), where=lengths > 0)
    order = np.argsort(planes.labels)  # the rare labels came last
    weights = planes.weights.transposed().move_columns(np.argsort(order), len(labels))
    linear = Linear(weights, np.zeros(len(labels)), planes.biases[order])
    return SvmFit(linear, planes.converged, planes.support, margins[order])


def _tasks(problem: Problem, labels: Array, is_rare: Array) -> list[Task]:
    if not is_rare.any():
        return _on_all_rows(problem, labels, overwrite=True)
    common = [] if is_rare.all() else _on_all_rows(problem, labels[~is_rare], overwrite=False)
    return common + RareLabels(problem).tasks(labels[is_rare])


def _on_all_rows(problem: Problem, labels: Array, *, overwrite: bool) -> list[Task]:
    used = UsedColumns(problem.rows.width)
    rows = used.narrow(problem.rows, overwrite=overwrite)

    def fit(batch: Array, progress: Progress) -> Planes:
        signs, costs, objective = problem.signs(batch), problem.costs, problem.objective
        machines = Machines(rows, signs, costs, problem.metric(batch, used), objective)
        converged = machines.solve(problem.random(batch), progress)
        weights = used.widen(machines.weights(problem.negligible).slice(0, len(batch)))
        support = np.flatnonzero(machines.is_support)
        return Planes(batch, weights, machines.biases[: len(batch)], support, converged)

    return [partial(fit, batch) for batch in batches(labels)]
