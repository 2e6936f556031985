"""`dgm tokenize`: reading documents, and adding those that are new to the store.

It lists the files of the sources and leaves out the unchanged ones. Workers read the rest and
analyse them in batches. An `Update` matches each document against the store, and commits.
"""

import select
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from dgm_cli.analysis.options import AnalysisOptions, refuse_change
from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.analysis.word_lists import read_word_list
from dgm_cli.errors import UsageError
from dgm_cli.ingestion.accounts.account import Account
from dgm_cli.ingestion.batch import AnalysedBatch
from dgm_cli.ingestion.embedding import Embedding, refuse_other_encoder
from dgm_cli.ingestion.mail_rules import MailRules
from dgm_cli.ingestion.multi_label import read_for_store
from dgm_cli.ingestion.options import AccountOptions, UpdateOptions
from dgm_cli.ingestion.oversights import (
    note_unread_subfolders,
)
from dgm_cli.ingestion.remembered_options import RememberedOptions
from dgm_cli.ingestion.summary import RunSummary
from dgm_cli.ingestion.update import Update
from dgm_cli.options import given_flags
from dgm_cli.parallel.workers import ALONE, Workers
from dgm_cli.records import SILENT, STDIN, Analysis, Form, Reporter, Unreadable
from dgm_cli.sources.label_cells import SEVERAL_LABELS
from dgm_cli.sources.options import Inputs
from dgm_cli.sources.reader import Reader
from dgm_cli.store.identity import distinct_sources
from dgm_cli.store.manifest import manifest_if_any
from dgm_cli.store.segment import FULL_WEIGHT, weight_of
from dgm_cli.store.transaction import change_store

_PAUSE = 1.0  # seconds of silence after which a stream's documents are committed
_LONGEST_BURST = 30.0  # seconds after which they are committed even if it never pauses
_STORED_ANALYSIS, _DEFAULTS, _NO_ACCOUNT = AnalysisOptions(), UpdateOptions(), AccountOptions()


def tokenize(
    inputs: Inputs,
    store: Path,
    analysis_options: AnalysisOptions = _STORED_ANALYSIS,
    options: UpdateOptions = _DEFAULTS,
    account_options: AccountOptions = _NO_ACCOUNT,
    *,
    confirmed: bool = False,
    workers: Workers = ALONE,
    reporter: Reporter = SILENT,
) -> RunSummary:
    """Add all of the documents or none. Only `--append` from stdin commits as it goes.

    If the labels of mail are `confirmed`, training never sets that mail aside as mislabelled.
    """
    given, account = inputs.sources, Account(account_options, inputs.sources)
    inputs = read_for_store(with_account(inputs, account, reporter), store, options.multi_label)
    is_stdin = [source.path for source in inputs.sources] == [STDIN]
    _check_options(options, inputs, reporter)
    if not options.append:
        inputs = replace(inputs, sources=distinct_sources(inputs.sources))
    stored = manifest_if_any(store)
    analysis = analysis_options.settle(stored.analysis, read_word_list)
    refuse_change(stored.analysis, analysis)
    warn_of_versions(analysis, f"the store {store}", reporter)
    embedding = Embedding.settle(options.embed, stored.encoder, store, workers.cores, reporter)
    encoder = embedding.encoder_id if embedding else None

    reader = Reader(inputs, workers, reporter)
    analyse_batch = partial(AnalysedBatch.of, analysis, account.sorter, encoder is not None)
    remembered = RememberedOptions(store, inputs.options, reporter, adds_once=not options.append)
    rules = MailRules(options.min_age, [source.label for source in inputs.sources], confirmed)
    summary = RunSummary()

    @contextmanager
    def updating() -> Iterator[Update]:
        with change_store(store, create=True) as transaction:
            # Checked again under the lock, since another run may have made the store meanwhile.
            refuse_change(transaction.manifest.analysis, analysis)
            refuse_other_encoder(transaction.manifest.encoder, encoder, store)
            update = Update(
                transaction, inputs, options, account, rules, embedding, summary, reporter
            )
            yield update
            update.commit(analysis, reader.skipped)

    if options.append and is_stdin:
        for burst in _bursts(reader.run(analyse_batch, remembered.apply(reader.files()))):
            with updating() as update:
                update.add(burst)
    else:
        with updating() as update:
            files = remembered.apply(update.files_to_read(reader.files()))
            update.add(reader.run(analyse_batch, files))

    summary.skipped.update(map(_why_skipped, reader.skipped))
    if options.append and not is_stdin and summary.forms == {Form.MAIL}:
        reporter.warn("--append has no effect on mail, which is never counted twice.")
    warn_of_unused_analysis(analysis_options, analysis, summary.forms, reporter)
    account.report_gmail_labels(reporter)
    account.warn_if_without_junk(store, summary.labels, reporter)
    summary.report(store, reporter, given)
    return summary


def with_account(inputs: Inputs, account: Account, reporter: Reporter) -> Inputs:
    """Add the account's folders to the sources, and tell the user what is read and what is not."""
    account.report_folders(reporter)
    if not account.options.accounts:
        note_unread_subfolders(inputs.sources, reporter)
    return replace(inputs, sources=inputs.sources + account.sources)


def _why_skipped(record: Unreadable) -> str:
    return "with several labels" if record.reason.startswith(SEVERAL_LABELS) else "unreadable"


def _bursts(batches: Iterator[AnalysedBatch]) -> Iterator[list[AnalysedBatch]]:
    """Cut a stream at its pauses, so that the store is not locked while we wait for input."""
    burst: list[AnalysedBatch] = []
    deadline, weight = time.monotonic() + _LONGEST_BURST, 0
    for batch in batches:
        burst.append(batch)
        weight += weight_of(batch.corpus)
        is_due = weight > FULL_WEIGHT or time.monotonic() > deadline
        if is_due or not select.select([0], [], [], _PAUSE)[0]:
            yield burst
            burst, deadline, weight = [], time.monotonic() + _LONGEST_BURST, 0
    yield burst


def _check_options(options: UpdateOptions, inputs: Inputs, reporter: Reporter) -> None:
    if options.append and options.sync:
        raise UsageError("--append takes every row as new, so --sync cannot tell what has left.")
    if options.append and options.clear_labels:
        raise UsageError("--append takes every row as new, so none has a label to clear.")
    if options.force and not options.sync:
        reporter.warn("--force has no effect without --sync.")
    paths = [source.path for source in inputs.sources]
    if options.min_age and paths and all(path == STDIN or Path(path).is_fifo() for path in paths):
        reporter.warn("--min-age has no effect on standard input or a pipe, which has no age.")


def warn_of_unused_analysis(
    given: AnalysisOptions, analysis: Analysis, forms: set[Form], reporter: Reporter
) -> None:
    if forms and all(form.is_tabular for form in forms):
        for flag in given_flags(given).values():
            reporter.warn(f"{flag} has no effect on a table or on vectors, only on text.")
    elif given.strip_html and forms == {Form.MAIL}:
        reporter.warn("--strip-html has no effect on mail, whose HTML is read anyway.")
    elif given.chinese and analysis.pretokenized:
        reporter.warn("--chinese has no effect on --pretokenized text.")
