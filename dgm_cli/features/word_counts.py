"""Counting the features that are made of whole terms.

A feature is known by a 64-bit key. Model files hold these keys, so the hashing must not change.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.kernels.keys import number_keys
from dgm_cli.kernels.scanner import KEY_MULTIPLIER, KEY_SEED
from dgm_cli.kernels.sparse import count_items

SourceWord = tuple[int, str, float]  # a feature, a word that it was found in, and how many times

_START, _END = "<s>", "</s>"
_OPENING = 4  # tokens
_HALF = np.uint64(32)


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


def _source_words(
    columns: Array, places: Array, words: Callable[[int], list[str]]
) -> Iterable[SourceWord]:
    for column, place in zip(columns.tolist(), places.tolist(), strict=True):
        yield from ((column, word, 1.0) for word in words(place))


def count_terms(corpus: Corpus, counts: Rows, chosen: Array) -> FeatureCounts:
    """The terms where the mask `chosen` is true."""
    vocabulary, terms = corpus.vocabulary, np.flatnonzero(chosen)
    if len(terms):
        counts = counts.move_columns(np.where(chosen, np.cumsum(chosen) - 1, -1), len(terms))
    else:
        counts = Rows.from_dense(np.zeros((len(counts), 0), np.int32))
    return FeatureCounts(
        vocabulary.keys[terms],
        counts,
        lambda column: vocabulary.terms[terms[column]],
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


def extend_keys(keys: Array, items: Array) -> Array:
    """The keys of sequences after one more item, by the step that `term_key` takes."""
    extended: Array = keys ^ items
    extended *= np.uint64(KEY_MULTIPLIER)
    extended ^= extended >> _HALF
    return extended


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
            self._sequence = np.zeros(self.offsets[-1], np.int32)
            self._sequence[self.offsets[:-1]], self._sequence[self.offsets[1:] - 1] = -2, -1
            self._sequence[self._sequence == 0] = prose.sequence

    def keys(self, starts: Array) -> Array:
        of_terms = np.append(self._vocabulary.keys, np.array([1, 2], np.uint64))  # and of the marks
        return sequence_keys(of_terms[self._sequence[n:][starts]] for n in range(self._size))

    def spell(self, start: int) -> str:
        numbers = self._sequence[start : start + self._size].tolist()
        return " ".join(self._vocabulary.terms[n] if n >= 0 else (_START, _END)[n] for n in numbers)
