"""Deciding which of the inbox's mail needs a verdict, and what each verdict does to it."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from dgm_cli.maildir import names
from dgm_cli.maildir.history import History
from dgm_cli.maildir.journal import Entry, Journal, State
from dgm_cli.maildir.transfers import Transfer


class Plan:
    """The entries and the moves of one sort. Making it changes nothing on disk."""

    def __init__(
        self, journal: Journal, folders: Mapping[str, Path], rescore: bool, now: float
    ) -> None:
        self.entries: list[Entry] = []
        self.transfers: list[Transfer] = []
        self.judged = 0
        self.deferred = 0
        self.rescued = 0
        self.protected = 0  # would have been moved, but for their flags
        self._journal = journal
        self._folders = {v: os.path.relpath(f, journal.maildir) for v, f in folders.items()}
        self._now = now
        self._next_number = len(journal.entries)
        self._final = () if rescore else (State.KEPT, State.UNDONE)
        self._waiting = {e.name: e for e in journal.entries if e.state is State.WAITING}
        self._settled = {
            e.name for e in journal.entries if e.state in self._final or e.state is State.RESCUED
        }
        self._taken: set[int] = set()  # two files can bear one name, in new/ and in cur/

    @cached_property
    def _history(self) -> History:
        return History(self._journal)

    def needs_verdict(self, path: str) -> bool:
        """Told from the name alone, so that a sort with nothing to do reads no mail."""
        return names.unique_part(path) not in self._settled

    def add(self, path: str, digest: int, verdict: str) -> None:
        name = names.unique_part(path)
        earlier = self._history.own_entry(path, digest) or self._waiting.get(name)
        entry = Entry(0, State.KEPT, name, digest, verdict, self._now)
        final = next((e for e in self._history.of(digest) if e.state in self._final), None)
        if self._history.was_moved_back(path, digest):
            self.rescued += 1
            self._note(entry._replace(state=State.RESCUED), earlier)
        elif final and not (earlier and earlier.digest == digest):  # renamed, or copied
            self._note(entry._replace(verdict=final.verdict), earlier)
        else:
            self.judged += 1
            if verdict in self._folders:
                self._send(path, entry, earlier)
            elif not earlier or earlier.state is State.WAITING:
                self._note(entry, earlier)

    def was_deferred(self, path: str) -> bool:
        return names.unique_part(path) in self._waiting

    def defer(self, path: str) -> None:
        """Leave a file that cannot be judged to the next run."""
        self.deferred += 1
        if not self.was_deferred(path):
            self._note(Entry(0, State.WAITING, names.unique_part(path), 0, "", self._now), None)

    def _send(self, path: str, entry: Entry, earlier: Entry | None) -> None:
        if names.DECIDED.isdisjoint(names.flags(path)):
            folder, alias = self._folders[entry.verdict], names.fresh_unique_part()
            self._note(entry._replace(state=State.MOVING, folder=folder, alias=alias), earlier)
            self.transfers.append(Transfer(path, self.entries[-1]))
        else:
            self.protected += 1
            self._note(entry, earlier)

    def _note(self, entry: Entry, replaced: Entry | None) -> None:
        if replaced and replaced.number not in self._taken:
            number = replaced.number
            self._taken.add(number)
        else:
            number = self._next_number
            self._next_number += 1
        self.entries.append(entry._replace(number=number))
