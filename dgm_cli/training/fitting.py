"""Fitting a recipe's method on fitted features."""

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.choices import ClassWeight
from dgm_cli.model.recipe import BayesMethod, NetworkMethod, Recipe, SvmMethod
from dgm_cli.training.bayes_fit import fit_bayes
from dgm_cli.training.feature_fit import Features
from dgm_cli.training.fit import Advance, Fit
from dgm_cli.training.svm_fit import fit_svm


def fit_method(
    recipe: Recipe, features: Features, positive: int, jobs: int, advance: Advance
) -> Fit:
    """`advance` hears shares of the work that sum to 1."""
    sizes = features.examples.class_sizes
    weights = None
    if recipe.class_weight is ClassWeight.BALANCED:
        weights = sizes.sum() / (np.count_nonzero(sizes) * np.maximum(sizes, 1))
    match recipe.method:
        case BayesMethod() as method:
            fit = fit_bayes(method, features, weights is not None, positive)
            advance(1.0)
            return fit
        case SvmMethod() as method:
            return fit_svm(method, features, weights, recipe.seed, jobs, advance)
        case NetworkMethod() as method:
            return _fit_network(method, features, weights, recipe.seed, advance)


def _fit_network(
    method: NetworkMethod, features: Features, weights: Array | None, seed: int, advance: Advance
) -> Fit:
    from dgm_cli.solvers.network_fit import default_epochs, default_hidden, fit_network

    rows = features.rows
    hidden, epochs = method.hidden or default_hidden(rows), method.epochs or default_epochs(rows)
    fit = fit_network(
        rows,
        features.examples.labels,
        features.examples.classes,
        groups=features.examples.groups,
        hidden=hidden,
        epochs=epochs,
        seed=seed,
        class_weights=weights,
        advance=advance,
    )
    held_out = (fit.held_out, fit.held_out_scores) if len(fit.held_out) else None
    method = NetworkMethod(hidden, epochs)
    return Fit(method, fit.classifier, fit.converged, epochs=fit.best_epoch, held_out=held_out)
