"""Splitting an mbox into messages, a block at a time."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO

from dgm_cli.mime.headers import FIELD_NAME
from dgm_cli.mime.limits import MAX_MESSAGE_BYTES
from dgm_cli.mime.values import MONTHS, parse_date
from dgm_cli.sources.content_length import Offset, Piece, whole_messages
from dgm_cli.sources.header_names import EVERYDAY_NAMES, TECHNICAL_NAMES

_BLOCK = 1 << 20
_LONGEST_SEPARATOR = 1024
_HEADERS_AWAITED = 1 << 16  # bytes of the headers that show whether a bare `From ` is a separator

# A separator names a sender and a date. List archives write the sender as `name at host`.
_SENDER = r"\S{0,300}+(?: at \S{1,300}+)?|[^\n@]{0,300}+@[^\n]{0,300}?"
_MONTH = f"(?:{'|'.join(MONTHS)})"
_DAY = rf"(?:mon|tue|wed|thu|fri|sat|sun),? {{1,2}}(?:{_MONTH} {{1,2}}\d\d?|\d\d? {_MONTH} \d{{4}})"
_DATE = rf"(?i:{_DAY}) {{1,2}}\d\d?:\d\d.{{0,99}}+(?!.)"
_DATED = rf"(?:{_SENDER})[ \t]{{0,9}}(?<=\s)(?P<date>{_DATE})"
# Thunderbird may name neither. Text can have such a line too, but no mail headers after it.
_BARE = rf"-?[ \t]{{0,9}}\r?(?=\n(?P<headers>(?:(?:{FIELD_NAME}:|[ \t]).*+\n)*+))"
_SEPARATOR = re.compile(rf"\nFrom (?:{_BARE}|{_DATED})".encode())
_UNFINISHED_BARE = re.compile(rf"\nFrom {_BARE}\n(?P=headers).*+\Z".encode())
_HEADER_NAME = re.compile(rf"(?m)^({FIELD_NAME}):")
_QUOTED_FROM = re.compile(rb"\n>(?=>*+From )")


def opens_with_separator(head: bytes) -> bool:
    return _opening_separator(head) is not None


def separator_date(message: bytes) -> float | None:
    """The date on the `From ` line that opens `message`, if it has one."""
    separator = _opening_separator(message)
    date = separator["date"] if separator else None
    return parse_date(date.decode("latin-1")) if date else None


def split_mbox(stream: BinaryIO) -> Iterator[tuple[int, bytes | None]]:
    """Each message's first line number, and its bytes, or None if it is over the size limit.

    A message keeps its `From ` line, and loses one `>` of each quoted `>From ` and the blank line
    that closes it. Text before the first separator is a message too, so that nothing is lost.
    """
    return whole_messages(_pieces(stream))


def _pieces(stream: BinaryIO) -> Iterator[Piece]:
    line, offset = 1, Offset(0, 0)
    piece = _PieceBuffer(line, offset)
    for block in _blocks(stream):
        cuts = [found.start() for found in _SEPARATOR.finditer(block) if _is_separator(found)]
        for number, (start, stop) in enumerate(zip([0, *cuts], [*cuts, len(block)], strict=True)):
            if number:
                yield from piece.finish(offset)
                piece = _PieceBuffer(line, offset)
            text = block[start + 1 : stop + 1]
            line, offset = line + text.count(b"\n"), offset.after(text)
            if b">From " in text:  # the byte before it shows whether a line starts
                text = _QUOTED_FROM.sub(b"\n", block[start : stop + 1])[1:]
            piece.add(text)
    yield from piece.finish(offset)


class _PieceBuffer:
    """A piece being collected. BytesIO hands its buffer over, where a join would copy it."""

    def __init__(self, line: int, start: Offset) -> None:
        self._line = line
        self._start = start
        self._buffer: BytesIO | None = BytesIO()

    def add(self, text: bytes) -> None:
        if self._buffer is not None:
            self._buffer.write(text)
            if self._buffer.tell() > MAX_MESSAGE_BYTES + len(b"\r\n"):
                self._buffer = None

    def finish(self, end: Offset) -> Iterator[Piece]:
        buffer, self._buffer = self._buffer, None
        if buffer is None:
            yield Piece(self._line, None, b"", self._start, end)
            return
        size = buffer.tell()
        buffer.seek(max(size - 3, 0))
        tail = buffer.read()
        closing = b"\r\n" if tail == b"\n\r\n" else b"\n" if tail.endswith(b"\n\n") else b""
        buffer.truncate(size - len(closing))
        text = buffer.getvalue()
        if text and not text.isspace():
            yield Piece(self._line, text, closing, self._start, end)


def _is_separator(candidate: re.Match[bytes]) -> bool:
    if candidate["date"]:
        return True
    headers = candidate["headers"][:_HEADERS_AWAITED].decode("latin-1")
    names = set(_HEADER_NAME.findall(headers.lower()))
    return bool(names & TECHNICAL_NAMES) or ("from" in names and len(names & EVERYDAY_NAMES) > 1)


def _opening_separator(head: bytes) -> re.Match[bytes] | None:
    head = head[:_HEADERS_AWAITED].removeprefix(BOM_UTF8).lstrip(b"\r\n")
    if not head.startswith(b"From "):
        return None
    if b"\r" in head:
        head = head.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    found = _SEPARATOR.match(b"\n" + head)
    return found if found and _is_separator(found) else None


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    """The stream in blocks that cut no separator, each led by the byte that came before it."""
    data = stream.read(_BLOCK).removeprefix(BOM_UTF8)
    bare_cr = b"\n" not in data and data.count(b"\r") > 1
    held = b"\n"
    while data:
        block = held + (data.replace(b"\r", b"\n") if bare_cr else data)
        bare = _UNFINISHED_BARE.search(block, max(0, len(block) - _HEADERS_AWAITED))
        last = bare.start() if bare else block.rfind(b"\n", -_LONGEST_SEPARATOR)
        last = len(block) - 1 if last < 0 else last
        yield block[: last + 1]
        held = block[last:]
        data = stream.read(_BLOCK)
    yield held
