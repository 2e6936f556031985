"""Logistic regression, one class against the rest.

Each class minimises  ½ Σⱼ wⱼ²/mⱼ + Σᵢ Cᵢ log(1 + exp(−yᵢ w·xᵢ)),  with the bias and the metric m as
in `dual_descent.py`. The method is trust-region Newton (Lin, Weng and Keerthi 2008) on v = w/√m. It
stops when the gradient is `_TOLERANCE` of its first length, or less for a class of few rows.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.solvers.linear import Linear
from dgm_cli.solvers.targets import Targets, against_the_rest, members
from dgm_cli.solvers.threads import Progress, run_in_threads
from dgm_cli.solvers.used_columns import Metric, UsedColumns

_TOLERANCE = 1e-4
_MOST_STEPS = 500


def fit_logistic(
    rows: Rows,
    targets: Targets,
    classes: int,
    costs: Array,
    metric_of: Metric | None,
    negligible: float,
    jobs: int,
    advance: Callable[[float], None],
) -> tuple[Linear, bool]:
    """The classifier, and whether it converged. Weights up to `negligible` in size are dropped."""
    used = UsedColumns(rows.width)
    rows = used.narrow(rows)
    matrix = rows.with_data(rows.data.astype(np.float64)).to_scipy()
    has_label = members(targets)

    def fit(label: int, progress: Progress) -> tuple[Rows, float, bool]:
        signs = np.where(has_label(label), 1.0, -1.0)
        scales = (
            np.sqrt(metric_of(np.array([label]), used)[:, 0]) if metric_of else np.ones(rows.width)
        )

        def margins(v: Array) -> Array:
            progress(0.0)  # where Ctrl-C stops it
            return np.asarray(signs * (matrix @ (scales * v[:-1]) + v[-1]))

        def sum_of_rows(amounts: Array) -> Array:
            return np.append(scales * (matrix.T @ (signs * amounts)), signs @ amounts)

        def value_and_gradient(v: Array) -> tuple[float, Array]:
            z = margins(v)
            return v @ v / 2 - costs @ log_expit(z), v - sum_of_rows(costs * expit(-z))

        def hessian_times(v: Array, step: Array) -> Array:
            p = expit(margins(v))
            return np.asarray(step + sum_of_rows(costs * p * (1 - p) * margins(step)))

        start, smaller_side = np.zeros(rows.width + 1), (1 - abs(signs.mean())) / 2
        gtol = _TOLERANCE * smaller_side * np.linalg.norm(value_and_gradient(start)[1]) + 1e-9
        found = minimize(
            value_and_gradient,
            start,
            method="trust-ncg",
            jac=True,
            hessp=hessian_times,
            options={"gtol": gtol, "maxiter": _MOST_STEPS},
        )
        weights = Rows.from_dense((scales * found.x[:-1]).astype(np.float32)[None])
        return weights.keep_entries(abs(weights.data) > negligible), found.x[-1], found.success

    planes = run_in_threads(fit, against_the_rest(targets, classes), jobs, advance)
    weights, biases, converged = zip(*planes, strict=True)
    by_feature = used.widen(Rows.stack(weights)).transposed()
    linear = Linear(by_feature, np.zeros(len(planes)), np.array(biases))
    return linear, all(converged)
