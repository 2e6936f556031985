"""Everything that an evaluation found, and its figures by name."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.evaluation.outcomes import CALLED_SPAM, CALLED_UNSURE, Mistake, Outcomes
from dgm_cli.metrics.confusion import Confusion, Reliability, log_loss, share, wilson_interval
from dgm_cli.metrics.coverage import CoverageCurve
from dgm_cli.metrics.curves import Ranking

_MOST_LABELS_WITH_ZEROS = 30


class SpamFigures(NamedTuple):
    """By verdict, where the other figures go by the likeliest label."""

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


@dataclass(frozen=True, eq=False)
class Evaluation:
    labels: tuple[str, ...]  # the model's
    untrained: tuple[str, ...]  # labels that only the tested documents have
    outcomes: Outcomes
    mistakes: list[Mistake]  # the most confident first
    curved: tuple[int, ...]  # the classes of the columns of `outcomes.scores`
    pooled: Array | None  # `pooled_counts`, if they were asked for
    spam: int | None  # a spam model's positive class
    min_probability: float | None
    recipe: str  # as a command line
    subject: str  # what was tested
    skipped: int  # documents with no label, unreadable, or that no fold could hold out
    in_training: int | None  # None if there was no store to look in
    folds: int | None = None
    caveats: tuple[str, ...] = ()

    @cached_property
    def confusion(self) -> Confusion:
        labels = self.labels + self.untrained
        return Confusion.of(labels, self.outcomes.truths, self.outcomes.predicted)

    @property
    def documents(self) -> int:
        return len(self.outcomes)

    @property
    def accuracy(self) -> float:
        return self.confusion.correct / self.documents

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        return wilson_interval(self.confusion.correct, self.documents)

    @property
    def log_loss(self) -> float | None:
        return log_loss(self.outcomes.likelihoods[self._is_trained])

    @cached_property
    def reliability(self) -> Reliability:
        return Reliability.of(self.outcomes.confidences, self.outcomes.is_right)

    @cached_property
    def rankings(self) -> dict[str, Ranking]:
        """Each class against the model's others, where documents of both were tested."""
        truths, scores = (a[self._is_trained] for a in (self.outcomes.truths, self.outcomes.scores))
        rankings = {
            self.labels[number]: Ranking.of(scores[:, column], truths == number)
            for column, number in enumerate(self.curved)
        }
        return {label: ranking for label, ranking in rankings.items() if ranking}

    @property
    def pooled_ranking(self) -> Ranking | None:
        return None if self.pooled is None else Ranking.of_counts(*self.pooled)

    @property
    def roc_auc(self) -> float | None:
        """Of a model with two classes."""
        return None if self._area_above_roc is None else 1 - self._area_above_roc

    @cached_property
    def spam_figures(self) -> SpamFigures | None:
        if self.spam is None:
            return None

        def of_class(number: int) -> tuple[int, int, float | None, int]:
            calls = np.bincount(self.outcomes.calls[self.outcomes.truths == number], minlength=3)
            total, as_spam = int(calls.sum()), int(calls[CALLED_SPAM])
            return total, as_spam, share(as_spam, total), int(calls[CALLED_UNSURE])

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
            "macro_f1": self.confusion.macro_f1,
            "log_loss": self.log_loss,
            "calibration_error": self.reliability.expected_error,
            "skipped": self.skipped,
            "untrained": int(np.count_nonzero(~self._is_trained)),
            "in_training": self.in_training,
        }
        if self.folds:
            facts["folds"] = self.folds
        if len(self.labels) == 2:
            facts["roc_auc"] = self.roc_auc
        if self.spam_figures:
            facts |= self.spam_figures._asdict()
        if self.coverage:
            facts |= self.coverage._asdict()
        facts["classes"] = {label: own._asdict() for label, own in self.confusion.classes.items()}
        return facts | {"confusion": self._confusion_by_name()}

    @property
    def _is_trained(self) -> Array:
        return self.outcomes.truths < len(self.labels)

    @property
    def _area_above_roc(self) -> float | None:
        if len(self.labels) > 2 or not self.rankings:
            return None
        (ranking,) = self.rankings.values()
        return ranking.area_above_roc

    def _confusion_by_name(self) -> dict[str, dict[str, int]]:
        labels = self.confusion.labels
        zeros = dict.fromkeys(labels if len(labels) <= _MOST_LABELS_WITH_ZEROS else (), 0)
        rows = {label: dict(zeros) for label in labels}
        for truth, predicted, documents in self.confusion.cells():
            rows[truth][predicted] = documents
        return rows
