"""From the sources that the user wrote to the files in them."""

import os
import pickle
import re
import stat
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from xxhash import xxh3_64_intdigest

from dgm_cli.errors import MissingError, StorageError, UsageError
from dgm_cli.records import STDIN, Source, SourceFile, Unreadable
from dgm_cli.sources.names import label_name

MAIL_FOLDERS = ("cur", "new")
_IGNORED_NAME = re.compile(
    r"""
      \..* | .*~ | \#.*\# | ~\$.*             # hidden files; editors' backups and locks
    | .*\.(?:sw[op]|bak|orig|rej|tmp|msf)
    | [,\#][0-9]+                             # mail that MH has deleted
    | thumbs\.db | desktop\.ini | __macosx | icon\r
    | (?-i: _SUCCESS | _(?:common_)?metadata | _(?:started|committed)_[0-9]+ )  # beside Parquet
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
APPLE_MAILBOX = re.compile(r"(?i)\.(?:imap)?mbox/*\Z")
# What Apple Mail keeps in a mailbox beside the mail.
APPLE_BOOKKEEPING = re.compile(r"Attachments|table_of_contents|.*\.(?:plist|emlxpart)")
_ARCHIVE_IN_PATH = re.compile(r"(?i)\.zip/")
Listed = SourceFile | Unreadable

_UNCOMPRESSED_FILES = 100_000
_FILES_PER_CHUNK = 10_000


class _SourceFromList(Source):
    """A source from `--files-from`. Like a file in a folder, it is skipped if it is bad."""

    __slots__ = ()


class AppleMailbox(Source):
    """A directory `NAME.mbox`, without the mailboxes inside it, which are other folders."""

    __slots__ = ()


class Member(Source):
    """The source of a file in a zip archive. It equals the archive's, and says where to look."""

    location: str  # of the archive
    entry: Any  # its `ZipInfo`
    is_archive_named: bool
    is_alone: bool  # an archive of one file stands for that file


class FileList:
    """Listed beforehand, for their total size. Each takes 400 bytes, so many are compressed."""

    def __init__(self, files: Iterable[Listed]) -> None:
        self.count = 0
        self.size: int | None = 0  # None if one of them is a pipe
        remaining = iter(files)
        self._first = self._take(remaining, _UNCOMPRESSED_FILES)
        self._compressed: list[bytes] = []
        while more := self._take(remaining, _FILES_PER_CHUNK):
            self._compressed.append(zlib.compress(pickle.dumps(more), 1))

    def __iter__(self) -> Iterator[Listed]:
        yield from self._first
        for chunk in self._compressed:
            yield from pickle.loads(zlib.decompress(chunk))

    def _take(self, files: Iterator[Listed], most: int) -> list[Listed]:
        taken = list(islice(files, most))
        sizes = [file.size for file in taken if isinstance(file, SourceFile)]
        self.count += len(sizes)
        if self.size is not None:
            self.size = None if None in sizes else self.size + sum(filter(None, sizes))
        return taken


def parse_sources(
    arguments: Sequence[str], files_from: str | None = None, null: bool = False
) -> list[Source]:
    """Parse each `PATH`, `LABEL=PATH` or `-`, and check that it exists."""
    sources = [_parse_source(argument) for argument in arguments]
    if [files_from, *(source.path for source in sources)].count(STDIN) > 1:
        raise UsageError("standard input can be read only once. Give - once, and files otherwise.")
    if files_from is not None:
        return sources + _listed_sources(os.path.expanduser(files_from), null)
    if null:
        raise UsageError("-0 describes the list that --files-from reads. Add --files-from FILE.")
    return sources or [Source(STDIN)]


def list_files(source: Source) -> Iterator[SourceFile | Unreadable]:
    """The files of a source, in an order that depends only on their names. A zip is one file."""
    path, _ = split_at_archive(source.path)
    if path == STDIN:
        yield _file_without_size(path, source, source.label)
        return
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            os.scandir(path).close()
    except OSError as error:
        if isinstance(error, FileNotFoundError) and _maildir_of(os.path.dirname(path)):
            return
        if not isinstance(source, _SourceFromList):
            raise _access_failure(path, error) from error
        yield _unreadable(path, source, source.label, error)
        return
    if stat.S_ISREG(status.st_mode):
        yield _regular_file(path, source, source.label, status, _maildir_of(os.path.dirname(path)))
    elif not stat.S_ISDIR(status.st_mode):
        yield _file_without_size(path, source, source.label)
    elif maildir := _maildir_of(path):
        yield from _mails(path, source, source.label, maildir)
    else:
        yield from _walk(source)


def is_named(file: SourceFile) -> bool:
    """Whether the user wrote this very file, rather than a folder or a list that holds it."""
    if isinstance(file.source, Member):
        return file.source.is_archive_named and file.source.is_alone
    is_given = file.path == file.source.path or file.source.path.startswith(f"{file.path}/")
    return is_given and not isinstance(file.source, _SourceFromList)


def split_at_archive(path: str) -> tuple[str, str]:
    """`data.zip/train` is `train` in `data.zip`. Any other path has nothing inside it."""
    for found in _ARCHIVE_IN_PATH.finditer(path):
        if os.path.isfile(archive := path[: found.end() - 1]):
            return archive, path[found.end() :]
    return path, ""


def is_ignored(name: str) -> bool:
    """Whether a walk passes over a file or a folder of this name."""
    return _IGNORED_NAME.fullmatch(name) is not None


def is_maildir(path: str) -> bool:
    """Archives and git drop empty folders, so a Maildir may have lost some of its three."""
    present = [name for name in ("cur", "new", "tmp") if os.path.isdir(os.path.join(path, name))]
    if len(present) != 1 or present == ["tmp"]:
        return len(present) > 1
    try:
        with os.scandir(path) as entries:
            return [e.name for e in entries if e.name[0] != "." and e.is_dir()] == present
    except OSError:
        return False


def _parse_source(argument: str) -> Source:
    if argument == STDIN or os.path.lexists(split_at_archive(argument)[0]):
        source = Source(argument)
    elif "=" in argument and not _maildir_of(os.path.dirname(argument)):
        written, _, path = argument.partition("=")
        label = label_name(written)
        if not label or not path:
            raise UsageError(f"{argument} is not a path, nor LABEL=PATH. Write both parts.")
        source = Source(path if os.path.lexists(path) else os.path.expanduser(path), label)
    else:
        source = Source(os.path.expanduser(argument))
    if source.path != STDIN:
        try:
            os.stat(split_at_archive(source.path)[0])
        except OSError as error:
            if " " in argument and not re.search(r"/|\.\w+$", argument):
                raise MissingError(
                    f"{argument[:60]!r} does not exist. Check the path, or if this is the text "
                    "itself, pipe it in: echo 'some words' | dgm predict"
                ) from error
            raise _access_failure(source.path, error) from error
    return source


def _listed_sources(files_from: str, null: bool) -> list[Source]:
    try:
        with open(0 if files_from == STDIN else files_from, "rb", closefd=files_from != STDIN) as f:
            content = f.read()
    except OSError as error:
        raise _access_failure(files_from, error) from error
    if not null and b"\0" in content:
        raise UsageError(f"the names in {files_from} are separated by NUL bytes. Add -0.")
    entries = content.split(b"\0") if null else content.removeprefix(b"\xef\xbb\xbf").splitlines()
    names = [os.fsdecode(entry) for entry in entries if entry]
    # `find` lists a folder and also what is in it, which must not be read twice.
    folders = {os.path.dirname(name.rstrip("/")) for name in names}
    sources: list[Source] = []
    for name in names:
        if name.rstrip("/") not in folders:
            try:
                sources.append(_SourceFromList(*_parse_source("./-" if name == STDIN else name)))
            except MissingError:
                if not _maildir_of(os.path.dirname(name)):
                    raise
    return sources


def _maildir_of(folder: str) -> str | None:
    """The Maildir whose cur/ or new/ this folder is."""
    parent, name = os.path.split(folder.rstrip("/"))
    if name not in MAIL_FOLDERS:
        return None
    parent = parent or os.curdir
    other = os.path.join(parent, "new" if name == "cur" else "cur")
    # A folder that is merely called new/ may hold anything.
    return parent if os.path.isdir(other) or (name == "cur" and is_maildir(parent)) else None


def _mails(
    folder: str, source: Source, label: str | None, maildir: str
) -> Iterator[SourceFile | Unreadable]:
    try:
        names = sorted(os.listdir(folder))
    except FileNotFoundError:
        return
    except OSError as error:
        yield _unreadable(folder, source, label, error)
        return
    prefix = os.path.join(folder, "")
    for name in names:
        if name[0] == "." or name[-1] == "~":
            continue
        path = prefix + name
        try:
            status = os.stat(path)
        except FileNotFoundError:  # a mail client has just renamed it
            if renamed := find_renamed(path, maildir, besides=names):
                yield _regular_file(renamed[0], source, label, renamed[1], maildir)
        except OSError as error:
            yield _unreadable(path, source, label, error)
        else:
            if stat.S_ISREG(status.st_mode):
                yield _regular_file(path, source, label, status, maildir)


def find_renamed(
    path: str, maildir: str, besides: Sequence[str] = ()
) -> tuple[str, os.stat_result] | None:
    """Where a mail is now, if a client has changed its standard flags or moved it to cur/."""
    stem, _, flags = os.path.basename(path).partition(":2,")
    keywords = flags.lstrip("DFPRST")
    for choice in range(64):
        chosen = "".join(flag for bit, flag in enumerate("DFPRST") if choice >> bit & 1)
        name = f"{stem}:2,{chosen}{keywords}"
        candidate = os.path.join(maildir, "cur", name)
        try:
            status = os.stat(candidate)
        except OSError:
            continue
        if name not in besides and stat.S_ISREG(status.st_mode):
            return candidate, status
    return None


def _walk(source: Source) -> Iterator[SourceFile | Unreadable]:
    root = os.path.realpath(source.path)
    visited: set[tuple[int, int]] = set()
    pending = [(source.path, source.label, 0, False)]
    while pending:
        path, label, depth, in_mailbox = pending.pop()
        try:
            status = os.stat(path)
            if stat.S_ISREG(status.st_mode):
                yield _regular_file(path, source, label, status, None)
            elif not stat.S_ISDIR(status.st_mode):
                reason = "is not a regular file. Name it as a source to read it."
                yield Unreadable(path, reason, _file_without_size(path, source, label))
            elif (status.st_dev, status.st_ino) not in visited and not (
                depth and _leads_back(path, root)
            ):
                visited.add((status.st_dev, status.st_ino))
                if depth == 1:
                    label = label or label_name(os.path.basename(path))
                if is_maildir(path):
                    for name in MAIL_FOLDERS:
                        yield from _mails(os.path.join(path, name), source, label, path)
                else:
                    in_mailbox = in_mailbox or APPLE_MAILBOX.search(path) is not None
                    pending += [
                        (os.path.join(path, name), label, depth + 1, in_mailbox)
                        for name in reversed(_names_to_walk(path, source, in_mailbox))
                    ]
        except OSError as error:
            if os.path.lexists(path):
                yield _unreadable(path, source, label, error)


def _names_to_walk(folder: str, source: Source, in_apple_mailbox: bool) -> list[str]:
    names = [name for name in sorted(os.listdir(folder)) if not is_ignored(name)]
    if isinstance(source, AppleMailbox):
        names = [name for name in names if not APPLE_MAILBOX.search(name)]
    if in_apple_mailbox:
        names = [name for name in names if not APPLE_BOOKKEEPING.fullmatch(name)]
    return names


def _leads_back(folder: str, root: str) -> bool:
    """Whether this is a link to a folder above the root, or to one the walk reaches anyway."""
    if not os.path.islink(folder):
        return False
    parts = os.path.relpath(os.path.realpath(folder), root).split(os.sep)
    return set(parts) <= {os.curdir, os.pardir} or not any(map(is_ignored, parts))


def _regular_file(
    path: str, source: Source, label: str | None, status: os.stat_result, maildir: str | None
) -> SourceFile:
    size = status.st_size
    facts = (status.st_dev, status.st_ino, size, status.st_mtime_ns, status.st_ctime_ns)
    stamp = xxh3_64_intdigest(b"%x %x %x %x %x" % facts) >> 1
    return SourceFile(path, source, label, size, status.st_mtime, stamp, maildir)


def _file_without_size(path: str, source: Source, label: str | None) -> SourceFile:
    return SourceFile(path, source, label, size=None, modified=time.time(), stamp=0)


def _unreadable(path: str, source: Source, label: str | None, error: OSError) -> Unreadable:
    reason = f"cannot be read: {error.strerror}. Check its permissions, or where it links to."
    return Unreadable(path, reason, _file_without_size(path, source, label))


def _access_failure(path: str, error: OSError) -> MissingError | StorageError:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return MissingError(f"{path or repr(path)} does not exist. Check the path.")
    return StorageError(f"cannot read {path}: {error.strerror}. Check it and its permissions.")
