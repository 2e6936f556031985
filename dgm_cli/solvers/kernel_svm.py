"""The soft-margin SVM with a kernel: one machine for each pair of classes, and a vote."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, offsets_of
from dgm_cli.choices import LEAST_COST, MOST_COST
from dgm_cli.errors import DataError, UsageError
from dgm_cli.solvers.classifier import SvmFit
from dgm_cli.solvers.dual import Machine, cached_gram, solve_dual
from dgm_cli.solvers.gram import MAX_MAGNITUDE, Kernel, Landmarks
from dgm_cli.solvers.kernel_vote import KernelVote
from dgm_cli.solvers.threads import Progress, run_in_threads

MAX_ROWS = 100_000
MAX_CLASSES = 200
_TOLERANCE = 1e-3  # as LIBSVM's
_MIN_ROUNDS = 5_000

# Given the training rows of two classes and the numbers of those classes, the machine between them.
PairSolver = Callable[[Array, tuple[int, int], Progress], Machine]


def fit_kernel_svm(
    rows: Rows,
    labels: Array,
    classes: int,
    kernel: Kernel,
    cost: float,
    *,
    squared_hinge: bool = False,
    row_weights: Array | None = None,
    jobs: int = 1,
    advance: Callable[[float], None] = lambda _: None,
) -> SvmFit:
    """Minimise ½‖w‖² + Σ Cᵢ loss(yᵢ f(xᵢ)), where Cᵢ is `cost` times row i's weight."""
    if len(rows) > MAX_ROWS:
        raise DataError(
            f"a kernel SVM holds at most {MAX_ROWS:,} documents, and there are {len(rows):,}. "
            "Use --kernel linear."
        )
    costs = cost * (np.ones(len(rows)) if row_weights is None else row_weights)
    if not ((costs >= LEAST_COST) & (costs <= MOST_COST)).all():
        raise UsageError(f"C times a class's weight must be from {LEAST_COST:g} to {MOST_COST:g}.")
    bounds = np.full(len(rows), np.inf) if squared_hinge else costs.astype(np.float64)
    ridge = 0.5 / costs.astype(np.float64) if squared_hinge else np.zeros(len(rows))

    def solve(members: Array, pair: tuple[int, int], progress: Progress) -> Machine:
        return solve_dual(
            cached_gram(kernel, rows.take(members)),
            np.where(labels[members] == pair[1], 1.0, -1.0),
            bounds[members],
            ridge[members],
            tolerance=_TOLERANCE,
            max_rounds=_MIN_ROUNDS + len(members),
            progress=progress,
        )

    return fit_pairs(rows, labels, classes, kernel, solve, jobs, advance)


def fit_pairs(
    rows: Rows,
    labels: Array,
    classes: int,
    kernel: Kernel,
    solve: PairSolver,
    jobs: int,
    advance: Callable[[float], None],
) -> SvmFit:
    """Solve each pair of the classes that have rows, the later class being the positive one."""
    trained = np.unique(labels).astype(np.int32)
    _check_problem(rows, len(trained), kernel)
    ranks = np.searchsorted(trained, labels)
    members_of = [np.flatnonzero(ranks == rank) for rank in range(len(trained))]
    alphas = np.zeros((len(rows), len(trained)))
    biases = np.zeros((len(trained), len(trained)))

    def fit_pair(pair: tuple[int, int], progress: Progress) -> tuple[float, bool]:
        first, second = pair
        members = np.concatenate([members_of[first], members_of[second]])
        machine = solve(members, (int(trained[first]), int(trained[second])), progress)
        alphas[members, first + second - ranks[members]] = np.abs(machine.beta)
        biases[second, first], biases[first, second] = machine.bias, -machine.bias
        return machine.margin, machine.converged

    outcomes = run_in_threads(fit_pair, list(combinations(range(len(trained)), 2)), jobs, advance)
    support = np.flatnonzero(alphas.any(axis=1))
    by_class = support[np.argsort(ranks[support], kind="stable")]
    classifier = KernelVote(
        classes,
        trained,
        Landmarks.of(kernel, rows.take(by_class)),
        offsets_of(np.bincount(ranks[support], minlength=len(trained))),
        alphas[by_class],
        biases,
    )
    margins = np.array([margin for margin, _ in outcomes])
    return SvmFit(classifier, all(converged for _, converged in outcomes), support, margins)


def _check_problem(rows: Rows, classes: int, kernel: Kernel) -> None:
    try:
        kernel.check()
    except ValueError as problem:
        raise UsageError(f"{problem}.") from None
    if classes > MAX_CLASSES:
        raise DataError(
            f"a kernel SVM tells at most {MAX_CLASSES} classes apart, and there are {classes:,}. "
            "Use --kernel linear."
        )
    if not (np.abs(kernel.diagonal(rows)) < MAX_MAGNITUDE / 2).all():
        raise DataError("the kernel overflows. Scale the columns, or lower --gamma or --degree.")
