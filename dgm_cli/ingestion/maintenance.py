"""`dgm store info`, `check` and `compact`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dgm_cli.errors import CheckError, DataError, MissingError
from dgm_cli.model.model import load_model
from dgm_cli.records import MODEL_NAME, Reporter, counted
from dgm_cli.store.document_table import UNLABELLED
from dgm_cli.store.manifest import DamagedManifestError, Manifest, SegmentEntry, read_manifest
from dgm_cli.store.segment import DamagedFileError, open_file, read_segment, read_table
from dgm_cli.store.senders import read_senders
from dgm_cli.store.snapshot import open_store
from dgm_cli.store.transaction import change_store


def describe_store(store: Path, reporter: Reporter) -> dict[str, Any]:
    with open_store(store) as snapshot, reporter.progress("Counting", len(snapshot)) as advance:
        keys, tokens = [np.empty(0, np.uint64)], 0
        for segment in snapshot.segments():
            keys.append(segment.corpus.vocabulary.keys.copy())
            tokens += len(segment.corpus.sequence)
            advance(len(segment.corpus))
        ordered = np.sort(np.concatenate(keys))
        facts = {
            "documents": len(snapshot),
            "labels": snapshot.label_counts(),
            "terms": len(ordered) - int(np.count_nonzero(ordered[1:] == ordered[:-1])),
            "tokens": tokens,
            "unlabelled": int(np.count_nonzero(snapshot.documents.labels == UNLABELLED)),
            "segments": len(snapshot.manifest.segments),
            "bytes": snapshot.size,
            "analysis": snapshot.analysis.facts(),
            "format": snapshot.manifest.version,
            "path": str(store.absolute()),
        }
    if snapshot.manifest.multi_label:
        facts["multi_label"] = True
    if snapshot.manifest.encoder:
        facts["encoder"] = snapshot.manifest.encoder.facts()
    return facts


def check_store(store: Path, reporter: Reporter, *, repair: bool = False) -> None:
    """Read every byte. With `repair`, discard the damaged segments rather than fail."""
    try:
        if repair:
            _drop_damaged(store, reporter)
        else:
            _require_intact(store, reporter)
    except DamagedManifestError as error:
        raise CheckError(str(error)) from None
    try:
        read_senders(store)
        with suppress(MissingError):
            load_model(store / MODEL_NAME)
    except DataError as error:
        raise CheckError(str(error)) from None


def _require_intact(store: Path, reporter: Reporter) -> None:
    manifest = read_manifest(store)
    damaged = _damaged_segments(store, manifest, reporter)
    # A segment that a writer has replaced meanwhile only seemed to be lost.
    while damaged and not damaged.keys() <= set((manifest := read_manifest(store)).segments):
        damaged = _damaged_segments(store, manifest, reporter)
    if damaged:
        raise CheckError(
            f"the store {store} is damaged, which affects {_report_damage(damaged, reporter)}. "
            "Restore those files from a backup, or run `dgm store check --repair` and tokenize "
            "your sources again."
        )
    segments = counted(len(manifest.segments), "segment")
    reporter.note(f"The store {store.absolute()} has {segments}, every checksum right.")


def _drop_damaged(store: Path, reporter: Reporter) -> None:
    with change_store(store) as transaction:
        damaged = _damaged_segments(store, transaction.manifest, reporter)
        lost = _report_damage(damaged, reporter)
        transaction.drop(list(damaged))
        transaction.commit(transaction.read_documents())
    advice = f"Gave up {lost}. Tokenize your sources again to put them back."
    reporter.note(advice if damaged else "No segment is damaged.")


def _report_damage(damaged: dict[SegmentEntry, str], reporter: Reporter) -> str:
    """Warn of each finding, and return the number of documents affected, in words."""
    for finding in damaged.values():
        reporter.warn(finding)
    return counted(sum(entry.documents for entry in damaged), "document")


def compact_store(store: Path, reporter: Reporter) -> None:
    """Merge segments, and wipe out forgotten documents and labels that nothing has."""
    with change_store(store) as transaction:
        documents, before = transaction.read_documents(), transaction.manifest
        labelled = documents.labels >= 0
        used, documents.labels[labelled] = np.unique(
            documents.labels[labelled], return_inverse=True
        )
        transaction.manifest = replace(before, labels=tuple(before.labels[n] for n in used))
        with reporter.progress("Compacting", 1) as advance:
            transaction.commit(documents, compact=True, advance=advance)
    reporter.note(
        f"{counted(len(before.segments), 'segment')} became {len(transaction.manifest.segments)}; "
        f"{counted(int(np.count_nonzero(~documents.live)), 'forgotten document')} wiped."
    )


def _damaged_segments(
    store: Path, manifest: Manifest, reporter: Reporter
) -> dict[SegmentEntry, str]:
    damaged = {}
    with reporter.progress("Checking segments", len(manifest.segments)) as advance:
        for entry in manifest.segments:
            try:
                read_table(store, entry, len(manifest.labels))
                with open_file(store, entry.segment) as stream:
                    read_segment(stream, entry)
            except DamagedFileError as error:
                damaged[entry] = error.finding
            advance(1)
    return damaged
