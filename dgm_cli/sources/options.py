"""What the user, and the model or the store, tell the readers."""

import codecs
from collections.abc import Set
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, TypeVar

from dgm_cli.errors import UsageError
from dgm_cli.labels import listed
from dgm_cli.options import FLAG, ON_OR_OFF, TEXT, TEXTS, Choice, given_flags, option
from dgm_cli.records import Form, Layout, ReadSettings, Source

_Choice = TypeVar("_Choice", bound=StrEnum)

_DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "space": " ",
}
_SEPARATOR_NAMES = {**_DELIMITER_NAMES, "newline": "\n", "\\n": "\n"}


class InputFormat(StrEnum):
    MAIL = "mail"
    MBOX = "mbox"
    CSV = "csv"
    TSV = "tsv"
    JSONL = "jsonl"
    JSON = "json"
    XLSX = "xlsx"
    PARQUET = "parquet"
    FASTTEXT = "fasttext"
    LIBSVM = "libsvm"
    TEXT = "text"
    LINES = "lines"


_COLUMN_OPTIONS = (
    "label_column",
    "label_separator",
    "text_columns",
    "attribute_columns",
    "id_column",
    "table",
    "decimal_mark",
)
_OPTIONS_OF: dict[InputFormat, tuple[str, ...]] = {
    **dict.fromkeys(InputFormat, ("encoding", "lines")),
    **dict.fromkeys((InputFormat.MAIL, InputFormat.MBOX), ()),
    **dict.fromkeys((InputFormat.JSON, InputFormat.JSONL), (*_COLUMN_OPTIONS, "encoding")),
    InputFormat.FASTTEXT: ("encoding", "lines", "label_separator"),
    InputFormat.CSV: (*_COLUMN_OPTIONS, "encoding", "column_names", "delimiter"),
    InputFormat.TSV: (*_COLUMN_OPTIONS, "encoding", "column_names", "delimiter"),
    InputFormat.XLSX: (*_COLUMN_OPTIONS, "column_names", "sheet"),
    InputFormat.PARQUET: _COLUMN_OPTIONS,
}


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


