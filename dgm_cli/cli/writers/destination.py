"""The file that `--output` names: its format, and whether it may be written."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import IO, TextIO, cast

from dgm_cli.errors import UsageError
from dgm_cli.files import PathName, replacing
from dgm_cli.records import STDIN, Source, SourceFile
from dgm_cli.sources.listing import list_files


class FileFormat(StrEnum):
    CSV = "csv"
    TSV = "tsv"
    JSONL = "jsonl"
    XLSX = "xlsx"
    PARQUET = "parquet"

    @property
    def is_text(self) -> bool:
        return self not in (FileFormat.XLSX, FileFormat.PARQUET)


_BY_SUFFIX = {f".{each}": each for each in FileFormat} | {
    ".ndjson": FileFormat.JSONL,
    ".xlsm": FileFormat.XLSX,
}
_COMPRESSED = (".gz", ".zst")


def format_of(path: Path) -> FileFormat:
    stem, suffix = os.path.splitext(path.name.lower())
    found = _BY_SUFFIX.get(os.path.splitext(stem)[1] if suffix in _COMPRESSED else suffix)
    if found is None or (suffix in _COMPRESSED and not found.is_text):
        raise UsageError(
            f"--output {path}: its name gives no format that dgm writes. End it in .csv, .tsv "
            "or .jsonl, which .gz or .zst may follow, or in .xlsx or .parquet."
        )
    return found


def refuse_input(path: Path, sources: Iterable[Source], others: Iterable[PathName]) -> None:
    """Refuse to replace a file that the command reads, by whatever path or link."""
    if not os.path.isfile(path):
        return
    target = path.stat()
    listed = chain.from_iterable(map(list_files, sources))
    for name in chain(others, (file.path for file in listed if isinstance(file, SourceFile))):
        with suppress(OSError):  # the reader reports it
            if os.path.samestat(target, os.stat(0 if name == STDIN else name)):
                called = "standard input" if name == STDIN else name
                raise UsageError(
                    f"--output {path} is also an input ({called}), so it is not replaced. "
                    "Name another file, outside any folder that is read."
                )


@contextmanager
def replacing_text(path: Path) -> Iterator[TextIO]:
    """Like `replacing`, for UTF-8 that is compressed as the name says."""
    with replacing(path) as draft, ExitStack() as layers:
        # Each layer closes the one below, and the draft must stay open to be synced.
        stream: IO[bytes] = layers.enter_context(open(draft.fileno(), "wb", closefd=False))
        if path.suffix.lower() in _COMPRESSED:
            stream = _compressing(stream, path.suffix.lower())
        yield layers.enter_context(io.TextIOWrapper(stream, "utf-8", "surrogateescape", ""))


def _compressing(stream: IO[bytes], suffix: str) -> IO[bytes]:
    if suffix == ".gz":
        import gzip

        # At the level of the gzip command; with no name or date, equal rows give equal files.
        return cast(IO[bytes], gzip.GzipFile("", "wb", 6, stream, mtime=0))
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    checked: dict[int, int] = {zstd.CompressionParameter.checksum_flag: True}
    return cast(IO[bytes], zstd.ZstdFile(stream, "wb", options=checked))
