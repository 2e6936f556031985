"""Kernel functions, and their values between rows."""

from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, check_array, require
from dgm_cli.choices import KernelName
from dgm_cli.kernels.smo import submatrix, sum_rows
from dgm_cli.kernels.sparse import multiply

MAX_DEGREE = 20
MAX_MAGNITUDE = 1e100  # of a kernel value or a coefficient, so that their products stay finite
BLOCK_VALUES = 1 << 18  # kernel values handled at once, so that they stay in the processor's cache
_DENSE_SHARE = 0.1  # from this share of entries filled, BLAS beats the sparse loop


@dataclass(frozen=True)
class Kernel:
    """linear: x·z.  rbf: exp(−γ‖x − z‖²).  poly: (γ x·z + coef0)^degree."""

    name: KernelName
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0

    def check(self) -> None:
        require(0 < self.gamma <= MAX_MAGNITUDE, "gamma must be a positive number")
        require(0 <= self.coef0 <= MAX_MAGNITUDE, "coef0 must be a number from 0 up")
        require(
            isinstance(self.degree, int) and 1 <= self.degree <= MAX_DEGREE,
            f"the degree must be from 1 to {MAX_DEGREE}",
        )

    def of_dots(self, dots: Array, left_squares: Array, right_squares: Array) -> Array:
        """K(x, z) from x·z, which it overwrites, and from x·x and z·z."""
        if self.name == KernelName.RBF:
            dots *= 2
            dots -= left_squares
            dots -= right_squares
            dots *= self.gamma
            # Rounding can make a distance negative, and arithmetic near underflow is slow.
            np.exp(dots.clip(-200, 0, out=dots), out=dots)
        elif self.name == KernelName.POLY:
            limit = MAX_MAGNITUDE ** (1 / self.degree)
            base = (self.gamma * dots + self.coef0).clip(-limit, limit)
            dots[...] = base
            for _ in range(self.degree - 1):  # several times faster than np.power
                dots *= base
        return dots

    def diagonal(self, rows: Rows) -> Array:
        """K(x, x) of each row."""
        squares = squared_norms(rows)
        return self.of_dots(squares.copy(), squares, squares)


def squared_norms(rows: Rows) -> Array:
    return rows.with_data(np.square(rows.data, dtype=np.float64)).row_sums()


def default_gamma(rows: Rows) -> float:
    """One over the mean squared distance of a row from the centre.

    This is scikit-learn's "scale" when the columns have equal means, and about 1 for unit rows.
    """
    if not len(rows):
        return 1.0
    centre = np.bincount(rows.indices, rows.data, rows.width) / len(rows)
    size = squared_norms(rows).mean()
    spread = size - centre @ centre
    return float(1 / spread) if spread > 1e-14 * size else 1.0


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Fixed rows, laid out for computing the kernel between other rows and all of them."""

    kernel: Kernel
    columns: Array | Rows  # (features, landmarks): float64 if dense, float32 if sparse
    squares: Array  # float64 (landmarks,)

    @staticmethod
    def of(kernel: Kernel, rows: Rows) -> "Landmarks":
        if len(rows.data) >= _DENSE_SHARE * len(rows) * rows.width:
            dense = np.ascontiguousarray(rows.to_dense().T, np.float64)
            return Landmarks(kernel, dense, squared_norms(rows))
        return Landmarks(kernel, rows.transposed(), squared_norms(rows))

    def __len__(self) -> int:
        return len(self.squares)

    def against(self, rows: Rows) -> Array:
        """Float64 (rows, landmarks)."""
        if isinstance(columns := self.columns, Rows):
            left = rows.indptr, rows.indices, rows.data
            dots = multiply(*left, columns.indptr, columns.indices, columns.data, len(self))
        else:
            dots = rows.to_dense().astype(np.float64) @ columns
        return self.kernel.of_dots(dots, squared_norms(rows)[:, None], self.squares)

    def check(self, features: int) -> None:
        self.kernel.check()
        check_bounded(self.squares, len(self))
        if isinstance(columns := self.columns, Rows):
            columns.check()
            require((len(columns), columns.width) == (features, len(self)), "wrong matrix shape")
            check_array(columns.data, np.float32, len(columns.indices))
            require(np.isfinite(columns.data).all(), "a number is not finite")
        else:
            check_bounded(columns, features, len(self))


def check_bounded(array: Array, *shape: int) -> None:
    check_array(array, np.float64, *shape)
    require((np.abs(array) <= MAX_MAGNITUDE).all(), "a number is out of range")


class GramCache:
    """Rows of the kernel matrix of a training set, the least recently used making way."""

    def __init__(self, kernel: Kernel, rows: Rows, capacity: int) -> None:
        self._rows = rows
        self._landmarks = Landmarks.of(kernel, rows)
        self.capacity = min(capacity, len(rows))
        self._values = np.empty((self.capacity, len(rows)))  # takes memory only as it fills
        self._slot_of = np.full(len(rows), -1)
        self._last_used = np.zeros(self.capacity, np.int64)
        self._clock = self._filled = 0

    def among(self, chosen: Array) -> "GramCache":
        """A new cache for these rows alone, of as many rows, which are shorter."""
        return GramCache(self._landmarks.kernel, self._rows.take(chosen), self.capacity)

    def block(self, chosen: Array) -> Array:
        """K[chosen, chosen], for distinct row numbers."""
        return np.concatenate(
            [submatrix(self._values, self._load(chosen[p]), chosen) for p in self._parts(chosen)]
        )

    def combine(self, chosen: Array, weights: Array) -> Array:
        """`weights` @ K[chosen], for distinct row numbers."""
        total = np.zeros(len(self._rows))
        for part in self._parts(chosen):
            total += sum_rows(self._values, self._load(chosen[part]), weights[part])
        return total

    def _parts(self, chosen: Array) -> list[slice]:
        size = min(self.capacity, max(4, BLOCK_VALUES // len(self._rows)))
        return [slice(start, start + size) for start in range(0, len(chosen), size)]

    def _load(self, chosen: Array) -> Array:
        self._clock += 1
        slots = self._slot_of[chosen]
        self._last_used[slots[slots >= 0]] = self._clock
        missing = chosen[slots < 0]
        if len(missing):
            slots[slots < 0] = self._slot_of[missing] = self._store(missing)
            self._last_used[slots] = self._clock
        return np.asarray(slots)

    def _store(self, missing: Array) -> Array:
        """Compute these rows, and return their slots."""
        start, stop = self._filled, self._filled + len(missing)
        if stop <= self.capacity:
            self._filled = stop
            self._compute(missing, self._values[start:stop])
            return np.arange(start, stop)
        self._filled = self.capacity
        freed = np.argsort(self._last_used, kind="stable")[: len(missing)]
        self._slot_of[np.isin(self._slot_of, freed)] = -1
        self._values[freed] = self._compute(missing, np.empty((len(missing), len(self._rows))))
        return freed

    def _compute(self, chosen: Array, out: Array) -> Array:
        landmarks = self._landmarks
        if isinstance(columns := landmarks.columns, Rows):
            out[...] = landmarks.against(self._rows.take(chosen))
            return out
        np.matmul(columns[:, chosen].T, columns, out=out)
        return landmarks.kernel.of_dots(out, landmarks.squares[chosen, None], landmarks.squares)
