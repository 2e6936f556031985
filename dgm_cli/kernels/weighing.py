"""Turning blocks of counts into the rows that a classifier sees."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dgm_cli.kernels import compiled_twin

Array = NDArray[Any]

# What a count becomes.
AS_IT_IS, ONE, ONE_PLUS_LOG = range(3)
# For each counted column: its column in the result, or -1, and its scale.
TARGET = np.dtype([("column", np.int32), ("scale", np.float32)])

Block = tuple[Array, Array, Array, Array]  # indptr, indices, int32 or float32 counts, `TARGET`s


@compiled_twin
def weigh_rows(
    groups: Sequence[tuple[float, Sequence[Block]]], rows: Array, frequency: int, normalise: bool
) -> tuple[Array, Array, Array]:
    """The numbered rows of all the blocks side by side, as CSR arrays with float32 values.

    A value is its transformed count times its scale. With `normalise`, each (length, blocks)
    group is scaled to that length, and then the whole row to length 1.
    """
    all_columns, all_values = [np.empty(0, np.int32)], [np.empty(0)]
    for row in rows:
        columns, values = [], []
        for length, blocks in groups:
            targets = np.concatenate([t[i[p[row] : p[row + 1]]] for p, i, _, t in blocks])
            counts = np.concatenate([c[p[row] : p[row + 1]] for p, _, c, _ in blocks], dtype=float)
            targets, counts = targets[targets["column"] >= 0], counts[targets["column"] >= 0]
            if frequency != AS_IT_IS:
                counts = np.ones_like(counts) if frequency == ONE else 1 + np.log(counts.clip(1))
            weighed = counts * targets["scale"]
            columns.append(targets["column"])
            values.append(length * _unit(weighed) if normalise else weighed)
        all_columns.append(np.concatenate(columns))
        all_values.append(_unit(np.concatenate(values)) if normalise else np.concatenate(values))
    return (
        np.cumsum(list(map(len, all_columns)), dtype=np.int64),
        np.concatenate(all_columns),
        np.concatenate(all_values, dtype=np.float32),
    )


def _unit(values: Array) -> Array:
    return values / (float(np.linalg.norm(values)) or 1.0)
