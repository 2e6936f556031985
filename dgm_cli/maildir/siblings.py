"""Accounts whose folders lie side by side, as mbsync's Verbatim layout and OfflineIMAP keep them.

There a Maildir++ subfolder such as INBOX/.Junk is never synced, so that mail moved into it looks
deleted, and the next sync deletes the server's copy.
"""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dgm_cli.maildir import names
from dgm_cli.maildir.folders import is_maildir
from dgm_cli.maildir.roles import Role, role_of

_MBSYNC_FILES = (".mbsyncstate", ".uidvalidity", ".isyncuidmap.db")
_NAMES_SAMPLED = 20
_DEEPEST_FOLDER = 3  # levels below the account
_TRAINING_FOLDERS = ("ham", "spam")


def sibling_account(maildir: Path) -> Path | None:
    """The directory of the account's folders, or None if they are Maildir++ subfolders.

    Unrelated Maildirs lie side by side too, so it takes a telling name or a synchroniser's traces.
    """
    folder = Path(os.path.realpath(maildir))
    if folder.name.startswith("."):
        return None
    synced = is_synchronised(folder)
    # In a synced account, a subfolder that is not synced may be a mistake, and shows nothing.
    has_subfolders = any(not synced or is_synchronised(sub) for sub in subfolders(folder))
    if role_of(folder.name) is Role.INBOX:
        return folder.parent if _is_inbox_of_siblings(folder, synced, has_subfolders) else None
    if has_subfolders:
        return None
    for above in folder.parents[: _DEEPEST_FOLDER if synced else 1]:
        if is_maildir(above / "INBOX"):
            return above
    # The inbox may have any name, and may be the account's directory itself.
    for account in (folder, folder.parent) if synced else ():
        others = [other for other in folders_in(account) if other != folder]
        if any(role_of(other.name) and is_synchronised(other) for other in others):
            return account
    return None


def _is_inbox_of_siblings(inbox: Path, synced: bool, has_subfolders: bool) -> bool:
    others = {other.name for other in folders_in(inbox.parent) if other != inbox}
    is_imaps_name = inbox.name == "INBOX"
    if not synced and ("ham" in others or not is_imaps_name):
        others.difference_update(_TRAINING_FOLDERS)
    if any(map(role_of, others)):
        return True
    return not has_subfolders and (synced or (is_imaps_name and bool(others)))


def folders_in(account: Path) -> list[Path]:
    """The Maildirs directly in it, and those of a provider's own, as in `[Gmail]/Spam`."""
    found: list[Path] = []
    for path in _entries(account):
        if not path.name.startswith("."):
            found += [path, *_entries(path)] if path.name.startswith("[") else [path]
    return list(filter(is_maildir, found))


def subfolders(maildir: Path) -> list[Path]:
    """Its Maildir++ subfolders."""
    return [path for path in _entries(maildir) if path.name.startswith(".") and is_maildir(path)]


def has_mbsync_files(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in _MBSYNC_FILES)


def is_synchronised(folder: Path) -> bool:
    """Whether mbsync or OfflineIMAP has been at work in it. The latter leaves only file names."""
    if has_mbsync_files(folder):
        return True
    for part in ("cur", "new"):
        with suppress(OSError), os.scandir(folder / part) as entries:
            if any(names.is_synchronised(entry.name) for entry in islice(entries, _NAMES_SAMPLED)):
                return True
    return False


def _entries(directory: Path) -> list[Path]:
    try:
        return sorted(directory.iterdir())
    except OSError:
        return []
