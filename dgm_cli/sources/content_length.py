"""Putting a message of an mbox together again, where its Content-Length shows that it was cut.

The mboxcl2 format quotes no `From ` line, so a body may hold what looks like a separator. In other
mboxes the header is often stale or the sender's, so it counts only if it ends a piece exactly.
"""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from dgm_cli.mime.headers import header_block
from dgm_cli.mime.limits import MAX_MESSAGE_BYTES

_CONTENT_LENGTH = re.compile(rb"\n(?i:content-length):[ \t]*+(\d{1,20}+)[ \t\r]*+(?=\n)")
_MOST_PIECES = 10_000  # of one message; this and its size limit bound what is read ahead
_CLOSING_BYTES = 2  # the line ends between a body and the next separator


class Offset(NamedTuple):
    """A place in an mbox, counted in two ways: a copy may have been given CRLF line ends."""

    as_stored: int
    without_returns: int

    def after(self, data: bytes) -> "Offset":
        returns = data.count(b"\r") if b"\r" in data else 0
        return Offset(self.as_stored + len(data), self.without_returns + len(data) - returns)


class Piece(NamedTuple):
    """What lies between one separator and the next."""

    line: int
    text: bytes | None  # None if it is over the size limit
    closing: bytes  # the blank line after `text`, if there is one
    start: Offset
    end: Offset


def whole_messages(pieces: Iterator[Piece]) -> Iterator[tuple[int, bytes | None]]:
    """Each message's first line number, and its bytes, or None if it is over the size limit."""
    ahead: deque[Piece] = deque()
    while ahead or _read_ahead(ahead, pieces):
        line, count = ahead[0].line, _pieces_in_message(ahead, pieces)
        yield line, _joined([ahead.popleft() for _ in range(count)])


def _read_ahead(ahead: deque[Piece], pieces: Iterator[Piece]) -> bool:
    piece = next(pieces, None) if len(ahead) < _MOST_PIECES else None
    if piece:
        ahead.append(piece)
    return piece is not None


def _pieces_in_message(ahead: deque[Piece], pieces: Iterator[Piece]) -> int:
    """How many pieces make up the message that opens `ahead`. It reads as many as that takes."""
    text = ahead[0].text or b""
    head = text[: header_block(text).body]
    # A store adds its header after the sender's.
    lengths = _CONTENT_LENGTH.findall(head)
    if not lengths or (length := int(lengths[-1])) > MAX_MESSAGE_BYTES:
        return 1
    for way, body in enumerate(ahead[0].start.after(head)):
        end = body + length
        while ahead[-1].end[way] < end and _read_ahead(ahead, pieces):
            pass
        last = bisect_left(ahead, end, key=lambda piece: piece.end[way])
        if last < len(ahead) and ahead[last].end[way] - end <= _CLOSING_BYTES:
            return last + 1
    return 1


def _joined(pieces: list[Piece]) -> bytes | None:
    if len(pieces) == 1:
        return pieces[0].text
    if pieces[-1].end.as_stored - pieces[0].start.as_stored > MAX_MESSAGE_BYTES:
        return None
    parts = [part for piece in pieces for part in (piece.text or b"", piece.closing)]
    return b"".join(parts[:-1])
