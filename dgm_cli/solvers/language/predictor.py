"""What can be asked of an n-gram model, whether it holds counts or finished probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from dgm_cli.arrays.types import Array


class Predictor(ABC):
    @property
    @abstractmethod
    def boundary(self) -> int: ...

    @abstractmethod
    def next_probabilities(self, context: Sequence[int], *, may_end: bool = False) -> Array:
        """The distribution of the word after `context`, or with `may_end` of the outcome."""

    @abstractmethod
    def bits(self, stream: Array) -> Array:
        """−log₂ of the probability of each token of a stream, given the text before it."""

    def next_among(self, context: Sequence[int], candidates: Array) -> Array:
        """The next word's distribution, given that it is in the mask; all 0 if it cannot be."""
        p = self.next_probabilities(context)
        if not candidates.all():
            p *= candidates
            p /= p.sum() or 1
        return p

    def generate(
        self,
        context: Sequence[int],
        limit: int,
        random: np.random.Generator,
        first_among: Array | None = None,
    ) -> list[int]:
        """Draw up to `limit` words that continue `context`, or open a text if there is none.

        There is at least one, unless no word in the mask `first_among` is possible.
        """
        text = list(context) or [self.boundary]
        given = len(text)
        p = self.next_among(
            text, np.ones(self.boundary, bool) if first_among is None else first_among
        )
        while p.any() and (word := int(random.choice(len(p), p=p))) != self.boundary:
            text.append(word)
            if len(text) == given + limit:
                break
            p = self.next_probabilities(text, may_end=True)
        return text[given:]
