"""Rows from a Parquet file, streamed in batches. Importing this needs the extra `parquet`."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import BinaryIO
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from dgm_cli.labels import label_key, listed
from dgm_cli.records import Document, Record, SourceFile
from dgm_cli.sources.arrow_cells import Column, columns_of
from dgm_cli.sources.batches import BATCH_CELLS, BATCH_RECORDS, Batch, ready
from dgm_cli.sources.columns import distinct_names
from dgm_cli.sources.decoding import Note
from dgm_cli.sources.limits import RECORD_LIMIT, FileFault, oversized
from dgm_cli.sources.names import label_name, valid_text
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.rows import Row, Sheet
from dgm_cli.sources.sheets import describe_sheet
from dgm_cli.sources.streams import BLOCK, ByteStream

# A repeated value is stored once, so the sizes in the footer can be far below those in memory.
_MOST_ROWS_AT_ONCE = 1_000
_PANDAS_INDEX = "__index_level_"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(
    stream: ByteStream, file: SourceFile, options: ReadOptions, note: Note
) -> Iterator[Batch]:
    partitions = _partitions(file)
    if file.source.label is None and "=" in (file.label or ""):
        file = file._replace(label=None)  # that folder is a partition, not a class
    with stream.whole_file() as content:
        try:
            yield from _read_table(_Table(content, partitions), file, options, note)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            why = " ".join(str(error).split())[:200].rstrip(".")
            raise FileFault(f"cannot be read as Parquet ({why}). Copy or write it again.") from None


class _Table:
    """A Parquet file, with the columns that the names of its folders hold."""

    def __init__(self, content: BinaryIO, partitions: dict[str, str | None]) -> None:
        # Without these two settings, a whole row group would be in memory.
        self._file = pq.ParquetFile(
            content, pre_buffer=False, buffer_size=BLOCK // 4, page_checksum_verification=True
        )
        self.schema = self._file.schema_arrow
        self._partitions = {k: v for k, v in partitions.items() if k not in self.schema.names}
        for name in self._partitions:
            self.schema = self.schema.append(pa.field(name, pa.string()))

    def batches(self, wanted: Iterable[Column] | None = None) -> Iterator[pa.RecordBatch]:
        """Batches of about a block. They may lack the fields that are not `wanted`."""
        fields = None if wanted is None else list(dict.fromkeys(each.field for each in wanted))
        names = self.schema.names
        # pyarrow selects by name, and takes a dot for a step into a struct.
        if len(set(names)) < len(names) or "." in "".join(names) or self._partitions:
            fields = None
        for number in range(self._file.num_row_groups):
            group = self._file.metadata.row_group(number)
            rows = BLOCK * group.num_rows // max(group.total_byte_size, 1)
            size = max(1, min(rows, _MOST_ROWS_AT_ONCE, BATCH_CELLS // max(group.num_columns, 1)))
            left = group.num_rows
            for batch in self._file.iter_batches(size, [number], fields, use_threads=False):
                left -= len(batch)
                for name, value in self._partitions.items():
                    batch = batch.append_column(name, pa.array([value] * len(batch), pa.string()))
                yield batch
            if left:
                raise pa.ArrowInvalid("it has fewer rows than its footer says")


def _read_table(
    table: _Table, file: SourceFile, options: ReadOptions, note: Note
) -> Iterator[Batch]:
    columns = columns_of(table.schema)
    if not columns:
        return
    header = [column.name for column in columns]
    # pandas' unnamed index stays unnamed, as it does in the CSV that pandas writes.
    names = distinct_names(["" if name.startswith(_PANDAS_INDEX) else name for name in header])
    sheet = describe_sheet(header, names, _sample(table, columns), None, file, options, note)

    sheet, layout = replace(sheet, keeps_every_row=True), sheet.layout
    if options.needs_labels and layout.label_column:
        index = names.index(layout.label_column)
        classes = _class_names(table.schema, columns[index], options.trained_labels)
        columns[index] = columns[index]._replace(is_label=True, classes=classes)
        if classes and file.source.label is None:
            note(f"read the numbers in {header[index]!r} as the classes {listed(classes)}.")
    roles = {layout.label_column, layout.id_column, *layout.text_columns, *layout.attribute_columns}
    used = {n: each for n, each in enumerate(columns) if options.keep_columns or names[n] in roles}

    first = 1
    for batch in table.batches(None if options.keep_columns else used.values()):
        rows = _rows(batch, used, len(columns), first)
        kept = batch if options.keep_columns else None
        yield Batch(partial(_records, sheet, rows, kept, first), len(rows))
        first += len(rows)
    if options.keep_columns and first == 1:
        yield ready(_with_record(sheet.placeholder(), pa.RecordBatch.from_pylist([], table.schema)))


def _sample(table: _Table, columns: Sequence[Column]) -> list[list[str]]:
    """The first rows, by which the columns get their roles."""
    rows: list[list[str]] = []
    size = 0
    for batch in table.batches():
        rows += map(list, zip(*(column.cells(batch) for column in columns), strict=True))
        size += batch.nbytes
        if size >= BLOCK or len(rows) >= BATCH_RECORDS:
            break
    return rows


def _rows(batch: pa.RecordBatch, used: dict[int, Column], width: int, first: int) -> list[Row]:
    blank = [""] * len(batch)
    columns = [used[n].cells(batch) if n in used else blank for n in range(width)]
    if batch.nbytes > RECORD_LIMIT:
        for number, cells in enumerate(zip(*columns, strict=True), first):
            if sum(map(len, cells)) > RECORD_LIMIT:
                raise oversized("the row", number)
    return list(enumerate(map(list, zip(*columns, strict=True)), first))


def _records(
    sheet: Sheet, rows: Sequence[Row], batch: pa.RecordBatch | None, first: int
) -> list[Record]:
    records = sheet.records(rows)
    if batch is not None:
        for each in records:
            if isinstance(each, Document) and each.original:
                _with_record(each, batch, int(each.original.place or first) - first)
    return records


def _with_record(document: Document, batch: pa.RecordBatch, index: int | None = None) -> Document:
    if document.original:
        document.original = document.original._replace(record=(batch, index))
    return document


def _partitions(file: SourceFile) -> dict[str, str | None]:
    """Spark and pandas move a column that they partition by into folders named `COLUMN=VALUE`."""
    folders = os.path.dirname(file.path.removeprefix(file.source.path)).split("/")
    pairs = [unquote(valid_text(folder)).split("=", 1) for folder in folders if "=" in folder]
    return {name: None if value == _NULL_PARTITION else value for name, value in pairs}


def _class_names(schema: pa.Schema, column: Column, trained: Sequence[str]) -> tuple[str, ...]:
    """What a column's numbers stand for, if Hugging Face's `ClassLabel` says so.

    They stand for themselves if that is what the model learned, from some other file.
    """
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        for key in chain([column.field], column.keys):
            feature = feature[key]
            while isinstance(feature, list) or "feature" in feature:  # the two forms of a list
                feature = feature[0] if isinstance(feature, list) else feature["feature"]
        names = tuple(label_name(str(name)) or "" for name in feature["names"])
        known = set(map(label_key, trained))
        numbers = tuple(map(str, range(len(names))))
        knows_numbers = known.isdisjoint(map(label_key, names)) and not known.isdisjoint(numbers)
        return numbers if knows_numbers else names
    return ()
