"""Adding documents to the store."""

import select
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dgm_cli.analysis.analyse import analyse
from dgm_cli.analysis.options import AnalysisOptions, refuse_change
from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.analysis.word_lists import read_word_list
from dgm_cli.errors import MissingError, UsageError
from dgm_cli.ingestion.intake import Batch, Intake
from dgm_cli.ingestion.learning import LearningRules
from dgm_cli.ingestion.recall import Recall
from dgm_cli.ingestion.tally import Tally
from dgm_cli.parallel import ALONE, Workers
from dgm_cli.records import SILENT, STDIN, Analysis, Document, Reporter
from dgm_cli.sources.inputs import Inputs
from dgm_cli.sources.reader import Reader
from dgm_cli.store.identity import distinct_sources
from dgm_cli.store.manifest import read_manifest
from dgm_cli.store.segment import FULL_WEIGHT, weight_of
from dgm_cli.store.transaction import change_store

_LULL = 1.0  # seconds of silence after which a stream's documents are committed
_LONGEST_BURST = 30.0  # seconds after which they are committed even if it never pauses
_AS_THE_STORE = AnalysisOptions()


class Tokenized(NamedTuple):
    id: str
    label: str | None
    tokens: list[str]
    text: str


def ingest(
    inputs: Inputs,
    store: Path,
    options: AnalysisOptions = _AS_THE_STORE,
    *,
    append: bool = False,
    sync: bool = False,
    force: bool = False,
    clear_labels: bool = False,
    min_age: float | None = None,
    workers: Workers = ALONE,
    reporter: Reporter = SILENT,
) -> Tally:
    """Add the documents all together or not at all; a stream appended from stdin, as it comes."""
    if append and sync:
        raise UsageError("--append takes every row as new, so --sync cannot tell what has left.")
    if append and clear_labels:
        raise UsageError("--append takes every row as new, so none has a label to clear.")
    inputs = inputs.read_with(needs_labels=True)
    if not append:
        inputs = replace(inputs, sources=distinct_sources(inputs.sources))
    analysis = options.settle(existing := _analysis_of(store), read_word_list)
    refuse_change(existing, analysis)
    warn_of_versions(analysis, f"the store {store}", reporter)
    rules = LearningRules(min_age, [source.label for source in inputs.sources])
    reader, tally = Reader(inputs, workers, reporter), Tally()
    task = partial(Batch.of, analysis)
    is_stream = append and [source.path for source in inputs.sources] == [STDIN]
    recall = Recall(store, inputs.options, reporter, warn=not append)
    bursts = _bursts(reader.run(task, recall.applied_to(reader.files()))) if is_stream else [None]
    for burst in bursts:
        with change_store(store, create=True) as transaction:
            refuse_change(transaction.manifest.analysis, analysis)
            intake = Intake(
                transaction,
                inputs,
                rules,
                tally,
                reporter,
                append=append,
                clear_labels=clear_labels,
            )
            files = recall.applied_to(intake.worth_reading(reader.files()))
            for batch in reader.run(task, files) if burst is None else burst:
                intake.take(batch)
            intake.commit(analysis, reader.skipped, sync=sync, force=force)
    if reader.skipped:
        tally.skipped["unreadable"] += len(reader.skipped)
    tally.report(store, reporter)
    return tally


def preview(
    inputs: Inputs, store: Path, options: AnalysisOptions, workers: Workers, reporter: Reporter
) -> Iterator[list[Tokenized]]:
    """The terms that `ingest` would store. Here the options may differ from the store's."""
    inputs = inputs.read_with(needs_labels=True)
    reader = Reader(inputs, workers, reporter)
    analysis = options.settle(_analysis_of(store), read_word_list)
    warn_of_versions(analysis, f"the store {store}", reporter)
    task = partial(_tokenized, analysis)
    return reader.run(task, Recall(store, inputs.options, reporter).applied_to(reader.files()))


def _analysis_of(store: Path) -> Analysis | None:
    try:
        return read_manifest(store).analysis
    except MissingError:
        return None


def _tokenized(analysis: Analysis, documents: list[Document]) -> list[Tokenized]:
    return [
        Tokenized(document.id, document.label, tokens, document.full_text)
        for document, tokens in zip(documents, analyse(documents, analysis).tokens(), strict=True)
    ]


def _bursts(batches: Iterator[Batch]) -> Iterator[list[Batch]]:
    """Cut a stream at its pauses. Each burst is gathered first, so no waiting holds the lock."""
    burst: list[Batch] = []
    deadline, weight = time.monotonic() + _LONGEST_BURST, 0
    for batch in batches:
        burst.append(batch)
        weight += weight_of(batch.corpus)
        is_due = weight > FULL_WEIGHT or time.monotonic() > deadline
        if is_due or not select.select([0], [], [], _LULL)[0]:
            yield burst
            burst, deadline, weight = [], time.monotonic() + _LONGEST_BURST, 0
    yield burst
