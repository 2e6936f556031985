"""What one `sort` does with each verdict, given what earlier sorts and the user have done."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dgm_cli.labels import HAM, SPAM, UNSURE, label_key
from dgm_cli.maildir import names
from dgm_cli.maildir.history import History
from dgm_cli.maildir.journal import BY_RULE, Entry, Job, Journal, State
from dgm_cli.maildir.moves import PlannedMove
from dgm_cli.model.model import Model
from dgm_cli.model.predict import DocumentPrediction


class Judgement(NamedTuple):
    path: str
    entry: Entry  # as it will be recorded if the mail is new, and stays


def settles(entry: Entry, model: Model) -> bool:
    """Whether a sort with this model leaves the entry's file alone, unless it is to rescore."""
    if entry.state is State.UNDONE:
        return True
    if entry.state is State.RESCUED:  # a spam sort must see it once, to learn the sender
        return entry.job is not Job.TOPIC or not model.positive
    return entry.state is State.KEPT and is_same_job(entry, model)


def is_same_job(entry: Entry, model: Model) -> bool:
    """Where the journal does not name the job, any model that could give the verdict has it."""
    if entry.job is Job.UNKNOWN and model.positive:
        return entry.verdict in (SPAM, HAM, UNSURE)
    if entry.job is Job.UNKNOWN:
        return entry.verdict not in (SPAM, HAM) or entry.verdict in model.labels
    return entry.job is _job_of(model)


def _job_of(model: Model) -> Job:
    return Job.SPAM if model.positive else Job.TOPIC


def _was_let_through(entry: Entry) -> bool:
    """Whichever the job: a stray third label turns a spam model into one of topics, and back."""
    is_unsure = entry.job is Job.SPAM and entry.verdict == UNSURE
    return entry.state is State.KEPT and (is_unsure or label_key(entry.verdict) == HAM)


class SortPlan:
    """The journal entries and the moves of one sort. Making it changes nothing on disk."""

    def __init__(
        self, journal: Journal, model: Model, folders: Mapping[str, Path], rescore: bool, now: float
    ) -> None:
        self.journal = journal
        self.folders = folders  # by verdict
        self.entries: list[Entry] = []
        self.moves: list[PlannedMove] = []
        self.earlier_junk: set[int] = set()  # the digests of `rescued_earlier_junk`
        self.judged = 0
        self.deferred = 0
        self.rescued = 0
        self.protected = 0  # would have been moved, but for their flags
        self.allowed = 0  # ham by a sender rule
        self._model, self._job, self._rescore, self._now = model, _job_of(model), rescore, now
        self._relative = {v: os.path.relpath(f, journal.maildir) for v, f in folders.items()}
        self._next_number = len(journal.entries)
        self._waiting = {e.name: e for e in journal.entries if e.state is State.WAITING}
        self._done_names = {e.name for e in journal.entries if self._is_final(e)}
        self._reused: set[int] = set()  # entry numbers; new/ and cur/ may hold the same name

    @cached_property
    def history(self) -> History:
        return History(self.journal)

    def needs_verdict(self, path: str) -> bool:
        """Decided by the name alone, so that a sort with nothing to do reads no mail."""
        return names.unique_part(path) not in self._done_names

    def judgement(self, prediction: DocumentPrediction) -> Judgement:
        path, verdict, ruling = prediction.id, prediction.verdict, prediction.ruling
        probability = prediction.probability
        if (spam := prediction.spam_probability) is not None:
            probability = 1 - spam if verdict == HAM else spam
        entry = self._entry(State.KEPT, path, prediction.digest, verdict)._replace(
            probability=probability
        )
        if ruling:
            effect = BY_RULE if ruling.verdict else "rule not applied"
            entry = entry._replace(rule=f"{effect}: {ruling.explanation}")
        return Judgement(path, entry.describing(prediction.sender, prediction.subject))

    def add(self, judgement: Judgement) -> None:
        """Act on a verdict, unless the user or an earlier sort has decided on this message."""
        path, entry = judgement
        digest, verdict = entry.digest, entry.verdict
        own = (e for e in self.history.entries_of_file(path, digest) if is_same_job(e, self._model))
        earlier = next(own, None) or self._waiting.get(entry.name)
        final = self._final_entry(digest, verdict)
        if digest in self.earlier_junk or self.history.was_moved_back(path, digest):
            self.rescued += 1
            self._append(self._entry(State.RESCUED, path, digest, verdict), earlier)
        elif final and not (earlier and earlier.digest == digest):  # renamed, or copied
            self._append(self._entry(State.KEPT, path, digest, final.verdict), earlier)
        else:
            self.judged += 1
            if verdict in self.folders:
                self._plan_move(path, entry, earlier)
                return
            self.allowed += verdict == HAM and entry.is_by_rule
            if not earlier or earlier.state is State.WAITING:
                self._append(entry, earlier)

    def was_deferred(self, path: str) -> bool:
        return names.unique_part(path) in self._waiting

    def defer(self, path: str) -> None:
        """Leave a file that cannot be judged to the next run."""
        self.deferred += 1
        if not self.was_deferred(path):
            self._append(self._entry(State.WAITING, path, 0, ""))

    def _is_final(self, entry: Entry) -> bool:
        return (entry.state is State.RESCUED or not self._rescore) and settles(entry, self._model)

    def _final_entry(self, digest: int, verdict: str) -> Entry | None:
        """The earlier decision on this message that stands in the way of the verdict, if any."""
        is_junking = label_key(verdict) == SPAM and not self._rescore
        for entry in self.history.of(digest):
            if self._is_final(entry) or (is_junking and _was_let_through(entry)):
                return entry
        return None

    def _entry(self, state: State, path: str, digest: int, verdict: str) -> Entry:
        return Entry(0, state, names.unique_part(path), digest, verdict, self._now, job=self._job)

    def _plan_move(self, path: str, entry: Entry, earlier: Entry | None) -> None:
        if names.HANDLED.isdisjoint(names.flags(path)):
            folder, name = self._relative[entry.verdict], names.fresh_unique_part()
            entry = entry._replace(state=State.MOVING, folder=folder, filed_name=name)
            self._append(entry, earlier)
            self.moves.append(PlannedMove(path, self.entries[-1]))
        else:
            self.protected += 1
            self._append(entry, earlier)

    def _append(self, entry: Entry, replaced: Entry | None = None) -> None:
        if replaced and replaced.number not in self._reused:
            number = replaced.number
            self._reused.add(number)
        else:
            number = self._next_number
            self._next_number += 1
        self.entries.append(entry._replace(number=number))
