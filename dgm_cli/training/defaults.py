"""The recipes that each trainer starts from. docs/accuracy.md says how they were chosen.

No options gives the best we know; a named method gives the textbook.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dgm_cli.choices import BayesKind, ClassWeight, Estimate, KernelName, Loss, Weighting
from dgm_cli.features.recipe import FeatureRecipe
from dgm_cli.model.recipe import BayesMethod, NetworkMethod, Recipe, SvmMethod
from dgm_cli.records import Form
from dgm_cli.solvers import fisher, weighted_bayes
from dgm_cli.training.examples import TrainingSet
from dgm_cli.training.feature_fit import fit_features

Options = Mapping[str, Any]

_ALPHAS = {BayesKind.FISHER: fisher.STRENGTH, BayesKind.WEIGHTED: weighted_bayes.ALPHA}
_TRIED_ALPHAS = (1.0, 0.3, 0.1, 0.03, 0.01, 3.0)
# Sizes in tokens, past which a kind of feature would take more memory than it is worth.
_MOST_FOR_CHARACTERS = 15_000_000
_MOST_FOR_PAIRS = 60_000_000
_DOCUMENTS_FOR_MEAN = 500
_DENSE_VECTORS = 0.25  # vectors that fill this share of their columns are a table


def bayes_recipes(training: TrainingSet, options: Options) -> list[Recipe]:
    """One recipe, or several for held-out documents to choose from."""
    kind = options.get("kind")
    if kind is None and "max_count" in options:
        kind = BayesKind.CATEGORICAL
    counts_wanted = kind in (BayesKind.MULTINOMIAL, BayesKind.BERNOULLI, BayesKind.COMPLEMENT)
    plain = plain_features(training, intervals=True, counts_wanted=counts_wanted)
    on_table = is_table(training, plain)
    if kind is None and (
        options.keys() & {"estimate", "prior_alpha", "auto_alpha"}
        or not isinstance(options.get("alpha", 0.0), float)
    ):
        kind = BayesKind.CATEGORICAL if on_table else BayesKind.MULTINOMIAL
    if kind is not None:
        alphas = _alphas(kind, options, on_table)
        return [Recipe(BayesMethod(kind, alpha), plain, calibrate=False) for alpha in alphas]
    if on_table:
        return [Recipe(BayesMethod(BayesKind.CATEGORICAL, a), plain) for a in (1.0, 0.1, 0.01)]
    if training.form is Form.MAIL and "positive" in options:
        least = 2 if training.examples.is_streamed else 1
        features = replace(_rich_features(training, plain), char_ngrams=False, min_documents=least)
        method = BayesMethod(BayesKind.WEIGHTED, weighted_bayes.ALPHA)
        return [Recipe(method, features, trust_labels=False)]
    rich = replace(_rich_features(training, plain), weighting=Weighting.LOG)
    trials = [(BayesKind.COMPLEMENT, 0.3), (BayesKind.COMPLEMENT, 1.0)]
    return [
        *_with_relative_alphas(training, options, rich, [*trials, (BayesKind.MULTINOMIAL, 0.1)]),
        *_with_relative_alphas(training, options, replace(rich, char_ngrams=False), trials),
    ]


def _with_relative_alphas(
    training: TrainingSet,
    options: Options,
    features: FeatureRecipe,
    trials: Sequence[tuple[BayesKind, float]],
) -> list[Recipe]:
    """Each α is so many times a feature's mean value, which falls as documents get longer."""
    asked = Recipe(BayesMethod(BayesKind.COMPLEMENT), features).with_options(options).features
    step = -(-len(training.sample) // _DOCUMENTS_FOR_MEAN)
    some = training.sample.take(np.arange(0, len(training.sample), step))
    values = fit_features(replace(asked, min_documents=1), some).rows.data
    mean = float(np.abs(values).mean()) if len(values) else 1.0
    methods = (BayesMethod(kind, float(f"{times * mean:.2g}")) for kind, times in trials)
    return [Recipe(method, features, trust_labels=_trusts(training, options)) for method in methods]


def _alphas(kind: BayesKind, options: Options, on_table: bool) -> Sequence[float | None]:
    """`--alpha auto` goes by the evidence where there is one Dirichlet a class, else by trial."""
    if "auto_alpha" not in options:
        return [_ALPHAS.get(kind, 1.0)]
    if options.get("estimate") is Estimate.MAP:
        return [1 + alpha for alpha in _TRIED_ALPHAS]
    return [None] if kind is BayesKind.MULTINOMIAL and not on_table else _TRIED_ALPHAS


def svm_recipes(training: TrainingSet, options: Options) -> list[Recipe]:
    plain = plain_features(training)
    kernel = options.get("kernel", KernelName.LINEAR)
    is_text = not training.form.is_tabular
    words = replace(plain, weighting=Weighting.TFIDF) if is_text else plain
    if options.get("hard_margin"):
        return [Recipe(SvmMethod(kernel), words, calibrate=False)]
    if kernel is not KernelName.LINEAR:
        cost = 10.0 if kernel is KernelName.RBF else 1.0
        return [Recipe(SvmMethod(kernel, cost, Loss.HINGE), words)]
    if not is_text or options.get("weighting", Weighting.NB) is not Weighting.NB:
        return [Recipe(SvmMethod(kernel), plain)]
    features = replace(_rich_features(training, plain), weighting=Weighting.NB)
    if training.form is Form.MAIL and "positive" in options:
        features = replace(features, ngrams=1, char_ngrams=False, min_documents=2)
        return [Recipe(SvmMethod(kernel, 10.0), features, ClassWeight.BALANCED, trust_labels=False)]
    method = SvmMethod(kernel, 1.0, Loss.HINGE)
    return [Recipe(method, features, trust_labels=_trusts(training, options))]


def network_recipes(training: TrainingSet, options: Options) -> list[Recipe]:
    features = plain_features(training)
    if not training.form.is_tabular:
        least = 2 if len(training.classes) >= 1_000 else None
        features = replace(features, weighting=Weighting.TFIDF, min_documents=least)
    return [Recipe(NetworkMethod(hidden=None), features, trust_labels=_trusts(training, options))]


def _trusts(training: TrainingSet, options: Options) -> bool:
    """Only a spam model for text doubts its labels. In a table, classes overlap by nature."""
    return "positive" not in options or training.form.is_tabular


def plain_features(
    training: TrainingSet, *, intervals: bool = False, counts_wanted: bool = False
) -> FeatureRecipe:
    if training.form is Form.VECTOR:
        (chunk,) = training.examples.chunks()
        cells = chunk.counter.cells
        filled = len(cells.corpus.sequence) / max(len(cells.corpus) * len(cells.columns), 1)
        if filled < _DENSE_VECTORS or counts_wanted:
            return FeatureRecipe(sparse_vectors=True)
    return FeatureRecipe(intervals=intervals and training.form.is_tabular)


def is_table(training: TrainingSet, features: FeatureRecipe) -> bool:
    return training.form.is_tabular and not features.sparse_vectors


def _rich_features(training: TrainingSet, plain: FeatureRecipe) -> FeatureRecipe:
    if plain.sparse_vectors:
        return plain
    return replace(
        plain,
        ngrams=2 if training.weight <= _MOST_FOR_PAIRS else 1,
        char_ngrams=training.weight <= _MOST_FOR_CHARACTERS,
        punctuation=True,
    )
