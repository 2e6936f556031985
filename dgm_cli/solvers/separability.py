"""Whether any boundary puts every row on the side of its class."""

from itertools import pairwise
from threading import Thread
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import linprog
from scipy.sparse import csr_array, hstack

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.errors import DataError
from dgm_cli.solvers.classifier import NotSeparableError
from dgm_cli.solvers.gram import Kernel, Landmarks
from dgm_cli.solvers.threads import Progress

_MAX_GRAM_ROWS = 4_000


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
