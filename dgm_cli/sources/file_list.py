"""The files to read, listed beforehand so that their total size is known.

A listed file takes about 400 bytes, so a long list is compressed, to a tenth of that.
"""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice

from dgm_cli.records import SourceFile, Unreadable

Listed = SourceFile | Unreadable

_UNCOMPRESSED_FILES = 100_000
_FILES_PER_CHUNK = 10_000


class FileList:
    def __init__(self, files: Iterable[Listed]) -> None:
        self.count = 0
        self.size: int | None = 0  # None if one of them is a pipe
        remaining = iter(files)
        self._first = self._take(remaining, _UNCOMPRESSED_FILES)
        self._compressed: list[bytes] = []
        while more := self._take(remaining, _FILES_PER_CHUNK):
            self._compressed.append(zlib.compress(pickle.dumps(more), 1))

    def __iter__(self) -> Iterator[Listed]:
        yield from self._first
        for chunk in self._compressed:
            yield from pickle.loads(zlib.decompress(chunk))

    def _take(self, files: Iterator[Listed], most: int) -> list[Listed]:
        taken = list(islice(files, most))
        sizes = [file.size for file in taken if isinstance(file, SourceFile)]
        self.count += len(sizes)
        if self.size is not None:
            self.size = None if None in sizes else self.size + sum(filter(None, sizes))
        return taken
