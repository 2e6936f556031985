"""A zip archive as a source: its files, listed and labelled as those of a folder are.

A member's path is that of the archive, a slash and its name. Nothing is unpacked to disk.
"""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate

from xxhash import xxh3_64_intdigest

from dgm_cli.errors import MissingError
from dgm_cli.labels import listed
from dgm_cli.records import SourceFile, Unreadable
from dgm_cli.sources.binary_formats import describe_zipped_format
from dgm_cli.sources.limits import ArchiveFault, NotTextFault
from dgm_cli.sources.listing import (
    APPLE_BOOKKEEPING,
    APPLE_MAILBOX,
    MAIL_FOLDERS,
    Listed,
    Member,
    is_ignored,
    is_named,
    split_at_archive,
)
from dgm_cli.sources.names import label_name
from dgm_cli.sources.zip_files import Entry, check_unpackable, contents_of

_ABOUT_THE_DATA = re.compile(
    r"(?i)(?:read[ _-]?me|licen[cs]e|copying|citation)(?:\.(?:txt|md|rst|pdf|html?|cff))?"
    r"|(?:dataset-metadata|datapackage)\.json"
)
_WORKBOOK_PART = re.compile(r"(?i)(?:xl/)?workbook\.xml")
_Path = tuple[str, ...]


def members_of(
    archive: SourceFile, location: str, note: Callable[[str], None]
) -> list[Listed] | None:
    """The files of the archive that its source names. None if it is a workbook, a zip too."""
    entries, folders, encoding = contents_of(location)
    names = [entry.name for entry in entries]
    if any(map(_WORKBOOK_PART.fullmatch, names)):
        return None
    if reason := describe_zipped_format(names):
        raise NotTextFault(reason)
    _, inside = split_at_archive(archive.source.path)
    root = tuple(filter(None, inside.split("/")))
    entries = [entry for entry in entries if entry.parts[: len(root)] == root]
    if root and not entries:
        raise MissingError(f"{archive.path} holds no {inside}. `unzip -l` lists what it holds.")
    if encoding:
        note(f"read the names in it as {encoding}, a guess. If that is wrong, unpack it first.")
    maildirs = _maildirs(folders)
    _note_subfolders(entries, len(root), maildirs, note)
    entries = [entry for entry in entries if _is_walked(entry.parts, len(root), maildirs)]
    if not entries:
        raise ArchiveFault("is a zip archive with no files to read. Check what was zipped.")
    entries, depth = _unwrapped(entries, len(root), note, is_whole=not root)
    check_unpackable(entries, location)

    files = []
    for entry in entries:
        source = Member(*archive.source)
        source.location, source.entry = location, entry.info
        source.is_archive_named, source.is_alone = is_named(archive), len(entries) == 1
        files.append(_listed(archive, source, entry, depth, maildirs))
    return files


def _unwrapped(
    entries: list[Entry], depth: int, note: Callable[[str], None], *, is_whole: bool
) -> tuple[list[Entry], int]:
    """The data, and how deep it lies. A folder that holds all of it is the one that was zipped."""
    passed_over: list[str] = []
    while True:
        about = {
            entry.parts[-1]: None
            for entry in entries
            if len(entry.parts) == depth + 1 and _ABOUT_THE_DATA.fullmatch(entry.parts[-1])
        }
        if 0 < len(about) < len(entries):
            passed_over += about
            entries = [entry for entry in entries if entry.parts[depth] not in about]
        first, last = entries[0].parts, entries[-1].parts
        if not (is_whole and len(first) > depth + 1 and first[depth] == last[depth]):
            break
        depth += 1
    if passed_over:
        note(f"passed over {listed(passed_over)}, as no part of the data.")
    return entries, depth


def _listed(
    archive: SourceFile, source: Member, entry: Entry, depth: int, maildirs: set[_Path]
) -> Listed:
    parts = entry.parts
    is_mail = parts[:-2] in maildirs and len(parts) > 1
    has_class = len(parts) - (2 if is_mail else 1) > depth
    stamp = xxh3_64_intdigest(b"%x %x" % (archive.stamp, entry.info.header_offset)) >> 1
    file = SourceFile(
        f"{archive.path}/{entry.name}",
        source,
        archive.label or (label_name(parts[depth]) if has_class else None),
        entry.info.file_size,
        entry.modified,
        stamp if archive.stamp else 0,
        "/".join((archive.path, *parts[:-2])) if is_mail else None,
    )
    if entry.is_link:
        return Unreadable(file.path, "is a link. Zip the file that it leads to instead.", file)
    return file


def _maildirs(folders: set[_Path]) -> set[_Path]:
    """The folders that `listing.is_maildir` would take for Maildirs, once unpacked."""
    subfolders: dict[_Path, set[str]] = {}
    for folder in folders:
        for depth, name in enumerate(folder):
            if name[0] != ".":
                subfolders.setdefault(folder[:depth], set()).add(name)
    return {
        folder
        for folder, names in subfolders.items()
        if len(names & {*MAIL_FOLDERS, "tmp"}) > 1 or names in ({"cur"}, {"new"})
    }


def _note_subfolders(
    entries: Sequence[Entry], start: int, maildirs: set[_Path], note: Callable[[str], None]
) -> None:
    """A Maildir is read without the folders below it."""
    filled = maildirs.intersection(entry.parts[:-2] for entry in entries)
    unread = [path[-1] for path in sorted(filled) if path[start:] and path[:-1] in maildirs]
    if unread:
        note(f"did not read the mail in {listed(unread)}. Unpack it, and use --account.")


def _is_walked(parts: _Path, start: int, maildirs: set[_Path]) -> bool:
    """Whether a walk from the folder `parts[:start]` would come to this file."""
    in_mailbox = accumulate((bool(APPLE_MAILBOX.search(name)) for name in ("", *parts)), max)
    for depth, (name, is_apple) in enumerate(zip(parts, in_mailbox, strict=False)):
        if depth < start:
            continue
        if parts[:depth] in maildirs:
            return name in MAIL_FOLDERS and len(parts) == depth + 2 and not is_ignored(parts[-1])
        if is_ignored(name) or (is_apple and APPLE_BOOKKEEPING.fullmatch(name)):
            return False
    return True
