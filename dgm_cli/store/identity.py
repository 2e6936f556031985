"""When two documents are the same one.

A mail is its content. A row with an id is that id. Any other row is its content and which
occurrence of that content it is in its file, and likewise a whole file in its source.
The occurrences in a store are numbered without gaps, so a search ends at the first one missing.
"""

import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from dgm_cli.records import STDIN, Document, Form, Layout, Source, SourceFile, digest

_OCCURRENCE_STEP = 0x1E3779B97F4A7C15


class DocumentKey(NamedTuple):
    """What the store needs to know of a document that has been read, its text aside."""

    id: str
    form: Form
    origin: SourceFile
    digest: int
    identity: int  # of the first occurrence
    label: str | None
    date: float | None
    filtered_as: str | None
    layout: Layout | None

    @property
    def has_blank_label(self) -> bool:
        return self.label is None and bool(self.layout and self.layout.label_column)

    @staticmethod
    def of(document: Document) -> "DocumentKey":
        identity = document.digest
        if document.key is not None:
            identity = digest(b"\0id\0", document.key.encode(errors="surrogatepass"))
        return DocumentKey(
            document.id,
            document.form,
            document.origin,
            document.digest,
            identity,
            document.label,
            document.date,
            document.filtered_as,
            document.layout,
        )


def next_occurrence(identity: int, steps: int = 1) -> int:
    return (identity + steps * _OCCURRENCE_STEP) % 2**63


def source_digest(source: Source) -> int:
    """The same for every way of writing the source's path."""
    return digest(os.fsencode(STDIN if source.path == STDIN else os.path.realpath(source.path)))


def distinct_sources(sources: Iterable[Source]) -> tuple[Source, ...]:
    """Without the repeats, whose documents would pass for further occurrences."""
    firsts: dict[tuple[int, str | None], Source] = {}
    for source in sources:
        firsts.setdefault((source_digest(source), source.label), source)
    return tuple(firsts.values())


def stamper(how_read: object) -> Callable[[SourceFile], int]:
    """Gives a file's stamp, changed so that it also differs if the file is read another way."""

    @lru_cache(maxsize=64)
    def context(source: Source, label: str | None) -> int:
        return digest(ascii((how_read, source_digest(source), label)).encode())

    return lambda file: file.stamp and file.stamp ^ context(file.source, file.label)
