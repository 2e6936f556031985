"""The options of every command that reads documents."""

from dataclasses import dataclass, replace
from typing import Annotated

import typer

from dgm_cli.cli.options import Strict, in_panel
from dgm_cli.records import Reporter
from dgm_cli.sources.listing import parse_sources
from dgm_cli.sources.options import DecimalMark, InputFormat, Inputs, ReadOptions

_option = in_panel("Reading")


@dataclass(frozen=True)
class Reading:
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SOURCE]...", help="PATH, LABEL=PATH, or - for standard input."),
    ] = None
    files_from: Annotated[
        str | None, _option(metavar="FILE", help="Read more sources from this list; - is stdin.")
    ] = None
    null: Annotated[bool, _option("--null", "-0", help="That list is from `find -print0`.")] = False
    input_format: Annotated[
        InputFormat | None,
        _option(metavar="FORMAT", help=f"Instead of detecting it: {', '.join(InputFormat)}."),
    ] = None
    encoding: Annotated[
        str | None, _option(metavar="NAME", help="Instead of detecting it, such as gb18030.")
    ] = None
    delimiter: Annotated[
        str | None, _option(metavar="CHARACTER", help="What separates cells, such as ';' or tab.")
    ] = None
    label_column: Annotated[
        str | None, _option(metavar="COLUMN", help="By name, or by position from 1.")
    ] = None
    text_column: Annotated[
        list[str] | None, _option(metavar="COLUMN", help="Repeat it to join several columns.")
    ] = None
    id_column: Annotated[
        str | None,
        _option(metavar="COLUMN", help="Names each row, so an edit replaces it; `none` for no id."),
    ] = None
    column_names: Annotated[
        bool | None, _option("--column-names/--no-column-names", help="Whether there is a header.")
    ] = None
    sheet: Annotated[
        str | None, _option(metavar="NAME", help="Which sheet of a workbook to read.")
    ] = None
    lines: Annotated[
        bool | None,
        _option("--lines/--no-lines", help="Whether each line of a text file is a document."),
    ] = None
    table: Annotated[
        bool, _option("--table", help="Every column but the label and the id is an attribute.")
    ] = False
    decimal_mark: Annotated[DecimalMark | None, _option(help="How a table writes its numbers.")] = (
        None
    )
    strict: Strict = False

    @property
    def is_given(self) -> bool:
        return bool(self.sources or self.files_from)

    def warn_if_unused(self, reporter: Reporter) -> None:
        """For a run that reads no source."""
        if replace(self, strict=False) != Reading():
            reporter.warn("reading options have no effect without a source to read.")

    def inputs(self) -> Inputs:
        options = ReadOptions(
            input_format=self.input_format,
            encoding=self.encoding,
            delimiter=self.delimiter,
            label_column=self.label_column,
            text_columns=tuple(self.text_column or ()),
            id_column=self.id_column,
            lines=self.lines,
            table=self.table,
            column_names=self.column_names,
            decimal_mark=self.decimal_mark,
            sheet=self.sheet,
        )
        sources = parse_sources(self.sources or (), self.files_from, self.null)
        return Inputs(tuple(sources), options, self.strict)
