"""`dgm forget`: taking documents out of the store."""

import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.arrays.types import Array
from dgm_cli.errors import UsageError
from dgm_cli.ingestion.multi_label import read_for_store
from dgm_cli.ingestion.remembered_options import RememberedOptions
from dgm_cli.labels import find_label
from dgm_cli.parallel.workers import ALONE, Workers
from dgm_cli.records import SILENT, Document, Reporter, SourceFile, counted
from dgm_cli.sources.options import Inputs
from dgm_cli.sources.reader import Reader
from dgm_cli.store.deduplication import Deduplicator
from dgm_cli.store.document_table import DocumentTable
from dgm_cli.store.identity import DocumentKey, distinct_sources
from dgm_cli.store.label_table import LabelTable, label_matrix_of, label_table, numbers_with
from dgm_cli.store.transaction import change_store


def forget(
    store: Path,
    inputs: Inputs | None = None,
    *,
    label: str | None = None,
    older_than: float | None = None,
    dry_run: bool = False,
    workers: Workers = ALONE,
    reporter: Reporter = SILENT,
) -> int:
    """Forget the documents that meet every condition given, and return how many."""
    if inputs is None and label is None and older_than is None:
        raise UsageError("say what to forget: a source (- for stdin), --label or --older-than.")
    with change_store(store) as transaction:
        stored = transaction.read_documents()
        warn_of_versions(transaction.manifest.analysis, f"the store {store}", reporter)
        chosen, manifest = stored.live, transaction.manifest
        if label is not None:
            label = find_label(label, label_matrix_of(manifest)[0], f"the store {store}")
            chosen &= np.isin(stored.labels, numbers_with(label, manifest))
        if older_than is not None:
            chosen &= stored.dates < time.time() - older_than
        if inputs is not None:
            inputs = replace(inputs, sources=distinct_sources(inputs.sources))
            inputs = read_for_store(inputs, store, manifest.multi_label)
            reader = Reader(inputs, workers, reporter)
            files = RememberedOptions(store, inputs.options, reporter).apply(reader.files())
            keys = chain.from_iterable(reader.run(_keys, files))
            chosen &= _found_in(keys, stored, label_table(manifest), reporter)
        stored.forget(chosen)
        if not dry_run:
            transaction.commit(stored)
    forgotten, held = np.count_nonzero(chosen), counted(int(stored.live.sum()), "document")
    gone, holds = ("would be forgotten", "would hold") if dry_run else ("forgotten", "holds")
    reporter.note(f"{forgotten:,} {gone}; the store {store.absolute()} {holds} {held}.")
    return int(forgotten)


def _found_in(
    keys: Iterable[DocumentKey], stored: DocumentTable, labels: LabelTable, reporter: Reporter
) -> Array:
    """A mask of the stored documents among `keys`. A source's `LABEL=` must match theirs too."""
    deduplicator = Deduplicator(stored)
    found = np.zeros(len(stored), bool)
    file: SourceFile | None = None
    for key in keys:
        if key.origin != file:
            file = key.origin
            deduplicator.begin_file(file, 0)
        label = labels.number(key.label, key.id)
        position = deduplicator.look_up(key, label)
        if position is not None:
            found[position] |= key.origin.source.label is None or stored.labels[position] == label
    if kept := int(np.count_nonzero(deduplicator.seen() & ~found)):
        reporter.warn(
            f"kept {counted(kept, 'document')} that the store does not have under the label "
            "given. Leave out LABEL= to forget whatever the label."
        )
    return found


def _keys(documents: list[Document]) -> list[DocumentKey]:
    return list(map(DocumentKey.of, documents))
