"""What `sort` decided about each mail, kept in a file inside the Maildir.

The file is a header line and then one JSON array a line, each an `Entry`. A later line replaces
an earlier one of the same number, so recording costs only an append.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from dgm_cli.errors import DataError
from dgm_cli.files import locked, replacing, write_failure
from dgm_cli.maildir.folders import read_dgm_file

JOURNAL_NAME = "dgm-journal"  # without a leading dot, which would make it a Maildir++ folder
_VERSION = 1


class State(StrEnum):
    WAITING = "waiting"  # could not be read or moved; the next run tries again
    KEPT = "kept"  # judged, and left in the inbox
    MOVING = "moving"
    MOVED = "moved"
    RETURNING = "returning"
    UNDONE = "undone"  # put back by `undo`
    RESCUED = "rescued"  # put back by the user


class Entry(NamedTuple):
    """What became of one file. Copies of a message share a digest, and have an entry each."""

    number: int
    state: State
    name: str  # the unique part of the file's name in the inbox
    digest: int
    verdict: str
    time: float  # when the `sort` that judged it began
    folder: str = ""  # where it was sent, relative to the Maildir
    filed_name: str = ""  # the unique part of its name there
    lost_keywords: str = ""  # the lower-case flags that the folder has no letter for
    absences: int = 0  # how many prunings in a row have not found it


_STATES = {state.value: state for state in State}
_FIELD_TYPES = [int, str, str, int, str, float, str, str, str, int]


class Journal:
    """A Maildir's entries. Unless it is `writable`, changes stay in memory."""

    def __init__(self, maildir: Path, *, writable: bool = False) -> None:
        self.maildir = Path(os.path.realpath(maildir))
        self.path = self.maildir / JOURNAL_NAME
        self.writable = writable
        self.entries: list[Entry] = []
        self.tidied = time.time()  # when it was last pruned
        self._folders: dict[str, Path] = {}
        self._length = 0  # of the file's whole lines; a crash may have left half of another
        self._load()

    def folder(self, entry: Entry) -> Path:
        if entry.folder not in self._folders:
            self._folders[entry.folder] = Path(os.path.normpath(self.maildir / entry.folder))
        return self._folders[entry.folder]

    def record(self, entries: Sequence[Entry]) -> None:
        """Add or replace entries, durably. New ones are numbered on from the last, in order."""
        if entries and self.writable:
            if not self._length:
                self._write([])
            self._append(_lines(entries))
        for entry in entries:
            self._put(entry)

    def rewrite(self, entries: Iterable[Entry]) -> None:
        """Replace everything, atomically."""
        self.entries = [entry._replace(number=number) for number, entry in enumerate(entries)]
        self.tidied = time.time()
        if self.writable:
            self._write(self.entries)

    def _put(self, entry: Entry) -> None:
        if entry.number == len(self.entries):
            self.entries.append(entry)
        else:
            self.entries[entry.number] = entry

    def _load(self) -> None:
        content = read_dgm_file(self.path)
        if content is None:
            return
        self._length = content.rfind(b"\n") + 1
        try:
            header, *rows = json.loads(b"[%b]" % content[: self._length - 1].replace(b"\n", b","))
            if header["dgm-journal"] > _VERSION:
                raise DataError(f"{self.path} was written by a newer dgm. Upgrade dgm.")
            self.tidied = float(header["tidied"])
            for row in rows:
                if list(map(type, row)) != _FIELD_TYPES:
                    raise ValueError(row)
                row[1] = _STATES[row[1]]
                self._put(Entry._make(row))
        except (ValueError, LookupError, TypeError) as error:
            # Going on without it could junk again what the user has rescued.
            raise DataError(
                f"{self.path} is damaged. Restore it from a backup, or remove it "
                "and check with `dgm sort --dry-run`, since all mail will be judged anew."
            ) from error

    def _write(self, entries: Sequence[Entry]) -> None:
        content = _lines([{"dgm-journal": _VERSION, "tidied": self.tidied}, *entries])
        with replacing(self.path) as stream:
            stream.write(content)
        self._length = len(content)

    def _append(self, lines: bytes) -> None:
        try:
            with open(os.open(self.path, os.O_RDWR | os.O_NOFOLLOW), "r+b") as stream:
                stream.truncate(self._length)
                stream.seek(self._length)
                stream.write(lines)
                stream.flush()
                os.fsync(stream.fileno())
        except OSError as error:
            raise write_failure(self.path, error) from error
        self._length += len(lines)


@contextmanager
def locked_journal(maildir: Path, *, dry_run: bool = False) -> Iterator[Journal]:
    """The journal, locked against other runs. A dry run takes no lock and writes nothing."""
    if dry_run:
        yield Journal(maildir)
    else:
        with locked(maildir / f"{JOURNAL_NAME}.lock", str(maildir)):
            yield Journal(maildir, writable=True)


def _lines(values: Iterable[object]) -> bytes:
    encode = json.JSONEncoder(separators=(",", ":")).encode
    return "".join([encode(value) + "\n" for value in values]).encode()
