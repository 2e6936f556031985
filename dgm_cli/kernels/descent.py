"""The inner loop of dual coordinate descent. `solvers.dual_descent` states the problem.

One sweep trains several SVMs, one in each SIMD lane, so that they share every memory access.
`plane` is float32 (features + 1, 2, lanes): each feature's weights wⱼ, then its metrics mⱼ. The
last feature is the bias, which is 1 in every row.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dgm_cli.kernels import compiled_twin

Array = NDArray[Any]

LANES = 4  # what one instruction handles on any processor; the compiled twin takes this many, or 1


@compiled_twin
def sweep(
    indptr: Array,
    indices: Array,
    data: Array,
    bounds: Array,
    ridges: Array,
    signs: Array,
    alphas: Array,
    curvatures: Array,
    plane: Array,
    order: Array,
    gradients: Array,
) -> None:
    """Minimise over each αᵢ in `order`, in place, and record its gradient before the step.

    The arrays from `signs` to `plane`, and `gradients`, have a lane for each SVM. A curvature of 0
    has not been computed yet.
    """
    for i in order:
        columns = np.append(indices[indptr[i] : indptr[i + 1]], -1)
        values = np.append(data[indptr[i] : indptr[i + 1]], 1.0)
        weights, metric = plane[columns, 0], plane[columns, 1]
        if not curvatures[i, 0]:
            curvatures[i] = (values * values) @ metric + ridges[i]
        gradients[i] = signs[i] * (values @ weights) - 1 + ridges[i] * alphas[i]
        alpha = np.clip(alphas[i] - gradients[i] / curvatures[i], 0, bounds[i])
        plane[columns, 0] += np.outer(values, (alpha - alphas[i]) * signs[i]) * metric
        alphas[i] = alpha
