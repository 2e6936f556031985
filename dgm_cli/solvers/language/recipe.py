"""From the user's choices and a stream of words to a fitted model."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.choices import Estimate, Smoothing
from dgm_cli.solvers.dirichlet import fit_alpha, pseudo_counts
from dgm_cli.solvers.language.held_out import fitted_dirichlets
from dgm_cli.solvers.language.interpolation import kneser_ney, textbook_dirichlet
from dgm_cli.solvers.language.model import NgramModel
from dgm_cli.solvers.language.ngrams import count_ngrams

LAPLACE = 1.0


@dataclass(frozen=True, eq=False)
class NgramRecipe:
    """With no smoothing named, order 1 is a Dirichlet and the others are Kneser-Ney."""

    order: int
    smoothing: Smoothing | None = None
    alpha: float | Array | Literal["auto"] | None = None  # an array has one α for each word
    estimate: Estimate = Estimate.MEAN

    @property
    def is_textbook(self) -> bool:
        """Whether a Dirichlet with context takes its α as given."""
        return not isinstance(self.alpha, str | None) or self.estimate != Estimate.MEAN


def fit_ngram_model(stream: Array, words: int, recipe: NgramRecipe) -> NgramModel:
    """Fit every order up to the recipe's. None depends on the orders above it."""
    ngrams = count_ngrams(stream, words + 1, recipe.order)
    longer = range(2, recipe.order + 1)
    if recipe.smoothing == Smoothing.KNESER_NEY:
        every_order = tuple(kneser_ney(ngrams, order) for order in (1, *longer))
        return NgramModel(ngrams, every_order, np.ones(words + 1), np.empty(0))

    prior = _prior(recipe, ngrams.tables[0].occurrences[:-1])
    added = pseudo_counts(prior, recipe.estimate)
    alpha = float(added.mean())
    base = np.append(added / alpha, 1.0) if alpha else np.ones(words + 1)

    interpolations = [textbook_dirichlet(1, alpha)]
    if recipe.smoothing is None:
        interpolations += [kneser_ney(ngrams, order) for order in longer]
    elif recipe.is_textbook:
        interpolations += [textbook_dirichlet(order, alpha) for order in longer]
    elif longer:
        interpolations += fitted_dirichlets(stream, words + 1, recipe.order)
    return NgramModel(ngrams, tuple(interpolations), base, prior)


def _prior(recipe: NgramRecipe, counts: Array) -> Array:
    if isinstance(recipe.alpha, str):
        return np.full(len(counts), fit_alpha(counts))
    return np.full(len(counts), LAPLACE if recipe.alpha is None else recipe.alpha, np.float64)
