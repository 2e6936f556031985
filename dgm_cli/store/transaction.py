"""Changing a store: one writer at a time, new files first, the manifest last."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.strings import Strings
from dgm_cli.errors import DgmError, UsageError
from dgm_cli.files import DRAFT_SUFFIX, locked, make_private_directory, sync_directory
from dgm_cli.records import MODEL_NAME
from dgm_cli.store.document_table import DocumentTable
from dgm_cli.store.manifest import (
    FILE_NAME,
    MANIFEST_NAME,
    SEGMENT_FOLDER,
    Manifest,
    SegmentEntry,
    StoredFile,
    holds_segments,
    read_manifest,
    write_manifest,
)
from dgm_cli.store.segment import (
    FULL_WEIGHT,
    Segment,
    open_file,
    read_segment,
    read_table,
    weight_of,
    write_file,
)

_LOCK_NAME = "lock"
_OUR_NAMES = {MANIFEST_NAME, SEGMENT_FOLDER, _LOCK_NAME, MODEL_NAME, "lost+found"}
_UNWRITTEN = StoredFile("0.roster", "")  # a new segment's table, until the commit writes it
_FEWEST_MERGED = 8  # segments


class Transaction:
    """Nothing done here is visible to anyone until `commit`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = read_manifest(path)  # callers may replace any field but the segments
        self._committed = self.manifest
        self._entries = list(self.manifest.segments)
        self._corpora: list[Corpus] = []
        self._names: list[Strings] = []
        self._unwritten_weight = 0

    def read_documents(self) -> DocumentTable:
        """Every stored document, the forgotten ones too."""
        return DocumentTable.join([self._table_of(entry) for entry in self._entries])

    def add(self, corpus: Corpus, names: Strings) -> None:
        """Put documents after the others. The table given to `commit` must list them."""
        if self._unwritten_weight + weight_of(corpus) > FULL_WEIGHT:
            self._write_added()
        if len(corpus):
            self._corpora.append(corpus)
            self._names.append(names)
            self._unwritten_weight += weight_of(corpus)

    def drop(self, entries: Sequence[SegmentEntry]) -> None:
        """Discard these segments. Call it before `read_documents`."""
        self._entries = [entry for entry in self._entries if entry not in entries]

    def commit(
        self,
        documents: DocumentTable,
        *,
        compact: bool = False,
        advance: Callable[[float], None] = lambda fraction: None,
    ) -> None:
        """`documents` has a row for each stored document, and then for each added one."""
        self._write_added()
        ends = np.cumsum([entry.documents for entry in self._entries], dtype=int)
        pairs = [
            (entry, documents.take(slice(end - entry.documents, end)))
            for entry, end in zip(self._entries, ends, strict=True)
        ]
        pairs = [(entry, table) for entry, table in pairs if table.live.any()]
        weights = [entry.weight for entry, _ in pairs]
        segments = []
        for group in _groups_to_compact(weights) if compact else _groups_to_merge(weights):
            entry, table = pairs[group.start]
            if len(group) > 1 or (compact and not table.live.all()):
                entry, table = self._merge(pairs[group.start : group.stop])
            if entry.roster is _UNWRITTEN or not table.equals(self._table_of(entry)):
                entry = replace(entry, roster=self._write(table))
            segments.append(entry)
            advance(len(group) / len(pairs))
        self.manifest = replace(self.manifest, segments=tuple(segments))
        if self.manifest != self._committed:
            write_manifest(self.path, self.manifest)

    def _table_of(self, entry: SegmentEntry) -> DocumentTable:
        return read_table(self.path, entry, len(self._committed.labels))

    def _write(self, content: Segment | DocumentTable) -> StoredFile:
        self.manifest = replace(self.manifest, parts_written=self.manifest.parts_written + 1)
        return write_file(self.path, self.manifest.parts_written, content)

    def _write_segment(self, segment: Segment) -> SegmentEntry:
        corpus = segment.corpus
        return SegmentEntry(self._write(segment), _UNWRITTEN, len(corpus), weight_of(corpus))

    def _write_added(self) -> None:
        if self._corpora:
            self._entries.append(self._write_segment(Segment.join(self._corpora, self._names)))
            self._corpora, self._names, self._unwritten_weight = [], [], 0

    def _merge(
        self, pairs: Sequence[tuple[SegmentEntry, DocumentTable]]
    ) -> tuple[SegmentEntry, DocumentTable]:
        parts = []
        for entry, table in pairs:
            with open_file(self.path, entry.segment) as stream:
                parts.append(read_segment(stream, entry).take(np.flatnonzero(table.live)))
        merged = Segment.join([part.corpus for part in parts], [part.names for part in parts])
        joined = DocumentTable.join([table.take(table.live) for _, table in pairs])
        return self._write_segment(merged), joined


