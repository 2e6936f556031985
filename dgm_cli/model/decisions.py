"""From a classifier's raw scores to what users see: scores, probabilities, labels and verdicts."""

import sys
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.errors import UsageError
from dgm_cli.labels import HAM, SPAM, UNSURE, find_label, label_key, listed, match_label
from dgm_cli.model.model import Model
from dgm_cli.records import Reporter
from dgm_cli.solvers.classifier import Classifier, scoring_batch
from dgm_cli.solvers.label_calibration import sigmoid


@dataclass(frozen=True, eq=False)
class Decisions:
    scores: Array  # (documents, classes)
    probabilities: Array  # (documents, classes)
    classes: Array  # the likeliest of each document
    verdicts: list[str]
    is_confident: Array  # whether the likeliest class reaches the least probability
    is_answered: Array  # whether the verdict is other than `unsure`, which may also be a label
    label_sets: list[tuple[str, ...]] | None = None  # from a multi-label model, likeliest first

    @property
    def ranking(self) -> Array:
        """What orders the labels. Scores do not saturate, but only rivals' can be compared."""
        return self.scores if self.label_sets is None else self.probabilities


def decide(model: Model, raw_scores: Array, min_probability: float | None = None) -> Decisions:
    """`min_probability` overrides the model's own."""
    if model.is_multi_label:
        return _decide_each_label(model, raw_scores, min_probability)
    shifted = model.calibration.shifted(raw_scores)
    probabilities = model.calibration.probabilities(shifted)
    classes = shifted.argmax(axis=1)
    positive = positive_class(model.labels, model.positive)
    if model.recipe.method.ties_go_to_positive and len(model.labels) == 2:
        classes[shifted[:, 0] == shifted[:, 1]] = positive
    if model.verdicts:
        gaps = spam_scores(shifted, positive)
        verdicts = np.full(len(classes), UNSURE, object)
        verdicts[gaps < model.verdicts.ham_below] = HAM
        verdicts[gaps >= model.verdicts.spam_from] = SPAM
        is_answered = verdicts != UNSURE
    else:
        verdicts = np.array(model.labels, object)[classes]
        is_answered = np.ones(len(classes), bool)
    least = model.min_probability if min_probability is None else min_probability
    is_confident = probabilities.max(axis=1) >= least if least else np.ones(len(classes), bool)
    verdicts[~is_confident] = UNSURE
    is_answered &= is_confident
    scores = against_rivals(shifted) if model.recipe.method.gives_logits else shifted
    return Decisions(scores, probabilities, classes, verdicts.tolist(), is_confident, is_answered)


def _decide_each_label(model: Model, scores: Array, min_probability: float | None) -> Decisions:
    assert model.multi_label
    log_odds = model.multi_label.calibration.log_odds(scores)
    probabilities = sigmoid(log_odds)
    rows, labels = np.nonzero(labels_applying(model, probabilities, min_probability))
    likeliest_first = labels[np.lexsort((-log_odds[rows, labels], rows))]
    names = [model.labels[label] for label in likeliest_first.tolist()]
    ends = np.searchsorted(rows, np.arange(len(scores) + 1)).tolist()
    sets = [tuple(names[start:stop]) for start, stop in pairwise(ends)]
    verdicts, always = list(map(",".join, sets)), np.ones(len(scores), bool)
    return Decisions(scores, probabilities, log_odds.argmax(axis=1), verdicts, always, always, sets)


def labels_applying(model: Model, probabilities: Array, threshold: float | None = None) -> Array:
    """A mask like a multi-label model's `probabilities`. `threshold` overrides the model's own."""
    least = model.min_probability if threshold is None else threshold
    return np.greater_equal(probabilities, least or 0.0)


def check_min_probability(model: Model, given: float | None, reporter: Reporter) -> None:
    """Warn if every document reaches it, unless it serves to turn off the model's own threshold."""
    labels = len(model.labels)
    if given and given <= 1 / labels and not (model.min_probability or model.is_multi_label):
        reporter.warn(
            f"--min-probability {given:g} has no effect, since the likeliest of {labels:,} labels "
            f"always has at least 1/{labels}."
        )


def find_verdict(wanted: str, model: Model) -> str:
    """How the model spells a verdict that the user named, or the verdict for one of its labels."""
    if model.is_multi_label:
        return find_label(wanted, model.labels, "the model")
    special = (SPAM, HAM, UNSURE) if model.positive else (UNSURE,)
    if label_key(wanted) in special and (model.positive or not match_label(wanted, model.labels)):
        return label_key(wanted)
    label = match_label(wanted, model.labels)
    if label is None:
        verdicts = [name for name in special if not match_label(name, model.labels)]
        choices = ", ".join([listed(model.labels), *verdicts])
        raise UsageError(f"the model has no label {wanted!r}. Choose from: {choices}.")
    return label if not model.positive else SPAM if label == model.positive else HAM


def positive_class(labels: tuple[str, ...], positive: str | None) -> int:
    """The spam model's spam, or else the label that sorts last."""
    return labels.index(positive) if positive else len(labels) - 1


def spam_scores(scores: Array, positive: int) -> Array:
    """The spam class's score less the other's, which is what a spam model's thresholds bound."""
    return np.asarray(scores[:, positive] - scores[:, 1 - positive])


def rows_at_a_time(model: Model) -> int:
    return scoring_batch(len(model.labels))


def against_rivals(logits: Array) -> Array:
    """Each class's log odds against the strongest other class."""
    second, first = np.partition(logits, -2, axis=1)[:, -2:, None].transpose(1, 0, 2)
    odds: Array = logits - np.where(logits == first, second, first)
    return odds.clip(max=sys.float_info.max)  # where every rival is ruled out


def feature_weights(
    classifier: Classifier, columns: Array, width: int, gives_logits: bool
) -> Array:
    """(columns, classes): what one unit of a feature adds to the scores of an empty document."""
    indptr = np.append(np.arange(len(columns) + 1), len(columns))
    units = Rows(indptr, columns.astype(np.int32), np.ones(len(columns), np.float32), width)
    scores = classifier.scores(units)
    weights: Array = scores[:-1] - np.nan_to_num(scores[-1], neginf=0.0)
    if not gives_logits:
        return weights
    odds = against_rivals(weights)
    return np.where(odds == sys.float_info.max, np.inf, odds)
