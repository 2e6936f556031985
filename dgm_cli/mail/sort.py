"""`dgm sort`: classify a Maildir's new mail, plan the moves, journal them, and make them."""

import os
import stat
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from dgm_cli.errors import DataError, UsageError
from dgm_cli.labels import SPAM, UNSURE, listed
from dgm_cli.mail.options import SortOptions
from dgm_cli.maildir import names
from dgm_cli.maildir.destinations import doubt_about, find_folder, junk_folder_name
from dgm_cli.maildir.folders import list_mail, prepare_folder, require_maildir
from dgm_cli.maildir.history import History, prune_journal
from dgm_cli.maildir.journal import Entry, Journal, State, locked_journal
from dgm_cli.maildir.moves import MoveResults, PlannedMove, make_moves, recover
from dgm_cli.mime.headers import field_spans, header_block
from dgm_cli.mime.limits import MAX_MESSAGE_BYTES, TOO_LARGE
from dgm_cli.model.decisions import find_verdict
from dgm_cli.model.model import Model, load_model
from dgm_cli.model.predict import DocumentPrediction, PredictOptions, predict
from dgm_cli.parallel.workers import ALONE, Workers
from dgm_cli.records import SILENT, Reporter, Source, SourceFile, counted
from dgm_cli.sources.options import Inputs

_HEAD = 2048  # bytes


def sort_maildir(
    maildir: Path,
    model_path: Path,
    options: SortOptions,
    workers: Workers = ALONE,
    reporter: Reporter = SILENT,
) -> MoveResults:
    require_maildir(maildir)
    model = load_model(model_path, reporter)
    folders = _folders_by_verdict(options, model, maildir)
    if UNSURE in folders and not _can_be_unsure(model, options.min_probability):
        flag = "--route unsure" if options.unsure_to is None else "--unsure-to"
        reporter.warn(
            f"{flag} has no effect, since this model is never unsure without --min-probability."
        )
    with locked_journal(maildir, dry_run=options.dry_run) as journal:
        now = time.time()
        recover(journal, now)
        prune_journal(journal)
        plan = _SortPlan(journal, folders, options.rescore, now)
        _InboxScanner(maildir, model, options, workers, reporter).fill(plan, folders)
        if not options.dry_run:
            _prepare_folders(folders, plan, journal, reporter)
        journal.record(plan.entries)
        results = make_moves(journal, plan.moves)
    reporter.note(_summary(plan, results, options.dry_run))
    return results


def _folders_by_verdict(options: SortOptions, model: Model, maildir: Path) -> dict[str, Path]:
    """Mail with any other verdict stays in the inbox."""
    named = [_parse_route(route, model) for route in options.routes]
    if options.spam_to is not None or not named:
        if model.positive is None:
            raise UsageError(
                f"this is not a spam model: its labels are {listed(model.labels)}. "
                "Say where each goes with --route LABEL=FOLDER, or train with --positive LABEL."
            )
        spam_to = junk_folder_name(maildir) if options.spam_to is None else options.spam_to
        named.append((SPAM, spam_to))
    if options.unsure_to is not None:
        named.append((UNSURE, options.unsure_to))
    folders: dict[str, Path] = {}
    for verdict, name in named:
        folder = find_folder(maildir, name)
        if folders.setdefault(verdict, folder) != folder:
            raise UsageError(f"{verdict} is sent to two folders. Name one.")
    return folders


def _parse_route(route: str, model: Model) -> tuple[str, str]:
    label, equals, folder = route.partition("=")
    if not equals:
        raise UsageError(f"--route {route} names no folder. Write it like work=.Work.")
    return find_verdict(label, model), folder


def _can_be_unsure(model: Model, min_probability: float | None) -> bool:
    least = model.min_probability if min_probability is None else min_probability
    return bool(model.verdicts or least or UNSURE in model.labels)


class _SortPlan:
    """The journal entries and the moves of one sort. Making it changes nothing on disk."""

    def __init__(
        self, journal: Journal, folders: Mapping[str, Path], rescore: bool, now: float
    ) -> None:
        self.entries: list[Entry] = []
        self.moves: list[PlannedMove] = []
        self.judged = 0
        self.deferred = 0
        self.rescued = 0
        self.protected = 0  # would have been moved, but for their flags
        self._journal = journal
        self._folders = {v: os.path.relpath(f, journal.maildir) for v, f in folders.items()}
        self._now = now
        self._next_number = len(journal.entries)
        self._final = () if rescore else (State.KEPT, State.UNDONE)  # not judged again
        self._waiting = {e.name: e for e in journal.entries if e.state is State.WAITING}
        self._done_names = {
            e.name for e in journal.entries if e.state in self._final or e.state is State.RESCUED
        }
        self._reused: set[int] = set()  # entry numbers; new/ and cur/ may hold the same name

    @cached_property
    def _history(self) -> History:
        return History(self._journal)

    def needs_verdict(self, path: str) -> bool:
        """Decided by the name alone, so that a sort with nothing to do reads no mail."""
        return names.unique_part(path) not in self._done_names

    def add(self, path: str, digest: int, verdict: str) -> None:
        """Act on a verdict, unless the user or an earlier sort has decided on this message."""
        name = names.unique_part(path)
        earlier = self._history.entry_of_file(path, digest) or self._waiting.get(name)
        entry = Entry(0, State.KEPT, name, digest, verdict, self._now)
        final = next((e for e in self._history.of(digest) if e.state in self._final), None)
        if self._history.was_moved_back(path, digest):
            self.rescued += 1
            self._append(entry._replace(state=State.RESCUED), earlier)
        elif final and not (earlier and earlier.digest == digest):  # renamed, or copied
            self._append(entry._replace(verdict=final.verdict), earlier)
        else:
            self.judged += 1
            if verdict in self._folders:
                self._plan_move(path, entry, earlier)
            elif not earlier or earlier.state is State.WAITING:
                self._append(entry, earlier)

    def was_deferred(self, path: str) -> bool:
        return names.unique_part(path) in self._waiting

    def defer(self, path: str) -> None:
        """Leave a file that cannot be judged to the next run."""
        self.deferred += 1
        if not self.was_deferred(path):
            self._append(Entry(0, State.WAITING, names.unique_part(path), 0, "", self._now))

    def _plan_move(self, path: str, entry: Entry, earlier: Entry | None) -> None:
        if names.HANDLED.isdisjoint(names.flags(path)):
            folder, name = self._folders[entry.verdict], names.fresh_unique_part()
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


