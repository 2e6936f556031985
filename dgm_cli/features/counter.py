"""The kinds of feature, and how each is counted in a corpus: words, n-grams, characters and more.

A feature is known by a 64-bit key. Model files hold these keys, so the hashing must not change.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, take_spans
from dgm_cli.arrays.vocabulary import TermKind, Vocabulary
from dgm_cli.features.cells import Cells
from dgm_cli.kernels.keys import extend_keys, number_keys, run_keys
from dgm_cli.kernels.scanner import KEY_SEED
from dgm_cli.kernels.sparse import count_items, count_parts

_MARKUP = ("html:",)
_ROUTE = ("received:", "to:")
SourceWord = tuple[int, str, float]  # a feature, a word that it was found in, and how many times

_START, _END = "<s>", "</s>"
_OPENING = 4  # tokens
_LONGEST_RUN = 5
_EDGE = ord(" ")
_SYLLABLE_BOUNDS = (0x3400, 0xA000, 0xAC00, 0xD7A4, 0x20000, 0x40000)  # Han, Hangul, more Han


@dataclass(frozen=True, eq=False)
class FeatureCounts:
    """The features of one kind that some documents have."""

    keys: Array  # uint64 for each feature, distinct, in any order
    counts: Rows  # (documents, features): int32, or float32 for a sparse vector's values
    name: Callable[[int], str]  # of a feature
    source_words: Callable[[], Iterable[SourceWord]] | None = None  # if features are parts of words

    @staticmethod
    def of_occurrences(
        keys: Array,
        offsets: Array,
        places: Array,
        name: Callable[[int], str],
        words: Callable[[int], list[str]] | None = None,
    ) -> "FeatureCounts":
        """From each occurrence's key and place, by document. `name` and `words` take a place."""
        firsts, columns = number_keys(keys)
        counts = Rows(*count_items(columns, offsets, len(firsts)), len(firsts))
        first_places = places[firsts]
        sources = partial(_source_words, columns, places, words) if words else None
        return FeatureCounts(keys[firsts], counts, lambda n: name(first_places[n]), sources)


class FeatureKind(NamedTuple):
    name: str  # a key of `COUNTERS`; model files hold it
    size: int = 1  # of its n-grams


class FeatureCounter:
    """Counts each kind of feature in one corpus, and remembers the counts."""

    def __init__(self, corpus: Corpus, counts: Rows | None = None) -> None:
        self.corpus = corpus
        self.term_counts = corpus.counts() if counts is None else counts
        self._counted: dict[FeatureKind, FeatureCounts] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return FeatureCounter, (self.corpus,)  # counting again is quicker than sending the counts

    def count(self, kind: FeatureKind) -> FeatureCounts:
        if kind not in self._counted:
            self._counted[kind] = COUNTERS[kind.name](self, kind.size)
        return self._counted[kind]

    def terms(self, chosen: Array) -> FeatureCounts:
        return count_terms(self.corpus, self.term_counts, chosen)

    def kinds(self, *kinds: TermKind) -> Array:
        return self.corpus.vocabulary.of_kinds(*kinds)

    def fields(self, prefixes: tuple[str, ...]) -> Array:
        fields, terms = self.all_fields, self.corpus.vocabulary.terms
        return fields & terms.start_with(prefixes) if fields.any() else fields

    @cached_property
    def all_fields(self) -> Array:
        return self.kinds(TermKind.FIELD)

    @cached_property
    def words(self) -> Corpus:
        return self.corpus.keep_kinds(TermKind.WORD)

    @cached_property
    def prose(self) -> Corpus:
        return self.corpus.keep_kinds(TermKind.WORD, TermKind.PUNCTUATION)

    @cached_property
    def cells(self) -> Cells:
        return Cells.of(self.corpus.keep_kinds(TermKind.CELL))


COUNTERS: dict[str, Callable[[FeatureCounter, int], FeatureCounts]] = {
    "words": lambda c, _: c.terms(c.kinds(TermKind.WORD)),
    "tokens": lambda c, _: c.terms(c.kinds(TermKind.WORD, TermKind.PUNCTUATION)),
    "markup": lambda c, _: c.terms(c.fields(_MARKUP)),
    "route": lambda c, _: c.terms(c.fields(_ROUTE)),
    "headers": lambda c, _: c.terms(c.all_fields & ~c.fields(_MARKUP + _ROUTE)),
    "word-ngrams": lambda c, size: count_ngrams(c.words, size, marked=False),
    "token-ngrams": lambda c, size: count_ngrams(c.prose, size, marked=False),
    "marked-ngrams": lambda c, size: count_ngrams(c.prose, size, marked=True),
    "openings": lambda c, size: count_openings(c.prose, size),
    "length": lambda c, _: count_lengths(c.prose),
    "characters": lambda c, size: count_character_ngrams(c.corpus, c.term_counts, size),
    "syllables": lambda c, size: count_syllables(c.prose, size),
    "values": lambda c, _: count_values(c.cells),
}
CELLS = "cells"  # the kind of a table's features, which are not counted
READABLE_KINDS = {*COUNTERS, CELLS} - {"openings", "length", "characters", "syllables"}


