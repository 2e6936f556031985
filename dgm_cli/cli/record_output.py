"""`--keep-columns`, `--output` and `--verbatim`, for commands that give a row to each document."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from dgm_cli.cli.messages import warn
from dgm_cli.cli.options import Reading
from dgm_cli.cli.output import (
    CsvWriter,
    ExcelWriter,
    Format,
    JsonWriter,
    Output,
    QuotedTsvWriter,
    Row,
    RowWriter,
    TableWriter,
    TsvWriter,
    print_rows,
)
from dgm_cli.cli.writers.destination import (
    FileFormat,
    format_of,
    refuse_input,
    replacing_text,
)
from dgm_cli.cli.writers.entries import AddedColumns, Entries
from dgm_cli.errors import DataError, UsageError, require_extra
from dgm_cli.files import replacing
from dgm_cli.options import FLAG, PATH, option
from dgm_cli.records import Original
from dgm_cli.sources.options import Inputs

_FILE_HELP = "Write this file instead: .csv, .tsv, .jsonl (each also .gz, .zst), .xlsx or .parquet."


@dataclass(frozen=True)
class RecordOutput:
    help_panel = Output.help_panel

    printed: Output
    keep_columns: bool = option(
        False, FLAG, "Give the records back with the results; by default as CSV."
    )
    file: Path | None = option(None, PATH, _FILE_HELP, "FILE", keyword="output")
    verbatim: bool = option(False, FLAG, "In CSV, put no ' before text that looks like a formula.")

    def __post_init__(self) -> None:
        asked = self.printed.format
        if self.file and (asked or self.format) != self.format:
            raise UsageError(f"--format {asked} contradicts --output {self.file}. Leave it out.")
        if self.verbatim and self.format != Format.CSV:
            raise UsageError(
                f"--verbatim applies only to CSV, and this output is {self.format}. "
                "Leave it out, or ask for CSV."
            )
        if self.printed.header and not asked and self.format == Format.JSONL:
            warn("--header has no effect on JSONL, where each line names its fields.")
        if self.format is FileFormat.PARQUET:
            require_extra("pyarrow.parquet", "parquet", "--output needs pyarrow to write Parquet")

    @cached_property
    def format(self) -> Format | FileFormat:
        """Compare it with `==`, since both kinds have CSV, TSV and JSONL."""
        if self.file:
            return format_of(self.file)
        return self.printed.format or (Format.CSV if self.keep_columns else self.printed.chosen)

    @property
    def is_for_person(self) -> bool:
        return self.printed.is_for_person and not self.file

    @cached_property
    def holds_lists(self) -> bool:
        return self.format in (FileFormat.JSONL, FileFormat.PARQUET)

    def inputs(self, reading: Reading, *also_read: Path | None) -> Inputs:
        """What to read. Raises if the output would replace any of it."""
        inputs = reading.inputs().read_with(keep_columns=self.keep_columns)
        if self.file:
            source_list = reading.files_from and os.path.expanduser(reading.files_from)
            refuse_input(self.file, inputs.sources, [p for p in (source_list, *also_read) if p])
        return inputs

    def stream(self, columns: Mapping[str, type], batches: Iterable[Sequence[Row]]) -> None:
        """Write the command's own rows. The columns' types are as in `AddedColumns`."""
        if self.file and self.format is FileFormat.PARQUET:
            from dgm_cli.cli.writers.parquet import write_rows

            with replacing(self.file) as draft:
                write_rows(draft, columns, batches)
        elif self.file and self.format is FileFormat.XLSX:
            from dgm_cli.cli.writers.new_workbook import write_workbook

            with replacing(self.file) as draft:
                write_workbook(draft, self.file, list(columns), batches)
        else:
            self._write_text(self._writer(list(columns)), batches)

    def give_back(self, added: AddedColumns, entries: Entries) -> None:
        """Write the input's records, each with the values that the command adds."""
        try:
            self._give_back(added, entries)
        except RecursionError:
            raise DataError(
                "a record is nested too deeply to be converted. Flatten it, or write JSONL."
            ) from None

    def _give_back(self, added: AddedColumns, entries: Entries) -> None:
        if self.file and self.format is FileFormat.PARQUET:
            from dgm_cli.cli.writers.parquet import write_records

            with replacing(self.file) as draft:
                write_records(draft, self.file, added, entries)
        elif self.file and self.format is FileFormat.XLSX:
            from dgm_cli.cli.writers.kept_workbook import write_workbook_back

            with replacing(self.file) as draft:
                write_workbook_back(draft, self.file, added, entries)
        elif self.format == Format.JSONL:
            from dgm_cli.cli.writers.json_records import JsonRecordWriter

            self._write_text(JsonRecordWriter(added), map(added.wanted, entries))
        elif self.file:
            self._save_sheet(self.file, added, entries)
        else:
            self._print_sheet(added, entries)

    def _save_sheet(self, path: Path, added: AddedColumns, entries: Entries) -> None:
        from dgm_cli.cli.writers.flat_table import whole_table

        with replacing_text(path) as stream, whole_table(added, entries, path.parent) as table:
            if self.format == Format.TSV:
                writer: RowWriter = QuotedTsvWriter(table.columns)
            else:
                writer = ExcelWriter(table.columns, _delimiter(table.first), not self.verbatim)
            writer.write_all(table.batches, stream)

    def _print_sheet(self, added: AddedColumns, entries: Entries) -> None:
        from dgm_cli.cli.writers.flat_table import streamed_table

        batches = filter(None, entries)
        if first := next(batches, None):
            table = streamed_table(added, first, chain([first], batches))
            print_rows(self._writer(table.columns), table.batches)

    def _writer(self, columns: Sequence[str]) -> RowWriter:
        if self.format == Format.CSV:
            kind = ExcelWriter if self.keep_columns else CsvWriter
            return kind(columns, guards=not self.verbatim)
        if self.format == Format.TSV:
            return TsvWriter(columns if self.printed.header else ())
        return JsonWriter(columns) if self.format == Format.JSONL else TableWriter(columns)

    def _write_text(self, writer: RowWriter, batches: Iterable[Sequence[Row]]) -> None:
        if self.file:
            with replacing_text(self.file) as stream:
                writer.write_all(batches, stream)
        else:
            print_rows(writer, batches)


def _delimiter(first: Original | None) -> str:
    """The input's, unless it is a TSV file that is being turned into CSV."""
    from dgm_cli.sources.detection import suffix

    if not (first and first.delimiter):
        return ","
    return "," if first.delimiter == "\t" and suffix(first.path) != ".csv" else first.delimiter
