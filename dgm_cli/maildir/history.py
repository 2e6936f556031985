"""Comparing the journal with the folders: where sorted mail is now, and who moved it there."""

import os
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dgm_cli.compression import DamagedError, read_plain
from dgm_cli.maildir import names
from dgm_cli.maildir.folders import Listings
from dgm_cli.maildir.journal import Entry, Journal, State
from dgm_cli.mime.identity import mail_digest
from dgm_cli.mime.limits import MAX_MESSAGE_BYTES

_PRUNE_EVERY = 30 * 86_400  # seconds
_ABSENCES_REMEMBERED = 12  # prunings, so about a year
_DESCRIBED_FOR = 90 * 86_400  # seconds


class History:
    """A journal's entries by message digest. Later changes to the journal do not show here."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._entries: dict[int, list[Entry]] = {}
        for entry in journal.entries:
            self._entries.setdefault(entry.digest, []).append(entry)
        self._listings = Listings()

    def of(self, digest: int) -> Sequence[Entry]:
        return self._entries.get(digest, ())

    def entries_of_file(self, path: str, digest: int) -> list[Entry]:
        """The entries of this file in the inbox, as opposed to those of its copies.

        None are, if either job moved a file of this name away: then it has come back.
        """
        name = names.unique_part(path)
        entries = [entry for entry in self.of(digest) if entry.name == name]
        return [] if any(entry.state is State.MOVED for entry in entries) else entries

    def was_moved_back(self, path: str, digest: int) -> bool:
        """Whether the user has returned this message to the inbox. True if in doubt."""
        entries = self.of(digest)
        if any(entry.state is State.RESCUED for entry in entries):
            return True
        return not self.entries_of_file(path, digest) and not all(
            self._is_later_delivery(path, entry) for entry in entries if entry.state is State.MOVED
        )

    def is_where_sorted(self, path: str, folder: Path, digest: int) -> bool:
        """Whether the file `path` is in `folder` by our verdict, not by the user's choice."""
        if folder == self._journal.maildir:
            return not self.was_moved_back(path, digest)
        entries = self.of(digest)
        return all(entry.state is not State.RESCUED for entry in entries) and any(
            entry.state in (State.MOVING, State.MOVED, State.RETURNING)
            and self._journal.folder(entry) == folder
            for entry in entries
        )

    def _is_later_delivery(self, path: str, entry: Entry) -> bool:
        """Whether the copy that we moved is still there, and this one is unread and came later.

        Mail that a client moves back keeps its date. Synchronised mail may not, so it is excluded.
        """
        filed = self._listings[self._journal.folder(entry)].get(entry.filed_name)
        if not filed or names.is_trashed(filed):
            return False
        if names.SEEN in names.flags(path) or names.is_synchronised(path):
            return False
        try:
            return os.stat(path).st_mtime_ns > os.stat(filed).st_mtime_ns
        except OSError:
            return False


def find_moved(journal: Journal, entries: Sequence[Entry]) -> dict[int, str]:
    """By entry number, the paths of the moved mail that is still in the folder it was sent to.

    A file that no longer has the name we gave it is recognised by its content.
    """
    by_folder: dict[str, list[Entry]] = {}
    for entry in entries:
        by_folder.setdefault(entry.folder, []).append(entry)
    known_names = {entry.filed_name for entry in journal.entries if entry.state is State.MOVED}
    found: dict[int, str] = {}
    for wanted in by_folder.values():
        found |= _find_in_folder(journal.folder(wanted[0]), wanted, known_names)
    return found


def _find_in_folder(folder: Path, wanted: list[Entry], known_names: set[str]) -> dict[int, str]:
    paths = Listings()[folder]
    found = {entry.number: paths[entry.filed_name] for entry in wanted if entry.filed_name in paths}
    wanted = [entry for entry in wanted if entry.number not in found]
    if not wanted:
        return found
    by_digest: dict[int | None, list[str]] = {}
    for name, path in paths.items():
        if name not in known_names:
            by_digest.setdefault(digest_of(path), []).append(path)
    for entry in wanted:
        if copies := by_digest.get(entry.digest):
            found[entry.number] = copies.pop()
    return found


def digest_of(path: str) -> int | None:
    """None if the file cannot be read as a mail."""
    content = read_stored_mail(path)
    return None if content is None else mail_digest(content)


def read_stored_mail(path: str, most: int = MAX_MESSAGE_BYTES) -> bytes | None:
    """The first `most` bytes of the mail, unpacked. None for a link, or a file that is unusable."""
    with suppress(OSError, DamagedError):
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_MESSAGE_BYTES:
            return read_plain(path, most)
    return None


def prune_journal(journal: Journal) -> None:
    """Once a month, drop superseded lines, and entries whose mail has been gone for a year.

    What the user has rescued is remembered for good, and senders and subjects for three months.
    """
    if abs(time.time() - journal.tidied) < _PRUNE_EVERY:
        return
    inbox = Listings()[journal.maildir]
    filed = find_moved(journal, [entry for entry in journal.entries if entry.state is State.MOVED])
    kept = []
    for entry in journal.entries:
        if time.time() - entry.time > _DESCRIBED_FOR:
            entry = entry._replace(sender="", subject="", rule=entry.rule.partition(":")[0])
        if entry.number in filed or entry.name in inbox or entry.state is State.RESCUED:
            kept.append(entry._replace(absences=0))
        elif entry.absences < _ABSENCES_REMEMBERED:
            kept.append(entry._replace(absences=entry.absences + 1))
    journal.rewrite(kept)
