"""Fitting the thresholds that turn a model's scores into verdicts, and counting how they do."""

from dataclasses import replace

import numpy as np

from dgm_cli.errors import CheckError
from dgm_cli.metrics.curves import CoverageCurve, answers_needed
from dgm_cli.model.judging import SPAM, UNSURE, judge
from dgm_cli.model.model import HeldOutCounts, Model, Verdicts
from dgm_cli.training.thresholds import NEVER_SPAM, choose_thresholds
from dgm_cli.training.validation import HeldOut

NOTHING_IS_SPAM = Verdicts(NEVER_SPAM, 0.0)


def with_spam_thresholds(model: Model, held_out: HeldOut) -> Model:
    """Here and below, `held_out` has the classifier's own scores."""
    if model.positive is None:
        return model
    shifted = held_out.shifted(model.calibration)
    if model.recipe.trust_labels:
        shifted = replace(shifted, vouched=np.ones(len(shifted), bool))
    ham, spam = shifted.ham_and_spam(model.labels.index(model.positive))
    verdicts = Verdicts(*choose_thresholds(ham, spam, model.recipe.max_fp_rate))
    return replace(model, verdicts=verdicts)


def with_min_probability(model: Model, held_out: HeldOut) -> Model:
    """Raise `CheckError` if no threshold gives the recipe's precision."""
    wanted = model.recipe.min_precision
    if wanted is None:
        return model
    judgement = judge(model, held_out.scores, min_probability=0.0)
    curve = CoverageCurve.of(
        judgement.probabilities.max(axis=1),
        judgement.classes == held_out.labels,
        judgement.is_answered,
        held_out.weights,
    )
    point = curve.widest_point(wanted)
    if point is None:
        raise _out_of_reach(wanted, curve)
    takes_all = point == len(curve.probabilities) - 1
    return replace(model, min_probability=0.0 if takes_all else float(curve.probabilities[point]))


def count_verdicts(model: Model, held_out: HeldOut) -> HeldOutCounts:
    judgement = judge(model, held_out.scores)
    is_right = judgement.classes == held_out.labels
    counts = HeldOutCounts(
        documents=len(held_out),
        distinct=round(held_out.weights.sum()),
        correct=int(is_right.sum()),
        answered=int(judgement.is_answered.sum()),
        answered_correctly=int(is_right[judgement.is_answered].sum()),
    )
    if model.positive is None:
        return counts
    positive = model.labels.index(model.positive)
    is_spam = held_out.labels == positive
    called_spam = np.array(judgement.verdicts) == SPAM
    scores = judgement.scores[:, positive]
    typical_spam = np.median(scores[is_spam]) if is_spam.any() else np.inf
    return replace(
        counts,
        spam=int(is_spam.sum()),
        caught=int(called_spam[is_spam].sum()),
        false_positives=int(called_spam[~is_spam].sum()),
        spamlike_ham=int(np.sum(scores[~is_spam] > typical_spam)) if typical_spam > 0 else 0,
    )


def _out_of_reach(wanted: float, curve: CoverageCurve) -> CheckError:
    best = np.floor(1000 * curve.least_precision.max(initial=0)) / 1000
    why = f"the most that can be promised is {best:.1%}"
    if not len(curve.answered):
        why = "every verdict is unsure as it is"
    elif wanted == 1:
        why = f"no number of documents proves that, and {why}"
    elif (distinct := curve.distinct.max(initial=0)) < answers_needed(wanted):
        why = (
            f"that takes {answers_needed(wanted):,} different documents even if all are right, "
            f"and with {distinct:,.0f} {why}"
        )
    return CheckError(
        f"no threshold for `{UNSURE}` gives --min-precision {100 * wanted:g}% on held-out "
        f"documents: {why}. The model was not replaced. Ask for less, or label more documents."
    )
