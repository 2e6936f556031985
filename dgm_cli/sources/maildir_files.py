"""The quick way through a Maildir's files, each of which is known to be one mail."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress

from dgm_cli.compression import is_compressed
from dgm_cli.records import SourceFile
from dgm_cli.sources.streams import BLOCK

_OPEN_AHEAD = 32  # files


def with_mail_bytes(files: Iterable[SourceFile]) -> Iterator[tuple[SourceFile, bytes | None]]:
    """Each file and its mail. None if it needs the usual reader, which also reports any fault.

    The disk is asked for the next files early, so that it works while this one is parsed.
    """
    ahead: deque[tuple[SourceFile, int | None]] = deque()
    try:
        for file in files:
            ahead.append((file, _requested(file)))
            if len(ahead) > _OPEN_AHEAD:
                yield _read_and_close(*ahead.popleft())
        while ahead:
            yield _read_and_close(*ahead.popleft())
    finally:
        for _, descriptor in ahead:
            if descriptor is not None:
                os.close(descriptor)


def _requested(file: SourceFile) -> int | None:
    """The descriptor of a small Maildir file, whose content the system has begun to fetch."""
    if not file.maildir or file.size is None or file.size > BLOCK:
        return None
    try:
        descriptor = os.open(file.location, os.O_RDONLY)
    except OSError:
        return None
    with suppress(OSError, AttributeError):  # it is only advice, and macOS takes none
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_WILLNEED)
    return descriptor


def _read_and_close(file: SourceFile, descriptor: int | None) -> tuple[SourceFile, bytes | None]:
    if descriptor is None or file.size is None:
        return file, None
    try:
        raw = os.read(descriptor, file.size + 1)
    except OSError:
        return file, None
    finally:
        os.close(descriptor)
    return file, raw if len(raw) == file.size and not is_compressed(raw) else None
