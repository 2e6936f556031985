"""The hard margin, exactly, by a dual active-set method (Goldfarb and Idnani 1983).

It minimises ½‖w‖² subject to yᵢ f(xᵢ) ≥ 1, with K, β and b as in `dual`. SMO creeps when the margin
is thin; this method takes finitely many steps whatever the margin.

The active rows are affinely independent, have y f = 1 and α ≥ 0. A step takes the row with the
lowest y f and raises its α, moving the active ones so that they keep y f = 1; a row whose α reaches
0 leaves. It stops when no row has y f < 1. If an α can rise for ever without moving w, then some
point lies in the convex hulls of both classes, which proves that nothing separates them.
"""

import numpy as np
from scipy.linalg import cho_solve, lapack, qr_delete, solve_triangular

from dgm_cli.arrays.types import Array
from dgm_cli.solvers.dual import Machine
from dgm_cli.solvers.gram import GramCache
from dgm_cli.solvers.threads import Progress

MAX_ACTIVE = 3_000  # a step costs the square of this
_STEPS_PER_ROW = 10
_TOLERANCE = 1e-9
_ROUNDING = 1e-14  # a squared distance below this share of the largest K(x, x) counts as zero


class HullsMeetError(Exception):
    """The convex hulls of the classes touch, as far as floating point can tell."""


class _ActiveSet:
    """The active rows, and the Cholesky factor R of their K + scale.

    As Σβ = 0, adding a constant to K changes no f; it makes the block positive definite.
    """

    def __init__(self, gram: GramCache, signs: Array, scale: float, guess: Array) -> None:
        """Start from those of the guessed rows that make a valid active set."""
        self.gram, self.signs, self.scale = gram, signs, scale
        self.rows = guess
        while True:
            block = gram.block(self.rows) + scale
            factor, order, rank, _ = lapack.dpstrf(block, tol=100 * _ROUNDING * scale)
            self.rows = self.rows[order[:rank] - 1]
            self.factor = np.asfortranarray(np.triu(factor[:rank, :rank]))
            self.beta, self.bias = self._solve(signs[self.rows], 0)
            pulling = self.beta * signs[self.rows] > 0
            if pulling.all() or rank == 1:
                return
            self.rows = self.rows[pulling] if pulling.any() else self.rows[:1]

    def decisions(self) -> Array:
        """f of every row, after correcting β and b for the rounding that the steps gathered."""
        decisions = self.gram.combine(self.rows, self.beta) + self.bias
        errors = (self.signs - decisions)[self.rows]
        change, shift = self._solve(errors, -self.beta.sum())
        self.beta, self.bias = self.beta + change, self.bias + shift
        return decisions + self.gram.combine(self.rows, change) + shift

    def admit(self, row: int, shortfall: float) -> None:
        """Raise the α of `row` until its y f has grown by `shortfall`, to 1."""
        values = self.gram.combine(np.array([row]), np.ones(1))
        sign, alpha = self.signs[row], 0.0
        while True:
            # The point nearest to the row in the affine hull of the active ones.
            mix, offset = self._solve(values[self.rows], 1)
            squared_distance = values[row] - mix @ values[self.rows] - offset
            apart = squared_distance > _ROUNDING * self.scale
            needed = shortfall / squared_distance if apart else np.inf

            fall = sign * mix * self.signs[self.rows]  # of each active α, as this one rises by 1
            lasts = np.full(len(fall), np.inf)
            np.divide(np.abs(self.beta), fall, out=lasts, where=fall > _ROUNDING)
            step = min(needed, lasts.min())
            if step == np.inf:
                raise HullsMeetError
            alpha += step
            self.beta = self.beta - step * sign * mix
            self.bias -= step * sign * offset
            if step == needed:
                self._append(row, sign * alpha, values, squared_distance)
                return
            shortfall -= step * squared_distance * apart
            self._remove(int(lasts.argmin()))

    def _solve(self, targets: Array, total: float) -> tuple[Array, float]:
        """The c and b for which K c + b = `targets` on the active rows, and Σ c = `total`."""
        sides = np.column_stack([targets, np.ones(len(targets))])
        to_targets, to_ones = cho_solve((self.factor, False), sides, check_finite=False).T
        shift = (to_targets.sum() - total) / to_ones.sum()
        return to_targets - shift * to_ones, float(shift + self.scale * total)

    def _append(self, row: int, beta: float, values: Array, squared_distance: float) -> None:
        size = len(self.rows)
        column = solve_triangular(
            self.factor, values[self.rows] + self.scale, trans="T", check_finite=False
        )
        factor = np.zeros((size + 1, size + 1), order="F")
        factor[:size, :size], factor[:size, size] = self.factor, column
        pivot = values[row] + self.scale - column @ column
        factor[size, size] = np.sqrt(max(pivot, squared_distance / 4))  # a floor against rounding
        self.factor = factor
        self.rows, self.beta = np.append(self.rows, row), np.append(self.beta, beta)

    def _remove(self, position: int) -> None:
        identity = np.eye(len(self.rows), order="F")
        _, factor = qr_delete(
            identity, self.factor, position, which="col", overwrite_qr=True, check_finite=False
        )
        self.factor = np.asfortranarray(factor[:-1])
        self.rows, self.beta = np.delete(self.rows, position), np.delete(self.beta, position)


def solve_exactly(
    gram: GramCache, signs: Array, scale: float, guess: Array, progress: Progress
) -> Machine:
    """`scale` is the largest K(x, x), and `guess` the likely support vectors, at least one."""
    active = _ActiveSet(gram, signs, scale, guess)
    steps_left = _STEPS_PER_ROW * (len(signs) + 10)
    while True:
        progress(0.0)
        decisions = active.decisions()
        shortfalls = 1 - signs * decisions
        noise = np.abs(shortfalls[active.rows]).max()  # these would be 0 in exact arithmetic
        worst = int(shortfalls.argmax())
        settled = shortfalls[worst] <= max(_TOLERANCE, 4 * noise)
        if settled or not steps_left or len(active.rows) > MAX_ACTIVE:
            beta = np.zeros(len(signs))
            beta[active.rows] = active.beta
            return Machine(beta, active.bias, decisions, bool(settled and noise < 1e-3))
        active.admit(worst, shortfalls[worst])
        steps_left -= 1
