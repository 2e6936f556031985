"""The thresholds that turn a model's scores into verdicts, set from held-out scores.

`--min-precision` gives any model a least probability, below which it says `unsure`.

A spam model has two thresholds, from its budget of false positives. They bound the spam class's
score less the other's, so the classifier's own boundary is 0.

The spam threshold is the score that `max_fp_rate` of new good mail is expected to reach, by the
tail that `mixture.py` fits to held-out scores. It keeps a margin above 0 for kinds of good mail
that have not been seen, and it never contradicts the mail that was counted.

The ham threshold leaves 1% of spam below it. It is raised, if need be, until only 2% of good mail
is above it, and is never above 0.
"""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.errors import CheckError
from dgm_cli.labels import SPAM, UNSURE
from dgm_cli.metrics import CoverageCurve, answers_needed
from dgm_cli.model.decisions import decide
from dgm_cli.model.model import HeldOutCounts, Model, SpamThresholds
from dgm_cli.training.held_out import HeldOut
from dgm_cli.training.mixture import LARGEST_SCORE, FolderScores, fit_tail

NOTHING_IS_SPAM = SpamThresholds(spam_from=2 * LARGEST_SCORE, ham_below=0.0)
_CONFIDENCE = 0.9
_FEW = 4  # good mails
_LEAST_RATE = 1e-300
_TAIL_PER_BUDGET = 3  # the fitted tail must reach well below the threshold
_PLAIN_SPAM = 0.75  # the quantile of the spam's scores
_LEAST_MARGIN = 1 / 3
_SMALL_INBOX = 25  # good mails
_USUAL_RATE = 0.001
_MISSED_SPAM = 0.01
_UNSURE_HAM = 0.02


def with_spam_thresholds(model: Model, held_out: HeldOut) -> Model:
    """Here and below, `held_out` has raw scores."""
    if model.positive is None:
        return model
    shifted = held_out.shifted(model.calibration)
    if model.recipe.trust_labels:
        shifted = replace(shifted, confirmed=np.ones(len(shifted), bool))
    ham, spam = shifted.ham_and_spam(model.labels.index(model.positive))
    return replace(model, verdicts=choose_thresholds(ham, spam, model.recipe.max_fp_rate))


def choose_thresholds(ham: FolderScores, spam: FolderScores, max_fp_rate: float) -> SpamThresholds:
    """Nothing is spam unless spam outscores good mail."""
    tail = fit_tail(ham, spam, _TAIL_PER_BUDGET * max_fp_rate)
    if tail is None:
        return NOTHING_IS_SPAM
    surely_ham = replace(ham, weights=ham.weights * (1 - tail.doubts))
    floor = max(_margin(ham, spam, max_fp_rate), _counted_floor(surely_ham, max_fp_rate))
    spam_from = max(tail.score_at(max_fp_rate), math.nextafter(floor, math.inf))

    most_ham = math.nextafter(float(surely_ham.quantile(1 - _UNSURE_HAM)), math.inf)
    ham_below = min(max(float(spam.quantile(_MISSED_SPAM)), most_ham), 0.0)
    return SpamThresholds(spam_from, ham_below)


def ham_needed(max_fp_rate: float) -> int:
    """How many good mails must all pass before counting alone can prove the rate."""
    return math.ceil(math.log1p(-_CONFIDENCE) / math.log1p(-max(max_fp_rate, _LEAST_RATE)))


def _margin(ham: FolderScores, spam: FolderScores, max_fp_rate: float) -> float:
    """A third of the way from 0 to plain spam, and more if the inbox is small.

    A small inbox lacks whole kinds of good mail, so with under 38 only a quarter of spam is caught.
    A larger budget than the usual one narrows the margin.
    """
    share = _LEAST_MARGIN + _SMALL_INBOX / ham.size
    share *= math.sqrt(_USUAL_RATE / max(max_fp_rate, _USUAL_RATE))
    return min(share, 1.0) * max(float(spam.quantile(_PLAIN_SPAM)), 0.0)


def _counted_floor(ham: FolderScores, max_fp_rate: float) -> float:
    """Few enough held-out good mails must be above the threshold to prove the rate.

    A count of a few is too noisy for that, so it need only be within chance of the budget.
    Where the budget is 0.4, 3 or 30 mails, this allows 1, 4 or 22.
    """
    expected = max_fp_rate * ham.size
    error = math.sqrt(expected)
    proving = expected - NormalDist().inv_cdf(_CONFIDENCE) * error
    allowed = max(proving, min(expected + 2 * error, _FEW))
    order = np.argsort(-ham.scores)
    too_many: Array = np.cumsum(ham.weights[order]) > allowed
    return float(ham.scores[order][too_many].max(initial=-math.inf))


def with_min_probability(model: Model, held_out: HeldOut) -> Model:
    """Raise `CheckError` if no threshold gives the recipe's precision."""
    wanted = model.recipe.min_precision
    if wanted is None:
        return model
    curve = CoverageCurve.of(*_outcomes(model, held_out, 0.0), held_out.weights)
    point = curve.widest_point(wanted)
    if point is None:
        raise _out_of_reach(wanted, curve)
    takes_all = point == len(curve.probabilities) - 1
    return replace(model, min_probability=0.0 if takes_all else float(curve.probabilities[point]))


def count_verdicts(model: Model, held_out: HeldOut) -> HeldOutCounts:
    _, is_right, is_answered = _outcomes(model, held_out, model.min_probability or 0.0)
    counts = HeldOutCounts(
        documents=len(held_out),
        distinct=round(held_out.weights.sum()),
        correct=int(is_right.sum()),
        answered=int(is_answered.sum()),
        answered_correctly=int(is_right[is_answered].sum()),
    )
    if model.positive is None:
        return counts
    decisions, positive = decide(model, held_out.scores), model.labels.index(model.positive)
    is_spam = held_out.labels == positive
    called_spam = np.array(decisions.verdicts) == SPAM
    scores = decisions.scores[:, positive]
    typical_spam = np.median(scores[is_spam]) if is_spam.any() else np.inf
    return replace(
        counts,
        spam=int(is_spam.sum()),
        caught=int(called_spam[is_spam].sum()),
        false_positives=int(called_spam[~is_spam].sum()),
        spamlike_ham=int(np.sum(scores[~is_spam] > typical_spam)) if typical_spam > 0 else 0,
    )


def _outcomes(model: Model, held_out: HeldOut, least: float) -> tuple[Array, Array, Array]:
    """The likeliest label's probability, whether it is right, and whether it gets a verdict."""
    if held_out.is_sampled:
        sample = held_out.shifted(model.calibration).sample
        confidences = model.calibration.probabilities(sample.scores, sample.counts).max(axis=1)
        return confidences, sample.best_classes == held_out.labels, confidences >= least
    decisions = decide(model, held_out.scores, least)
    is_right = decisions.classes == held_out.labels
    return decisions.probabilities.max(axis=1), is_right, decisions.is_answered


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
