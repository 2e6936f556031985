"""One transaction's worth of documents on their way into the store."""

import os
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dgm_cli.analysis.analyse import analyse
from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.strings import Strings
from dgm_cli.errors import DataError
from dgm_cli.ingestion.learning import LearningRules
from dgm_cli.ingestion.tally import Tally
from dgm_cli.labels import label_key
from dgm_cli.records import (
    STDIN,
    Analysis,
    Document,
    Form,
    Layout,
    ReadSettings,
    Reporter,
    Source,
    SourceFile,
    Unreadable,
    counted,
)
from dgm_cli.sources.options import Inputs
from dgm_cli.store.deduplication import Deduplicator, Outcome
from dgm_cli.store.document_table import UNLABELLED, DocumentTable
from dgm_cli.store.identity import DocumentKey, source_digest, stamper
from dgm_cli.store.label_table import LabelTable
from dgm_cli.store.readings import UsedSettings, merged
from dgm_cli.store.relabelling import Relabelling
from dgm_cli.store.transaction import Transaction
from dgm_cli.store.vouches import Vouches

_MOST_SYNCED_AWAY = 0.2  # of a label; more looks like a folder that failed to mount
_CONTENT = {Form.TABLE: "table rows", Form.VECTOR: "LIBSVM vectors"}  # anything else is text
_STORED = (Outcome.ADDED, Outcome.REPLACED, Outcome.DISPLACED)


class Batch(NamedTuple):
    corpus: Corpus
    sightings: list[DocumentKey]
    layout: Layout | None

    @staticmethod
    def of(analysis: Analysis, documents: list[Document]) -> "Batch":
        layout = next((document.layout for document in documents if document.layout), None)
        return Batch(analyse(documents, analysis), list(map(DocumentKey.of, documents)), layout)

    def __reduce__(self) -> tuple[Any, ...]:
        """Plain tuples are pickled several times faster than named ones."""
        return _unpacked, (self.corpus, list(map(tuple, self.sightings)), self.layout)


def _unpacked(corpus: Corpus, sightings: list[tuple[Any, ...]], layout: Layout | None) -> Batch:
    return Batch(corpus, list(map(DocumentKey._make, sightings)), layout)


