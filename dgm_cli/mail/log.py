"""`dgm log`: what `sort` did, and what the user did about it."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from dgm_cli.errors import UsageError
from dgm_cli.labels import HAM, SPAM, UNSURE, listed, match_label
from dgm_cli.mail.mail_files import described, read_document
from dgm_cli.mail.plan import is_same_job
from dgm_cli.maildir.activity import Event, events_since
from dgm_cli.maildir.folders import require_maildir
from dgm_cli.maildir.journal import Journal
from dgm_cli.model.model import Model
from dgm_cli.model.predict import DocumentPrediction, PredictOptions, predict_documents
from dgm_cli.records import Reporter


def read_log(
    maildir: Path, since: float | None, only: Sequence[str], reporter: Reporter
) -> list[Event]:
    """Of the last `since` seconds, and with one of the verdicts `only`, if those are given."""
    require_maildir(maildir)
    journal = Journal(maildir)
    verdicts = _find_verdicts(only, journal)
    events = events_since(journal, 0 if since is None else time.time() - since, reporter)
    events = [event for event in events if not verdicts or event.entry.verdict in verdicts]
    if not journal.entries:
        reporter.note(f"`dgm sort` has judged no mail in {maildir} yet.")
    elif not events:
        reporter.note(f"`dgm sort` has judged no such mail in {maildir}.")
    return [event._replace(entry=described(event.entry, event.path)) for event in events]


def explain_events(events: Sequence[Event], model: Model) -> Iterator[DocumentPrediction | None]:
    """What the model says now. None for mail that has gone, and for the other job's verdicts."""
    for entry, _, _, path, _ in events:
        mail = read_document(path) if path and entry.digest and is_same_job(entry, model) else None
        yield predict_documents(model, [mail], PredictOptions(explain=True))[0] if mail else None


def _find_verdicts(wanted: Sequence[str], journal: Journal) -> set[str]:
    """Every spelling, since a topic may be called `Spam`."""
    known = sorted({SPAM, HAM, UNSURE, *(e.verdict for e in journal.entries if e.verdict)})
    for verdict in wanted:
        if not match_label(verdict, known):
            raise UsageError(f"no sort gave the verdict {verdict!r}. Choose from: {listed(known)}.")
    return {verdict for verdict in known if match_label(verdict, wanted)}
