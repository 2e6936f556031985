"""Two-class linear SVMs with a soft margin, several at a time on the same rows.

Each machine minimises  ½ Σⱼ wⱼ²/mⱼ + Σᵢ Cᵢ max(0, 1 − yᵢ f(xᵢ))ᵖ,  where p is 1 or 2, and f(x) is
w·x + b₀. The rest of the bias is the weight of a feature that is 1 in every row, as in LIBLINEAR.
The textbook has b₀ = 0 and a metric m of 1; any other m is the same as scaling feature j by √mⱼ.

The method is dual coordinate descent with shrinking (Hsieh et al. 2008): w = m ∘ Σᵢ αᵢyᵢxᵢ with
0 ≤ αᵢ ≤ Uᵢ, where the hinge has U = C and ridge D = 0, and its square U = ∞ and D = 1/2C. It stops
when the duality gap, which bounds how far the objective is from its least, is within `tolerance`
of the objective.
"""

import math
from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.kernels.descent import sweep
from dgm_cli.solvers.threads import Progress

_MOST_PASSES = 1_000  # counted in rows visited, so that a shrunken sweep counts for little
_FEWEST_VISITS = 5_000_000
_PROGRESS = 0.05  # the free rows have settled when their gap is this share of the last whole one
_ROUND = 10  # or after this many passes' worth of visits
_SWEEP_COST = 200  # visits; what a sweep costs even if it is empty
_CACHE_LINE = 64  # bytes


@dataclass(frozen=True)
class Objective:
    cost: float
    squared_hinge: bool
    tolerance: float = 1e-3
    bias_metric: float = 1.0
    bias_centre: float = 0.0  # b₀


class Machines:
    """An array has a column, or lane, for each machine: one, or `kernels.descent.LANES`."""

    def __init__(
        self,
        rows: Rows,
        signs: Array,
        costs: Array,
        metric: Array | float,
        objective: Objective,
        private: Array | float = 0.0,
    ) -> None:
        """`private` is each row's Σ m x² over further features, which only that row has."""
        self._matrix = rows.indptr, rows.indices, rows.data
        self._signs, self._costs, self._objective = signs, costs, objective
        self._plane = _aligned_zeros(rows.width + 1, 2, signs.shape[1])
        self._plane[:-1, 1] = metric
        self._plane[-1] = [[objective.bias_centre], [objective.bias_metric]]
        self._bounds = np.full(len(rows), np.inf) if objective.squared_hinge else costs
        self._ridges = 0.5 / costs if objective.squared_hinge else np.zeros(len(rows))
        self._diagonal = self._ridges + private
        self._alphas, self._curvatures, self._gradients = np.zeros((3, *signs.shape))

    def solve(self, random: np.random.Generator, progress: Progress) -> bool:
        """Sweep all rows; then only those that are free to move, until they settle; and again."""
        active = everything = np.arange(len(self._alphas))
        visits_left = max(_MOST_PASSES * len(active), _FEWEST_VISITS)
        settled_at, visits_in_round = np.zeros(1), 0
        while visits_left > 0:
            before = self._alphas[active]
            state = self._bounds, self._diagonal, self._signs, self._alphas, self._curvatures
            order = random.permutation(active)
            sweep(*self._matrix, *state, self._plane, order, self._gradients)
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

    def weights(self, negligible: float) -> Rows:
        """A row for each machine, without the weights up to `negligible` in size."""
        rows = []
        for weights in self._plane[:-1, 0].T:
            kept = np.flatnonzero(np.abs(weights) > negligible)
            indptr = np.array([0, len(kept)])
            rows.append(Rows(indptr, kept.astype(np.int32), weights[kept], len(weights)))
        return Rows.stack(rows)

    @property
    def biases(self) -> Array:
        return np.array(self._plane[-1, 0], np.float64)

    @property
    def is_support(self) -> Array:
        """A mask of the rows that are support vectors of some machine."""
        return np.asarray(self._alphas.any(axis=1))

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
        """Each machine's dual objective. Σ w²/m = Σ α y (f − b₀) spares a pass over features."""
        slacks = 1 - self._gradients - self._signs * self._objective.bias_centre
        return np.asarray((alphas * slacks).sum(axis=0) / 2)


def _aligned_zeros(*shape: int) -> Array:
    """Float32. As numpy would place them, every other feature would lie across two cache lines."""
    size = 4 * math.prod(shape)
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:size].view(np.float32).reshape(shape)
