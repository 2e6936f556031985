"""Fitting each kind of naive Bayes."""

from dataclasses import replace
from functools import reduce

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.arrays.vocabulary import Vocabulary
from dgm_cli.choices import BayesKind
from dgm_cli.errors import DataError
from dgm_cli.features.table_space import TableSpace
from dgm_cli.features.text_space import TextSpace
from dgm_cli.model.recipe import (
    BayesMethod,
    WordAlphas,
)
from dgm_cli.solvers import naive_bayes
from dgm_cli.solvers.classifier import Classifier
from dgm_cli.solvers.dirichlet import fit_alpha, pseudo_counts
from dgm_cli.solvers.fisher import fit_fisher
from dgm_cli.solvers.weighted_bayes import BODY, HEADERS, ROUTE, fit_weighted_bayes
from dgm_cli.training.feature_fit import Features
from dgm_cli.training.fit import Fit


def fit_bayes(method: BayesMethod, features: Features, is_balanced: bool, positive: int) -> Fit:
    kind, space, sizes = method.kind, features.space, features.examples.class_sizes
    if kind.is_two_sided:
        return Fit(method, _fit_two_sided(method, features, positive))

    prior = np.ones(len(sizes)) if is_balanced else (sizes + method.prior_alpha).astype(np.float64)
    max_count = None
    if kind is BayesKind.BERNOULLI:
        max_count = 1
    elif kind is BayesKind.CATEGORICAL and isinstance(space, TextSpace):
        max_count = method.max_count
    totals = _class_totals(features, max_count)
    alpha = fit_alpha(totals) if method.alpha is None else method.alpha
    method = replace(method, alpha=alpha)
    totals = totals.transposed()
    if isinstance(alpha, WordAlphas):
        alphas = _feature_alphas(alpha, space)
        formula = naive_bayes.multinomial(totals, pseudo_counts(alphas, method.estimate))
        return Fit(method, naive_bayes.fit_naive_bayes(formula, prior))

    pseudo = pseudo_counts(alpha, method.estimate)
    if max_count:
        formula = naive_bayes.categorical_counts(totals, sizes, max_count, pseudo)
    elif isinstance(space, TableSpace) and kind is BayesKind.CATEGORICAL:
        formula = naive_bayes.categorical_columns(totals, space.offsets, pseudo)
    elif kind is BayesKind.COMPLEMENT:
        formula, prior = naive_bayes.complement(totals, pseudo), np.ones(len(prior))
    else:
        formula = naive_bayes.multinomial(totals, pseudo)
    return Fit(method, naive_bayes.fit_naive_bayes(formula, prior, max_count))


def _fit_two_sided(method: BayesMethod, features: Features, positive: int) -> Classifier:
    assert isinstance(method.alpha, float)  # `check_recipe` refuses a file of them
    present, sizes = features.present.to_dense(), features.examples.class_sizes
    if method.kind is BayesKind.FISHER:
        return fit_fisher(present, sizes, positive, method.alpha)
    parts = np.full(features.space.width, BODY, np.uint8)
    if isinstance(features.space, TextSpace):
        parts[features.space.of_kinds({"headers"})] = HEADERS
        parts[features.space.of_kinds({"route"})] = ROUTE
    return fit_weighted_bayes(present, sizes, parts, positive, method.alpha)


def _class_totals(features: Features, max_count: int | None) -> Rows:
    if max_count == 1:
        return features.present
    pile: list[Rows] = []
    for rows, labels in features.batches():
        if rows.data.min(initial=0) < 0:
            raise DataError(
                "this kind of naive Bayes needs counts, and some values are negative. "
                "Use --kind categorical, or train-svm."
            )
        levels = naive_bayes.count_levels(rows, max_count)
        pile.append(levels.sum_by(labels, features.examples.classes))
        while len(pile) > 1 and len(pile[-2].data) < 2 * len(pile[-1].data):
            pile[-2:] = [pile[-2].plus(pile[-1])]
    return reduce(Rows.plus, reversed(pile))


def _feature_alphas(given: WordAlphas, space: TextSpace | TableSpace) -> Array:
    assert isinstance(space, TextSpace)  # `check_recipe` refuses a table
    words, numbers = Vocabulary.of(given.words)
    columns = space.columns_of(words)[numbers]
    alphas = np.full(space.width, given.others)
    alphas[columns[columns >= 0]] = np.array(given.alphas)[columns >= 0]
    return alphas
