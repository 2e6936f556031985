"""The part of `status` about a Maildir: whether it is being sorted, and how well."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from dgm_cli.labels import SPAM, label_key
from dgm_cli.mail.findings import DAY, Findings, Learned, iso_date, trained_at
from dgm_cli.mail.plan import is_same_job, settles
from dgm_cli.maildir import names
from dgm_cli.maildir.activity import Event, Outcome, events_since, stuck_files
from dgm_cli.maildir.folders import Listings
from dgm_cli.maildir.journal import Journal, State
from dgm_cli.model.model import Model
from dgm_cli.records import Reporter, counted

_WEEK, _MONTH = 7 * DAY, 30 * DAY
_LONGEST_WAIT = DAY  # for a verdict
_PILE = 3  # mails
_LONGEST_UNLEARNED = 2 * DAY  # so that one night without training is no fault
_MANY_CORRECTIONS = 10
_USERS_ANSWERS = (Outcome.MOVED_BACK, Outcome.JUNKED, Outcome.UNDONE)


def examine_sorting(
    maildir: Path,
    model: Model | None,
    learned: Learned | None,
    findings: Findings,
    reporter: Reporter,
) -> None:
    findings.facts["maildir"] = {"path": str(maildir.absolute())}
    journal = Journal(maildir)
    events = events_since(journal, time.time() - _MONTH, reporter)
    inbox = Listings()[journal.maildir]
    _examine_backlog(journal, inbox, model, findings)
    _examine_stuck(journal, inbox, findings)
    findings.facts["week"] = _week(events)
    if model and model.positive and learned:
        _examine_corrections(events, model, learned, findings)


def _examine_backlog(
    journal: Journal, inbox: dict[str, str], model: Model | None, findings: Findings
) -> None:
    """Only mail that came after the last verdict counts, as `--newer-than` leaves older mail."""
    entries = [entry for entry in journal.entries if entry.state is not State.WAITING]
    known = {entry.name for entry in journal.entries}
    if model and (own := [entry for entry in entries if is_same_job(entry, model)]):
        entries = own  # the other job may be running when this one has stopped
        known = {e.name for e in journal.entries if settles(e, model) or e.state is State.WAITING}
    last = max((entry.time for entry in entries), default=0)
    unjudged = [path for name, path in inbox.items() if name not in known]
    dates = [date for date in map(_arrival, unjudged) if date > last]
    findings.facts["maildir"] |= {
        "last_verdict": iso_date(last) if last else None,
        "unjudged": len(unjudged),
    }
    if not last and model:
        findings.advice.append(
            f"Nothing has been sorted yet. `{findings.trial_sort(model)}` shows what would move."
        )
    elif last and len(dates) >= _PILE and time.time() - min(dates) > _LONGEST_WAIT:
        findings.problems.append(
            f"Sorting has stopped: {counted(len(dates), 'mail')} came after the last verdict, on "
            f"{iso_date(last)[:10]}. Run the `dgm sort` of your cron job or timer by hand."
        )


def _arrival(path: str) -> float:
    with suppress(FileNotFoundError):  # a client may have renamed it
        return os.lstat(path).st_mtime
    return 0.0


def _examine_stuck(journal: Journal, inbox: dict[str, str], findings: Findings) -> None:
    stuck = [path for _, path in stuck_files(journal, inbox)]
    findings.facts["maildir"]["stuck"] = len(stuck)
    if stuck:
        more = f" and {counted(len(stuck) - 1, 'other file')}" * (len(stuck) > 1)
        findings.problems.append(
            f"Sorting could not read or move {stuck[0]}{more}. Check for damage and "
            f"permissions, or move such files by hand. `dgm log {findings.typed_maildir}` lists "
            "them as stuck."
        )


def _week(events: Sequence[Event]) -> dict[str, Any]:
    start = time.time() - _WEEK
    events = [e for e in events if e.latest >= start and e.outcome is not Outcome.STUCK]
    judged = [event.entry for event in events if event.entry.time >= start]
    # Both jobs may have judged a mail, which the user still moved only once.
    answers = Counter(outcome for outcome, _ in {(e.outcome, e.path or e.entry) for e in events})
    return {
        "verdicts": dict(sorted(Counter(entry.verdict for entry in judged).items())),
        "moved": sum(bool(entry.filed_name) for entry in judged),
        "by_rule": sum(entry.is_by_rule for entry in judged),
        **{outcome.name.lower(): answers[outcome] for outcome in _USERS_ANSWERS},
    }


def _examine_corrections(
    events: Sequence[Event], model: Model, learned: Learned, findings: Findings
) -> None:
    dates = [
        event.corrected
        for event in events
        if event.corrected
        and is_same_job(event.entry, model)
        and event.path
        and not names.is_trashed(event.path)  # `tokenize` cannot learn what has gone
        and not _is_learned(event, event.corrected, model, learned)
    ]
    findings.facts["maildir"]["unlearned_corrections"] = len(dates)
    if dates:
        is_urgent = len(dates) >= _MANY_CORRECTIONS or time.time() - min(dates) > _LONGEST_UNLEARNED
        (findings.problems if is_urgent else findings.advice).append(
            f"The model has not learned {counted(len(dates), 'correction')} of yours. "
            f"Run `{findings.tokenize}` and `{findings.train(model)}`."
        )


def _is_learned(event: Event, corrected: float, model: Model, learned: Learned) -> bool:
    """A `tokenize` that ran later may have had its reasons to skip it, so that counts too."""
    label = learned.label_of(event.entry.digest)
    is_spam = label is not None and label_key(label) == label_key(model.positive or SPAM)
    is_right = label is not None and is_spam == (event.outcome is Outcome.JUNKED)
    is_stored = is_right or learned.updated > corrected
    return is_stored and trained_at(model) >= min(corrected, learned.updated)
