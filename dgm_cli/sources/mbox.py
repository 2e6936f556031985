"""Splitting an mbox into messages, a block at a time."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO

from dgm_cli.mime.limits import MAX_MESSAGE_BYTES
from dgm_cli.mime.values import MONTHS, parse_date

_BLOCK = 1 << 20
_LONGEST_SEPARATOR = 1024

# A separator names a sender and a date. List archives write the sender as `name at host`.
_SENDER = r"\S{0,300}+(?: at \S{1,300}+)?|[^\n@]{0,300}+@[^\n]{0,300}?"
_MONTH = f"(?:{'|'.join(MONTHS)})"
_DAY = rf"(?:mon|tue|wed|thu|fri|sat|sun),? {{1,2}}(?:{_MONTH} {{1,2}}\d\d?|\d\d? {_MONTH} \d{{4}})"
_DATE = rf"(?i:{_DAY}) {{1,2}}\d\d?:\d\d.{{0,99}}+(?!.)"
_SEPARATOR = re.compile(rf"\nFrom (?:{_SENDER})[ \t]{{0,9}}(?<=\s)({_DATE})".encode())
_QUOTED_FROM = re.compile(rb"\n>(?=>*+From )")


def opens_with_separator(head: bytes) -> bool:
    return _opening_separator(head) is not None


def separator_date(message: bytes) -> float | None:
    """The date on the `From ` line that opens `message`, if it has one."""
    separator = _opening_separator(message)
    return parse_date(separator[1].decode("latin-1")) if separator else None


def split_mbox(stream: BinaryIO) -> Iterator[tuple[int, bytes | None]]:
    """Each message's first line number, and its bytes, or None if it is over the size limit.

    A message keeps its `From ` line, and loses one `>` of each quoted `>From ` and the blank line
    that closes it. Text before the first separator is a message too, so that nothing is lost.
    """
    message = _MessageBuffer(line=1)
    line = 1
    for block in _blocks(stream):
        cuts = [separator.start() for separator in _SEPARATOR.finditer(block)]
        # Each piece opens with the last byte of the one before, to show whether a line starts.
        for number, (start, stop) in enumerate(zip([0, *cuts], [*cuts, len(block)], strict=True)):
            if number:
                yield from message.finish()
                message = _MessageBuffer(line)
            piece = block[start : stop + 1]
            line += piece.count(b"\n", 1)
            message.add((_QUOTED_FROM.sub(b"\n", piece) if b">From " in piece else piece)[1:])
    yield from message.finish()


class _MessageBuffer:
    """A message being collected. BytesIO hands its buffer over, where a join would copy it."""

    def __init__(self, line: int) -> None:
        self._line = line
        self._buffer: BytesIO | None = BytesIO()

    def add(self, piece: bytes) -> None:
        if self._buffer is not None:
            self._buffer.write(piece)
            if self._buffer.tell() > MAX_MESSAGE_BYTES + len(b"\r\n"):
                self._buffer = None

    def finish(self) -> Iterator[tuple[int, bytes | None]]:
        buffer, self._buffer = self._buffer, None
        if buffer is None:
            yield self._line, None
            return
        size = buffer.tell()
        buffer.seek(max(size - 3, 0))
        tail = buffer.read()
        buffer.truncate(size - (2 if tail == b"\n\r\n" else tail.endswith(b"\n\n")))
        message = buffer.getvalue()
        if message and not message.isspace():
            yield self._line, message


def _opening_separator(head: bytes) -> re.Match[bytes] | None:
    line = head[:_LONGEST_SEPARATOR].removeprefix(BOM_UTF8).lstrip(b"\r\n")
    return _SEPARATOR.match(b"\n" + line.replace(b"\r", b"\n"))


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    """The stream in blocks that cut no separator, each led by the byte that came before it."""
    data = stream.read(_BLOCK).removeprefix(BOM_UTF8)
    bare_cr = b"\n" not in data and data.count(b"\r") > 1
    held = b"\n"
    while data:
        block = held + (data.replace(b"\r", b"\n") if bare_cr else data)
        last = block.rfind(b"\n", -_LONGEST_SEPARATOR)
        last = len(block) - 1 if last < 0 else last
        yield block[: last + 1]
        held = block[last:]
        data = stream.read(_BLOCK)
    yield held
