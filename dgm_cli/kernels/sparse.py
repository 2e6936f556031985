"""Loops over sparse rows. A matrix is its CSR arrays: int64 `indptr`, int32 `indices`, `data`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dgm_cli.kernels import compiled_twin

Array = NDArray[Any]


@compiled_twin
def gather_spans(items: Array, starts: Array, offsets: Array) -> Array:
    """Pack spans together: the one at `starts[i]` goes to `offsets[i]:offsets[i + 1]`."""
    packed: Array = items[
        np.repeat(starts - offsets[:-1], np.diff(offsets)) + np.arange(offsets[-1])
    ]
    return packed


@compiled_twin
def renumber(items: Array, numbers: Array) -> Array:
    """`numbers[items]`, both int32. The compiled twin avoids numpy's int64 copy of the items."""
    renumbered: Array = numbers[items]
    return renumbered


@compiled_twin
def number_items(items: Array, numbers: Array, renumbered: Array) -> Array:
    """The distinct items in order of first appearance. All the arrays are int32.

    The table `numbers`, which must be −1 throughout, gets the place of each in that order.
    `renumbered`, which may be `items` itself, gets `numbers[items]`.
    """
    distinct: Array = items[np.sort(np.unique(items, return_index=True)[1])]
    numbers[distinct] = np.arange(len(distinct))
    renumbered[:] = numbers[items]
    return distinct


@compiled_twin
def move_entries(
    indptr: Array, indices: Array, data: Array, new_columns: Array
) -> tuple[Array, Array, Array]:
    """Column j becomes the int32 `new_columns[j]`, or is dropped where that is negative."""
    moved = new_columns[indices]
    entries = np.flatnonzero(moved >= 0)
    return np.searchsorted(entries, indptr), moved[entries], data[entries]


@compiled_twin
def count_items(items: Array, offsets: Array, width: int) -> tuple[Array, Array, Array]:
    """A row of counts for each span, in order of first appearance. Negative items are skipped."""
    rows = [
        Counter(item for item in items[start:stop].tolist() if item >= 0)
        for start, stop in pairwise(offsets)
    ]
    return _as_csr(rows, np.int32)


@compiled_twin
def count_parts(
    indptr: Array, indices: Array, counts: Array, part_offsets: Array, parts: Array, width: int
) -> tuple[Array, Array, Array]:
    """Turn counts of items into counts of their parts, which `part_offsets` lists item by item."""
    items = np.repeat(indices, counts)
    starts = part_offsets[items]
    offsets = np.concatenate([[0], np.cumsum(part_offsets[items + 1] - starts)])
    row_starts = np.concatenate([[0], np.cumsum(counts)])[indptr]
    return count_items(gather_spans(parts, starts, offsets), offsets[row_starts], width)


@compiled_twin
def sum_groups(
    indptr: Array,
    indices: Array,
    data: Array | None,
    rows: Array,
    factors: Array,
    offsets: Array,
    width: int,
) -> tuple[Array, Array, Array]:
    """Row g of the result sums the rows numbered `rows[offsets[g]:offsets[g + 1]]`, in float64.

    Each is multiplied by its entry in `factors`. Without `data` every entry counts 1.
    """
    groups: list[dict[int, float]] = []
    for start, stop in pairwise(offsets):
        sums: dict[int, float] = {}
        groups.append(sums)
        for row, factor in zip(rows[start:stop], factors[start:stop].tolist(), strict=True):
            entries = slice(indptr[row], indptr[row + 1])
            values = repeat(1.0) if data is None else data[entries].tolist()
            for column, value in zip(indices[entries].tolist(), values, strict=False):
                sums[column] = sums.get(column, 0.0) + factor * value
    return _as_csr(groups, np.float64)


@compiled_twin
def transpose(indptr: Array, indices: Array, data: Array, width: int) -> tuple[Array, Array, Array]:
    origins = np.argsort(indices, kind="stable")
    rows = np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr))
    return np.searchsorted(indices[origins], np.arange(width + 1)), rows[origins], data[origins]


@compiled_twin
def multiply(
    indptr: Array,
    indices: Array,
    data: Array,
    weight_indptr: Array,
    weight_indices: Array,
    weights: Array,
    width: int,
) -> Array:
    """The dense float64 product of float32 rows and a sparse matrix with `width` columns."""
    from scipy.sparse import csr_array

    inner = len(weight_indptr) - 1
    left = csr_array((data.astype(np.float64), indices, indptr), (len(indptr) - 1, inner))
    right = csr_array((weights.astype(np.float64), weight_indices, weight_indptr), (inner, width))
    return np.asarray((left @ right).toarray())


def _as_csr(rows: Sequence[Mapping[int, float]], dtype: type) -> tuple[Array, Array, Array]:
    return (
        np.cumsum([0, *map(len, rows)], dtype=np.int64),
        np.array([column for row in rows for column in row], np.int32),
        np.array([value for row in rows for value in row.values()], dtype),
    )
