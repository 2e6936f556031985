"""Writing a language model as ARPA, so that another program gives its probabilities."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.errors import DataError, UsageError
from dgm_cli.language.arpa.preamble import END, START, UNK, UPPER_UNK, Preamble
from dgm_cli.language.language_model import LanguageModel
from dgm_cli.solvers.language.backoff import BackoffModel, backoff_form

_NEVER = -99  # by custom, the log probability of <s>
_LINES_AT_A_TIME = 50_000


def arpa_text(model: LanguageModel, path: Path) -> Iterator[bytes]:
    """The file in pieces. A model that ARPA cannot hold is refused before the first of them."""
    if isinstance(model.estimator, BackoffModel):
        raise UsageError(
            f"{path} was not written: the model came from an ARPA file, so use that one. "
            "To make it load faster, give --save a name such as model.lm."
        )
    backoff = backoff_form(model.estimator)
    if not backoff.is_finite():
        raise UsageError(
            f"{path} was not written: this model gives what it never saw probability 0, which has "
            "no logarithm for ARPA. Use --estimate mean with α above 0, or a name such as model.lm."
        )
    words = [word.encode(errors="surrogatepass") for word in model.vocabulary.terms]
    for word in words:
        if word in (START, END, UPPER_UNK) or not re.fullmatch(rb"[^ \t\r\n\0]+", word):
            raise DataError(
                f"{path} was not written: ARPA cannot hold {word.decode(errors='replace')!r} as a "
                "word. Tokenize the text without it into a new store, or give a name such as "
                "model.lm."
            )
    preamble = Preamble(model.analysis, model.form, model.layout, model.label, UNK not in words)
    return _pieces(backoff, words, preamble)


def _pieces(model: BackoffModel, words: list[bytes], preamble: Preamble) -> Iterator[bytes]:
    counts = [len(table.keys) for table in model.tables]
    counts[0] += 1 + preamble.adds_unk  # the boundary is both <s> and </s>
    counts += [0] * (model.order == 1)  # KenLM loads nothing shorter than a bigram model
    yield preamble.as_lines() + b"\n\\data\\\n"
    yield b"".join(b"ngram %d=%d\n" % pair for pair in enumerate(counts, 1))

    yield b"\n\\1-grams:\n"
    if preamble.adds_unk:
        yield b"%.8g\t%s\n" % (model.log_unseen, UNK)
    logs, weights = model.tables[0].log_probabilities, model.tables[0].log_weights
    yield _lines(
        np.insert(logs, -1, _NEVER), [np.array([*words, START, END], object)], np.append(weights, 0)
    )
    opening, closing = np.array([*words, START], object), np.array([*words, END], object)
    for length, count in enumerate(counts[1:], 2):
        yield b"\n\\%d-grams:\n" % length
        for start in range(0, count, _LINES_AT_A_TIME):
            numbers = np.arange(start, min(start + _LINES_AT_A_TIME, count))
            table = model.tables[length - 1]
            *context, last = model.words_of(length, numbers)
            columns = [*(opening[column] for column in context), closing[last]]
            yield _lines(table.log_probabilities[numbers], columns, table.log_weights[numbers])
    yield b"\n\\end\\\n"


def _lines(log_probabilities: Array, columns: list[Array], log_weights: Array) -> bytes:
    ngrams = map(b" ".join, zip(*(column.tolist() for column in columns), strict=True))
    rows = zip(log_probabilities.tolist(), ngrams, log_weights.tolist(), strict=True)
    return b"".join(
        [b"%.8g\t%s\t%.8g\n" % row if row[2] else b"%.8g\t%s\n" % row[:2] for row in rows]
    )
