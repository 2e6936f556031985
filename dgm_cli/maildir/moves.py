"""Moving mail between the inbox and its folders: journal first, then move, then journal again.

An entry in the state `MOVING` or `RETURNING` names both ends of its move, so whatever stopped a
run, looking at the two folders tells how far the move got.
"""

import errno
import filecmp
import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dgm_cli.errors import StorageError
from dgm_cli.files import sync_directory, write_failure
from dgm_cli.maildir import names
from dgm_cli.maildir.folders import Listings
from dgm_cli.maildir.journal import Entry, Journal, State
from dgm_cli.records import counted

_ATTEMPTS = 5  # since a mail client may rename a file while we move it


class PlannedMove(NamedTuple):
    """A move to make: out of the inbox if `entry` is `MOVING`, into it if `RETURNING`."""

    path: str
    entry: Entry


class Move(NamedTuple):
    """A move that was made, or that a dry run would make."""

    id: str  # the path that the mail had
    verdict: str
    folder: str  # where it is now
    entry: Entry


@dataclass
class MoveResults:
    done: list[Move] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)  # each as `PATH to FOLDER: REASON`

    @contextmanager
    def printing(self) -> Iterator[None]:
        """Raise afterwards if a move failed, which matters more than a failure to print."""
        try:
            yield
        finally:
            if self.failed:
                others = len(self.failed) - 1
                more = f" (and {counted(others, 'other mail')})" if others else ""
                raise StorageError(
                    f"cannot move {self.failed[0]}{more}. Nothing is lost. "
                    "Check permissions and free space, then run the command again."
                )


def make_moves(journal: Journal, moves: Sequence[PlannedMove]) -> MoveResults:
    """Make the moves, which the journal already holds. One that fails does not stop the rest."""
    if not journal.writable:
        return MoveResults([_described(journal, move) for move in moves])
    results, keywords = MoveResults(), names.Keywords()
    resolved: dict[int, Entry] = {}
    remaining = list(moves)
    for _ in range(_ATTEMPTS):
        vanished = []
        for move in remaining:
            row = _described(journal, move)
            try:
                resolved[move.entry.number] = _make_move(journal, move, keywords)
                results.done.append(row)
            except OSError as error:
                if isinstance(error, FileNotFoundError):
                    vanished.append(move)
                else:
                    results.failed.append(f"{row.id} to {row.folder}: {error.strerror}")
        remaining = _after_renames(journal, vanished)
    _sync({end for _, entry in moves for end in _ends(journal, entry)})
    listings = Listings()
    journal.record(
        [
            resolved.get(entry.number)
            or _resolve(journal, entry, listings, known_to_have_failed=True)
            for _, entry in moves
        ]
    )
    return results


def recover(journal: Journal, now: float | None = None) -> None:
    """Record what became of the moves that an interrupted run left open.

    With `now`, the moves of an interrupted sort count as part of the sort that begins then, so
    that one `undo` covers both.
    """
    listings = Listings()
    resolved = []
    for entry in journal.entries:
        if entry.state in (State.MOVING, State.RETURNING):
            inherited = now if now and entry.state is State.MOVING else entry.time
            resolved.append(_resolve(journal, entry, listings)._replace(time=inherited))
    journal.record(resolved)


def _ends(journal: Journal, entry: Entry) -> tuple[Path, Path]:
    """The folders that the move is from and to."""
    if entry.state is State.MOVING:
        return journal.maildir, journal.folder(entry)
    return journal.folder(entry), journal.maildir


def _described(journal: Journal, move: PlannedMove) -> Move:
    return Move(move.path, move.entry.verdict, str(_ends(journal, move.entry)[1]), move.entry)


def _target_name(entry: Entry) -> str:
    return entry.filed_name if entry.state is State.MOVING else entry.name


