"""The bytes of a file or a pipe, decompressed, with the first of them open to inspection."""

import io
import os
import select
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

from dgm_cli.compression import DamagedError, is_compressed, plain_blocks
from dgm_cli.errors import StorageError
from dgm_cli.records import STDIN, SourceFile
from dgm_cli.sources.limits import MIB, SPOOL_LIMIT, FileFault
from dgm_cli.sources.listing import Member

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BLOCK = MIB
_REFILL_SECONDS = 0.002  # a busy writer refills a pipe within this many seconds


class ByteStream(io.RawIOBase):
    """Bytes in blocks. `head`, the first block, can be looked at without being used up."""

    def __init__(
        self,
        head: bytes,
        next_block: Callable[[], bytes],
        pipe: "OpenFile | None" = None,
        descriptor: int | None = None,
    ) -> None:
        self.head = head
        self.pipe = pipe  # if the next block may be long in coming
        self._descriptor = descriptor  # if the bytes are those of a file on disk
        self._next_block = next_block
        self._unread = memoryview(head)

    def blocks(self) -> Iterator[bytes]:
        if self.head:
            yield self.head
            yield from iter(self._next_block, b"")

    def whole(self, limit: int) -> bytes | None:
        """Everything, or None if that is more than `limit` bytes."""
        content = io.BytesIO()
        for block in self.blocks():
            content.write(block)
            if content.tell() > limit:
                return None
        return content.getvalue()

    @contextmanager
    def whole_file(self) -> Iterator[BinaryIO]:
        """For a format whose index is at its end. What is not on disk goes to a temporary file."""
        if self._descriptor is not None:
            with open(self._descriptor, "rb", closefd=False) as file:
                yield file
            return
        import tempfile

        with tempfile.TemporaryFile(buffering=0) as copy:
            for block in self.blocks():
                _spool(block, copy)
            yield copy

    @staticmethod
    def of_file(file: BinaryIO) -> "ByteStream":
        """From its start."""
        size = os.lseek(file.fileno(), 0, os.SEEK_END)
        os.lseek(file.fileno(), 0, os.SEEK_SET)
        return OpenFile(file.fileno(), size).stream(patience=0.0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if not self._unread:
            self._unread = memoryview(self._next_block())
        target = memoryview(buffer)
        size = min(len(target), len(self._unread))
        target[:size] = self._unread[:size]
        self._unread = self._unread[size:]
        return size


class OpenFile:
    """A descriptor, and how many bytes have been taken from it."""

    def __init__(self, descriptor: int, size: int | None) -> None:
        self.taken = 0
        self._descriptor = descriptor
        self._size = size
        self._ended = False

    def stream(self, patience: float) -> ByteStream:
        """A pipe gets `patience` seconds after its first line to show what it holds."""
        if self._size is None:
            stream = ByteStream(self._pipe_head(patience), self._pipe_block, pipe=self)
        else:
            stream = ByteStream(self._file_block(), self._file_block, descriptor=self._descriptor)
        return _decompressed(stream) if is_compressed(stream.head) else stream

    def is_idle(self, seconds: float) -> bool:
        """Whether the next read would have to wait longer than this."""
        return not select.select([self._descriptor], [], [], seconds)[0]

    def _read(self, size: int) -> bytes:
        # A terminal would wait again after its end of input.
        block = b"" if self._ended else os.read(self._descriptor, size)
        self._ended = not block
        self.taken += len(block)
        return block

    def _file_block(self) -> bytes:
        """Asking for much more than a small file holds would cost more than reading it."""
        left = (self._size or 0) - self.taken
        return self._read(min(left + 4096, BLOCK) if left >= 0 else BLOCK)

    def _pipe_block(self, size: int = BLOCK) -> bytes:
        """Wait for something, then take all that is waiting."""
        block = bytearray()
        select.select([self._descriptor], [], [])  # it may have been left non-blocking
        deadline = time.monotonic() + 50 * _REFILL_SECONDS
        while True:
            block += self._read(size - len(block))
            if (
                self._ended
                or len(block) == size
                or time.monotonic() > deadline
                or self.is_idle(_REFILL_SECONDS)
            ):
                return bytes(block)

    def _pipe_head(self, patience: float) -> bytes:
        head = b""
        while not (self._ended or len(head) == BLOCK or b"\n" in head):
            head += self._pipe_block(BLOCK - len(head))
        deadline = time.monotonic() + patience
        while not self._ended and len(head) < BLOCK:
            left = deadline - time.monotonic()
            if left <= 0 or self.is_idle(left):
                break
            head += self._pipe_block(BLOCK - len(head))
        return head


class OpenMember:
    """A file in a zip archive, and how many bytes have been unpacked from it."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.taken = 0
        self._blocks = blocks

    def stream(self, patience: float) -> ByteStream:
        stream = ByteStream(self._block(), self._block)
        return _decompressed(stream) if is_compressed(stream.head) else stream

    def _block(self) -> bytes:
        block = next(self._blocks, b"")
        self.taken += len(block)
        return block


@contextmanager
def opened(file: SourceFile) -> Iterator[OpenFile | OpenMember]:
    if isinstance(file.source, Member):
        from dgm_cli.sources.zip_files import member_blocks

        blocks = member_blocks(file.source.location, file.source.entry, BLOCK)
        try:
            yield OpenMember(blocks)
        except FileFault:
            deque(blocks, maxlen=0)  # if damage is the cause, the checksum at the end shows it
            raise
        return
    descriptor = os.dup(0) if file.path == STDIN else os.open(file.location, os.O_RDONLY)
    try:
        yield OpenFile(descriptor, file.size)
    finally:
        os.close(descriptor)


def unpacked(file: BinaryIO) -> BinaryIO:
    """What a file that has not been read yet holds, decompressed if need be."""
    return io.BufferedReader(OpenFile(file.fileno(), None).stream(patience=0.0))


def _spool(block: bytes, copy: BinaryIO) -> None:
    if copy.tell() + len(block) > SPOOL_LIMIT:
        raise FileFault(
            f"is over the limit of {SPOOL_LIMIT >> 30} GiB for a temporary copy. "
            "Save it as a file of its own, and name that."
        )
    try:
        while block:
            block = block[copy.write(block) :]
    except OSError as error:
        raise StorageError(
            f"cannot make a temporary copy of the input: {error.strerror}. "
            "Set TMPDIR to a folder with more room, or name the file itself."
        ) from error


def _decompressed(packed: ByteStream) -> ByteStream:
    blocks = plain_blocks(io.BufferedReader(packed), packed.head, BLOCK)

    def next_block() -> bytes:
        try:
            return next(blocks, b"")
        except DamagedError as error:
            raise FileFault(str(error)) from error

    return ByteStream(next_block(), next_block)
