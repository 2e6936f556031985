"""The text that REPORT gives: the verdict, and the words that weighed most."""

from itertools import islice

from dgm_cli.mail.marking import verdict_value
from dgm_cli.model.model import Model
from dgm_cli.model.predict import DocumentPrediction
from dgm_cli.spamd.protocol import THRESHOLD, Score
from dgm_cli.spamd.scores import points_of

_WORDS_SHOWN = 10
_LONGEST_WORD, _LONGEST_RULE = 60, 400  # characters


def report_of(model: Model, prediction: DocumentPrediction, score: Score) -> str:
    """The first line is the value of `filter`'s header, so that Exim can add that too."""
    lines = [verdict_value(prediction), f"Score {score.points:.1f}; spam from {THRESHOLD:.1f}."]
    if ruling := prediction.ruling:
        opening = "By rule" if ruling.verdict else "Rule not applied"
        lines.append(f"{opening}: {_as_text(ruling.explanation, _LONGEST_RULE)}.")
    assert prediction.explanation
    if contributions := prediction.explanation.contributions:
        lines.append("Points  Word")
        towards_spam = 1 if prediction.label == model.positive else -1
        for word, amount in islice(contributions.items(), _WORDS_SHOWN):
            points = points_of(model, towards_spam * amount)
            lines.append(f"{points:+6.2f}  {_as_text(word, _LONGEST_WORD)}")
    return "\n".join(lines) + "\n"


def _as_text(text: str, longest: int) -> str:
    """A sender wrote it, and it may end up in a header, an SMTP reply or a terminal."""
    shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text[:longest])
    return shown + "..." * (len(text) > longest)
