"""Rows from an Excel workbook, which another process loads.

Calamine aborts its process when memory runs out, and a small workbook can ask for any amount.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import IO, Any, NamedTuple, cast

from dgm_cli.records import SourceFile
from dgm_cli.sources.batches import Batch
from dgm_cli.sources.decoding import Note
from dgm_cli.sources.limits import WORKBOOK_LIMIT, FileFault
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.rows import Row
from dgm_cli.sources.sheets import read_rows
from dgm_cli.sources.streams import ByteStream


class WorkbookRow(NamedTuple):
    """The `Original.record` of a row."""

    values: list[Any]  # None for an empty cell


def read_workbook(
    stream: ByteStream, file: SourceFile, options: ReadOptions, note: Note
) -> Iterator[Batch]:
    content = stream.whole(WORKBOOK_LIMIT)
    if content is None:
        raise FileFault(
            "is over the limit of 1 GiB for a workbook. "
            "Save the sheet as CSV, which has no such limit."
        )
    with closing(_loaded_rows(content, options, note)) as parts:
        yield from read_rows(parts, None, file, options, note)


def _loaded_rows(
    content: bytes, options: ReadOptions, note: Note
) -> Generator[list[Row], None, None]:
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
