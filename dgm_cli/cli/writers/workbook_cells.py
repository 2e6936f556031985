"""What Excel accepts in a workbook."""

import re
from pathlib import Path

from dgm_cli.errors import DataError, UsageError
from dgm_cli.sources.names import valid_text

MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384
_LONGEST_TEXT = 32_767  # UTF-16 units
# What XML cannot carry is spelled _xHHHH_, and so is the start of text that only looks like that.
_SPELLED_OUT = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def cell_text(text: str, path: Path, row: int) -> str:
    text = _SPELLED_OUT.sub(lambda found: f"_x{ord(found[0]):04X}_", valid_text(text))
    if 2 * len(text) > _LONGEST_TEXT and len(text.encode("utf-16-le")) > 2 * _LONGEST_TEXT:
        raise too_large(path, f"a cell holds {_LONGEST_TEXT:,} characters, and row {row:,}")
    return text


def check_suffix(path: Path, has_macros: bool) -> None:
    suffix, kind = (".xlsm", "allows macros") if has_macros else (".xlsx", "has no macros")
    if path.suffix.lower() != suffix:
        raise UsageError(
            f"--output {path}: the workbook {kind}, so Excel opens it only as {suffix}. Name it so."
        )


def too_large(path: Path, limit: str) -> DataError:
    return DataError(
        f"cannot write {path}: {limit} needs more. Write CSV, JSONL or Parquet instead."
    )
