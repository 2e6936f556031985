"""Row weights and soft labels, against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.utils.class_weight import compute_sample_weight

from dgm_cli.analysis.analyse import analyse_texts
from dgm_cli.arrays.rows import Rows
from dgm_cli.features.counter import FeatureCounter
from dgm_cli.features.dataset import Dataset, one_hot
from dgm_cli.features.recipe import FeatureRecipe
from dgm_cli.methods.base import Recipe
from dgm_cli.methods.bayes import Bayes, Kind
from dgm_cli.records import Analysis, Form
from tests.training.data import drawn_texts

CLASSES = ["a", "b", "c"]
LABELS, TEXTS = drawn_texts(CLASSES, 90)
NUMBERS = np.searchsorted(CLASSES, LABELS)
COUNTS = CountVectorizer().fit_transform(TEXTS).toarray()


def dataset_of(label_matrix):
    counter = FeatureCounter(analyse_texts(TEXTS, Analysis()))
    return Dataset.of(lambda: [counter], label_matrix, np.zeros(len(TEXTS), bool), Form.ROW)


def naive_bayes_probabilities(dataset):
    recipe = Recipe(Bayes(Kind.MULTINOMIAL), FeatureRecipe())
    encoded = recipe.fit_features(dataset)
    fit = recipe.method.fit(encoded, recipe.fit_settings(2, 1, lambda share: None))
    likelihoods = np.exp(fit.classifier.scores(encoded.rows))
    return likelihoods / likelihoods.sum(axis=1, keepdims=True)


def test_row_weights_are_sample_weights():
    weights = np.random.default_rng(0).uniform(0.1, 3, len(TEXTS))
    dataset = replace(dataset_of(one_hot(NUMBERS, 3)), weights=weights)
    wanted = MultinomialNB().fit(COUNTS, LABELS, sample_weight=weights).predict_proba(COUNTS)
    assert naive_bayes_probabilities(dataset) == pytest.approx(wanted, abs=1e-9)


def test_a_soft_label_is_a_weighted_copy_of_the_row_in_each_class():
    shares = np.random.default_rng(0).dirichlet([0.5] * 3, len(TEXTS))
    dataset = dataset_of(Rows.from_dense(shares))
    copies, classes = np.repeat(COUNTS, 3, axis=0), CLASSES * len(TEXTS)
    wanted = MultinomialNB().fit(copies, classes, shares.ravel()).predict_proba(COUNTS)
    assert naive_bayes_probabilities(dataset) == pytest.approx(wanted, abs=1e-9)
    assert list(dataset.labels) == list(shares.argmax(axis=1))


def test_balanced_weights():
    wanted = compute_sample_weight("balanced", LABELS)
    assert dataset_of(one_hot(NUMBERS, 3)).balanced_weights() == pytest.approx(wanted)
