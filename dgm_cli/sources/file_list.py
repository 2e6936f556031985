"""The files to read: listed beforehand for their total size, and packed if there are very many."""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice

from dgm_cli.records import SourceFile, Unreadable

Listed = SourceFile | Unreadable

_AT_HAND = 100_000  # files, at about 400 bytes each; packed, they take a tenth of that
_IN_A_PACK = 10_000


class FileList:
    def __init__(self, files: Iterable[Listed]) -> None:
        self.count = 0
        self.size: int | None = 0  # None if one of them is a pipe
        remaining = iter(files)
        self._first = self._take(remaining, _AT_HAND)
        self._packs: list[bytes] = []
        while more := self._take(remaining, _IN_A_PACK):
            self._packs.append(zlib.compress(pickle.dumps(more), 1))

    def __iter__(self) -> Iterator[Listed]:
        yield from self._first
        for pack in self._packs:
            yield from pickle.loads(zlib.decompress(pack))

    def _take(self, files: Iterator[Listed], most: int) -> list[Listed]:
        taken = list(islice(files, most))
        sizes = [file.size for file in taken if isinstance(file, SourceFile)]
        self.count += len(sizes)
        if self.size is not None:
            self.size = None if None in sizes else self.size + sum(filter(None, sizes))
        return taken
