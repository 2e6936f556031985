"""`dgm tokenize --print`: the tokens that would be stored."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dgm_cli.analysis.analyse import analyse
from dgm_cli.analysis.options import AnalysisOptions
from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.analysis.word_lists import read_word_list
from dgm_cli.errors import UsageError
from dgm_cli.ingestion.accounts.account import Account
from dgm_cli.ingestion.accounts.mail_sorter import MailSorter
from dgm_cli.ingestion.multi_label import read_for_store
from dgm_cli.ingestion.options import AccountOptions, UpdateOptions
from dgm_cli.ingestion.oversights import (
    MislabelledJunk,
    mislabelled_junk,
    warn_of_junk,
)
from dgm_cli.ingestion.remembered_options import RememberedOptions
from dgm_cli.ingestion.tokenize import warn_of_unused_analysis, with_account
from dgm_cli.labels import joined, labels_in
from dgm_cli.options import given_flags
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import Analysis, Document, Form, Reporter
from dgm_cli.sources.options import Inputs
from dgm_cli.sources.reader import Reader
from dgm_cli.store.manifest import manifest_if_any


class Tokenized(NamedTuple):
    """A row of `tokenize --print`."""

    id: str
    label: str | None
    tokens: list[str]
    text: str
    labels: list[str] | None = None  # only for a multi-label store

    def with_label_set(self) -> "Tokenized":
        """As in `predict`, `label` has the labels joined by commas, and `labels` lists them."""
        if self.label is None:
            return self
        return self._replace(label=joined(self.label), labels=labels_in(self.label))


class Preview(NamedTuple):
    is_multi_label: bool
    batches: Iterator[list[Tokenized]]


def preview(
    inputs: Inputs,
    store: Path,
    analysis_options: AnalysisOptions,
    options: UpdateOptions,
    account_options: AccountOptions,
    workers: Workers,
    reporter: Reporter,
) -> Preview:
    """The tokens that `tokenize` would store. Here the analysis may differ from the store's."""
    if options.clear_labels:
        raise UsageError("--print changes nothing, so it clears no labels. Leave one out.")
    if options.embed is not None:
        raise UsageError("--print shows tokens and stores nothing, so leave out --embed.")
    for flag in given_flags(replace(options, multi_label=None)).values():
        reporter.warn(f"{flag} has no effect with --print, which shows every document.")
    account = Account(account_options, inputs.sources)
    inputs = read_for_store(with_account(inputs, account, reporter), store, options.multi_label)
    analysis = analysis_options.settle(manifest_if_any(store).analysis, read_word_list)
    warn_of_versions(analysis, f"the store {store}", reporter)
    reader = Reader(inputs, workers, reporter)
    files = RememberedOptions(store, inputs.options, reporter).apply(reader.files())
    is_multi_label = bool(inputs.options.multi_label)

    def batches() -> Iterator[list[Tokenized]]:
        forms: set[Form] = set()
        junk: Counter[MislabelledJunk] = Counter()
        for batch in reader.run(partial(_PreviewBatch.of, analysis, account.sorter), files):
            forms |= batch.forms
            junk += batch.mislabelled_junk
            account.gmail_labels += batch.gmail_labels
            yield list(map(Tokenized.with_label_set, batch.rows)) if is_multi_label else batch.rows
        account.check_names()
        account.report_gmail_labels(reporter)
        warn_of_junk(junk, account, reporter)
        warn_of_unused_analysis(analysis_options, analysis, forms, reporter)

    return Preview(is_multi_label, batches())


class _PreviewBatch(NamedTuple):
    rows: list[Tokenized]
    forms: set[Form]
    gmail_labels: Counter[tuple[str, ...]]
    mislabelled_junk: Counter[MislabelledJunk]

    @staticmethod
    def of(analysis: Analysis, sorter: MailSorter, batch: list[Document]) -> "_PreviewBatch":
        mail = sorter.sort(batch)
        documents = mail.to_learn
        rows = [
            Tokenized(each.id, each.label, tokens, each.full_text)
            for each, tokens in zip(documents, analyse(documents, analysis).tokens(), strict=True)
        ]
        forms = {document.form for document in documents}
        return _PreviewBatch(rows, forms, mail.gmail_labels, mislabelled_junk(documents))
