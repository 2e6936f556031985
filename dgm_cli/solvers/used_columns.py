"""Narrowing a matrix to the columns that it uses, numbered in the order of their first use.

A solver then needs no weight for the others. It also misses the processor's cache far less: common
features come first, and the rare ones of a row lie side by side.
"""

from collections.abc import Callable

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, require
from dgm_cli.kernels.sparse import move_entries, number_items


class UsedColumns:
    """Those of the last matrix that was narrowed. Reuse makes the cost independent of the width."""

    def __init__(self, width: int) -> None:
        self.columns: Array = np.empty(0, np.int32)  # the old number of each new column
        self.places = np.full(width, -1, np.int32)  # the new number of each old column, or −1

    def narrow(self, rows: Rows, *, overwrite: bool = False) -> Rows:
        """With `overwrite` the indices are not copied, and `rows` is of no further use."""
        require(rows.width == len(self.places), "the matrix has another width")
        self.places[self.columns] = -1
        indices = rows.indices if overwrite else np.empty_like(rows.indices)
        self.columns = number_items(rows.indices, self.places, indices)
        return Rows(rows.indptr, indices, rows.data, len(self.columns))

    def restrict(self, rows: Rows) -> Rows:
        """Other rows in the same columns, without their entries in the rest."""
        require(rows.width == len(self.places), "the matrix has another width")
        return Rows(
            *move_entries(rows.indptr, rows.indices, rows.data, self.places), len(self.columns)
        )

    def widen(self, rows: Rows) -> Rows:
        return rows.move_columns(self.columns, len(self.places))


# The m of `dual_descent.py` for some labels: float32 (used columns, labels).
Metric = Callable[[Array, UsedColumns], Array]
