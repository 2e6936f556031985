"""Choosing the hierarchical Dirichlet's prior strengths on text that was not counted.

A context that many different words have followed is likely to be followed by a new one, the more
so if they were seen once. So each follower adds to the strength of its context's prior, by an
amount (the escape) that depends on the n-gram's length and on the band of its count.
"""

from collections.abc import Iterator

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.solvers.language.interpolation import (
    BANDS,
    Evidence,
    Interpolation,
    gather_evidence,
)
from dgm_cli.solvers.language.ngrams import count_ngrams

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 50_000  # tokens: plenty for a dozen parameters
_PASSAGES = 20  # few and long, since a text repeats itself and must not be on both sides


def fitted_dirichlets(stream: Array, outcomes: int, order: int) -> Iterator[Interpolation]:
    """The models of orders 2 to `order` that best predict a part of the stream from the rest."""
    held_out = _passages(len(stream))
    ngrams = count_ngrams(stream[~held_out], outcomes, order)
    for length in range(2, order + 1):
        evidence = list(gather_evidence(ngrams, ngrams.counts(length, True), stream[held_out]))
        escapes = _best_escapes(evidence, outcomes)
        yield Interpolation(np.zeros_like(escapes), escapes, 0.0, by_predecessors=True)


def _passages(tokens: int) -> Array:
    """A mask of evenly spaced passages."""
    length = int(min(tokens * _HELD_OUT_SHARE, _MOST_HELD_OUT)) // _PASSAGES
    mask = np.zeros(tokens, bool)
    for passage in np.array_split(mask, _PASSAGES):
        passage[:length] = True
    return mask


def _best_escapes(evidence: list[Evidence], outcomes: int) -> Array:
    from scipy.optimize import minimize

    start = np.zeros(len(evidence) * (BANDS - 1))
    best = minimize(_cost, start, (evidence, outcomes), method="L-BFGS-B", jac=True, tol=1e-7)
    return _escapes_of(best.x)


def _escapes_of(logarithms: Array) -> Array:
    return np.insert(np.exp(logarithms).reshape(-1, BANDS - 1), 0, 0.0, axis=1)


def _cost(logarithms: Array, evidence: list[Evidence], outcomes: int) -> tuple[float, Array]:
    """The negative log posterior of the log escapes, per token, and its gradient.

    Their prior is the standard normal, so with little text every escape stays near 1, which is
    Witten-Bell smoothing.
    """
    escapes = _escapes_of(logarithms)
    p = np.full(len(evidence[0].seen), 1 / outcomes)
    slopes = []
    for (seen, total, followers), escape in zip(evidence, escapes, strict=True):
        strength = np.where(total > 0, followers @ escape, 1.0)  # an unseen context passes p on
        mass = total + strength
        shorter, p = p, (seen + strength * p) / mass
        slopes.append(((shorter - p) / mass, strength / mass))

    gradient = np.empty_like(escapes)
    by_p = -1 / p
    for level in reversed(range(len(evidence))):
        p_by_strength, p_by_shorter = slopes[level]
        gradient[level] = (by_p * p_by_strength) @ evidence[level].followers * escapes[level]
        by_p *= p_by_shorter

    tokens = max(len(p), 1)
    cost = logarithms @ logarithms / 2 - np.log(p).sum()
    return cost / tokens, (logarithms + gradient[:, 1:].ravel()) / tokens
