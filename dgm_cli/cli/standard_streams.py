"""What happens when a standard stream is closed, full, or has lost its reader.

A message that cannot be written is dropped, and results that cannot be written are an error.
Results that nobody reads any more are dropped too, so the job goes on to its true exit code.
A command asks for anything else with `until_reader_leaves` or `reader_required`.
"""

import errno
import io
import os
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, ClassVar

from dgm_cli.errors import StorageError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _ReaderLeftError(StorageError):
    """Unlike a `BrokenPipeError`, it can only be about standard output."""


class _BlockingStream(io.FileIO):
    def write(self, data: "ReadableBuffer") -> int:
        while (written := super().write(data)) is None:  # our parent left it non-blocking
            select.select([], [self], [])
        return written


class _Stderr(_BlockingStream):
    def write(self, data: "ReadableBuffer") -> int:
        with suppress(OSError):
            return super().write(data)
        return memoryview(data).nbytes


class _Stdout(_BlockingStream):
    needs_reader: ClassVar[bool] = False

    def write(self, data: "ReadableBuffer") -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            if self.needs_reader:
                raise _ReaderLeftError(
                    "cannot write to standard output: its reader has closed it. "
                    "Check the program that reads it."
                ) from None
            return memoryview(data).nbytes
        except OSError as error:
            reason = (
                "it is closed. Send it to a file or a pipe, or to /dev/null."
                if error.errno == errno.EBADF
                else f"{error.strerror}. Check where it goes, and the free space there."
            )
            raise StorageError(f"cannot write to standard output: {reason}") from None


def open_standard_streams() -> None:
    """Call it before any file is opened, which could take a closed stream's descriptor."""
    for descriptor in (0, 1, 2):
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(_placeholder(descriptor), True)
    # UTF-8 whatever the locale says; and a file name that is not UTF-8 goes out as it came in.
    results = io.BufferedWriter(_Stdout(1, "w", closefd=False))
    messages = io.BufferedWriter(_Stderr(2, "w", closefd=False))
    sys.stdout = io.TextIOWrapper(results, "utf-8", "surrogateescape", line_buffering=os.isatty(1))
    sys.stderr = io.TextIOWrapper(messages, "utf-8", "backslashreplace", line_buffering=True)


def _placeholder(descriptor: int) -> int:
    """Occupy a closed descriptor, the lowest free one. Using stdin or stdout must still fail."""
    if descriptor == 0:
        import socket

        # An unconnected socket, since /dev/null would read as empty when opened as /dev/stdin.
        return socket.socket(socket.AF_UNIX).detach()
    return os.open(os.devnull, os.O_RDONLY if descriptor == 1 else os.O_WRONLY)


@contextmanager
def reader_required() -> Iterator[None]:
    """Make a closed pipe an error for everything that the block prints."""
    before, _Stdout.needs_reader = _Stdout.needs_reader, True
    try:
        yield
        sys.stdout.flush()
    finally:
        _Stdout.needs_reader = before


@contextmanager
def until_reader_leaves() -> Iterator[None]:
    """End the block quietly after `| head` has had enough. Printing must be its whole job."""
    with suppress(_ReaderLeftError), reader_required():
        yield


def is_from_closed_input(error: BaseException) -> bool:
    """Whether this error, or the one behind it, came from reading a closed standard input."""
    cause = error.__cause__ or error
    if sys.stdin is not None or not isinstance(cause, OSError) or cause.filename:
        return False
    return cause.errno in (errno.EINVAL, errno.ENOTCONN)  # from the placeholder, on Linux and BSD


def flush_or_discard_results() -> None:
    """Call it after a failure, or Python retries a broken stdout as it exits, and complains."""
    try:
        sys.stdout.flush()
    except StorageError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