@dataclass(frozen=True)
class ReadOptions:
    """How to read. Whatever is None or empty is detected."""

    help_panel = "Reading"

    input_format: InputFormat | None = option(
        None, Choice(InputFormat), f"Instead of detecting it: {', '.join(InputFormat)}.", "FORMAT"
    )
    encoding: str | None = option(None, TEXT, "Instead of detecting it, such as gb18030.", "NAME")
    delimiter: str | None = option(
        None, TEXT, "What separates cells, such as ';' or tab.", "CHARACTER"
    )
    label_column: str | None = option(None, TEXT, "By name, or by position from 1.", "COLUMN")
    text_columns: tuple[str, ...] = option(
        (), TEXTS, "Repeat it to join several columns.", "COLUMN", keyword="text_column"
    )
    attribute_columns: tuple[str, ...] = option(
        (), TEXTS, "A category or number beside the text.", "COLUMN", keyword="attribute_column"
    )
    id_column: str | None = option(
        None, TEXT, "Names each row, so an edit replaces it; `none` for no id.", "COLUMN"
    )
    lines: bool | None = option(None, ON_OR_OFF, "Whether each line of a text file is a document.")
    table: bool = option(False, FLAG, "Every column but the label and the id is an attribute.")
    # The command, the model or the store sets these six.
    needs_labels: bool = False
    trained_form: Form | None = None
    trained_layout: Layout | None = None
    trained_labels: tuple[str, ...] = field(default=(), repr=False)
    keep_columns: bool = False
    identifies: bool = True  # False skips digests and a mail's earlier verdict, to save time
    column_names: bool | None = option(None, ON_OR_OFF, "Whether there is a header.")
    decimal_mark: DecimalMark | None = option(
        None, Choice(DecimalMark), "How a table writes its numbers."
    )
    sheet: str | None = option(None, TEXT, "Which sheet of a workbook to read.", "NAME")
    label_separator: str | None = option(
        None, TEXT, "Splits a cell into several labels, such as ';' or space.", "SEP"
    )
    # False takes a label as it is written, and None looks out for lists.
    multi_label: bool | None = None

    def __post_init__(self) -> None:
        if self.encoding is not None:
            _check_encoding(self.encoding)
        if self.delimiter is not None:
            object.__setattr__(self, "delimiter", _parse_delimiter(self.delimiter))
        if self.label_separator is not None:
            object.__setattr__(self, "label_separator", _parse_separator(self.label_separator))
        if self.table and self.text_columns:
            raise UsageError(
                "--table makes every column an attribute, so none is the text. "
                "Leave out --table or --text-column."
            )
        if self.wants_table and self.attribute_columns:
            raise UsageError(
                "--attribute-column is for a sheet of text. In a table, every column is an "
                "attribute already. Leave it out."
            )
        if self.table and self.trained_form in (Form.MAIL, Form.FILE, Form.ROW):
            raise UsageError("the model was trained on text, not on a table. Leave out --table.")
        if self.input_format is InputFormat.LINES and self.lines is False:
            raise UsageError("--input-format lines contradicts --no-lines. Leave one out.")

    @property
    def wants_table(self) -> bool:
        return self.table or self.trained_form is Form.TABLE

    @property
    def ignores_ids(self) -> bool:
        return self.id_column is not None and self.id_column.lower() == "none"

    @property
    def describes_sheet(self) -> bool:
        """Whether the options make sense only for rows and columns."""
        return bool(self.wants_table or self.named_columns or self.delimiter or self.column_names)

    @property
    def named_columns(self) -> tuple[str, ...]:
        """The columns that options name."""
        id_column = None if self.ignores_ids else self.id_column
        named = (self.label_column, id_column, *self.text_columns, *self.attribute_columns)
        return tuple(filter(None, named))

    def settings(
        self, layout: Layout | None = None, earlier: ReadSettings | None = None
    ) -> ReadSettings:
        """What a store keeps of these options. Those that are not given stay as `earlier`."""
        given = {name: vars(self)[name] for name in given_flags(self)}
        return replace(earlier or ReadSettings(), layout=layout, **given)

    def unused_by(self, formats: Set[str]) -> list[str]:
        """The flags of the given options that the readers of these formats never look at."""
        used = {"input_format"}.union(*(_OPTIONS_OF[InputFormat(each)] for each in formats))
        return [flag for name, flag in given_flags(self).items() if name not in used]

    def attributes_lacking_in(self, formats: Set[str]) -> tuple[str, ...]:
        """The columns that the model reads beside the text, if one of these formats has none."""
        layout = self.trained_layout if self.trained_form else None
        are_sheets = all("attribute_columns" in _OPTIONS_OF[InputFormat(each)] for each in formats)
        return layout.attributes_beside_text if layout and not are_sheets else ()

    def completed_by(self, earlier: ReadSettings | None) -> "ReadOptions":
        """These options, with those that a store remembers where none is given.

        The remembered label and id columns go into `trained_layout`, so a sheet may lack them.
        """
        if earlier is None:
            return self
        both, layout = self.settings(earlier=earlier), earlier.layout
        if layout and (self.table or self.attribute_columns):  # which choose the attributes anew
            layout = replace(layout, attribute_columns=())
        ignored_ids = (earlier.id_column or "").lower() == "none"
        return replace(
            self,
            input_format=_member(InputFormat, both.input_format),
            encoding=both.encoding,
            delimiter=both.delimiter,
            sheet=both.sheet,
            column_names=both.column_names,
            lines=both.lines,
            table=both.table,
            text_columns=self.text_columns or (layout.text_columns if layout else ()),
            id_column=self.id_column or ("none" if ignored_ids else None),
            decimal_mark=_member(DecimalMark, both.decimal_mark),
            label_separator=both.label_separator,
            trained_layout=layout,
        )


def lacks_attributes(columns: tuple[str, ...]) -> str:
    return (
        f"the model also reads {listed(columns)} beside the text, and bare text has no columns, "
        "so they were taken as blank. Give rows that have them."
    )


def _member(choices: type[_Choice], value: str | None) -> _Choice | None:
    return next((choice for choice in choices if choice == value), None)


def _check_encoding(name: str) -> None:
    try:
        "".encode(name)  # refuses codecs such as base64, which are not for text
        codecs.getincrementaldecoder(name)("replace").decode(b"")
    except (LookupError, ValueError):
        raise UsageError(
            f"--encoding {name} is not an encoding. Try utf-8, utf-16, gb18030 or cp1252."
        ) from None


def _parse_delimiter(given: str) -> str:
    delimiter = _DELIMITER_NAMES.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise UsageError(
            f"--delimiter {given!r} cannot separate cells. Give one character, such as ';', or tab."
        )
    return delimiter


def _parse_separator(given: str) -> str:
    if not given:
        raise UsageError("--label-separator is empty. Give what joins the labels, such as ';'.")
    return _SEPARATOR_NAMES.get(given.lower(), given)


@dataclass(frozen=True)
class Inputs:
    """What to read, and how."""

    sources: tuple[Source, ...]
    options: ReadOptions = field(default_factory=ReadOptions)
    strict: bool = False  # whether a record that cannot be read fails the run

    def read_with(self, **options: Any) -> "Inputs":
        return replace(self, options=replace(self.options, **options))
