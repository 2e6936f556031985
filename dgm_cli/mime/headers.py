"""Where a message's header fields lie, and what they hold."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import NamedTuple

from dgm_cli.kernels.fields import FIELD_NAME, FIELD_VALUE, split_fields
from dgm_cli.mime.limits import HEADER_BYTES, LINES, Usage

_ENVELOPE = re.compile(rb">?From (?![ \t]*+:)[^\r\n]*+\r*+\n?")
_BLANK_LINE = re.compile(rb"\n\r*+\n")
_EMPTY_BLOCK = re.compile(rb"\r*+\n")
_FIELD_SPAN = re.compile(rf"(?m)^({FIELD_NAME})[ \t]*+:{FIELD_VALUE}\n?".encode())


class HeaderBlock(NamedTuple):
    """Offsets into a message. As for a delivery agent, only a blank line ends the block."""

    start: int  # past any byte order mark and mbox `From ` line
    end: int  # where the blank line starts, else the end of the message
    body: int  # past the blank line


class FieldSpan(NamedTuple):
    """The bytes of one field, with its folded lines and its last line ending."""

    name: str  # in lower case
    start: int
    end: int


class Headers(NamedTuple):
    """Fields by lower-cased name. Values are still folded and encoded, a character to a byte."""

    values: dict[str, list[str]]
    stray_text: str  # lines among the fields that belong to none
    body: int

    def first(self, name: str) -> str:
        found = self.values.get(name)
        return found[0] if found else ""


def header_block(raw: bytes) -> HeaderBlock:
    raw = with_line_feeds(raw)
    return _block_at(raw, skip_envelope(raw, 0, len(raw)), len(raw))


def field_spans(raw: bytes, block: HeaderBlock) -> Iterator[FieldSpan]:
    for field in _FIELD_SPAN.finditer(with_line_feeds(raw)[block.start : block.end]):
        name = field[1].decode().lower()
        yield FieldSpan(name, block.start + field.start(), block.start + field.end())


def line_ending(raw: bytes) -> bytes:
    """What ends the header lines. The `From ` line is no guide: another program wrote it."""
    if _ends_lines_with_cr(raw):
        return b"\r"
    first = raw.find(b"\n", skip_envelope(raw, 0, len(raw)))
    return b"\r\n" if first > 0 and raw[first - 1] == ord("\r") else b"\n"


def with_line_feeds(raw: bytes) -> bytes:
    """The message with the same offsets, and LF for CR if a bare CR is what ends its lines."""
    return raw.replace(b"\r", b"\n") if _ends_lines_with_cr(raw) else raw


def skip_envelope(raw: bytes, start: int, stop: int) -> int:
    """Where the fields of the message at `start` begin."""
    if raw.startswith(BOM_UTF8, start, stop):
        start += len(BOM_UTF8)
    envelope = _ENVELOPE.match(raw, start, stop)
    return envelope.end() if envelope else start


def read_headers(raw: bytes, start: int, stop: int, usage: Usage) -> Headers:
    """The fields that open `raw[start:stop]`, whose lines end in LF or CRLF."""
    # Looking further would only put off the refusal.
    _, end, body = _block_at(raw, start, min(stop, start + 2 * HEADER_BYTES.most))
    usage.add(HEADER_BYTES, end - start)
    if usage.is_worth_counting:
        usage.add(LINES, raw.count(b"\n", start, end))
    block = raw[start:end].decode("latin-1")
    if block and block[-1] != "\n":
        block += "\n"
    lines = split_fields(block)

    # Lines after the last field are a body that lacks its blank line.
    fields_end = start + len(block)
    while lines and not lines[-1][0] and not _continues_a_field(lines):
        body = fields_end = fields_end - len(lines.pop()[1]) - 1

    values: dict[str, list[str]] = {}
    strays = []
    latest = [""]
    for name, value in lines:
        if name:
            latest = values.setdefault(name, [])
            latest.append(value)
        elif _awaits_parameter(latest[-1], value):
            latest[-1] += value.rstrip(" \t\r")
        else:
            strays.append(value)
    return Headers(values, "\n".join(strays), body)


def _block_at(raw: bytes, start: int, stop: int) -> HeaderBlock:
    if blank := _EMPTY_BLOCK.match(raw, start, stop):
        return HeaderBlock(start, start, blank.end())
    if blank := _BLANK_LINE.search(raw, start, stop):
        return HeaderBlock(start, blank.start() + 1, blank.end())
    return HeaderBlock(start, stop, stop)


def _ends_lines_with_cr(raw: bytes) -> bool:
    if b"\r" not in raw:
        return False
    start = skip_envelope(raw, 0, len(raw))
    feed = raw.find(b"\n", start)
    if feed < 0:
        return True
    blank = raw.find(b"\r\r", start, feed)
    return blank >= 0 and not _EMPTY_BLOCK.match(raw, blank)  # CR CR LF is CRLF converted twice


def _continues_a_field(lines: list[tuple[str, str]]) -> bool:
    return len(lines) > 1 and _awaits_parameter(lines[-2][1].rstrip(" \t\r"), lines[-1][1])


def _awaits_parameter(value: str, line: str) -> bool:
    """Whether `line` is a parameter of `value` that was folded without its indent."""
    return value.endswith(";") and len(value) < 1000 and "=" in line
