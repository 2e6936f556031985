"""One client's connection: reading its request within the limits, and sending the reply.

asyncio's socket calls do not yield while they can go on, so a long transfer gives the other clients
their turn with `sleep(0)`.
"""

import asyncio
import os
import socket
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from dgm_cli.spamd.protocol import Request, RequestError, Status, malformed
from dgm_cli.spamd.spool import BLOCK, Spool, check_size

_MOST_HEAD_BYTES = 16 << 10
_HALF_CLOSE_SECONDS = 0.5
_LINGER_SECONDS = 2


class Connection:
    def __init__(self, client: socket.socket) -> None:
        self._socket = client
        self._loop = asyncio.get_running_loop()
        self._unread = b""  # received, and not yet used
        self._head_bytes = self._received_bytes = 0
        self._has_ended = False  # whether the client has shut down its side

    async def read_request(self) -> Request | None:
        """None if the client left without a word, as a check of the port does."""
        self._unread = await self._read()
        if not self._unread:
            return None
        request = Request.opened_by(await self._read_line())
        while request.has_headers and (line := await self._read_line()):
            request.add_header(line)
        return request

    async def read_mail(self, request: Request, spool: Spool) -> None:
        check_size(request.length or 0)
        inflater = _Inflater() if request.is_compressed else None
        size = 0
        while size != request.length and (block := await self._read()):
            if request.length is not None:
                wanted = request.length - size
                block, self._unread = block[:wanted], block[wanted:]
            size += len(block)
            check_size(size)
            for piece in inflater.inflate(block) if inflater else (block,):
                spool.write(piece)
                if spool.is_large:
                    await asyncio.sleep(0)
        if request.length is not None:
            await self._check_length(request, size)
        if inflater:
            inflater.finish()

    async def send(self, reply: Iterable[bytes]) -> None:
        for number, block in enumerate(reply):
            if number:
                await asyncio.sleep(0)
            await self._loop.sock_sendall(self._socket, block)

    async def finish(self) -> None:
        """Closing with input unread would reset the connection, and could lose the reply."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            if not self._has_ended:
                async with asyncio.timeout(_LINGER_SECONDS):
                    while await self._read():
                        pass

    async def _check_length(self, request: Request, size: int) -> None:
        """After too low a length, a part of the mail would be given back in place of the whole."""
        claim = f"the Content-length is {request.length:,}"
        if size != request.length:
            raise malformed(f"{claim}, but the mail ended after {size:,} bytes")
        surplus = b""
        if request.keeps_mail:
            with suppress(TimeoutError):  # a client should shut down its side now, but not all do
                async with asyncio.timeout(_HALF_CLOSE_SECONDS):
                    surplus = await self._read()
        else:
            with suppress(BlockingIOError):
                surplus = self._unread or self._socket.recv(BLOCK)
                self._has_ended = not surplus
            surplus = surplus.removeprefix(b"\r\n")  # spamd lets this pass too
        if surplus:
            raise malformed(f"{claim}, but the mail is longer")

    async def _read_line(self) -> str:
        line = b""
        while not line.endswith(b"\n"):
            block = await self._read()
            if not block:
                raise malformed("the request ended before the blank line after its headers")
            part, ending, self._unread = block.partition(b"\n")
            line += part + ending
            self._head_bytes += len(part + ending)
            if self._head_bytes > _MOST_HEAD_BYTES:
                raise malformed(f"the request has over {_MOST_HEAD_BYTES >> 10} KiB of headers")
        return os.fsdecode(line.rstrip(b"\r\n"))  # since a user's name is a folder's

    async def _read(self) -> bytes:
        """The next bytes, or none at the end."""
        if self._unread:
            block, self._unread = self._unread, b""
            return block
        if self._received_bytes > BLOCK:
            await asyncio.sleep(0)
        block = await self._loop.sock_recv(self._socket, BLOCK)
        self._received_bytes += len(block)
        self._has_ended = not block
        return block


class _Inflater:
    """Unpacks what `spamc -z` sends, in blocks, since a few bytes may stand for a gigabyte."""

    def __init__(self) -> None:
        self._stream = zlib.decompressobj()

    def inflate(self, packed: bytes) -> Iterator[bytes]:
        try:
            while block := self._stream.decompress(packed, BLOCK):
                yield block
                packed = self._stream.unconsumed_tail
        except zlib.error:
            raise _damaged_stream() from None
        if self._stream.unused_data:
            raise _damaged_stream()

    def finish(self) -> None:
        if not self._stream.eof:
            raise _damaged_stream()


def _damaged_stream() -> RequestError:
    return RequestError(
        Status.EX_DATAERR, "the mail is not one whole zlib stream. Check the client."
    )
