"""What `sort` decided about each mail, kept in a file inside the Maildir.

The file is a header line and then one JSON array a line, each an `Entry`. A later line replaces
an earlier one of the same number, so recording costs only an append.
"""

import json
import os
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from dgm_cli.errors import DataError
from dgm_cli.files import locked, replacing, write_failure
from dgm_cli.labels import SPAM, UNSURE
from dgm_cli.maildir.folders import read_dgm_file

JOURNAL_NAME = "dgm-journal"  # without a leading dot, which would make it a Maildir++ folder
BY_RULE = "by rule"  # opens the `rule` of an entry whose verdict a sender rule gave
_VERSION = 2
_END_OF_TIME = 1e11  # seconds, in the year 5138; a later time could not be printed
_LONGEST_TEXT = 160  # characters


class State(StrEnum):
    WAITING = "waiting"  # could not be read or moved; the next run tries again
    KEPT = "kept"  # judged, and left in the inbox
    MOVING = "moving"
    MOVED = "moved"
    RETURNING = "returning"
    UNDONE = "undone"  # put back by `undo`
    RESCUED = "rescued"  # put back by the user


class Job(StrEnum):
    """What a sort is for. Each job judges a mail once, so that neither blocks the other."""

    SPAM = "spam"
    TOPIC = "topic"
    UNKNOWN = ""  # format 1 did not say


class Entry(NamedTuple):
    """What one job did with one file. Copies of a message share a digest, and have one each."""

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
    # Format 1 ends here.
    job: Job = Job.UNKNOWN
    probability: float | None = None  # None if the entry only follows a mail judged earlier
    rule: str = ""  # what a sender rule said, as `log` prints it
    sender: str = ""
    subject: str = ""

    @property
    def is_by_rule(self) -> bool:
        return self.rule.startswith(BY_RULE)

    @property
    def is_doubted(self) -> bool:
        """Whether the verdict says that it may be spam. Being unsure of a topic does not."""
        return self.verdict == SPAM or (self.verdict == UNSURE and self.job is not Job.TOPIC)

    def describing(self, sender: str, subject: str) -> "Entry":
        """Both are cut short, since a sender decides their length. The address comes last."""
        return self._replace(
            sender=sender if len(sender) <= _LONGEST_TEXT else "…" + sender[1 - _LONGEST_TEXT :],
            subject=subject
            if len(subject) <= _LONGEST_TEXT
            else subject[: _LONGEST_TEXT - 1] + "…",
        )


_STATES = {state.value: state for state in State}
_JOBS = {job.value: job for job in Job}
_FIRST_FIELDS = (int, str, str, int, str, float, str, str, str, int)
_ROW_TYPES = {
    _FIRST_FIELDS,
    (*_FIRST_FIELDS, str, float, str, str, str),
    (*_FIRST_FIELDS, str, type(None), str, str, str),
}


class Journal:
    """A Maildir's entries. Unless it is `writable`, changes stay in memory."""

    def __init__(self, maildir: Path, *, writable: bool = False) -> None:
        self.maildir = Path(os.path.realpath(maildir))
        self.path = self.maildir / JOURNAL_NAME
        self.writable = writable
        self.entries: list[Entry] = []
        self.tidied = time.time()  # when it was last pruned
        self._folders: dict[str, Path] = {}
        self._version = 0  # of the file, if there is one
        self._length = 0  # of the file's whole lines; a crash may have left half of another
        self._load()

    def folder(self, entry: Entry) -> Path:
        if entry.folder not in self._folders:
            self._folders[entry.folder] = Path(os.path.normpath(self.maildir / entry.folder))
        return self._folders[entry.folder]

    def record(self, entries: Sequence[Entry]) -> None:
        """Add or replace entries, durably. New ones are numbered on from the last, in order."""
        if entries and self.writable:
            if self._version != _VERSION:
                self._write(self.entries)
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
            self._version = header["dgm-journal"]
            if self._version > _VERSION:
                raise DataError(f"{self.path} was written by a newer dgm. Upgrade dgm.")
            self.tidied = float(header["tidied"])
            for row in rows:
                if tuple(map(type, row)) not in _ROW_TYPES or not 0 <= row[5] < _END_OF_TIME:
                    raise ValueError(row)
                row[1] = _STATES[row[1]]
                if len(row) > len(_FIRST_FIELDS):
                    row[10] = _JOBS[row[10]]
                self._put(Entry(*row))
        except (ValueError, LookupError, TypeError) as error:
            # Going on without it could junk again what the user has rescued.
            raise DataError(
                f"{self.path} is damaged. Restore it from a backup, or remove it "
                "and check with `dgm sort --dry-run`, since all mail will be judged anew."
            ) from error

    def _write(self, entries: Sequence[Entry]) -> None:
        content = _lines([{"dgm-journal": _VERSION, "tidied": self.tidied}, *entries])
        with replacing(self.path) as stream:
            # Format 1 named no sender or subject, so its owner may have let anybody read it.
            if self._version < _VERSION and os.fstat(stream.fileno()).st_mode & stat.S_IROTH:
                with suppress(PermissionError):  # a file system without modes
                    os.fchmod(stream.fileno(), 0o600)
            stream.write(content)
        self._version, self._length = _VERSION, len(content)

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
