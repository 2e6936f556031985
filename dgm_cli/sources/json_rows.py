"""JSON records as the rows of a sheet, whose columns are their keys."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from dgm_cli.labels import listed
from dgm_cli.records import Document, Form, Layout, Original, Record, SourceFile, Unreadable
from dgm_cli.sources.batches import BATCH_CELLS, BATCH_RECORDS, Batch, ready
from dgm_cli.sources.decoding import Note
from dgm_cli.sources.headers import LABEL_NAMES, text_names
from dgm_cli.sources.json_exports import (
    find_label_paths,
    find_text_path,
    is_declined,
    is_not_annotated_yet,
    is_studio_task,
    nested_paths,
    text_length,
)
from dgm_cli.sources.json_keys import KeyColumns
from dgm_cli.sources.json_paths import labels_at, reach, text_at
from dgm_cli.sources.json_text import JsonRecord
from dgm_cli.sources.json_values import InvalidLine, Value, first_object, read_values
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.names import column_name
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.rows import Row, Sheet
from dgm_cli.sources.sheets import batches_of, describe_sheet

# A record to give back is held as a row, as it was written, and in its result. Counting it that
# often puts fewer on their way to and from the workers.
_COPIES = 3


def read_json(
    pieces: Iterable[str], file: SourceFile, options: ReadOptions, note: Note
) -> Iterator[Batch]:
    keys = KeyColumns(text_names(options).union(_asked(options)) if options.keep_columns else None)
    sheet: Sheet | None = None
    for values in read_values(iter(pieces), partial(_rows_key, options, note)):
        for part in _parts(values, keys):
            if keys.names:
                sheet = part.revised(sheet, note) if sheet else part.described(file, options, note)
                part.complete(sheet, note)
            yield from _batches(part, sheet, file, options)


def first_keys(text: str) -> list[str] | None:
    """The keys of the object that opens the text, or its array; None if none does."""
    if (record := first_object(text)) is None:
        return None
    keys = KeyColumns()
    keys.cells(record)
    return keys.names + ["text"] * is_studio_task(record)  # which is how a format is recognised


class _Part:
    """Some records, and their rows. A row has plain keys' values until a path is followed."""

    def __init__(self, values: Sequence[Value], rows: list[Row], keys: KeyColumns) -> None:
        self.values, self.rows, self.keys = values, rows, keys
        self._cells = [cells for _, cells in rows if not isinstance(cells, str)]
        self._records = [
            value if isinstance(value, dict) else {}
            for (_, value, _), (_, cells) in zip(values, rows, strict=True)
            if not isinstance(cells, str)
        ]

    def described(self, file: SourceFile, options: ReadOptions, note: Note) -> Sheet:
        """Plain keys come first, as in any sheet. Paths are tried where those give nothing."""
        self._follow_asked(options)
        plain, chosen = len(self.keys.names), options
        if not self._has_label(file, options) and (label := self._label_path(options, note)):
            chosen = replace(options, label_column=label)
        try:
            sheet = self._with_text(file, chosen, note)
        except FileFault as fault:
            if paths := nested_paths(self._records, self.keys.names[:plain]):
                raise FileFault(
                    f"{fault} Its lists hold {listed(list(map(repr, paths)))}."
                ) from None
            raise
        return replace(sheet, options=options)

    def revised(self, sheet: Sheet, note: Note) -> Sheet:
        """The sheet once these later records are known too. The labelled ones may come last."""
        options, late = sheet.options, self.keys.names[len(sheet.names) :]
        if options.keep_columns:
            return sheet
        if late and options.wants_table:
            note(f"left out the key {late[0]!r}, which the first objects lack. Add it to them.")
        elif sheet.layout.label_column is None and not options.wants_table:
            settled = replace(options, text_columns=sheet.layout.text_columns)
            if late or (options.needs_labels and find_label_paths(self._records)):
                return replace(self.described(sheet.file, settled, note), options=options)
        return sheet

    def complete(self, sheet: Sheet, note: Note) -> None:
        """Fill the cells of the text and the label that no plain value has filled."""
        for name in sheet.layout.text_columns:
            self._follow(name)
        if not (sheet.options.needs_labels and (label := sheet.layout.label_column)):
            return
        index = self._follow(label, is_label=True)
        for record, cells in zip(self._records, self._cells, strict=True):
            if "answer" in record and label != "answer" and is_declined(record):
                cells[index] = ""
                note("left the examples that were rejected or ignored unlabelled.")

    def _follow(self, path: str, *, is_label: bool = False) -> int:
        index = self.keys.column(path)
        is_path = self.keys.is_path(index)
        for record, cells in zip(self._records, self._cells, strict=True):
            if index >= len(cells):
                cells += [""] * (index + 1 - len(cells))
            if record and (not cells[index] or (is_label and is_path)):
                cells[index] = (labels_at if is_label else text_at)(record, path)
        return index

    def _follow_asked(self, options: ReadOptions) -> None:
        label = options.label_column or (options.trained_layout or Layout()).label_column
        for name in _asked(options):
            is_label = name == column_name(label or "")
            if not name.isdecimal() and (
                any(reach(record, name) for record in self._records)
                or (is_label and is_not_annotated_yet(self._records, name))
            ):
                self._follow(name, is_label=is_label)

    def _is_filled(self, name: str) -> bool:
        index = self.keys.names.index(name)
        return any(index < len(cells) and cells[index] for cells in self._cells)

    def _has_label(self, file: SourceFile, options: ReadOptions) -> bool:
        """Whether an option, a folder's name or a plain key gives the label."""
        if options.label_column or options.wants_table or file.label != file.source.label:
            return True
        trained = (options.trained_layout or Layout()).label_column
        known = {trained}.union(*LABEL_NAMES).difference(map(column_name, options.named_columns))
        return any(self._is_filled(name) for name in self.keys.names if name in known)

    def _label_path(self, options: ReadOptions, note: Note) -> str | None:
        trained = options.trained_layout or Layout()
        taken = {*map(column_name, options.named_columns), *trained.text_columns}
        paths = [path for path in find_label_paths(self._records) if path not in taken]
        if not paths:
            return None
        self._follow(paths[0], is_label=True)
        if options.needs_labels:
            others = f"another, such as {paths[1]!r}" if len(paths) > 1 else "another"
            note(f"took {paths[0]!r} as the label. --label-column names {others}.")
        return paths[0]

    def _with_text(self, file: SourceFile, options: ReadOptions, note: Note) -> Sheet:
        is_settled = options.text_columns or options.wants_table
        path = None if is_settled else find_text_path(self._records)
        if path is None:
            return self._sheet(file, options, note)
        with suppress(FileFault):
            found = self._sheet(file, options, lambda message: None).layout.text_columns
            if any(map(self._is_filled, found)) and not is_studio_task(self._records[0]):
                own = sum(text_length(self._records, name) for name in found)
                if options.needs_labels and own < text_length(self._records, path):
                    note(f"read {found[0]!r} but not {path!r}. --text-column names either.")
                return self._sheet(file, options, note)
        if any(name in text_names(options) and self._is_filled(name) for name in self.keys.names):
            return self._sheet(file, options, note)  # it may refuse to choose between two such
        self._follow(path)
        note(f"read {path!r} as the text. --text-column names another.")
        return self._sheet(file, replace(options, text_columns=(path,)), note)

    def _sheet(self, file: SourceFile, options: ReadOptions, note: Note) -> Sheet:
        header, names = [*self.keys.header], [*self.keys.names]
        return describe_sheet(header, names, self._cells, None, file, options, note)


