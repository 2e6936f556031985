"""The zip format: the names of an archive's members, and their bytes."""

import errno
import os
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from lzma import LZMAError
from typing import NamedTuple

from dgm_cli.encoding_guess import guess_names_encoding
from dgm_cli.sources.limits import ARCHIVE_RATIO, ARCHIVE_WITHOUT_RATIO, MIB, ArchiveFault

# Unlike the `zipfile` of older Pythons, this one knows zstd, and refuses members that overlap.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_ENCRYPTED, _NAME_IS_UTF8 = 0x1, 0x800  # flags
_METHODS = (
    zipfile.ZIP_STORED,
    zipfile.ZIP_DEFLATED,
    zipfile.ZIP_BZIP2,
    zipfile.ZIP_LZMA,
    zipfile.ZIP_ZSTANDARD,
)
_OTHER_METHODS = {9: "Deflate64", 95: "xz", 98: "PPMd"}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    LZMAError,
    ZstdError,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
)


class Entry(NamedTuple):
    """A file in an archive."""

    parts: tuple[str, ...]  # of its path
    info: zipfile.ZipInfo

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    @property
    def modified(self) -> float:
        return time.mktime((*self.info.date_time, 0, 0, -1))

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.info.external_attr >> 16)


class Contents(NamedTuple):
    entries: list[Entry]  # in the order of a walk
    folders: set[tuple[str, ...]]  # empty ones too
    guessed_encoding: str  # of the names that are not UTF-8, if there are any


def contents_of(location: str) -> Contents:
    close_archive()  # another file may have taken its name
    with _explaining_damage():
        members = _open(location).infolist()
    legacy = {n: raw for n, member in enumerate(members) if (raw := _unmarked_name(member))}
    foreign = {n for n, raw in legacy.items() if raw.decode(errors="ignore").encode() != raw}
    encoding = guess_names_encoding(legacy[n] for n in sorted(foreign)) if foreign else ""
    entries, folders = {}, set()
    for number, member in enumerate(members):
        name = member.filename
        if number in legacy:
            name = legacy[number].decode(encoding if number in foreign else "utf-8", "replace")
        name = name.replace("\\", "/")  # as PowerShell writes it
        parts = tuple(part for part in name.split("/") if part not in ("", ".", ".."))
        if name.endswith("/"):
            folders.add(parts)
        elif parts:
            folders.add(parts[:-1])
            # Of two with one name, unpacking leaves the later.
            entries[parts] = Entry(parts, member)
    return Contents([entries[parts] for parts in sorted(entries)], folders, encoding)


def check_unpackable(entries: list[Entry], location: str) -> None:
    """Judged from the directory alone. No member can unpack to more than is stated there."""
    for entry in entries:
        member, name = entry.info, entry.name
        if member.flag_bits & _ENCRYPTED:
            raise ArchiveFault(f"its {name} is encrypted. Unpack the archive with its password.")
        if member.compress_type not in _METHODS:
            method = _OTHER_METHODS.get(member.compress_type, f"method {member.compress_type}")
            raise ArchiveFault(
                f"its {name} is compressed with {method}, which dgm does not read. "
                "Unpack the archive, as 7-Zip can."
            )
    size = sum(entry.info.file_size for entry in entries)
    if size > max(ARCHIVE_WITHOUT_RATIO, ARCHIVE_RATIO * os.path.getsize(location)):
        raise ArchiveFault(
            f"unpacks to {size / (1024 * MIB):,.1f} GiB, over the limit of {ARCHIVE_RATIO} times "
            "its size. If you trust it, unpack it yourself."
        )


def member_blocks(location: str, info: zipfile.ZipInfo, size: int) -> Iterator[bytes]:
    """The checksum is compared as the last block is read."""
    with _explaining_damage(), _open(location).open(info) as member:
        yield from iter(partial(member.read, size), b"")


@lru_cache(maxsize=1)
def _open(location: str) -> zipfile.ZipFile:
    """Kept open, since the directory of many members is slow to read."""
    return zipfile.ZipFile(location)


def close_archive() -> None:
    _open.cache_clear()


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if getattr(error, "errno", None) not in (None, errno.EINVAL):  # the disk, not the data
            raise
        raise ArchiveFault(
            "the zip archive is damaged or cut short. Download or zip it again."
        ) from error


def _unmarked_name(member: zipfile.ZipInfo) -> bytes | None:
    """The bytes of a name beyond ASCII, if the archive does not say what encoding they are in."""
    is_known = member.flag_bits & _NAME_IS_UTF8 or member.filename != member.orig_filename
    return None if is_known or member.filename.isascii() else member.filename.encode("cp437")