def _groups_to_merge(weights: Sequence[int]) -> list[range]:
    """Groups of segments that each become one. Only neighbours merge, so documents stay in order.

    The newest segments merge once there are enough of them, and none is over a third of their
    total. A document's segment thus triples with each rewrite, so both its rewrites and the
    number of segments stay logarithmic.
    """
    end = first = len(weights)
    for start in reversed(range(end - _FEWEST_MERGED + 1)):
        total = sum(weights[start:])
        if total > FULL_WEIGHT:
            break
        if 3 * max(weights[start:]) <= total:
            first = start
    alone = [range(number, number + 1) for number in range(first)]
    return [*alone, range(first, end)] if first < end else alone


def _groups_to_compact(weights: Sequence[int]) -> list[range]:
    """As few groups of neighbours as will hold everything."""
    groups: list[range] = []
    for number, weight in enumerate(weights):
        if groups and sum(weights[groups[-1].start : number]) + weight <= FULL_WEIGHT:
            groups[-1] = range(groups[-1].start, number + 1)
        else:
            groups.append(range(number, number + 1))
    return groups


@contextmanager
def change_store(path: Path, *, create: bool = False) -> Iterator[Transaction]:
    """Hold the store's lock. What the caller does not commit is discarded."""
    if create:
        _prepare_folder(path)
    else:
        read_manifest(path)  # leave no lock file in a folder that is no store
    with locked(path / _LOCK_NAME, f"the store {path}"):
        if not (path / MANIFEST_NAME).exists() and not holds_segments(path):
            # Written first, so that segments without a manifest always mean damage.
            write_manifest(path, Manifest())
        transaction = Transaction(path)
        make_private_directory(path / SEGMENT_FOLDER)
        try:
            yield transaction
        finally:
            with suppress(OSError, DgmError):  # the next writer will try again
                _clear_leftovers(path)


def _prepare_folder(path: Path) -> None:
    if (path / MANIFEST_NAME).exists():
        return
    if path.exists() and (
        not path.is_dir() or any(n not in _OUR_NAMES and n[0] != "." for n in os.listdir(path))
    ):
        raise UsageError(f"{path} exists and is not a store. Name a new or empty folder for it.")
    make_private_directory(path)


def _clear_leftovers(path: Path) -> None:
    """Remove what the manifest on disk does not name: replaced files, and unfinished ones."""
    entries = read_manifest(path).segments
    needed = {part.name for entry in entries for part in (entry.segment, entry.roster)}
    leftovers = [
        name
        for name in os.listdir(path / SEGMENT_FOLDER)
        if name not in needed and (re.fullmatch(FILE_NAME, name) or name.endswith(DRAFT_SUFFIX))
    ]
    if leftovers:
        sync_directory(path)  # or a power cut could bring back a manifest that names them
    for name in leftovers:
        (path / SEGMENT_FOLDER / name).unlink()
    (path / f".{MANIFEST_NAME}{DRAFT_SUFFIX}").unlink(missing_ok=True)
