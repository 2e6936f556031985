"""The maximum-margin machine, which puts every training row on its own side or does not exist.

SMO goes first, as it settles wide margins with many support vectors fastest; the active-set method
finishes what it leaves. A machine that separates the rows is its own proof that they are separable.
Without one, the linear kernel asks a linear program, which sees thinner margins than a kernel
matrix can, since that squares the data. Distinct rows are always separable by the RBF kernel.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from threading import Thread
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import linprog
from scipy.sparse import csr_array, hstack

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.choices import KernelName
from dgm_cli.errors import DataError
from dgm_cli.solvers.active_set import MAX_ACTIVE, HullsMeetError, solve_exactly
from dgm_cli.solvers.classifier import NotSeparableError, SvmFit
from dgm_cli.solvers.dual import Machine, cached_gram, solve_dual
from dgm_cli.solvers.gram import Kernel, Landmarks, squared_norms
from dgm_cli.solvers.kernel_svm import MAX_ROWS, fit_pairs
from dgm_cli.solvers.linear import Linear
from dgm_cli.solvers.threads import Progress, run_in_threads

_TOLERANCE = 1e-9
_ON_THE_MARGIN = 1e-6
_CLOSE_ENOUGH = 1e-3  # for y f, where there are too many support vectors to solve exactly
_MAX_GRAM_ROWS = 4_000


@dataclass(frozen=True, eq=False)
class Hyperplanes:
    """One machine, in which class 1 is positive, for two classes; else one for each class."""

    weights: Array  # float64 (machines, features)
    biases: Array  # float64 (machines,)
    margins: Array  # the smallest geometric margin; 0 if a side had no rows, so that w = 0
    support: tuple[Array, ...]  # the rows that attain it, ascending
    converged: bool  # if not, the planes do separate, but wider margins may exist

    def as_fit(self) -> SvmFit:
        linear = Linear(Rows.from_dense(self.weights.T), np.zeros(len(self.biases)), self.biases)
        return SvmFit(linear, self.converged, np.unique(np.concatenate(self.support)), self.margins)


def fit_hard_margin(
    rows: Rows,
    labels: Array,
    classes: int,
    kernel: Kernel,
    *,
    jobs: int = 1,
    advance: Callable[[float], None] = lambda _: None,
) -> SvmFit:
    """A machine for each pair of classes."""
    _check_problem(rows, labels)

    def solve(members: Array, pair: tuple[int, int], progress: Progress) -> Machine:
        signs = np.where(labels[members] == pair[1], 1.0, -1.0)
        both = rows.take(members)
        with suppress(HullsMeetError):
            machine = _widest_margin(both, signs, kernel, progress)
            if (signs * machine.decisions).min() > 0:
                return machine
        if kernel.name != KernelName.RBF and _refuted(both, signs, kernel, progress):
            raise NotSeparableError(pair)
        raise UndecidedError

    return fit_pairs(rows, labels, classes, kernel, solve, jobs, advance)


def fit_hard_margin_planes(
    rows: Rows,
    labels: Array,
    classes: int,
    *,
    jobs: int = 1,
    advance: Callable[[float], None] = lambda _: None,
) -> Hyperplanes:
    """The linear kernel, one class against the rest."""
    _check_problem(rows, labels)
    near, origin = _near_origin(rows)

    def fit(positive: int, progress: Progress) -> Hyperplanes:
        signs = np.where(labels == positive, 1.0, -1.0)
        if (signs == signs[0]).all():
            return Hyperplanes(
                np.zeros((1, rows.width)), signs[:1], np.zeros(1), (labels[:0],), True
            )
        plane = _widest_plane(near, signs, progress)
        if plane is None:
            raise NotSeparableError((0, 1) if classes == 2 else (positive,))
        return replace(plane, biases=plane.biases - plane.weights @ origin)

    planes = run_in_threads(fit, [1] if classes == 2 else range(classes), jobs, advance)
    return Hyperplanes(
        np.concatenate([plane.weights for plane in planes]),
        np.concatenate([plane.biases for plane in planes]),
        np.concatenate([plane.margins for plane in planes]),
        tuple(plane.support[0] for plane in planes),
        all(plane.converged for plane in planes),
    )


def _check_problem(rows: Rows, labels: Array) -> None:
    if len(rows) > MAX_ROWS:
        raise DataError(
            f"a hard margin holds at most {MAX_ROWS:,} documents, and there are {len(rows):,}. "
            "Leave out --hard-margin and use --kernel linear."
        )
    refuse_equal_rows(rows, labels)


def _near_origin(rows: Rows) -> tuple[Rows, Array]:
    """Shift columns such as years, whose size would drown their differences in a dot product."""
    origin = np.zeros(rows.width, np.float32)
    full = np.flatnonzero(np.bincount(rows.indices, minlength=rows.width) == len(rows))
    values = rows.to_scipy()[:, full].toarray()
    first = values[0]
    # Between numbers within a factor of two of each other, subtraction is exact.
    close = (np.abs(values - first) <= np.abs(first) / 2).all(axis=0)
    origin[full[close]] = first[close]
    return rows.with_data(rows.data - origin[rows.indices]), origin


def _widest_margin(rows: Rows, signs: Array, kernel: Kernel, progress: Progress) -> Machine:
    gram = cached_gram(kernel, rows)
    rough = solve_dual(
        gram,
        signs,
        bounds=np.full(len(rows), np.inf),
        ridge=np.zeros(len(rows)),
        tolerance=_TOLERANCE,
        max_rounds=20 + len(rows) // 4,
        progress=progress,
    )
    guess = np.flatnonzero(rough.beta)
    slack = signs * rough.decisions - 1
    if rough.converged:
        return rough
    if len(guess) > MAX_ACTIVE and slack.min() > -1:
        return replace(rough, converged=bool(max(-slack.min(), slack[guess].max()) < _CLOSE_ENOUGH))
    if not 0 < len(guess) <= MAX_ACTIVE:
        guess = np.zeros(1, np.int64)
    return solve_exactly(gram, signs, kernel.diagonal(rows).max(), guess, progress)


def _refuted(rows: Rows, signs: Array, kernel: Kernel, progress: Progress) -> bool:
    """Whether no polynomial of this kernel separates the rows.

    That depends neither on γ nor on the columns' units, so it is asked where rounding hides least.
    """
    if kernel.coef0 > 0:
        rows, _ = _near_origin(rows)
    rows = rows.with_data((rows.data / column_sizes(rows)[rows.indices]).astype(np.float32))
    kernel = replace(
        kernel, gamma=1 / max(1, squared_norms(rows).max()), coef0=float(kernel.coef0 > 0)
    )
    try:
        machine = _widest_margin(rows, signs, kernel, progress)
    except HullsMeetError:
        return True
    separates = (signs * machine.decisions).min() > 0
    return not separates and refuted_in_feature_space(rows, signs, kernel, progress)


def _widest_plane(rows: Rows, signs: Array, progress: Progress) -> Hyperplanes | None:
    with suppress(HullsMeetError):
        machine = _widest_margin(rows, signs, Kernel(KernelName.LINEAR), progress)
        weights = rows.to_scipy().T @ machine.beta
        if plane := _plane_along(weights, rows, signs, machine.converged):
            if not machine.converged:
                return plane
            # On a very thin margin, rounding can lift a support vector just off it.
            return replace(
                plane, support=(np.union1d(plane.support[0], np.flatnonzero(machine.beta)),)
            )
    direction = separating_direction(rows, signs, progress)
    if direction is None:
        return None
    if plane := _plane_along(direction, rows, signs, converged=False):
        return plane
    raise UndecidedError


def _plane_along(direction: Array, rows: Rows, signs: Array, converged: bool) -> Hyperplanes | None:
    """The plane with this normal midway between the classes, scaled so that the least y f is 1."""
    heights = rows.to_scipy() @ direction
    above, below = heights[signs > 0].min(), heights[signs < 0].max()
    if not above > below:
        return None
    middle, half_gap = (above + below) / 2, (above - below) / 2
    return Hyperplanes(
        direction[None] / half_gap,
        np.array([-middle / half_gap]),
        np.array([half_gap / np.linalg.norm(direction)]),
        (np.flatnonzero(np.abs(heights - middle) <= half_gap * (1 + _ON_THE_MARGIN)),),
        converged,
    )


class UndecidedError(DataError):
    def __init__(self) -> None:
        super().__init__(
            "if there is a hard margin, it is too thin to compute. "
            "Leave out --hard-margin to use the soft margin."
        )


def refuse_equal_rows(rows: Rows, labels: Array) -> None:
    """No kernel separates equal rows."""
    matrix = rows.keep_entries(rows.data != 0).to_scipy().sorted_indices()
    first_with: dict[bytes, int] = {}
    for row, (start, stop) in enumerate(pairwise(matrix.indptr.tolist())):
        content = matrix.indices[start:stop].tobytes() + matrix.data[start:stop].tobytes()
        first = first_with.setdefault(content, row)
        if labels[first] != labels[row]:
            raise NotSeparableError(tuple(sorted(labels[[first, row]].tolist())), (first, row))


def column_sizes(rows: Rows) -> Array:
    """The largest magnitude in each column, or 1 in an empty one."""
    sizes = np.zeros(rows.width)
    np.maximum.at(sizes, rows.indices, np.abs(rows.data).astype(np.float64))
    return np.where(sizes > 0, sizes, 1)


def refuted_in_feature_space(rows: Rows, signs: Array, kernel: Kernel, progress: Progress) -> bool:
    """Whether the linear program fails on points whose dot products are the kernel's values.

    Of many rows it takes a sample: what cannot separate those cannot separate all.
    """
    sample = np.arange(0, len(rows), -(-len(rows) // _MAX_GRAM_ROWS))
    rows = rows.take(sample)
    factor, order, rank, _ = lapack.dpstrf(Landmarks.of(kernel, rows).against(rows))
    if rank == len(rows):
        return False  # independent points can be split in every way
    points = Rows.from_dense(np.triu(factor[:rank]).T)
    return separating_direction(points, signs[sample][order - 1], progress) is None


def separating_direction(rows: Rows, signs: Array, progress: Progress) -> Array | None:
    """Some w with y (w·x + b) ≥ 1 on every row, or None if there is none.

    The program minimises s ≥ 0 subject to y (w·x + b) + s ≥ 1. As w and b can be scaled at will,
    s ends at 0 or at 1, and no tolerance has to decide which.
    """
    sizes, used = column_sizes(rows), np.unique(rows.indices)
    signed = rows.with_data(rows.data / sizes[rows.indices] * signs[rows.row_of_entries()])
    ones = np.ones(len(rows))
    # scipy's stubs do not know that linprog takes a sparse matrix.
    left: Any = hstack([signed.to_scipy()[:, used], csr_array(np.column_stack([signs, ones]))])
    costs = np.append(np.zeros(len(used) + 1), 1)
    bounds = [(-np.inf, np.inf)] * (len(used) + 1) + [(0, np.inf)]
    answers = []

    def ask() -> None:
        answers.append(linprog(costs, -left, -ones, bounds=bounds, method="highs-ipm"))

    # HiGHS cannot be interrupted, so it runs on a thread that Ctrl-C can leave behind.
    solver = Thread(target=ask, daemon=True)
    solver.start()
    while solver.is_alive():
        progress(0.0)
        solver.join(0.1)
    solution = answers[0].x if answers and answers[0].success else None
    if solution is None:
        raise UndecidedError
    if solution[-1] > 0.5:
        return None
    direction = np.zeros(rows.width)
    direction[used] = solution[:-2] / sizes[used]
    return direction
