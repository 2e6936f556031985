"""Taking documents out of the store."""

import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.arrays.types import Array
from dgm_cli.errors import UsageError
from dgm_cli.ingestion.recall import Recall
from dgm_cli.labels import find_label
from dgm_cli.parallel import ALONE, Workers
from dgm_cli.records import SILENT, Document, Reporter, SourceFile, counted
from dgm_cli.sources.inputs import Inputs
from dgm_cli.sources.reader import Reader
from dgm_cli.store.deduplication import Deduplicator
from dgm_cli.store.document_table import DocumentTable
from dgm_cli.store.identity import DocumentKey, distinct_sources
from dgm_cli.store.label_table import LabelTable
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
        roster = transaction.read_roster()
        warn_of_versions(transaction.manifest.analysis, f"the store {store}", reporter)
        chosen, labels = roster.live, transaction.manifest.labels
        if label is not None:
            chosen &= roster.labels == labels.index(find_label(label, labels, f"the store {store}"))
        if older_than is not None:
            chosen &= roster.dates < time.time() - older_than
        if inputs is not None:
            inputs = replace(inputs, sources=distinct_sources(inputs.sources))
            inputs = inputs.read_with(needs_labels=True)
            reader = Reader(inputs, workers, reporter)
            files = Recall(store, inputs.options, reporter).applied_to(reader.files())
            sightings = chain.from_iterable(reader.run(_sightings, files))
            chosen &= _found_in(sightings, roster, LabelTable(labels), reporter)
        roster.forget(chosen)
        if not dry_run:
            transaction.commit(roster)
    forgotten, held = np.count_nonzero(chosen), counted(int(roster.live.sum()), "document")
    gone, holds = ("would be forgotten", "would hold") if dry_run else ("forgotten", "holds")
    reporter.note(f"{forgotten:,} {gone}; the store {store.absolute()} {holds} {held}.")
    return int(forgotten)


def _found_in(
    sightings: Iterable[DocumentKey], roster: DocumentTable, labels: LabelTable, reporter: Reporter
) -> Array:
    """The `LABEL=` of a source is a condition; a label that a row or a folder gives is not."""
    ledger = Deduplicator(roster)
    found = np.zeros(len(roster), bool)
    file: SourceFile | None = None
    for sighting in sightings:
        if sighting.origin != file:
            file = sighting.origin
            ledger.begin_file(file, 0)
        label = labels.number(sighting.label, sighting.id)
        position = ledger.recognise(sighting, label)
        if position is not None:
            found[position] |= (
                sighting.origin.source.label is None or roster.labels[position] == label
            )
    if spared := int(np.count_nonzero(ledger.met() & ~found)):
        reporter.warn(
            f"kept {counted(spared, 'document')} that the store does not have under the label "
            "given. Leave out LABEL= to forget whatever the label."
        )
    return found


def _sightings(documents: list[Document]) -> list[DocumentKey]:
    return list(map(DocumentKey.of, documents))
