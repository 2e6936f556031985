"""The scores at which a spam model says `spam` and `ham`, from a budget of false positives.

A score is the spam class's less the other's, so the model's own boundary is 0. The scores must be
out of fold: ten stratified random folds, with the whole recipe refitted in each.

Sort the n good mails by score, x₁ ≥ x₂ ≥ … Whatever their distribution, the share U_k of new good
mail above x_k is Beta(k, n − k + 1) distributed. The one assumption is that the tail is no heavier
than an exponential one, in which the gaps i·(x_i − x_{i+1}) are independent with a common mean σ.
The top two gaps are narrowed to twice the mean of the rest at most, so that a couple of mislabelled
mails cannot set the spam threshold. That is the mean of two bounds, each with 90% confidence:

- From the top: x_k, for the largest k whose U_k is within the budget; if there is none, x₁ extended
  along the tail. This hardly needs the assumption, but it hangs on one mail.
- From deep in the tail: x_m + c·σ, where m is 70 (n/4 at most) and σ the mean gap above x_m: peaks
  over a threshold. This is steady, but leans on the assumption. It is not needed once k ≥ m.

If there is too little good mail for even U₁ to meet the budget, no rate is promised, and a new
filter should still catch its plainest spam. So the threshold comes down until it catches half the
spam (a quarter, with 20 good mails), but stays above x₃ (x₂ under 200 good mails, x₁ under 100).

In any case it is above 0, and at least halfway from 0 to the 5th percentile of spam: room that
costs little spam is kept for good mail of kinds not yet seen.

The ham threshold leaves 1% of spam below it. It is raised, if need be, until only 2% of good mail
is above it, and is never above 0.
"""

import math
from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.errors import UsageError

SPAM_FOLDS = 10
CONFIDENCE = 0.9
_DEEP_RANK = 70
_TAIL_SHARE = 0.25  # of the good mail at most; the rest says nothing about the tail
_SHORTEST_TAIL = 20
_MISLABELLED = 2  # good mails at most, and no more than one in a hundred
_WIDEST_GAP = 2.0  # times the mean, below a mail that may be mislabelled
_HAM_TO_CATCH_HALF = 80
_MISSED_SPAM = 0.01
_UNSURE_HAM = 0.02
_LARGEST_SCORE = 1e30  # stands in for the infinite scores of an unsmoothed model
_LEAST_RATE = 1e-300


@dataclass(frozen=True)
class Thresholds:
    spam: float  # this score or more is spam
    ham: float  # less than this is ham; what lies between is unsure
    supported: bool  # whether there was enough good mail to vouch for the rate


def choose_thresholds(ham: Array, spam: Array, max_fp_rate: float) -> Thresholds:
    """From the out-of-fold scores of good mail and of spam. Without both, nothing is spam."""
    supported = len(ham) >= ham_needed(max_fp_rate)
    if not len(ham) or not len(spam):
        return Thresholds(_LARGEST_SCORE, 0.0, supported=False)
    ham, spam = (
        np.clip(np.asarray(scores, np.float64), -_LARGEST_SCORE, _LARGEST_SCORE)
        for scores in (ham, spam)
    )
    ranked = np.sort(ham)[::-1]
    doubted = min(_MISLABELLED, len(ham) // 100)
    caught = 0.5 * min(1.0, math.sqrt(len(ham) / _HAM_TO_CATCH_HALF))
    missed, weak, plain = np.quantile(spam, [_MISSED_SPAM, 0.05, 1 - caught]).tolist()

    upper = _upper_bound(ranked, doubted, max(max_fp_rate, _LEAST_RATE))
    if not supported:
        upper = max(min(upper, plain), _just_above(ranked[doubted]))
    upper = max(upper, _just_above(0.0), weak / 2)
    lower = max(missed, _just_above(float(np.quantile(ham, 1 - _UNSURE_HAM))))
    return Thresholds(upper, min(lower, 0.0), supported)


def ham_needed(max_fp_rate: float) -> int:
    """How many good mails must all pass before the rate can be vouched for."""
    if not 0 < max_fp_rate < 1:
        raise UsageError(
            f"--max-fp-rate is {max_fp_rate:g}. Give a share above 0 and below 1, such as 0.001."
        )
    return math.ceil(math.log1p(-CONFIDENCE) / math.log1p(-max(max_fp_rate, _LEAST_RATE)))


def _upper_bound(ranked: Array, doubted: int, rate: float) -> float:
    """A score that no more than `rate` of new good mail exceeds, with `CONFIDENCE`."""
    count = len(ranked)
    rank, share_above = _top_rank(count, rate)
    deep = min(_DEEP_RANK, int(count * _TAIL_SHARE))
    if deep < max(rank + 1, _SHORTEST_TAIL):
        return _just_above(ranked[rank - 1]) if share_above <= rate else _LARGEST_SCORE
    ranks = np.arange(1, deep)
    gaps = ranks * (ranked[ranks - 1] - ranked[ranks])
    gaps[:doubted] = np.minimum(gaps[:doubted], _WIDEST_GAP * gaps[doubted:].mean())
    scale = gaps.mean()
    from_top = (gaps / ranks)[rank - 1 :].sum() + scale * max(0.0, math.log(share_above / rate))
    from_deep = scale * _scales_above(count, deep, rate)
    return _just_above(ranked[deep - 1] + (from_top + from_deep) / 2)


def _top_rank(count: int, rate: float) -> tuple[int, float]:
    """k, and the bound on U_k."""
    from scipy.special import betaincinv

    ranks = np.arange(1, math.ceil(count * rate) + 1)
    shares = betaincinv(ranks, count - ranks + 1, CONFIDENCE)
    chosen = max(int(np.searchsorted(shares, rate, side="right")) - 1, 0)
    return int(ranks[chosen]), float(shares[chosen])


def _scales_above(count: int, rank: int, rate: float) -> float:
    """c. The share above x_m + c·σ is U_m·exp(−c·G), where G, σ over its true value, is gamma."""
    from scipy.special import betaincinv, gammaincinv

    levels = np.linspace(0.005, 0.995, 100)
    shares = betaincinv(rank, count - rank + 1, levels)
    errors = gammaincinv(rank - 1, levels) / (rank - 1)
    return float(np.quantile(np.log(shares / rate)[:, None] / errors, CONFIDENCE))


def _just_above(score: float) -> float:
    return math.nextafter(score, math.inf)