def _source_words(
    columns: Array, places: Array, words: Callable[[int], list[str]]
) -> Iterable[SourceWord]:
    for column, place in zip(columns.tolist(), places.tolist(), strict=True):
        yield from ((column, word, 1.0) for word in words(place))


def count_terms(corpus: Corpus, counts: Rows, chosen: Array) -> FeatureCounts:
    """The terms where the mask `chosen` is true."""
    vocabulary, terms = corpus.vocabulary, np.flatnonzero(chosen)
    if len(terms):
        columns = np.full(len(chosen), -1, np.int32)
        columns[terms] = np.arange(len(terms), dtype=np.int32)
        counts = counts.move_columns(columns, len(terms))
    else:
        counts = Rows(np.zeros_like(counts.indptr), counts.indices[:0], counts.data[:0], 0)
    return FeatureCounts(
        vocabulary.keys[terms], counts, lambda column: vocabulary.terms[terms[column]]
    )


def count_ngrams(prose: Corpus, size: int, marked: bool) -> FeatureCounts:
    """Runs of `size` tokens. If `marked`, a document's start and end are tokens too."""
    tokens = _Tokens(prose, marked, size)
    starts, offsets = windows(tokens.offsets, size)
    return FeatureCounts.of_occurrences(tokens.keys(starts), offsets, starts, tokens.spell)


def count_openings(prose: Corpus, size: int) -> FeatureCounts:
    """The first few runs once more, since how a text opens says much about what it is."""
    tokens = _Tokens(_heads(prose, _OPENING + size), size > 1, size)
    starts, offsets = windows(tokens.offsets, size, most=_OPENING)
    return FeatureCounts.of_occurrences(
        tokens.keys(starts),
        offsets,
        starts,
        lambda start: f"<opening> {tokens.spell(start)}",
        lambda start: [tokens.spell(start)],
    )


def count_lengths(prose: Corpus) -> FeatureCounts:
    """A document's length, to the nearest half power of two."""
    steps = np.rint(2 * np.log2(1 + np.diff(prose.offsets))).astype(np.uint64)
    return FeatureCounts.of_occurrences(
        sequence_keys([steps]),
        np.arange(len(prose) + 1),
        steps,
        lambda step: f"<length {round(2 ** (int(step) / 2)) - 1}>",
    )


def sequence_keys(places: Iterable[Array]) -> Array:
    """The keys of sequences, given what each has in its first place, its second, and so on."""
    keys = np.array([KEY_SEED], np.uint64)
    for items in places:
        keys = extend_keys(keys, items)
    return keys


def windows(offsets: Array, size: int, most: int | None = None) -> tuple[Array, Array]:
    """Where each run of `size` items within one span starts, and each span's offset into those.

    With `most`, only the first so many of a span.
    """
    counts = (np.diff(offsets) - (size - 1)).clip(0, most)
    window_offsets = np.concatenate([[0], np.cumsum(counts)])
    starts = np.repeat(offsets[:-1] - window_offsets[:-1], counts)
    starts += np.arange(len(starts))
    return starts, window_offsets


def _heads(prose: Corpus, length: int) -> Corpus:
    places, offsets = windows(prose.offsets, 1, most=length)
    return replace(prose, sequence=prose.sequence[places], offsets=offsets)


class _Tokens:
    """A corpus's tokens, to be read in runs of `size`."""

    def __init__(self, prose: Corpus, marked: bool, size: int) -> None:
        self._vocabulary, self._size = prose.vocabulary, size
        self._sequence: Array = prose.sequence
        self.offsets: Array = prose.offsets
        if marked:
            self.offsets = prose.offsets + 2 * np.arange(len(prose) + 1)
            self._sequence = np.full(self.offsets[-1], -1, np.int32)
            start = len(prose.vocabulary)  # the two marks are numbered after the terms
            self._sequence[self.offsets[:-1]] = start
            self._sequence[self.offsets[1:] - 1] = start + 1
            self._sequence[self._sequence < 0] = prose.sequence

    def keys(self, starts: Array) -> Array:
        of_terms = np.append(self._vocabulary.keys, np.array([1, 2], np.uint64))  # and of the marks
        return run_keys(of_terms, self._sequence, starts, self._size)

    def spell(self, start: int) -> str:
        numbers = self._sequence[start : start + self._size].tolist()
        terms, marks = self._vocabulary.terms, (_START, _END)
        return " ".join(terms[n] if n < len(terms) else marks[n - len(terms)] for n in numbers)


