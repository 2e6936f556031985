"""One transaction of `tokenize`: matching analysed documents against the store, and committing."""

import os
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import Array
from dgm_cli.errors import DataError
from dgm_cli.ingestion.accounts.account import Account
from dgm_cli.ingestion.batch import AnalysedBatch
from dgm_cli.ingestion.corrections import Confirmations, Relabelling
from dgm_cli.ingestion.correspondents import Correspondents, ReceivedMail
from dgm_cli.ingestion.embedding import Embedding, EncodingQueue, require_all_encoded, require_text
from dgm_cli.ingestion.mail_rules import MailRules
from dgm_cli.ingestion.misread import MisreadMail
from dgm_cli.ingestion.multi_label import require_all_read_anew, warn_of_joined_labels
from dgm_cli.ingestion.options import UpdateOptions
from dgm_cli.ingestion.oversights import MislabelledJunk, warn_of_junk
from dgm_cli.ingestion.suggested import find_suggested
from dgm_cli.ingestion.summary import RunSummary
from dgm_cli.labels import joined
from dgm_cli.records import (
    STDIN,
    Analysis,
    Form,
    Layout,
    ReadSettings,
    Reporter,
    Source,
    SourceFile,
    Unreadable,
    counted,
)
from dgm_cli.sources.listing import Listed
from dgm_cli.sources.options import Inputs
from dgm_cli.store.deduplication import Deduplicator, Outcome
from dgm_cli.store.document_table import (
    FORMS,
    MAIL_EDITION,
    UNLABELLED,
    DocumentTable,
    require_same_kind,
)
from dgm_cli.store.identity import DocumentKey, file_stamper, source_digest
from dgm_cli.store.label_table import LabelSetTable, label_table, members_of
from dgm_cli.store.manifest import UsedSettings, merge_readings
from dgm_cli.store.transaction import Transaction

_MAX_SYNC_LOSS = 0.2  # share of a label; more looks like a folder that failed to mount
_HAS_NEW_TEXT = (
    Outcome.ADDED,
    Outcome.REPLACED,
    Outcome.REPLACED_OTHER_SOURCE,
    Outcome.GIVEN_ATTRIBUTES,
)


