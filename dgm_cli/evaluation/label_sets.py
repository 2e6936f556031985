"""Evaluating a model of several labels a document: what is counted, and the figures."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.evaluation.collector import (
    ClassCollector,
    Collector,
    Described,
    Extras,
    LabelNumbers,
    snippet,
)
from dgm_cli.evaluation.results import Headline, Mistake, Results, Tested, decimal, percent
from dgm_cli.labels import labels_in, listed
from dgm_cli.metrics import ClassFigures, Reliability, log_loss, pooled_counts, share
from dgm_cli.model.cutoffs import probability_text
from dgm_cli.model.decisions import decide, labels_applying
from dgm_cli.model.model import LabelCounts, Model
from dgm_cli.records import counted

RANKS = (1, 3, 5)  # the k of precision and recall at k


@dataclass
class _Tally:
    """Of each label, by number: how many documents have it, were given it, and both."""

    true: Counter[int] = field(default_factory=Counter)
    given: Counter[int] = field(default_factory=Counter)
    right: Counter[int] = field(default_factory=Counter)
    exact: int = 0  # documents that were given all of their labels, and no other
    log_loss: float = 0.0  # summed over the documents and the model's labels


@dataclass(eq=False)
class LabelSetCollector(Collector):
    tally: _Tally = field(default_factory=_Tally)
    # (documents, up to 5): the likeliest labels' probabilities, and whether each is true.
    top_probabilities: list[Array] = field(default_factory=list)
    top_truths: list[Array] = field(default_factory=list)

    @property
    def documents(self) -> int:
        return sum(map(len, self.top_truths))

    def truths_of(self, labels: Sequence[str]) -> Array:
        """A mask (documents, labels). Labels that the model never learned come after its own."""
        numbers = [list(map(self.numbers.number, labels_in(each))) for each in labels]
        truths = np.zeros((len(labels), len(self.numbers.labels)), bool)
        for row, own in zip(truths, numbers, strict=True):
            row[own] = True
        return truths

    def add(
        self, model: Model, own_scores: Array, truths: Array, describe: Callable[[int], Described]
    ) -> None:
        decisions = decide(model, own_scores, self.extras.min_probability)
        untrained = (0, 0), (0, truths.shape[1] - len(model.labels))
        probabilities, trained_truths = decisions.probabilities, truths[:, : len(model.labels)]
        given = labels_applying(model, probabilities, self.extras.min_probability)
        given = np.pad(given, untrained)
        is_wrong = given != truths

        tally = self.tally
        tally.true.update(np.nonzero(truths)[1].tolist())
        tally.given.update(np.nonzero(given)[1].tolist())
        tally.right.update(np.nonzero(given & truths)[1].tolist())
        tally.exact += int(np.count_nonzero(~is_wrong.any(axis=1)))
        likelihoods = np.where(trained_truths, probabilities, 1 - probabilities).ravel()
        tally.log_loss += len(likelihoods) * (log_loss(likelihoods) or 0.0)
        top = np.argsort(-probabilities, axis=1, kind="stable")[:, : max(RANKS)]
        self.top_probabilities.append(np.take_along_axis(probabilities, top, axis=1))
        self.top_truths.append(np.take_along_axis(truths, top, axis=1))

        # A mistake is as confident as its surest wrong decision.
        confidences = (np.abs(np.pad(probabilities, untrained) - truths) * is_wrong).max(axis=1)
        wrong, mistakes = np.flatnonzero(is_wrong.any(axis=1)), []
        for row in wrong[np.argsort(-confidences[wrong], kind="stable")][: self.extras.mistakes]:
            id, text, heading = describe(row)
            true, answer = (self._names(mask[row]) for mask in (truths, given))
            mistake = id, ",".join(true), decisions.verdicts[row], float(confidences[row])
            mistakes.append(
                Mistake(*mistake, snippet(text), 0.0, heading, _difference(true, answer))
            )
        pooled = pooled_counts(probabilities, trained_truths) if self.extras.curves else None
        self._keep(mistakes, pooled)

    def _names(self, mask: Array) -> list[str]:
        return [self.numbers.labels[number] for number in np.flatnonzero(mask)]

    def merge(self, later: "LabelSetCollector") -> None:
        ours, theirs = self.tally, later.tally
        numbers = list(map(self.numbers.number, later.numbers.labels))
        ours.true.update({numbers[label]: count for label, count in theirs.true.items()})
        ours.given += theirs.given
        ours.right += theirs.right
        ours.exact += theirs.exact
        ours.log_loss += theirs.log_loss
        self.top_probabilities += later.top_probabilities
        self.top_truths += later.top_truths
        self._keep(later.mistakes, later.pooled)

    def results(self, model: Model, tested: Tested) -> "LabelSetResults":
        return LabelSetResults(
            **self._common_results(model, tested),
            tally=self.tally,
            top_probabilities=np.concatenate(self.top_probabilities),
            top_truths=np.concatenate(self.top_truths),
        )


@dataclass(frozen=True, eq=False)
class LabelSetResults(Results):
    tally: _Tally
    top_probabilities: Array
    top_truths: Array

    @property
    def documents(self) -> int:
        return len(self.top_truths)

    @property
    def correct(self) -> int:
        return self.tally.exact

    @cached_property
    def classes(self) -> dict[str, ClassFigures]:
        labels, tally = self.labels + self.untrained, self.tally
        return {
            labels[n]: ClassFigures.of(tally.right[n], tally.true[n], tally.given[n])
            for n in sorted(tally.true + tally.given)
        }

    @property
    def pairs(self) -> LabelCounts:
        tally = self.tally
        return LabelCounts(tally.true.total(), tally.given.total(), tally.right.total())

    @cached_property
    def reliability(self) -> Reliability:
        """Of the likeliest labels only. The many others, near 0 and right, would swamp them."""
        return Reliability.of(self.top_probabilities.ravel(), self.top_truths.ravel())

    def at_rank(self, k: int) -> tuple[float, float | None]:
        """Precision and recall, if each document is given its `k` likeliest labels."""
        top = self.top_truths[:, :k]
        return float(top.mean()), share(int(top.sum()), self.pairs.true)

    def facts(self) -> dict[str, Any]:
        """A figure that these documents cannot give is None."""
        pairs, (low, high) = self.pairs, self.accuracy_interval
        facts: dict[str, Any] = {
            "documents": self.documents,
            "micro_f1": pairs.micro_f1,
            "macro_f1": self.macro_f1,
            "micro_precision": share(pairs.right, pairs.given),
            "micro_recall": share(pairs.right, pairs.true),
        }
        for k in RANKS:
            facts[f"precision_at_{k}"], facts[f"recall_at_{k}"] = self.at_rank(k)
        facts |= {
            "correct": self.correct,
            "accuracy": self.accuracy,
            "accuracy_low": low,
            "accuracy_high": high,
            "log_loss": self.tally.log_loss / self.documents,
            "calibration_error": self.reliability.expected_error,
            "skipped": self.tested.skipped,
            "untrained": sum(self.classes[label].support for label in self.untrained),
            "in_training": self.tested.in_training,
            "min_probability": self.min_probability,
        }
        if self.tested.folds:
            facts["folds"] = self.tested.folds
        return facts | {"classes": {label: own._asdict() for label, own in self.classes.items()}}

    def headlines(self) -> Iterator[Headline]:
        pairs = self.pairs
        precision, recall = (percent(share(pairs.right, n), 1) for n in (pairs.given, pairs.true))
        detail = f"precision {precision}, recall {recall}"
        yield Headline("Micro F1", percent(pairs.micro_f1), detail)
        labels = counted(len(self.classes), "label")
        yield Headline("Macro F1", percent(self.macro_f1), f"mean over {labels}")
        for k in (k for k in RANKS if k <= len(self.labels)):
            precision, recall = map(percent, self.at_rank(k))
            yield Headline(f"Precision at {k}", precision, f"recall {recall}")
        yield Headline("Accuracy", percent(self.accuracy), "all of a document's labels right")
        loss = decimal(self.tally.log_loss / self.documents)
        yield Headline("Log loss", loss, "nats per document, over all labels")
        error, top = decimal(self.reliability.expected_error), self.top_truths.shape[1]
        yield Headline("Calibration error", error, f"of the {top} likeliest labels")
        if self.min_probability is not None:
            least = probability_text(self.min_probability)
            yield Headline("Threshold", least, "probability from which a label applies")


def _difference(true: list[str], given: list[str]) -> str:
    missed = [label for label in true if label not in given]
    added = [label for label in given if label not in true]
    parts = {"missed": missed, "added": added}
    return "; ".join(f"{verb} {listed(labels)}" for verb, labels in parts.items() if labels)


def collector_for(model: Model, extras: Extras) -> Collector:
    kind = LabelSetCollector if model.is_multi_label else ClassCollector
    return kind(extras, LabelNumbers(model.labels))
