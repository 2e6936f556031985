"""`lm-score`: how well a language model predicts documents."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from dgm_cli.analysis.analyse import analyse
from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.vocabulary import TermKind
from dgm_cli.errors import DataError
from dgm_cli.language.build import announce_and_save, build_or_load
from dgm_cli.language.language_model import LanguageModel
from dgm_cli.language.options import LanguageOptions
from dgm_cli.parallel.workers import ALONE, Workers
from dgm_cli.records import SILENT, Analysis, Document, Reporter, counted
from dgm_cli.solvers.language.ngrams import stream_of
from dgm_cli.sources.options import Inputs
from dgm_cli.sources.reader import Reader


class Score(NamedTuple):
    tokens: int  # the words, and one end for each document
    unknown: int  # words outside the vocabulary
    cross_entropy: float  # bits per token
    perplexity: float
    id: str | None = None  # of the document; None for a total

    @staticmethod
    def of(tokens: int, unknown: int, bits: float, id: str | None = None) -> "Score":
        with np.errstate(over="ignore"):
            return Score(tokens, unknown, bits / tokens, float(np.exp2(bits / tokens)), id)


def score_documents(
    inputs: Inputs, options: LanguageOptions, workers: Workers = ALONE, reporter: Reporter = SILENT
) -> Iterator[list[Score]]:
    """Batches of the documents' scores, in input order."""
    model = build_or_load(options, reporter)
    announce_and_save(model, options, reporter)
    inputs = inputs.read_with(trained_form=model.form, trained_layout=model.layout)
    impossible = 0
    for ids, corpus in Reader(inputs, workers, reporter).run(partial(_analyse, model.analysis)):
        scores = _score(model, ids, corpus)
        impossible += sum(score.cross_entropy == np.inf for score in scores)
        yield scores
    if impossible:
        reporter.warn(
            f"the perplexity of {counted(impossible, 'document')} is infinite, because this "
            "model gives what it never saw probability 0. Use --estimate mean with α above 0."
        )


def total_score(batches: Iterable[list[Score]]) -> Score:
    tokens, unknown, bits = 0, 0, 0.0
    for scores in batches:
        for score in scores:
            tokens += score.tokens
            unknown += score.unknown
            bits += score.tokens * score.cross_entropy
    if not tokens:
        raise DataError("there is no document to score. Name a source, or pipe text in.")
    return Score.of(tokens, unknown, bits)


def _analyse(analysis: Analysis, documents: list[Document]) -> tuple[list[str], Corpus]:
    corpus = analyse(documents, analysis).keep_kinds(TermKind.WORD)
    return [document.id for document in documents], corpus


def _score(model: LanguageModel, ids: list[str], corpus: Corpus) -> list[Score]:
    if not ids:
        return []
    numbers, is_unknown = model.word_numbers(corpus.vocabulary)
    stream = stream_of(numbers[corpus.sequence], corpus.offsets, len(model.vocabulary))
    token_bits = model.estimator.bits(stream)
    bits = np.add.reduceat(token_bits, corpus.offsets[:-1] + np.arange(len(ids)))
    tokens = np.diff(corpus.offsets) + 1
    unknown = np.diff(np.flatnonzero(is_unknown[corpus.sequence]).searchsorted(corpus.offsets))
    return list(map(Score.of, tokens.tolist(), unknown.tolist(), bits.tolist(), ids))
