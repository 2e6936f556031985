"""The sums of `solvers.weighted_bayes`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dgm_cli.kernels import compiled_twin

Array = NDArray[Any]


@compiled_twin
def sum_evidence(
    indptr: Array, indices: Array, data: Array, evidence: Array, blocks: Array, block_count: int
) -> tuple[Array, Array]:
    """Σ w² and Σ w³ over the features that a row has in a block, each float64 (rows, blocks).

    Each feature has its w in the float32 `evidence`, and its block in the uint8 `blocks`.
    """
    cells = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr)), blocks[indices]
    w = evidence[indices].astype(np.float64) * (data != 0)
    squares, cubes = np.zeros((2, len(indptr) - 1, block_count))
    np.add.at(squares, cells, w * w)
    np.add.at(cubes, cells, w * w * w)
    return squares, cubes
