"""A record's names and values, whichever format it came in."""

from collections.abc import Iterator, Sequence
from typing import Any

from dgm_cli.records import Original
from dgm_cli.sources.json_text import JsonRecord
from dgm_cli.sources.workbook import TypedCell, WorkbookRow

_DEEPEST_COLUMN = 4


class Fields:
    """Values are strings and JSON's types, with a `Number` for each number.

    With `as_typed`, those of a workbook or of Parquet are numbers, dates and so on, where a
    spreadsheet has such a type. With `nested` false, a JSON object is spread over columns.
    """

    def __init__(self, *, as_typed: bool = False, nested: bool = True) -> None:
        self._as_typed, self._nested = as_typed, nested
        self._batch: Any = None  # of Parquet, which is converted all at once
        self._names: tuple[str, ...] = ()
        self._rows: list[tuple[Any, ...]] = []

    def of(self, original: Original) -> tuple[tuple[str, ...], Sequence[Any]]:
        header, cells, record = original.header, original.cells, original.record
        if isinstance(record, JsonRecord):
            values = record.values() if self._nested else _spread(record.values())
            return tuple(values), list(values.values())
        if is_from_parquet(original):
            return self._of_parquet(*record)
        if isinstance(record, WorkbookRow) and self._as_typed:
            typed = [cell.value if isinstance(cell, TypedCell) else cell or None for cell in cells]
            return tuple(header), typed + [None] * (len(header) - len(cells))
        return tuple(header), [*cells, *[""] * (len(header) - len(cells))]

    def _of_parquet(self, batch: Any, index: int | None) -> tuple[tuple[str, ...], Sequence[Any]]:
        if batch is not self._batch:
            from dgm_cli.cli.writers.arrow_values import plain_rows

            self._batch, self._names = batch, tuple(batch.schema.names)
            self._rows = plain_rows(batch, self._as_typed)
        return self._names, () if index is None else self._rows[index]


def is_from_parquet(original: Original) -> bool:
    """Its record is then a batch, and the row's index there."""
    return type(original.record) is tuple


def _spread(members: dict[str, Any]) -> dict[str, Any]:
    """A nested key becomes `outer.inner`, unless the record has that very key too."""
    if dict not in map(type, members.values()):
        return members
    columns = list(_columns(members, "", 1))
    spread = dict(columns)
    return spread if len(spread) == len(columns) else members


def _columns(members: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in members.items():
        if isinstance(value, dict) and depth < _DEEPEST_COLUMN:
            yield from _columns(value, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, value
