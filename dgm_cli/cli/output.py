"""Results on standard output: `--format`, and a writer for each format."""

import json
import math
import re
import shutil
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TextIO

from dgm_cli.cli.escaping import json_line, printable, spreadsheet_text, tsv_text
from dgm_cli.cli.messages import ConsoleReporter, warn
from dgm_cli.cli.standard_streams import until_reader_leaves
from dgm_cli.cli.terminal import BOLD, CYAN, align_left, align_right, bar, display_width, styled
from dgm_cli.options import FLAG, Choice, option

Row = Sequence[Any]

_GAP = "  "
_MAX_BAR = 30  # columns
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


class Format(StrEnum):
    TABLE = "table"
    TSV = "tsv"
    CSV = "csv"
    JSONL = "jsonl"


@dataclass(frozen=True)
class Output:
    help_panel = "Output"

    format: Format | None = option(
        None, Choice(Format), "Default: a table on a terminal, else TSV."
    )
    header: bool = option(False, FLAG, "Start TSV with the column names.")

    def __post_init__(self) -> None:
        if self.header and self.format is Format.JSONL:
            warn("--header has no effect with --format jsonl, where each line names its fields.")

    @property
    def chosen(self) -> Format:
        return self.format or (Format.TABLE if sys.stdout.isatty() else Format.TSV)

    @property
    def is_for_person(self) -> bool:
        """On a terminal, and with no format asked for, a command may show other fields."""
        return self.format is None and sys.stdout.isatty()

    def write(
        self, columns: Sequence[str], rows: Iterable[Row], *, bars: str | None = None
    ) -> None:
        """Print all the rows at once. A table also draws the column named `bars` as bars."""
        self.stream(columns, [list(rows)], bars=bars)

    def stream(
        self, columns: Sequence[str], batches: Iterable[Sequence[Row]], *, bars: str | None = None
    ) -> None:
        """Print each batch of rows as it arrives."""
        print_rows(self._writer(columns, bars), batches)

    def write_facts(self, facts: Mapping[str, Any]) -> None:
        """Print one JSON object, or else names and values, with dots in the nested names."""
        if self.chosen is Format.JSONL:
            self.write(list(facts), [list(facts.values())])
        else:
            self.write(("name", "value"), flatten_facts(facts))

    def _writer(self, columns: Sequence[str], bars: str | None) -> "RowWriter":
        if self.chosen is Format.TABLE:
            return TableWriter(columns, bars)
        if self.chosen is Format.JSONL:
            return JsonWriter(columns)
        if self.chosen is Format.CSV:
            return CsvWriter(columns)
        return TsvWriter(columns if self.header else ())


def print_rows(writer: "RowWriter", batches: Iterable[Sequence[Row]]) -> None:
    """Stops when the pipe's reader has gone."""
    with until_reader_leaves():
        writer.write_all(batches, sys.stdout)