@dataclass
class _InboxScanner:
    """Gets a verdict for each file that needs one. A bad file is reported only the first time."""

    maildir: Path
    model: Model
    options: SortOptions
    workers: Workers
    reporter: Reporter

    def fill(self, plan: _SortPlan, folders: Mapping[str, Path]) -> None:
        files = list(self._unjudged(plan))
        new = [file for file in files if not plan.was_deferred(file.path)]
        retried = [file for file in files if plan.was_deferred(file.path)]
        unread = {file.path for file in files}
        predictions = chain(self._classify(new, self.reporter), self._classify(retried, SILENT))
        for prediction in predictions:
            unread.discard(prediction.id)
            if prediction.verdict in folders and _lacks_headers(prediction.id):
                self._skip(plan, prediction.id, "has no mail headers. Move or delete it.")
            else:
                plan.add(prediction.id, prediction.digest, prediction.verdict)
        for path in filter(os.path.lexists, sorted(unread)):
            plan.defer(path)

    def _unjudged(self, plan: _SortPlan) -> Iterator[SourceFile]:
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
            if reason := _reason_to_skip(status):
                self._skip(plan, path, reason)
            else:
                size, modified = status.st_size, status.st_mtime
                yield SourceFile(path, source, None, size, modified, stamp=0, maildir=source.path)

    def _classify(
        self, files: Sequence[SourceFile], reporter: Reporter
    ) -> Iterator[DocumentPrediction]:
        inputs = Inputs((Source(str(self.maildir)),), strict=self.options.strict)
        options = PredictOptions(self.options.min_probability)
        for batch in predict(self.model, inputs, options, self.workers, reporter, files):
            yield from batch

    def _skip(self, plan: _SortPlan, path: str, reason: str) -> None:
        if self.options.strict:
            raise DataError(f"{path}: {reason} Without --strict it is skipped.")
        if not plan.was_deferred(path):
            self.reporter.warn(f"skipped {path}: {reason}")
        plan.defer(path)


def _reason_to_skip(status: os.stat_result) -> str | None:
    if not stat.S_ISREG(status.st_mode):
        return "is a link or a special file, which is not safe to move. Move it by hand."
    if not status.st_size:
        return "is empty. Delete it, unless it is still being written."
    return TOO_LARGE if status.st_size > MAX_MESSAGE_BYTES else None


def _lacks_headers(path: str) -> bool:
    """A file that is not mail is never moved, whatever its verdict."""
    try:
        with open(path, "rb", buffering=0) as stream:
            head = stream.read(_HEAD)
    except OSError:  # a client has renamed it, which the move copes with
        return False
    block = header_block(head)
    first = next(field_spans(head, block), None)
    return first is None or b"\0" in head[: first.start]


def _prepare_folders(
    folders: Mapping[str, Path], plan: _SortPlan, journal: Journal, reporter: Reporter
) -> None:
    """An existing folder that gets no mail is prepared too, as the user may move some there."""
    needed = {folders[move.entry.verdict] for move in plan.moves}
    for folder in dict.fromkeys(folders.values()):
        if folder in needed and (doubt := doubt_about(folder, journal.maildir)):
            reporter.warn(doubt)
        is_wanted = folder in needed or (plan.entries and folder.exists())
        if is_wanted and prepare_folder(folder, journal.maildir):
            reporter.note(f"Created {folder}. Your mail client may need to subscribe to it.")


def _summary(plan: _SortPlan, results: MoveResults, dry_run: bool) -> str:
    verb = "would move" if dry_run else "moved"
    destinations = Counter(move.folder for move in results.done)
    moves = ", ".join(f"{number:,} to {folder}" for folder, number in destinations.items())
    left = {
        "flagged, answered or trashed": plan.protected,
        "that you moved back": plan.rescued,
        "unreadable": plan.deferred,
    }
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in left.items() if number)
    summary = f"Judged {counted(plan.judged, 'mail')}; {verb} {moves or 'none'}"
    return f"{summary}; left {reasons}." if reasons else f"{summary}."
