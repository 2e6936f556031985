"""The file format of models and segments: `joblib.dump` of one plain dict, then a checksum.

`joblib.load` opens these files, but it runs whatever a file tells it to, so we never call it.
joblib pickles a small description of each array and writes its bytes straight after. The three
names that such a description needs resolve to inert stand-ins here, and every other is refused.
"""

import math
import mmap
import os
import pickle
import re
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from xxhash import xxh3_64, xxh3_64_digest

from dgm_cli.arrays.types import Array, require
from dgm_cli.files import replacing

_TRAILER_MARK = b"DGM-XXH3"
_TRAILER_SIZE = len(_TRAILER_MARK) + 8
_HEAD_SIZE = 96  # the format's name and version open the dict, so they lie within this many bytes
_PICKLED_VERSION = rb"(?s)version(?:q.|\x94)K(.)"  # the key, its memo, then a one-byte number
_OPENING = b"\x80\x03}q\x00(X\x06\x00\x00\x00formatq\x01X"  # the pickle, up to the name's length
_PICKLE_PROTOCOL = 3  # the last without frames, which would run past the start of an array
_NUMERIC_TYPES = frozenset({"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"})


class ForeignFileError(ValueError):
    """The file is not of the expected format at all."""


class NewerFileError(ValueError):
    """A later version of dgm wrote the file."""


@dataclass(frozen=True)
class FileFormat:
    name: str
    version: int

    def write(
        self,
        path: Path,
        content: dict[str, Any],
        check: Callable[[BinaryIO], object] | None = None,
        like: Path | None = None,
    ) -> str:
        """Replace `path` whole or not at all, and return the checksum.

        `check` is given the finished draft. If it raises, `path` stays as it was.
        A new file takes the mode and group of `like`.
        """
        import joblib

        with replacing(path, like) as stream:
            summed = _SummingWriter(stream)
            headed = {"format": self.name, "version": self.version, **content}
            joblib.dump(headed, summed, protocol=_PICKLE_PROTOCOL)
            stream.write(_TRAILER_MARK + summed.checksum.digest())
            if check:
                stream.flush()
                check(stream)
        return summed.checksum.hexdigest()

    def recognises(self, stream: BinaryIO) -> bool:
        """Whether the file was written in this format, though it may be cut short or damaged."""
        name, head = self.name.encode(), stream.read(_HEAD_SIZE)
        opening = _OPENING + len(name).to_bytes(4, "little") + name
        if opening.startswith(head[: len(opening)]) or opening[-len(name) - 4 :] in head:
            return True
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TRAILER_SIZE))
        is_another_format = head.startswith(_OPENING) and b"dgm-" in head
        return stream.read().startswith(_TRAILER_MARK) and not is_another_format

    def read(
        self, stream: BinaryIO, checksum: str | None = None, *, copy: bool = False
    ) -> dict[str, Any]:
        """The content, its arrays mapped read-only; `ValueError` unless the file is whole.

        A process dies if a file that it has mapped is cut short, as `cp` does to its target.
        One that runs for long therefore asks for a `copy` in memory.
        """
        size = os.fstat(stream.fileno()).st_size
        if not size:
            raise ValueError("it is empty")
        if copy:
            mapped = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
            cast(BufferedReader, stream).readinto(mapped)
        else:
            mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        if self.name.encode() not in mapped[:_HEAD_SIZE]:
            raise ForeignFileError(f"it is not a {self.name} file")
        # Asked first, as a later format may be checked and pickled in another way.
        stated = re.search(_PICKLED_VERSION, mapped[:_HEAD_SIZE])
        if stated and ord(stated[1]) > self.version:
            raise NewerFileError(f"format {ord(stated[1])}; this dgm reads {self.version}")
        found = xxh3_64_digest(memoryview(mapped)[:-_TRAILER_SIZE])
        if mapped[-_TRAILER_SIZE:] != _TRAILER_MARK + found:
            raise ValueError("it was cut short or altered")
        if checksum not in (None, found.hex()):
            raise ValueError("it was exchanged for another file")
        content = unpickle(mapped)
        if content.pop("format", None) != self.name:
            raise ForeignFileError(f"it is not a {self.name} file")
        version = content.pop("version", None)
        require(type(version) is int and 0 < version <= self.version, "its format is unknown")
        return content


class _SummingWriter:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.checksum = xxh3_64()
        self.tell = stream.tell

    def write(self, data: bytes) -> int:
        self.checksum.update(data)
        return self._stream.write(data)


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
