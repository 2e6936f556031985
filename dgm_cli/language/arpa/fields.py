"""A block of lines cut at white space, with no Python object for each of its many fields."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dgm_cli.arrays.types import Array

# Only these part fields. A form feed or a no-break space can be inside a word.
_TO_SPACES = bytes.maketrans(b"\t\r\n", b"   ")
_LONGEST_NUMBER = 64  # bytes
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)  # masks
_SPREAD, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


class Fields:
    """Fields are known by their places, which count through the block. Blank lines are left out."""

    def __init__(self, block: bytes, first_line_number: int = 1) -> None:
        self._text = b" " + block.translate(_TO_SPACES) + b" " * _LONGEST_NUMBER
        self._bytes = np.frombuffer(self._text, np.uint8)
        edges = np.flatnonzero(np.diff(self._bytes == ord(" "))) + 1
        self._starts, self._lengths = edges[::2].copy(), edges[1::2] - edges[::2]

        line_ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
        ends = self._starts.searchsorted(line_ends)
        counts = np.diff(ends, prepend=0)
        filled = np.flatnonzero(counts)
        self.firsts = (ends - counts)[filled]  # the place of each line's first field
        self.counts = counts[filled]
        self.line_numbers = first_line_number + filled

    def __getitem__(self, place: int) -> bytes:
        return self._text[self._starts[place] : self._starts[place] + self._lengths[place]]

    def spellings(self, places: Array) -> Array:
        """These fields as bytes objects."""
        starts, lengths = self._starts[places].ravel(), self._lengths[places].ravel()
        spans = map(slice, starts.tolist(), (starts + lengths).tolist())
        return np.fromiter(map(self._text.__getitem__, spans), object).reshape(places.shape)

    def numbers(self, places: Array) -> Array:
        """These fields as floats; NaN for one that is no number."""
        lengths = self._lengths[places]
        width = min(int(lengths.max(initial=1)), _LONGEST_NUMBER)
        padded = sliding_window_view(self._bytes, width)[self._starts[places]]
        padded *= np.arange(width) < lengths[:, None]
        texts = padded.view(f"S{width}").ravel().tolist()
        try:
            values = np.fromiter(map(float, texts), float, len(texts))
        except ValueError:
            values = np.array([_float_or_nan(text) for text in texts])
        return np.where(lengths > width, np.nan, values)

    def keys(self, places: Array) -> Array:
        """A 64-bit hash of each of these fields, which takes in eight bytes at a time."""
        eights: Array = np.ndarray(len(self._text) - 7, "<u8", self._text, strides=(1,))
        starts, lengths = self._starts[places], self._lengths[places]
        keys, unfinished = np.zeros(len(places), np.uint64), np.arange(len(places))
        while len(unfinished):
            mixed = keys[unfinished] ^ (eights[starts] & _FIRST_BYTES[lengths.clip(max=8)])
            for _ in range(3):  # so that every bit reaches every other
                mixed *= _SPREAD
                mixed ^= mixed >> _HALF
            keys[unfinished] = mixed
            longer = np.flatnonzero(lengths > 8)
            unfinished, starts, lengths = (
                unfinished[longer],
                starts[longer] + 8,
                lengths[longer] - 8,
            )
        return keys


def _float_or_nan(text: bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
