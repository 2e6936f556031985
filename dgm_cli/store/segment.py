"""Segments, and reading and writing the files of the segment folder.

A segment holds the tokens of some documents, with a vocabulary of its own, and never changes.
Since no segment refers to another, adding one reads none of the rest, and a damaged one costs
only its own documents. What can change about its documents is in a second file, its table.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.file import FileFormat
from dgm_cli.arrays.plain import from_plain, to_plain
from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import Array, check_array, require
from dgm_cli.errors import DataError
from dgm_cli.store.document_table import COLUMNS, DocumentTable
from dgm_cli.store.manifest import (
    MANIFEST_NAME,
    SEGMENT_FOLDER,
    STORE_VERSION,
    SegmentEntry,
    StoredFile,
)

# Writing or merging a segment of this weight takes about 200 MB of memory.
FULL_WEIGHT = 7_000_000
_DIMENSIONS_A_TOKEN = 8  # of a vector, which take about as much memory in training
_FORMAT = FileFormat("dgm-segment", STORE_VERSION)
_LATER_COLUMNS = {"vouched", "corrected", "senders", "editions"}  # format 1 lacks them


@dataclass(frozen=True, eq=False)
class Segment:
    corpus: Corpus
    counts: Rows  # int32 (documents, terms)
    names: Strings  # each document's id when it was added

    def check(self) -> None:
        for part in (self.corpus, self.counts, self.names):
            part.check()
        check_array(self.counts.data, np.int32, len(self.counts.indices))
        require(len(self.corpus) == len(self.counts) == len(self.names), "its arrays disagree")
        require(self.counts.width == len(self.corpus.vocabulary), "its arrays disagree")

    def take(self, documents: Array) -> Segment:
        """The documents with these ascending numbers."""
        if len(documents) == len(self.corpus):
            return self
        return Segment.of(self.corpus.take(documents), self.names.take(documents))

    @staticmethod
    def of(corpus: Corpus, names: Strings) -> Segment:
        return Segment(corpus, corpus.counts(), names)

    @staticmethod
    def join(corpora: Sequence[Corpus], names: Sequence[Strings]) -> Segment:
        return Segment.of(Corpus.join(corpora), Strings.join(names))


def weight_of(corpus: Corpus) -> int:
    """A measure of memory use, in tokens. A distinct term or a document counts as four."""
    vectors = len(corpus) * corpus.dimensions // _DIMENSIONS_A_TOKEN
    return len(corpus.sequence) + 4 * (len(corpus.vocabulary) + len(corpus)) + vectors


class DamagedFileError(DataError):
    def __init__(self, path: Path | str, problem: object) -> None:
        self.finding = f"{path} is damaged: {problem}"
        super().__init__(f"{self.finding}. Run `dgm store check` to see how to recover.")


def open_file(store: Path, file: StoredFile) -> BinaryIO:
    path = store / SEGMENT_FOLDER / file.name
    try:
        return path.open("rb", buffering=0)
    except FileNotFoundError:
        raise DamagedFileError(path, "it is missing") from None


def write_file(store: Path, number: int, content: Segment | DocumentTable) -> StoredFile:
    name = f"{number:06}.{'segment' if isinstance(content, Segment) else 'roster'}"
    # Whoever may read the manifest may read the rest, so that a shared store stays shared.
    path, like = store / SEGMENT_FOLDER / name, store / MANIFEST_NAME
    return StoredFile(name, _FORMAT.write(path, to_plain(content), like=like))


def read_segment(stream: BinaryIO, entry: SegmentEntry) -> Segment:
    try:
        segment = from_plain(Segment, _FORMAT.read(stream, entry.segment.checksum))
        segment.check()
        require(len(segment.corpus) == entry.documents, "it disagrees with the manifest")
    except ValueError as error:
        raise DamagedFileError(stream.name, error) from None
    return segment


def read_table(store: Path, entry: SegmentEntry, labels: int) -> DocumentTable:
    with open_file(store, entry.roster) as stream:
        try:
            content = _FORMAT.read(stream, entry.roster.checksum)
            unset = {name: np.zeros(entry.documents, COLUMNS[name]) for name in _LATER_COLUMNS}
            table = from_plain(DocumentTable, unset | content)
            table.check(entry.documents, labels)
        except ValueError as error:
            raise DamagedFileError(stream.name, error) from None
    if content.keys() >= _LATER_COLUMNS:
        return table
    # Without stamps, the next `tokenize` reads every file again, and so fills those columns.
    return replace(table, stamps=np.zeros_like(table.stamps))
