"""Many strings in two arrays. Unlike a list, they can be mapped from a file without parsing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dgm_cli.arrays.types import (
    Array,
    check_array,
    check_offsets,
    join_offsets,
    offsets_of,
    require,
    take_spans,
)

_ERRORS = "surrogatepass"  # file names that are not UTF-8 hold lone surrogates


@dataclass(frozen=True, eq=False)
class Strings:
    utf8: Array  # uint8
    offsets: Array  # int64 (strings + 1,)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, number: int) -> str:
        start, stop = self.offsets[number : number + 2]
        return self.utf8[start:stop].tobytes().decode(errors=_ERRORS)

    def __iter__(self) -> Iterator[str]:
        utf8 = self.utf8.tobytes()
        for start, stop in pairwise(self.offsets.tolist()):
            yield utf8[start:stop].decode(errors=_ERRORS)

    def check(self) -> None:
        check_array(self.utf8, np.uint8, self.utf8.size)
        check_offsets(self.offsets, len(self.utf8))
        if self.utf8.max(initial=0) >= 0x80:
            self.utf8.tobytes().decode(errors=_ERRORS)  # its error is a `ValueError`
            firsts = self.utf8[self.offsets[self.offsets < len(self.utf8)]]
            require((firsts & 0xC0 != 0x80).all(), "a string starts inside a character")

    def take(self, numbers: Array) -> Strings:
        offsets, utf8 = take_spans(self.offsets, numbers, self.utf8)
        return Strings(utf8, offsets)

    def start_with(self, prefixes: Iterable[str]) -> Array:
        """A mask of the strings that start with any of the prefixes."""
        mask, lengths = np.zeros(len(self), bool), np.diff(self.offsets)
        for prefix in map(str.encode, prefixes):
            numbers = np.flatnonzero(lengths >= len(prefix))
            if len(numbers):
                # A view of the bytes that follow each offset, so that one comparison does.
                places = len(self.utf8) - len(prefix) + 1
                runs = np.ndarray(places, f"S{len(prefix)}", self.utf8.data, strides=(1,))
                mask[numbers[runs[self.offsets[numbers]] == prefix]] = True
        return mask

    def code_points(self) -> tuple[Array, Array]:
        """The characters of all the strings as uint32, and each string's offset into them."""
        text = self.utf8.tobytes().decode(errors=_ERRORS)
        first_bytes = np.flatnonzero(self.utf8 & 0xC0 != 0x80)
        characters = np.frombuffer(text.encode("utf-32-le", _ERRORS), "<u4")
        return characters, np.searchsorted(first_bytes, self.offsets)

    @staticmethod
    def of(strings: Iterable[str]) -> Strings:
        encoded = [string.encode(errors=_ERRORS) for string in strings]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return Strings(np.frombuffer(b"".join(encoded), np.uint8), offsets_of(lengths))

    @staticmethod
    def join(parts: Sequence[Strings]) -> Strings:
        if not parts:
            return Strings.of([])
        utf8 = np.concatenate([part.utf8 for part in parts])
        return Strings(utf8, join_offsets([part.offsets for part in parts]))
