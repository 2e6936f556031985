"""Features made of whole terms."""

from dataclasses import replace

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.features.counted import Counted
from dgm_cli.features.hashing import sequence_keys, windows

_START, _END = "<s>", "</s>"
_OPENING = 4  # tokens


def count_terms(corpus: Corpus, counts: Rows, chosen: Array) -> Counted:
    """The terms where the mask `chosen` is true."""
    vocabulary, terms = corpus.vocabulary, np.flatnonzero(chosen)
    if len(terms):
        counts = counts.move_columns(np.where(chosen, np.cumsum(chosen) - 1, -1), len(terms))
    else:
        counts = Rows.from_dense(np.zeros((len(counts), 0), np.int32))
    return Counted(
        vocabulary.keys[terms],
        counts,
        lambda column: vocabulary.terms[terms[column]],
    )


def count_ngrams(prose: Corpus, size: int, marked: bool) -> Counted:
    """Runs of `size` tokens. If `marked`, a document's start and end are tokens too."""
    tokens = _Tokens(prose, marked, size)
    starts, offsets = windows(tokens.offsets, size)
    return Counted.of_occurrences(tokens.keys(starts), offsets, starts, tokens.spell)


def count_openings(prose: Corpus, size: int) -> Counted:
    """The first few runs once more, since how a text opens says much about what it is."""
    tokens = _Tokens(_heads(prose, _OPENING + size), size > 1, size)
    starts, offsets = windows(tokens.offsets, size, most=_OPENING)
    return Counted.of_occurrences(
        tokens.keys(starts),
        offsets,
        starts,
        lambda start: f"<opening> {tokens.spell(start)}",
        lambda start: [tokens.spell(start)],
    )


def count_lengths(prose: Corpus) -> Counted:
    """A document's length, to the nearest half power of two."""
    steps = np.rint(2 * np.log2(1 + np.diff(prose.offsets))).astype(np.uint64)
    return Counted.of_occurrences(
        sequence_keys([steps]),
        np.arange(len(prose) + 1),
        steps,
        lambda step: f"<length {round(2 ** (int(step) / 2)) - 1}>",
    )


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
