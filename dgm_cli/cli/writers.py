"""Rows as lines of TSV, CSV or JSON."""

import json
import math
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from dgm_cli.cli.escaping import json_line, printable, spreadsheet_text, tsv_text

Row = Sequence[Any]


class RowWriter(ABC):
    """Writes the header with the first rows, so that a command that fails early prints nothing."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._header: list[Row] = [columns] if columns else []

    def write(self, rows: Sequence[Row]) -> None:
        header, self._header = self._header, []
        sys.stdout.write("".join(map(self._line, [*header, *rows])))

    @abstractmethod
    def _line(self, row: Row) -> str: ...


class TsvWriter(RowWriter):
    def _line(self, row: Row) -> str:
        return "\t".join([tsv_text(as_text(value)) for value in row]) + "\n"


class CsvWriter(RowWriter):
    _line_end = "\n"

    def __init__(self, columns: Sequence[str]) -> None:
        super().__init__(columns)
        self._to_terminal = sys.stdout.isatty()

    def _line(self, row: Row) -> str:
        return ",".join(map(self._cell, row)) + self._line_end

    def _cell(self, value: Any) -> str:
        text = as_text(value)
        if isinstance(value, int | float):
            return text
        text = spreadsheet_text(printable(text) if self._to_terminal else text)
        # Where Excel's separator is a semicolon or a tab, an unquoted one would start a new cell.
        if any(special in text for special in ',;\t"\r\n'):
            return '"' + text.replace('"', '""') + '"'
        return text


class ExcelWriter(CsvWriter):
    """Without a byte-order mark, Excel reads UTF-8 in the system's legacy encoding."""

    _line_end = "\r\n"

    def write(self, rows: Sequence[Row]) -> None:
        if self._header and not self._to_terminal:
            sys.stdout.write("\ufeff")
        super().write(rows)


class JsonWriter(RowWriter):
    def __init__(self, columns: Sequence[str]) -> None:
        super().__init__(())
        self._columns = _distinct(columns)
        self._encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode

    def _line(self, row: Row) -> str:
        record = dict(zip(self._columns, row, strict=True))
        try:
            return json_line(self._encode(record)) + "\n"
        except ValueError:
            return json_line(self._encode(_finite(record))) + "\n"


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


def _distinct(columns: Sequence[str]) -> list[str]:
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
