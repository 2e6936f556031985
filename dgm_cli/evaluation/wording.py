"""An evaluation in words, the same on the terminal and in the report."""

from collections.abc import Iterator
from typing import NamedTuple

from dgm_cli.evaluation.summary import Evaluation, SpamFigures
from dgm_cli.metrics.confusion import CALIBRATION_BINS
from dgm_cli.records import counted

UNDEFINED = "–"


class Headline(NamedTuple):
    name: str
    value: str
    detail: str


def headlines(found: Evaluation) -> Iterator[Headline]:
    low, high = map(percent, found.accuracy_interval)
    yield Headline("Accuracy", percent(found.accuracy), f"95% interval {low} to {high}")
    labels = counted(len(found.confusion.labels), "label")
    yield Headline("Macro F1", percent(found.confusion.macro_f1), f"mean over {labels}")
    yield Headline("Log loss", _decimal(found.log_loss), "nats per document")
    error = _decimal(found.reliability.expected_error)
    yield Headline("Calibration error", error, f"top label, {CALIBRATION_BINS} equal bins")
    if found.spam_figures:
        yield from _spam_headlines(found.spam_figures)
    elif len(found.labels) == 2:
        yield Headline("ROC area", _decimal(found.roc_auc), "0.5 is chance")
    if found.coverage:
        least, coverage, accuracy = found.coverage
        yield Headline("Coverage", percent(coverage), f"have a probability of {least:g} or more")
        yield Headline("Covered accuracy", percent(accuracy), "of those documents")


def method(found: Evaluation) -> str | None:
    """How cross-validation got its figures."""
    if not found.folds:
        return None
    fitted = "Any calibration" + (" and the spam thresholds" if found.spam_figures else "")
    return (
        f"Features and classifier were refitted without each fold. {fitted} came from the other "
        "folds' held-out scores. The recipe's options were not chosen anew."
    )


def percent(share: float | None, decimals: int = 2) -> str:
    """Never rounded to none or to all."""
    if share is None:
        return UNDEFINED
    least = 10.0 ** -(decimals + 2)
    return f"{min(max(share, least), 1 - least) if 0 < share < 1 else share:.{decimals}%}"


def _decimal(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.4f}"


def _spam_headlines(spam: SpamFigures) -> Iterator[Headline]:
    rate = f", or {percent(spam.false_positive_rate)}" if spam.false_positives else ""
    among = f"of {spam.ham_documents:,} ham{rate}"
    yield Headline("False positives", f"{spam.false_positives:,}", among)
    caught = f"{spam.spam_caught:,} of {spam.spam_documents:,}"
    yield Headline("Spam caught", percent(spam.spam_recall), caught)
    unsure = f"{spam.unsure_ham:,} ham and {spam.unsure_spam:,} spam"
    yield Headline("Unsure", f"{spam.unsure_ham + spam.unsure_spam:,}", unsure)
    yield Headline("1−ROCA", percent(spam.one_minus_roca, 3), "area above the ROC curve")
