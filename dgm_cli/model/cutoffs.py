"""A spam model's thresholds in the units that `predict` prints."""

import math
from typing import NamedTuple

import numpy as np

from dgm_cli.model.model import Model

_UNREACHABLE = 1e30  # no score is larger
_USUAL_DECIMALS, _MOST_DECIMALS = 4, 10  # as a table and as TSV print a probability


class Cutoffs(NamedTuple):
    """Probabilities of spam. The names are those of the output fields."""

    spam_from_probability: float | None  # None if the model calls nothing spam
    ham_below_probability: float

    @property
    def spam_from(self) -> str:
        least = self.spam_from_probability
        return "never" if least is None else probability_text(least)

    @property
    def ham_below(self) -> str:
        return probability_text(self.ham_below_probability)

    @property
    def ham_above(self) -> str:
        """The same threshold, as a probability of ham: what `predict` prints of such mail."""
        return probability_text(1 - self.ham_below_probability)

    def in_words(self) -> str:
        ham = f"ham takes over {self.ham_above}; the rest is unsure"
        if self.spam_from_probability is None:
            return f"No probability gives the verdict spam, and {ham}."
        return f"The verdict spam takes a probability of {self.spam_from}, and {ham}."


def cutoffs_of(model: Model) -> Cutoffs | None:
    """None unless it is a spam model."""
    if model.verdicts is None:
        return None
    gaps = np.array([[0.0, model.verdicts.spam_from], [0.0, model.verdicts.ham_below]])
    spam_from, ham_below = model.calibration.probabilities(gaps)[:, 1].tolist()
    return Cutoffs(spam_from if model.verdicts.spam_from <= _UNREACHABLE else None, ham_below)


def probability_text(probability: float) -> str:
    """With enough decimals to tell it from 0 and from 1."""
    least = 10.0**-_MOST_DECIMALS
    distance = min(probability, 1 - probability)
    if distance < least:
        return "nearly 1" if probability > 0.5 else "nearly 0"
    decimals = max(_USUAL_DECIMALS, 1 - math.floor(math.log10(distance)))
    return f"{probability:.{min(decimals, _MOST_DECIMALS)}f}"
