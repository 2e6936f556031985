"""The process that measures a workbook, limits its own memory to suit, and loads it.

`workbook.py` starts it. Its input is the workbook and the options. Its output is notes, the sheet's
position and lists of rows, then an error or None. Each is a pickle.
"""

import datetime
import io
import pickle
import re
import resource
import sys
import zipfile
import zlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from dgm_cli.sources.batches import BATCH_RECORDS
from dgm_cli.sources.decoding import Note
from dgm_cli.sources.headers import filled_rows, find_named_header
from dgm_cli.sources.limits import (
    MIB,
    RECORD_LIMIT,
    WORKBOOK_LIMIT,
    FileFault,
    NotTextFault,
    oversized,
)
from dgm_cli.sources.names import column_name
from dgm_cli.sources.numbers import format_number
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.rows import Row
from dgm_cli.sources.sheets import HEADER_SAMPLE
from dgm_cli.sources.workbook import SheetPosition, TypedCell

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

# Calamine holds a whole sheet in memory, with a slot for every cell of its bounding box, and a
# copy of a shared string for every cell that uses it.
_SHEET_CELL_LIMIT = 50_000_000
_FILLED_CELL = re.compile(
    rb"""<(?:\w++:)?c\s(?>[^<>]*?\br=["']([A-Za-z]++)([0-9]{1,12}))[^<>]*+(?<!/)>"""
)
_SHARED_STRING = re.compile(rb"<(?:\w++:)?si[\s/>]")
_SHARED_CELL = re.compile(rb"""t=["']s["'][^<>]{0,200}+>\s*+<(?:\w++:)?v>([0-9]{1,12})""")
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_LONGEST_TAG = 1024
_REMEDY = "Save the sheet as CSV, which has no such limit."


class _WorkbookSize(NamedTuple):
    unpacked: int  # bytes
    cells: int  # that the largest sheet spans
    shared_text: int  # bytes, of the sheet that has most


def main() -> None:
    _lower_limit(resource.RLIMIT_CORE, 0)
    try:
        content, options = pickle.load(sys.stdin.buffer)
        if (sheet := _load_sheet(content, options, _send)) is not None:
            _send(SheetPosition(sheet.name, sheet.start[1] + 1 if sheet.start else 1))
            for part in _parts(_rows(sheet, _typed_cell if options.keep_columns else _cell)):
                _send(part)
    except Exception as error:  # noqa: BLE001
        _send(error)
    else:
        _send(None)


def _send(reply: SheetPosition | list[Row] | str | Exception | None) -> None:
    pickle.dump(reply, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _load_sheet(content: bytes, options: ReadOptions, note: Note) -> CalamineSheet | None:
    try:
        _limit_resources(_measure_workbook(content))
        return _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), options, note)
    except BaseException as error:
        # A panic in the reader's Rust code is not an Exception, and its class cannot be imported.
        damaged = isinstance(error, _DAMAGE) or type(error).__name__ == "PanicException"
        if not damaged:
            raise
        raise FileFault("is not a readable .xlsx workbook. Save it again, or as CSV.") from error


def _limit_resources(size: _WorkbookSize) -> None:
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
            if sample := filled_rows(islice(_rows(sheet, _cell), HEADER_SAMPLE)):
                filled += 1
                score = (find_named_header(sample, options)[1], sheet.width > 1)
                if score > most:
                    best, most = sheet, score
    if best is not None and filled > 1:
        note(f"read only the sheet {best.name!r} of {filled}. --sheet names another.")
    return best


def _rows(sheet: CalamineSheet, cell: Callable[[object], str]) -> Iterator[Row]:
    if sheet.start is None:
        return
    for number, values in enumerate(sheet.iter_rows(), 1):
        if values.count("") == len(values):  # far quicker, for the gap before a stray cell
            continue
        cells = [value if isinstance(value, str) else cell(value) for value in values]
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
        return format_number(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)


def _typed_cell(value: object) -> str:
    cell = TypedCell(_cell(value))
    # Excel has only floats, and shows a whole one as a whole number.
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    cell.value = int(cell) if is_whole else value
    return cell


def _measure_workbook(content: bytes) -> _WorkbookSize:
    """Its size once loaded, judged from its XML. Raises if that is past a limit."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        if not any(member.filename.lower().endswith("workbook.xml") for member in members):
            raise NotTextFault("is an archive, not a workbook. Unpack it, or save it as text.")
        # `zipfile` unpacks the other methods all at once, however little it is asked for.
        if any(member.compress_type not in _METHODS for member in members):
            raise zipfile.BadZipFile("not deflated")
        unpacked = sum(member.file_size for member in members)
        if unpacked > WORKBOOK_LIMIT:
            raise FileFault(f"unpacks to more than the limit of 1 GiB. {_REMEDY}")
        lengths = _shared_string_lengths(archive)
        cells, shared_text = zip(
            *(_measure_sheet(_blocks(archive, member), lengths) for member in members), strict=True
        )
    return _WorkbookSize(unpacked, max(cells), max(shared_text))


def _measure_sheet(blocks: Iterator[bytes], lengths: "array[int]") -> tuple[int, int]:
    """The cells that it spans, and the bytes of the shared strings in them."""
    height = width = shared_text = 0
    for block in blocks:
        if places := _FILLED_CELL.findall(block):
            letters, numbers = zip(*places, strict=True)
            width = max(width, *map(_column_number, set(letters)))
            height = max(height, *map(int, set(numbers)))
        uses = Counter(map(int, _SHARED_CELL.findall(block)))
        shared_text += sum(lengths[n] * times for n, times in uses.items() if n < len(lengths))
        if height * width > _SHEET_CELL_LIMIT:
            raise FileFault(
                f"has a sheet that spans more than {_SHEET_CELL_LIMIT:,} cells. "
                "Delete stray cells far from the data, or save the sheet as CSV."
            )
        if shared_text > WORKBOOK_LIMIT:
            raise FileFault(
                f"has a sheet whose cells hold over 1 GiB of text, the limit. {_REMEDY}"
            )
    return height * width, shared_text


def _shared_string_lengths(archive: zipfile.ZipFile) -> "array[int]":
    """In bytes, with their markup."""
    starts, end = array("I"), 0
    for member in archive.infolist():
        if member.filename.lower().endswith("sharedstrings.xml"):
            for block in _blocks(archive, member):
                starts.extend(end + found.start() for found in _SHARED_STRING.finditer(block))
                end += len(block)
    starts.append(end)
    return array("I", (stop - start for start, stop in pairwise(starts)))


def _blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """The member's XML, in blocks that end between tags."""
    held = b""
    with archive.open(member) as part:  # fails if it is larger than it claims
        while more := part.read(MIB):
            block = held + more
            cut = block.rfind(b"<", -_LONGEST_TAG)
            block, held = (block, b"") if cut < 0 else (block[:cut], block[cut:])
            yield block
    yield held


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters.upper()[:-9:-1]))


if __name__ == "__main__":
    main()
