"""Each label's probability of applying, for a model of several labels a document.

Most labels have too few held-out documents for a curve of their own, so all share one logistic
regression. For label l with score s,

    log odds = f(s) + a · t + cₗ (b + d · s),

where t is the document's top score and cₗ = log(l's documents / the mean label's). f is piecewise
linear, since scores are not log odds: an SVM puts nearly all the labels that do not apply close
to −1. In the other terms, s and t are clipped to the range of f's knots.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dgm_cli.arrays.types import Array, require

# f bends at the scores that so many (document, label) pairs reach, for each one that is true.
_KNOT_RANKS = (8.0, 2.5, 1.2, 0.7)
_TRUE_PAIRS_A_WEIGHT = 15  # with fewer, a simpler curve is fitted
_MOST_EASY_PAIRS = 10_000  # of those below the first knot; the rest are stood for by a sample
_RIDGE = 1e-3
_STEPS = 50
_LARGEST = 1e30


@dataclass(frozen=True)
class LabelCalibration:
    """Without knots, the log odds are `weights[0] + weights[1] · s`."""

    weights: tuple[float, ...]  # of `_terms`
    knots: tuple[float, ...] = ()
    commonness: tuple[float, ...] = ()  # c of each label; none, for a curve without a, b and d

    def check(self, labels: int) -> None:
        terms = 2 + len(self.knots) + 3 * bool(self.commonness)
        fits = len(self.commonness) in (0, labels * bool(self.knots)) and len(self.weights) == terms
        require(fits, "its calibration does not fit its labels")
        numbers = np.array([*self.weights, *self.knots, *self.commonness])
        require((np.abs(numbers) < _LARGEST).all(), "its calibration is out of range")

    def log_odds(self, scores: Array) -> Array:
        """Both are (documents, labels)."""
        terms = self._terms(scores, scores.max(axis=1, keepdims=True), np.arange(scores.shape[1]))
        odds = np.zeros(scores.shape)
        for weight, term in zip(self.weights, terms, strict=True):
            odds += weight * term
        return odds

    def _terms(self, scores: Array, tops: Array, labels: Array) -> Iterator[Array]:
        """What the weights multiply. A knot's weight is the change of slope there."""
        yield np.ones(1)
        yield scores
        yield from (np.maximum(scores - knot, 0) for knot in self.knots)
        if self.commonness:
            commonness, span = np.array(self.commonness)[labels], (self.knots[0], self.knots[-1])
            yield from (tops.clip(*span), commonness, commonness * scores.clip(*span))

    @property
    def _rises(self) -> bool:
        """Whether a higher score means a higher probability, for every label and score."""
        slopes = np.cumsum(self.weights[1 : 2 + len(self.knots)])
        if self.commonness:
            slopes[1:-1] += (self.weights[-1] * np.array(self.commonness)).min()
        return bool((slopes > 0).all())


UNCALIBRATED = LabelCalibration((0.0, 1.0))  # the scores are taken for log odds


def fit_label_calibration(scores: Array, truths: Array, sizes: Array) -> LabelCalibration | None:
    """The richest curve that these held-out scores can support; None if they support none.

    `truths` is a mask like `scores`, and `sizes` has each label's number of training documents.
    """
    true_pairs = int(truths.sum())
    if not 0 < true_pairs < truths.size:
        return None
    ranks = np.minimum(np.array(_KNOT_RANKS) * true_pairs / truths.size, 0.9)
    knots = tuple(np.unique(np.quantile(scores, 1 - ranks)).tolist())
    commonness = tuple(np.log(sizes.clip(1) / sizes.clip(1).mean()).tolist())
    rows, labels, weights = _sample_of_pairs(truths | (scores > knots[0]))
    pairs = scores[rows, labels], scores.max(axis=1)[rows], labels
    # As in Platt (1999), the targets allow for one more mistake on each side.
    bounds = 1 - 1 / (true_pairs + 2), 1 / (truths.size - true_pairs + 2)
    targets = np.where(truths[rows, labels], *bounds)
    for shape in ((knots, commonness), (knots, ()), ((), ())):
        curve = LabelCalibration((), *shape)
        terms = np.column_stack(np.broadcast_arrays(*curve._terms(*pairs)))
        if curve.knots and true_pairs < _TRUE_PAIRS_A_WEIGHT * terms.shape[1]:
            continue
        found = _logistic_weights(terms, targets, weights)
        # The last digits depend on the number of BLAS's threads, and a model's bytes must not.
        curve = replace(curve, weights=tuple(float(f"{weight:.6g}") for weight in found))
        if curve._rises:
            return curve
    return None


def sigmoid(log_odds: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def _sample_of_pairs(is_needed: Array) -> tuple[Array, Array, Array]:
    """The rows and columns of the needed pairs and of some others, and how many each stands for."""
    needed, others = np.flatnonzero(is_needed), np.flatnonzero(~is_needed)
    some = np.random.default_rng(0).choice(others, min(len(others), _MOST_EASY_PAIRS), False)
    weights = np.repeat([1, len(others) / max(len(some), 1)], [len(needed), len(some)])
    rows, columns = np.divmod(np.append(needed, some), is_needed.shape[1])
    return rows, columns, weights


def _logistic_weights(terms: Array, targets: Array, weights: Array) -> Array:
    """Newton's method, halving a step that overshoots. The terms are scaled for the ridge."""
    sizes = np.sqrt((terms**2).mean(axis=0)).clip(1e-12)
    terms = terms / sizes

    def loss(w: Array) -> float:
        odds = terms @ w
        return float(weights @ (np.logaddexp(0, odds) - targets * odds) + _RIDGE * w @ w / 2)

    w, share = np.zeros(terms.shape[1]), np.average(targets, weights=weights)
    w[0] = np.log(share / (1 - share))
    least = loss(w)
    for _ in range(_STEPS):
        p = sigmoid(terms @ w)
        hessian = (terms.T * (weights * p * (1 - p))) @ terms + _RIDGE * np.eye(len(w))
        step = np.linalg.solve(hessian, terms.T @ (weights * (p - targets)) + _RIDGE * w)
        while (reached := loss(w - step)) > least:
            step /= 2
        w, gain, least = w - step, least - reached, reached
        if gain < 1e-6 * least:
            break
    return np.asarray(w / sizes)
