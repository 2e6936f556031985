"""Results on standard output, in the format that was asked for."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

from dgm_cli.cli.options import in_panel
from dgm_cli.cli.reporting import ConsoleReporter
from dgm_cli.cli.standard_streams import until_reader_leaves
from dgm_cli.cli.writers import CsvWriter, ExcelWriter, JsonWriter, Row, RowWriter, TsvWriter

output_option = in_panel("Output")


class Format(StrEnum):
    TABLE = "table"
    TSV = "tsv"
    CSV = "csv"
    JSONL = "jsonl"


@dataclass(frozen=True)
class Output:
    format: Annotated[
        Format | None, output_option(help="Default: a table on a terminal, else TSV.")
    ] = None
    header: Annotated[bool, output_option("--header", help="Start TSV with the column names.")] = (
        False
    )

    @property
    def chosen(self) -> Format:
        return self.format or (Format.TABLE if sys.stdout.isatty() else Format.TSV)

    def write(
        self, columns: Sequence[str], rows: Iterable[Row], *, bars: str | None = None
    ) -> None:
        """Print rows that are all at hand. A table draws the column `bars` as bars too."""
        self.stream(columns, [list(rows)], bars=bars)

    def stream(
        self,
        columns: Sequence[str],
        batches: Iterable[Sequence[Row]],
        *,
        bars: str | None = None,
        for_excel: bool = False,
    ) -> None:
        """Print each batch of rows as soon as it arrives, and take no more once nobody reads."""
        as_sheet = for_excel and self.format in (None, Format.CSV)
        writer = ExcelWriter(columns) if as_sheet else self._writer(columns, bars)
        with until_reader_leaves():
            for rows in batches:
                if sys.stdout.isatty():
                    ConsoleReporter.make_way()
                writer.write(rows)
                sys.stdout.flush()
            writer.write([])  # the header, if there was no batch

    def write_facts(self, facts: Mapping[str, Any]) -> None:
        """Print one JSON object, or else names and values, with dots in the nested names."""
        if self.chosen is Format.JSONL:
            self.write(list(facts), [list(facts.values())])
        else:
            self.write(("name", "value"), named_values("", facts))

    def _writer(self, columns: Sequence[str], bars: str | None) -> RowWriter:
        if self.chosen is Format.TABLE:
            from dgm_cli.cli.table import TableWriter

            return TableWriter(columns, bars)
        if self.chosen is Format.JSONL:
            return JsonWriter(columns)
        if self.chosen is Format.CSV:
            return CsvWriter(columns)
        return TsvWriter(columns if self.header else ())


def named_values(prefix: str, facts: Mapping[str, Any]) -> Iterable[Row]:
    for name, value in facts.items():
        if isinstance(value, Mapping):
            yield from named_values(f"{prefix}{name}.", value)
        else:
            yield prefix + name, value
