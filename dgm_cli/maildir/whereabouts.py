"""Where the mail in a journal is now, anywhere in its account. Nothing is written."""

import os
from collections.abc import Iterator
from pathlib import Path

from dgm_cli.labels import SPAM
from dgm_cli.maildir import names
from dgm_cli.maildir.folders import MAILDIR_PARTS, Listings, is_maildir
from dgm_cli.maildir.history import digest_of
from dgm_cli.maildir.journal import Entry, Journal, State
from dgm_cli.maildir.roles import Role, is_junk_name, role_of
from dgm_cli.maildir.siblings import sibling_account
from dgm_cli.records import Reporter

CLOCK_SLACK = 60  # seconds by which a file server's clock may lag


class Whereabouts:
    """Finds mail by its name and, if a client renamed it after the time `since`, by content."""

    def __init__(self, journal: Journal, since: float, reporter: Reporter) -> None:
        self._journal = journal
        self.listings = Listings()
        self._paths: dict[int, list[str]] = {}  # by digest
        entries = [entry for entry in journal.entries if entry.digest]
        digests = {name: e.digest for e in entries for name in (e.name, e.filed_name)}
        nameless = []
        for folder in dict.fromkeys([*_used_folders(journal), *_account_folders(journal.maildir)]):
            for name, path in self.listings[folder].items():
                if name in digests:
                    self._paths.setdefault(digests[name], []).append(path)
                else:
                    nameless.append(path)
        # Moving a file changes it, so only what changed after the first verdict can be ours.
        since = max(since, min((entry.time for entry in entries), default=float("inf")))
        self._recognise([p for p in nameless if changed_at(p) >= since - CLOCK_SLACK], reporter)

    def file_of(self, entry: Entry) -> str | None:
        """The entry's own file, if it has kept its place and the unique part of its name."""
        folder, name = place_of(self._journal, entry)
        return self.listings[folder].get(name)

    def copies(self, digest: int) -> list[str]:
        """Every file that has the message: the inbox's first, and trashed ones last.

        One in a view, such as Gmail's All Mail, says little about where the user put it.
        """

        def rank(path: str) -> tuple[bool, ...]:
            folder = folder_of(path)
            is_view = role_of(folder.name) is Role.VIEW
            return names.is_trashed(path), folder != self._journal.maildir, is_view

        return sorted(self._paths.get(digest, ()), key=rank)

    def _recognise(self, paths: list[str], reporter: Reporter) -> None:
        with reporter.progress("Looking for moved mail", len(paths)) as advance:
            for path in paths:
                if digest := digest_of(path):
                    self._paths.setdefault(digest, []).append(path)
                advance(1)


def place_of(journal: Journal, entry: Entry) -> tuple[Path, str]:
    """The folder in which dgm left the mail, and the unique part of its name there."""
    if entry.state is State.MOVED:
        return journal.folder(entry), entry.filed_name
    return journal.maildir, entry.name


def folder_of(path: str) -> Path:
    return Path(path.rsplit("/", 2)[0])


def changed_at(path: str) -> float:
    """When the file was last made, moved or given a flag. 0 if it has gone."""
    try:
        return os.lstat(path).st_ctime
    except OSError:
        return 0.0


def junk_folders(journal: Journal, named: Path | None = None) -> set[Path]:
    """Where spam has been sent, and those of the journal's folders that are called junk."""
    sent = {journal.folder(e) for e in journal.entries if e.verdict == SPAM and e.filed_name}
    called = {folder for folder in _used_folders(journal) if is_junk_name(folder.name)}
    return sent | called | ({named} if named else set())


def _used_folders(journal: Journal) -> list[Path]:
    one_each = {entry.folder: entry for entry in journal.entries}
    return [journal.maildir, *map(journal.folder, one_each.values())]


def _account_folders(maildir: Path) -> Iterator[Path]:
    """Those below the Maildir and, if it is one folder of several, those beside it."""
    is_subfolder = maildir.name.startswith(".") and is_maildir(maildir.parent)
    return _folders_from(maildir.parent if is_subfolder else sibling_account(maildir) or maildir)


def _folders_from(folder: Path) -> Iterator[Path]:
    if not os.access(folder, os.R_OK | os.X_OK):
        return
    if is_maildir(folder):
        yield folder
    with os.scandir(folder) as children:
        below = [c.name for c in children if c.is_dir(follow_symlinks=False)]
    for name in sorted(set(below).difference(MAILDIR_PARTS)):
        # Not just any directory, since the inbox may lie directly in the user's home.
        if is_maildir(folder / name) or name.startswith("["):  # as in `[Gmail]`
            yield from _folders_from(folder / name)