def count_character_ngrams(corpus: Corpus, counts: Rows, shortest: int) -> FeatureCounts:
    """Runs of characters inside a word, its edges included; syllables have their own kind."""
    vocabulary = corpus.vocabulary
    characters, offsets = vocabulary.terms.code_points()
    is_word = (vocabulary.kinds == TermKind.WORD) & ~_is_syllable(characters[offsets[:-1]])
    edged_offsets = offsets + 2 * np.arange(len(offsets))
    edged = np.zeros(edged_offsets[-1] + _LONGEST_RUN, np.uint64)
    edged[edged_offsets[:-1]] = edged[edged_offsets[1:] - 1] = _EDGE
    edged[np.flatnonzero(edged == 0)[: len(characters)]] = characters

    # Each word's runs are worked out once, as a table of starting places by sizes.
    lengths = np.diff(edged_offsets)
    room = np.repeat(edged_offsets[1:] * is_word, lengths) - np.arange(edged_offsets[-1])
    fits = room[:, None] >= np.arange(shortest, _LONGEST_RUN + 1)
    table = np.empty(fits.shape, np.uint64)
    keys = sequence_keys(edged[place : place + len(room)] for place in range(shortest - 1))
    for place in range(shortest - 1, _LONGEST_RUN):
        keys = extend_keys(keys, edged[place : place + len(room)])
        table[:, place + 1 - shortest] = keys
    runs = np.flatnonzero(fits)
    keys = table.ravel()[runs]
    firsts, parts = number_keys(keys)
    part_offsets = np.searchsorted(runs, edged_offsets * fits.shape[1])
    first_runs, sizes = runs[firsts], fits.shape[1]
    indptr, indices, totals = count_parts(
        counts.indptr, counts.indices, counts.data, part_offsets, parts, len(firsts)
    )

    def name(column: int) -> str:
        start, extra = divmod(int(first_runs[column]), sizes)
        run = "".join(map(chr, edged[start : start + shortest + extra].tolist()))
        return f"*{run}*".replace("* ", "").replace(" *", "").join("[]")

    def source_words() -> Iterable[SourceWord]:
        for term, times in zip(counts.indices.tolist(), counts.data.tolist(), strict=True):
            word = vocabulary.terms[term]
            columns = parts[part_offsets[term] : part_offsets[term + 1]].tolist()
            yield from ((column, word, times) for column in columns)

    rows = Rows(indptr, indices, totals, len(firsts))
    return FeatureCounts(keys[firsts], rows, name, source_words)


def count_syllables(prose: Corpus, size: int) -> FeatureCounts:
    """Runs of Chinese or Korean characters, wherever the words were taken to end."""
    terms = prose.vocabulary.terms
    characters, term_offsets = terms.code_points()
    is_syllabic = _is_syllable(characters[term_offsets[:-1]])
    places = (
        np.flatnonzero(is_syllabic[prose.sequence]) if is_syllabic.any() else np.empty(0, np.int64)
    )
    word_offsets, text = take_spans(term_offsets, prose.sequence[places], characters)
    # A stretch of them ends at any other token, and at the end of a document.
    opens = np.diff(places, prepend=-2) > 1
    opens |= np.isin(places, prose.offsets)
    starts, _ = windows(np.append(word_offsets[:-1][opens], len(text)), size)
    keys = sequence_keys(text[place:][starts].astype(np.uint64) for place in range(size))
    offsets = np.searchsorted(starts, word_offsets[np.searchsorted(places, prose.offsets)])

    def words(start: int) -> list[str]:
        owners = np.searchsorted(word_offsets, start + np.arange(size), "right") - 1
        return [terms[term] for term in prose.sequence[places[owners]].tolist()]

    def name(start: int) -> str:
        return "[*" + "".join(map(chr, text[start : start + size].tolist())) + "*]"

    return FeatureCounts.of_occurrences(keys, offsets, starts, name, words)


def _is_syllable(codes: Array) -> Array:
    return np.asarray(np.searchsorted(_SYLLABLE_BOUNDS, codes, "right") % 2 == 1)


def count_values(cells: Cells) -> FeatureCounts:
    """A sparse vector's values, which are treated as a text's word counts are."""
    columns, numbers = Vocabulary.of(cells.columns)
    sequence = cells.corpus.sequence
    values = np.nan_to_num(cells.numbers).astype(np.float32)[sequence]
    rows = Rows(cells.corpus.offsets, numbers[cells.column_numbers][sequence], values, len(columns))
    return FeatureCounts(columns.keys, rows.keep_entries(values != 0), columns.terms.__getitem__)
