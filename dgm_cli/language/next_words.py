"""What a language model expects next, and text drawn from it."""

import re
from collections.abc import Iterator
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from dgm_cli.analysis.analyse import analyse_texts
from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.vocabulary import TermKind
from dgm_cli.errors import UsageError
from dgm_cli.language.file import LanguageModel
from dgm_cli.language.model import (
    LanguageOptions,
    describe,
    language_model,
    save_if_asked,
)
from dgm_cli.language.words import highest_words
from dgm_cli.parallel import ALONE
from dgm_cli.records import SILENT, STDIN, Reporter, Source
from dgm_cli.solvers.language.ngrams import UNKNOWN

_CREDIBLE_MASS = 0.95
_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"  # kana and Chinese characters

Answer = tuple[str | float, ...]


class Question(NamedTuple):
    """What to say about each context."""

    top: int = 10  # 0 for every word
    interval: bool = False
    generate: int | None = None  # at most this many words, instead of the likeliest ones
    seed: int = 0

    @property
    def columns(self) -> tuple[str, ...]:
        if self.generate:
            return ("text",)
        return ("word", "probability", *(("low", "high") if self.interval else ()))


def answer(
    context: str, question: Question, options: LanguageOptions, reporter: Reporter = SILENT
) -> list[Answer]:
    """The rows for one context, which is the end of a text and may be empty."""
    # Drawn words lengthen the context; but with no context and no order, it is a bag of words.
    uses_any_order = question.generate and (context or options.order or options.lm)
    whole = language_model(options, reporter, None if uses_any_order else context)
    (words,) = _numbered(whole, [context])
    model = whole if uses_any_order else whole.up_to(len(words) + 1)
    _check(question, model)
    reporter.note(describe(model))
    save_if_asked(whole, options, reporter)

    looked_at = words[::-1][: model.estimator.order - 1]
    if UNKNOWN in looked_at:
        (spelt,) = _words(model, [context]).tokens()
        unseen = spelt[::-1][looked_at.index(UNKNOWN)]
        reporter.note(f"The model does not know {unseen!r}, so only the words after it count.")
    return _rows(model, words, question, 0)


def answer_lines(
    question: Question, options: LanguageOptions, reporter: Reporter = SILENT
) -> Iterator[list[Answer]]:
    """The rows for each line of standard input as it arrives, with the line as a last column."""
    from dgm_cli.sources.inputs import Inputs
    from dgm_cli.sources.options import InputFormat, ReadOptions
    from dgm_cli.sources.reader import Reader

    model = language_model(options, reporter)
    _check(question, model)
    reporter.note(describe(model))
    save_if_asked(model, options, reporter)
    places = count()
    inputs = Inputs((Source(STDIN),), ReadOptions(InputFormat.LINES))
    for lines in Reader(inputs, ALONE, reporter).run(lambda batch: [line.text for line in batch]):
        for line, words in zip(lines, _numbered(model, lines), strict=True):
            yield [(*row, line) for row in _rows(model, words, question, next(places))]


def _check(question: Question, model: LanguageModel) -> None:
    if question.interval and question.generate:
        raise UsageError("--generate prints text, which has no --interval. Leave one out.")
    if question.interval and (model.estimator.order > 1 or not len(model.estimator.prior)):
        raise UsageError(
            "--interval is for the Dirichlet bag-of-words model. "
            "Give --order 1, and a model built without --smoothing kneser-ney."
        )


def _words(model: LanguageModel, texts: list[str]) -> Corpus:
    return analyse_texts(texts, model.analysis).keep_kinds(TermKind.WORD)


def _numbered(model: LanguageModel, texts: list[str]) -> list[list[int]]:
    corpus = _words(model, texts)
    words = model.number(corpus.vocabulary)[0][corpus.sequence].tolist()
    return [words[start:stop] for start, stop in pairwise(corpus.offsets.tolist())]


def _rows(model: LanguageModel, context: list[int], question: Question, place: int) -> list[Answer]:
    """`place` tells the contexts of one run apart, so that equal ones draw different texts."""
    terms = model.vocabulary.terms
    if question.generate:
        random = np.random.default_rng([question.seed, place])
        drawn = model.estimator.generate(context, question.generate, random)
        spaced = " ".join(terms[word] for word in drawn)
        return [(re.sub(f"(?<={_UNSPACED}) (?={_UNSPACED})", "", spaced),)]
    probabilities = model.estimator.next_probabilities(context)
    words = np.array(highest_words(probabilities, model.vocabulary, question.top))
    bounds = model.estimator.intervals(words, _CREDIBLE_MASS) if question.interval else ()
    columns = [column.tolist() for column in (probabilities[words], *bounds)]
    return list(zip(terms.take(words), *columns, strict=True))