class Intake:
    def __init__(
        self,
        transaction: Transaction,
        inputs: Inputs,
        rules: LearningRules,
        tally: Tally,
        reporter: Reporter,
        *,
        append: bool,
        clear_labels: bool,
    ) -> None:
        self._transaction = transaction
        self._inputs = inputs
        self._rules = rules
        self._tally = tally
        self._reporter = reporter
        self._append = append
        self._clear_labels = clear_labels
        self._before = transaction.read_roster()
        self._ledger = Deduplicator(self._before)
        self._vouches = Vouches()
        self._unopened = np.empty(0, int)  # positions of the documents of unchanged files
        self._labels = LabelTable(transaction.manifest.labels)
        self._stamp = (lambda file: 0) if append else stamper(inputs.options)
        self._layout = transaction.manifest.layout
        self._ways_read: dict[tuple[Source, ReadSettings | None, Layout | None], None] = {}
        self._file: SourceFile | None = None
        self._form = self._before.any_form()
        self._unread: set[str] = set()  # paths; of these nobody can say what has left them

    def worth_reading(
        self, files: Iterable[SourceFile | Unreadable]
    ) -> Iterator[SourceFile | Unreadable]:
        """Leave out the files that the store has as they are, and those not to be learned."""
        for file in files:
            if isinstance(file, Unreadable):
                yield file
            # An unchanged sheet may have blanks whose labels an earlier run kept.
            elif not self._clear_labels and (
                known := self._ledger.meet_unchanged(self._stamp(file))
            ):
                self._tally.known += known
            elif reason := self._rules.skip_file(file):
                self._tally.skipped[reason] += 1
                self._unread.add(file.path)
            else:
                yield file
        self._unopened = np.flatnonzero(self._ledger.met())

    def take(self, batch: Batch) -> None:
        new = [number for number, sighting in enumerate(batch.sightings) if self._enter(sighting)]
        corpus = batch.corpus
        if len(new) < len(corpus):
            corpus = corpus.take(np.array(new, int))
        self._transaction.add(corpus, Strings.of(batch.sightings[number].id for number in new))
        self._layout = batch.layout or self._layout

    def commit(
        self, analysis: Analysis, unreadable: Sequence[Unreadable], *, sync: bool, force: bool
    ) -> None:
        for record in unreadable:
            self._ledger.void(self._stamp(record.origin))
            self._unread.add(record.id)
        roster = self._ledger.roster()
        relabelling = Relabelling.between(self._before, roster, self._inputs.sources)
        self._vouches.apply(roster, self._labels.labels, relabelling, self._unopened)
        if relabelling.is_large:
            self._warn_of(relabelling)
        self._settle_blanks(roster)
        if sync:
            self._forget_unmet(roster, force)
        for spelling, label in self._labels.respelled.items():
            self._reporter.note(f"The label {spelling!r} is taken to be {label!r}.")
        self._transaction.manifest = replace(
            self._transaction.manifest,
            analysis=analysis if len(roster) else self._transaction.manifest.analysis,
            layout=self._layout,
            readings=merged(self._readings(), self._transaction.manifest.readings),
            labels=tuple(self._labels.labels),
        )
        self._transaction.commit(roster)
        self._tally.added -= self._ledger.withdrawn[Outcome.ADDED]
        self._tally.relabelled -= self._ledger.withdrawn[Outcome.RELABELLED]
        self._tally.stored = int(roster.live.sum())
        self._tally.empty_labels = self._empty_labels(roster)

    def _enter(self, sighting: DocumentKey) -> bool:
        """Account for one document, and say whether its text is to be stored."""
        if sighting.origin is not self._file and sighting.origin != self._file:
            self._file = sighting.origin
            self._ledger.begin_file(self._file, self._stamp(self._file))
            if sighting.form is not Form.MAIL:
                self._ways_read[self._file.source, self._file.settings, sighting.layout] = None
        if sighting.form is not self._form:
            admit_form(self._form, sighting.form, sighting.id, self._transaction.path)
            self._form = sighting.form
        if sighting.form is Form.MAIL and sighting.label is not None:
            for evidence in self._rules.evidence(sighting, sighting.label):
                self._vouches.add(sighting.identity, sighting.label, evidence)
        if sighting.form is Form.MAIL and (
            reason := self._rules.skip_mail(
                sighting.origin, sighting.digest, sighting.label, sighting.filtered_as
            )
        ):
            self._ledger.recognise(sighting)
            self._tally.skipped[reason] += 1
            return False
        label = self._labels.number(sighting.label, sighting.id)
        outcome = self._ledger.enter(sighting, label, append=self._append)
        self._count(outcome, sighting)
        return outcome in _STORED

    def _count(self, outcome: Outcome, sighting: DocumentKey) -> None:
        match outcome:
            case Outcome.ADDED:
                self._tally.added += 1
            case Outcome.REPLACED:
                self._tally.replaced += 1
            case Outcome.DISPLACED:
                self._tally.replaced += 1
                self._tally.displaced += 1
            case Outcome.RELABELLED:
                self._tally.relabelled += 1
            case Outcome.KNOWN:
                self._tally.known += 1
            case Outcome.DISPUTED:
                self._tally.skipped["under two labels"] += 1
                self._reporter.warn(
                    f"{sighting.id} is also under another label, so it keeps the label it had, "
                    "or is left out. Delete the copy that is in the wrong folder."
                )

    def _readings(self) -> Iterator[UsedSettings]:
        for source, earlier, layout in reversed(self._ways_read):
            settings = self._inputs.options.settings(layout, earlier)
            if settings != ReadSettings():
                yield UsedSettings(settings, (f"{source_digest(source):016x}",))

    def _settle_blanks(self, roster: DocumentTable) -> None:
        for path in self._ledger.lost_label_column:
            self._reporter.warn(
                f"{path} has no label column now, so its rows keep their old labels. "
                "If the column was renamed, name it with --label-column."
            )
        blanked = self._ledger.blanked
        if self._clear_labels:
            positions = np.array(list(blanked), int)
            roster.labels[positions] = UNLABELLED
            were_known = int(np.count_nonzero(positions < len(self._before)))
            self._tally.known -= were_known
            self._tally.relabelled += were_known
            return
        store = str(self._transaction.path.absolute())
        places = Counter((file.source, file.size is None) for file in blanked.values())
        for (source, is_pipe), rows in places.items():
            path = STDIN if is_pipe else os.path.abspath(source.path)
            self._reporter.warn(
                f"{source.path}: kept the old label of {counted(rows, 'row')} where it is now "
                f"blank. To drop such labels, run `dgm tokenize {shlex.quote(path)} "
                f"--store {shlex.quote(store)} --clear-labels`{' on the same input' * is_pipe}."
            )

    def _warn_of(self, relabelling: Relabelling) -> None:
        old, new, times = relabelling.commonest()
        labels = self._labels.labels
        self._reporter.warn(
            f"relabelled {len(relabelling.old):,} of the store's {relabelling.labelled:,} labelled "
            f"documents, {times:,} of them from {labels[old]!r} to {labels[new]!r}. If the labels "
            "were swapped or mistyped, tokenize again with the right ones before you train."
        )

    def _empty_labels(self, roster: DocumentTable) -> dict[str, str]:
        """The labels given to sources that no document of the store has, and a source of each."""
        numbers = np.flatnonzero(np.bincount(roster.labels[roster.labels >= 0])).tolist()
        held = {label_key(self._labels.labels[number]) for number in numbers}
        given = {source.label: source.path for source in self._inputs.sources if source.label}
        return {label: path for label, path in given.items() if label_key(label) not in held}

    def _forget_unmet(self, roster: DocumentTable, force: bool) -> None:
        sources = [source_digest(s) for s in self._inputs.sources if s.path not in self._unread]
        gone = roster.live & np.isin(roster.sources, sources) & ~self._ledger.met()
        for label, lost in zip(*np.unique(roster.labels[gone], return_counts=True), strict=True):
            had = np.count_nonzero(self._before.labels == label)
            if lost > _MOST_SYNCED_AWAY * had and not force:
                name = f"labelled {self._labels.labels[label]}" if label >= 0 else "without a label"
                raise DataError(
                    f"--sync would forget {lost:,} of the {had:,} documents {name}, so nothing "
                    "was changed. Check that the sources are all there, or add --force."
                )
        roster.forget(gone)
        self._tally.forgotten += int(gone.sum())


def admit_form(held: Form | None, offered: Form, where: str, store: Path) -> None:
    """Mail and other text may share a store; tables and vectors each need their own."""
    ours, theirs = (_CONTENT.get(form, "text") for form in (held or offered, offered))
    if ours != theirs:
        raise DataError(
            f"{where} was read as {theirs}, but the store {store} holds {ours}. "
            "Check --table, or use another store."
        )
