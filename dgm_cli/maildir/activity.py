"""What `sort` did with each mail, and what the user has done about it. Nothing is written."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from dgm_cli.maildir import names
from dgm_cli.maildir.history import History
from dgm_cli.maildir.journal import Entry, Job, Journal, State
from dgm_cli.maildir.moves import recover
from dgm_cli.maildir.roles import Role, is_junk_name, role_of
from dgm_cli.maildir.whereabouts import Whereabouts, changed_at, folder_of, junk_folders, place_of
from dgm_cli.records import Reporter


class Outcome(StrEnum):
    KEPT = "kept"
    MOVED = "moved"
    STUCK = "stuck"  # could not be read or moved
    # The rest are the user's doing.
    UNDONE = "undone"
    MOVED_BACK = "moved back"
    JUNKED = "junked"
    REFILED = "refiled"  # into any other folder
    DELETED = "deleted"


class Event(NamedTuple):
    """One verdict, and what came of it."""

    entry: Entry
    outcome: Outcome
    folder: Path  # where the mail is or, if it has gone, where dgm last saw it
    path: str | None  # None if it has gone
    corrected: float | None = None  # about when the user moved it back or junked it

    @property
    def latest(self) -> float:
        return max(self.entry.time, self.corrected or 0)


def events_since(journal: Journal, since: float, reporter: Reporter) -> list[Event]:
    """The verdicts given or corrected from that time on, oldest first."""
    recover(journal)
    tracer = _Tracer(journal, Whereabouts(journal, since, reporter))
    events = (event for event in tracer.events() if event.latest >= since)
    return sorted(events, key=lambda event: (event.entry.time, event.entry.number))


def stuck_files(journal: Journal, inbox: dict[str, str]) -> list[tuple[Entry, str]]:
    """The files that a sort could not read or move. `inbox` has paths by unique name."""
    waiting = (entry for entry in journal.entries if entry.state is State.WAITING)
    return [(e, inbox[e.name]) for e in waiting if _is_present(inbox.get(e.name))]


class _Tracer:
    def __init__(self, journal: Journal, whereabouts: Whereabouts) -> None:
        self._journal, self._whereabouts = journal, whereabouts
        self._history = History(journal)
        self._junk = junk_folders(journal)
        by_state = {state: [e for e in journal.entries if e.state is state] for state in State}
        self._first_rescues = {e.digest: e for e in reversed(by_state[State.RESCUED])}
        self._filings = {(e.digest, journal.folder(e)) for e in by_state[State.MOVED]}

    def events(self) -> Iterator[Event]:
        inbox = self._journal.maildir
        for entry, path in stuck_files(self._journal, self._whereabouts.listings[inbox]):
            yield Event(entry, Outcome.STUCK, inbox, path)
        for digest in dict.fromkeys(entry.digest for entry in self._journal.entries):
            yield from self._events_of_message(digest)

    def _events_of_message(self, digest: int) -> Iterator[Event]:
        """A message has several verdicts if it came twice, or if both jobs judged it."""
        entries = self._history.of(digest)
        own = {entry: self._whereabouts.file_of(entry) for entry in _verdicts(entries)}
        copies = self._whereabouts.copies(digest)
        for job in Job:
            in_place = {e: path for e, path in own.items() if e.job is job and _is_present(path)}
            astray = [entry for entry in own if entry.job is job and entry not in in_place]
            taken = set(in_place.values())
            others = [path for path in copies if path not in taken]
            for entry, path in in_place.items():
                # A client may copy a mail back, and leave the original where it is.
                is_copied_back = not astray and others and self._is_moved_back(entry, others[0])
                yield self._event(entry, others[0] if is_copied_back else path)
            for number, entry in enumerate(astray):
                yield self._event(entry, others[number] if number < len(others) else None)

    def _is_moved_back(self, entry: Entry, path: str) -> bool:
        is_in_inbox = folder_of(path) == self._journal.maildir and _is_present(path)
        is_candidate = entry.state is State.MOVED and is_in_inbox
        return is_candidate and self._history.was_moved_back(path, entry.digest)

    def _event(self, entry: Entry, path: str | None) -> Event:
        left_in, _ = place_of(self._journal, entry)
        folder = folder_of(path) if path else left_in
        rescue = self._first_rescues.get(entry.digest)
        if path and self._is_junked(entry, path, folder, rescue):
            return Event(entry, Outcome.JUNKED, folder, path, changed_at(path))
        if entry.state is State.UNDONE:
            return Event(entry, Outcome.UNDONE, folder, path)
        is_in_place = folder == left_in and _is_present(path)
        if entry.state is State.MOVED and not is_in_place:
            if rescue:
                last_seen = folder if path else self._journal.maildir
                return Event(entry, Outcome.MOVED_BACK, last_seen, path, rescue.time)
            if path and self._is_moved_back(entry, path):
                return Event(entry, Outcome.MOVED_BACK, folder, path, changed_at(path))
        if is_in_place or (_is_present(path) and self._was_sorted_to(folder, entry)):
            outcome = Outcome.MOVED if entry.state is State.MOVED else Outcome.KEPT
        elif _is_present(path) and role_of(folder.name) is not Role.TRASH:
            outcome = Outcome.REFILED
        else:
            outcome = Outcome.DELETED
        return Event(entry, outcome, folder, path)

    def _is_junked(self, entry: Entry, path: str, folder: Path, rescue: Entry | None) -> bool:
        """Whether the user put it in the junk folder, perhaps after taking it out."""
        if path == self._whereabouts.file_of(entry) or folder == self._journal.maildir:
            return False
        is_junk = folder in self._junk or is_junk_name(folder.name)
        return is_junk and (rescue is not None or not self._was_sorted_to(folder, entry))

    def _was_sorted_to(self, folder: Path, entry: Entry) -> bool:
        """By this entry's job, or by the other."""
        return (entry.digest, folder) in self._filings


def _verdicts(entries: Sequence[Entry]) -> Iterator[Entry]:
    """Of one message's entries, those that do more than follow it to a new name."""
    first = min(entry.time for entry in entries)
    for entry in entries:
        is_judged = (
            entry.time == first if entry.job is Job.UNKNOWN else entry.probability is not None
        )
        if entry.state in (State.MOVED, State.UNDONE) or (entry.state is State.KEPT and is_judged):
            yield entry


def _is_present(path: str | None) -> bool:
    return path is not None and not names.is_trashed(path)
