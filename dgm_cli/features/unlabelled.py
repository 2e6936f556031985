"""Features that take no label: what documents have in common with each other."""

from dataclasses import replace

import numpy as np

from dgm_cli.features.counter import FeatureCounter
from dgm_cli.features.dataset import Dataset, one_hot
from dgm_cli.features.recipe import FeatureRecipe, Weighting
from dgm_cli.records import Form

_SHORT_TEXT = 50  # tokens; below this, whole words recur too seldom to link the documents
_TABLE_BINS = 8


def without_labels(counter: FeatureCounter, form: Form) -> Dataset:
    """All the counter's documents, as one class."""
    rows = len(counter.corpus)
    return Dataset.of(
        lambda: [counter], one_hot(np.zeros(rows, int), 1), np.zeros(rows, bool), form
    )


def linking_features(counter: FeatureCounter, form: Form, plain: FeatureRecipe) -> FeatureRecipe:
    """The `plain` features, made into counts that like documents share."""
    if form.is_tabular:
        return replace(plain, intervals=True, bins=_TABLE_BINS)
    words = replace(plain, weighting=Weighting.TFIDF, min_documents=2)
    if len(counter.corpus.sequence) >= _SHORT_TEXT * len(counter.corpus):
        return words
    return replace(words, ngrams=2, char_ngrams=True, punctuation=True)
