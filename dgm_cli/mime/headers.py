"""Where a message's header fields lie, and what they hold."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import NamedTuple

from dgm_cli.kernels.characters import CharacterClass
from dgm_cli.mime.limits import HEADER_BYTES, LINES, Usage

_NAME = CharacterClass("[!-9;-~]")
_BLANK = CharacterClass("[ \t]")
FIELD_NAME = f"{_NAME.pattern}++"
FIELD_VALUE = r".*+(?:\n[ \t].*+)*+"  # with its folded lines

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


class Headers:
    """Fields by lower-cased name. Values are still folded and encoded, a character to a byte."""

    def __init__(self, values: dict[str, list[str]], stray_text: str, body: int) -> None:
        self.values = values
        self.stray_text = stray_text  # lines among the fields that belong to none
        self.body = body

    def first(self, name: str) -> str:
        found = self.values.get(name)
        return found[0] if found else ""

    def with_values(self, values: dict[str, list[str]]) -> "Headers":
        return Headers(values, self.stray_text, self.body)


def header_block(raw: bytes) -> HeaderBlock:
    raw = with_line_feeds(raw)
    start = skip_envelope(raw, 0, len(raw))
    return HeaderBlock(start, *_blank_line(raw, start, len(raw)))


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
    end, body = _blank_line(raw, start, min(stop, start + 2 * HEADER_BYTES.most))
    usage.add(HEADER_BYTES, end - start)
    if usage.is_worth_counting:
        usage.add(LINES, raw.count(b"\n", start, end))
    block = raw[start:end].decode("latin-1")
    if block and block[-1] != "\n":
        block += "\n"

    values: dict[str, list[str]] = {}
    latest = [""]  # the values under the name that was read last
    loose: list[str] = []  # the lines since then, which are no fields
    strays: list[str] = []
    at = 0
    while at < len(block):
        line_end = _folded_line_end(block, at)
        name_end = _NAME.run_end(block, at)
        colon = _BLANK.run_end(block, name_end)
        if name_end > at and block[colon] == ":":
            if loose:
                _place_loose_lines(loose, latest, strays)
            latest = values.setdefault(block[at:name_end].lower(), [])
            latest.append(_unpadded(block, colon + 1, line_end))
        else:
            loose.append(block[at:line_end])
        at = line_end + 1

    # Lines after the last field are a body that lacks its blank line.
    fields_end = start + len(block)
    while loose and not _ends_with_parameter(latest[-1], loose):
        body = fields_end = fields_end - len(loose.pop()) - 1
    _place_loose_lines(loose, latest, strays)
    return Headers(values, "\n".join(strays), body)


def _blank_line(raw: bytes, start: int, stop: int) -> tuple[int, int]:
    """Where the first one starts and ends. Without one, both are at `stop`."""
    if blank := _EMPTY_BLOCK.match(raw, start, stop):
        return start, blank.end()
    if blank := _BLANK_LINE.search(raw, start, stop):
        return blank.start() + 1, blank.end()
    return stop, stop


def _folded_line_end(block: str, at: int) -> int:
    end = block.find("\n", at)
    while end + 1 < len(block) and block[end + 1] in " \t":
        end = block.find("\n", end + 1)
    return end


def _unpadded(block: str, start: int, end: int) -> str:
    start = _BLANK.run_end(block, start)
    while end > start and block[end - 1] in " \t\r":
        end -= 1
    return block[start:end]


def _place_loose_lines(loose: list[str], latest: list[str], strays: list[str]) -> None:
    """Move each to the latest value, if that awaits it, or else to the strays."""
    for line in loose:
        if _awaits_parameter(latest[-1], line):
            latest[-1] += line.rstrip(" \t\r")
        else:
            strays.append(line)
    loose.clear()


def _ends_lines_with_cr(raw: bytes) -> bool:
    if b"\r" not in raw:
        return False
    start = skip_envelope(raw, 0, len(raw))
    feed = raw.find(b"\n", start)
    if feed < 0:
        return True
    blank = raw.find(b"\r\r", start, feed)
    return blank >= 0 and not _EMPTY_BLOCK.match(raw, blank)  # CR CR LF is CRLF converted twice


def _ends_with_parameter(value: str, loose: list[str]) -> bool:
    before = loose[-2].rstrip(" \t\r") if len(loose) > 1 else value
    return _awaits_parameter(before, loose[-1])


def _awaits_parameter(value: str, line: str) -> bool:
    """Whether `line` is a parameter of `value` that was folded without its indent."""
    return value.endswith(";") and len(value) < 1000 and "=" in line
