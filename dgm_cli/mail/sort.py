"""Sorting a Maildir: judge what is new, plan the moves, journal them, and make them."""

import os
import stat
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.errors import DataError
from dgm_cli.mail.routes import Routes
from dgm_cli.maildir.folders import list_mail, prepare_folder, require_maildir
from dgm_cli.maildir.journal import Journal, writing
from dgm_cli.maildir.plan import Plan
from dgm_cli.maildir.tracing import tidy
from dgm_cli.maildir.transfers import Outcome, carry_out, recover
from dgm_cli.mime.headers import field_spans, header_block
from dgm_cli.mime.limits import MAX_MESSAGE_BYTES, TOO_LARGE
from dgm_cli.model.model import Model, load_model
from dgm_cli.model.predict import Prediction, Request, classify
from dgm_cli.parallel import ALONE, Workers
from dgm_cli.records import SILENT, Reporter, Source, SourceFile, counted
from dgm_cli.sources.inputs import Inputs

_HEAD = 2048


@dataclass(frozen=True)
class SortOptions:
    routes: Routes = field(default_factory=Routes)
    min_probability: float | None = None
    newer_than: float | None = None  # seconds
    rescore: bool = False
    dry_run: bool = False
    strict: bool = False  # whether a file that cannot be read fails the run, before any move


def sort_maildir(
    maildir: Path,
    model_path: Path,
    options: SortOptions,
    workers: Workers = ALONE,
    reporter: Reporter = SILENT,
) -> Outcome:
    require_maildir(maildir)
    model = load_model(model_path)
    warn_of_versions(model.analysis, f"the model {model_path}", reporter)
    folders = options.routes.folders(model, maildir)
    with writing(maildir, dry_run=options.dry_run) as journal:
        now = time.time()
        recover(journal, now)
        tidy(journal)
        plan = Plan(journal, folders, options.rescore, now)
        _Judge(maildir, model, options, workers, reporter).fill(plan, folders)
        if not options.dry_run:
            _prepare(folders, plan, journal, reporter)
        journal.record(plan.entries)
        outcome = carry_out(journal, plan.transfers)
    reporter.note(_summary(plan, outcome, options.dry_run))
    return outcome


@dataclass
class _Judge:
    """Gets a verdict for each file that needs one. A bad file is named only the first time."""

    maildir: Path
    model: Model
    options: SortOptions
    workers: Workers
    reporter: Reporter

    def fill(self, plan: Plan, folders: Mapping[str, Path]) -> None:
        files = list(self._unjudged(plan))
        new = [file for file in files if not plan.was_deferred(file.path)]
        retried = [file for file in files if plan.was_deferred(file.path)]
        unanswered = {file.path for file in files}
        for prediction in chain(
            self._classify(new, self.reporter), self._classify(retried, SILENT)
        ):
            unanswered.discard(prediction.id)
            if prediction.verdict in folders and _lacks_headers(prediction.id):
                self._refuse(plan, prediction.id, "has no mail headers. Move or delete it.")
            else:
                plan.add(prediction.id, prediction.digest, prediction.verdict)
        for path in filter(os.path.lexists, sorted(unanswered)):
            plan.defer(path)

    def _unjudged(self, plan: Plan) -> Iterator[SourceFile]:
        source = Source(str(self.maildir))
        newer_than = self.options.newer_than
        earliest = -float("inf") if newer_than is None else time.time() - newer_than
        for path in filter(plan.needs_verdict, list_mail(self.maildir)):
            try:
                status = os.lstat(path)
            except FileNotFoundError:  # a client has renamed it; the next run will find it
                continue
            if status.st_mtime < earliest:
                continue
            if fault := _fault(status):
                self._refuse(plan, path, fault)
            else:
                size, modified = status.st_size, status.st_mtime
                yield SourceFile(path, source, None, size, modified, stamp=0, maildir=source.path)

    def _classify(self, files: Sequence[SourceFile], reporter: Reporter) -> Iterator[Prediction]:
        inputs = Inputs((Source(str(self.maildir)),), strict=self.options.strict)
        request = Request(self.options.min_probability)
        for batch in classify(self.model, inputs, request, self.workers, reporter, files):
            yield from batch

    def _refuse(self, plan: Plan, path: str, reason: str) -> None:
        if self.options.strict:
            raise DataError(f"{path}: {reason} Without --strict it is skipped.")
        if not plan.was_deferred(path):
            self.reporter.warn(f"skipped {path}: {reason}")
        plan.defer(path)


def _fault(status: os.stat_result) -> str | None:
    if not stat.S_ISREG(status.st_mode):
        return "is a link or a special file, which is not safe to move. Move it by hand."
    if not status.st_size:
        return "is empty. Delete it, unless it is still being written."
    return TOO_LARGE if status.st_size > MAX_MESSAGE_BYTES else None


def _lacks_headers(path: str) -> bool:
    """A verdict on what is not mail means nothing."""
    try:
        with open(path, "rb", buffering=0) as stream:
            head = stream.read(_HEAD)
    except OSError:  # a client has renamed it, which the move copes with
        return False
    block = header_block(head)
    first = next(field_spans(head, block), None)
    return first is None or b"\0" in head[: first.start]


def _prepare(folders: Mapping[str, Path], plan: Plan, journal: Journal, reporter: Reporter) -> None:
    """An existing folder that gets no mail is prepared too, as the user may move some there."""
    needed = {folders[transfer.entry.verdict] for transfer in plan.transfers}
    for folder in dict.fromkeys(folders.values()):
        is_wanted = folder in needed or (plan.entries and folder.exists())
        if is_wanted and prepare_folder(folder, journal.maildir):
            reporter.note(f"Created {folder}. Your mail client may need to subscribe to it.")


def _summary(plan: Plan, outcome: Outcome, dry_run: bool) -> str:
    verb = "would move" if dry_run else "moved"
    destinations = Counter(move.folder for move in outcome.done)
    moves = ", ".join(f"{number:,} to {folder}" for folder, number in destinations.items())
    left = {
        "flagged, answered or trashed": plan.protected,
        "that you moved back": plan.rescued,
        "unreadable": plan.deferred,
    }
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in left.items() if number)
    summary = f"Judged {counted(plan.judged, 'mail')}; {verb} {moves or 'none'}"
    return f"{summary}; left {reasons}." if reasons else f"{summary}."
