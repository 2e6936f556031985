"""CSV and TSV: find the delimiter, then split the lines into rows of cells.

The grammar is RFC 4180's, except that a quote which does not begin a well-formed quoted cell is
an ordinary character. The standard library's reader would let it swallow the rows below.
"""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from dgm_cli.records import SourceFile
from dgm_cli.sources.batches import Batch
from dgm_cli.sources.decoding import Note, whole_lines
from dgm_cli.sources.headers import filled_rows, find_named_header
from dgm_cli.sources.limits import COLUMN_LIMIT, RECORD_LIMIT, FileFault, oversized
from dgm_cli.sources.options import InputFormat, ReadOptions
from dgm_cli.sources.rows import BadRow, Row
from dgm_cli.sources.sheets import read_rows

_QUOTED = r'(?:[^"]++|"")*+'
_MOST_LINES_IN_A_CELL = 1_000_000
_FENCE = "```"  # comes along when a table is copied from a web page
_DELIMITERS = "\t;|,"  # the less a character occurs in prose, the more its regularity means
_SAMPLE_LINES = 200
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[ ,;\t]*', re.IGNORECASE)


class Dialect(NamedTuple):
    delimiter: str
    # Most TSV is never quoted. For it, the number of cells in a row tells stray quotes from real.
    plain_width: int | None = None


class DialectSample(NamedTuple):
    """How the first lines read in one dialect."""

    dialect: Dialect
    rows: list[list[str]]
    header: int | None  # the index of the row that holds known column names
    known_names: int
    width: int
    regularity: float  # the share of rows that have that width


def read_delimited(
    pieces: Iterable[str], usual: str, file: SourceFile, options: ReadOptions, note: Note
) -> Iterator[Batch]:
    """`usual` is the delimiter that the file's name suggests."""
    parts = whole_lines(pieces)
    lines = next(parts, [""])
    # A CSV whose lines end in carriage returns may have more line feeds than those in its cells.
    if "\r" in lines[0] and lines[0].partition("\r")[0].count('"') % 2 == 0 and usual != "\t":
        lines, parts = _split_at_returns(lines), map(_split_at_returns, parts)
    if lines[0].startswith(_FENCE):
        lines, parts = _without_fences(lines), map(_without_fences, parts)
    dialect = sniff(lines, options, usual).dialect
    if _excel_hint(lines[0]):
        lines[0] = ""
    return read_rows(
        RowSplitter(chain([lines], parts), dialect), dialect.delimiter, file, options, note
    )


class RowSplitter:
    """Takes lines in lists, and yields a list of rows for each."""

    def __init__(self, lines: Iterable[list[str]], dialect: Dialect, first_line: int = 1) -> None:
        self._source = iter(lines)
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
        self._waiting.extend(next(self._source, ()))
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
        if self._number == first_number and self._has_two_stray_quotes(first_line, cells):
            return first_line.split(self._delimiter)
        return cells

    def _rest_of_cell(self, line: str) -> tuple[list[str], re.Match[str]] | None:
        """Take the lines up to the quote that closes the cell, if one does."""
        taken: list[str] = []
        size = 0
        could_stand_alone = self._is_whole_row(line)
        while len(taken) < _MOST_LINES_IN_A_CELL and (self._waiting or self._refill()):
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

    def _has_two_stray_quotes(self, line: str, cells: list[str]) -> bool:
        """Whether stray quotes in two cells were read as a pair, which left the row too short."""
        width = self._plain_width
        return width is not None and len(cells) < width == line.count(self._delimiter) + 1


def _excel_hint(line: str) -> str | None:
    """The delimiter that a `sep=;` line declares."""
    hint = _EXCEL_HINT.fullmatch(line)
    return hint[1] if hint and hint[1] != '"' else None


def is_label_comma_text(lines: Sequence[str]) -> bool:
    """Whether nearly every line opens with one of a few words, a comma and no space."""
    labels = [m[1] for line in lines if (m := re.match(r'"?([\w.+-]{1,40})"?[,;]\S', line))]
    few = len(set(labels)) <= max(2, len(labels) // 2)
    return few and len(labels) >= max(2, 0.9 * len(lines))


def sniff(lines: Sequence[str], options: ReadOptions, usual: str) -> DialectSample:
    """Split the lines at each likely delimiter, and keep the one that reads them best.

    `usual` is the one that the file's name suggests. `csv.Sniffer` is no use here: a title or one
    short row makes it give up on a small file.
    """
    sample = list(lines[:_SAMPLE_LINES])
    if declared := options.delimiter or _excel_hint(sample[0]):
        return _read_sample(sample[bool(_excel_hint(sample[0])) :], declared, options)
    if options.input_format is InputFormat.TSV:
        return _read_sample(sample, "\t", options)
    present = [d for d in _DELIMITERS if d == usual or any(d in line for line in sample)]

    # A .tsv without a tab is more often one column of prose than a misnamed CSV.
    only_tabs = usual == "\t" and not is_label_comma_text(list(filter(None, sample)))

    def score(found: DialectSample) -> tuple[bool, int, bool, float]:
        """In order: tabs in a .tsv, a header with known names, and rows of equal width."""
        is_usual = found.dialect.delimiter == usual
        splits = found.width > 1 and found.regularity > 0.5
        # Prose may hold `style, text, and`, but then the lines below are not as wide as that one.
        heads_rows = found.regularity > 0.5 or (is_usual and found.header == 0)
        return (
            is_usual and usual == "\t" and splits,
            found.known_names * heads_rows,
            is_usual and only_tabs,
            found.regularity if splits else is_usual / 2,
        )

    return max((_read_sample(sample, delimiter, options) for delimiter in present), key=score)


def _read_sample(lines: list[str], delimiter: str, options: ReadOptions) -> DialectSample:
    dialect = Dialect(delimiter)
    if delimiter == "\t" and options.input_format is not InputFormat.CSV:
        dialect = Dialect(delimiter, _plain_width(lines, options))
    rows = filled_rows([row for batch in RowSplitter([lines], dialect) for row in batch])
    header, known_names = find_named_header(rows, options)
    widths = Counter(map(len, rows[header:]))
    width = (
        len(rows[header]) if header is not None else max(widths, key=widths.__getitem__, default=1)
    )
    return DialectSample(
        dialect, rows, header, known_names, width, widths[width] / (widths.total() or 1)
    )


def _plain_width(lines: list[str], options: ReadOptions) -> int:
    rows = [line.split("\t", 1000) for line in lines]
    header, _ = find_named_header([[cell.strip('"') for cell in row] for row in rows], options)
    if header is not None:
        return max(2, lines[header].count("\t") + 1)
    widths = Counter(line.count("\t") + 1 for line in lines if "\t" in line)
    return max(widths, key=widths.__getitem__, default=2)


def _without_fences(lines: list[str]) -> list[str]:
    return ["" if line.startswith(_FENCE) else line for line in lines]


def _split_at_returns(lines: list[str]) -> list[str]:
    return "\n".join(lines).replace("\r", "\n").split("\n")
