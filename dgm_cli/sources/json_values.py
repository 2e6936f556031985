"""The values of JSON Lines and of JSON arrays, both streamed."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from dgm_cli.sources.decoding import whole_lines
from dgm_cli.sources.json_text import items, members
from dgm_cli.sources.limits import RECORD_LIMIT, FileFault, oversized
from dgm_cli.sources.rows import Place

# Numbers stay as they were written. NaN, which pandas writes for a missing value, is blank.
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda _: None, strict=False
)
_COMMENT = r"(?://|```)[^\n]*+"
_OPENING = re.compile(rf"(?:\s++|{_COMMENT})*+")
_BETWEEN = re.compile(rf"(?:[\s,]++|{_COMMENT}\n)*+")

Value = tuple[Place, Any, str]  # where it is, what it is, and its text


class InvalidLine(NamedTuple):
    reason: str


def first_object(text: str) -> dict[str, Any] | None:
    """The object that opens the text, or its array; None if none does."""
    start = _skip(_OPENING, text, 0)
    start = _skip(_OPENING, text, start + text.startswith("[", start))
    try:
        return _DECODER.raw_decode(text, start)[0] if text.startswith("{", start) else None
    except (ValueError, RecursionError):
        return None


def read_values(
    pieces: Iterator[str], rows_key: Callable[[dict[str, Any]], str | None]
) -> Iterator[list[Value]]:
    """`rows_key` says where a lone object holds its rows, as in `{"count": 2, "data": [...]}`."""
    first = next(pieces, "")
    if _OPENING.fullmatch(first):  # a piece ends with a line, and an array may be the next one
        first += next(pieces, "")
    start = _skip(_OPENING, first, 0)
    opening_lines = first[start:].split("\n", 3)[:3]
    spread_out = opening_lines[0].rstrip().endswith(("{", "[", ",", ":")) and not any(
        line.startswith("{") and line.rstrip().endswith("}") for line in opening_lines[1:]
    )
    pieces = chain([first], pieces)
    in_array = first.startswith("[", start)
    parts = _streamed_values(pieces) if in_array or spread_out else _values_by_line(pieces)
    has_records = in_array
    for part in parts:
        has_records |= len(part) > 1
        if part and not has_records:
            place, value, text = part[0]
            if isinstance(value, dict) and (key := rows_key(value)) is not None:
                part = _unwrapped(place, value[key], {k: v for k, v, _ in members(text)}[key])
            else:
                has_records = True  # so a last line that arrives alone is a record too
        yield part


def _unwrapped(place: Place, rows: list[Any], text: str) -> list[Value]:
    return [
        (f"{place}#{number}" if number > 1 else place, row, text[span])
        for number, (row, (_, span)) in enumerate(zip(rows, items(text), strict=True), 1)
    ]


def _values_by_line(pieces: Iterable[str]) -> Iterator[list[Value]]:
    number = 0
    for lines in whole_lines(pieces):
        values: list[Value] = []
        for line in map(str.strip, lines):
            number += 1
            if line and not line.startswith(("//", "```")):
                values.append((number, *_parse_line(line)))
        yield values


def _parse_line(written: str) -> tuple[Any, str]:
    """A comma may trail the object, or its last member."""
    line = written.removesuffix(",")
    if line.endswith((",}", ", }")):
        line = line[: line.rindex(",")] + "}"
    try:
        return _DECODER.decode(line), line.rstrip()
    except (json.JSONDecodeError, RecursionError) as error:
        return InvalidLine(_explain(error)), written


def _streamed_values(pieces: Iterator[str]) -> Iterator[list[Value]]:
    """The values of arrays, or values that follow one another, each with its line number.

    The standard library parses each value. ijson gives no line numbers, and refuses `NaN`.
    """
    text, line, on_line = "", 1, 0
    in_array = ended = False
    while not ended:
        text, ended = _extend(text, pieces, line)
        values: list[Value] = []
        position = 0
        while True:
            start = _skip(_OPENING if ended and not in_array else _BETWEEN, text, position)
            if breaks := text.count("\n", position, start):
                line, on_line = line + breaks, 0
            position = start
            if position == len(text):
                break
            if text[position] == ("]" if in_array else "["):
                in_array, position = not in_array, position + 1
                continue
            try:
                value, end = _DECODER.raw_decode(text, position)
            except (json.JSONDecodeError, RecursionError) as error:
                if not ended and _may_be_cut_short(error, text):
                    break
                yield values
                raise FileFault(_explain(error), line) from None
            if end == len(text) and not ended and text[-1] not in '}]"':
                break
            on_line += 1
            values.append((f"{line}#{on_line}" if on_line > 1 else line, value, text[position:end]))
            if breaks := text.count("\n", position, end):
                line, on_line = line + breaks, 0
            position = end
        text = text[position:]
        yield values
    if in_array:
        raise FileFault("its JSON array is never closed, so it may be cut short. Export it again.")


def _extend(text: str, pieces: Iterator[str], line: int) -> tuple[str, bool]:
    """Add more text, and say whether that was the end. Doubling keeps reparsing linear."""
    if len(text) > RECORD_LIMIT:
        raise oversized("the JSON value", line)
    parts, size = [text], len(text)
    for piece in pieces:
        parts.append(piece)
        size += len(piece)
        if size >= min(2 * len(text), RECORD_LIMIT + 1):
            return "".join(parts), False
    return "".join(parts), True


def _may_be_cut_short(error: Exception, text: str) -> bool:
    return isinstance(error, json.JSONDecodeError) and (
        error.msg.startswith("Unterminated") or "\n" not in text[error.pos :].rstrip()
    )


def _explain(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        why = error.msg.removesuffix(" at").removesuffix(" starting")
        return f"is not valid JSON ({why[0].lower()}{why[1:]}). Mend or remove it."
    return "is JSON nested too deeply to read. Flatten it."


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
