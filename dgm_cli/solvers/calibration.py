"""From scores to probabilities that mean what they say, fitted on held-out documents."""

from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.types import Array, require

_DAMPINGS = (0.0, 0.5, 1.0, 1.5)
_SHIFT_RIDGE = 4.0  # a class with few held-out documents keeps its score nearly as it is
_LEAST_SPREAD = 0.1  # as a share of the usual one
_STEPS = 30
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

    def probabilities(self, shifted: Array) -> Array:
        return softmax(self.sharpness * _damped(shifted, self.damping, self.floor))


def fit_calibration(scores: Array, labels: Array, *, shift: bool) -> tuple[Calibration, float]:
    """The calibration of least log loss, and that loss."""
    classes = scores.shape[1]
    # As in Platt (1999), the targets allow for one more mistake, or a small flawless sample would
    # call for certainty.
    doubt = 1 / (len(labels) + 2)
    targets = np.full(scores.shape, doubt / (classes - 1))
    targets[np.arange(len(labels)), labels] = 1 - doubt
    finite = _finite(scores)
    shifts = _fit(finite, targets, shift=True)[1] if shift else np.zeros(classes)
    finite = finite + shifts
    floor = _LEAST_SPREAD * float(finite.std(axis=1).mean()) or 1.0
    fits = []
    # With two classes the spread is the score itself.
    for damping in _DAMPINGS if classes > 2 else _DAMPINGS[:1]:
        sharpness, _, loss = _fit(_damped(finite, damping, floor), targets, shift=False)
        fits.append((Calibration(sharpness, tuple(shifts.tolist()) * shift, damping, floor), loss))
    return min(fits, key=lambda fit: fit[1])


def _fit(scores: Array, targets: Array, *, shift: bool) -> tuple[float, Array, float]:
    """Newton steps on the sharpness and on each shift, then the loss that they reach."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    unit = float(centred.std()) or 1.0
    z, sharpness, offsets = centred / unit, 1.0, np.zeros(scores.shape[1])
    for _ in range(_STEPS):
        p = softmax(sharpness * z + offsets)
        means = (p * z).sum(axis=1)
        slope = means.sum() - (targets * z).sum()
        curvature = (p * z * z).sum() - means @ means + 1e-12
        step = np.clip(slope / curvature, -sharpness, sharpness / 2)
        sharpness = float(np.clip(sharpness - step, 1e-3, 1e4))
        if shift:
            slopes = (p - targets).sum(axis=0) + _SHIFT_RIDGE * offsets
            offsets -= np.clip(slopes / (2 * (p * (1 - p)).sum(axis=0) + _SHIFT_RIDGE), -1, 1)
        elif abs(step) < 1e-4 * sharpness:
            break
    losses = -targets * np.log(softmax(sharpness * z + offsets).clip(1e-300))
    return sharpness / unit, offsets * unit / sharpness, float(losses.sum() / len(z))


def _finite(scores: Array) -> Array:
    """A class that is ruled out stays so at any sharpness, and must not weigh on the choice."""
    lowest = np.where(np.isfinite(scores), scores, np.inf).min(axis=1, keepdims=True)
    return np.where(np.isfinite(scores), scores, lowest)


def _damped(scores: Array, damping: float, floor: float) -> Array:
    if not damping:
        return scores
    return np.asarray(scores / (floor + _finite(scores).std(axis=1, keepdims=True)) ** damping)


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
