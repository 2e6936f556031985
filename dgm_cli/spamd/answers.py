"""Judging a mail, and the reply to each command that asks for a verdict."""

import re

from dgm_cli.labels import SPAM
from dgm_cli.mail.marking import read_to_mark, verdict_value, with_fields
from dgm_cli.model.predict import DocumentPrediction, PredictOptions, predict_documents
from dgm_cli.records import Document
from dgm_cli.spamd.options import ServeOptions
from dgm_cli.spamd.protocol import THRESHOLD, Command, Request, Score, verdict_reply
from dgm_cli.spamd.report import report_of
from dgm_cli.spamd.scores import score_of, tests_of
from dgm_cli.spamd.users import Filter
from dgm_cli.version import __version__

_MOST_STARS = 50
_BODY_FOR_SPAMC = re.compile(rb"\r\n\r\n|\n\n")


def answer(request: Request, raw: bytes, judge: Filter, options: ServeOptions) -> bytes:
    command, mail = request.command, read_to_mark(raw)
    prediction = _predict(mail, judge, options, explain=command is Command.REPORT)
    if command is Command.REPORT_IFSPAM and prediction.verdict == SPAM:
        prediction = _predict(mail, judge, options, explain=True)
    score = score_of(judge.model, prediction)

    body = b""
    if prediction.explanation:
        body = report_of(judge.model, prediction, score).encode()
    elif command is Command.SYMBOLS:
        body = tests_of(prediction).encode() + b"\r\n" * (request.version < (1, 3))
    elif command in (Command.PROCESS, Command.HEADERS):
        fields = _spam_fields(prediction, score) | {options.header_name: verdict_value(prediction)}
        body = b"".join(with_fields(raw, fields, _is_forged))
    if command is Command.HEADERS:
        body = _without_body(body, raw)
    return verdict_reply(request, score, body)


def _predict(
    mail: Document, judge: Filter, options: ServeOptions, explain: bool
) -> DocumentPrediction:
    wanted = PredictOptions(
        options.min_probability,
        scores=True,
        explain=explain,
        names_sender=False,
        senders=judge.senders_for(mail),
    )
    return predict_documents(judge.model, [mail], wanted)[0]


def _spam_fields(prediction: DocumentPrediction, score: Score) -> dict[str, str]:
    """Only spam has the flag, since spamass-milter acts on it whatever its value."""
    figures = f"score={score.points:.1f} required={THRESHOLD:.1f} tests={tests_of(prediction)}"
    return {
        "X-Spam-Checker-Version": f"dgm {__version__}",
        **({"X-Spam-Flag": "YES"} if score.is_spam else {}),
        "X-Spam-Level": "*" * min(int(score.points), _MOST_STARS),
        "X-Spam-Status": f"{'Yes' if score.is_spam else 'No'}, {figures}",
    }


def _is_forged(name: str) -> bool:
    """`X-Spam-Prev-Subject` and its like are no verdict: they keep what another filter changed."""
    return name.startswith("x-spam-") and not name.startswith("x-spam-prev-")


def _without_body(marked: bytes, raw: bytes) -> bytes:
    """spamc appends the body itself. In a mail of mixed line endings, it finds it later than we."""
    blank = _BODY_FOR_SPAMC.search(raw)
    body_size = len(raw) - blank.end() if blank else 0
    return marked[: len(marked) - body_size]
