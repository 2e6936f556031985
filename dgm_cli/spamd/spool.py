"""Where a mail waits for its verdict: a small one in memory, a large one in a temporary file."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import ClassVar

from dgm_cli.mime.limits import MAX_MESSAGE_BYTES, TOO_LARGE
from dgm_cli.spamd.protocol import RequestError, Status

BLOCK = 64 << 10
_MOST_IN_MEMORY = 128 << 10  # bytes
_MOST_IN_ALL = 4 * MAX_MESSAGE_BYTES  # of one worker's mails


def check_size(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise RequestError(Status.EX_DATAERR, TOO_LARGE)


class Spool:
    _bytes_in_all: ClassVar[int] = 0

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY)  # noqa: SIM115
        self._size = 0

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *failure: object) -> None:
        Spool._bytes_in_all -= self._size
        with suppress(OSError):  # a write that failed is tried again here
            self._file.close()

    @property
    def is_large(self) -> bool:
        return self._size > _MOST_IN_MEMORY

    def write(self, block: bytes) -> None:
        self._size += len(block)
        Spool._bytes_in_all += len(block)
        check_size(self._size)
        if self.is_large and Spool._bytes_in_all > _MOST_IN_ALL:
            raise RequestError(
                Status.EX_TEMPFAIL,
                f"{_MOST_IN_ALL >> 30} GiB of large mail is waiting already. Send it again later.",
            )
        try:
            self._file.write(block)
        except OSError as error:
            raise RequestError(
                Status.EX_IOERR,
                f"cannot keep the mail in a temporary file: {error.strerror}. "
                "Set TMPDIR to a folder with more room.",
            ) from error

    def read(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    def move_to_file(self) -> None:
        """So that a child process can share it. The methods below need that."""
        self._file.rollover()
        self._file.flush()

    def become_standard_input(self) -> None:
        os.dup2(self._file.fileno(), 0)
        os.lseek(0, 0, os.SEEK_SET)

    def overwrite(self, content: bytes) -> None:
        with open(self._file.fileno(), "wb", closefd=False) as file:
            file.seek(0)
            file.write(content)
            file.truncate()

    def blocks(self) -> Iterator[bytes]:
        position = 0
        while block := os.pread(self._file.fileno(), BLOCK, position):
            position += len(block)
            yield block