def _parts(values: Sequence[Value], keys: KeyColumns) -> Iterator[_Part]:
    start = 0
    while start < len(values):
        rows: list[Row] = []
        for number in range(start, len(values)):
            place, value, _ = values[number]
            rows.append((place, keys.cells(value)))
            if len(rows) * len(keys.names) > BATCH_CELLS:
                break
        yield _Part(values[start : start + len(rows)], rows, keys)
        start += len(rows)


def _asked(options: ReadOptions) -> list[str]:
    """The columns that the options, the store or the model name."""
    trained = options.trained_layout or Layout()
    names = (*options.named_columns, trained.label_column, trained.id_column, *trained.text_columns)
    return [column_name(name) for name in (*names, *trained.attribute_columns) if name]


def _rows_key(options: ReadOptions, note: Note, lone: dict[str, Any]) -> str | None:
    """The key of an object's one list of objects, unless the object is a record itself."""
    if isinstance(lone.get("columns"), list) and isinstance(lone.get("data"), list):
        raise FileFault(
            'holds its rows as lists, under "columns" and "data". Write an object for each row, '
            'as pandas does with orient="records".'
        )
    lists = [k for k, v in lone.items() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) != 1 or not text_names(options).isdisjoint(map(column_name, lone)):
        return None
    inner = {lists[0]: lone[lists[0]]}
    if is_studio_task(lone) or any(reach(inner, name) for name in text_names(options)):
        return None
    if options.keep_columns:
        note(f"gave back the records under {lists[0]!r}, without the object around them.")
    return lists[0]


def _batches(
    part: _Part, sheet: Sheet | None, file: SourceFile, options: ReadOptions
) -> Iterator[Batch]:
    if not options.keep_columns:
        yield from batches_of(sheet, part.rows) if sheet else [ready(*_faults(part.rows, file))]
        return
    first_key = sheet.header[0] if sheet else "text"
    for start in range(0, len(part.rows), BATCH_RECORDS):
        rows = part.rows[start : start + BATCH_RECORDS]
        kept = _as_written(part.values[start : start + BATCH_RECORDS], first_key)
        yield Batch(partial(_given_back, sheet, rows, kept, file), _COPIES * len(rows))


def _faults(rows: Iterable[Row], file: SourceFile) -> list[Unreadable]:
    return [Unreadable(f"{file.path}:{p}", why, file) for p, why in rows if isinstance(why, str)]


def _as_written(values: Iterable[Value], first_key: str) -> list[JsonRecord]:
    """What is not an object becomes the only value of one."""
    records = []
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}
    for _, value, text in values:
        if isinstance(value, dict):
            keys = tuple(value)
        else:
            keys = ("text" if isinstance(value, str) else first_key,)
            written = (
                json.dumps(text, ensure_ascii=False) if isinstance(value, InvalidLine) else text
            )
            text = f"{{{json.dumps(keys[0], ensure_ascii=False)}: {written}}}"
        records.append(JsonRecord(text, shared.setdefault(keys, keys)))
    return records


def _given_back(
    sheet: Sheet | None, rows: Sequence[Row], kept: Sequence[JsonRecord], file: SourceFile
) -> list[Record]:
    """A document for every row. One that cannot be read has an empty one, to keep its place."""
    if sheet:
        records = replace(sheet, keeps_every_row=True).records(rows)
    else:
        records = [*_faults(rows, file), *(Document(file.path, Form.ROW, file, 0) for _ in rows)]
    documents = (record for record in records if isinstance(record, Document))
    for document, (place, _), record in zip(documents, rows, kept, strict=True):
        is_read = bool(document.original and document.original.is_read)
        document.original = Original(
            record.keys[:1] or ("text",), (record.text,), file.path, is_read, place, record=record
        )
    return records
