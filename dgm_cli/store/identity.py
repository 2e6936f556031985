"""When two documents are the same one.

A document's identity is a 63-bit hash. For a mail it is the hash of the content, and for a row
with an id the hash of that id. Other documents may have duplicates, which all count: the first
occurrence has the hash of the content, and each further one the `next_occurrence` of the one
before. A store numbers occurrences without gaps, so a search ends at the first one missing.
"""

import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.records import STDIN, Document, Form, Layout, Source, SourceFile, digest

_OCCURRENCE_STEP = 0x1E3779B97F4A7C15


class DocumentKey(NamedTuple):
    """A `Document` without its text: what is needed to look it up in the store and to label it."""

    id: str
    form: Form
    origin: SourceFile
    digest: int
    identity: int  # of the first occurrence
    label: str | None
    date: float | None
    filtered_as: str | None
    layout: Layout | None
    sender: int  # `sender_digest` of a mail's sender, if there is one to believe
    formerly: tuple[int, int] | None = None  # the digest and identity that dgm 1.0 gave it
    text_digest: int | None = None
    is_suggested: bool = False

    @staticmethod
    def of(document: Document, sender: int = 0) -> "DocumentKey":
        formerly = document.formerly
        return DocumentKey(
            document.id,
            document.form,
            document.origin,
            document.digest,
            _identity(document.digest, document.key),
            document.label,
            document.date,
            document.filtered_as,
            document.layout,
            sender,
            (formerly[0], _identity(*formerly)) if formerly else None,
            document.text_digest,
            document.is_suggested,
        )


def _identity(content: int, key: str | None) -> int:
    return content if key is None else digest(b"\0id\0", key.encode(errors="surrogatepass"))


def next_occurrence(identity: int, steps: int = 1) -> int:
    return (identity + steps * _OCCURRENCE_STEP) % 2**63


def sender_digest(address: str) -> int:
    return digest(b"\0sender\0", address.encode(errors="surrogatepass"))


def source_digest(source: Source) -> int:
    """The same for every way of writing the source's path."""
    return digest(os.fsencode(STDIN if source.path == STDIN else os.path.realpath(source.path)))


def distinct_sources(sources: Iterable[Source]) -> tuple[Source, ...]:
    """Drop a source that is given twice, since its documents would count as duplicates."""
    firsts: dict[tuple[int, str | None], Source] = {}
    for source in sources:
        firsts.setdefault((source_digest(source), source.label), source)
    return tuple(firsts.values())


def file_stamper(options: object) -> Callable[[SourceFile], int]:
    """A function giving a hash that changes with a file, its source, its label or the options."""

    @lru_cache(maxsize=64)
    def context(source: Source, label: str | None) -> int:
        return digest(ascii((options, source_digest(source), label)).encode())

    return lambda file: file.stamp and file.stamp ^ context(file.source, file.label)


def in_sorted(values: Array, ordered: Array) -> Array:
    """`np.isin` for an array that is sorted already. That function would sort it every time."""
    if not len(ordered):
        return np.zeros(len(values), bool)
    return np.asarray(ordered[np.searchsorted(ordered, values, "right") - 1] == values)
