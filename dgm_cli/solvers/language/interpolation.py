"""The one formula behind every smoothing method. With h′ the context h less its first word,

    p(w | h) = (c(h, w) − D(c(h, w)) + b(h) p(w | h′)) / (Σ_v [c(h, v) − D(c(h, v))] + b(h))
    b(h) = α + Σ_v E(c(h, v))

The discount D and the escape E tell apart counts of 0, 1, 2 and more, and are 0 for a count of 0.

    textbook Dirichlet    D = E = 0
    fitted Dirichlet      D = α = 0, with E chosen on held-out text
    modified Kneser-Ney   D = E, α = 0
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array, check_array, require
from dgm_cli.solvers.language.ngrams import UNKNOWN, Ngrams

BANDS = 4

# For a corpus too small to estimate them from: half of each band's smallest count.
_FALLBACK_DISCOUNTS = np.arange(BANDS) / 2


@dataclass(frozen=True, eq=False)
class Interpolation:
    """The parameters of a model of one order."""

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


class Evidence(NamedTuple):
    """What the n-grams of one length say about each token of a stream."""

    seen: Array  # c(h, w)
    total: Array  # Σ_v c(h, v)
    followers: Array  # (tokens, BANDS): how many v have c(h, v) in each band


def band_of(counts: Array) -> Array:
    return counts.clip(0, BANDS - 1)


def gather_evidence(ngrams: Ngrams, counts: list[Array], stream: Array) -> Iterator[Evidence]:
    """The evidence of each length in turn. Only the contexts in the stream are read."""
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
        yield Evidence(seen, totals[which], followers.reshape(-1, BANDS).astype(float)[which])


def textbook_dirichlet(order: int, alpha: float) -> Interpolation:
    """MacKay and Peto (1995): the shorter context's prediction is the mean of the prior."""
    nothing = np.zeros((order, BANDS))
    return Interpolation(nothing, nothing, alpha, by_predecessors=False)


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
