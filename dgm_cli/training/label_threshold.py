"""The probability from which a label of a multi-label model applies, set from held-out scores.

It is one threshold for all labels. By default it maximises micro F1, and under `--min-precision`
it is the lowest at which the labels that apply are right so often.
"""

from dataclasses import replace

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.errors import CheckError
from dgm_cli.metrics import CoverageCurve
from dgm_cli.model.decisions import decide, labels_applying
from dgm_cli.model.model import HeldOutCounts, LabelCounts, Model
from dgm_cli.training.held_out import HeldOut

EVEN_ODDS = 0.5
_NEAR_BEST = 0.003  # in micro F1
_PAIRS_A_TRUE_ONE = 20  # a threshold that lets more through is never the one wanted


def best_threshold(probabilities: Array, truths: Array) -> tuple[float, float]:
    """The threshold, and the best micro F1.

    If probabilities are calibrated, the best threshold is half the best F1 (Lipton, Elkan and
    Narayanaswamy 2014). That varies far less than the place of the peak in a sample, so we take
    the nearest threshold to it that does nearly as well as the peak.
    """
    curve = _curve(probabilities, truths, np.ones(len(truths)))
    f1 = 2 * curve.right / (curve.answered + truths.sum())
    is_good, ideal = f1 >= f1.max() - _NEAR_BEST, f1.max() / 2
    # Every threshold in (next lower probability, this one] gives the same answers.
    highest, lowest = curve.probabilities, np.append(curve.probabilities[1:], 0)
    nearest = np.clip(ideal, lowest + (highest - lowest) / 100, highest)[is_good]
    return float(nearest[np.abs(nearest - ideal).argmin()]), float(f1.max())


def with_label_precision(model: Model, held_out: HeldOut, wanted: float) -> Model:
    """Raise `CheckError` if no threshold gives this precision."""
    curve = _curve(decide(model, held_out.scores).probabilities, held_out.labels, held_out.weights)
    point = curve.widest_point(wanted)
    if point is None:
        best = np.floor(1000 * curve.least_precision.max(initial=0)) / 1000
        raise CheckError(
            f"no threshold gives --min-precision {100 * wanted:g}% on held-out documents: the most "
            f"that can be promised of a label is {best:.1%}. The model was not replaced. "
            "Ask for less, or label more documents."
        )
    return replace(model, min_probability=float(curve.probabilities[point]))


def count_labels(model: Model, held_out: HeldOut) -> HeldOutCounts:
    given = labels_applying(model, decide(model, held_out.scores).probabilities)
    truths = held_out.labels
    documents, correct = len(held_out), int((given == truths).all(axis=1).sum())
    labels = LabelCounts(int(truths.sum()), int(given.sum()), int((given & truths).sum()))
    distinct = round(held_out.weights.sum())
    return HeldOutCounts(documents, distinct, correct, documents, correct, labels=labels)


def _curve(probabilities: Array, truths: Array, weights: Array) -> CoverageCurve:
    """Over the likeliest (document, label) pairs."""
    flat = probabilities.ravel()
    count = min(len(flat), _PAIRS_A_TRUE_ONE * max(int(truths.sum()), 1))
    pairs = np.flatnonzero(flat >= np.partition(flat, -count)[-count])
    everything, of_pairs = np.ones(len(pairs), bool), weights[pairs // truths.shape[1]]
    return CoverageCurve.of(flat[pairs], truths.ravel()[pairs], everything, of_pairs)
