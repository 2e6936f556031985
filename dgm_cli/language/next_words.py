"""`lm-next`: the likeliest words after a context, or text drawn from the model."""

import re
from collections.abc import Iterator
from itertools import count, pairwise

import numpy as np

from dgm_cli.analysis.analyse import analyse_texts
from dgm_cli.analysis.normalise import normalise
from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.types import Array
from dgm_cli.arrays.vocabulary import UNKNOWN_WORD, TermKind
from dgm_cli.errors import UsageError
from dgm_cli.language.build import DEFAULT_ORDER, announce_and_save, build_or_load
from dgm_cli.language.language_model import LanguageModel
from dgm_cli.language.options import LanguageOptions, Query
from dgm_cli.parallel.workers import ALONE
from dgm_cli.records import SILENT, STDIN, Reporter, Source, counted
from dgm_cli.solvers.language.ngram_model import NgramModel
from dgm_cli.solvers.language.ngrams import UNKNOWN

_DEFAULT_TOP = 10
_CREDIBLE_MASS = 0.95
_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"  # kana and Chinese characters

_Row = tuple[str | float, ...]


def next_words(
    context: str, query: Query, options: LanguageOptions, reporter: Reporter = SILENT
) -> list[_Row]:
    """The rows for one context, which is the last words of a text and may be empty."""
    # Drawn words lengthen the context, so generating can use the model's full order. With no
    # context and no order named, though, words are drawn from the bag of words.
    uses_full_order = query.generate and (context or options.order or options.lm)
    full = build_or_load(options, reporter, None if uses_full_order else context)
    corpus = _analyse(full, [context])
    (words,) = _as_numbers(full, corpus)
    model = full if uses_full_order else full.up_to(len(words) + 1)
    _check(query, model, reporter)
    default_would_do = options.lm or model.order <= DEFAULT_ORDER
    if options.order and options.order > model.order and default_would_do and not options.save:
        reporter.warn(
            f"--order {options.order} has no effect: a context of {counted(len(words), 'word')} "
            f"is answered at order {model.order}. Give more words."
        )
    announce_and_save(
        full, options, reporter, order_used=model.order, shows_intervals=query.interval
    )

    latest_first = words[::-1][: model.order - 1]
    if UNKNOWN in latest_first:
        unseen = corpus.tokens()[0][-1 - latest_first.index(UNKNOWN)]
        reporter.note(f"The model does not know {unseen!r}, so only the words after it count.")
    return _rows(model, words, query, _candidates(model, query.prefix, reporter), 0)


def next_words_for_stdin(
    query: Query, options: LanguageOptions, reporter: Reporter = SILENT
) -> Iterator[list[_Row]]:
    """The rows for each line of standard input as it arrives, with the line as a last column."""
    from dgm_cli.sources.options import InputFormat, Inputs, ReadOptions
    from dgm_cli.sources.reader import Reader

    model = build_or_load(options, reporter)
    _check(query, model, reporter)
    announce_and_save(model, options, reporter, shows_intervals=query.interval)
    candidates, line_numbers = _candidates(model, query.prefix, reporter), count()
    inputs = Inputs((Source(STDIN),), ReadOptions(InputFormat.LINES))
    for lines in Reader(inputs, ALONE, reporter).run(lambda batch: [line.text for line in batch]):
        for line, words in zip(lines, _as_numbers(model, _analyse(model, lines)), strict=True):
            rows = _rows(model, words, query, candidates, next(line_numbers))
            yield [(*row, line) for row in rows]


def _check(query: Query, model: LanguageModel, reporter: Reporter) -> None:
    if query.interval and query.generate:
        raise UsageError("--generate prints text, which has no --interval. Leave one out.")
    if query.interval and not isinstance(model.estimator, NgramModel):
        raise UsageError("--interval needs counts, and ARPA keeps none. Use the store instead.")
    has_prior = isinstance(model.estimator, NgramModel) and len(model.estimator.prior)
    if query.interval and (model.order > 1 or not has_prior):
        raise UsageError(
            "--interval is for the Dirichlet bag-of-words model. "
            "Give --order 1, and a model built without --smoothing kneser-ney."
        )
    if query.generate and query.top is not None:
        reporter.warn("--top has no effect with --generate, which draws from all the words.")


def _analyse(model: LanguageModel, texts: list[str]) -> Corpus:
    return analyse_texts(texts, model.analysis).keep_kinds(TermKind.WORD)


def _as_numbers(model: LanguageModel, corpus: Corpus) -> list[list[int]]:
    words = model.word_numbers(corpus.vocabulary)[0][corpus.sequence].tolist()
    return [words[start:stop] for start, stop in pairwise(corpus.offsets.tolist())]


def _candidates(model: LanguageModel, prefix: str, reporter: Reporter) -> Array:
    """A mask of the words that may come next. Half a word has no stem, so it is only normalised."""
    terms = model.vocabulary.terms
    if not prefix:
        return np.ones(len(terms), bool)
    start = prefix if model.analysis.pretokenized else normalise(prefix)
    candidates = np.array([term.startswith(start) and term != UNKNOWN_WORD for term in terms])
    if not candidates.any():
        has_base_forms = model.analysis.stem or model.analysis.lemmatize
        hint = " It has only the base forms of words." if has_base_forms else ""
        reporter.note(f"The model knows no word that starts with {start!r}.{hint}")
    return candidates


def _rows(
    model: LanguageModel, context: list[int], query: Query, candidates: Array, line_number: int
) -> list[_Row]:
    """The line number is part of the seed, so that equal contexts draw different texts."""
    terms = model.vocabulary.terms
    if query.generate:
        random = np.random.default_rng([query.seed, line_number])
        drawn = model.estimator.generate(context, query.generate, random, candidates)
        spaced = " ".join(terms[word] for word in drawn)
        return [(re.sub(f"(?<={_UNSPACED}) (?={_UNSPACED})", "", spaced),)] if drawn else []

    probabilities = model.estimator.next_among(context, candidates)
    if not probabilities.any():
        return []
    numbers = np.flatnonzero(candidates)
    offered = model.vocabulary.take(numbers) if query.prefix else model.vocabulary
    top = _DEFAULT_TOP if query.top is None else query.top
    words = numbers[offered.highest(probabilities[numbers], top)]
    columns = [probabilities[words]]
    if query.interval:
        assert isinstance(model.estimator, NgramModel)
        columns += model.estimator.intervals(words, _CREDIBLE_MASS, candidates)
    values = [column.tolist() for column in columns]
    return list(zip(terms.take(words), *values, strict=True))
