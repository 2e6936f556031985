"""Rows from JSON Lines and from JSON arrays, both streamed."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from dgm_cli.records import SourceFile, Unreadable
from dgm_cli.sources.batches import BATCH_CELLS, Batch, ready
from dgm_cli.sources.decoding import Note, whole_lines
from dgm_cli.sources.headers import text_names
from dgm_cli.sources.limits import RECORD_LIMIT, FileFault, oversized
from dgm_cli.sources.names import column_name, valid_text
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.rows import BadRow, Place, Row, Sheet
from dgm_cli.sources.sheets import batches_of, describe_sheet

# Numbers stay as they were written. NaN, which pandas writes for a missing value, is blank.
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda _: None, strict=False
)
_COMMENT = r"(?://|```)[^\n]*+"
_OPENING = re.compile(rf"(?:\s++|{_COMMENT})*+")
_BETWEEN = re.compile(rf"(?:[\s,]++|{_COMMENT}\n)*+")
_DEEPEST_KEY = 4
_KEY_LIMIT = 2_000  # every row gets a cell for every key
_OUTER_KEY_LIMIT = 10_000  # characters, which the name of every key inside repeats


class _InvalidLine(NamedTuple):
    reason: str
    line: str


_Value = tuple[Place, Any]


def read_json(
    pieces: Iterable[str], file: SourceFile, options: ReadOptions, note: Note
) -> Iterator[Batch]:
    keys = _KeyColumns()
    sheet: Sheet | None = None
    for rows in _rows(_values(iter(pieces), options), keys):
        sample = [cells for _, cells in rows if not isinstance(cells, str)]
        if not keys.names and sheet is None:
            faults = [
                Unreadable(f"{file.path}:{p}", c, file) for p, c in rows if isinstance(c, str)
            ]
            yield ready(*faults)
            continue
        if sheet is None:
            sheet = describe_sheet([*keys.header], [*keys.names], sample, None, file, options, note)
        elif late := keys.names[len(sheet.names) :]:
            if options.wants_table or options.keep_columns:
                note(f"left out the key {late[0]!r}, which the first objects lack. Add it to them.")
            elif sheet.layout.label_column is None:  # the labelled rows may come last
                settled = replace(options, text_columns=sheet.layout.text_columns)
                sheet = describe_sheet(
                    [*keys.header], [*keys.names], sample, None, file, settled, note
                )
        yield from batches_of(sheet, rows)


def first_keys(text: str) -> list[str] | None:
    """The keys of the object that opens the text, or its array; None if none does."""
    start = _skip(_OPENING, text, 0)
    start = _skip(_OPENING, text, start + text.startswith("[", start))
    if not text.startswith("{", start):
        return None
    keys = _KeyColumns()
    try:
        keys.cells(_DECODER.raw_decode(text, start)[0])
    except (ValueError, RecursionError):
        return None
    return keys.names


class _KeyColumns:
    """The keys met so far, as the columns of a sheet. A nested key is `outer.inner`."""

    def __init__(self) -> None:
        self.header: list[str] = []
        self.names: list[str] = []
        self._by_key: dict[str, int] = {}
        self._by_name: dict[str, int] = {}

    def cells(self, value: Any) -> list[str] | str:
        if isinstance(value, _InvalidLine):
            return BadRow.of(value.reason, [valid_text(value.line)])
        if isinstance(value, str):
            value = {"text": value}
        if not isinstance(value, dict):
            reason = 'is not a JSON object. Write it as {"label": ..., "text": ...}.'
            return BadRow.of(reason, [_cell(value)])
        cells = [""] * len(self.names)
        self._fill(cells, value, "", 1)
        return cells

    def _fill(self, cells: list[str], members: dict[str, Any], prefix: str, depth: int) -> None:
        for key, value in members.items():
            if isinstance(value, dict):
                if len(key) > _OUTER_KEY_LIMIT:
                    raise FileFault(
                        f"has an object under a key of more than {_OUTER_KEY_LIMIT:,} characters. "
                        "Shorten the key."
                    )
                if depth < _DEEPEST_KEY:
                    self._fill(cells, value, f"{prefix}{key}.", depth + 1)
                continue
            index = self._by_key.get(prefix + key)
            if index is None:
                index = self._add(prefix + key)
                cells += [""] * (len(self.names) - len(cells))
            cells[index] = valid_text(value) if isinstance(value, str) else _cell(value)

    def _add(self, key: str) -> int:
        if len(self._by_key) >= _KEY_LIMIT:
            raise FileFault(f"has more than {_KEY_LIMIT:,} different keys. Keep only those needed.")
        name = column_name(valid_text(key))
        index = self._by_key[key] = self._by_name.setdefault(name, len(self.names))
        if index == len(self.names):
            self.header.append(valid_text(key))
            self.names.append(name)
        return index


def _rows(parts: Iterable[list[_Value]], keys: _KeyColumns) -> Iterator[list[Row]]:
    for values in parts:
        rows: list[Row] = []
        for place, value in values:
            if len(rows) * len(keys.names) > BATCH_CELLS:
                yield rows
                rows = []
            rows.append((place, keys.cells(value)))
        yield rows


def _cell(value: Any) -> str:
    """A JSON value as the text of a cell. A list becomes one line for each item."""
    items = value if isinstance(value, list) else [value]
    words = (str(i).lower() if isinstance(i, bool) else i for i in items)
    return valid_text("\n".join(word for word in words if isinstance(word, str)))


def _values(pieces: Iterator[str], options: ReadOptions) -> Iterator[list[_Value]]:
    first = next(pieces, "")
    start = _skip(_OPENING, first, 0)
    opening_lines = first[start:].split("\n", 3)[:3]
    spread_out = opening_lines[0].rstrip().endswith(("{", "[", ",", ":")) and not any(
        line.startswith("{") and line.rstrip().endswith("}") for line in opening_lines[1:]
    )
    pieces = chain([first], pieces)
    in_array = first.startswith("[", start)
    parts = _streamed_values(pieces) if in_array or spread_out else _values_by_line(pieces)
    wanted = text_names(options)
    for part in parts:
        if len(part) == 1 and not in_array:
            part = _unwrapped(*part[0], wanted)
        yield part


def _unwrapped(place: Place, value: Any, wanted: set[str]) -> list[_Value]:
    """The rows of an export such as `{"count": 2, "data": [{...}, {...}]}`."""
    if isinstance(value, dict) and wanted.isdisjoint(map(column_name, value)):
        lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if len(lists) == 1:
            return [(f"{place}#{n}" if n > 1 else place, v) for n, v in enumerate(lists[0], 1)]
    return [(place, value)]


def _values_by_line(pieces: Iterable[str]) -> Iterator[list[_Value]]:
    number = 0
    for lines in whole_lines(pieces):
        values: list[_Value] = []
        for line in map(str.strip, lines):
            number += 1
            if line and not line.startswith(("//", "```")):
                values.append((number, _parse_line(line)))
        yield values


def _parse_line(line: str) -> Any:
    """A comma may trail the object, or its last member."""
    line = line.removesuffix(",")
    if line.endswith((",}", ", }")):
        line = line[: line.rindex(",")] + "}"
    try:
        return _DECODER.decode(line)
    except (json.JSONDecodeError, RecursionError) as error:
        return _InvalidLine(_explain(error), line)


def _streamed_values(pieces: Iterator[str]) -> Iterator[list[_Value]]:
    """The values of arrays, or values that follow one another, each with its line number.

    The standard library parses each value. ijson gives no line numbers, and refuses `NaN`.
    """
    text, line, on_line = "", 1, 0
    in_array = ended = False
    while not ended:
        text, ended = _extend(text, pieces, line)
        values: list[_Value] = []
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
            values.append((f"{line}#{on_line}" if on_line > 1 else line, value))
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
