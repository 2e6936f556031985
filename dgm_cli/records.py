"""The plain values that pass between packages."""

import hashlib
import shlex
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from dgm_cli.choices import Chinese

STDIN = "-"
MODEL_NAME = "model.joblib"  # in the store, unless the user names another
VERDICT_HEADER = "X-DGM-Status"
READING = "Reading"  # the one activity whose progress is counted in bytes
_OMIT_NONE = {"omit_none": True}  # files leave such a field out while it is None

# A mail's header fields by lower-cased name, still folded and encoded, a character to a byte.
HeaderValues = Mapping[str, Sequence[str]]


class Source(NamedTuple):
    """A path (or `STDIN`) to read, and the label that everything in it takes, if any."""

    path: str
    label: str | None = None


class SourceFile(NamedTuple):
    """One file of a source."""

    path: str  # as the user would write it; `STDIN` for standard input
    source: Source
    label: str | None  # the source's label, else the name of the first-level subfolder
    size: int | None  # None for a pipe
    modified: float  # seconds since the epoch
    stamp: int  # 63 bits that change whenever the file does; 0 for a pipe
    maildir: str | None = None  # the Maildir whose cur/ or new/ holds the file
    base: str = ""  # the user's working directory and a slash, for a process that has another
    settings: "ReadSettings | None" = None  # how the store last read it, or a file like it
    input_format: str = "mail"  # what it is being read as; the readers of other formats set it
    # Finds a pipe's `settings` from its first bytes.
    choose_settings: "Callable[[bytes], ReadSettings | None] | None" = None

    @staticmethod
    def standard_input() -> "SourceFile":
        return SourceFile(STDIN, Source(STDIN), None, size=None, modified=time.time(), stamp=0)

    @property
    def location(self) -> str:
        """The path to open."""
        return self.path if self.path.startswith("/") else self.base + self.path


class Form(StrEnum):
    """What kind of thing a document is."""

    MAIL = "mail"
    FILE = "file"  # a whole text file
    ROW = "row"  # the text of a line, a spreadsheet row or a JSON object
    TABLE = "table"  # a row of attributes, where an absent one is missing
    VECTOR = "vector"  # a LIBSVM line, where an absent attribute is zero

    @property
    def is_tabular(self) -> bool:
        return self in (Form.TABLE, Form.VECTOR)

    @property
    def noun(self) -> str:
        """What messages call such documents."""
        return "a table" if self.is_tabular else "text"


@dataclass(frozen=True)
class Layout:
    """The columns of a sheet. A model remembers them, to read new sheets in the same way."""

    label_column: str | None = None
    id_column: str | None = None
    text_columns: tuple[str, ...] = ()
    attribute_columns: tuple[str, ...] = ()  # all of a table's, or those beside the text

    @property
    def is_table(self) -> bool:
        return bool(self.attribute_columns) and not self.text_columns

    @property
    def attributes_beside_text(self) -> tuple[str, ...]:
        return self.attribute_columns if self.text_columns else ()


@dataclass(frozen=True)
class ReadSettings:
    """How a file was read: the columns that were found, and the reading options in force."""

    layout: Layout | None = None
    input_format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    column_names: bool | None = None
    lines: bool | None = None
    table: bool = False
    label_column: str | None = None
    text_columns: tuple[str, ...] = ()
    id_column: str | None = None
    decimal_mark: str | None = None
    label_separator: str | None = field(default=None, metadata=_OMIT_NONE)
    attribute_columns: tuple[str, ...] | None = field(default=None, metadata=_OMIT_NONE)

    @property
    def has_options(self) -> bool:
        return self != ReadSettings(self.layout)

    def as_options(self) -> dict[str, str]:
        """The options that are set, as they are typed, by field."""
        typed, unset = {}, ReadSettings()
        for name, value in vars(self).items():
            if name == "layout" or value == getattr(unset, name):
                continue
            option = name.replace("_", "-")
            if isinstance(value, tuple):
                flag = f"--{option.removesuffix('s')}"
                typed[name] = " ".join(f"{flag} {shlex.quote(column)}" for column in value)
            elif isinstance(value, bool):
                typed[name] = f"--{option}" if value else f"--no-{option}"
            else:
                typed[name] = f"--{option} {shlex.quote(value)}"
        return typed


