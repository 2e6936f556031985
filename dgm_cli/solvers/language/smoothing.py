"""Smoothing: how an n-gram model gives probability to what it has not seen.

Every method here is one formula. Let c(h, w) count how often the word w followed the context h,
and let h′ be h without its first word:

    p(w | h) = (c(h, w) − D(c(h, w)) + b(h) p(w | h′)) / (Σ_v [c(h, v) − D(c(h, v))] + b(h))
    b(h) = α + Σ_v E(c(h, v))

The discount D is taken off a count. The escape weight E is what a follower v adds to b(h), the
weight of the shorter context. Both depend on the n-gram's length and on the band of its count
(0, 1, 2, or more), and are 0 for a count of 0. The methods differ only in how they set them:

    textbook Dirichlet    D = E = 0
    modified Kneser-Ney   D = E, α = 0
    fitted Dirichlet      D = α = 0, with E chosen on held-out text
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array, check_array, require
from dgm_cli.solvers.language.ngrams import UNKNOWN, Ngrams, count_ngrams

BANDS = 4
# For a corpus too small to estimate discounts from: half of each band's smallest count.
_FALLBACK_DISCOUNTS = np.arange(BANDS) / 2
_HELD_OUT_SHARE = 0.1
_MAX_HELD_OUT = 50_000  # tokens: plenty for a dozen parameters
_PASSAGES = 20  # few and long, so that a text's repeated phrases are not both counted and held out


@dataclass(frozen=True, eq=False)
class Interpolation:
    """The formula's D, E and α for a model of one order."""

    discounts: Array  # (order, BANDS), unigrams first
    escapes: Array  # (order, BANDS)
    alpha: float
    by_predecessors: bool  # see `Ngrams.counts`

    def check(self, order: int) -> None:
        check_array(self.discounts, np.float64, order, BANDS)
        check_array(self.escapes, np.float64, order, BANDS)
        weights = np.append([self.discounts, self.escapes], self.alpha)
        require((np.isfinite(weights) & (weights >= 0)).all(), "a smoothing weight is not a count")
        require((self.discounts <= np.arange(BANDS)).all(), "a discount is larger than its count")

    def alpha_at(self, level: int, outcomes: int) -> float:
        """The formula's α. At the unigrams it is added once for each outcome."""
        return self.alpha * (1 if level else outcomes)


class ContextCounts(NamedTuple):
    """The counts of one n-gram length, for each token w of a stream and its context h."""

    seen: Array  # c(h, w)
    total: Array  # Σ_v c(h, v)
    followers: Array  # (tokens, BANDS): how many v have c(h, v) in each band


def band_of(counts: Array) -> Array:
    return counts.clip(0, BANDS - 1)


def context_counts(ngrams: Ngrams, counts: list[Array], stream: Array) -> Iterator[ContextCounts]:
    """The counts for each n-gram length, unigrams first. Reads only the stream's contexts."""
    located = zip(counts, ngrams.locate(stream), strict=False)
    for length, (table_counts, (contexts, numbers)) in enumerate(located, 1):
        distinct, which = np.unique(contexts, return_inverse=True)
        offsets, places = ngrams.follower_spans(length, distinct)
        owners = np.repeat(np.arange(len(distinct)), np.diff(offsets))
        follower_counts = table_counts[places]
        totals = np.bincount(owners, follower_counts, len(distinct))
        cells = owners * BANDS + band_of(follower_counts)
        followers = np.bincount(cells, minlength=len(distinct) * BANDS)

        seen = np.zeros(len(stream), np.int32)
        found = numbers != UNKNOWN
        seen[found] = table_counts[numbers[found]]
        yield ContextCounts(seen, totals[which], followers.reshape(-1, BANDS).astype(float)[which])


def textbook_dirichlet(order: int, alpha: float) -> Interpolation:
    """MacKay and Peto (1995): the shorter context's prediction is the mean of the prior."""
    zeros = np.zeros((order, BANDS))
    return Interpolation(zeros, zeros, alpha, by_predecessors=False)


