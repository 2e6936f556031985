"""Writing Parquet, a row group at a time. Importing this needs the extra `parquet`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from dgm_cli.cli.messages import warn
from dgm_cli.cli.output import Row, unique_keys
from dgm_cli.cli.writers.arrow_types import ColumnType
from dgm_cli.cli.writers.entries import AddedColumns, Entries
from dgm_cli.cli.writers.fields import Fields, is_from_parquet
from dgm_cli.cli.writers.flat_table import Columns, peek, spooled
from dgm_cli.errors import DataError
from dgm_cli.labels import listed
from dgm_cli.records import Original
from dgm_cli.sources.names import valid_text

_ROW_GROUP_BYTES = 32 << 20
_ADDED_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), list: pa.list_(pa.string())}


def write_rows(
    stream: BinaryIO, columns: Mapping[str, type], batches: Iterable[Sequence[Row]]
) -> None:
    schema = pa.schema(_fields(columns, columns.values()))
    tables = (pa.table(_arrays(rows, columns.values()), schema=schema) for rows in batches)
    _write(stream, schema, tables)


def write_records(stream: BinaryIO, path: Path, added: AddedColumns, entries: Entries) -> None:
    first, entries = peek(entries)
    if first and is_from_parquet(first):
        _write_with_own_schema(stream, first, added, entries)
    else:
        _write_with_found_schema(stream, path, added, entries)


def _write_with_own_schema(
    stream: BinaryIO, first: Original, added: AddedColumns, entries: Entries
) -> None:
    theirs = first.record[0].schema
    kept = added.kept(theirs.names)
    own = [theirs.field(number) for number in kept]
    ours = _fields(added.names_beside([field.name for field in own]), added.types.values())
    schema = pa.schema(own + ours, theirs.metadata)

    def table_of(run: list[tuple[Original, Row]]) -> pa.Table:
        original = run[0][0]
        if not (is_from_parquet(original) and original.record[0].schema.equals(theirs)):
            raise DataError(
                f"{original.path} has other columns or types than {first.path}. "
                "Give --keep-columns one file at a time, or write JSONL."
            )
        taken = _taken(original.record[0], [each.record[1] for each, _ in run]).select(kept)
        values = _arrays([values for _, values in run], added.types.values())
        return pa.table([*taken.columns, *values], schema=schema)

    def batch_of(entry: tuple[Original, Row]) -> int | None:
        return id(entry[0].record[0]) if is_from_parquet(entry[0]) else None

    runs = (list(run) for batch in entries for _, run in groupby(added.wanted(batch), batch_of))
    _write(stream, schema, map(table_of, runs))


def _write_with_found_schema(
    stream: BinaryIO, path: Path, added: AddedColumns, entries: Entries
) -> None:
    columns = Columns(added, Fields(as_typed=True))
    found: defaultdict[int, ColumnType] = defaultdict(ColumnType)

    def learn(original: Original) -> None:
        for position, value in columns.learn(original):
            found[position].add(value)

    with spooled(entries, learn, path.parent) as again:
        names = unique_keys(columns.names)
        types = [found[position] for position in range(len(names))]
        own = [pa.field(name, each.arrow_type) for name, each in zip(names, types, strict=True)]
        schema = pa.schema(own + _fields(added.names_beside(names), added.types.values()))

        def table_of(rows: list[Row]) -> pa.Table:
            arrays = [
                pa.array([each.convert(row[number]) for row in rows], own[number].type)
                for number, each in enumerate(types)
            ]
            arrays += _arrays([row[len(own) :] for row in rows], added.types.values())
            return pa.table(arrays, schema=schema)

        _write(stream, schema, map(table_of, columns.rows(again, lambda value: value)))
    if mixed := [repr(name) for name, each in zip(names, types, strict=True) if each.is_mixed]:
        warn(
            f"{path}: no one Parquet type holds all the values in {listed(mixed)}, "
            "so they are written as text. JSONL would keep each value's type."
        )


def _write(stream: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with pq.ParquetWriter(stream, schema) as writer:
        for group in _row_groups(tables):
            writer.write_table(pa.concat_tables(group))
            group.clear()


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[list[pa.Table]]:
    group: list[pa.Table] = []
    size = 0
    for table in filter(len, tables):
        group.append(table)
        size += table.get_total_buffer_size()  # a few rows keep their whole batch alive
        if size >= _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _taken(batch: pa.RecordBatch, indices: Sequence[int]) -> pa.Table:
    """By slices, since `take` does not know every type."""
    runs = [list(run) for _, run in groupby(enumerate(indices), lambda pair: pair[1] - pair[0])]
    return pa.Table.from_batches([batch.slice(run[0][1], len(run)) for run in runs])


def _fields(names: Iterable[str], types: Iterable[type]) -> list[pa.Field]:
    return [pa.field(name, _ADDED_TYPES[kind]) for name, kind in zip(names, types, strict=True)]


def _arrays(rows: Sequence[Row], types: Iterable[type]) -> list[pa.Array]:
    return [
        pa.array([_encodable(row[number]) for row in rows], _ADDED_TYPES[kind])
        for number, kind in enumerate(types)
    ]


def _encodable(value: Any) -> Any:
    """An id may hold a file's name that is not UTF-8."""
    return valid_text(value) if isinstance(value, str) else value
