"""`lm-score`: how well a language model predicts documents."""

import math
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
from dgm_cli.language.unknown_words import lacks_unk, surcharge_of
from dgm_cli.parallel.workers import ALONE, Workers
from dgm_cli.records import SILENT, Analysis, Document, Original, Reporter, counted
from dgm_cli.solvers.language.ngrams import stream_of
from dgm_cli.sources.options import Inputs
from dgm_cli.sources.reader import Reader

_Places = list[tuple[str, Original | None]]  # each document's id and record


class Score(NamedTuple):
    tokens: int  # the words, and one end for each document
    unknown: int  # words outside the vocabulary
    bits: float  # of all the tokens
    adjusted_bits: float  # with the surcharge of `unknown_words`
    id: str | None = None  # of the document; None for a total
    original: Original | None = None  # when asked for

    @property
    def cross_entropy(self) -> float:
        return self.bits / self.tokens

    @property
    def perplexity(self) -> float:
        return _power_of_two(self.cross_entropy)

    @property
    def adjusted_perplexity(self) -> float:
        """A text with no word is not fluent, however likely it was to end at once."""
        return _power_of_two(self.adjusted_bits / self.tokens) if self.tokens > 1 else math.inf

    @property
    def is_read(self) -> bool:
        """If not, it only keeps the place of a header, or of a record that could not be read."""
        return self.original is None or self.original.is_read


def score_documents(
    inputs: Inputs, options: LanguageOptions, workers: Workers = ALONE, reporter: Reporter = SILENT
) -> Iterator[list[Score]]:
    """Batches of the documents' scores, in input order."""
    model = build_or_load(options, reporter)
    announce_and_save(model, options, reporter)
    inputs = inputs.read_with(trained_form=model.form, trained_layout=model.layout)
    surcharge = surcharge_of(model)
    impossible = unknown = 0
    for places, corpus in Reader(inputs, workers, reporter).run(partial(_analyse, model.analysis)):
        scores = _score(model, surcharge, places, corpus)
        impossible += sum(score.bits == math.inf and score.is_read for score in scores)
        unknown += sum(score.unknown for score in scores)
        yield scores
    if impossible:
        reporter.warn(
            f"the perplexity of {counted(impossible, 'document')} is infinite, because this "
            "model gives what it never saw probability 0. Use --estimate mean with α above 0."
        )
    if unknown and lacks_unk(model):
        reporter.note(
            f"The model has no <unk>, so in `perplexity` {counted(unknown, 'unknown word')} got "
            "probability 1e-100, as in KenLM. Go by `adjusted_perplexity`."
        )


def total_score(batches: Iterable[list[Score]]) -> Score:
    tokens, unknown, bits, adjusted_bits = 0, 0, 0.0, 0.0
    for scores in batches:
        for score in scores:
            tokens += score.tokens
            unknown += score.unknown
            bits += score.bits
            adjusted_bits += score.adjusted_bits
    if not tokens:
        raise DataError("there is no document to score. Name a source, or pipe text in.")
    return Score(tokens, unknown, bits, adjusted_bits)


def judge(
    batches: Iterable[list[Score]], max_perplexity: float | None, reporter: Reporter
) -> Iterator[list[tuple[Score, bool]]]:
    """Each score, and whether its document is kept. With no limit, all are."""
    if max_perplexity is None:
        yield from ([(score, True) for score in scores] for scores in batches)
        return
    documents, kept, lowest = 0, 0, math.inf
    for scores in batches:
        figures = [score.adjusted_perplexity for score in scores]
        passes = [figure <= max_perplexity for figure in figures]
        documents += sum(score.is_read for score in scores)
        kept += sum(passes)
        lowest = min([lowest, *figures])
        yield list(zip(scores, passes, strict=True))
    if documents and not kept:
        reporter.warn(
            f"kept none of {counted(documents, 'document')}: the lowest adjusted perplexity is "
            f"{lowest:,.1f}. If that is a surprise, look at the scores with --each alone."
        )
    else:
        reporter.note(f"Kept {kept:,} of {counted(documents, 'document')}.")


def _analyse(analysis: Analysis, documents: list[Document]) -> tuple[_Places, Corpus]:
    corpus = analyse(documents, analysis).keep_kinds(TermKind.WORD)
    return [(document.id, document.original) for document in documents], corpus


def _score(model: LanguageModel, surcharge: float, places: _Places, corpus: Corpus) -> list[Score]:
    if not places:
        return []
    numbers, is_unknown = model.word_numbers(corpus.vocabulary)
    stream = stream_of(numbers[corpus.sequence], corpus.offsets, len(model.vocabulary))
    bits = model.estimator.bits(stream)
    # A `<unk>` in the text pays too, or a row of them would be the most fluent text of all.
    adjusted_bits = bits + surcharge * (stream == model.unk)
    np.copyto(adjusted_bits, bits, where=adjusted_bits < 0)  # no probability may rise above 1
    starts = corpus.offsets[:-1] + np.arange(len(places))
    columns = (
        np.diff(corpus.offsets) + 1,
        np.diff(np.flatnonzero(is_unknown[corpus.sequence]).searchsorted(corpus.offsets)),
        np.add.reduceat(bits, starts),
        np.add.reduceat(adjusted_bits, starts),
    )
    return list(map(Score, *(column.tolist() for column in columns), *zip(*places, strict=True)))


def _power_of_two(exponent: float) -> float:
    try:
        return math.exp2(exponent)
    except OverflowError:
        return math.inf
