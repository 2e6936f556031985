"""Gaussian classes with one covariance, for a sentence encoder's vectors.

With class means μ_c and the shared covariance Σ, log p(v | c) = v·Σ⁻¹μ_c − ½ μ_c·Σ⁻¹μ_c, less what
all classes share. A few labelled rows cannot fill a covariance matrix, so the mean variance is
added to its diagonal.
"""

from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.types import Array, check_array, check_magnitude

_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Gaussians:
    weights: Array  # (dimensions, classes)
    biases: Array  # (classes,)

    def scores(self, vectors: Array) -> Array:
        return np.asarray(vectors @ self.weights + self.biases)

    def times(self, factor: float) -> "Gaussians":
        return Gaussians(factor * self.weights, factor * self.biases)

    def check(self, classes: int) -> None:
        check_array(self.weights, np.float64, self.weights.size // classes, classes)
        check_array(self.biases, np.float64, classes)
        check_magnitude(np.append(self.weights, self.biases))


def fit_gaussians(sums: Array, sizes: Array, squares: Array) -> Gaussians:
    """From each class's Σ v (dimensions, classes) and size, and Σ v vᵀ over all rows."""
    means = sums / sizes.clip(_TINY)
    weights = _solve((squares - sums @ means.T) / sizes.sum(), means)
    biases = -(means * weights).sum(axis=0) / 2
    # Centred, the scores of two classes are −f and f, as in the other classifiers.
    return Gaussians(weights - weights.mean(axis=1, keepdims=True), biases - biases.mean())


def fit_label_gaussians(
    sums: Array, sizes: Array, squares: Array, whole: Array, size: float
) -> Gaussians:
    """Each label's log odds against the rows that lack it. `whole` is Σ v over all `size` rows."""
    within = sums / sizes.clip(_TINY)
    without = (whole[:, None] - sums) / (size - sizes).clip(_TINY)
    weights = _solve(squares / size - np.outer(whole, whole) / size**2, within - without)
    return Gaussians(weights, -((within + without) * weights).sum(axis=0) / 2)


def _solve(covariance: Array, means: Array) -> Array:
    ridge = max(covariance.diagonal().mean(), _TINY) * np.eye(len(covariance))
    return np.asarray(np.linalg.solve(covariance + ridge, means))


def spread(scores: Array) -> float:
    """How far a row's scores typically lie from their mean. Ruled-out classes do not count."""
    finite = scores[np.isfinite(scores).all(axis=1)]
    return float((finite - finite.mean(axis=1, keepdims=True)).std()) if len(finite) else 0.0