def flatten_facts(facts: Mapping[str, Any], prefix: str = "") -> Iterable[Row]:
    for name, value in facts.items():
        if isinstance(value, Mapping):
            yield from flatten_facts(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


class RowWriter(ABC):
    """Writes the header with the first rows, so that a command that fails early prints nothing."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._header: list[Row] = [columns] if columns else []
        self._to_terminal = False

    def write_all(self, batches: Iterable[Sequence[Row]], stream: TextIO) -> None:
        self._to_terminal = stream.isatty()
        for rows in batches:
            if self._to_terminal:
                ConsoleReporter.stop_progress()
            stream.write(self._text(rows))
            stream.flush()
        stream.write(self._text([]))  # the header, if there was no batch

    def _text(self, rows: Sequence[Row]) -> str:
        header, self._header = self._header, []
        return "".join(map(self._line, [*header, *rows]))

    @abstractmethod
    def _line(self, row: Row) -> str: ...


class TableWriter(RowWriter):
    """Aligned for people. Unlike Rich's tables, it streams and is quick at any length."""

    def __init__(self, columns: Sequence[str], bars: str | None = None) -> None:
        super().__init__(columns)
        self._columns = columns
        self._widths = [display_width(printable(column)) for column in columns]
        self._numeric = [False] * len(columns)
        self._bar_column = columns.index(bars) if bars else None
        self._longest_bar = 0.0

    def _text(self, rows: Sequence[Row]) -> str:
        for number, values in enumerate(zip(*rows, strict=True)):
            widest = max(display_width(readable(value)) for value in values)
            self._widths[number] = max(self._widths[number], widest)
            self._numeric[number] = not any(isinstance(v, str | list | Mapping) for v in values)
            if number == self._bar_column:
                self._longest_bar = max((abs(v) for v in values if math.isfinite(v)), default=0)
        return super()._text(rows)

    def _line(self, row: Row) -> str:
        cells = []
        for value, width, numeric in zip(row, self._widths, self._numeric, strict=True):
            cells.append((align_right if numeric else align_left)(readable(value), width))
        line = _GAP.join(cells)
        if row is self._columns:
            return styled(line.rstrip(), BOLD) + "\n"
        if self._bar_column is not None and self._longest_bar:
            room = min(_MAX_BAR, shutil.get_terminal_size().columns - display_width(line + _GAP))
            share = min(abs(row[self._bar_column]) / self._longest_bar, 1)
            line += _GAP + styled(bar(share * max(room, 0)), CYAN)
        return line.rstrip() + "\n"


class TsvWriter(RowWriter):
    def _line(self, row: Row) -> str:
        return "\t".join([tsv_text(as_text(value)) for value in row]) + "\n"


class CsvWriter(RowWriter):
    _line_end = "\n"

    def __init__(self, columns: Sequence[str], delimiter: str = ",", guards: bool = True) -> None:
        super().__init__(columns)
        self._delimiter, self._guards = delimiter, guards
        # Where Excel's separator is a semicolon or a tab, an unquoted one would start a new cell.
        self._needs_quotes = re.compile(f'[,;\t"\r\n{re.escape(delimiter)}]').search

    def _line(self, row: Row) -> str:
        return self._delimiter.join(map(self._cell, row)) + self._line_end

    def _cell(self, value: Any) -> str:
        text = as_text(value)
        if self._to_terminal:
            text = printable(text)
        if self._guards and not isinstance(value, int | float):
            text = spreadsheet_text(text)
        return '"' + text.replace('"', '""') + '"' if self._needs_quotes(text) else text


class ExcelWriter(CsvWriter):
    """Without a byte-order mark, Excel reads UTF-8 in the system's legacy encoding."""

    _line_end = "\r\n"

    def _text(self, rows: Sequence[Row]) -> str:
        mark = "\ufeff" if self._header and not self._to_terminal else ""
        return mark + super()._text(rows)


class QuotedTsvWriter(CsvWriter):
    """TSV as dgm, pandas and spreadsheets read it. None of them would undo a backslash."""

    def __init__(self, columns: Sequence[str]) -> None:
        super().__init__(columns, "\t", guards=False)
        self._needs_quotes = re.compile('^"|[\t\r\n]').search


class JsonWriter(RowWriter):
    def __init__(self, columns: Sequence[str]) -> None:
        super().__init__(())
        self._columns = unique_keys(columns)

    def _line(self, row: Row) -> str:
        return json_line(json_object(self._columns, row)) + "\n"


def json_object(keys: Iterable[str], values: Iterable[Any]) -> str:
    record = dict(zip(keys, values, strict=True))
    try:
        return _encode(record)
    except ValueError:
        return _encode(_finite(record))


def readable(value: Any) -> str:
    """A value as a table shows it: rounded, and with thousands separated."""
    if isinstance(value, float):
        return f"{value:.2e}" if 0 < abs(value) < 0.00005 else f"{value:,.4f}"
    if isinstance(value, Mapping):
        return ", ".join(f"{printable(name)} {readable(item)}" for name, item in value.items())
    return f"{value:,}" if type(value) is int else printable(as_text(value))


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {as_text(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return " ".join(map(as_text, value))
    return "" if value is None else str(value)


def unique_keys(columns: Sequence[str]) -> list[str]:
    """A sheet's headings may repeat, and an object's keys may not."""
    taken, times = set(columns), Counter[str]()
    names = []
    for column in columns:
        times[column] += 1
        name = column
        while times[column] > 1 and (name := f"{column}_{times[column]}") in taken:
            times[column] += 1
        names.append(name)
    return names


def _finite(value: Any) -> Any:
    """JSON has no infinity, so it becomes null."""
    if isinstance(value, Mapping):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
