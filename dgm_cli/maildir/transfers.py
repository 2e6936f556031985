"""Moving mail between the inbox and its folders: journal first, then move, then journal again.

An entry in the state `MOVING` or `RETURNING` names both ends of its move, so whatever stopped a
run, looking at the two folders tells how far the move got.
"""

import filecmp
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dgm_cli.errors import StorageError
from dgm_cli.files import sync_directory, write_failure
from dgm_cli.maildir import names
from dgm_cli.maildir.folders import Listings
from dgm_cli.maildir.journal import Entry, Journal, State
from dgm_cli.maildir.keywords import Keywords
from dgm_cli.maildir.move import move_file
from dgm_cli.records import counted

_ATTEMPTS = 5  # at a file that a client keeps renaming


class Transfer(NamedTuple):
    """A move to make: out of the inbox if `entry` is `MOVING`, into it if `RETURNING`."""

    path: str
    entry: Entry


class Move(NamedTuple):
    """A move that was made, or that a dry run would make."""

    id: str  # the path that the mail had
    verdict: str
    folder: str  # where it is now


@dataclass
class Outcome:
    done: list[Move] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)  # what, and why

    def check(self) -> None:
        if self.failed:
            others = len(self.failed) - 1
            raise StorageError(
                f"cannot move {self.failed[0]}"
                + (f" (and {counted(others, 'other mail')})" if others else "")
                + ". Nothing is lost. Check permissions and free space, then run the command again."
            )


def carry_out(journal: Journal, transfers: Sequence[Transfer]) -> Outcome:
    """Make the moves, which the journal already holds. One that fails does not stop the rest."""
    if not journal.writable:
        return Outcome([_described(journal, transfer) for transfer in transfers])
    outcome, keywords = Outcome(), Keywords()
    settled: dict[int, Entry] = {}
    remaining = list(transfers)
    for _ in range(_ATTEMPTS):
        vanished = []
        for transfer in remaining:
            move = _described(journal, transfer)
            try:
                settled[transfer.entry.number] = _move(journal, transfer, keywords)
                outcome.done.append(move)
            except OSError as error:
                if isinstance(error, FileNotFoundError):
                    vanished.append(transfer)
                else:
                    outcome.failed.append(f"{move.id} to {move.folder}: {error.strerror}")
        remaining = _found_again(journal, vanished)
    _sync({end for _, entry in transfers for end in _ends(journal, entry)})
    listings = Listings()
    journal.record(
        [
            settled.get(entry.number)
            or _settle(journal, entry, listings, known_to_have_failed=True)
            for _, entry in transfers
        ]
    )
    return outcome


def recover(journal: Journal, now: float | None = None) -> None:
    """Settle the moves that an interrupted run left open.

    With `now`, what an interrupted sort moved passes to the sort that begins then, so that one
    `undo` covers both.
    """
    listings = Listings()
    settled = []
    for entry in journal.entries:
        if entry.state in (State.MOVING, State.RETURNING):
            inherited = now if now and entry.state is State.MOVING else entry.time
            settled.append(_settle(journal, entry, listings)._replace(time=inherited))
    journal.record(settled)


def _ends(journal: Journal, entry: Entry) -> tuple[Path, Path]:
    """The folders that the move is from and to."""
    if entry.state is State.MOVING:
        return journal.maildir, journal.folder(entry)
    return journal.folder(entry), journal.maildir


def _described(journal: Journal, transfer: Transfer) -> Move:
    return Move(transfer.path, transfer.entry.verdict, str(_ends(journal, transfer.entry)[1]))


def _new_name(entry: Entry) -> str:
    return entry.alias if entry.state is State.MOVING else entry.name


def _move(journal: Journal, transfer: Transfer, keywords: Keywords) -> Entry:
    path, entry = transfer
    source, target = _ends(journal, entry)
    kept, lost = keywords.translate(names.flags(path), source, target)
    if entry.state is State.MOVING:
        arrived = entry._replace(state=State.MOVED, lost_keywords=lost)
    else:
        arrived = entry._replace(state=State.UNDONE)
        kept += entry.lost_keywords
    subfolder = os.path.basename(os.path.dirname(path))
    name = names.renamed(path, _new_name(entry), kept)
    move_file(path, f"{target}/{subfolder}/{name}", draft=target / "tmp" / _new_name(entry))
    return arrived


def _found_again(journal: Journal, vanished: Sequence[Transfer]) -> list[Transfer]:
    """The moves of files that a client has only renamed, unless the user now wants them left."""
    listings = Listings()
    found = []
    for old_path, entry in vanished:
        source, target = _ends(journal, entry)
        path = listings[source].get(names.unique_part(old_path))
        barring = names.DECIDED if entry.state is State.MOVING else {names.TRASHED}
        is_copied = _new_name(entry) in listings[target]
        if path and not is_copied and barring.isdisjoint(names.flags(path)):
            found.append(Transfer(path, entry))
    return found


def _settle(
    journal: Journal, entry: Entry, listings: Listings, known_to_have_failed: bool = False
) -> Entry:
    """What became of a move. Of two copies, the inbox's stays: there it cannot be overlooked."""
    if journal.writable:
        with suppress(OSError):
            (_ends(journal, entry)[1] / "tmp" / _new_name(entry)).unlink()
    for _ in range(_ATTEMPTS):
        in_inbox = listings[journal.maildir].get(entry.name)
        in_folder = listings[journal.folder(entry)].get(entry.alias)
        try:
            if in_inbox and in_folder and _drop_spare(in_folder, in_inbox, journal.writable):
                in_folder = None
            break
        except FileNotFoundError:  # a client has renamed one of them
            listings.clear()
        except OSError:
            break
    # In neither place after a crash, it may well have arrived and been moved on by the user.
    if entry.state is State.MOVING:
        arrived = in_folder or not (in_inbox or known_to_have_failed)
        return entry._replace(state=State.MOVED if arrived else State.WAITING)
    arrived = in_inbox or not (in_folder or known_to_have_failed)
    return entry._replace(state=State.UNDONE if arrived else State.MOVED)


def _drop_spare(copy: str, original: str, really: bool) -> bool:
    """Remove `copy` only if `original` is equal, on the disk, and not about to be expunged."""
    if names.TRASHED in names.flags(original):
        return False
    sync_directory(Path(original).parent)
    is_spare = filecmp.cmp(copy, original, shallow=False)
    if is_spare and really:
        os.unlink(copy)
    return is_spare


def _sync(folders: set[Path]) -> None:
    for directory in [folder / part for folder in folders for part in ("new", "cur")]:
        try:
            sync_directory(directory)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise write_failure(directory, error) from error
