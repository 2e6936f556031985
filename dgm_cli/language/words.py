"""The words that language models count, and the prior that a user gives them."""

import heapq
from pathlib import Path

import numpy as np

from dgm_cli.analysis.word_lists import read_word_alphas
from dgm_cli.arrays.types import Array
from dgm_cli.arrays.vocabulary import UNKNOWN_WORD, TermKind, Vocabulary
from dgm_cli.errors import DataError
from dgm_cli.labels import listed
from dgm_cli.records import Analysis, Reporter
from dgm_cli.solvers.language.recipe import LAPLACE
from dgm_cli.store.snapshot import Snapshot


def stored_words(snapshot: Snapshot) -> tuple[Vocabulary, Array, Array]:
    """The store's vocabulary, its documents' words as one sequence, and their offsets in it.

    Punctuation and mail fields are no words. A fixed dictionary's words are all there, seen or not.
    """
    snapshot.require_documents()
    if (form := snapshot.documents.any_form()) and form.is_tabular:
        raise DataError(
            f"the store {snapshot.path} holds a table, which has no words. "
            "Name a store of text with --store."
        )
    corpus = snapshot.corpus().keep_kinds(TermKind.WORD)
    if not len(corpus.sequence):
        raise DataError(
            f"the store {snapshot.path} has no words. Add text to it with `dgm tokenize`."
        )
    if snapshot.analysis.vocabulary is None:
        return corpus.vocabulary, corpus.sequence, corpus.offsets
    dictionary, _ = Vocabulary.of([*snapshot.analysis.vocabulary, UNKNOWN_WORD])
    return dictionary, dictionary.find(corpus.vocabulary)[corpus.sequence], corpus.offsets


def highest_words(values: Array, vocabulary: Vocabulary, most: int) -> list[int]:
    """The numbers of the words with the highest values, ties in alphabetical order. 0 is all."""
    most = min(most or len(values), len(values))
    candidates = np.flatnonzero(values >= np.partition(values, -most)[-most])
    spellings = vocabulary.terms.take(candidates)
    ranked = zip((-values[candidates]).tolist(), spellings, candidates.tolist(), strict=True)
    return [number for _, _, number in heapq.nsmallest(most, ranked)]


def read_prior(path: Path, vocabulary: Vocabulary, analysis: Analysis, reporter: Reporter) -> Array:
    """Each word's α, from lines of a word and a number. A word that is not listed gets 1."""
    alphas = read_word_alphas(path, analysis)
    distinct, places = Vocabulary.of(alphas)
    numbers = vocabulary.find(distinct)[places]
    if absent := [word for word, number in zip(alphas, numbers, strict=True) if number < 0]:
        reporter.warn(f"{path}: ignored what is not in the vocabulary: {listed(absent)}.")

    prior = np.full(len(vocabulary), LAPLACE)
    prior[numbers[numbers >= 0]] = np.array(list(alphas.values()))[numbers >= 0]
    return prior
