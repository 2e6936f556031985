"""Putting back what `sort` moved."""

import time
from pathlib import Path

from dgm_cli.maildir import names
from dgm_cli.maildir.folders import complete_folder, require_maildir
from dgm_cli.maildir.journal import Entry, Journal, State, writing
from dgm_cli.maildir.tracing import locate
from dgm_cli.maildir.transfers import Outcome, Transfer, carry_out, recover
from dgm_cli.records import SILENT, Reporter, counted


def undo_sort(
    maildir: Path, since: float | None = None, dry_run: bool = False, reporter: Reporter = SILENT
) -> Outcome:
    """Reverse the last sort that moved anything, or all those of the last `since` seconds.

    Doing it twice changes nothing more, so an interrupted undo is simply run again.
    """
    require_maildir(maildir)
    with writing(maildir, dry_run=dry_run) as journal:
        recover(journal)
        moved = _moved_since(journal, since)
        paths = locate(journal, moved)
        transfers = [
            _return(entry, path)
            for entry in moved
            if (path := paths.get(entry.number)) and names.TRASHED not in names.flags(path)
        ]
        if transfers and not dry_run:
            complete_folder(journal.maildir)
        journal.record([transfer.entry for transfer in transfers])
        outcome = carry_out(journal, transfers)
    reporter.note(_summary(maildir, outcome, len(moved), dry_run))
    return outcome


def _moved_since(journal: Journal, since: float | None) -> list[Entry]:
    sent = [e for e in journal.entries if e.alias and e.state in (State.MOVED, State.UNDONE)]
    start = max((entry.time for entry in sent), default=0) if since is None else time.time() - since
    return [entry for entry in sent if entry.state is State.MOVED and entry.time >= start]


def _return(entry: Entry, path: str) -> Transfer:
    name, alias = names.fresh_unique_part(), names.unique_part(path)
    return Transfer(path, entry._replace(state=State.RETURNING, name=name, alias=alias))


def _summary(maildir: Path, outcome: Outcome, wanted: int, dry_run: bool) -> str:
    if not wanted:
        return f"Nothing to put back in {maildir}. --since reaches earlier sorts."
    verb = "Would put" if dry_run else "Put"
    summary = f"{verb} {counted(len(outcome.done), 'mail')} back in {maildir}."
    if gone := wanted - len(outcome.done) - len(outcome.failed):
        summary += f" {gone:,} had been moved or deleted since."
    return summary
