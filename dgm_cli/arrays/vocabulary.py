"""A set of terms, each known by a 64-bit key."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import Array, check_array
from dgm_cli.kernels import scanner
from dgm_cli.kernels.keys import find_keys

UNKNOWN_WORD = "<unk>"
CELL_SEPARATOR = "\x1f"  # between a cell's column and its value


class TermKind(IntEnum):
    WORD = scanner.WORD
    PUNCTUATION = scanner.PUNCTUATION
    FIELD = scanner.FIELD  # of a mail: `subject:offer`, `link:example.org`
    CELL = scanner.CELL  # of a table


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Terms numbered in order of key, so that equal sets of terms get equal numbers."""

    keys: Array  # uint64, ascending
    kinds: Array  # uint8 `TermKind`
    terms: Strings

    def __len__(self) -> int:
        return len(self.keys)

    def check(self) -> None:
        self.terms.check()
        check_array(self.keys, np.uint64, len(self.terms))
        check_array(self.kinds, np.uint8, len(self.terms))

    def names(self) -> list[str]:
        """The terms as people read them."""
        return [term.replace(CELL_SEPARATOR, "=", 1) for term in self.terms]

    def of_kinds(self, *kinds: TermKind) -> Array:
        """A mask of the terms that are of these kinds."""
        wanted = np.zeros(256, bool)
        wanted[list(kinds)] = True
        return np.asarray(wanted[self.kinds])

    def find(self, other: Vocabulary) -> Array:
        """This vocabulary's number for each of the other's terms, or -1."""
        return find_keys(self.keys, other.keys)

    def highest(self, values: Array, count: int) -> list[int]:
        """The numbers of the `count` terms of highest value (0 for all), ties alphabetically."""
        count = min(count or len(values), len(values))
        candidates = np.flatnonzero(values >= np.partition(values, -count)[-count])
        spellings = self.terms.take(candidates)
        ranked = zip((-values[candidates]).tolist(), spellings, candidates.tolist(), strict=True)
        return [number for _, _, number in heapq.nsmallest(count, ranked)]

    def take(self, numbers: Array) -> Vocabulary:
        """The terms with these ascending numbers."""
        return Vocabulary(self.keys[numbers], self.kinds[numbers], self.terms.take(numbers))

    @staticmethod
    def gather(keys: Array, kinds: Array, terms: Strings) -> tuple[Vocabulary, Array]:
        """The vocabulary of terms in any order, repeats allowed, and the number each one gets."""
        order = np.argsort(keys)
        ordered = keys[order]
        is_first = np.ones(len(keys), bool)
        is_first[1:] = ordered[1:] != ordered[:-1]
        numbers = np.empty(len(keys), np.int32)
        numbers[order] = np.cumsum(is_first, dtype=np.int32) - 1
        firsts = order[is_first]
        return Vocabulary(keys[firsts], kinds[firsts], terms.take(firsts)), numbers

    @staticmethod
    def of(terms: Iterable[str], kind: TermKind = TermKind.WORD) -> tuple[Vocabulary, Array]:
        """The vocabulary of these terms, and the number each one gets."""
        listed = list(terms)
        keys = np.array([scanner.term_key(term, kind) for term in listed], np.uint64)
        return Vocabulary.gather(keys, np.full(len(listed), kind, np.uint8), Strings.of(listed))

    @staticmethod
    def union(parts: Sequence[Vocabulary]) -> tuple[Vocabulary, list[Array]]:
        """All the parts' terms, and for each part the numbers that its terms now have."""
        united, numbers = Vocabulary.gather(
            np.concatenate([part.keys for part in parts]),
            np.concatenate([part.kinds for part in parts]),
            Strings.join([part.terms for part in parts]),
        )
        return united, np.split(numbers, np.cumsum([len(part) for part in parts[:-1]], dtype=int))
