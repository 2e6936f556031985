"""The soft-margin linear SVM, one class against the rest.

Each machine minimises  ½ Σⱼ wⱼ²/mⱼ + Σᵢ Cᵢ max(0, 1 − yᵢ w·xᵢ)ᵖ,  p = 1 or 2. The bias is a feature
that is 1 in every row, as in LIBLINEAR, and the metric m is 1 in the textbook machine; any other m
is the same as scaling feature j by √mⱼ.

The method is dual coordinate descent with shrinking (Hsieh et al. 2008): w = m ∘ Σᵢ αᵢyᵢxᵢ with
0 ≤ αᵢ ≤ Uᵢ, where the hinge has U = C and ridge D = 0, and its square U = ∞ and D = 1/2C. It stops
when the duality gap, which bounds how far the objective is from its least, is within `tolerance`
of the objective.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.kernels.descent import LANES, sweep
from dgm_cli.solvers.classifier import SvmFit
from dgm_cli.solvers.linear import Linear
from dgm_cli.solvers.targets import Targets, against_the_rest, members
from dgm_cli.solvers.threads import Progress, run_in_threads

_MOST_PASSES = 1_000  # counted in rows visited, so that a shrunken sweep counts for little
_FEWEST_VISITS = 5_000_000
_PROGRESS = 0.05  # the free rows have settled when their gap is this share of the last whole one
_ROUND = 10  # or after this many passes' worth of visits
_SWEEP_COST = 200  # visits; what a sweep costs even if it is empty


@dataclass(frozen=True)
class Objective:
    cost: float
    squared_hinge: bool
    tolerance: float = 1e-3
    bias_metric: float = 1.0


def fit_linear_svm(
    rows: Rows,
    targets: Targets,
    classes: int,
    objective: Objective,
    *,
    row_weights: Array | None = None,
    metric_of: Callable[[int], Array] | None = None,
    negligible: float = 0.0,
    seed: int = 0,
    jobs: int = 1,
    advance: Callable[[float], None] = lambda _: None,
) -> SvmFit:
    """Weights up to `negligible` in size are dropped."""
    costs = objective.cost * (np.ones(len(rows)) if row_weights is None else row_weights)

    def fit(batch: range, progress: Progress) -> list[_Plane]:
        # A short batch repeats its last class, to fill the lanes.
        lanes = np.array(batch).take(range(LANES if len(batch) > 1 else 1), mode="clip")
        weights_and_metric = np.zeros((rows.width + 1, 2, len(lanes)), np.float32)
        metric = weights_and_metric[:, 1]
        metric[:-1], metric[-1] = 1, objective.bias_metric
        if metric_of:
            for lane, label in enumerate(lanes.tolist()):
                metric[:-1, lane] = metric_of(label)
        signs = np.where(np.column_stack(list(map(has_label, lanes.tolist()))), 1.0, -1.0)
        machines = _Machines(rows, signs, costs, objective, weights_and_metric)
        converged = machines.solve(np.random.default_rng([seed, batch.start]), progress)
        return [machines.plane(lane, negligible, converged) for lane in range(len(batch))]

    has_label, wanted = members(targets), against_the_rest(targets, classes)
    batches = [wanted[start : start + LANES] for start in range(0, len(wanted), LANES)]
    planes = list(chain.from_iterable(run_in_threads(fit, batches, jobs, advance)))
    weights, biases, margins, supports, converged = zip(*planes, strict=True)
    linear = Linear(Rows.stack(weights).transposed(), np.zeros(len(planes)), np.array(biases))
    return SvmFit(linear, all(converged), np.unique(np.concatenate(supports)), np.array(margins))


class _Plane(NamedTuple):
    weights: Rows  # one row
    bias: float
    margin: float
    support: Array
    converged: bool


class _Machines:
    """Some machines on the same rows. An array has a column, or lane, for each machine."""

    def __init__(
        self, rows: Rows, signs: Array, costs: Array, objective: Objective, weights: Array
    ) -> None:
        self._matrix = rows.indptr, rows.indices, rows.data
        self._signs, self._costs, self._objective, self._weights = signs, costs, objective, weights
        self._bounds = np.full(len(rows), np.inf) if objective.squared_hinge else costs
        self._ridges = 0.5 / costs if objective.squared_hinge else np.zeros(len(rows))
        self._alphas, self._curvatures, self._gradients = np.zeros((3, *signs.shape))

    def solve(self, random: np.random.Generator, progress: Progress) -> bool:
        """Sweep all rows; then only those that are free to move, until they settle; and again."""
        active = everything = np.arange(len(self._alphas))
        visits_left = max(_MOST_PASSES * len(active), _FEWEST_VISITS)
        settled_at, visits_in_round = np.zeros(1), 0
        while visits_left > 0:
            before = self._alphas[active]
            state = self._bounds, self._ridges, self._signs, self._alphas, self._curvatures
            order = random.permutation(active)
            sweep(*self._matrix, *state, self._weights, order, self._gradients)
            visits_left -= len(active) + _SWEEP_COST
            gaps = self._gaps(active, before)
            totals = gaps.sum(axis=0)
            if len(active) == len(everything):
                allowed = self._objective.tolerance * self._duals(before)
                if (totals <= allowed).all():
                    return True
                settled_at, visits_in_round = np.maximum(totals * _PROGRESS, allowed / 3), 0
            visits_in_round += len(active)
            is_settled = (totals <= settled_at).all() or visits_in_round > _ROUND * len(everything)
            active = everything if is_settled else active[self._may_move(active, gaps)]
            progress(0.0)
        return False

    def plane(self, lane: int, negligible: float, converged: bool) -> _Plane:
        weights, bias = self._weights[:-1, 0, lane].copy(), float(self._weights[-1, 0, lane])
        kept = np.flatnonzero(np.abs(weights) > negligible)
        row = Rows(np.array([0, len(kept)]), kept.astype(np.int32), weights[kept], len(weights))
        length = float(np.einsum("j,j", row.data, row.data, dtype=np.float64)) ** 0.5
        support = np.flatnonzero(self._alphas[:, lane])
        return _Plane(row, bias, 1 / length if length else 0.0, support, converged)

    def _may_move(self, rows: Array, gaps: Array) -> Array:
        alphas = self._alphas[rows]
        is_free = (gaps > 0) | ((alphas > 0) & (alphas < self._bounds[rows, None]))
        return np.asarray(is_free.any(axis=1))

    def _gaps(self, rows: Array, alphas: Array) -> Array:
        """Each row's share of primal − dual, as it stood when the sweep came to it."""
        costs = self._costs[rows, None]
        excess = self._gradients[rows] - self._ridges[rows, None] * alphas  # y f − 1
        if self._objective.squared_hinge:
            losses = costs * np.minimum(excess, 0) ** 2 + alphas**2 / (4 * costs)
            return np.asarray(losses + alphas * excess)
        return np.asarray(np.where(excess < 0, alphas - costs, alphas) * excess)

    def _duals(self, alphas: Array) -> Array:
        """Each machine's dual objective. As Σ w²/m = Σ α y f, it needs no pass over features."""
        return np.asarray((alphas * (1 - self._gradients)).sum(axis=0) / 2)
