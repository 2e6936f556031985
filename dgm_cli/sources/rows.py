"""From the rows of a sheet whose columns are known to documents."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from dgm_cli.labels import label_set
from dgm_cli.records import (
    Document,
    Form,
    Layout,
    Original,
    Record,
    SourceFile,
    Unreadable,
    counted,
    digest,
)
from dgm_cli.sources.batches import cells_digest, notice, placeholder, text_digest
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.names import label_name
from dgm_cli.sources.numbers import detect_decimal_mark, is_ambiguous, looks_numeric, read_number
from dgm_cli.sources.options import DecimalMark, ReadOptions
from dgm_cli.sources.own_output import added_columns, is_suggested_header, unguarded
from dgm_cli.sources.run_on import RunOn
from dgm_cli.unicode import composed

_TOTALS = {"total", "totals", "grand total", "sum", "合计", "总计", "合計", "總計"}
# A formula that failed leaves a gap, as it does in the workbook itself.
_SPELLINGS = dict.fromkeys(("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"), "")
_SPELLINGS |= {"TRUE": "true", "True": "true", "FALSE": "false", "False": "false"}
_SUGGESTED_LAYOUT = Layout("label", "id", ("text",))

Place = int | str  # what follows `PATH:` in an id
Row = tuple[Place, list[str] | str]  # the cells, or why there are none
_FullRow = tuple[Place, list[str]]  # a row with a cell for every column that is used


class BadRow(str):
    """Why a row cannot be read, with what it holds."""

    __slots__ = ("cells",)
    cells: list[str]

    @staticmethod
    def of(reason: str, cells: list[str]) -> "BadRow":
        row = BadRow(reason)
        row.cells = cells
        return row


@dataclass(frozen=True)
class Sheet:
    """All that a worker needs to know to read some rows of a file."""

    file: SourceFile
    options: ReadOptions
    header: list[str]  # as written
    names: list[str]
    layout: Layout
    delimiter: str | None  # None if the file's format has numbers of its own, as JSON does
    decimal_mark: DecimalMark | None  # what the first rows showed
    run_on: RunOn | None = None
    is_guarded: bool = False  # whether dgm wrote it, with an apostrophe before each formula
    keeps_every_row: bool = False  # even a blank one, or one that repeats the header

    def records(self, rows: Sequence[Row]) -> list[Record]:
        notices: list[Record] = []
        fitted = self._fit(rows)
        whole = [row for row in fitted if not isinstance(row, Unreadable)]
        if not self.options.keep_columns and self._ends_in_totals(whole):
            fitted.remove(last := whole.pop())
            notices.append(notice(self.file, f"skipped the row of totals on line {last[0]}."))
        documents = self._documents(whole, notices)
        if self.options.needs_labels:
            self._add_former_identities(documents, whole)
            self._mark_suggested(documents)

        records: list[Record] = list(documents)
        if len(fitted) > len(whole):
            supply = iter(documents)
            records = [row if isinstance(row, Unreadable) else next(supply) for row in fitted]
            if self.options.keep_columns:
                records = self._with_placeholders(records, rows)
        if self.options.needs_labels and not self.options.keep_columns:
            kept = [r for r in records if not isinstance(r, Document) or r.text or r.cells]
            if blank := len(records) - len(kept):
                notices.append(
                    notice(self.file, f"skipped {counted(blank, 'row')} with nothing to read.")
                )
            records = kept
        return notices + records

    def placeholder(self, cells: Sequence[str] = (), place: Place | None = None) -> Document:
        form = Form.TABLE if self.layout.is_table else Form.ROW
        document = placeholder(self.file, form, self.header, cells)
        cells = unguarded(cells) if self.is_guarded else cells
        document.original = Original(
            self.header, cells, self.file.path, is_read=False, place=place, delimiter=self.delimiter
        )
        return document

    def _documents(self, rows: Sequence[_FullRow], notices: list[Record]) -> list[Document]:
        if self.is_guarded:
            rows = [(place, unguarded(cells)) for place, cells in rows]
        joined = self._with_run_on_text(rows, notices)
        if self.layout.is_table:
            documents = self._table_documents(joined, notices)
        else:
            documents = self._text_documents(joined)
            self._add_attributes(documents, joined, notices)
        self._add_labels_and_ids(documents, joined)
        self._add_originals(documents, rows)
        return documents

    def _add_former_identities(self, documents: list[Document], rows: Sequence[_FullRow]) -> None:
        """dgm 1.0 kept the guard, dropped text that ran on, and took our columns as attributes."""
        layout = self.layout
        if layout.is_table and (added := added_columns(self.names)):
            columns = dict.fromkeys((*layout.attribute_columns, *added))
            layout = replace(layout, attribute_columns=tuple(columns))
        elif not (self.is_guarded or self.run_on):
            return
        literal = replace(self, layout=layout, is_guarded=False, run_on=None)
        for document, former in zip(documents, literal._documents(rows, []), strict=True):
            if (former.digest, former.key) != (document.digest, document.key):
                document.formerly = former.digest, former.key

    def _mark_suggested(self, documents: list[Document]) -> None:
        if not is_suggested_header(self.names) or self.layout != _SUGGESTED_LAYOUT:
            return
        has_commas = self.options.multi_label and not self.options.label_separator
        for document in documents:
            document.is_suggested = True
            if document.key and re.search(r":\d+\Z", document.key):  # a place is no lasting id
                document.formerly = document.formerly or (document.digest, document.key)
                document.key = None
            if has_commas and document.label and not document.label.startswith("["):
                document.label = label_set(filter(None, map(label_name, document.label.split(","))))

    def _with_run_on_text(
        self, rows: Sequence[_FullRow], notices: list[Record]
    ) -> Sequence[_FullRow]:
        if self.run_on is None:
            return rows
        joined = self.run_on.joined([cells for _, cells in rows], self.delimiter or ",")
        if count := sum(new is not old for new, (_, old) in zip(joined, rows, strict=True)):
            message = f"joined text that runs on into unnamed columns, in {counted(count, 'row')}."
            notices.append(notice(self.file, message))
        return [(place, cells) for (place, _), cells in zip(rows, joined, strict=True)]

    def _with_placeholders(self, records: list[Record], rows: Sequence[Row]) -> list[Record]:
        """Add a placeholder after each unreadable row. Surplus cells go into the last column."""
        by_id = {f"{self.file.path}:{row[0]}": row for row in rows}
        last = len(self.header) - 1
        result: list[Record] = []
        for record in records:
            result.append(record)
            if isinstance(record, Unreadable):
                place, cells = by_id[record.id]
                if isinstance(cells, str):
                    cells = cells.cells if isinstance(cells, BadRow) else []
                rest = (self.delimiter or " ").join(cells[last:])
                result.append(self.placeholder([*cells[:last], rest], place))
        return result

    def _fit(self, rows: Sequence[Row]) -> list[_FullRow | Unreadable]:
        """Drop empty rows and repeated headers, and pad or trim the rest."""
        width, header = len(self.names), self.header
        positional = header[0].isdecimal()
        fitted: list[_FullRow | Unreadable] = []
        for place, cells in rows:
            if not isinstance(cells, str):
                repeats_header = cells == header and width > 1 and not positional
                if not self.keeps_every_row and (repeats_header or not any(map(str.strip, cells))):
                    continue
                if len(cells) != width:
                    cells = self._resize(cells)
            if isinstance(cells, str):
                fitted.append(Unreadable(f"{self.file.path}:{place}", cells, self.file))
            else:
                fitted.append((place, cells))
        return fitted

    @cached_property
    def _fewest_cells(self) -> int:
        """A row must reach the last column of text, or of a table's attributes."""
        needed = self.layout.text_columns or set(self.layout.attribute_columns)
        return max((n for n, name in enumerate(self.names, 1) if name in needed), default=0)

    @cached_property
    def _padded_width(self) -> int:
        """Short rows are padded only to the last column in use, as a header may have thousands."""
        if self.options.keep_columns or self.layout.attribute_columns:
            return len(self.names)
        used = {*self.layout.text_columns, self.layout.label_column, self.layout.id_column}
        return max(n for n, name in enumerate(self.names, 1) if name in used)

    def _resize(self, cells: list[str]) -> list[str] | str:
        width, layout = len(self.names), self.layout
        mismatch = f"has {counted(len(cells), 'cell')}, not {width}."
        if len(cells) < width:
            if self.delimiter is None or len(cells) >= self._fewest_cells:
                return cells + [""] * (self._padded_width - len(cells))
            return f"{mismatch} Add the missing ones, or quote a cell that holds a line break."
        if self.delimiter is None or not any(map(str.strip, cells[width:])):
            return cells[:width]
        if self.names[-1] in layout.text_columns and (self.delimiter == "\t" or width == 1):
            return [*cells[: width - 1], self.delimiter.join(cells[width - 1 :])]
        return f"{mismatch} Quote each cell that holds {self.delimiter!r}."

    def _ends_in_totals(self, rows: Sequence[_FullRow]) -> bool:
        """Whether the last row, and no other, is a word like `Total` and then only numbers."""
        if len(rows) < 3 or len(self.names) < 3:
            return False
        cells = [cell.strip() for cell in rows[-1][1]]
        index, word = next((index, cell) for index, cell in enumerate(cells) if cell)
        return (
            word.casefold().rstrip(":：") in _TOTALS
            and self.names[index] not in self.layout.text_columns
            and all(looks_numeric(cell) for cell in cells[index + 1 :] if cell)
            and not any(index < len(row) and row[index].strip() == word for _, row in rows[:-1])
        )

    def _text_documents(self, rows: Sequence[_FullRow]) -> list[Document]:
        first, *others = map(self.names.index, self.layout.text_columns)
        texts = [cells[first].strip() for _, cells in rows]
        for index in others:
            more = [cells[index].strip() for _, cells in rows]
            texts = ["\n".join(pair).strip() for pair in zip(texts, more, strict=True)]
        file, layout, identifies = self.file, self.layout, self.options.identifies
        return [
            Document(
                f"{file.path}:{place}",
                Form.ROW,
                file,
                text_digest(text) if identifies else 0,
                file.label,
                text,
                layout=layout,
            )
            for (place, _), text in zip(rows, texts, strict=True)
        ]

    def _add_attributes(
        self, documents: Sequence[Document], rows: Sequence[_FullRow], notices: list[Record]
    ) -> None:
        if not self.layout.attribute_columns:
            return
        for document, cells in zip(documents, self._attributes(rows, notices), strict=True):
            if cells:
                document.cells, document.text_digest = cells, document.digest
                document.digest = digest(
                    document.digest.to_bytes(8), cells_digest(cells).to_bytes(8)
                )

    def _table_documents(self, rows: Sequence[_FullRow], notices: list[Record]) -> list[Document]:
        file, layout = self.file, self.layout
        return [
            Document(
                f"{file.path}:{place}",
                Form.TABLE,
                file,
                cells_digest(cells),
                file.label,
                cells=cells,
                layout=layout,
            )
            for (place, _), cells in zip(rows, self._attributes(rows, notices), strict=True)
        ]

    def _attributes(
        self, rows: Sequence[_FullRow], notices: list[Record]
    ) -> list[list[tuple[str, str]]]:
        """Each row's columns and values, without the blank ones."""
        if not rows:
            return []
        by_name = dict(
            zip(self.names, zip(*(cells for _, cells in rows), strict=True), strict=True)
        )
        columns = []
        for name in self.layout.attribute_columns:
            distinct = list(dict.fromkeys(by_name[name]))
            mark = self._decimal_mark(name, distinct, rows, notices)
            pairs = {cell: (name, value) for cell in distinct if (value := _value(cell, mark))}
            columns.append(map(pairs.get, by_name[name]))
        return [list(filter(None, row)) for row in zip(*columns, strict=True)]

    def _decimal_mark(
        self, name: str, cells: list[str], rows: Sequence[_FullRow], notices: list[Record]
    ) -> DecimalMark:
        asked = self.options.decimal_mark
        if asked and self.delimiter:
            return asked
        if mark := detect_decimal_mark(cells) or self.decimal_mark:
            return mark
        ambiguous = (c for c in cells if ("," in c or "." in c) and is_ambiguous(c.strip()))
        cell = next(ambiguous, None)
        if cell is None or ("." in cell and self.delimiter != ";"):
            return DecimalMark.POINT
        if asked:
            return asked
        doubt = f"{cell.strip()} in column {name!r}"
        if self.delimiter == "," or "." in cell:
            reading = read_number(cell.strip(), DecimalMark.POINT)
            notices.append(
                notice(
                    self.file,
                    f"read {doubt} as {reading}. If that is wrong, add --decimal-mark comma.",
                )
            )
            return DecimalMark.POINT
        index = self.names.index(name)
        raise FileFault(
            f"{doubt} could hold a decimal comma or a thousands mark. "
            "Add --decimal-mark comma or --decimal-mark point.",
            next(place for place, row in rows if row[index] == cell),
        )

    def _add_labels_and_ids(self, documents: Sequence[Document], rows: Sequence[_FullRow]) -> None:
        layout = self.layout
        pairs = [(document, cells) for document, (_, cells) in zip(documents, rows, strict=True)]
        if layout.label_column and self.file.source.label is None:
            index, spelled = self.names.index(layout.label_column), cache(label_name)
            for document, cells in pairs:
                document.label = spelled(cells[index]) or document.label
        if layout.id_column:
            index = self.names.index(layout.id_column)
            for document, cells in pairs:
                if key := cells[index].strip():
                    document.id = document.key = key

    def _add_originals(self, documents: Sequence[Document], rows: Sequence[_FullRow]) -> None:
        if self.options.keep_columns:
            for document, (place, cells) in zip(documents, rows, strict=True):
                document.original = Original(
                    self.header, cells, self.file.path, place=place, delimiter=self.delimiter
                )


def _value(cell: str, mark: DecimalMark) -> str:
    cell = cell.strip()
    return read_number(cell, mark) or composed(_SPELLINGS.get(cell, cell))
