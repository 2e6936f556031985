"""Rows from an Excel workbook."""

import datetime
import io
import re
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

from dgm_cli.records import SourceFile
from dgm_cli.sources.batches import BATCH_RECORDS, Batch
from dgm_cli.sources.decoding import Note
from dgm_cli.sources.delimited import Row
from dgm_cli.sources.headers import filled_rows, find_named_header
from dgm_cli.sources.limits import MIB, RECORD_LIMIT, FileFault, NotTextFault, oversized
from dgm_cli.sources.names import column_name
from dgm_cli.sources.numbers import spell
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.sheets import HEADER_SAMPLE, read_rows
from dgm_cli.sources.streams import ByteStream

# The reader holds a whole sheet in memory, with a slot for every cell of its bounding box.
_UNPACKED_LIMIT = 1024 * MIB
_CELL_LIMIT = 50_000_000
_FILLED_CELL = re.compile(
    rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)([0-9]{1,12})[^<>]*+(?<!/)>"""
)
_REMEDY = "Save the sheet as CSV, which has no such limit."
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    OSError,
)


def read_workbook(
    stream: ByteStream, file: SourceFile, options: ReadOptions, note: Note
) -> Iterator[Batch]:
    content = stream.whole(_UNPACKED_LIMIT)
    if content is None:
        raise FileFault(f"is over the limit of 1 GiB for a workbook. {_REMEDY}")
    try:
        _check_size(content)
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), options, note)
    except BaseException as error:
        # A panic in the reader's Rust code is not an Exception, and its class cannot be imported.
        damaged = isinstance(error, _DAMAGE) or type(error).__name__ == "PanicException"
        if not damaged:
            raise
        raise FileFault("is not a readable .xlsx workbook. Save it again, or as CSV.") from error
    if sheet is not None:
        rows = _rows(sheet)
        parts = iter(lambda: list(islice(rows, BATCH_RECORDS)), [])
        yield from read_rows(parts, None, file, options, note)


def _check_size(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if not any(name.lower().endswith("workbook.xml") for name in archive.namelist()):
            raise NotTextFault("is an archive, not a workbook. Unpack it, or save it as text.")
        if sum(member.file_size for member in archive.infolist()) > _UNPACKED_LIMIT:
            raise FileFault(f"unpacks to more than the limit of 1 GiB. {_REMEDY}")
        for member in archive.infolist():
            height = width = 0
            with archive.open(member) as part:  # fails if it is larger than it claims
                tail = b""
                while block := part.read(MIB):
                    if places := _FILLED_CELL.findall(tail + block):
                        letters, numbers = zip(*places, strict=True)
                        width = max(width, *map(_column_number, set(letters)))
                        height = max(height, *map(int, set(numbers)))
                    tail = block[-200:]
            if height * width > _CELL_LIMIT:
                raise FileFault(
                    f"has a sheet that spans more than {_CELL_LIMIT:,} cells. "
                    "Delete stray cells far from the data, or save the sheet as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters.upper()[:-9:-1]))


def _choose_sheet(book: CalamineWorkbook, options: ReadOptions, note: Note) -> CalamineSheet | None:
    """The sheet asked for; else the first with the most column names that we know."""
    if options.sheet is not None:
        for name in book.sheet_names:
            if column_name(name) == column_name(options.sheet):
                return book.get_sheet_by_name(name)
        listing = ", ".join(map(repr, book.sheet_names))
        raise FileFault(f"has no sheet {options.sheet!r}. Its sheets are {listing}.")
    best, most, filled = None, (-1, False), 0
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name)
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
        cells = [value if isinstance(value, str) else _cell(value) for value in values]
        if any(cells):
            if sum(map(len, cells)) > RECORD_LIMIT:
                raise oversized("the row", number)
            yield number, cells


def _cell(value: object) -> str:
    """As Excel would export it."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return spell(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)
