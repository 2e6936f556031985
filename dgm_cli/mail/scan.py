"""Finding the files of an inbox that need a verdict, and getting one for each."""

import os
import stat
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from dgm_cli.errors import DataError
from dgm_cli.mail.options import SortOptions
from dgm_cli.mail.plan import Judgement, SortPlan
from dgm_cli.maildir.folders import list_mail
from dgm_cli.maildir.history import read_stored_mail
from dgm_cli.mime.headers import field_spans, header_block
from dgm_cli.mime.limits import MAX_MESSAGE_BYTES, TOO_LARGE
from dgm_cli.model.model import Model
from dgm_cli.model.predict import DocumentPrediction, PredictOptions, predict
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import SILENT, Reporter, Source, SourceFile
from dgm_cli.sources.options import Inputs
from dgm_cli.store.senders import Senders

_HEAD = 2048  # bytes


@dataclass
class InboxScanner:
    """A bad file is left to the next run, and reported only the first time."""

    maildir: Path
    model: Model
    plan: SortPlan
    options: SortOptions
    workers: Workers
    reporter: Reporter

    def unjudged(self) -> Iterator[SourceFile]:
        source = Source(str(self.maildir))
        newer_than = self.options.newer_than
        earliest = -float("inf") if newer_than is None else time.time() - newer_than
        for path in filter(self.plan.needs_verdict, list_mail(self.maildir)):
            try:
                status = os.lstat(path)
            except FileNotFoundError:  # a client has renamed it; the next run will find it
                continue
            if status.st_mtime < earliest:
                continue
            if reason := _reason_to_skip(status):
                self._skip(path, reason)
            else:
                size, modified = status.st_size, status.st_mtime
                yield SourceFile(path, source, None, size, modified, stamp=0, maildir=source.path)

    def judge(self, files: Sequence[SourceFile], senders: Senders | None) -> list[Judgement]:
        new = [file for file in files if not self.plan.was_deferred(file.path)]
        retried = [file for file in files if self.plan.was_deferred(file.path)]
        unread, judgements = {file.path for file in files}, []
        for prediction in chain(
            self._classify(new, senders, self.reporter), self._classify(retried, senders, SILENT)
        ):
            unread.discard(prediction.id)
            if prediction.verdict in self.plan.folders and _lacks_headers(prediction.id):
                self._skip(prediction.id, "has no mail headers. Move or delete it.")
            else:
                judgements.append(self.plan.judgement(prediction))
        for path in filter(os.path.lexists, sorted(unread)):
            self.plan.defer(path)
        return judgements

    def _classify(
        self, files: Sequence[SourceFile], senders: Senders | None, reporter: Reporter
    ) -> Iterator[DocumentPrediction]:
        inputs = Inputs((Source(str(self.maildir)),), strict=self.options.strict)
        options = PredictOptions(self.options.min_probability, senders=senders)
        for batch in predict(self.model, inputs, options, self.workers, reporter, files):
            yield from batch

    def _skip(self, path: str, reason: str) -> None:
        if self.options.strict:
            raise DataError(f"{path}: {reason} Without --strict it is skipped.")
        if not self.plan.was_deferred(path):
            self.reporter.warn(f"skipped {path}: {reason}")
        self.plan.defer(path)


def _reason_to_skip(status: os.stat_result) -> str | None:
    if not stat.S_ISREG(status.st_mode):
        return "is a link or a special file, which is not safe to move. Move it by hand."
    if not status.st_size:
        return "is empty. Delete it, unless it is still being written."
    return TOO_LARGE if status.st_size > MAX_MESSAGE_BYTES else None


def _lacks_headers(path: str) -> bool:
    """A file that is not mail is never moved, whatever its verdict."""
    head = read_stored_mail(path, _HEAD)
    if head is None:  # a client has renamed it, which the move copes with
        return False
    first = next(field_spans(head, header_block(head)), None)
    return first is None or b"\0" in head[: first.start]
