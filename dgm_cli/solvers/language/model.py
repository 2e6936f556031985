"""A fitted language model: what comes next, how likely a text is, and new text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dgm_cli.arrays.types import Array, check_array, require
from dgm_cli.solvers.dirichlet import credible_interval
from dgm_cli.solvers.language.interpolation import Interpolation, band_of, gather_evidence
from dgm_cli.solvers.language.ngrams import UNKNOWN, Ngrams


@dataclass(frozen=True, eq=False)
class NgramModel:
    """Holds every order up to its own, so a short context gets the model made for its length."""

    ngrams: Ngrams
    interpolations: tuple[Interpolation, ...]  # of order 1, 2, ...
    base: Array  # (outcomes,): what unigrams fall back on, as multiples of the average word
    prior: Array  # (words,): α of the bag-of-words model; empty if that is not a Dirichlet

    @property
    def order(self) -> int:
        return len(self.interpolations)

    def check(self, words: int) -> None:
        """Raise `ValueError` unless the arrays fit each other and this many words."""
        self.ngrams.check()
        require(self.ngrams.outcomes == words + 1, "the counts are of other words")
        require(1 <= self.order <= len(self.ngrams.tables), "an order has no counts")
        for order, interpolation in enumerate(self.interpolations, 1):
            interpolation.check(order)
        check_array(self.base, np.float64, words + 1)
        check_array(self.prior, np.float64, words if len(self.prior) else 0)

    def up_to(self, order: int) -> NgramModel:
        return replace(self, interpolations=self.interpolations[:order])

    def next_probabilities(self, context: Sequence[int], *, may_end: bool = False) -> Array:
        """The distribution of the word after `context`, and of the boundary if the text may end.

        Otherwise ends are left out of the counts, as if they had never been seen. A context that
        starts with the boundary is a whole text so far; any other is only the end of one.
        """
        is_whole = len(context) > 0 and context[0] == self.ngrams.boundary
        order = self.order if is_whole else min(self.order, len(context) + 1)
        if (order, may_end) not in self._unigrams:
            base = self.base if may_end else self.base[:-1]
            self._unigrams[order, may_end] = self._update(base / base.sum(), [], order)
        p = self._unigrams[order, may_end].copy()
        for length in range(1, min(order - 1, len(context)) + 1):
            self._update(p, context[-length:], order)
        return p

    def probabilities(self, stream: Array) -> Array:
        """The probability of each token of a stream, given the text before it.

        An unknown word gets what an average word would get if it had never been seen.
        """
        interpolation = self.interpolations[-1]
        counts = self.ngrams.counts(self.order, interpolation.by_predecessors)
        p: Array = np.where(stream == UNKNOWN, 1.0, self.base[stream]) / self.base.sum()
        for level, evidence in enumerate(gather_evidence(self.ngrams, counts, stream)):
            discounts = interpolation.discounts[level]
            kept = evidence.seen - discounts[band_of(evidence.seen)]
            strength = self._alpha(interpolation, level, len(self.base))
            strengths = strength + evidence.followers @ interpolation.escapes[level]
            mass = evidence.total - evidence.followers @ discounts + strengths
            np.divide(kept + strengths * p, mass, out=p, where=mass > 0)
        return p

    def generate(self, context: Sequence[int], most: int, random: np.random.Generator) -> list[int]:
        """Draw from 1 to `most` words that continue `context`, or open a text if there is none."""
        text = list(context) or [self.ngrams.boundary]
        given = len(text)
        for drawn in range(most):
            p = self.next_probabilities(text, may_end=drawn > 0)
            word = int(random.choice(len(p), p=p))
            if word == self.ngrams.boundary:
                break
            text.append(word)
        return text[given:]

    def intervals(self, words: Array, mass: float) -> tuple[Array, Array]:
        """Credible intervals of these words' probabilities in the bag-of-words model."""
        posterior = self.ngrams.tables[0].occurrences[:-1] + self.prior
        return credible_interval(posterior[words], posterior.sum(), mass)

    @cached_property
    def _unigrams(self) -> dict[tuple[int, bool], Array]:
        """They take most of a prediction's time, and no context changes them."""
        return {}

    def _update(self, p: Array, context: Sequence[int], order: int) -> Array:
        """Turn the prediction from one word less of context into this context's, in place."""
        interpolation, level = self.interpolations[order - 1], len(context)
        words, places = self.ngrams.followers(context)
        counts = self.ngrams.counts(order, interpolation.by_predecessors)[level][places]
        allowed = words < len(p)
        bands = band_of(counts[allowed])
        kept = counts[allowed] - interpolation.discounts[level][bands]
        strength = self._alpha(interpolation, level, len(p))
        strength += interpolation.escapes[level][bands].sum()
        if mass := kept.sum() + strength:
            p *= strength / mass
            p[words[allowed]] += kept / mass
        return p

    @staticmethod
    def _alpha(interpolation: Interpolation, level: int, outcomes: int) -> float:
        """A context's prior weighs α in all, but the unigrams' weighs α for each outcome."""
        return interpolation.alpha * (1 if level else outcomes)
