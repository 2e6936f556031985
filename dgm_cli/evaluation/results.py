"""An evaluation's results: each document's outcome, the figures, and their wording."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.metrics import (
    CALIBRATION_BINS,
    ClassFigures,
    Confusion,
    CoverageCurve,
    Reliability,
    ScoreCounts,
    log_loss,
    macro_f1,
    share,
    wilson_interval,
)
from dgm_cli.model.cutoffs import Cutoffs
from dgm_cli.records import counted

HAM_CODE, UNSURE_CODE, SPAM_CODE = range(3)
_MAX_LABELS_WITH_ZEROS = 30  # with more, `facts` leaves out the confusion matrix's empty cells
_UNDEFINED = "–"


class Mistake(NamedTuple):
    id: str
    label: str
    predicted: str
    probability: float  # of the predicted label
    text: str
    score: float  # of the predicted label, which breaks ties between probabilities of 1
    heading: tuple[str, str] | None = None  # a mail's sender and subject
    difference: str = ""  # of several labels: those missed and those added, in words


def most_confident(mistakes: Iterable[Mistake], count: int | None) -> list[Mistake]:
    return sorted(mistakes, key=lambda mistake: (-mistake.probability, -mistake.score))[:count]


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The few numbers that are kept of each tested document."""

    truths: Array  # class numbers; labels that the model never learned are numbered after its own
    predicted: Array
    confidences: Array  # the probability of the predicted class
    likelihoods: Array  # the probability of the true class
    is_confident: Array  # whether the confidence reaches `min_probability`, if there is one
    verdicts: Array  # a spam model's, as codes; empty for any other model
    scores: Array  # (documents, classes that get a curve of their own)

    def __len__(self) -> int:
        return len(self.truths)

    @property
    def is_right(self) -> Array:
        return np.equal(self.truths, self.predicted)

    @staticmethod
    def join(parts: Sequence["Outcomes"]) -> "Outcomes":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Outcomes(*map(np.concatenate, columns))


class SpamFigures(NamedTuple):
    """These count verdicts. All other figures count the likeliest label."""

    ham_documents: int
    false_positives: int
    false_positive_rate: float | None
    unsure_ham: int
    spam_documents: int
    spam_caught: int
    spam_recall: float | None
    unsure_spam: int
    one_minus_roca: float | None


class Coverage(NamedTuple):
    min_probability: float
    coverage: float  # the share of documents that reach it
    covered_accuracy: float | None


class Headline(NamedTuple):
    """A main figure in words, the same on the terminal and in the report."""

    name: str
    value: str
    detail: str


@dataclass(frozen=True)
class Tested:
    """What a model was tested on."""

    subject: str
    skipped: int  # documents with no label, unreadable, or that no fold could hold out
    in_training: int | None  # tested documents that were also trained on; None without a store
    folds: int | None = None


@dataclass(frozen=True, eq=False)
class Results(ABC):
    """What every evaluation has, whether a document has one label or several."""

    labels: tuple[str, ...]  # the model's
    untrained: tuple[str, ...]  # labels that only the tested documents have
    mistakes: list[Mistake]  # the most confident first
    pooled: Array | None  # `pooled_counts`, if they were asked for
    min_probability: float | None
    recipe: str  # as a command line
    tested: Tested
    caveats: tuple[str, ...] = field(default=(), kw_only=True)  # warnings, for the report

    @property
    @abstractmethod
    def documents(self) -> int: ...

    @property
    @abstractmethod
    def correct(self) -> int: ...

    @property
    @abstractmethod
    def classes(self) -> dict[str, ClassFigures]:
        """Those that some document has or was given."""

    @property
    @abstractmethod
    def reliability(self) -> Reliability: ...

    @abstractmethod
    def facts(self) -> dict[str, Any]: ...

    @abstractmethod
    def headlines(self) -> Iterator[Headline]: ...

    @property
    def accuracy(self) -> float:
        return self.correct / self.documents

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        return wilson_interval(self.correct, self.documents)

    @property
    def macro_f1(self) -> float | None:
        return macro_f1(self.classes)

    @property
    def pooled_score_counts(self) -> ScoreCounts | None:
        return None if self.pooled is None else ScoreCounts.of_counts(*self.pooled)

    @property
    def cross_validation_note(self) -> str | None:
        """How cross-validation got its figures."""
        if not self.tested.folds:
            return None
        return (
            f"Features and classifier were refitted without each fold. {self._fitted_to_scores} "
            "came from the other folds' held-out scores. The recipe's options were not chosen anew."
        )

    @property
    def _fitted_to_scores(self) -> str:
        return "Any calibration and thresholds"


