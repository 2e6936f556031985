"""Fitting a support vector machine. Only the solver that it needs is imported."""

from dataclasses import replace

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.choices import KernelName, Loss
from dgm_cli.model.recipe import (
    SvmMethod,
)
from dgm_cli.records import Form
from dgm_cli.solvers.linear import Linear
from dgm_cli.training.feature_fit import Features
from dgm_cli.training.fit import Advance, Fit

# With naive Bayes weighting the machine is no textbook's, so it is solved only as far as it pays.
_LOOSE_TOLERANCE = 0.1
_BIAS_METRIC = 0.1  # at 1, the bias is half of every step, and is left wherever the last one put it
_NEGLIGIBLE_WEIGHT = 0.01


def fit_svm(
    method: SvmMethod,
    features: Features,
    weights: Array | None,
    seed: int,
    jobs: int,
    advance: Advance,
) -> Fit:
    if method.kernel is not KernelName.LINEAR:
        return _fit_kernel(method, features, weights, jobs, advance)
    if method.hard_margin:
        return _fit_hard_planes(method, features, jobs, advance)
    return _fit_linear(method, features, weights, seed, jobs, advance)


def _fit_linear(
    method: SvmMethod,
    features: Features,
    weights: Array | None,
    seed: int,
    jobs: int,
    advance: Advance,
) -> Fit:
    from dgm_cli.solvers.linear_svm import Objective, fit_linear_svm

    examples = features.examples
    objective = Objective(method.cost, method.loss is Loss.SQUARED_HINGE)
    metric_of, negligible = None, 0.0
    if features.log_ratios:
        if examples.form is not Form.MAIL or examples.classes > 2:  # else a few scores matter
            objective = replace(objective, tolerance=_LOOSE_TOLERANCE, bias_metric=_BIAS_METRIC)
            negligible = _NEGLIGIBLE_WEIGHT * min(method.cost, 1)
        if examples.classes > 2:
            metric_of = features.log_ratios.relative_size
    fit = fit_linear_svm(
        features.rows,
        examples.labels,
        examples.classes,
        objective,
        class_weights=weights,
        metric_of=metric_of,
        negligible=negligible,
        seed=seed,
        jobs=jobs,
        advance=advance,
    )
    return Fit(method, fit.classifier, fit.converged, fit.support, fit.margins)


def _fit_hard_planes(method: SvmMethod, features: Features, jobs: int, advance: Advance) -> Fit:
    from dgm_cli.solvers.hard_margin import fit_hard_margin_planes

    labels, classes = features.examples.labels, features.examples.classes
    planes = fit_hard_margin_planes(features.rows, labels, classes, jobs=jobs, advance=advance)
    linear = Linear(Rows.from_dense(planes.weights.T), np.zeros(len(planes.biases)), planes.biases)
    support = np.unique(np.concatenate(planes.support))
    return Fit(method, linear, planes.converged, support, planes.margins)


def _fit_kernel(
    method: SvmMethod, features: Features, weights: Array | None, jobs: int, advance: Advance
) -> Fit:
    from dgm_cli.solvers.gram import Kernel, default_gamma
    from dgm_cli.solvers.kernel_svm import fit_kernel_svm

    gamma = method.gamma or float(f"{default_gamma(features.rows):.3g}")
    kernel = Kernel(method.kernel, gamma, method.degree)
    problem = features.rows, features.examples.labels, features.examples.classes, kernel
    if method.hard_margin:
        from dgm_cli.solvers.hard_margin import fit_hard_margin

        fit = fit_hard_margin(*problem, jobs=jobs, advance=advance)
    else:
        fit = fit_kernel_svm(
            *problem,
            method.cost,
            squared_hinge=method.loss is Loss.SQUARED_HINGE,
            class_weights=weights,
            jobs=jobs,
            advance=advance,
        )
    method = replace(method, gamma=gamma)
    return Fit(method, fit.classifier, fit.converged, fit.support, fit.margins)
