"""The Dirichlet-multinomial: outcomes counted N_k times under a prior Dir(α) have Dir(α + N).

Outcomes lie along the last axis; α is one number, or one for each outcome.
"""

import math
from typing import TypeVar

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.choices import Estimate
from dgm_cli.errors import UsageError

Alpha = TypeVar("Alpha", float, Array)

_LARGEST = 1e9  # far above this, sums overflow and Beta quantiles come out as NaN
# The evidence of a tiny sample can rise for ever in either direction.
_FITTED_RANGE = (1e-6, 1e4)
_BISECTIONS = 48


def pseudo_counts(alpha: Alpha, estimate: Estimate) -> Alpha:
    """What an estimate adds to each count: α for the mean, α − 1 for the mode, else nothing."""
    values = np.atleast_1d(alpha)
    wrong = values[~(np.isfinite(values) & (values >= 0))]
    if len(wrong):
        raise UsageError(f"--alpha cannot be {wrong[0]:g}. Give a finite number, 0 or more.")
    if (values > _LARGEST).any():
        raise UsageError(f"--alpha {values.max():g} is too large. Give at most {_LARGEST:g}.")
    if estimate == Estimate.MEAN:
        return alpha
    if estimate == Estimate.MLE:
        return alpha * 0.0
    if (values < 1).any():
        raise UsageError(
            f"--estimate map needs --alpha of at least 1, not {values.min():g}: below 1 the "
            "posterior has no mode. Raise --alpha, or use --estimate mean."
        )
    return alpha - 1.0


def estimate_probabilities(counts: Array, alpha: float | Array, estimate: Estimate) -> Array:
    """Each outcome's probability. With neither counts nor pseudo-counts, all are equally likely."""
    weights = counts + pseudo_counts(np.asarray(alpha, np.float64), estimate).reshape(-1)
    totals = weights.sum(axis=-1, keepdims=True)
    probabilities = np.full(weights.shape, 1 / max(weights.shape[-1], 1))
    np.divide(weights, totals, out=probabilities, where=totals > 0)
    return probabilities


def credible_interval(weights: Array, total: float, mass: float) -> tuple[Array, Array]:
    """The central intervals that hold `mass` of some outcomes' posteriors.

    `weights` are their N_k + α_k and `total` is N + α₀, so a marginal is Beta(w, total − w).
    """
    from scipy.special import betaincinv

    rest = total - weights
    tail = (1 - mass) / 2
    # With no weight on one of its sides, a Beta is a point at the other end.
    spread = (weights > 0) & (rest > 0)
    point = (weights > 0).astype(np.float64)
    low, high = (np.where(spread, betaincinv(weights, rest, q), point) for q in (tail, 1 - tail))
    return low, high


def fit_alpha(counts: Rows | Array) -> float:
    """The one α under which counts of shape (groups, outcomes) are likeliest.

    Each group draws its own distribution from the symmetric Dir(α), so the log evidence is
    Σ_g [ln Γ(Kα) − ln Γ(N_g + Kα) + Σ_k (ln Γ(N_gk + α) − ln Γ(α))]. A zero count adds nothing,
    and equal counts add the same, so only the distinct counts are visited.
    """
    from scipy.special import digamma

    rows = counts if isinstance(counts, Rows) else Rows.from_dense(np.atleast_2d(counts))
    totals = rows.row_sums()
    if rows.width < 2 or np.isin(totals, (0, 1)).all():
        return 1.0  # every α explains such counts equally well
    distinct, repeats = np.unique(rows.data, return_counts=True)
    distinct = distinct.astype(np.float64)

    def evidence_rises_at(alpha: float) -> bool:
        mass = rows.width * alpha
        gain = repeats @ (digamma(distinct + alpha) - digamma(alpha))
        return bool(gain > rows.width * (digamma(totals + mass) - digamma(mass)).sum())

    low, high = _FITTED_RANGE
    for _ in range(_BISECTIONS):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if evidence_rises_at(middle) else (low, middle)
    return math.sqrt(low * high)
