"""One two-class machine with an unpenalised bias, solved in the dual.

With signs y = ±1, kernel matrix K, and β = yα, the machine is f(x) = Σ βᵢ K(xᵢ, x) + b, where β

    minimises ½ βᵀ(K + D)β − yᵀβ    subject to Σ βᵢ = 0 and 0 ≤ yᵢβᵢ ≤ Uᵢ.

The hinge loss has U = C and D = 0, the squared hinge U = ∞ and D = 1/2C, the hard margin U = ∞
and D = 0. The residuals r = y − (K + D)β are the downhill direction. At the optimum no β that may
rise has a higher residual than one that may fall; the solver stops when that gap is within its
tolerance.

Each round takes the rows on both sides of the gap as a working set (Joachims 1999), and solves
for them alone by SMO with second-order pair selection (Fan, Chen and Lin 2005). The pair steps
then run in the processor's cache, and the other residuals follow in one matrix product. When most
rows rest at a bound, outside the gap, the problem shrinks to the others for a while.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.kernels.smo import step_pairs
from dgm_cli.solvers.gram import GramCache, Kernel
from dgm_cli.solvers.threads import Progress

_CACHE_BYTES = 512 << 20
_WORKING_SET = 128
_NEW_PER_SIDE = 32
_STEPS_PER_ROUND = 10 * _WORKING_SET
_GAP_CUT = 0.1  # what a round, or a shrunken problem, leaves of the gap
_SHRINK_EVERY = 20  # rounds
_SHRINK_FROM_ROWS = 4_000
_RUNAWAY = 1e30  # a β this large comes of rounding, or of a hard margin that does not exist


@dataclass(frozen=True, eq=False)
class Machine:
    beta: Array  # float64 (rows,)
    bias: float
    decisions: Array  # f of each training row
    converged: bool

    @property
    def margin(self) -> float:
        """1/‖w‖, or 0 if w = 0 and there is no boundary."""
        squared_norm = self.beta @ (self.decisions - self.bias)
        return float(squared_norm**-0.5) if squared_norm > 0 else 0.0


def cached_gram(kernel: Kernel, rows: Rows) -> GramCache:
    return GramCache(kernel, rows, max(_WORKING_SET, _CACHE_BYTES // (8 * len(rows))))


def solve_dual(
    gram: GramCache,
    signs: Array,
    bounds: Array,
    ridge: Array,
    *,
    tolerance: float,
    max_rounds: int,
    progress: Progress,
) -> Machine:
    """`signs` is y, with both present; `bounds` is U, all positive; `ridge` is D's diagonal."""
    lower, upper = np.where(signs > 0, 0, -bounds), np.where(signs > 0, bounds, 0)
    beta, residuals = np.zeros(len(signs)), signs.copy()
    problem = _Problem(gram, lower, upper, ridge, beta, residuals)
    # The gap starts at 2 and tends to fall geometrically.
    problem.descend(
        tolerance, max_rounds, lambda gap: progress(0.9 * np.log(gap / 2) / np.log(tolerance / 2))
    )
    rising, falling = problem.sides()
    free = rising == falling
    bias = residuals[free].mean() if free.any() else (rising.max() + falling.min()) / 2
    decisions = signs - residuals - ridge * beta + bias
    return Machine(beta, float(bias), decisions, bool(rising.max() - falling.min() <= tolerance))


@dataclass(frozen=True, eq=False)
class _Problem:
    """`beta` and `residuals` change in place."""

    gram: GramCache
    lower: Array
    upper: Array
    ridge: Array
    beta: Array
    residuals: Array

    def sides(self) -> tuple[Array, Array]:
        """The residuals of the β that may rise, and of those that may fall."""
        return (
            np.where(self.beta < self.upper, self.residuals, -np.inf),
            np.where(self.beta > self.lower, self.residuals, np.inf),
        )

    def descend(self, tolerance: float, max_rounds: int, note_gap: Callable[[float], None]) -> int:
        """Close the gap to `tolerance`, and return the number of rounds that took."""
        working, rounds, next_shrink = np.empty(0, np.int64), 0, _SHRINK_EVERY
        while rounds < max_rounds:
            rising, falling = self.sides()
            gap = rising.max() - falling.min()
            if gap <= tolerance:
                return rounds
            note_gap(gap)
            goal = max(tolerance / 2, gap * _GAP_CUT)

            if rounds >= next_shrink and len(rising) >= _SHRINK_FROM_ROWS:
                in_play = np.flatnonzero((rising >= falling.min()) | (falling <= rising.max()))
                if len(in_play) < len(rising) / 2:
                    part = self._part(in_play)
                    rounds += part.descend(goal, max_rounds - rounds, note_gap)
                    for piece in np.array_split(np.arange(len(in_play)), len(in_play) // 512 + 1):
                        self._move(in_play[piece], part.beta[piece])
                        note_gap(gap)  # catching up can take seconds
                next_shrink = rounds + _SHRINK_EVERY
                continue

            working = _next_working_set(rising, falling, working)
            block = self.gram.block(working) + np.diag(self.ridge[working])
            beta, lower, upper = self.beta[working], self.lower[working], self.upper[working]
            step_pairs(block, self.residuals[working], lower, upper, beta, goal, _STEPS_PER_ROUND)
            if not np.abs(beta).max() < _RUNAWAY:
                break
            self._move(working, beta)
            rounds += 1
        return max_rounds

    def _part(self, chosen: Array) -> "_Problem":
        arrays = self.lower, self.upper, self.ridge, self.beta, self.residuals
        return _Problem(self.gram.among(chosen), *(array[chosen] for array in arrays))

    def _move(self, chosen: Array, beta: Array) -> None:
        change = beta - self.beta[chosen]
        self.beta[chosen] = beta
        self.residuals[...] -= self.gram.combine(chosen[change != 0], change[change != 0])
        self.residuals[chosen] -= self.ridge[chosen] * change


def _next_working_set(rising: Array, falling: Array, last: Array) -> Array:
    """The worst violators, and the last round's free rows, lest two rounds undo each other."""
    if len(rising) <= _WORKING_SET:
        return np.arange(len(rising))
    highest = np.argpartition(-rising, _NEW_PER_SIDE)[:_NEW_PER_SIDE]
    lowest = np.argpartition(falling, _NEW_PER_SIDE)[:_NEW_PER_SIDE]
    newest_first = np.concatenate([highest, lowest, last[rising[last] == falling[last]]])
    return np.array(list(dict.fromkeys(newest_first.tolist()))[:_WORKING_SET])
