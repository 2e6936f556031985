"""Comparing a model's predictions with the true labels, one batch of documents at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.evaluation.results import (
    HAM_CODE,
    SPAM_CODE,
    UNSURE_CODE,
    ClassResults,
    Mistake,
    Outcomes,
    Results,
    Tested,
    most_confident,
)
from dgm_cli.labels import HAM, SPAM, UNSURE, label_key
from dgm_cli.metrics import pooled_counts
from dgm_cli.model.cutoffs import cutoffs_of
from dgm_cli.model.decisions import decide, positive_class
from dgm_cli.model.model import Model
from dgm_cli.records import Reporter

_MAX_CURVES = 8  # with more classes, only the pooled curve is drawn
_VERDICT_CODES = {HAM: HAM_CODE, UNSURE: UNSURE_CODE, SPAM: SPAM_CODE}
_SNIPPET_LENGTH = 200


class Described(NamedTuple):
    id: str
    text: str = ""
    heading: tuple[str, str] | None = None  # a mail's sender and subject


@dataclass(frozen=True)
class Extras:
    """What to compute besides the figures."""

    mistakes: int | None = 0  # how many to keep; None for all
    curves: bool = False
    min_probability: float | None = None


class LabelNumbers:
    """Numbers labels as the model does, in any letter case, and then those it never learned."""

    def __init__(self, trained: Sequence[str]) -> None:
        self._numbers = {label_key(label): number for number, label in enumerate(trained)}
        self.labels = list(trained)

    def number(self, label: str) -> int:
        number = self._numbers.setdefault(label_key(label), len(self.labels))
        if number == len(self.labels):
            self.labels.append(label)
        return number


@dataclass(eq=False)
class Collector(ABC):
    """Keeps what the figures need of each batch. Workers each fill one, and those are merged."""

    extras: Extras
    numbers: LabelNumbers
    mistakes: list[Mistake] = field(default_factory=list)
    pooled: Array | None = None

    @property
    @abstractmethod
    def documents(self) -> int: ...

    @abstractmethod
    def truths_of(self, labels: Sequence[str]) -> Array:
        """The documents' labels, as `add` takes them and as `HeldOut` has them."""

    @abstractmethod
    def add(
        self, model: Model, own_scores: Array, truths: Array, describe: Callable[[int], Described]
    ) -> None:
        """`describe` tells of the document in a row."""

    @abstractmethod
    def merge(self, later: Self) -> None:
        """Each collector has numbered the labels that the model never learned for itself."""

    @abstractmethod
    def results(self, model: Model, tested: Tested) -> Results: ...

    def _keep(self, mistakes: list[Mistake], pooled: Array | None) -> None:
        self.mistakes += mistakes
        if self.extras.mistakes is not None:
            self.mistakes = most_confident(self.mistakes, self.extras.mistakes)
        if pooled is not None:
            self.pooled = pooled + (0 if self.pooled is None else self.pooled)

    def _common_results(self, model: Model, tested: Tested) -> dict[str, Any]:
        """The fields of `Results`."""
        given = self.extras.min_probability
        return {
            "labels": model.labels,
            "untrained": tuple(self.numbers.labels[len(model.labels) :]),
            "mistakes": most_confident(self.mistakes, self.extras.mistakes),
            "pooled": self.pooled,
            "min_probability": model.min_probability if given is None else given,
            "recipe": model.command_line,
            "tested": tested,
        }


@dataclass(eq=False)
class ClassCollector(Collector):
    """For one label a document."""

    outcomes: list[Outcomes] = field(default_factory=list)

    @property
    def documents(self) -> int:
        return sum(map(len, self.outcomes))

    def truths_of(self, labels: Sequence[str]) -> Array:
        return np.array(list(map(self.numbers.number, labels)))

    def add(
        self, model: Model, own_scores: Array, truths: Array, describe: Callable[[int], Described]
    ) -> None:
        decisions = decide(model, own_scores, self.extras.min_probability)
        probabilities, predicted = decisions.probabilities, decisions.classes
        rows, is_trained = np.arange(len(truths)), truths < len(model.labels)
        curve_classes = list(_curve_classes(model, self.extras))
        # Scores rank better, since they do not saturate, but are comparable only with two classes.
        ranked_by = decisions.scores if len(model.labels) == 2 else probabilities
        verdicts = [_VERDICT_CODES[v] for v in decisions.verdicts] if model.verdicts else []
        outcomes = Outcomes(
            truths.astype(np.int32),
            predicted.astype(np.int32),
            probabilities[rows, predicted],
            probabilities[rows, truths * is_trained] * is_trained,
            decisions.is_confident,
            np.array(verdicts, np.int8),
            ranked_by[:, curve_classes],
        )

        wrong = np.flatnonzero(~outcomes.is_right)
        scores = decisions.scores[wrong, predicted[wrong]]
        mistakes = []
        for number in np.lexsort((-scores, -outcomes.confidences[wrong]))[: self.extras.mistakes]:
            row = int(wrong[number])
            label, (id, text, heading) = self.numbers.labels[truths[row]], describe(row)
            answer, confidence = model.labels[predicted[row]], float(outcomes.confidences[row])
            score = float(scores[number])
            mistakes.append(Mistake(id, label, answer, confidence, snippet(text), score, heading))

        pooled = None
        if self.extras.curves and len(model.labels) > 2:
            pooled = pooled_counts(probabilities, truths[:, None] == np.arange(len(model.labels)))
        self.outcomes.append(outcomes)
        self._keep(mistakes, pooled)

    def merge(self, later: "ClassCollector") -> None:
        numbers = self.truths_of(later.numbers.labels)
        for outcomes in later.outcomes:
            outcomes.truths[:] = numbers[outcomes.truths]
        self.outcomes += later.outcomes
        self._keep(later.mistakes, later.pooled)

    def results(self, model: Model, tested: Tested) -> ClassResults:
        return ClassResults(
            **self._common_results(model, tested),
            outcomes=Outcomes.join(self.outcomes),
            curve_classes=_curve_classes(model, self.extras),
            spam=model.labels.index(model.positive) if model.positive else None,
            cutoffs=cutoffs_of(model),
        )


class WarningLog:
    """Warns, and remembers the warnings for the report."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self.messages: tuple[str, ...] = ()

    def warn(self, message: str) -> None:
        self._reporter.warn(message)
        self.messages += (message,)


def _curve_classes(model: Model, extras: Extras) -> tuple[int, ...]:
    classes = len(model.labels)
    if classes == 2:
        return (positive_class(model.labels, model.positive),)
    return tuple(range(classes)) if extras.curves and classes <= _MAX_CURVES else ()


def snippet(text: str) -> str:
    """The start of a text, on one line."""
    line = " ".join(text.split(maxsplit=_SNIPPET_LENGTH)[:_SNIPPET_LENGTH])
    return line if len(line) <= _SNIPPET_LENGTH else line[: _SNIPPET_LENGTH - 1] + "…"
