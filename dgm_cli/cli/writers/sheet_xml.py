"""Adding cells to the XML of a worksheet, and leaving the rest of its bytes alone.

An XML library would rename prefixes and drop declarations that Excel needs for its extensions.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cache
from html import escape
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from dgm_cli.cli.output import Row, as_text
from dgm_cli.cli.writers.workbook_cells import cell_text
from dgm_cli.errors import DataError

_ELEMENT = rb"<(?P<prefix>\w++:|)%b(?P<attributes>(?:\s[^<>]*?)?)(?:/>|>(?P<content>.*?)</\1%b\s*>)"
_ROW = re.compile(_ELEMENT % (b"row", b"row"), re.DOTALL)
_CELL = re.compile(_ELEMENT % (b"c", b"c"), re.DOTALL)
_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,3})([0-9]++)""")
_STYLE = re.compile(rb"""\ss\s*=\s*["'][0-9]++["']""")
_SPANS = re.compile(rb"""\sspans\s*=\s*["'][^"']*+["']""")  # an optional hint of a row's width
_FORMULA = re.compile(rb"<(?:\w++:)?f[\s/>]")
_RANGE_END = rb"""(<(?:\w++:)?%b\s[^<>]*?\bref=["'][A-Z]++[0-9]++:)([A-Z]{1,3})"""
_DIMENSION = re.compile(_RANGE_END % b"dimension")
_CLAIMED = re.compile(_RANGE_END % b"(?:mergeCell|f)")  # an array formula fills a range too


class SheetXml:
    """Rows and columns count from 1. `path` is the output's, for messages."""

    def __init__(self, xml: bytes, path: Path) -> None:
        self._xml, self._path = xml, path
        rows = (_cells(row) for _, row in self._rows())
        # A formula without a stored value uses its column too, though it reads as blank.
        self.used_columns = {column for row in rows for column, cell in row if cell["content"]}
        self.used_columns.update(_column_number(found[2]) for found in _CLAIMED.finditer(xml))
        if not self.used_columns:
            raise ValueError("no cells")

    def with_cells(
        self, values: Mapping[int, Row], columns: Sequence[int], stale: Set[int], header: int | None
    ) -> Iterator[bytes]:
        """The XML, with `values` in the `columns` of their rows, and the `stale` columns blank."""

        def widened(dimension: re.Match[bytes]) -> bytes:
            return dimension[1] + _letters(max(_column_number(dimension[2]), *columns))

        done = 0
        for number, row in self._rows():
            if number in values:
                before = self._xml[done : row.start()]
                yield before if done else _DIMENSION.sub(widened, before, count=1)
                ours = dict.fromkeys(stale) | dict(zip(columns, values[number], strict=True))
                yield self._row_with(row, number, ours, stale, is_header=number == header)
                done = row.end()
        yield self._xml[done:]

    def _rows(self) -> Iterator[tuple[int, re.Match[bytes]]]:
        number = 0
        for row in _ROW.finditer(self._xml):
            # A row that does not give its number has that of its cells, or else the next.
            given = _REFERENCE.search(self._xml, row.start(), row.end())
            number = int(given[2]) if given else number + 1
            yield number, row

    def _row_with(
        self,
        row: re.Match[bytes],
        number: int,
        ours: Mapping[int, Any],
        stale: Set[int],
        is_header: bool,
    ) -> bytes:
        prefix, old = row["prefix"], dict(_cells(row))
        cells = {column: _located(cell, column, number) for column, cell in old.items()}
        filled = [cell for cell in old.values() if cell["content"]]
        for column, value in ours.items():
            replaced = old.get(column) if column in stale else None
            if replaced and _FORMULA.search(replaced[0]):
                raise DataError(
                    f"cannot write {self._path}: cell {_letters(column).decode()}{number} has a "
                    "formula, in a column that this run replaces. Rename that column to keep it."
                )
            # Our headings look like their neighbour. Other cells keep what an earlier run's had.
            like = replaced or (filled[-1] if is_header and filled else None)
            style = like and _STYLE.search(like["attributes"])
            cells[column] = self._cell(prefix, column, number, style[0] if style else b"", value)
        rest = row["content"][max(cell.end() for cell in old.values()) :] if old else b""
        content = b"".join(cells[column] for column in sorted(cells)) + rest
        return _element(prefix, b"row", _SPANS.sub(b"", row["attributes"]), content)

    def _cell(self, prefix: bytes, column: int, row: int, style: bytes, value: Any) -> bytes:
        if value is None:
            return b""
        attributes = b' r="%b%d"%b' % (_letters(column), row, style)
        if isinstance(value, int | float) and math.isfinite(value):
            return _element(prefix, b"c", attributes, _element(prefix, b"v", b"", b"%r" % value))
        text = escape(cell_text(as_text(value), self._path, row), quote=False).encode()
        inline = _element(
            prefix, b"is", b"", _element(prefix, b"t", b' xml:space="preserve"', text)
        )
        return _element(prefix, b"c", attributes + b' t="inlineStr"', inline)


def _cells(row: re.Match[bytes]) -> Iterator[tuple[int, re.Match[bytes]]]:
    column = 0
    for cell in _CELL.finditer(row["content"] or b""):
        given = _REFERENCE.search(cell["attributes"])
        column = _column_number(given[1]) if given else column + 1
        yield column, cell


def _located(cell: re.Match[bytes], column: int, row: int) -> bytes:
    """A cell that does not give its place would move if one before it were removed."""
    if _REFERENCE.search(cell["attributes"]):
        return cell[0]
    attributes = b' r="%b%d"%b' % (_letters(column), row, cell["attributes"])
    return _element(cell["prefix"], b"c", attributes, cell["content"] or b"")


def _element(prefix: bytes, name: bytes, attributes: bytes, content: bytes) -> bytes:
    return b"<%b%b%b>%b</%b%b>" % (prefix, name, attributes, content, prefix, name)


@cache
def _column_number(letters: bytes) -> int:
    return _column_number(letters[:-1]) * 26 + letters.upper()[-1] - 64 if letters else 0


@cache
def _letters(column: int) -> bytes:
    before, last = divmod(column - 1, 26)
    return _letters(before) + ascii_uppercase[last].encode() if column else b""
