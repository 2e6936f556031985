"""Reading a store. Readers take no lock, and see one commit whatever writers do meanwhile."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import Array
from dgm_cli.errors import DataError
from dgm_cli.labels import find_label
from dgm_cli.records import Analysis
from dgm_cli.store.document_table import DocumentTable
from dgm_cli.store.label_table import label_matrix_of, numbers_with
from dgm_cli.store.manifest import Manifest, read_manifest
from dgm_cli.store.segment import (
    DamagedFileError,
    Segment,
    open_file,
    read_segment,
    read_table,
    weight_of,
)


class Snapshot:
    """The documents of one commit, less the forgotten ones, numbered from 0 as they were added.

    Methods that take `wanted`, a mask over those documents, read only the ones where it is true.
    """

    def __init__(self, path: Path, manifest: Manifest, open_files: ExitStack) -> None:
        self.path = path
        self.manifest = manifest
        self.analysis = manifest.analysis or Analysis()
        # An open file stays readable after a compaction has unlinked it.
        self._streams = [
            open_files.enter_context(open_file(path, entry.segment)) for entry in manifest.segments
        ]
        tables = [read_table(path, entry, len(manifest.labels)) for entry in manifest.segments]
        self._live = [np.flatnonzero(table.live) for table in tables]
        self.documents = DocumentTable.join([table.take(table.live) for table in tables])
        self.base: Path | None = None
        self.is_from_base = np.zeros(len(self.documents), bool)

    def with_base(
        self, base: "Snapshot", documents: DocumentTable, kept: Array, labels: tuple[str, ...]
    ) -> "Snapshot":
        """Followed by the base's `documents` that are `kept`, with labels numbered as `labels`."""
        joined = copy(self)
        settled = self if len(self) else base
        joined.base, joined.analysis = base.path, settled.analysis
        segments = self.manifest.segments + base.manifest.segments
        multi_label = self.manifest.multi_label or base.manifest.multi_label
        joined.manifest = replace(
            settled.manifest, labels=labels, segments=segments, multi_label=multi_label
        )
        joined._streams = self._streams + base._streams
        joined._live = self._live + list(base._chosen(kept))
        joined.documents = DocumentTable.join([self.documents, documents.take(kept)])
        joined.is_from_base = np.arange(len(joined)) >= len(self)
        return joined

    def __len__(self) -> int:
        return len(self.documents)

    @property
    def name(self) -> str:
        """What messages call it."""
        return f"the store {self.path}"

    def weight(self, documents: int) -> float:
        """About what so many of its documents weigh; see `segment.weight_of`."""
        entries = self.manifest.segments
        stored = sum(entry.documents for entry in entries)
        return sum(entry.weight for entry in entries) * documents / stored

    @property
    def size(self) -> int:
        """Of the segments, in bytes."""
        return sum(os.fstat(stream.fileno()).st_size for stream in self._streams)

    def require_documents(self) -> None:
        if not len(self):
            raise DataError(f"{self.name} is empty. Add documents with `dgm tokenize`.")

    def label_counts(self) -> dict[str, int]:
        """The labels that some document has, in order of name."""
        labels, matrix = self.label_matrix()
        return dict(zip(labels, np.bincount(matrix.indices).tolist(), strict=True))

    def label_matrix(self) -> tuple[tuple[str, ...], Rows]:
        """Those labels, and for each labelled document a row with a 1 for each that it has."""
        labels, by_entry = label_matrix_of(self.manifest)
        matrix = by_entry.take(self.documents.labels[self.documents.labels >= 0])
        is_used = np.bincount(matrix.indices, minlength=len(labels)) > 0
        in_use = tuple(compress(labels, is_used))
        return in_use, matrix.move_columns(np.cumsum(is_used).clip(1) - 1, len(in_use))

    def with_label(self, label: str) -> Array:
        """A mask of the documents that have this label, in any letter case."""
        found = find_label(label, list(self.label_counts()), self.name)
        return np.isin(self.documents.labels, numbers_with(found, self.manifest))

    def segments(self, wanted: Array | None = None) -> Iterator[Segment]:
        """One segment at a time, so that memory does not grow with the store."""
        for number, chosen in enumerate(self._chosen(wanted)):
            if len(chosen):
                yield self._segment(number).take(chosen)

    def _segment(self, number: int) -> Segment:
        return read_segment(self._streams[number], self.manifest.segments[number])

    def _chosen(self, wanted: Array | None) -> Iterator[Array]:
        """For each segment, the numbers that the wanted documents have in it."""
        start = 0
        for live in self._live:
            yield live if wanted is None else live[wanted[start : start + len(live)]]
            start += len(live)

    def corpus(self, wanted: Array | None = None) -> Corpus:
        return Corpus.join([segment.corpus for segment in self.segments(wanted)])

    def counted(self, wanted: Array | None = None) -> tuple[Corpus, Rows]:
        """The corpus and its count matrix."""
        segments = list(self.segments(wanted))
        corpus = Corpus.join([segment.corpus for segment in segments])
        return corpus, segments[0].counts if len(segments) == 1 else corpus.counts()

    def names(self, wanted: Array | None = None) -> Strings:
        return Strings.join([segment.names for segment in self.segments(wanted)])


class MemorySnapshot(Snapshot):
    """Documents that no store holds. Its manifest lists no file, so `path` is never opened."""

    def __init__(
        self, manifest: Manifest, documents: DocumentTable, segments: Sequence[Segment]
    ) -> None:
        super().__init__(Path(), manifest, ExitStack())
        self.documents, self.is_from_base = documents, np.zeros(len(documents), bool)
        self._segments = segments
        self._live = [np.arange(len(segment.corpus)) for segment in segments]

    @property
    def name(self) -> str:
        return "the data"

    def weight(self, documents: int) -> float:
        return sum(weight_of(segment.corpus) for segment in self._segments) * documents / len(self)

    def _segment(self, number: int) -> Segment:
        return self._segments[number]


@contextmanager
def open_store(path: Path) -> Iterator[Snapshot]:
    manifest = read_manifest(path)
    while True:
        with ExitStack() as open_files:
            try:
                snapshot = Snapshot(path, manifest, open_files)
            except DamagedFileError:
                # A writer may have deleted the file since we read the manifest.
                stale, manifest = manifest, read_manifest(path)
                if manifest == stale:
                    raise
            else:
                yield snapshot
                return