def kneser_ney(ngrams: Ngrams, order: int) -> Interpolation:
    """Interpolated modified Kneser-Ney, by Chen and Goodman (1998)."""
    discounts = np.array([_discounts(counts) for counts in ngrams.counts(order, True)])
    return Interpolation(discounts, discounts, 0.0, by_predecessors=True)


def _discounts(counts: Array) -> Array:
    """D(k) = k − (k + 1) Y n(k + 1) / n(k), where n(k) n-grams have the count k."""
    n = np.bincount(counts[counts <= BANDS], minlength=BANDS + 1)
    if not n[1:].all():
        return _FALLBACK_DISCOUNTS
    y = n[1] / (n[1] + 2 * n[2])
    k = np.arange(1, BANDS)
    discounts = k - (k + 1) * y * n[k + 1] / n[k]
    return np.append(0.0, discounts) if (discounts > 0).all() else _FALLBACK_DISCOUNTS


def fitted_dirichlets(stream: Array, outcomes: int, order: int) -> Iterator[Interpolation]:
    """For orders 2 to `order`, the escape weights that best predict held-out passages.

    A context that many different words have followed is likely to be followed by a new one, the
    more so if each was seen only once. The fitted weights say by how much.
    """
    held_out = _passages(len(stream))
    ngrams = count_ngrams(stream[~held_out], outcomes, order)
    for length in range(2, order + 1):
        levels = list(context_counts(ngrams, ngrams.counts(length, True), stream[held_out]))
        escapes = _best_escapes(levels, outcomes)
        yield Interpolation(np.zeros_like(escapes), escapes, 0.0, by_predecessors=True)


def _passages(tokens: int) -> Array:
    """A mask of the tokens to hold out, in evenly spaced passages."""
    length = int(min(tokens * _HELD_OUT_SHARE, _MAX_HELD_OUT)) // _PASSAGES
    mask = np.zeros(tokens, bool)
    for passage in np.array_split(mask, _PASSAGES):
        passage[:length] = True
    return mask


def _best_escapes(levels: list[ContextCounts], outcomes: int) -> Array:
    from scipy.optimize import minimize

    start = np.zeros(len(levels) * (BANDS - 1))
    best = minimize(_cost, start, (levels, outcomes), method="L-BFGS-B", jac=True, tol=1e-7)
    return _escapes_from_logs(best.x)


def _escapes_from_logs(logarithms: Array) -> Array:
    return np.insert(np.exp(logarithms).reshape(-1, BANDS - 1), 0, 0.0, axis=1)


def _cost(logarithms: Array, levels: list[ContextCounts], outcomes: int) -> tuple[float, Array]:
    """The negative log posterior of the log escape weights, per token, and its gradient.

    Their prior is the standard normal, so with little text every weight stays near 1, which is
    Witten-Bell smoothing.
    """
    escapes = _escapes_from_logs(logarithms)
    p = np.full(len(levels[0].seen), 1 / outcomes)
    slopes = []
    for (seen, total, followers), escape in zip(levels, escapes, strict=True):
        strength = np.where(total > 0, followers @ escape, 1.0)  # an unseen context passes p on
        mass = total + strength
        shorter, p = p, (seen + strength * p) / mass
        slopes.append(((shorter - p) / mass, strength / mass))

    # The chain rule, from the longest context down to the unigrams.
    gradient = np.empty_like(escapes)
    cost_by_p = -1 / p
    for level in reversed(range(len(levels))):
        p_by_strength, p_by_shorter = slopes[level]
        gradient[level] = (cost_by_p * p_by_strength) @ levels[level].followers * escapes[level]
        cost_by_p *= p_by_shorter

    tokens = max(len(p), 1)
    cost = logarithms @ logarithms / 2 - np.log(p).sum()
    return cost / tokens, (logarithms + gradient[:, 1:].ravel()) / tokens
