"""Counting the features that are made of characters, which carry over to words never seen."""

from collections.abc import Iterable

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, take_spans
from dgm_cli.arrays.vocabulary import TermKind
from dgm_cli.features.word_counts import (
    FeatureCounts,
    SourceWord,
    extend_keys,
    sequence_keys,
    windows,
)
from dgm_cli.kernels.keys import number_keys
from dgm_cli.kernels.sparse import count_parts

_LONGEST = 5
_EDGE = ord(" ")
_SYLLABLE_BOUNDS = (0x3400, 0xA000, 0xAC00, 0xD7A4, 0x20000, 0x40000)  # Han, Hangul, more Han


def count_character_ngrams(corpus: Corpus, counts: Rows, shortest: int) -> FeatureCounts:
    """Runs of characters inside a word, its edges included; syllables have their own kind."""
    vocabulary = corpus.vocabulary
    characters, offsets = vocabulary.terms.code_points()
    is_word = (vocabulary.kinds == TermKind.WORD) & ~_is_syllable(characters[offsets[:-1]])
    edged_offsets = offsets + 2 * np.arange(len(offsets))
    edged = np.zeros(edged_offsets[-1] + _LONGEST, np.uint64)
    edged[edged_offsets[:-1]] = edged[edged_offsets[1:] - 1] = _EDGE
    edged[np.flatnonzero(edged == 0)[: len(characters)]] = characters

    # Each word's runs are worked out once, as a table of starting places by sizes.
    lengths = np.diff(edged_offsets)
    room = np.repeat(edged_offsets[1:] * is_word, lengths) - np.arange(edged_offsets[-1])
    fits = room[:, None] >= np.arange(shortest, _LONGEST + 1)
    table = np.empty(fits.shape, np.uint64)
    keys = sequence_keys(edged[place : place + len(room)] for place in range(shortest - 1))
    for place in range(shortest - 1, _LONGEST):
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
