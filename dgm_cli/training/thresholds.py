"""The scores at which a spam model says `spam` and `ham`, from a budget of false positives.

A score is the spam class's less the other's, so the model's own boundary is 0.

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
from dgm_cli.training.mixture import Folder, fit_tail

SPAM_FOLDS = 10
LARGEST_SCORE = 1e30  # stands in for the infinite scores of an unsmoothed model
NEVER_SPAM = 2 * LARGEST_SCORE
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


def choose_thresholds(ham: Folder, spam: Folder, max_fp_rate: float) -> tuple[float, float]:
    """The lowest score that is spam, and the lowest that is not ham.

    Nothing is spam unless spam outscores good mail.
    """
    tail = fit_tail(ham, spam, _TAIL_PER_BUDGET * max_fp_rate)
    if tail is None:
        return NEVER_SPAM, 0.0
    surely_ham = replace(ham, weights=ham.weights * (1 - tail.doubts))
    floor = max(_margin(ham, spam, max_fp_rate), _counted_floor(surely_ham, max_fp_rate))
    spam_from = max(tail.score_at(max_fp_rate), math.nextafter(floor, math.inf))

    most_ham = math.nextafter(float(surely_ham.quantile(1 - _UNSURE_HAM)), math.inf)
    return spam_from, min(max(float(spam.quantile(_MISSED_SPAM)), most_ham), 0.0)


def ham_needed(max_fp_rate: float) -> int:
    """How many good mails must all pass before counting alone can vouch for the rate."""
    return math.ceil(math.log1p(-_CONFIDENCE) / math.log1p(-max(max_fp_rate, _LEAST_RATE)))


def _margin(ham: Folder, spam: Folder, max_fp_rate: float) -> float:
    """A third of the way from 0 to plain spam, and more if the inbox is small.

    A small inbox lacks whole kinds of good mail, so with under 38 only a quarter of spam is caught.
    A larger budget than the usual one narrows the margin.
    """
    share = _LEAST_MARGIN + _SMALL_INBOX / ham.size
    share *= math.sqrt(_USUAL_RATE / max(max_fp_rate, _USUAL_RATE))
    return min(share, 1.0) * max(float(spam.quantile(_PLAIN_SPAM)), 0.0)


def _counted_floor(ham: Folder, max_fp_rate: float) -> float:
    """Few enough held-out good mails must be above the threshold to vouch for the rate.

    A count of a few is too noisy for that, so it need only be within chance of the budget.
    Where the budget is 0.4, 3 or 30 mails, this allows 1, 4 or 22.
    """
    expected = max_fp_rate * ham.size
    error = math.sqrt(expected)
    vouching = expected - NormalDist().inv_cdf(_CONFIDENCE) * error
    allowed = max(vouching, min(expected + 2 * error, _FEW))
    order = np.argsort(-ham.scores)
    too_many: Array = np.cumsum(ham.weights[order]) > allowed
    return float(ham.scores[order][too_many].max(initial=-math.inf))
