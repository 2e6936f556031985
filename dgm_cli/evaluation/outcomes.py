"""What is kept of each tested document: a few numbers, whatever its length and the classes'."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array

CALLED_HAM, CALLED_UNSURE, CALLED_SPAM = range(3)


class Mistake(NamedTuple):
    id: str
    label: str
    predicted: str
    probability: float  # of the predicted label
    text: str
    score: float  # of the predicted label, which still ranks where the probability is 1


def most_confident(mistakes: Iterable[Mistake], count: int | None) -> list[Mistake]:
    return sorted(mistakes, key=lambda mistake: (-mistake.probability, -mistake.score))[:count]


@dataclass(frozen=True, eq=False)
class Outcomes:
    truths: Array  # class numbers; those past the model's own are labels that it never learned
    predicted: Array
    confidences: Array  # the probability of the predicted class
    likelihoods: Array  # and of the true one
    is_confident: Array  # whether the first reaches the least probability, if there is one
    calls: Array  # a spam model's verdicts; empty for any other
    scores: Array  # (documents, classes that get a curve of their own)

    def __len__(self) -> int:
        return len(self.truths)

    @property
    def is_right(self) -> Array:
        return np.equal(self.truths, self.predicted)

    @staticmethod
    def join(parts: Sequence["Outcomes"]) -> "Outcomes":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Outcomes(*map(np.concatenate, columns))
