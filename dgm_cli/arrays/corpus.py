"""Documents as sequences of term numbers. Analysis makes them, and the store keeps them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import (
    Array,
    check_array,
    check_indices,
    check_offsets,
    join_offsets,
    take_spans,
)
from dgm_cli.arrays.vocabulary import TermKind, Vocabulary
from dgm_cli.kernels.sparse import count_items, renumber


@dataclass(frozen=True, eq=False)
class Corpus:
    """Document i is `sequence[offsets[i]:offsets[i + 1]]`. Every term occurs somewhere."""

    vocabulary: Vocabulary
    sequence: Array  # int32 term numbers
    offsets: Array  # int64 (documents + 1,)
    # From a sentence encoder: float16 (documents, dimensions).
    vectors: Array | None = field(default=None, metadata={"omit_none": True})

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def check(self) -> None:
        self.vocabulary.check()
        check_offsets(self.offsets, len(self.sequence))
        check_indices(self.sequence, len(self.vocabulary))
        if self.vectors is not None:
            check_array(self.vectors, np.float16, len(self), self.dimensions)

    @property
    def dimensions(self) -> int:
        """Of its vectors; 0 if it has none."""
        return 0 if self.vectors is None else sum(self.vectors.shape[1:])

    def counts(self) -> Rows:
        """How often each document has each term, as int32."""
        width = len(self.vocabulary)
        return Rows(*count_items(self.sequence, self.offsets, width), width)

    def tokens(self) -> list[list[str]]:
        terms = np.array(self.vocabulary.names(), object)
        return [part.tolist() for part in np.split(terms[self.sequence], self.offsets[1:])[:-1]]

    def take(self, documents: Array) -> Corpus:
        """The documents with these numbers, without the terms that only the others had."""
        offsets, sequence = take_spans(self.offsets, documents, self.sequence)
        used = np.zeros(len(self.vocabulary), bool)
        used[sequence] = True
        vectors = None if self.vectors is None else self.vectors[documents]
        return self._with_terms(used, sequence, offsets, vectors)

    def keep_terms(self, kept: Array) -> Corpus:
        """The same documents with only the terms where the mask `kept` is true."""
        if kept.all():
            return self
        positions = np.flatnonzero(kept[self.sequence])
        offsets = np.searchsorted(positions, self.offsets)
        return self._with_terms(kept, self.sequence[positions], offsets, self.vectors)

    def keep_kinds(self, *kinds: TermKind) -> Corpus:
        return self.keep_terms(self.vocabulary.of_kinds(*kinds))

    def _with_terms(
        self, kept: Array, sequence: Array, offsets: Array, vectors: Array | None
    ) -> Corpus:
        numbers = np.cumsum(kept, dtype=np.int32) - 1
        vocabulary = self.vocabulary.take(np.flatnonzero(kept))
        return Corpus(vocabulary, renumber(sequence, numbers), offsets, vectors)

    @staticmethod
    def join(parts: Sequence[Corpus]) -> Corpus:
        if not parts:
            return Corpus(Vocabulary.of([])[0], np.empty(0, np.int32), np.zeros(1, np.int64))
        if len(parts) == 1:
            return parts[0]
        vocabulary, numberings = Vocabulary.union([part.vocabulary for part in parts])
        sequence = np.empty(sum(len(part.sequence) for part in parts), np.int32)
        start = 0
        for part, numbers in zip(parts, numberings, strict=True):
            sequence[start : start + len(part.sequence)] = renumber(part.sequence, numbers)
            start += len(part.sequence)
        offsets = join_offsets([part.offsets for part in parts])
        vectors = [part.vectors for part in parts if part.vectors is not None]
        return Corpus(vocabulary, sequence, offsets, np.vstack(vectors) if vectors else None)
