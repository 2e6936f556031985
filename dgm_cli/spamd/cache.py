"""Models and sender rules in memory, each loaded anew when its file changes."""

import math
import os
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from dgm_cli.errors import DataError, DgmError, StorageError
from dgm_cli.records import Reporter

Content = TypeVar("Content")

_RETRY_SECONDS = 60  # for a file that failed to load and has not changed; each try warns again
_ENTRY_BYTES = 20_000  # allowed for each file besides its size, so that small ones count too


@dataclass
class _Entry:
    stamp: tuple[int, ...] = ()  # of the file that was last tried
    content: Any = None  # of the last one that loaded
    size: int = 0
    failure: str = ""
    retry_at: float = math.inf


class FileCache:
    """Holds at most `capacity` bytes of files, but always the one that was used last."""

    def __init__(self, reporter: Reporter, capacity: float = math.inf) -> None:
        self._reporter, self._capacity = reporter, capacity
        self._entries: dict[Path, _Entry] = {}  # the least recently used first

    def get(self, path: Path, load: Callable[[Path], Content]) -> Content | None:
        """None if there is no such file. If it fails to load, an earlier version stands in."""
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            self._entries.pop(path, None)
            return None
        except OSError as error:
            raise _unreadable(path, error) from error
        entry = self._entries[path] = self._entries.pop(path, _Entry())
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if stamp != entry.stamp or time.monotonic() > entry.retry_at:
            entry.stamp = stamp
            self._reload(entry, path, status, load)
            self._make_room()
        if entry.content is None:
            raise DataError(entry.failure)
        content: Content = entry.content
        return content

    def _reload(
        self, entry: _Entry, path: Path, status: os.stat_result, load: Callable[[Path], object]
    ) -> None:
        entry.failure = f"{path} could not be loaded. The log says why."
        entry.retry_at = time.monotonic() + _RETRY_SECONDS
        try:
            if not stat.S_ISREG(status.st_mode):  # opening a pipe would stall every client
                raise DataError(f"{path} is not a regular file. Remove it.")
            content = load(path)
        except (DgmError, OSError) as error:
            entry.failure = str(_unreadable(path, error) if isinstance(error, OSError) else error)
            if entry.content is not None:
                self._reporter.warn(f"{entry.failure} Meanwhile the earlier version is used.")
            return
        if entry.content is not None:
            self._reporter.note(f"Loaded the new {path}.")
        entry.content, entry.size, entry.retry_at = content, status.st_size, math.inf

    def _make_room(self) -> None:
        held = sum(entry.size + _ENTRY_BYTES for entry in self._entries.values())
        while held > self._capacity and len(self._entries) > 1:
            held -= self._entries.pop(next(iter(self._entries))).size + _ENTRY_BYTES


def _unreadable(path: Path, error: OSError) -> StorageError:
    return StorageError(f"cannot read {path}: {error.strerror}. Check its permissions.")
