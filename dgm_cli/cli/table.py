"""Rows lined up for people. Unlike Rich's tables, this one streams and is quick at any length."""

import math
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from rich.cells import cell_len

from dgm_cli.cli.aligning import left, right
from dgm_cli.cli.escaping import printable
from dgm_cli.cli.writers import Row, RowWriter, as_text

_GAP = "  "
_WIDEST_BAR = 30
_EIGHTHS = " ▏▎▍▌▋▊▉"
BOLD, FAINT, RED, CYAN = "1", "2", "31", "36"


class TableWriter(RowWriter):
    def __init__(self, columns: Sequence[str], bars: str | None = None) -> None:
        super().__init__(columns)
        self._columns = columns
        self._widths = [cell_len(printable(column)) for column in columns]
        self._numeric = [False] * len(columns)
        self._bar_column = columns.index(bars) if bars else None
        self._longest_bar = 0.0

    def write(self, rows: Sequence[Row]) -> None:
        for number, values in enumerate(zip(*rows, strict=True)):
            widest = max(cell_len(for_people(value)) for value in values)
            self._widths[number] = max(self._widths[number], widest)
            self._numeric[number] = not any(isinstance(v, str | list | Mapping) for v in values)
            if number == self._bar_column:
                self._longest_bar = max((abs(v) for v in values if math.isfinite(v)), default=0)
        super().write(rows)

    def _line(self, row: Row) -> str:
        cells = []
        for value, width, numeric in zip(row, self._widths, self._numeric, strict=True):
            cells.append((right if numeric else left)(for_people(value), width))
        line = _GAP.join(cells)
        if row is self._columns:
            return styled(line.rstrip(), BOLD) + "\n"
        if self._bar_column is not None and self._longest_bar:
            room = min(_WIDEST_BAR, shutil.get_terminal_size().columns - cell_len(line + _GAP))
            share = min(abs(row[self._bar_column]) / self._longest_bar, 1)
            line += _GAP + styled(bar(share * max(room, 0)), CYAN)
        return line.rstrip() + "\n"


def for_people(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.2e}" if 0 < abs(value) < 0.00005 else f"{value:,.4f}"
    if isinstance(value, Mapping):
        return ", ".join(f"{printable(name)} {for_people(item)}" for name, item in value.items())
    return f"{value:,}" if type(value) is int else printable(as_text(value))


def has_colour() -> bool:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout.isatty() and not plain


def styled(text: str, attributes: str) -> str:
    """With these ANSI attributes, where colour is welcome."""
    return f"\x1b[{attributes}m{text}\x1b[0m" if text and has_colour() else text


def bar(length: float) -> str:
    whole, eighths = divmod(round(length * 8), 8)
    return ("█" * whole + _EIGHTHS[eighths]).rstrip()