@dataclass(frozen=True, eq=False)
class ClassResults(Results):
    """For one label a document."""

    outcomes: Outcomes
    curve_classes: tuple[int, ...]  # the classes of the columns of `outcomes.scores`
    spam: int | None  # a spam model's positive class
    cutoffs: Cutoffs | None  # of a spam model; in cross-validation each fold has its own

    @cached_property
    def confusion(self) -> Confusion:
        labels = self.labels + self.untrained
        return Confusion.of(labels, self.outcomes.truths, self.outcomes.predicted)

    @property
    def documents(self) -> int:
        return len(self.outcomes)

    @property
    def correct(self) -> int:
        return self.confusion.correct

    @property
    def classes(self) -> dict[str, ClassFigures]:
        return self.confusion.classes

    @property
    def log_loss(self) -> float | None:
        return log_loss(self.outcomes.likelihoods[self._is_trained])

    @cached_property
    def reliability(self) -> Reliability:
        return Reliability.of(self.outcomes.confidences, self.outcomes.is_right)

    @cached_property
    def score_counts(self) -> dict[str, ScoreCounts]:
        """Each class against the model's others, where documents of both were tested."""
        truths, scores = (a[self._is_trained] for a in (self.outcomes.truths, self.outcomes.scores))
        by_label = {
            self.labels[number]: ScoreCounts.of(scores[:, column], truths == number)
            for column, number in enumerate(self.curve_classes)
        }
        return {label: counts for label, counts in by_label.items() if counts}

    @property
    def roc_auc(self) -> float | None:
        """None unless the model has two classes."""
        return None if self._area_above_roc is None else 1 - self._area_above_roc

    @cached_property
    def spam_figures(self) -> SpamFigures | None:
        if self.spam is None:
            return None

        def of_class(number: int) -> tuple[int, int, float | None, int]:
            verdicts = np.bincount(
                self.outcomes.verdicts[self.outcomes.truths == number], minlength=3
            )
            total, as_spam = int(verdicts.sum()), int(verdicts[SPAM_CODE])
            return total, as_spam, share(as_spam, total), int(verdicts[UNSURE_CODE])

        return SpamFigures(*of_class(1 - self.spam), *of_class(self.spam), self._area_above_roc)

    @property
    def coverage(self) -> Coverage | None:
        if self.min_probability is None:
            return None
        kept = self.outcomes.is_right[self.outcomes.is_confident]
        accuracy = share(int(kept.sum()), len(kept))
        return Coverage(self.min_probability, len(kept) / self.documents, accuracy)

    @property
    def coverage_curve(self) -> CoverageCurve:
        everything = np.ones(self.documents, bool)
        return CoverageCurve.of(self.outcomes.confidences, self.outcomes.is_right, everything)

    def facts(self) -> dict[str, Any]:
        """A figure that these documents cannot give is None."""
        low, high = self.accuracy_interval
        facts: dict[str, Any] = {
            "documents": self.documents,
            "correct": self.confusion.correct,
            "accuracy": self.accuracy,
            "accuracy_low": low,
            "accuracy_high": high,
            "macro_f1": self.macro_f1,
            "log_loss": self.log_loss,
            "calibration_error": self.reliability.expected_error,
            "skipped": self.tested.skipped,
            "untrained": int(np.count_nonzero(~self._is_trained)),
            "in_training": self.tested.in_training,
        }
        if self.tested.folds:
            facts["folds"] = self.tested.folds
        if len(self.labels) == 2:
            facts["roc_auc"] = self.roc_auc
        if self.spam_figures:
            facts |= self.spam_figures._asdict()
        if self.coverage:
            facts |= self.coverage._asdict()
        facts["classes"] = {label: own._asdict() for label, own in self.confusion.classes.items()}
        facts["confusion"] = self._confusion_by_name()
        return facts | (self.cutoffs._asdict() if self.cutoffs else {})

    def headlines(self) -> Iterator[Headline]:
        low, high = map(percent, self.accuracy_interval)
        yield Headline("Accuracy", percent(self.accuracy), f"95% interval {low} to {high}")
        labels = counted(len(self.confusion.labels), "label")
        yield Headline("Macro F1", percent(self.macro_f1), f"mean over {labels}")
        yield Headline("Log loss", decimal(self.log_loss), "nats per document")
        error = decimal(self.reliability.expected_error)
        yield Headline("Calibration error", error, f"top label, {CALIBRATION_BINS} equal bins")
        if self.spam_figures:
            yield from _spam_headlines(self.spam_figures)
        elif len(self.labels) == 2:
            yield Headline("ROC area", decimal(self.roc_auc), "0.5 is chance")
        if cutoffs := self.cutoffs:
            yield Headline("Spam from", cutoffs.spam_from, "probability of spam")
            yield Headline("Ham above", cutoffs.ham_above, "probability of ham")
        if self.coverage:
            minimum, coverage, accuracy = self.coverage
            yield Headline(
                "Coverage", percent(coverage), f"have a probability of {minimum:.10g} or more"
            )
            yield Headline("Covered accuracy", percent(accuracy), "of those documents")

    @property
    def _fitted_to_scores(self) -> str:
        return "Any calibration" + (" and the spam thresholds" if self.spam_figures else "")

    @property
    def _is_trained(self) -> Array:
        return self.outcomes.truths < len(self.labels)

    @property
    def _area_above_roc(self) -> float | None:
        if len(self.labels) > 2 or not self.score_counts:
            return None
        (counts,) = self.score_counts.values()
        return counts.area_above_roc

    def _confusion_by_name(self) -> dict[str, dict[str, int]]:
        labels = self.confusion.labels
        zeros = dict.fromkeys(labels if len(labels) <= _MAX_LABELS_WITH_ZEROS else (), 0)
        rows = {label: dict(zeros) for label in labels}
        for truth, predicted, documents in self.confusion.cells():
            rows[truth][predicted] = documents
        return rows


def percent(share: float | None, decimals: int = 2) -> str:
    """Only exactly 0 shows as 0%, and only exactly 1 as 100%."""
    if share is None:
        return _UNDEFINED
    least = 10.0 ** -(decimals + 2)
    return f"{min(max(share, least), 1 - least) if 0 < share < 1 else share:.{decimals}%}"


def decimal(value: float | None) -> str:
    return _UNDEFINED if value is None else f"{value:.4f}"


def _spam_headlines(spam: SpamFigures) -> Iterator[Headline]:
    rate = f", or {percent(spam.false_positive_rate)}" if spam.false_positives else ""
    among = f"of {spam.ham_documents:,} ham{rate}"
    yield Headline("False positives", f"{spam.false_positives:,}", among)
    caught = f"{spam.spam_caught:,} of {spam.spam_documents:,}"
    yield Headline("Spam caught", percent(spam.spam_recall), caught)
    unsure = f"{spam.unsure_ham:,} ham and {spam.unsure_spam:,} spam"
    yield Headline("Unsure", f"{spam.unsure_ham + spam.unsure_spam:,}", unsure)
    yield Headline("1−ROCA", percent(spam.one_minus_roca, 3), "area above the ROC curve")
