"""Holding a model's answers against the true labels, one batch of documents at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.evaluation.outcomes import (
    CALLED_HAM,
    CALLED_SPAM,
    CALLED_UNSURE,
    Mistake,
    Outcomes,
    most_confident,
)
from dgm_cli.evaluation.summary import Evaluation
from dgm_cli.labels import HAM, SPAM, UNSURE
from dgm_cli.metrics.curves import pooled_counts
from dgm_cli.model.judging import judge, positive_class
from dgm_cli.model.model import Model
from dgm_cli.records import Reporter

_MOST_CURVES = 8
_CALLS = {HAM: CALLED_HAM, UNSURE: CALLED_UNSURE, SPAM: CALLED_SPAM}
_SNIPPET = 200  # characters


@dataclass(frozen=True)
class Wanted:
    """What to work out besides the figures."""

    mistakes: int | None = 0  # how many to keep; None for all
    curves: bool = False
    min_probability: float | None = None


FIGURES_ONLY = Wanted()


@dataclass(eq=False)
class Tally:
    wanted: Wanted
    outcomes: list[Outcomes] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)
    pooled: Array | None = None

    def add(
        self,
        model: Model,
        own_scores: Array,
        truths: Array,
        describe: Callable[[int], tuple[str, str, str]],
    ) -> None:
        """`describe` gives the id, the label and the text of the document in a row."""
        judgement = judge(model, own_scores, self.wanted.min_probability)
        chances, predicted = judgement.probabilities, judgement.classes
        rows, is_trained = np.arange(len(truths)), truths < len(model.labels)
        curved = list(_curved_classes(model, self.wanted))
        # A score, unlike a probability, does not saturate; but it only compares two classes.
        ranked_by = judgement.scores if len(model.labels) == 2 else chances
        outcomes = Outcomes(
            truths.astype(np.int32),
            predicted.astype(np.int32),
            chances[rows, predicted],
            chances[rows, truths * is_trained] * is_trained,
            judgement.is_confident,
            np.array([_CALLS[v] for v in judgement.verdicts] if model.verdicts else [], np.int8),
            ranked_by[:, curved],
        )

        wrong = np.flatnonzero(~outcomes.is_right)
        scores = judgement.scores[wrong, predicted[wrong]]
        mistakes = []
        for number in np.lexsort((-scores, -outcomes.confidences[wrong]))[: self.wanted.mistakes]:
            row = int(wrong[number])
            id, label, text = describe(row)
            given, confidence = model.labels[predicted[row]], float(outcomes.confidences[row])
            score = float(scores[number])
            mistakes.append(Mistake(id, label, given, confidence, snippet(text), score))

        pools = self.wanted.curves and len(model.labels) > 2
        pooled = pooled_counts(chances, truths) if pools else None
        self.absorb(Tally(self.wanted, [outcomes], mistakes, pooled))

    def absorb(self, later: "Tally") -> None:
        self.outcomes += later.outcomes
        self.mistakes += later.mistakes
        if self.wanted.mistakes is not None:
            self.mistakes = most_confident(self.mistakes, self.wanted.mistakes)
        if later.pooled is not None:
            self.pooled = later.pooled + (0 if self.pooled is None else self.pooled)

    def evaluation(
        self, model: Model, untrained: Sequence[str], subject: str, skipped: int, seen: int | None
    ) -> Evaluation:
        given = self.wanted.min_probability
        return Evaluation(
            labels=model.labels,
            untrained=tuple(untrained),
            outcomes=Outcomes.join(self.outcomes),
            mistakes=most_confident(self.mistakes, self.wanted.mistakes),
            curved=_curved_classes(model, self.wanted),
            pooled=self.pooled,
            spam=model.labels.index(model.positive) if model.positive else None,
            min_probability=model.min_probability if given is None else given,
            recipe=model.command_line,
            subject=subject,
            skipped=skipped,
            in_training=seen,
        )


class Caveats:
    """Warns, and remembers the warnings for the report."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self.said: tuple[str, ...] = ()

    def warn(self, message: str) -> None:
        self._reporter.warn(message)
        self.said += (message,)


def _curved_classes(model: Model, wanted: Wanted) -> tuple[int, ...]:
    classes = len(model.labels)
    if classes == 2:
        return (positive_class(model.labels, model.positive),)
    return tuple(range(classes)) if wanted.curves and classes <= _MOST_CURVES else ()


def snippet(text: str) -> str:
    """The start of a text, on one line."""
    line = " ".join(text.split(maxsplit=_SNIPPET)[:_SNIPPET])
    return line if len(line) <= _SNIPPET else line[: _SNIPPET - 1] + "…"
