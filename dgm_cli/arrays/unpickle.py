"""Reading a joblib file of plain values and numeric arrays without running anything in it.

joblib pickles a small description of each array and writes its bytes straight after. The three
names that such a description needs resolve to inert stand-ins here, and every other is refused.
This leans on joblib's file format alone, not on its code, which is slow to import.
"""

import math
import mmap
import pickle
from contextvars import ContextVar
from typing import Any

import numpy as np

from dgm_cli.arrays.types import Array, require

_NUMERIC_TYPES = frozenset({"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"})


class _ArrayClass:
    """Stands in for `numpy.ndarray`."""


class _ElementType:
    """Stands in for `numpy.dtype`."""

    def __init__(self, code: str, *flags: object) -> None:
        require(code in _NUMERIC_TYPES, "it holds an array that is not numeric")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        require(state[1] in ("<", ">", "|"), "it holds an array of unknown byte order")
        self.dtype = self.dtype.newbyteorder(state[1])


class _Wrapper:
    """Stands in for joblib's `NumpyArrayWrapper`."""

    def __setstate__(self, description: dict[str, Any]) -> None:
        self.array = _map_array(_being_read.get(), description)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        require((module, name) in _ALLOWED, f"it asks to run {module}.{name}")
        return _ALLOWED[module, name]


_ALLOWED = {
    ("joblib.numpy_pickle", "NumpyArrayWrapper"): _Wrapper,
    ("numpy", "ndarray"): _ArrayClass,
    ("numpy", "dtype"): _ElementType,
}
_being_read: ContextVar[mmap.mmap] = ContextVar("being_read")


def unpickle(mapped: mmap.mmap) -> dict[str, Any]:
    """The dict in the file, or `ValueError`."""
    token = _being_read.set(mapped)
    try:
        # A map cannot `peek`, so the unpickler reads nothing ahead of where an array starts.
        content: dict[str, Any] = _unwrap(_Unpickler(mapped).load(), set())
    except ValueError:
        raise
    except Exception as error:  # pickle documents no limit to what a bad stream can raise
        raise ValueError("it cannot be unpickled") from error
    finally:
        _being_read.reset(token)
    require(isinstance(content, dict), "it does not hold a dict")
    return content


def _map_array(mapped: mmap.mmap, description: dict[str, Any]) -> Array:
    shape, dtype = description["shape"], description["dtype"].dtype
    require(min(shape, default=-1) >= 0, "it holds an array of impossible shape")
    padding = mapped.read_byte()
    start = mapped.tell() + padding
    array = np.frombuffer(mapped, dtype, math.prod(shape), start)
    mapped.seek(start + array.nbytes)
    shaped = array.reshape(shape, order=description["order"])
    return np.require(shaped, dtype.newbyteorder("="), ["C", "ALIGNED"])


def _unwrap(value: Any, met: set[int]) -> Any:
    if isinstance(value, _Wrapper):
        return value.array
    if not isinstance(value, dict | list):
        return value
    # Lists that share lists can stand for more items than any memory holds.
    require(id(value) not in met, "it holds one part twice")
    met.add(id(value))
    if isinstance(value, dict):
        return {key: _unwrap(item, met) for key, item in value.items()}
    return [_unwrap(item, met) for item in value]
