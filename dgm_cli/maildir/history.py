"""Telling what `sort` did with a message from what the user did."""

import os
from collections.abc import Sequence
from pathlib import Path

from dgm_cli.maildir import names
from dgm_cli.maildir.folders import Listings
from dgm_cli.maildir.journal import Entry, Journal, State


class History:
    """A journal's entries as they stood, by message."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._entries = journal.by_digest()
        self._listings = Listings()

    def of(self, digest: int) -> Sequence[Entry]:
        return self._entries.get(digest, ())

    def own_entry(self, path: str, digest: int) -> Entry | None:
        """The entry of this very file in the inbox, as opposed to those of its copies."""
        name = names.unique_part(path)
        for entry in self.of(digest):
            if entry.name == name and entry.state is not State.MOVED:
                return entry
        return None

    def was_moved_back(self, path: str, digest: int) -> bool:
        """Whether the user has returned this message to the inbox. In doubt, they have."""
        entries = self.of(digest)
        if any(entry.state is State.RESCUED for entry in entries):
            return True
        return not self.own_entry(path, digest) and not all(
            self._is_later_delivery(path, entry) for entry in entries if entry.state is State.MOVED
        )

    def lies_where_put(self, path: str, folder: Path, digest: int) -> bool:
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
        """The copy that we moved is still there, and this one is unread and arrived after it.

        A mail client's copy keeps the arrival date. A synchroniser's may not, so it never counts.
        """
        filed = self._listings[self._journal.folder(entry)].get(entry.alias)
        if not filed or names.TRASHED in names.flags(filed):
            return False
        if names.SEEN in names.flags(path) or names.is_synchronised(path):
            return False
        try:
            return os.stat(path).st_mtime_ns > os.stat(filed).st_mtime_ns
        except OSError:
            return False
