"""`compare`: how the labels' word distributions differ, and which words make them differ."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, take_spans
from dgm_cli.arrays.vocabulary import Vocabulary
from dgm_cli.choices import Estimate
from dgm_cli.errors import DataError, UsageError
from dgm_cli.kernels.sparse import count_items
from dgm_cli.labels import find_label
from dgm_cli.language.stored_words import stored_words
from dgm_cli.records import SILENT, Reporter, counted
from dgm_cli.solvers.dirichlet import estimate_probabilities, fit_alpha
from dgm_cli.solvers.information import divergence_terms, entropy
from dgm_cli.store.snapshot import Snapshot, open_store


class DivergentWord(NamedTuple):
    word: str
    bits: float  # p log₂(p / q), its term of the divergence
    probability: float
    other_probability: float


class Comparison(NamedTuple):
    """With p the label's distribution and q the other's: H(p), H(p, q) and KL(p‖q), in bits."""

    label: str
    other: str
    entropy: float
    cross_entropy: float
    kl_divergence: float
    words: list[DivergentWord]


BY_WORD_COLUMNS = ("label", "other", *DivergentWord._fields)


def compare(
    store: Path,
    pair: Sequence[str] = (),
    *,
    alpha: float | None = None,
    top: int = 5,
    reporter: Reporter = SILENT,
) -> Iterator[list[Comparison]]:
    """For each of the two named labels, or else every label, its comparisons with the others.

    Counts are smoothed by a symmetric Dirichlet prior, whose α is fitted unless it is given.
    """
    with open_store(store) as snapshot:
        labels = list(snapshot.label_counts())
        chosen = _labels_to_compare(snapshot, labels, pair)
        vocabulary, counts = _counts_by_label(snapshot)
    prior = fit_alpha(counts) if alpha is None else alpha
    reporter.note(
        f"In bits per word, over a vocabulary of {counted(len(vocabulary), 'word')}, "
        f"with {'the fitted ' if alpha is None else ''}α = {prior:.4g}."
    )

    def distribution(label: int) -> Array:
        label_counts = counts.slice(label, label + 1).to_dense()[0]
        return estimate_probabilities(label_counts, prior, Estimate.MEAN)

    is_infinite = False
    for label in chosen:
        p = distribution(label)
        bits = float(entropy(p))
        comparisons = []
        for other in (other for other in chosen if other != label):
            divergence, words = _divergence(p, distribution(other), vocabulary, top)
            names = labels[label], labels[other]
            comparisons.append(Comparison(*names, bits, bits + divergence, divergence, words))
            is_infinite |= divergence == np.inf
        yield comparisons
    if is_infinite:
        reporter.warn(
            "a divergence is infinite where one label has a word that the other lacks. "
            "Give an --alpha above 0."
        )


def rows_by_pair(comparisons: Iterable[Comparison]) -> list[tuple[object, ...]]:
    """A row for each comparison, whose last column lists the words alone."""
    return [(*pair[:-1], [word.word for word in pair.words]) for pair in comparisons]


def rows_by_word(batches: Iterable[list[Comparison]]) -> Iterator[tuple[object, ...]]:
    for pair in chain.from_iterable(batches):
        yield from ((pair.label, pair.other, *word) for word in pair.words)


def _labels_to_compare(snapshot: Snapshot, labels: list[str], pair: Sequence[str]) -> list[int]:
    snapshot.require_documents()
    if len(labels) < 2:
        raise DataError(
            f"the store {snapshot.path} has {counted(len(labels), 'label')}, and it takes two to "
            "compare. Add documents with `dgm tokenize LABEL=PATH`."
        )
    named = [find_label(label, labels, f"the store {snapshot.path}") for label in pair]
    if named and not len(named) == len(set(named)) == 2:
        raise UsageError("name two different labels to compare, or none for every pair.")
    return [labels.index(label) for label in named or labels]


def _counts_by_label(snapshot: Snapshot) -> tuple[Vocabulary, Rows]:
    vocabulary, words, offsets = stored_words(snapshot)
    labelled = np.flatnonzero(snapshot.documents.labels >= 0)
    by_label = snapshot.label_matrix()[1].transposed()
    offsets, words = take_spans(offsets, labelled[by_label.indices], words)
    label_offsets = offsets[by_label.indptr]
    return vocabulary, Rows(*count_items(words, label_offsets, len(vocabulary)), len(vocabulary))


def _divergence(
    p: Array, q: Array, vocabulary: Vocabulary, top: int
) -> tuple[float, list[DivergentWord]]:
    """KL(p‖q), and the words that add most to it."""
    terms = divergence_terms(p, q)
    words = [
        DivergentWord(vocabulary.terms[word], float(terms[word]), float(p[word]), float(q[word]))
        for word in vocabulary.highest(terms, top)
        if terms[word] > 0
    ]
    return max(0.0, float(terms.sum())), words
