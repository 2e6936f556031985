"""Records as the rows of one table, for the formats that name their columns once."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from dgm_cli.cli.messages import warn
from dgm_cli.cli.output import Row, as_text
from dgm_cli.cli.writers.entries import AddedColumns, Entries, Entry
from dgm_cli.cli.writers.fields import Fields
from dgm_cli.errors import DataError
from dgm_cli.records import Original
from dgm_cli.sources.batches import slices
from dgm_cli.sources.json_text import JsonRecord, json_text
from dgm_cli.sources.names import valid_text

_KEY_LIMIT = 2_000  # every row gets a cell for every key


class Table(NamedTuple):
    columns: list[str]
    batches: Iterable[list[Row]]
    first: Original | None


class Columns:
    """The columns of the input's records: a sheet's header, or every key that JSON records have."""

    def __init__(self, added: AddedColumns, fields: Fields) -> None:
        self.names: list[str] = []
        self.first: Original | None = None
        self._added, self._fields = added, fields
        self._positions: dict[str, int] = {}
        self._header: tuple[str, ...] | None = None  # if the records are rows of a sheet
        self._has_warned = False
        self._kept = lru_cache(maxsize=1_000)(added.kept)

    def learn(self, original: Original) -> list[tuple[int, Any]]:
        """Add a record's columns, and give its values by their positions."""
        names, values = self._fields.of(original)
        if self.first is None:
            self.first = original
            if not isinstance(original.record, JsonRecord):
                self._header = names
                self.names = [names[number] for number in self._kept(names)]
        if self._header is None and not self._positions.keys() >= set(names):
            self._add_keys(original, [names[number] for number in self._kept(names)])
        return self._placed(original, names, values)

    def rows(self, entries: Entries, cell: Callable[[Any], Any]) -> Iterator[list[Row]]:
        for batch in entries:
            for part in slices(self._added.wanted(batch), len(self.names) + 1):
                yield [[*self._cells(original, cell), *added] for original, added in part]

    def _add_keys(self, original: Original, keys: Sequence[str]) -> None:
        for key in keys:
            if self._positions.setdefault(key, len(self.names)) == len(self.names):
                self.names.append(valid_text(key))
        if len(self.names) > _KEY_LIMIT:
            raise DataError(
                f"{original.path} has more than {_KEY_LIMIT:,} different keys, too many to be "
                "columns. Write JSONL instead."
            )

    def _cells(self, original: Original, cell: Callable[[Any], Any]) -> list[Any]:
        cells = [cell(None)] * len(self.names)
        for position, value in self._placed(original, *self._fields.of(original)):
            cells[position] = cell(value) if original.record else value
        return cells

    def _placed(
        self, original: Original, names: tuple[str, ...], values: Sequence[Any]
    ) -> list[tuple[int, Any]]:
        assert self.first
        kept, positions = self._kept(names), self._positions
        if names == self._header:
            return list(enumerate(values[number] for number in kept)) if values else []
        placed = [(positions[names[n]], values[n]) for n in kept if names[n] in positions]
        is_sheet = self._header is not None or len(set(names)) < len(names)
        if is_sheet or (len(placed) < len(kept) and original.path != self.first.path):
            raise DataError(
                f"{original.path} has other columns than {self.first.path}. "
                "Give --keep-columns one sheet at a time, or write JSONL."
            )
        if len(placed) < len(kept) and not self._has_warned:
            self._has_warned = True
            late = next(names[n] for n in kept if names[n] not in positions)
            warn(
                f"{original.path}: left out the key {late!r}, and any other that the first "
                "objects lack. To keep them all, add --format jsonl or --output FILE."
            )
        return placed


def streamed_table(added: AddedColumns, first: Sequence[Entry], entries: Entries) -> Table:
    """The `first` batch decides the columns, so that each row can be printed at once."""
    columns = Columns(added, Fields(nested=False))
    for original, _ in first if isinstance(first[0][0].record, JsonRecord) else first[:1]:
        columns.learn(original)
    return Table([*columns.names, *added.types], columns.rows(entries, _printed), columns.first)


@contextmanager
def whole_table(
    added: AddedColumns, entries: Entries, folder: Path, *, as_typed: bool = False
) -> Iterator[Table]:
    """JSON records wait in `folder` until the last has shown its keys."""
    columns = Columns(added, Fields(as_typed=as_typed, nested=False))
    cell = _one_value if as_typed else _saved
    first, entries = peek(entries)
    if first and isinstance(first.record, JsonRecord):
        with spooled(entries, columns.learn, folder) as again:
            yield Table([*columns.names, *added.types], columns.rows(again, cell), first)
    else:
        if first:
            columns.learn(first)
        yield Table([*columns.names, *added.types], columns.rows(entries, cell), first)


def peek(entries: Entries) -> tuple[Original | None, Entries]:
    """The first record, and all the entries."""
    batches = filter(None, entries)
    first = next(batches, None)
    return (first[0][0], chain([first], batches)) if first else (None, [])


@contextmanager
def spooled(
    entries: Entries, look_at: Callable[[Original], object], folder: Path
) -> Iterator[Entries]:
    """Look at every record, then give them all again. They wait on disk, in a nameless file."""
    with tempfile.TemporaryFile(dir=folder) as spool:
        count = 0
        for batch in entries:
            for original, _ in batch:
                look_at(original)
            pickle.dump([entry for entry in batch if entry[1] is not None], spool)
            count += 1
        spool.seek(0)
        yield (pickle.load(spool) for _ in range(count))


def _one_value(value: Any) -> Any:
    return json_text(value) if isinstance(value, list | dict) else value


def _saved(value: Any) -> str:
    return valid_text(as_text(_one_value(value)))


def _printed(value: Any) -> str:
    """A list of plain values has a line for each. An empty one is `[]`, which a blank is not."""
    if (
        isinstance(value, list)
        and value
        and not any(isinstance(item, list | dict) for item in value)
    ):
        return "\n".join(_saved(item) for item in value if item is not None)
    return _saved(value)
