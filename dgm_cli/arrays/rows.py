"""A sparse matrix in scipy's CSR layout, without scipy, which is slow to import."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dgm_cli.arrays.types import (
    Array,
    check_indices,
    check_offsets,
    join_offsets,
    offsets_of,
    require,
    take_spans,
)
from dgm_cli.kernels.sparse import move_entries, multiply, renumber, sum_groups, transpose

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Rows:
    """Row i holds `data[indptr[i]:indptr[i + 1]]`, each column at most once, in any order."""

    indptr: Array  # int64 (rows + 1,)
    indices: Array  # int32 (entries,)
    data: Array  # (entries,); features are float32
    width: int

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def check(self) -> None:
        """Raise `ValueError` unless a compiled loop can safely walk these arrays."""
        require(self.data.shape == self.indices.shape, "a matrix has more indices than values")
        check_offsets(self.indptr, len(self.indices))
        check_indices(self.indices, self.width)

    @property
    def lengths(self) -> Array:
        return np.diff(self.indptr)

    def row_of_entries(self) -> Array:
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def row_sums(self) -> Array:
        sums = np.zeros(len(self))
        filled = self.lengths > 0
        if filled.any():
            sums[filled] = np.add.reduceat(self.data, self.indptr[:-1][filled], dtype=np.float64)
        return sums

    def squared_lengths(self) -> Array:
        return self.with_data(self.data * self.data).row_sums()

    def with_data(self, data: Array) -> Rows:
        return replace(self, data=data)

    def slice(self, start: int, stop: int) -> Rows:
        """Consecutive rows, without a copy."""
        indptr = self.indptr[start : stop + 1]
        entries = slice(indptr[0], indptr[-1])
        return Rows(indptr - indptr[0], self.indices[entries], self.data[entries], self.width)

    def take(self, rows: Array) -> Rows:
        """The rows with these numbers, in this order."""
        indptr, indices, data = take_spans(self.indptr, rows, self.indices, self.data)
        return Rows(indptr, indices, data, self.width)

    def keep_entries(self, kept: Array) -> Rows:
        """Only the entries where the mask `kept` is true."""
        entries = np.flatnonzero(kept)
        indptr = np.searchsorted(entries, self.indptr)
        return Rows(indptr, self.indices[entries], self.data[entries], self.width)

    def move_columns(self, new_columns: Array, width: int) -> Rows:
        """Column j becomes `new_columns[j]`, or is dropped where that is negative."""
        new_columns = np.ascontiguousarray(new_columns, np.int32)
        require(len(new_columns) >= self.width, "a column has nowhere to go")
        if new_columns.min(initial=0) >= 0:
            return Rows(self.indptr, renumber(self.indices, new_columns), self.data, width)
        return Rows(*move_entries(self.indptr, self.indices, self.data, new_columns), width)

    def transposed(self) -> Rows:
        return Rows(*transpose(self.indptr, self.indices, self.data, self.width), len(self))

    def sum_by(
        self,
        groups: Array,
        count: int,
        *,
        rows: Array | None = None,
        factors: Array | None = None,
        presence: bool = False,
    ) -> Rows:
        """The float64 sum of the rows in each of `count` groups.

        `groups` gives each row's group, and `factors` what to multiply it by. If `rows` numbers
        some rows, which may repeat, only those are summed and the other two are parallel to it.
        With `presence`, every entry counts as 1.
        """
        order = np.argsort(groups, kind="stable")
        summed = sum_groups(
            self.indptr,
            self.indices,
            None if presence else self.data,
            order if rows is None else rows[order],
            np.ones(len(order)) if factors is None else factors[order].astype(np.float64),
            offsets_of(np.bincount(groups, minlength=count)),
            self.width,
        )
        return Rows(*summed, self.width)

    def plus(self, other: Rows) -> Rows:
        return Rows.stack([self, other]).sum_by(np.tile(np.arange(len(self)), 2), len(self))

    def column_sums(self) -> Array:
        return np.bincount(self.indices, self.data, self.width).astype(np.float64, copy=False)

    def times(self, weights: Rows) -> Array:
        """The dense float64 product of these float32 rows and a matrix with a row per column."""
        require(len(weights) == self.width, "the matrices cannot be multiplied")
        left = self.indptr, self.indices, self.data
        return multiply(*left, weights.indptr, weights.indices, weights.data, weights.width)

    def to_dense(self) -> Array:
        dense = np.zeros((len(self), self.width), self.data.dtype)
        dense[self.row_of_entries(), self.indices] = self.data
        return dense

    def to_scipy(self) -> csr_array[Any]:
        """A view for scipy's arithmetic. Copy it before a method that sorts in place."""
        from scipy.sparse import csr_array

        # With a wider `indptr`, scipy would copy `indices` to match.
        indptr = self.indptr.astype(np.int32) if len(self.data) < 2**31 else self.indptr
        return csr_array((self.data, self.indices, indptr), shape=(len(self), self.width))

    @staticmethod
    def from_dense(dense: Array) -> Rows:
        rows, columns = np.nonzero(dense)
        indptr = offsets_of(np.bincount(rows, minlength=len(dense)))
        return Rows(indptr, columns.astype(np.int32), dense[rows, columns], dense.shape[1])

    @staticmethod
    def stack(parts: Sequence[Rows]) -> Rows:
        """The rows of equally wide matrices, one after the other."""
        if len(parts) == 1:
            return parts[0]
        return Rows(
            join_offsets([part.indptr for part in parts]),
            np.concatenate([part.indices for part in parts]),
            np.concatenate([part.data for part in parts]),
            parts[0].width,
        )

    @staticmethod
    def side_by_side(parts: Sequence[Rows]) -> Rows:
        """The columns of equally long matrices, one after the other."""
        starts = offsets_of(np.array([part.width for part in parts])).tolist()
        return Rows.interleave(
            [
                Rows(part.indptr, part.indices + np.int32(start), part.data, starts[-1])
                for part, start in zip(parts, starts, strict=False)
            ]
        )

    @staticmethod
    def interleave(parts: Sequence[Rows]) -> Rows:
        """The sum of matrices of one shape that have no entry in common."""
        count = len(parts[0])
        stacked = Rows.stack(parts)
        joined = stacked.take(np.arange(len(stacked)).reshape(len(parts), count).T.ravel())
        return replace(joined, indptr=joined.indptr[:: len(parts)].copy())
