"""Finding the folders of a mail account on disk, whichever program keeps it.

One walk serves every layout, since each marks a folder in a way that the others do not use:
a Maildir, an mbox file, or a directory `NAME.mbox` (Apple Mail).
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from dgm_cli.errors import StorageError
from dgm_cli.ingestion.accounts.gmail_labels import has_gmail_labels
from dgm_cli.ingestion.accounts.uses import INBOX, FolderName
from dgm_cli.maildir.roles import Role, readable_name, role_of
from dgm_cli.records import Source, SourceFile
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.listing import APPLE_MAILBOX, is_ignored, is_maildir
from dgm_cli.sources.mbox import opens_with_separator
from dgm_cli.sources.names import label_name
from dgm_cli.sources.streams import opened

_MAILDIR_PARTS = ("cur", "new", "tmp")
_SUFFIX = re.compile(r"(?i)\.(?:sbd|(?:imap)?mbox)\Z")
_COMPACTION_COPY = re.compile(r"nstmp(?:-\d+)?")  # Thunderbird's, while it compacts a folder
# OfflineIMAP writes `[Gmail]/Spam` as one name, with a dot.
_FLATTENED = re.compile(r"(?i)(?:inbox|\[[^\]]*+\])\.")


class Folder(NamedTuple):
    path: str
    name: FolderName
    is_takeout: bool = False  # Gmail's export, in which each mail names its own folders
    is_downloaded: bool = True  # Thunderbird may keep only the index of an IMAP folder


def find_folders(account: str) -> list[Folder]:
    """Each folder before those inside it. A folder with several names is found under one."""
    if not os.path.isdir(account):
        return list(_file_folder(account, (_part(os.path.basename(account)),)))
    folders = list(_folders_from(account, (), "/", set()))
    tops = _tops_of_accounts(folders)
    return [_placed_below(tops, folder) for folder in folders]


def _tops_of_accounts(folders: list[Folder]) -> set[tuple[str, ...]]:
    """The path may lie above the account, or above several. Their own folders show where."""
    names = {folder.path: folder.name.parts for folder in folders}
    with_inbox = {name[:-1] for name in names.values() if role_of(name[-1]) is Role.INBOX}
    side_by_side, maildir_plus_plus = set(with_inbox), set()
    for path, name in names.items():
        parent, own_name = os.path.split(path)
        role, is_dotted = role_of(own_name), own_name.startswith(".")
        if role is Role.TRASH and not is_dotted:
            side_by_side.add(name[:-1])
        elif role and is_dotted and parent in names and names[parent][:-1] not in with_inbox:
            maildir_plus_plus.add(names[parent])
    return (side_by_side - set(names.values())) | maildir_plus_plus


def _placed_below(tops: set[tuple[str, ...]], folder: Folder) -> Folder:
    parts = folder.name.parts
    depth = max((n for n in range(len(parts)) if parts[:n] in tops), default=0)
    if depth and parts[depth - 1].startswith("["):  # `[Gmail]` has a trash, and is no account
        return _placed_below(tops - {parts[:depth]}, folder)
    return folder._replace(name=replace(folder.name, above_account=depth))


def _folders_from(
    directory: str, parts: tuple[str, ...], separator: str, visited: set[str]
) -> Iterator[Folder]:
    if (real := os.path.realpath(directory)) in visited:
        return
    visited.add(real)
    in_maildir, entries = is_maildir(directory), _entries(directory)
    is_apple = not in_maildir and _is_apple_mailbox(directory, entries)
    if in_maildir or is_apple:
        yield Folder(directory, FolderName(parts or (INBOX,), separator))
    for entry in entries:
        name = entry.name
        if not os.path.isdir(entry):
            if not (in_maildir or is_apple or is_ignored(name.removesuffix(".msf"))):
                yield from _file_folder(entry.path, (*parts, _part(name.removesuffix(".msf"))))
        elif name.startswith("."):
            if is_maildir(entry.path):
                inner = (*parts, *_dotted_parts(name))
                yield from _folders_from(entry.path, inner, "/" if parts else ".", visited)
        elif in_maildir and name in _MAILDIR_PARTS:
            continue
        elif _FLATTENED.match(name) and is_maildir(entry.path):
            yield from _folders_from(entry.path, (*parts, *_dotted_parts(name)), ".", visited)
        elif APPLE_MAILBOX.search(name) if is_apple else not is_ignored(name):
            yield from _folders_from(entry.path, (*parts, _part(name)), "/", visited)


def _entries(directory: str) -> list[os.DirEntry[str]]:
    """Links come last, so that a folder is known by its real name."""
    try:
        with os.scandir(directory) as entries:
            return sorted(entries, key=lambda entry: (entry.is_symlink(), entry.name))
    except OSError as error:
        # Going on without it might leave all of the junk out.
        raise StorageError(
            f"cannot list {directory}: {error.strerror}. Run dgm as the owner of the account."
        ) from error


def _is_apple_mailbox(directory: str, entries: list[os.DirEntry[str]]) -> bool:
    """As opposed to a directory with such a name that only groups others, as `[Gmail].mbox`."""
    own = [entry for entry in entries if not APPLE_MAILBOX.search(entry.name)]
    return bool(APPLE_MAILBOX.search(directory)) and (not entries or bool(own))


def _file_folder(path: str, parts: tuple[str, ...]) -> Iterator[Folder]:
    """The folder that an mbox, or Thunderbird's index of one, stands for."""
    if path.endswith(".msf"):
        if not os.path.exists(mbox := path.removesuffix(".msf")):
            yield Folder(mbox, FolderName(parts), is_downloaded=False)
    elif os.path.exists(path + ".msf"):
        yield Folder(path, FolderName(parts))
    elif os.path.isfile(path) and not _COMPACTION_COPY.fullmatch(parts[-1]):
        head = _head_of(path)
        if head is None or opens_with_separator(head):
            yield Folder(path, FolderName(parts), is_takeout=has_gmail_labels(head or b""))


def _head_of(path: str) -> bytes | None:
    """None if the file cannot be opened, which the reader will then report."""
    file = SourceFile(path, Source(path), None, os.path.getsize(path), modified=0, stamp=0)
    try:
        with suppress(FileFault), opened(file) as handle:
            return handle.stream(patience=0.0).head
    except OSError:
        return None
    return b""


def _dotted_parts(name: str) -> list[str]:
    return [_part(part) for part in name.split(".") if part] or [name]


def _part(name: str) -> str:
    return label_name(readable_name(_SUFFIX.sub("", name))) or name
