"""Writing rows as a new workbook of one sheet."""

import datetime
import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from dgm_cli.cli.output import Row, as_text
from dgm_cli.cli.writers.workbook_cells import (
    MOST_COLUMNS,
    MOST_ROWS,
    cell_text,
    check_suffix,
    too_large,
)
from dgm_cli.sources.json_text import Number

_EXACT_DIGITS = 15  # Excel turns any further digits of an id into zeros


def write_workbook(
    stream: BinaryIO,
    path: Path,
    columns: Sequence[str],
    batches: Iterable[Sequence[Row]],
) -> None:
    check_suffix(path, has_macros=False)
    if len(columns) > MOST_COLUMNS:
        raise too_large(path, f"a sheet holds {MOST_COLUMNS:,} columns, and this output")
    book = Workbook(write_only=True)
    with closing(book.create_sheet()) as sheet:
        sheet.freeze_panes = "A2"
        for number, row in enumerate(chain([columns], chain.from_iterable(batches)), 1):
            if number > MOST_ROWS:
                raise too_large(path, f"a sheet holds {MOST_ROWS:,} rows, and this output")
            cells = list(map(_value, row))
            for index, value in enumerate(cells):
                if isinstance(value, str):
                    cells[index] = WriteOnlyCell(sheet, cell_text(value, path, number))
                    cells[index].data_type = "s"  # or =1+1 is a formula, and #N/A an error
            sheet.append(cells)
    book.save(stream)


def _value(value: Any) -> Any:
    """A number or a date if a cell holds it faithfully, else text."""
    if isinstance(value, Number):
        if value.lstrip("-").isdecimal():
            return int(value) if len(value.lstrip("-")) <= _EXACT_DIGITS else str(value)
        is_exact = math.isfinite(float(value)) and (
            len(value) < 10 or Decimal(value) == Decimal(repr(float(value)))
        )
        return float(value) if is_exact else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, datetime.date):
        return value if value.year >= 1900 else value.isoformat()
    if isinstance(value, int | datetime.time | datetime.timedelta):
        return value
    return as_text(value) or None
