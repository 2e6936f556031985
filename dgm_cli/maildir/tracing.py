"""Finding moved mail again, and forgetting the mail that is long gone."""

import os
import stat
import time
from collections.abc import Sequence
from pathlib import Path

from dgm_cli.maildir.folders import Listings
from dgm_cli.maildir.journal import Entry, Journal, State
from dgm_cli.mime.identity import mail_digest
from dgm_cli.mime.limits import MAX_MESSAGE_BYTES

_TIDY_EVERY = 30 * 86_400
_ABSENCES_REMEMBERED = 12


def locate(journal: Journal, entries: Sequence[Entry]) -> dict[int, str]:
    """By entry number, the paths of the moved mail that is still in the folder it was sent to.

    A file that has lost the name we gave it is known by its content.
    """
    by_folder: dict[str, list[Entry]] = {}
    for entry in entries:
        by_folder.setdefault(entry.folder, []).append(entry)
    claimed = {entry.alias for entry in journal.entries if entry.state is State.MOVED}
    found: dict[int, str] = {}
    for wanted in by_folder.values():
        found |= _locate_in(journal.folder(wanted[0]), wanted, claimed)
    return found


def _locate_in(folder: Path, wanted: list[Entry], claimed: set[str]) -> dict[int, str]:
    paths = Listings()[folder]
    found = {entry.number: paths[entry.alias] for entry in wanted if entry.alias in paths}
    wanted = [entry for entry in wanted if entry.number not in found]
    if not wanted:
        return found
    strangers: dict[int | None, list[str]] = {}
    for name, path in paths.items():
        if name not in claimed:
            strangers.setdefault(_digest_of(path), []).append(path)
    for entry in wanted:
        if copies := strangers.get(entry.digest):
            found[entry.number] = copies.pop()
    return found


def _digest_of(path: str) -> int | None:
    try:
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_MESSAGE_BYTES:
            return mail_digest(Path(path).read_bytes())
    except OSError:
        pass
    return None


def tidy(journal: Journal) -> None:
    """Once a month, drop superseded lines, and entries whose mail has been gone for a year.

    What the user has rescued is remembered for good.
    """
    if abs(time.time() - journal.tidied) < _TIDY_EVERY:
        return
    inbox = Listings()[journal.maildir]
    filed = locate(journal, [entry for entry in journal.entries if entry.state is State.MOVED])
    kept = []
    for entry in journal.entries:
        if entry.number in filed or entry.name in inbox or entry.state is State.RESCUED:
            kept.append(entry._replace(absences=0))
        elif entry.absences < _ABSENCES_REMEMBERED:
            kept.append(entry._replace(absences=entry.absences + 1))
    journal.rewrite(kept)
