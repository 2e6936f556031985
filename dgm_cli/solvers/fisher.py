"""Robinson's word probabilities, combined by Fisher's method (Robinson 2003).

A word in n documents, and in shares b of the positive and g of the other ones, has the probability
f = (s·x + n·b / (b + g)) / (s + n), where x = ½ is the belief about an unseen word and s is that
belief's strength. Words with f near ½ are left out. For a document with k words left,

    H = Q(k, −Σ ln f)    S = Q(k, −Σ ln(1 − f))    I = (1 + H − S) / 2

where Q(k, m) is the chance that χ² with 2k degrees of freedom exceeds 2m, which is also the chance
that a Poisson count of mean m is below k. The score is ln(I / (1 − I)).
"""

import math
from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, check_array, require

STRENGTH = 0.0178
MIN_DEVIATION = 0.25
_LARGEST_LOG_ODDS = 50.0  # a strength of 0 makes some infinite
_TERMS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class FisherClassifier:
    log_odds: Array  # float32 (features,): ln(f / (1 − f)), or 0 for a word that is left out
    positive: int

    def scores(self, rows: Rows) -> Array:
        """The score for the positive class, and its negative for the other."""
        log_odds = self._log_odds_of(rows)
        counted = log_odds != 0
        words = rows.with_data(counted).row_sums()
        against = rows.with_data(np.logaddexp(0, -log_odds) * counted).row_sums()
        towards = rows.with_data(np.logaddexp(0, log_odds) * counted).row_sums()
        score = np.zeros(len(rows))
        judged = words > 0
        log_h, log_not_h = _log_tails(words[judged], against[judged])
        log_s, log_not_s = _log_tails(words[judged], towards[judged])
        score[judged] = np.logaddexp(log_h, log_not_s) - np.logaddexp(log_s, log_not_h)
        return np.outer(score, (-1, 1) if self.positive else (1, -1))

    def contributions(self, row: Rows, label: int) -> Array:
        """Each entry's log-odds for `label`. Their sum has the sign of that label's score."""
        return self._log_odds_of(row) * (1 if label == self.positive else -1)

    def check(self, features: int, classes: int) -> None:
        require(classes == 2 and self.positive in (0, 1), "Fisher's method needs two classes")
        check_array(self.log_odds, np.float32, features)
        require((np.abs(self.log_odds) <= _LARGEST_LOG_ODDS).all(), "a number is out of range")

    def _log_odds_of(self, rows: Rows) -> Array:
        return np.where(rows.data != 0, self.log_odds[rows.indices], 0).astype(np.float64)


def fit_fisher(
    present: Array,
    documents: Array,
    positive: int,
    strength: float = STRENGTH,
    min_deviation: float = MIN_DEVIATION,
) -> FisherClassifier:
    """`present` (2, features) counts the documents with each feature, of `documents` (2,)."""
    shares = present / np.maximum(documents, 1)[:, None]
    seen = present.sum(axis=0)
    beliefs = strength / 2 + seen * shares / np.where(seen > 0, shares.sum(axis=0), 1)
    towards, against = beliefs[positive], beliefs[1 - positive]
    with np.errstate(divide="ignore", invalid="ignore"):
        log_odds = np.clip(np.log(towards / against), -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
    counted = (seen > 0) & (np.abs(towards - against) >= 2 * min_deviation * (strength + seen))
    return FisherClassifier(np.where(counted, log_odds, 0).astype(np.float32), positive)


def _log_tails(k: Array, mean: Array) -> tuple[Array, Array]:
    """ln P(X < k) and ln P(X ≥ k) for Poisson counts X, to full precision however small.

    The tail that lies away from the mean is summed outwards from its largest term.
    """
    below = mean >= k
    first = np.where(below, k - 1, k)
    log_factorial = np.array([math.lgamma(count + 1) for count in first.tolist()])
    log_first = first * np.log(mean) - mean - log_factorial

    total, term = np.ones(len(k)), np.ones(len(k))
    unfinished = np.arange(len(k))
    steps = np.arange(_TERMS_AT_ONCE)
    while len(unfinished):
        start, rate = first[unfinished, None], mean[unfinished, None]
        downwards, upwards = np.maximum(start - steps, 0) / rate, rate / (start + steps + 1)
        ratios = np.where(below[unfinished, None], downwards, upwards)
        terms = term[unfinished, None] * np.cumprod(ratios, axis=1)
        total[unfinished] += terms.sum(axis=1)
        term[unfinished] = terms[:, -1]
        unfinished = unfinished[terms[:, -1] > 1e-17]
        steps += _TERMS_AT_ONCE

    far = log_first + np.log(total)
    near = np.log1p(-np.exp(far))
    return np.where(below, far, near), np.where(below, near, far)
