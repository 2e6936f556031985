"""The first layer of the network, whose input is sparse. `weights` has a row for each feature."""

import numpy as np
from numpy.typing import NDArray

from dgm_cli.kernels import compiled_twin


@compiled_twin
def add_weighted_rows(
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32],
    data: NDArray[np.float32],
    weights: NDArray[np.float32],
    sums: NDArray[np.float32],
) -> None:
    """Add the product of a sparse matrix and `weights` to `sums`."""
    for row in range(len(sums)):
        entries = slice(indptr[row], indptr[row + 1])
        sums[row] += data[entries] @ weights[indices[entries]]


@compiled_twin
def feature_gradients(
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32],
    data: NDArray[np.float32],
    deltas: NDArray[np.float32],
    slots: NDArray[np.int32],
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The features in a batch, as they first appear, and their rows of batchᵀ · `deltas`.

    `slots` is scratch space, one for each feature; it holds −1 before and after the call.
    """
    features = indices[np.sort(np.unique(indices, return_index=True)[1])]
    slots[features] = np.arange(len(features))
    gradients = np.zeros((len(features), deltas.shape[1]), np.float32)
    for row, delta in enumerate(deltas):
        entries = slice(indptr[row], indptr[row + 1])
        gradients[slots[indices[entries]]] += np.outer(data[entries], delta)
    slots[features] = -1
    return features, gradients


@compiled_twin
def descend_rows(
    weights: NDArray[np.float32],
    features: NDArray[np.int32],
    gradients: NDArray[np.float32],
    rates: NDArray[np.float32],
) -> None:
    """Move the row of each of these features against its gradient, at its own rate."""
    weights[features] -= rates[:, None] * gradients
