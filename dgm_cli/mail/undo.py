"""`dgm undo`: putting back what `sort` moved."""

import time
from pathlib import Path

from dgm_cli.mail.mail_files import described
from dgm_cli.maildir import names
from dgm_cli.maildir.folders import complete_folder, require_maildir
from dgm_cli.maildir.history import find_moved
from dgm_cli.maildir.journal import Entry, Journal, State, locked_journal
from dgm_cli.maildir.moves import MoveResults, PlannedMove, make_moves, recover
from dgm_cli.records import SILENT, Reporter, counted


def undo_sort(
    maildir: Path, since: float | None = None, dry_run: bool = False, reporter: Reporter = SILENT
) -> MoveResults:
    """Reverse the last sort that moved anything, or all those of the last `since` seconds.

    Doing it twice changes nothing more, so an interrupted undo is simply run again.
    """
    require_maildir(maildir)
    with locked_journal(maildir, dry_run=dry_run) as journal:
        recover(journal)
        moved = _moved_since(journal, since)
        paths = find_moved(journal, moved)
        moves = [
            _move_back(entry, path)
            for entry in moved
            if (path := paths.get(entry.number)) and not names.is_trashed(path)
        ]
        if moves and not dry_run:
            complete_folder(journal.maildir)
        journal.record([move.entry for move in moves])
        results = make_moves(journal, moves)
    reporter.note(_summary(maildir, results, len(moved), dry_run))
    return results


def _moved_since(journal: Journal, since: float | None) -> list[Entry]:
    sent = [e for e in journal.entries if e.filed_name and e.state in (State.MOVED, State.UNDONE)]
    start = max((entry.time for entry in sent), default=0) if since is None else time.time() - since
    return [entry for entry in sent if entry.state is State.MOVED and entry.time >= start]


def _move_back(entry: Entry, path: str) -> PlannedMove:
    name, current = names.fresh_unique_part(), names.unique_part(path)
    entry = described(entry, path)
    return PlannedMove(path, entry._replace(state=State.RETURNING, name=name, filed_name=current))


def _summary(maildir: Path, results: MoveResults, wanted: int, dry_run: bool) -> str:
    if not wanted:
        return f"Nothing to put back in {maildir}. --since reaches earlier sorts."
    verb = "Would put" if dry_run else "Put"
    summary = f"{verb} {counted(len(results.done), 'mail')} back in {maildir}."
    if gone := wanted - len(results.done) - len(results.failed):
        summary += f" {gone:,} had been moved or deleted since."
    return summary
