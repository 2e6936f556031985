"""Rows from an Excel workbook, which another process loads.

Calamine aborts its process when memory runs out, and a small workbook can ask for any amount.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from typing import IO, Any, NamedTuple, cast

from dgm_cli.records import Document, Record, SourceFile
from dgm_cli.sources.batches import Batch
from dgm_cli.sources.decoding import Note
from dgm_cli.sources.limits import WORKBOOK_LIMIT, FileFault
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.rows import Row
from dgm_cli.sources.sheets import HEADER_SAMPLE, read_rows
from dgm_cli.sources.streams import ByteStream


class TypedCell(str):
    """A number, a date or a truth value as Excel would export it, with the value itself."""

    __slots__ = ("value",)
    value: Any


class SheetPosition(NamedTuple):
    name: str
    first_column: int  # from 1; the rows leave out the empty columns before it


class SourceSheet(NamedTuple):
    """The sheet that was read, and all that it takes to give its workbook back."""

    name: str
    first_column: int
    opening_rows: list[Row]  # among which is the header
    workbook: bytes


class WorkbookRow(NamedTuple):
    """The `Original.record` of a row."""

    sheet: SourceSheet | None  # only in the first batch, since batches are sent to workers


def read_workbook(
    stream: ByteStream, file: SourceFile, options: ReadOptions, note: Note
) -> Iterator[Batch]:
    content = stream.whole(WORKBOOK_LIMIT)
    if content is None:
        raise FileFault(
            "is over the limit of 1 GiB for a workbook. "
            "Save the sheet as CSV, which has no such limit."
        )
    with closing(_loaded_rows(content, options, note)) as replies:
        position = cast(SheetPosition | None, next(replies, None))
        parts = cast(Iterator[list[Row]], replies)
        first = next(parts, [])
        batches = read_rows(chain([first], parts), None, file, options, note)
        if not (position and options.keep_columns):
            yield from batches
            return
        record = WorkbookRow(SourceSheet(*position, first[:HEADER_SAMPLE], content))
        for batch in batches:
            yield Batch(partial(_with_record, batch, record), batch.length)
            record = WorkbookRow(None)


def _with_record(batch: Batch, record: WorkbookRow) -> Iterator[Record]:
    for each in batch.finish():
        if isinstance(each, Document) and each.original:
            each.original = each.original._replace(record=record)
        yield each


def _loaded_rows(
    content: bytes, options: ReadOptions, note: Note
) -> Generator[SheetPosition | list[Row], None, None]:
    """Where the sheet is, and then its rows."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "dgm_cli.sources.workbook_process"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=None if os.environ.get("DGM_DEBUG") == "1" else subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},  # this very dgm
    ) as process:
        try:
            with suppress(BrokenPipeError), cast(IO[bytes], process.stdin) as request:
                pickle.dump((content, options), request)
            while (reply := pickle.load(cast(IO[bytes], process.stdout))) is not None:
                if isinstance(reply, Exception):
                    raise reply
                if isinstance(reply, str):
                    note(reply)
                else:
                    yield reply
        except (EOFError, pickle.UnpicklingError, MemoryError):
            raise FileFault(
                "takes more memory or time to load than dgm may use. Save the sheet as CSV."
            ) from None
        finally:
            process.kill()
