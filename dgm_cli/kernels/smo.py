"""The inner loops of the kernel SVM."""

import numpy as np
from numpy.typing import NDArray

from dgm_cli.kernels import compiled_twin

FLATTEST = 1e-12  # the least curvature, for two rows that the kernel cannot tell apart


@compiled_twin
def step_pairs(
    gram: NDArray[np.float64],
    residuals: NDArray[np.float64],
    lower: NDArray[np.float64],
    upper: NDArray[np.float64],
    beta: NDArray[np.float64],
    tolerance: float,
    max_steps: int,
) -> None:
    """Sequential minimal optimisation of `beta`, in place, keeping `residuals` up to date.

    A step raises the β with the highest residual and lowers, by as much, the one that gains most.
    """
    diagonal = gram.diagonal()
    for _ in range(max_steps):
        rising = np.where(beta < upper, residuals, -np.inf)
        i = rising.argmax()
        slopes = np.where(beta > lower, rising[i] - residuals, 0).clip(min=0)
        if slopes.max() <= tolerance:
            return
        curvatures = (diagonal[i] + diagonal - 2 * gram[i]).clip(min=FLATTEST)
        j = (slopes * slopes / curvatures).argmax()
        headroom, legroom = upper[i] - beta[i], beta[j] - lower[j]
        step = min(slopes[j] / curvatures[j], headroom, legroom)
        beta[i] = upper[i] if step == headroom else beta[i] + step
        beta[j] = lower[j] if step == legroom else beta[j] - step
        residuals -= step * (gram[i] - gram[j])


@compiled_twin
def sum_rows(
    matrix: NDArray[np.float64], rows: NDArray[np.int64], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The weighted sum of the numbered rows. The compiled twin does not copy them."""
    return weights @ matrix[rows]


@compiled_twin
def submatrix(
    matrix: NDArray[np.float64], rows: NDArray[np.int64], columns: NDArray[np.int64]
) -> NDArray[np.float64]:
    return matrix[np.ix_(rows, columns)]
