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
    MANIFEST_NAME,
    PART_NAME,
    SEGMENT_FOLDER,
    Manifest,
    Part,
    SegmentEntry,
    holds_segments,
    read_manifest,
    write_manifest,
)
from dgm_cli.store.merging import runs_to_compact, runs_to_merge
from dgm_cli.store.parts import open_part, read_roster, read_segment, write_part
from dgm_cli.store.segment import FULL_WEIGHT, Segment, weight_of

_LOCK_NAME = "lock"
_OUR_NAMES = {MANIFEST_NAME, SEGMENT_FOLDER, _LOCK_NAME, MODEL_NAME, "lost+found"}
_NO_ROSTER = Part("0.roster", "")  # of a new segment, until the commit writes one


class Transaction:
    """Nothing done here is visible to anyone until `commit`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = read_manifest(path)  # callers `replace` its labels, analysis and layout
        self._committed = self.manifest
        self._entries = list(self.manifest.segments)
        self._corpora: list[Corpus] = []
        self._names: list[Strings] = []
        self._unwritten_weight = 0

    def read_roster(self) -> DocumentTable:
        """Every stored document, the forgotten ones too."""
        return DocumentTable.join([self._roster_of(entry) for entry in self._entries])

    def add(self, corpus: Corpus, names: Strings) -> None:
        """Put documents after the others. The roster given to `commit` must list them."""
        if self._unwritten_weight + weight_of(corpus) > FULL_WEIGHT:
            self._write_added()
        if len(corpus):
            self._corpora.append(corpus)
            self._names.append(names)
            self._unwritten_weight += weight_of(corpus)

    def drop(self, entries: Sequence[SegmentEntry]) -> None:
        """Give up these segments, before `read_roster`."""
        self._entries = [entry for entry in self._entries if entry not in entries]

    def commit(
        self,
        roster: DocumentTable,
        *,
        compact: bool = False,
        advance: Callable[[float], None] = lambda share: None,
    ) -> None:
        """Make `roster` the truth about every document, the added ones last."""
        self._write_added()
        ends = np.cumsum([entry.documents for entry in self._entries], dtype=int)
        shares = [
            (entry, roster.take(slice(end - entry.documents, end)))
            for entry, end in zip(self._entries, ends, strict=True)
        ]
        shares = [(entry, share) for entry, share in shares if share.live.any()]
        weights = [entry.weight for entry, _ in shares]
        segments = []
        for run in runs_to_compact(weights) if compact else runs_to_merge(weights):
            entry, share = shares[run.start]
            if len(run) > 1 or (compact and not share.live.all()):
                entry, share = self._merge(shares[run.start : run.stop])
            if entry.roster is _NO_ROSTER or not share.equals(self._roster_of(entry)):
                entry = replace(entry, roster=self._write(share))
            segments.append(entry)
            advance(len(run) / len(shares))
        self.manifest = replace(self.manifest, segments=tuple(segments))
        if self.manifest != self._committed:
            write_manifest(self.path, self.manifest)

    def _roster_of(self, entry: SegmentEntry) -> DocumentTable:
        return read_roster(self.path, entry, len(self._committed.labels))

    def _write(self, content: Segment | DocumentTable) -> Part:
        self.manifest = replace(self.manifest, parts_written=self.manifest.parts_written + 1)
        return write_part(self.path, self.manifest.parts_written, content)

    def _write_segment(self, segment: Segment) -> SegmentEntry:
        corpus = segment.corpus
        return SegmentEntry(self._write(segment), _NO_ROSTER, len(corpus), weight_of(corpus))

    def _write_added(self) -> None:
        if self._corpora:
            self._entries.append(self._write_segment(Segment.join(self._corpora, self._names)))
            self._corpora, self._names, self._unwritten_weight = [], [], 0

    def _merge(
        self, shares: Sequence[tuple[SegmentEntry, DocumentTable]]
    ) -> tuple[SegmentEntry, DocumentTable]:
        parts = []
        for entry, share in shares:
            with open_part(self.path, entry.segment) as stream:
                parts.append(read_segment(stream, entry).take(np.flatnonzero(share.live)))
        merged = Segment.join([part.corpus for part in parts], [part.names for part in parts])
        roster = DocumentTable.join([share.take(share.live) for _, share in shares])
        return self._write_segment(merged), roster


@contextmanager
def change_store(path: Path, *, create: bool = False) -> Iterator[Transaction]:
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
        if name not in needed and (re.fullmatch(PART_NAME, name) or name.endswith(DRAFT_SUFFIX))
    ]
    if leftovers:
        sync_directory(path)  # or a power cut could bring back a manifest that names them
    for name in leftovers:
        (path / SEGMENT_FOLDER / name).unlink()
    (path / f".{MANIFEST_NAME}{DRAFT_SUFFIX}").unlink(missing_ok=True)
