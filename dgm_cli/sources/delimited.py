"""Rows of cells from delimited lines.

The grammar is RFC 4180's, except that a quote which does not begin a well-formed quoted cell is
an ordinary character. The standard library's reader would let it swallow the rows below.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dgm_cli.sources.limits import COLUMN_LIMIT, RECORD_LIMIT, FileFault, oversized

Place = int | str  # what follows `PATH:` in an id
Row = tuple[Place, list[str] | str]  # the cells, or why there are none

_QUOTED = r'(?:[^"]++|"")*+'
_CELL_LINES = 1_000_000


class BadRow(str):
    """Why a row cannot be read, with what it holds."""

    __slots__ = ("cells",)
    cells: list[str]

    @staticmethod
    def of(reason: str, cells: list[str]) -> "BadRow":
        row = BadRow(reason)
        row.cells = cells
        return row


class Dialect(NamedTuple):
    delimiter: str
    # For files that may not quote at all, as most TSV does not: how many cells a row has.
    plain_width: int | None = None


class RowSplitter:
    """Iterates over the rows of some lines, a list for each list of lines."""

    def __init__(self, lines: Iterable[list[str]], dialect: Dialect, first_line: int = 1) -> None:
        self._supply = iter(lines)
        self._waiting: deque[str] = deque()
        self._number = first_line - 1
        self._delimiter, self._plain_width = dialect
        mark = re.escape(self._delimiter)
        gap = "" if self._delimiter in "\t " else " *+"
        end = f'"{gap}(?:({mark})|\\Z)'
        self._opening = re.compile(f'{gap}"').match
        self._later_opening = re.compile(f'{mark}{gap}"').search
        self._closing = re.compile(f"({_QUOTED}){end}").match
        self._escaped_closing = re.compile(rf'((?:[^"\\]++|\\.)*+){end}').match
        self._unclosed = re.compile(_QUOTED).fullmatch

    def __iter__(self) -> Iterator[list[Row]]:
        waiting, delimiter = self._waiting, self._delimiter
        while waiting or self._refill():
            rows: list[Row] = []
            last = self._number + len(waiting)
            while self._number < last:
                line = waiting.popleft()
                number = self._number = self._number + 1
                if '"' in line and (self._opening(line) or self._later_opening(line)):
                    rows.append((number, self._split_quoted(line)))
                elif line:
                    rows.append((number, line.split(delimiter, COLUMN_LIMIT)))
            yield rows

    def _refill(self) -> bool:
        self._waiting.extend(next(self._supply, ()))
        return bool(self._waiting)

    def _split_quoted(self, line: str) -> list[str] | str:
        first_line, first_number = line, self._number
        cells: list[str] = []
        start = earlier = 0
        while len(cells) <= COLUMN_LIMIT:
            closing = None
            if opening := self._opening(line, start):
                inside = opening.end()
                if closing := self._closing(line, inside):
                    cells.append(closing[1].replace('""', '"'))
                elif self._unclosed(line, inside) and (span := self._rest_of_cell(line)):
                    between, closing = span
                    cell = "\n".join([line[inside:], *between, closing[1]])
                    cells.append(cell.replace('""', '"'))
                    line, earlier = closing.string, earlier + len(cell)
                    if earlier > RECORD_LIMIT:
                        raise oversized("the row", first_number)
                elif self._plain_width is None:
                    if closing := self._escaped_closing(line, inside):
                        cells.append(closing[1].replace('\\"', '"'))
                    elif self._unclosed(line, inside):
                        return BadRow.of(
                            "a quote opens a cell and none closes it. Close it, or double it.",
                            cells + line[start:].split(self._delimiter, COLUMN_LIMIT),
                        )
            if closing:
                start, more = closing.end(), bool(closing[2])
            else:
                end = line.find(self._delimiter, start)
                cells.append(line[start:end] if end >= 0 else line[start:])
                start, more = end + 1, end >= 0
            if not more:
                break
        if self._number == first_number and self._paired_by_chance(first_line, cells):
            return first_line.split(self._delimiter)
        return cells

    def _rest_of_cell(self, line: str) -> tuple[list[str], re.Match[str]] | None:
        """Take the lines up to the quote that closes the cell, if one does."""
        taken: list[str] = []
        size = 0
        could_stand_alone = self._is_whole_row(line)
        while len(taken) < _CELL_LINES and (self._waiting or self._refill()):
            following = self._waiting.popleft()
            taken.append(following)
            size += len(following) + 1
            if size > RECORD_LIMIT:
                raise FileFault(
                    f"a quoted cell runs past the limit of {RECORD_LIMIT >> 20} MiB. "
                    "Close its quote, or split it.",
                    self._number,
                )
            if could_stand_alone and self._is_whole_row(following):
                break
            if '"' in following and not self._unclosed(following):
                if closing := self._closing(following):
                    self._number += len(taken)
                    return taken[:-1], closing
                break
        self._waiting.extendleft(reversed(taken))
        return None

    def _is_whole_row(self, line: str) -> bool:
        return self._plain_width is not None and (
            line.count(self._delimiter) + 1 >= self._plain_width
        )

    def _paired_by_chance(self, line: str, cells: list[str]) -> bool:
        """Whether lone quotes in two cells of one line have made it a cell short."""
        width = self._plain_width
        return width is not None and len(cells) < width == line.count(self._delimiter) + 1
