"""What `log` prints."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from dgm_cli.cli.output import Format, Output, Row
from dgm_cli.cli.standard_streams import until_reader_leaves
from dgm_cli.cli.terminal import FAINT, styled, truncate
from dgm_cli.cli.views.mail_lines import MailLine, MailTable
from dgm_cli.cli.views.moves import folder_name
from dgm_cli.cli.views.prediction import explanation_line
from dgm_cli.mail.findings import iso_date
from dgm_cli.maildir.activity import Event, Outcome
from dgm_cli.model.predict import DocumentPrediction

_FIELDS = ("date", "verdict", "probability", "from", "subject", "folder", "id", "outcome", "rule")
_NAME_WIDTH = 10  # columns for a topic or a folder, which leaves room for sender and subject

_Explanations = Iterable[DocumentPrediction | None]


def write_log(events: Sequence[Event], explanations: _Explanations | None, output: Output) -> None:
    if output.is_for_person:
        with until_reader_leaves():
            for line in _lines(events, explanations):
                print(line)
    elif explanations is None:
        output.write(_FIELDS, map(_row, events))
    else:
        rows = (
            (*_row(event), *_explained(prediction, output))
            for event, prediction in zip(events, explanations, strict=True)
        )
        output.stream((*_FIELDS, "label", "explanation"), ([row] for row in rows))


def _row(event: Event) -> Row:
    entry = event.entry
    date = iso_date(entry.time)
    mail = entry.sender, entry.subject, str(event.folder), event.path or entry.name
    return date, entry.verdict, entry.probability, *mail, str(event.outcome), entry.rule or None


def _explained(prediction: DocumentPrediction | None, output: Output) -> tuple[Any, Any]:
    if not (prediction and prediction.explanation):
        return None, None
    if output.chosen is Format.JSONL:
        return prediction.label, prediction.explanation.contributions
    return prediction.label, explanation_line(prediction.explanation)


def _lines(events: Sequence[Event], explanations: _Explanations | None) -> Iterator[str]:
    lines = MailTable(("date", "verdict", "outcome")).lines(list(map(_mail_line, events)))
    if explanations is None or not events:
        yield from lines
        return
    yield next(lines)  # the header
    width = shutil.get_terminal_size().columns
    for line, event, prediction in zip(lines, events, explanations, strict=True):
        yield line
        reasons = [event.entry.rule] if event.entry.rule else []
        if prediction and prediction.explanation:
            reasons.append(f"now {prediction.label}: {explanation_line(prediction.explanation)}")
        yield from (styled(truncate(f"  {reason}", width), FAINT) for reason in reasons)


def _mail_line(event: Event) -> MailLine:
    entry, outcome = event.entry, str(event.outcome)
    judged = datetime.fromtimestamp(entry.time).astimezone()
    is_this_year = judged.year == datetime.now().astimezone().year
    date = f"{judged:%m-%d %H:%M}" if is_this_year else f"{judged:%Y-%m-%d}"
    verdict = truncate(entry.verdict, _NAME_WIDTH)
    if entry.is_by_rule:
        verdict += " (rule)"
    elif entry.probability is not None:
        verdict += f" {entry.probability:.2f}"
    if event.outcome is Outcome.MOVED:
        outcome = "to " + truncate(folder_name(str(event.folder)), _NAME_WIDTH)
    is_nameless = not (entry.sender or entry.subject)
    subject = f"({entry.name})" if is_nameless else entry.subject
    return MailLine((date, verdict, outcome), entry.sender, subject)
