"""Arrays, offsets into them, and the checks that make arrays from a file safe to use.

Offsets cut an array into spans: span i is `array[offsets[i]:offsets[i + 1]]`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dgm_cli.kernels.sparse import gather_spans

Array = NDArray[Any]


def offsets_of(lengths: Array) -> Array:
    """The offsets of consecutive spans with these lengths."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(offsets: Array, chosen: Array) -> tuple[Array, Array]:
    """The offsets of the chosen spans once packed together, and their items' old positions."""
    starts = offsets[:-1][chosen]
    lengths = offsets[1:][chosen] - starts
    packed = offsets_of(lengths)
    positions = np.repeat(starts - packed[:-1], lengths)
    positions += np.arange(packed[-1])
    return packed, positions


def take_spans(offsets: Array, chosen: Array, *arrays: Array) -> tuple[Array, ...]:
    """The offsets of the chosen spans once packed together, then those spans of each array."""
    starts = offsets[:-1][chosen]
    packed = offsets_of(offsets[1:][chosen] - starts)
    return packed, *(gather_spans(array, starts, packed) for array in arrays)


def join_offsets(parts: Sequence[Array]) -> Array:
    """The offsets of several runs of spans, laid end to end."""
    return offsets_of(np.concatenate([np.diff(offsets) for offsets in parts]))


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def check_array(array: Array, dtype: type[np.generic], *shape: int) -> None:
    require(array.dtype == dtype and array.shape == shape, "an array has the wrong type or shape")


def check_magnitude(numbers: Array) -> None:
    """Refuse NaN, and numbers so large that a sum of products could overflow."""
    is_small = numbers.min(initial=0) >= -1e30 and numbers.max(initial=0) <= 1e30
    require(is_small, "a number is out of range")


def check_offsets(offsets: Array, total: int) -> None:
    require(offsets.dtype == np.int64 and offsets.ndim == 1 and len(offsets), "malformed offsets")
    require(offsets[0] == 0 and offsets[-1] == total, "offsets do not cover their array")
    require((offsets[1:] >= offsets[:-1]).all(), "offsets run backwards")


def check_indices(indices: Array, limit: int) -> None:
    require(indices.dtype == np.int32 and indices.ndim == 1, "malformed indices")
    # Seen as unsigned, a negative index is a huge one, so one pass checks both ends.
    require(not len(indices) or indices.view(np.uint32).max() < limit, "an index is out of range")