@dataclass(frozen=True)
class Analysis:
    """How text becomes terms. A store and its models all carry this one description.

    Word lists are held by value, so that a model needs none of the files they came from.
    """

    stop_words: frozenset[str] = frozenset()
    stem: str | None = None  # a Snowball language
    lemmatize: str | None = None  # an ISO 639 code
    chinese: Chinese = Chinese.WORDS
    vocabulary: frozenset[str] | None = None  # the fixed dictionary, in base forms
    pretokenized: bool = False
    strip_html: bool | None = field(default=None, metadata=_OMIT_NONE)  # None, never False
    version: Literal[1] = 1  # of the rules in `analysis` and `kernels.scanner`
    # The libraries' versions are not options, so two analyses that differ only here are equal.
    stemmer_version: str | None = field(default=None, compare=False, metadata=_OMIT_NONE)
    lemmatizer_version: str | None = field(default=None, compare=False, metadata=_OMIT_NONE)

    @property
    def rewrites_words(self) -> bool:
        return bool(self.stop_words or self.stem or self.lemmatize) or self.vocabulary is not None

    def facts(self) -> dict[str, Any]:
        """The options in force; word lists are given by their length."""
        facts = {
            "chinese": None if self.pretokenized else str(self.chinese),
            "pretokenized": self.pretokenized,
            "strip_html": self.strip_html,
            "stop_words": len(self.stop_words),
            "lemmatize": self.lemmatize,
            "stem": self.stem,
            "vocabulary": len(self.vocabulary or ()),
        }
        return {name: value for name, value in facts.items() if value}


@dataclass(frozen=True)
class EncoderId:
    """The sentence encoder that made some vectors. A copy of it is equal, wherever it lies."""

    checksum: str
    dimensions: int
    name: str = field(compare=False)  # on huggingface.co, or a folder's absolute path
    weights: str = field(compare=False)  # the ONNX file in there
    revision: str | None = field(default=None, compare=False)  # the commit, on huggingface.co

    def __str__(self) -> str:
        return f"{self.name} (checksum {self.checksum[:12]})"

    def facts(self) -> dict[str, Any]:
        facts = {"name": self.name, **vars(self)}
        return {name: value for name, value in facts.items() if value is not None}


class Original(NamedTuple):
    """A row as it was written, for `--keep-columns`."""

    header: Sequence[str]
    cells: Sequence[str]  # none, if this stands for the header alone
    path: str
    is_read: bool = True  # if not, its document is empty and only keeps the row's place
    place: int | str | None = None  # what follows `PATH:` in its id, such as its line
    delimiter: str | None = None  # of a CSV or TSV file
    record: Any = None  # from a format whose values have types: all that it takes to give it back


@dataclass(slots=True)
class Document:
    """One thing to learn from or to classify."""

    id: str  # what output calls it: PATH, PATH:LINE or the id column's value
    form: Form
    origin: SourceFile
    digest: int  # `digest` of the content, without the label
    label: str | None = None  # or several, as `labels.label_set` spells them
    text: str = ""
    key: str | None = None  # the id column's value
    subject: str = ""
    sender: str = ""  # a mail's From, decoded; `mime/sender.py` makes it safe to show
    headers: HeaderValues | None = None  # of a mail
    fields: Sequence[tuple[str, str]] = ()  # mail: each word of the value is a term `name:word`
    cells: Sequence[tuple[str, str]] = ()  # attributes: column and value, blank cells left out
    layout: Layout | None = None  # shared by the rows of one sheet
    original: Original | None = None  # when asked for
    date: float | None = None  # when a mail arrived
    filtered_as: str | None = None  # the verdict that `dgm filter` left in a mail's header
    # Its `digest` and `key` as dgm 1.0 read it, if that was otherwise. A store may know it by them.
    formerly: tuple[int, str | None] | None = None
    text_digest: int | None = None  # its `digest` without the attributes beside its text
    is_suggested: bool = False  # whether it is a row from `dgm suggest`, whose id names another

    @property
    def full_text(self) -> str:
        return f"{self.subject}\n{self.text}" if self.subject else self.text

    @property
    def cells_text(self) -> str:
        return ", ".join(f"{column}={value}" for column, value in self.cells)


class Unreadable(NamedTuple):
    """A record or a file that was skipped."""

    id: str
    reason: str  # why, and what to do
    origin: SourceFile
    is_summed_up: bool = False  # whether one warning stands for all that have this reason


class Notice(NamedTuple):
    """Something a reader decided that the user should know, such as a guessed encoding."""

    message: str


Record = Document | Unreadable | Notice


class Reporter:
    """Receives notes, warnings and progress. This one ignores them; the command line's prints."""

    is_quiet = False  # whether the user gave `--quiet`

    def note(self, message: str) -> None:
        """Say what was chosen or done. `--quiet` hides it."""

    def warn(self, message: str) -> None:
        """Say what was skipped or looks wrong."""

    @contextmanager
    def progress(self, activity: str, total: float | None) -> Iterator[Callable[[float], None]]:
        """Yield a function to call with each amount of the `total` that gets done."""
        yield lambda amount: None


class _WarningReporter(Reporter):
    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=2)


SILENT = Reporter()
WARNINGS_ONLY = _WarningReporter()  # for the Python API


def digest(*parts: bytes | memoryview) -> int:
    """63 bits of the SHA-256 of the joined parts, so that a duplicate is hard to forge."""
    state = hashlib.sha256()
    for part in parts:
        state.update(part)
    return int.from_bytes(state.digest()[:8]) >> 1


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