@dataclass
class Update:
    """One transaction of a run. Call `files_to_read`, `add` and `commit`, in that order."""

    transaction: Transaction
    inputs: Inputs
    options: UpdateOptions
    account: Account
    rules: MailRules
    embedding: Embedding | None
    summary: RunSummary
    reporter: Reporter

    def __post_init__(self) -> None:
        store, manifest = self.transaction.path, self.transaction.manifest
        self._turns_multi_label = bool(self.inputs.options.multi_label and not manifest.multi_label)
        if self._turns_multi_label:
            self.transaction.manifest = replace(manifest, multi_label=True)
        self._before = self.transaction.read_documents()
        self._gains_encoder = bool(self.embedding and not manifest.encoder)
        self._queue = (
            EncodingQueue(self.embedding, self.transaction.add) if self.embedding else None
        )
        self._labels = label_table(self.transaction.manifest)
        self.account.check_store(store, self._labels_in_use(self._before))
        union = self._labels.union if isinstance(self._labels, LabelSetTable) else None
        self._deduplicator = Deduplicator(self._before, union)
        self._confirmations = Confirmations()
        self._correspondents = Correspondents(store, self.rules, self.account)
        self._misread = MisreadMail(store, self._before)
        self._mislabelled_junk: Counter[MislabelledJunk] = Counter()
        stamper = file_stamper((self.inputs.options, MAIL_EDITION, self.account.takeout_options))
        self._stamp = (lambda file: 0) if self.options.append else stamper
        self._form = self._before.any_form()
        self._layout = self.transaction.manifest.layout
        self._has_suggestions = False
        self._file: SourceFile | None = None
        self._used: dict[tuple[Source, ReadSettings | None, Layout | None], None] = {}
        self._unopened = np.empty(0, int)  # positions of the documents of unchanged files
        self._skipped_paths: set[str] = set()  # --sync cannot tell what has left these

    def files_to_read(self, files: Iterable[Listed]) -> Iterator[Listed]:
        """Leave out the files that are unchanged since the last run, trashed or too young."""
        # An unchanged sheet may have blank cells whose labels an earlier run kept.
        skips_unchanged = not (self.options.clear_labels or self._gains_encoder)
        for file in self._correspondents.without_known_sent_files(files):
            if isinstance(file, Unreadable):
                yield file
            elif skips_unchanged and (
                known := self._deduplicator.see_unchanged_file(self._stamp(file))
            ):
                self.summary.outcomes[Outcome.KNOWN] += known
            elif reason := self.rules.skip_file(file):
                self.summary.skipped[reason] += 1
                self._skipped_paths.add(file.path)
            else:
                yield file
        self._unopened = np.flatnonzero(self._deduplicator.seen())

    def add(self, batches: Iterable[AnalysedBatch]) -> None:
        for batch in batches:
            self._correspondents.see_sent(batch.sent)
            corpus, keys = batch.corpus, batch.keys
            referred = find_suggested(keys, corpus, self.transaction.path, self._before)
            stand_for = map(referred.get, range(len(keys)))
            new = np.flatnonzero(list(map(self._match, keys, batch.received, stand_for)))
            tokens = corpus.take(new) if len(new) < len(corpus) else corpus
            names = Strings.of(keys[number].id for number in new.tolist())
            if self._queue:
                self._queue.add(tokens, names, [batch.texts[number] for number in new.tolist()])
            else:
                self.transaction.add(tokens, names)
            self._layout = next(filter(None, map(self._layout_of, keys)), self._layout)
            self.account.gmail_labels += batch.gmail_labels
            self._mislabelled_junk += batch.mislabelled_junk

    def _is_more_than_text(self, key: DocumentKey) -> bool:
        """Whether a suggested row may stand for more than its text, such as a mail."""
        has_attributes = bool(self._layout and self._layout.attribute_columns)
        return len(self._before) > 0 and (has_attributes or key.identity != key.digest)

    def _layout_of(self, key: DocumentKey) -> Layout | None:
        """A model should expect the columns of the user's sheets, not those of `suggest`."""
        return None if key.is_suggested and len(self._before) else key.layout

    def _match(self, key: DocumentKey, mail: ReceivedMail | None, stands_for: int | None) -> bool:
        """Add a document to the table or update its row. True if its text is to be stored."""
        self._has_suggestions |= key.is_suggested
        if stands_for is not None:
            label = self._labels.number(key.label, key.id)
            self.summary.outcomes[self._deduplicator.label_at(stands_for, label, key.origin)] += 1
            return False
        if key.is_suggested and self._is_more_than_text(key):
            self.summary.unmatched += 1
        if key.origin is not self._file and key.origin != self._file:
            self._file = key.origin
            self._deduplicator.begin_file(self._file, self._stamp(self._file))
            if self.embedding:
                require_text(key.form)
            if key.is_suggested:  # whose rows may stand for documents that have another stamp
                self._deduplicator.invalidate(self._stamp(self._file))
            elif key.form is not Form.MAIL:
                self._used[self._file.source, self._file.settings, key.layout] = None
        if key.form is not self._form:
            require_same_kind(self._form, key.form, key.id, self.transaction.path)
            self._form = key.form
        if mail:
            return self._match_mail(key, mail)
        has_new_text = self._add_or_update(key) in _HAS_NEW_TEXT
        return has_new_text or (self._gains_encoder and self._deduplicator.renew(key, always=True))

    def _match_mail(self, key: DocumentKey, mail: ReceivedMail) -> bool:
        if self._correspondents.is_sent_copy(mail, key.origin):
            return False
        if self.account.yields_to_topics(key.label) and self._deduplicator.has_seen(key):
            key = key._replace(label=None)
        evidence = []
        if key.label is not None:
            evidence = self.rules.evidence(key, key.label)
            for each in evidence:
                self._confirmations.add(key.identity, key.label, each)
        if reason := self.rules.skip_mail(key.origin, key.digest, key.label, key.filtered_as):
            self._deduplicator.look_up(key)  # or --sync would take it to be gone
            self.summary.skipped[reason] += 1
            return False
        old_label = self._deduplicator.label_of(key)
        outcome = self._add_or_update(key)
        if outcome is Outcome.ADDED:
            self._misread.see_added(key)
        is_renewed = self._deduplicator.renew(key, always=self._gains_encoder)
        has_new_text = outcome is Outcome.ADDED or is_renewed
        if key.label and outcome is not Outcome.CONFLICT:
            self._correspondents.see_received(
                mail,
                key,
                old_label=self._labels.labels[old_label] if old_label >= 0 else None,
                is_new=has_new_text,
                evidence=evidence,
            )
        return has_new_text

    def _add_or_update(self, key: DocumentKey) -> Outcome:
        label = self._labels.number(key.label, key.id)
        outcome = self._deduplicator.add_or_update(key, label, append=self.options.append)
        self.summary.outcomes[outcome] += 1
        if outcome is Outcome.CONFLICT:
            self.summary.skipped["under two labels"] += 1
            self.reporter.warn(
                f"{key.id} is also under another label, so it keeps the label it had, "
                "or is left out. Delete the copy that is in the wrong folder."
            )
        return outcome

    def commit(self, analysis: Analysis, unreadable: Sequence[Unreadable]) -> None:
        self.account.check_names()
        for record in unreadable:
            self._deduplicator.invalidate(self._stamp(record.origin))
            self._skipped_paths.add(record.id)
        if self._turns_multi_label:
            require_all_read_anew(self.transaction.path, self._before, self._deduplicator.seen())
        documents = self._deduplicator.finish()
        relabelling = Relabelling.between(self._before, documents, self.inputs.sources)
        self._confirmations.apply(documents, self._labels.labels, relabelling, self._unopened)
        self._warn_of_label_changes(relabelling)
        if self.options.clear_labels:
            self._clear_blank_labels(documents)
        else:
            self._warn_of_blank_labels()
        self._forget_misread(documents)
        if self.options.sync:
            self._forget_unseen(documents)
        renewed = self._deduplicator.take_up_renewals(documents)
        self.summary.renewed += 0 if self._gains_encoder else renewed
        self._finish_encoding(documents)
        warn_of_junk(self._mislabelled_junk, self.account, self.reporter)
        for spelling, label in self._labels.respelled.items():
            self.reporter.note(f"The label {spelling!r} is taken to be {label!r}.")

        manifest = self.transaction.manifest
        self.transaction.manifest = replace(
            manifest,
            analysis=analysis if len(documents) else manifest.analysis,
            layout=self._layout,
            readings=merge_readings(self._used_settings(), manifest.readings),
            labels=tuple(self._labels.labels),
        )
        # First, so that a crash between the two leaves the mail to be read again.
        self._correspondents.commit(unreadable, believes_moves=not relabelling.is_large)
        self.transaction.commit(documents)

        self.summary.outcomes.subtract(self._deduplicator.undone)
        self.summary.stored = int(documents.live.sum())
        forms = np.flatnonzero(np.bincount(documents.forms[self._deduplicator.seen()]))
        self.summary.forms |= {FORMS[number] for number in forms.tolist()}
        self.summary.labels = self._labels_in_use(documents)
        options = self.inputs.options
        if self._used and options.multi_label is not False and not options.label_separator:
            old = self._labels_in_use(self._before)
            has_sets = any("\n" in each for each in self._labels.labels)
            lacks_sets = manifest.multi_label and not has_sets
            warn_of_joined_labels(self.summary.labels, old, lacks_sets, self.reporter)

    def _finish_encoding(self, documents: DocumentTable) -> None:
        if self._queue is None:
            return
        if self._gains_encoder:
            missed = int(documents.live[: len(self._before)].sum())
            require_all_encoded(missed, self.transaction.path)
        self._queue.flush()
        self.summary.encoded += self._queue.encoded
        encoder = self._queue.embedding.encoder_id if len(documents) else None
        self.transaction.manifest = replace(self.transaction.manifest, encoder=encoder)

    def _warn_of_label_changes(self, relabelling: Relabelling) -> None:
        if relabelling.is_large:
            old, new, times = relabelling.commonest()
            old_label, new_label = (joined(self._labels.labels[each]) for each in (old, new))
            self.reporter.warn(
                f"relabelled {len(relabelling.old):,} of the store's {relabelling.labelled:,} "
                f"labelled documents, {times:,} of them from {old_label!r} to {new_label!r}. "
                "If the labels were swapped or mistyped, tokenize again with the right ones "
                "before you train."
            )
        for path in self._deduplicator.lost_label_column:
            self.reporter.warn(
                f"{path} has no label column now, so its rows keep their old labels. "
                "If the column was renamed, name it with --label-column."
            )

    def _clear_blank_labels(self, documents: DocumentTable) -> None:
        positions = np.array(list(self._deduplicator.blanked), int)
        documents.labels[positions] = UNLABELLED
        were_known = int(np.count_nonzero(positions < len(self._before)))
        self.summary.outcomes.update({Outcome.KNOWN: -were_known, Outcome.RELABELLED: were_known})
        columns = (layout and layout.label_column and not s.label for s, _, layout in self._used)
        if not (self._has_suggestions or any(columns)):
            self.reporter.warn("--clear-labels has no effect, since no label column was read.")

    def _warn_of_blank_labels(self) -> None:
        store, files = str(self.transaction.path.absolute()), self._deduplicator.blanked.values()
        rows_by_source = Counter((file.source, file.size is None) for file in files)
        for (source, is_pipe), rows in rows_by_source.items():
            path = STDIN if is_pipe else os.path.abspath(source.path)
            self.reporter.warn(
                f"{source.path}: kept the old label of {counted(rows, 'row')} where it is now "
                f"blank. To drop such labels, run `dgm tokenize {shlex.quote(path)} "
                f"--store {shlex.quote(store)} --clear-labels`{' on the same input' * is_pipe}."
            )

    def _forget_misread(self, documents: DocumentTable) -> None:
        misread = self._misread.find(self._deduplicator.seen())
        documents.forget(misread)
        mails = int(misread.sum())
        self.summary.outcomes.update({Outcome.ADDED: -mails, Outcome.KNOWN: mails})
        self.summary.renewed += mails

    def _forget_unseen(self, documents: DocumentTable) -> None:
        """For --sync: forget what was last seen in these sources, and was not in them now."""
        read = [s for s in self.inputs.sources if s.path not in self._skipped_paths]
        gone = documents.live & np.isin(documents.sources, list(map(source_digest, read)))
        gone &= ~self._deduplicator.seen()
        for name, lost, had in self._losses(documents.labels[gone]):
            if lost > _MAX_SYNC_LOSS * had and not self.options.force:
                raise DataError(
                    f"--sync would forget {lost:,} of the {had:,} documents {name}, so nothing "
                    "was changed. Check that the sources are all there, or add --force."
                )
        documents.forget(gone)
        self.summary.forgotten += int(gone.sum())

    def _losses(self, labels: Array) -> Iterator[tuple[str, int, int]]:
        """For each label of the documents that would go: how many go, and how many there were."""
        before = self._before.labels
        if self.transaction.manifest.multi_label:  # where many a label set has one document
            yield "in the store", len(labels), int(self._before.live.sum())
            return
        for label, lost in zip(*np.unique(labels, return_counts=True), strict=True):
            name = f"labelled {self._labels.labels[label]}" if label >= 0 else "without a label"
            yield name, lost, int(np.count_nonzero(before == label))

    def _used_settings(self) -> Iterator[UsedSettings]:
        """How this run read its sheets and text files, the latest first."""
        for source, remembered, layout in reversed(self._used):
            settings = self.inputs.options.settings(layout, remembered)
            if settings != ReadSettings():
                yield UsedSettings(settings, (f"{source_digest(source):016x}",))

    def _labels_in_use(self, documents: DocumentTable) -> list[str]:
        numbers = np.flatnonzero(np.bincount(documents.labels[documents.labels >= 0]))
        in_use = [self._labels.labels[number] for number in numbers.tolist()]
        return members_of(in_use) if self.transaction.manifest.multi_label else in_use
