"""How large a workbook is once loaded, told from its XML without loading it."""

import io
import re
import zipfile
from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from dgm_cli.sources.limits import MIB, WORKBOOK_LIMIT, FileFault, NotTextFault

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


class WorkbookSize(NamedTuple):
    unpacked: int  # bytes
    cells: int  # that the largest sheet spans
    shared_text: int  # bytes, of the sheet that has most


def measure_workbook(content: bytes) -> WorkbookSize:
    """Raises if it is past a limit."""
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
    return WorkbookSize(unpacked, max(cells), max(shared_text))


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
    """Cut between tags."""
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
