"""Giving a workbook back with cells added to one sheet.

Its other parts are copied byte for byte. Loading and saving it with openpyxl would drop the values
of formulas, shapes and whatever else that library does not know.
"""

import io
import posixpath
import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote
from xml.etree import ElementTree

from dgm_cli.cli.messages import warn
from dgm_cli.cli.output import Row
from dgm_cli.cli.writers.entries import AddedColumns, Entries, Entry
from dgm_cli.cli.writers.flat_table import peek, whole_table
from dgm_cli.cli.writers.sheet_xml import SheetXml
from dgm_cli.cli.writers.workbook_cells import MOST_COLUMNS, check_suffix, too_large
from dgm_cli.errors import DataError
from dgm_cli.records import Original
from dgm_cli.sources.workbook import SourceSheet, WorkbookRow

_CALCULATION = re.compile(rb"(<(?:\w++:)?calcPr)(?![^>]*fullCalcOnLoad)")


def write_workbook_back(
    stream: BinaryIO, path: Path, added: AddedColumns, entries: Entries
) -> None:
    first, entries = peek(entries)
    source = first.record.sheet if first and isinstance(first.record, WorkbookRow) else None
    if first and source:
        entries = list(entries)
        rows = [entry for entry in chain.from_iterable(entries) if entry[0].cells]
        if (obstacle := _obstacle(first, rows)) is None:
            _write_edited(stream, path, first, source, added, rows)
            return
        warn(
            f"{path} has only the values of the rows, without the formulas, formats and other "
            f"sheets of {first.path}, since {obstacle}."
        )
    from dgm_cli.cli.writers.new_workbook import write_workbook

    with whole_table(added, entries, path.parent, as_typed=True) as table:
        write_workbook(stream, path, table.columns, table.batches)


def _obstacle(first: Original, rows: list[Entry]) -> str | None:
    places = {original.place for original, _ in rows}
    if len(places) < len(rows) or any(original.path != first.path for original, _ in rows):
        return "it joins several files"
    if any(values is None for _, values in rows):
        return "leaving rows out would break the references between cells"
    return None


def _write_edited(
    stream: BinaryIO,
    path: Path,
    first: Original,
    source: SourceSheet,
    added: AddedColumns,
    rows: list[Entry],
) -> None:
    with zipfile.ZipFile(io.BytesIO(source.workbook)) as old:
        try:
            book_part, sheet_part = _parts(old, source.name)
            has_macros = b"macroEnabled.main" in old.read("[Content_Types].xml")
            sheet = SheetXml(old.read(sheet_part), path)
        except (LookupError, ValueError, ElementTree.ParseError):
            raise DataError(
                f"{first.path} is not laid out as Excel saves a workbook, so dgm cannot add to it. "
                "Save it again, or write CSV."
            ) from None
        check_suffix(path, has_macros)
        values = {int(row.place or 0): own for row, own in added.wanted(rows) if row.place}
        earlier = _earlier_columns(first, source, added)
        columns = _place(added, earlier, sheet, path)
        header = _header_row(first, source, values)
        cells: dict[int, Row] = values | ({header: list(added.types)} if header else {})
        changed = {sheet_part: sheet.with_cells(cells, columns, set(earlier), header)}
        if earlier:  # formulas that read the old predictions have stale values
            book = _CALCULATION.sub(rb'\1 fullCalcOnLoad="1"', old.read(book_part), count=1)
            changed[book_part] = iter([book])
        _copy(old, stream, changed)


def _earlier_columns(first: Original, source: SourceSheet, added: AddedColumns) -> dict[int, str]:
    """The names of an earlier run's columns, by their numbers in the sheet."""
    kept = set(added.kept(first.header))
    return {source.first_column + n: name for n, name in enumerate(first.header) if n not in kept}


def _place(
    added: AddedColumns, earlier: Mapping[int, str], sheet: SheetXml, path: Path
) -> list[int]:
    """Each column stays where an earlier run put it, as formulas may read it. Others come last."""
    by_name = {name: number for number, name in earlier.items()}
    staying = {by_name[name] for name in added.types if name in by_name}
    last = max(sheet.used_columns.difference(earlier) | staying, default=0)
    free = iter(range(last + 1, last + 1 + len(added.types)))
    columns = [by_name.get(name) or next(free) for name in added.types]
    if max(columns) > MOST_COLUMNS:
        raise too_large(path, f"a sheet holds {MOST_COLUMNS:,} columns, and this output")
    return columns


def _header_row(first: Original, source: SourceSheet, values: Mapping[int, Row]) -> int | None:
    """The row that holds the column names, if the sheet has any."""
    top = min(values, default=float("inf"))
    above = [(int(place), cells) for place, cells in source.opening_rows if int(place) < top]
    names = set(filter(None, first.header))
    shared = {number: len(names.intersection(cells)) for number, cells in above}
    return max(filter(shared.get, shared), key=shared.__getitem__, default=None)


def _parts(archive: zipfile.ZipFile, sheet_name: str) -> tuple[str, str]:
    """The names in the archive of the workbook's own part, and of the sheet's."""
    book = next((p for kind, p in _related(archive, "") if kind.endswith("/officeDocument")), "")
    sheets = ElementTree.fromstring(archive.read(book)).iterfind(".//{*}sheet")
    attributes = {sheet.get("name"): sheet.attrib for sheet in sheets}[sheet_name]
    (link,) = (value for name, value in attributes.items() if name.endswith("}id"))
    return book, dict(_related(archive, book, by="Id"))[link]


def _related(archive: zipfile.ZipFile, part: str, by: str = "Type") -> Iterator[tuple[str, str]]:
    folder, name = posixpath.split(part)
    spelled = {each.lower(): each for each in archive.namelist()}  # their case does not count
    for link in ElementTree.fromstring(archive.read(posixpath.join(folder, f"_rels/{name}.rels"))):
        target = posixpath.normpath(posixpath.join("/", folder, unquote(link.attrib["Target"])))
        yield link.attrib[by], spelled.get(target.lstrip("/").lower(), "")


def _copy(old: zipfile.ZipFile, stream: BinaryIO, changed: Mapping[str, Iterator[bytes]]) -> None:
    with zipfile.ZipFile(stream, "w") as new:
        for member in old.infolist():
            copy = zipfile.ZipInfo(member.filename, member.date_time)
            copy.compress_type = member.compress_type
            with new.open(copy, "w") as part:
                if member.filename in changed:
                    part.writelines(changed[member.filename])
                else:
                    with old.open(member) as content:
                        shutil.copyfileobj(content, part)
