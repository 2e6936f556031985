"""The process that loads a workbook for `workbook.py`.

Its input is the workbook and the options. Its output is notes and lists of rows, then an error or
None. Each is a pickle.
"""

import datetime
import io
import pickle
import resource
import sys
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from dgm_cli.sources.batches import BATCH_RECORDS
from dgm_cli.sources.decoding import Note
from dgm_cli.sources.delimited import Row
from dgm_cli.sources.headers import filled_rows, find_named_header
from dgm_cli.sources.limits import MIB, RECORD_LIMIT, FileFault, oversized
from dgm_cli.sources.names import column_name
from dgm_cli.sources.numbers import spell
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.sheets import HEADER_SAMPLE
from dgm_cli.sources.workbook_size import WorkbookSize, measure_workbook

_SEARCHED_CELL_LIMIT = 100_000_000
_PART_SIZE = 4 * MIB  # characters and cells
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    OSError,
)


def main() -> None:
    _lower_limit(resource.RLIMIT_CORE, 0)
    try:
        content, options = pickle.load(sys.stdin.buffer)
        if (sheet := _load_sheet(content, options, _send)) is not None:
            for part in _parts(_rows(sheet)):
                _send(part)
    except Exception as error:  # noqa: BLE001
        _send(error)
    else:
        _send(None)


def _send(reply: list[Row] | str | Exception | None) -> None:
    pickle.dump(reply, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _load_sheet(content: bytes, options: ReadOptions, note: Note) -> CalamineSheet | None:
    try:
        _confine(measure_workbook(content))
        return _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), options, note)
    except BaseException as error:
        # A panic in the reader's Rust code is not an Exception, and its class cannot be imported.
        damaged = isinstance(error, _DAMAGE) or type(error).__name__ == "PanicException"
        if not damaged:
            raise
        raise FileFault("is not a readable .xlsx workbook. Save it again, or as CSV.") from error


def _confine(size: WorkbookSize) -> None:
    """Allow several times what this size needs. The measure can miss cells in unusual XML."""
    memory = 1024 * MIB + 16 * size.unpacked + 100 * size.cells + 2 * size.shared_text
    _lower_limit(resource.RLIMIT_AS, memory)
    _lower_limit(resource.RLIMIT_CPU, memory // (16 * MIB))  # seconds


def _lower_limit(kind: int, most: int) -> None:
    given, _ = resource.getrlimit(kind)
    if given == resource.RLIM_INFINITY or given > most:
        resource.setrlimit(kind, (most, most))


def _choose_sheet(book: CalamineWorkbook, options: ReadOptions, note: Note) -> CalamineSheet | None:
    """The sheet asked for; else the first with the most column names that we know."""
    if options.sheet is not None:
        for name in book.sheet_names:
            if column_name(name) == column_name(options.sheet):
                return book.get_sheet_by_name(name)
        listing = ", ".join(map(repr, book.sheet_names))
        raise FileFault(f"has no sheet {options.sheet!r}. Its sheets are {listing}.")
    best, most, filled, searched = None, (-1, False), 0, 0
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name)
            searched += sheet.height * sheet.width
            if searched > _SEARCHED_CELL_LIMIT:
                raise FileFault(
                    f"has sheets that span more than {_SEARCHED_CELL_LIMIT:,} cells together. "
                    "Name one with --sheet."
                )
            if sample := filled_rows(islice(_rows(sheet), HEADER_SAMPLE)):
                filled += 1
                merit = (find_named_header(sample, options)[1], sheet.width > 1)
                if merit > most:
                    best, most = sheet, merit
    if best is not None and filled > 1:
        note(f"read only the sheet {best.name!r} of {filled}. --sheet names another.")
    return best


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    if sheet.start is None:
        return
    for number, values in enumerate(sheet.iter_rows(), 1):
        if values.count("") == len(values):  # far quicker, for the gap before a stray cell
            continue
        cells = [value if isinstance(value, str) else _cell(value) for value in values]
        if sum(map(len, cells)) > RECORD_LIMIT:
            raise oversized("the row", number)
        yield number, cells


def _parts(rows: Iterator[Row]) -> Iterator[list[Row]]:
    part: list[Row] = []
    size = 0
    for row in rows:
        part.append(row)
        size += len(row[1]) + sum(map(len, row[1]))
        if size >= _PART_SIZE or len(part) == BATCH_RECORDS:
            yield part
            part, size = [], 0
    if part:
        yield part


def _cell(value: object) -> str:
    """As Excel would export it."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return spell(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)


if __name__ == "__main__":
    main()