def _make_move(journal: Journal, move: PlannedMove, keywords: names.Keywords) -> Entry:
    path, entry = move
    source, target = _ends(journal, entry)
    kept, lost = keywords.translate(names.flags(path), source, target)
    if entry.state is State.MOVING:
        arrived = entry._replace(state=State.MOVED, lost_keywords=lost)
    else:
        arrived = entry._replace(state=State.UNDONE)
        kept += entry.lost_keywords
    subfolder = os.path.basename(os.path.dirname(path))
    name = names.renamed(path, _target_name(entry), kept)
    _move_file(path, f"{target}/{subfolder}/{name}", draft=target / "tmp" / _target_name(entry))
    return arrived


def _after_renames(journal: Journal, vanished: Sequence[PlannedMove]) -> list[PlannedMove]:
    """The moves to retry: those of files that a client renamed, unless a new flag protects them."""
    listings = Listings()
    found = []
    for old_path, entry in vanished:
        source, target = _ends(journal, entry)
        path = listings[source].get(names.unique_part(old_path))
        protecting = names.HANDLED if entry.state is State.MOVING else {names.TRASHED}
        is_copied = _target_name(entry) in listings[target]
        if path and not is_copied and protecting.isdisjoint(names.flags(path)):
            found.append(PlannedMove(path, entry))
    return found


def _resolve(
    journal: Journal, entry: Entry, listings: Listings, known_to_have_failed: bool = False
) -> Entry:
    """Look in both folders to see how far a move got. Of two copies, keep the inbox's."""
    if journal.writable:
        with suppress(OSError):
            (_ends(journal, entry)[1] / "tmp" / _target_name(entry)).unlink()
    for _ in range(_ATTEMPTS):
        in_inbox = listings[journal.maildir].get(entry.name)
        in_folder = listings[journal.folder(entry)].get(entry.filed_name)
        try:
            if in_inbox and in_folder and _remove_spare(in_folder, in_inbox, journal.writable):
                in_folder = None
            break
        except FileNotFoundError:  # a client has renamed one of them
            listings.clear()
        except OSError:
            break
    # If it is in neither place after a crash, it probably arrived and the user moved it on.
    if entry.state is State.MOVING:
        arrived = in_folder or not (in_inbox or known_to_have_failed)
        return entry._replace(state=State.MOVED if arrived else State.WAITING)
    arrived = in_inbox or not (in_folder or known_to_have_failed)
    return entry._replace(state=State.UNDONE if arrived else State.MOVED)


def _remove_spare(copy: str, original: str, remove: bool) -> bool:
    """Whether `copy` is spare: `original` is equal, synced to disk, and not trashed."""
    if names.is_trashed(original):
        return False
    sync_directory(Path(original).parent)
    is_spare = filecmp.cmp(copy, original, shallow=False)
    if is_spare and remove:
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


def _move_file(source: str, target: str, draft: Path) -> None:
    """Give `source` the unused name `target`; across file systems, by way of a copy at `draft`.

    A crash leaves the file in one place, or at worst in two. If this raises, `source` was not
    removed, but a whole copy may be at `target`.
    """
    try:
        rename_new(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        try:
            _copy(source, draft)
            rename_new(str(draft), target)
        finally:
            draft.unlink(missing_ok=True)
        sync_directory(Path(target).parent)
        os.unlink(source)


def rename_new(source: str, target: str) -> None:
    """Fail rather than replace a file. Nobody can take our names meanwhile: they are random."""
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target)
    os.rename(source, target)


def _copy(source: str, draft: Path) -> None:
    with (
        open(os.open(source, os.O_RDONLY | os.O_NOFOLLOW), "rb") as original,
        open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as copy,
    ):
        status = os.fstat(original.fileno())
        shutil.copyfileobj(original, copy)
        copy.flush()
        with suppress(PermissionError):  # only root can give a file away
            os.fchown(copy.fileno(), status.st_uid, status.st_gid)
        os.fchmod(copy.fileno(), stat.S_IMODE(status.st_mode))
        os.utime(copy.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
        os.fsync(copy.fileno())
