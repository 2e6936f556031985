"""An n-gram model in back-off form, which is what an ARPA file holds.

Some n-grams are listed with a probability, and some contexts with a back-off weight. Let h′ be the
context h without its first word:

    p(w | h) = the listed probability of h w, if there is one
             = weight(h) p(w | h′) otherwise, where a weight that is not listed is 1

All numbers are base-10 logarithms. The boundary's unigram has the probability of a text's end,
and the weight of its start.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dgm_cli.arrays.types import Array, check_array, require
from dgm_cli.solvers.language.ngram_model import NgramModel
from dgm_cli.solvers.language.ngrams import UNKNOWN, Trie
from dgm_cli.solvers.language.predictor import Predictor
from dgm_cli.solvers.language.smoothing import band_of


@dataclass(frozen=True, eq=False)
class BackoffTable:
    """The n-grams of one length."""

    keys: Array  # int64, ascending, as in `NgramTable`
    log_probabilities: Array  # float32; NaN for one that is here only as a longer one's context
    log_weights: Array  # float32


@dataclass(frozen=True, eq=False)
class BackoffModel(Trie, Predictor):
    tables: tuple[BackoffTable, ...]
    log_unseen: float  # the unigram probability of a word that has no number

    @property
    def order(self) -> int:
        return len(self.tables)

    def check(self, words: int) -> None:
        """Raise `ValueError` unless the arrays fit each other and this many words."""
        require(self.tables and self.outcomes == words + 1, "the n-grams are of other words")
        for table in self.tables:
            check_array(table.keys, np.int64, len(table.keys))
            check_array(table.log_probabilities, np.float32, len(table.keys))
            check_array(table.log_weights, np.float32, len(table.keys))

    def is_finite(self) -> bool:
        """Whether every text has a probability above 0."""
        logs = [(table.log_probabilities, table.log_weights) for table in self.tables]
        return math.isfinite(self.log_unseen) and not any(np.isinf(pair).any() for pair in logs)

    def up_to(self, order: int) -> BackoffModel:
        return replace(self, tables=self.tables[:order])

    def next_probabilities(self, context: Sequence[int], *, may_end: bool = False) -> Array:
        logs = self.tables[0].log_probabilities.astype(float)
        for length in range(1, min(self.order - 1, len(context)) + 1):
            if (number := self.number_of(context[-length:])) != UNKNOWN:
                words, places = self.followers(context[-length:])
                listed = self.tables[length].log_probabilities[places]
                logs += self.tables[length - 1].log_weights[number]
                logs[words] = np.where(np.isnan(listed), logs[words], listed)
        logs = logs if may_end else logs[:-1]
        p: Array = 10 ** (logs - logs.max())
        p /= p.sum()
        return p

    def bits(self, stream: Array) -> Array:
        logs = np.full(len(stream), self.log_unseen)
        for level, (contexts, numbers) in enumerate(self.locate(stream)):
            if level:
                found = np.flatnonzero(contexts != UNKNOWN)
                logs[found] += self.tables[level - 1].log_weights[contexts[found]]
            found = np.flatnonzero(numbers != UNKNOWN)
            listed = self.tables[level].log_probabilities[numbers[found]]
            logs[found] = np.where(np.isnan(listed), logs[found], listed)
        return np.asarray(0.0 - logs * math.log2(10))

    def words_of(self, length: int, numbers: Array) -> list[Array]:
        """The first words of these n-grams, then their second words, and so on."""
        columns = []
        for table in reversed(self.tables[:length]):
            numbers, words = np.divmod(table.keys[numbers], self.outcomes)
            columns.append(words)
        return columns[::-1]


def backoff_form(model: NgramModel) -> BackoffModel:
    """The same probabilities as an interpolated model gives at its full order.

    In the formula of `smoothing`, a word that never followed h gets b(h) p(w | h′) over the
    denominator. So b(h) over the denominator is the weight of h.
    """
    ngrams, interpolation = model.ngrams, model.interpolations[-1]
    probabilities: list[Array] = []
    weights: list[Array] = []  # of the empty context, then of each table's n-grams
    p, suffixes = model.base / model.base.sum(), np.zeros(1, np.int64)
    for level, counts in enumerate(ngrams.counts(model.order, interpolation.by_predecessors)):
        contexts, words = np.divmod(ngrams.tables[level].keys, ngrams.outcomes)
        size = len(p) if level else 1
        # An n-gram's suffix is h′ w, by its number in the table below.
        suffixes = ngrams.find(level, suffixes[contexts], words) if level > 1 else words
        kept = counts - interpolation.discounts[level][band_of(counts)]
        escapes = np.bincount(contexts, interpolation.escapes[level][band_of(counts)], size)
        strength = interpolation.alpha_at(level, ngrams.outcomes) + escapes
        mass = np.bincount(contexts, kept, size) + strength
        weight = np.divide(strength, mass, out=np.ones(size), where=mass > 0)
        p = kept / mass[contexts] + weight[contexts] * p[suffixes]
        probabilities.append(_logarithms(p))
        weights.append(_logarithms(weight))
    weights.append(np.zeros(len(p), np.float32))
    keys = (table.keys for table in ngrams.tables)
    tables = tuple(map(BackoffTable, keys, probabilities, weights[1:]))
    return BackoffModel(tables, float(weights[0][0]) - math.log10(model.base.sum()))


def _logarithms(values: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log10(values), np.float32)


class RepeatedNgramError(ValueError):
    def __init__(self, first: int, second: int) -> None:
        self.first, self.second = first, second  # the rows that are equal


def add_ngrams(
    tables: list[BackoffTable],
    columns: Iterable[Array],
    log_probabilities: Array,
    log_weights: Array,
) -> None:
    """Append the table of the next length, from n-grams in any order and a column for each word.

    Pruning may have removed an n-gram's context. It is put back, with no probability of its own.
    """
    outcomes = len(tables[0].keys)
    first, *middle, last = columns
    contexts = first.astype(np.int64)
    for level, words in enumerate(middle, 1):
        contexts = _find_or_insert(tables, level, contexts * outcomes + words)
    keys = contexts * outcomes + last
    order = keys.argsort(kind="stable")
    keys = keys[order]
    if len(repeats := np.flatnonzero(keys[1:] == keys[:-1])):
        raise RepeatedNgramError(order[repeats[0]], order[repeats[0] + 1])
    tables.append(BackoffTable(keys, log_probabilities[order], log_weights[order]))


def _find_or_insert(tables: list[BackoffTable], level: int, keys: Array) -> Array:
    """The numbers of these keys in a table, once it has them all."""
    table, outcomes = tables[level], len(tables[0].keys)
    numbers = table.keys.searchsorted(keys)
    absent = np.unique(keys[np.append(table.keys, UNKNOWN)[numbers] != keys])
    if not len(absent):
        return numbers
    places = table.keys.searchsorted(absent)
    tables[level] = BackoffTable(
        np.insert(table.keys, places, absent),
        np.insert(table.log_probabilities, places, np.nan),
        np.insert(table.log_weights, places, 0),
    )
    if level + 1 < len(tables):  # its keys hold numbers that have just moved up
        longer = tables[level + 1]
        moves = places.searchsorted(longer.keys // outcomes, side="right")
        tables[level + 1] = replace(longer, keys=longer.keys + moves * outcomes)
    return tables[level].keys.searchsorted(keys)
