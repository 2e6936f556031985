"""From scores to probabilities that mean what they say, fitted on held-out documents."""

from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.types import Array, require
from dgm_cli.solvers.score_sample import ScoreSample

_DAMPINGS = (0.0, 0.5, 1.0, 1.5)
_SHIFT_RIDGE = 4.0  # a class with few held-out documents keeps its score nearly as it is
_LEAST_SPREAD = 0.1  # as a share of the usual one
_STEPS = 30
_SETTLED = 1e-3  # a step in the log odds, or in the sharpness as a share of it
_LARGEST = 1e30


@dataclass(frozen=True)
class Calibration:
    """p = softmax(sharpness · s / (floor + spread of s)^damping), where s = scores + shifts.

    Only the shifts can change which class is best. Dividing by the spread across the classes evens
    out documents whose scores are all large, or all small, because of their length.
    """

    sharpness: float = 1.0
    shifts: tuple[float, ...] = ()  # one for each class, or none
    damping: float = 0.0
    floor: float = 1.0

    def check(self, classes: int) -> None:
        require(len(self.shifts) in (0, classes), "its calibration does not fit its classes")
        numbers = np.array([self.sharpness, self.floor, *self.shifts])
        is_sound = (np.abs(numbers) < _LARGEST).all() and min(numbers[:2]) > 1 / _LARGEST
        require(is_sound and 0 <= self.damping <= 2, "its calibration is out of range")

    def shifted(self, scores: Array) -> Array:
        return scores + np.array(self.shifts) if self.shifts else scores

    def probabilities(self, shifted: Array, counts: Array | None = None) -> Array:
        """With `counts`, the scores are those of a `ScoreSample`."""
        logits = self.sharpness * _damped(shifted, counts, self.damping, self.floor)
        return softmax(logits, counts)


def fit_calibration(
    sample: ScoreSample, labels: Array, *, shift: bool
) -> tuple[Calibration, float]:
    """The calibration of least log loss, and that loss."""
    classes, counts = sample.width, sample.counts
    problem, finite = _LogLoss(sample, labels), _finite(sample.scores)
    shifts = problem.minimise(finite, shift=True)[1] if shift else np.zeros(classes)
    finite = finite + shifts[sample.classes]
    floor = _LEAST_SPREAD * float(_spreads(finite, counts).mean()) or 1.0
    fits = []
    # With two classes the spread is the score itself.
    for damping in _DAMPINGS if classes > 2 else _DAMPINGS[:1]:
        sharpness, _, loss = problem.minimise(_damped(finite, counts, damping, floor), shift=False)
        fits.append((Calibration(sharpness, tuple(shifts.tolist()) * shift, damping, floor), loss))
    return min(fits, key=lambda fit: fit[1])


class _LogLoss:
    """The mean over documents of −Σ_c target_c log p_c, where p = softmax(a · z + offsets)."""

    def __init__(self, sample: ScoreSample, labels: Array) -> None:
        self._classes, self._counts = sample.classes.astype(np.intp), sample.counts.astype(float)
        self._width = sample.width
        # As in Platt (1999), the targets allow for one more mistake, or a small flawless sample
        # would call for certainty.
        doubt = 1 / (len(labels) + 2)
        is_true = self._classes == labels[:, None]
        self._targets = np.where(is_true, 1 - doubt, 0.0)
        self._targets += (self._counts - is_true) * doubt / (self._width - 1)

    def minimise(self, scores: Array, *, shift: bool) -> tuple[float, Array, float]:
        """Newton steps on the sharpness and on each shift, then the loss that they reach."""
        counts, targets = self._counts, self._targets
        unit = float(np.sqrt(np.mean(_spreads(scores, counts) ** 2))) or 1.0
        z = (scores - _means(scores, counts)) / unit
        sharpness, offsets = 1.0, np.zeros(self._width)
        wanted_z, wanted_by_class = np.vdot(targets, z), self._by_class(targets)
        of_scores: Array | float = 0.0  # each score's offset
        for _ in range(_STEPS):
            p = softmax(sharpness * z + of_scores, counts)
            mass = p * counts
            moments = mass * z
            means = moments.sum(axis=1)
            slope = means.sum() - wanted_z
            curvature = np.vdot(moments, z) - means @ means + 1e-12
            step = np.clip(slope / curvature, -sharpness, sharpness / 2)
            sharpness = float(np.clip(sharpness - step, 1e-3, 1e4))
            is_settled = abs(step) < _SETTLED * sharpness
            if shift:
                slopes = self._by_class(mass) - wanted_by_class + _SHIFT_RIDGE * offsets
                curvatures = 2 * self._by_class(mass * (1 - p)) + _SHIFT_RIDGE
                steps = np.clip(slopes / curvatures, -1, 1)
                offsets -= steps
                of_scores = offsets[self._classes]
                is_settled &= np.abs(steps).max() < _SETTLED
            if is_settled:
                break
        logs = np.log(softmax(sharpness * z + of_scores, counts).clip(1e-300))
        return sharpness / unit, offsets * unit / sharpness, -float(np.vdot(targets, logs)) / len(z)

    def _by_class(self, amounts: Array) -> Array:
        return np.bincount(self._classes.ravel(), amounts.ravel(), self._width)


def _finite(scores: Array) -> Array:
    """A class that is ruled out stays so at any sharpness, and must not weigh on the choice."""
    is_finite = np.isfinite(scores)
    if is_finite.all():
        return scores
    lowest = np.where(is_finite, scores, np.inf).min(axis=1, keepdims=True)
    return np.where(is_finite, scores, lowest)


def _damped(scores: Array, counts: Array | None, damping: float, floor: float) -> Array:
    if not damping:
        return scores
    return np.asarray(scores / (floor + _spreads(_finite(scores), counts)) ** damping)


def _means(scores: Array, counts: Array | None) -> Array:
    return np.asarray(np.average(scores, axis=1, weights=counts, keepdims=True))


def _spreads(scores: Array, counts: Array | None) -> Array:
    """Each row's standard deviation, as a column."""
    return np.asarray(np.sqrt(_means((scores - _means(scores, counts)) ** 2, counts)))


def softmax(logits: Array, counts: Array | None = None) -> Array:
    """With `counts`, each logit stands for so many classes, and the result is for one of them."""
    weights: Array = logits - logits.max(axis=1, keepdims=True)
    np.exp(weights, out=weights)
    weights /= (weights if counts is None else weights * counts).sum(axis=1, keepdims=True)
    return weights
