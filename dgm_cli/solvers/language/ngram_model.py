"""An n-gram model: fitting it, and asking it for next words and probabilities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from dgm_cli.arrays.types import Array, check_array, require
from dgm_cli.choices import Estimate, Smoothing
from dgm_cli.solvers.dirichlet import credible_interval, fit_alpha, pseudo_counts
from dgm_cli.solvers.language import smoothing
from dgm_cli.solvers.language.ngrams import UNKNOWN, Ngrams, count_ngrams
from dgm_cli.solvers.language.predictor import Predictor
from dgm_cli.solvers.language.smoothing import Interpolation, band_of, context_counts

LAPLACE = 1.0  # the α of add-one smoothing


@dataclass(frozen=True, eq=False)
class NgramModel(Predictor):
    """A model of every order up to its own, so that a short context gets one of its length."""

    ngrams: Ngrams
    interpolations: tuple[Interpolation, ...]  # of order 1, 2, ...
    base: Array  # (outcomes,): the distribution below the unigrams, scaled to a mean of 1
    prior: Array  # (words,): α of the bag-of-words model; empty if that is not a Dirichlet

    @property
    def order(self) -> int:
        return len(self.interpolations)

    @property
    def boundary(self) -> int:
        return self.ngrams.boundary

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
        """The distribution of the word after `context`.

        With `may_end`, the end of the text is one more outcome. Without it, ends are left out of
        the counts. A context that starts with the boundary is a text from its start; any other is
        the last few words of one.
        """
        is_whole = len(context) > 0 and context[0] == self.ngrams.boundary
        order = self.order if is_whole else min(self.order, len(context) + 1)
        if (order, may_end) not in self._unigram_cache:
            base = self.base if may_end else self.base[:-1]
            self._unigram_cache[order, may_end] = self._interpolate(base / base.sum(), [], order)
        p = self._unigram_cache[order, may_end].copy()
        for length in range(1, min(order - 1, len(context)) + 1):
            self._interpolate(p, context[-length:], order)
        return p

    def probabilities(self, stream: Array) -> Array:
        """The probability of each token of a stream, given the text before it.

        An unknown word gets what an average word would get if it had never been seen.
        """
        interpolation = self.interpolations[-1]
        counts = self.ngrams.counts(self.order, interpolation.by_predecessors)
        p: Array = np.where(stream == UNKNOWN, 1.0, self.base[stream]) / self.base.sum()
        for level, found in enumerate(context_counts(self.ngrams, counts, stream)):
            discounts = interpolation.discounts[level]
            kept = found.seen - discounts[band_of(found.seen)]
            strength = interpolation.alpha_at(level, len(self.base))
            strengths = strength + found.followers @ interpolation.escapes[level]
            mass = found.total - found.followers @ discounts + strengths
            np.divide(kept + strengths * p, mass, out=p, where=mass > 0)
        return p

    def bits(self, stream: Array) -> Array:
        with np.errstate(divide="ignore"):
            return 0.0 - np.log2(self.probabilities(stream))

    def intervals(self, words: Array, mass: float, among: Array) -> tuple[Array, Array]:
        """Credible intervals of these words' shares of the mask `among`, in the bag of words."""
        posterior = self.ngrams.tables[0].occurrences[:-1] + self.prior
        return credible_interval(posterior[words], posterior[among].sum(), mass)

    @cached_property
    def _unigram_cache(self) -> dict[tuple[int, bool], Array]:
        """By order and `may_end`. Unigrams take most of a prediction's time, and never change."""
        return {}

    def _interpolate(self, p: Array, context: Sequence[int], order: int) -> Array:
        """Turn p(w | h′) into p(w | h) for the context h, in place."""
        interpolation, level = self.interpolations[order - 1], len(context)
        words, places = self.ngrams.followers(context)
        counts = self.ngrams.counts(order, interpolation.by_predecessors)[level][places]
        allowed = words < len(p)
        bands = band_of(counts[allowed])
        kept = counts[allowed] - interpolation.discounts[level][bands]
        strength = interpolation.alpha_at(level, len(p))
        strength += interpolation.escapes[level][bands].sum()
        if mass := kept.sum() + strength:
            p *= strength / mass
            p[words[allowed]] += kept / mass
        return p


@dataclass(frozen=True, eq=False)
class NgramRecipe:
    """With no smoothing named, order 1 is a Dirichlet and the others are Kneser-Ney."""

    order: int
    smoothing: Smoothing | None = None
    alpha: float | Array | Literal["auto"] | None = None  # an array has one α for each word
    estimate: Estimate = Estimate.MEAN

    @property
    def is_textbook(self) -> bool:
        """Whether a Dirichlet above order 1 uses a fixed α, rather than fitted weights."""
        return not isinstance(self.alpha, str | None) or self.estimate != Estimate.MEAN


def fit_ngram_model(stream: Array, words: int, recipe: NgramRecipe) -> NgramModel:
    """Fit every order up to the recipe's. No order depends on the orders above it."""
    ngrams = count_ngrams(stream, words + 1, recipe.order)
    longer = range(2, recipe.order + 1)
    if recipe.smoothing == Smoothing.KNESER_NEY:
        every_order = tuple(smoothing.kneser_ney(ngrams, order) for order in (1, *longer))
        return NgramModel(ngrams, every_order, np.ones(words + 1), np.empty(0))

    prior = _prior(recipe, ngrams.tables[0].occurrences[:-1])
    added = pseudo_counts(prior, recipe.estimate)
    alpha = float(added.mean())
    base = np.append(added / alpha, 1.0) if alpha else np.ones(words + 1)

    interpolations = [smoothing.textbook_dirichlet(1, alpha)]
    if recipe.smoothing is None:
        interpolations += [smoothing.kneser_ney(ngrams, order) for order in longer]
    elif recipe.is_textbook:
        interpolations += [smoothing.textbook_dirichlet(order, alpha) for order in longer]
    elif longer:
        interpolations += smoothing.fitted_dirichlets(stream, words + 1, recipe.order)
    return NgramModel(ngrams, tuple(interpolations), base, prior)


def _prior(recipe: NgramRecipe, counts: Array) -> Array:
    if isinstance(recipe.alpha, str):
        return np.full(len(counts), fit_alpha(counts))
    return np.full(len(counts), LAPLACE if recipe.alpha is None else recipe.alpha, np.float64)
