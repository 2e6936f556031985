"""N-gram counts, as a trie of sorted arrays that can be searched in a memory-mapped file.

Texts come as one stream of outcomes. An outcome is a word, numbered from 0, or the boundary, which
has the last number. The boundary ends each text and is the first context of the next. No n-gram
reaches across a boundary.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dgm_cli.arrays.types import Array, check_array, require, spans

UNKNOWN = -1  # a word or an n-gram that has no number


@dataclass(frozen=True, eq=False)
class NgramTable:
    """The n-grams of one length. An n-gram's number is its place here.

    Its key is `context * outcomes + word`, where `context` numbers its first n − 1 words in the
    table below, so the followers of a context lie together. Every outcome is a unigram, seen or
    not, and their context is 0.
    """

    keys: Array  # int64, ascending
    occurrences: Array  # int32
    predecessors: Array  # int32: the distinct words seen before it; empty in the longest table


class _Keyed(Protocol):
    @property
    def keys(self) -> Array: ...


class Trie:
    """The search of tables whose keys are as in `NgramTable`, whatever else they hold."""

    tables: tuple[_Keyed, ...]  # unigrams first

    @property
    def outcomes(self) -> int:
        return len(self.tables[0].keys)

    @property
    def boundary(self) -> int:
        return self.outcomes - 1

    def number_of(self, ngram: Sequence[int]) -> int:
        number = 0
        for length, word in enumerate(ngram, 1):
            number = int(self.find(length, np.array([number]), np.array([word]))[0])
        return number

    def followers(self, context: Sequence[int]) -> tuple[Array, slice]:
        """The outcomes seen after exactly these words, and their slice of the next table."""
        number, keys = self.number_of(context), self.tables[len(context)].keys
        start, stop = keys.searchsorted([number * self.outcomes, (number + 1) * self.outcomes])
        return keys[start:stop] % self.outcomes, slice(start, stop)

    def follower_spans(self, length: int, contexts: Array) -> tuple[Array, Array]:
        """`spans` of the n-grams of this length that extend each of these contexts."""
        limits = np.column_stack([contexts, contexts + 1]).ravel() * self.outcomes
        edges = self.tables[length - 1].keys.searchsorted(limits)
        return spans(edges, np.arange(0, len(edges), 2))

    def locate(self, stream: Array) -> Iterator[tuple[Array, Array]]:
        """For each length, the numbers of the context and of the n-gram that end in each token."""
        contexts = np.zeros(len(stream), np.int64)
        for length in range(1, len(self.tables) + 1):
            numbers = self.find(length, contexts, stream)
            yield contexts, numbers
            contexts = _as_contexts(numbers, length, stream, self.boundary)

    def find(self, length: int, contexts: Array, words: Array) -> Array:
        """The numbers of the n-grams of this length that add these words to these contexts."""
        known = self.tables[length - 1].keys
        if not len(known):
            return np.full(len(words), UNKNOWN)
        keys = contexts * self.outcomes + words  # negative, so not found, for an unknown context
        places = known.searchsorted(keys).clip(max=len(known) - 1)
        return np.where((known[places] == keys) & (words != UNKNOWN), places, UNKNOWN)


@dataclass(frozen=True, eq=False)
class Ngrams(Trie):
    tables: tuple[NgramTable, ...]

    def check(self) -> None:
        """Every key decodes to a valid word, so checking shapes is enough and reads no table."""
        require(self.tables and self.outcomes > 1, "there are no words")
        for table in self.tables:
            size = len(table.keys)
            check_array(table.keys, np.int64, size)
            check_array(table.occurrences, np.int32, size)
            check_array(table.predecessors, np.int32, 0 if table is self.tables[-1] else size)

    def counts(self, order: int, by_predecessors: bool) -> list[Array]:
        """The counts that a model of this order takes from each table.

        With `by_predecessors`, the shorter n-grams get Kneser and Ney's continuation counts: the
        number of distinct words seen before them, which better predicts their use in a new context.
        """
        *shorter, longest = self.tables[:order]
        counts = [table.predecessors if by_predecessors else table.occurrences for table in shorter]
        return [*counts, longest.occurrences]


def stream_of(words: Array, offsets: Array, boundary: int) -> Array:
    """The texts `words[offsets[i]:offsets[i + 1]]`, each followed by the boundary."""
    return np.insert(words.astype(np.int32, copy=False), offsets[1:], boundary)


def count_ngrams(stream: Array, outcomes: int, order: int) -> Ngrams:
    """Count the n-grams, up to length `order`, of a stream in which every word is known."""
    tables = []
    keys = np.arange(outcomes, dtype=np.int64)
    occurrences = np.bincount(stream, minlength=outcomes).astype(np.int32)
    numbers = stream
    for length in range(1, order):
        contexts = _as_contexts(numbers, length, stream, outcomes - 1)
        ends = np.flatnonzero(contexts != UNKNOWN)
        longer_keys, longer_numbers, longer_occurrences = np.unique(
            contexts[ends] * outcomes + stream[ends], return_inverse=True, return_counts=True
        )
        suffixes = np.empty(len(longer_keys), np.int32)
        suffixes[longer_numbers] = numbers[ends]
        distinct = np.bincount(suffixes, minlength=len(keys)).astype(np.int32)
        # Nothing can precede an n-gram that opens a text, so it keeps its own count.
        tables.append(NgramTable(keys, occurrences, np.where(distinct, distinct, occurrences)))

        keys, occurrences = longer_keys, longer_occurrences.astype(np.int32)
        numbers = np.full(len(stream), UNKNOWN, np.int32)
        numbers[ends] = longer_numbers
    return Ngrams((*tables, NgramTable(keys, occurrences, np.empty(0, np.int32))))


def _as_contexts(numbers: Array, length: int, stream: Array, boundary: int) -> Array:
    """The n-gram that ends in a token is the next token's context, unless it ends a text."""
    opening = boundary if length == 1 else UNKNOWN
    contexts = np.full(len(stream), opening, np.int64)
    np.copyto(contexts[1:], numbers[:-1], where=stream[:-1] != boundary)
    return contexts
