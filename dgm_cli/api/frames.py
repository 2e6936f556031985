"""Data frames and their like, read as documents by the rules for a sheet."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from dgm_cli.api.values import as_column, cell_of, each_text, is_table, offers, part_of
from dgm_cli.errors import DataError
from dgm_cli.options import ArgumentError, bad_argument
from dgm_cli.records import Record, Source, SourceFile
from dgm_cli.sources.batches import BATCH_CELLS, BATCH_RECORDS
from dgm_cli.sources.columns import distinct_names, positional_names
from dgm_cli.sources.decoding import Note
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.names import column_name
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.rows import Sheet
from dgm_cli.sources.sheets import describe_sheet

_COLUMN_KEYWORDS = ("text_column", "attribute_column", "label_column", "id_column")


@dataclass(frozen=True)
class Frame:
    name: str  # the argument's, for messages
    keys: list[Any]  # what the caller calls the columns
    columns: list[Any]  # each as `values.as_column` gives it
    is_bare_texts: bool = False  # whether the caller gave only strings, and no table

    def __post_init__(self) -> None:
        if not self.columns:
            raise ArgumentError(f"{self.name} has no columns. Give the texts, or a table.")
        if len(lengths := set(map(len, self.columns))) > 1:
            raise ArgumentError(
                f"the columns of {self.name} have from {min(lengths):,} to {max(lengths):,} "
                "items. Give each one item for each document."
            )

    @staticmethod
    def of(name: str, table: Any) -> "Frame":
        """From a data frame, a dict of columns, an array, or a list of rows or of dicts."""
        if offers(table, "toarray"):
            raise ArgumentError(
                f"{name} cannot be a sparse matrix. Give the texts themselves, with no vectorizer."
            )
        if isinstance(table, np.ndarray) and table.ndim == 2:
            pairs = list(enumerate(np.asarray(table).T if type(table) is np.matrix else table.T))
        elif isinstance(table, np.ndarray) and table.dtype.names:
            pairs = [(key, table[key]) for key in table.dtype.names]
        elif is_table(table) and offers(table, "items"):  # which allows for columns of one name
            pairs = list(table.items())
        elif is_table(table) and not isinstance(table, np.ndarray):
            keys = table.column_names if offers(table, "column_names") else table.columns
            pairs = [(key, table[key]) for key in keys]
        else:
            pairs = _columns_of_rows(name, table)
        columns = [as_column(f"{name}[{key!r}]", values) for key, values in pairs]
        return Frame(name, [key for key, _ in pairs], columns)

    @staticmethod
    def of_texts_or_table(name: str, data: Any) -> "Frame":
        if is_table(data) or _holds_rows(data := as_column(name, data)):
            return Frame.of(name, data)
        return Frame(name, ["text"], [list(each_text(name, data))], is_bare_texts=True)

    def __len__(self) -> int:
        return len(self.columns[0])

    @cached_property
    def _is_numbered(self) -> bool:
        """Such columns count from 0, and those of a sheet without a header from 1."""
        return all(_is_whole(key) and key >= 0 for key in self.keys)

    def _heading(self, key: Any) -> str:
        return str(key + 1 if self._is_numbered else key)

    def with_labels(self, labels: list[Any]) -> tuple["Frame", str]:
        """With one more column, and its name. It takes the place of one that is called `label`."""
        if len(labels) != len(self):
            raise ArgumentError(
                f"{self.name} has {len(self):,} documents, and there are labels for "
                f"{len(labels):,}. Give one for each, and None for an unlabelled one."
            )
        key = max(self.keys) + 1 if self._is_numbered else "label"
        kept = [n for n, each in enumerate(self.keys) if column_name(str(each)) != "label"]
        keys, columns = [self.keys[n] for n in kept], [self.columns[n] for n in kept]
        return Frame(self.name, [*keys, key], [*columns, labels]), self._heading(key)

    def with_headings(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords, where a whole number stands for the column that has it for a name."""

        def heading(key: Any) -> Any:
            if isinstance(key, list | tuple):
                return list(map(heading, key))
            if _is_whole(key) and key not in self.keys:
                raise ArgumentError(f"{self.name} has no column {key}. Give a column's name.")
            return self._heading(key) if _is_whole(key) else key

        return {**keywords, **{name: heading(keywords.get(name)) for name in _COLUMN_KEYWORDS}}

    def sheet(self, options: ReadOptions, note: Note) -> Sheet:
        """Give the columns their roles."""
        header = list(map(self._heading, self.keys))
        if self.keys == list(range(len(header))):
            header = positional_names(len(header), options)
        cells = (self._cells(column, 0) for column in self.columns)
        sample = list(map(list, zip(*cells, strict=True)))
        file = SourceFile(self.name, Source(self.name), None, None, 0.0, 0)
        with self.naming_faults():
            found = describe_sheet(
                header, distinct_names(header), sample, None, file, options, note
            )
        return replace(found, keeps_every_row=True)

    def records(self, sheet: Sheet) -> Iterator[list[Record]]:
        """In batches. A document's id is its id column's value, or else `NAME:POSITION`."""
        layout = sheet.layout
        used = {layout.label_column, layout.id_column, *layout.text_columns}
        used.update(layout.attribute_columns)
        for start in range(0, len(self), self._batch_size):
            size = min(self._batch_size, len(self) - start)
            columns = [
                self._cells(column, start) if name in used or sheet.run_on else [""] * size
                for name, column in zip(sheet.names, self.columns, strict=True)
            ]
            rows = map(list, zip(*columns, strict=True))
            with self.naming_faults():
                records = sheet.records(list(enumerate(rows, start)))
            yield records

    @contextmanager
    def naming_faults(self) -> Iterator[None]:
        try:
            yield
        except FileFault as fault:
            place = self.name if fault.line is None else f"{self.name}:{fault.line}"
            raise DataError(f"{place}: {fault}") from None

    @property
    def _batch_size(self) -> int:
        return max(1, min(BATCH_RECORDS, BATCH_CELLS // len(self.columns)))

    def _cells(self, column: Any, start: int) -> list[str]:
        return list(map(cell_of, part_of(column, start, start + self._batch_size)))


def _is_whole(key: object) -> bool:
    return isinstance(key, Integral) and not isinstance(key, bool)


def _holds_rows(items: object) -> bool:
    return isinstance(items, list) and bool(items) and isinstance(items[0], list | tuple | Mapping)


def _columns_of_rows(name: str, rows: Any) -> list[tuple[Any, Sequence[Any]]]:
    if _holds_rows(rows):
        if all(isinstance(row, Mapping) for row in rows):
            keys = dict.fromkeys(key for row in rows for key in row)
            return [(key, [row.get(key) for row in rows]) for key in keys]
        if all(isinstance(row, list | tuple) and len(row) == len(rows[0]) for row in rows):
            names = getattr(rows[0], "_fields", range(len(rows[0])))
            return list(zip(names, zip(*rows, strict=True), strict=True))
    raise bad_argument(name, rows, "a data frame, a dict of columns, or rows of one length")
