"""Getting a language model: built from the store, or read from a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from dgm_cli.analysis.analyse import analyse_texts
from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.arrays.types import take_spans
from dgm_cli.arrays.vocabulary import TermKind
from dgm_cli.choices import Estimate, Smoothing
from dgm_cli.errors import DataError, UsageError
from dgm_cli.language.file import (
    LANGUAGE_FILE,
    LanguageModel,
    load_language_model,
    save_language_model,
)
from dgm_cli.language.words import read_prior, stored_words
from dgm_cli.records import Reporter, counted
from dgm_cli.solvers.dirichlet import pseudo_counts
from dgm_cli.solvers.language.ngrams import stream_of
from dgm_cli.solvers.language.recipe import NgramRecipe, fit_ngram_model
from dgm_cli.store.snapshot import Snapshot, open_store

_DEFAULT_ORDER = 3


@dataclass(frozen=True)
class LanguageOptions:
    store: Path
    order: int | None = None
    smoothing: Smoothing | None = None
    alpha: float | Path | Literal["auto"] | None = None  # a file has one α for each word
    estimate: Estimate | None = None
    label: str | None = None
    save: Path | None = None
    lm: Path | None = None

    def __post_init__(self) -> None:
        for name in ("smoothing", "alpha", "estimate", "label", "save"):
            if self.lm and getattr(self, name) is not None:
                raise UsageError(
                    f"--{name} is for building a model, and --lm reads a finished one. "
                    "Leave one of them out."
                )
        if self.smoothing == Smoothing.KNESER_NEY and self.implies_dirichlet:
            raise UsageError(
                "--alpha and --estimate belong to Dirichlet smoothing, not to Kneser-Ney. "
                "Leave them out, or leave out --smoothing."
            )
        if self.alpha == "auto" and self.estimate not in (None, Estimate.MEAN):
            raise UsageError(
                f"--alpha auto fits the posterior mean, not --estimate {self.estimate}. "
                "Give --alpha a number, or leave out --estimate."
            )
        if isinstance(self.alpha, int | float):  # refuse it before any counting
            pseudo_counts(self.alpha, self.estimate or Estimate.MEAN)

    @property
    def implies_dirichlet(self) -> bool:
        return self.alpha is not None or self.estimate is not None


def language_model(
    options: LanguageOptions, reporter: Reporter, context: str | None = None
) -> LanguageModel:
    """The model that the options describe.

    If it will only be asked about one `context`, no n-gram too long for that is counted.
    """
    if options.lm:
        model = load_language_model(options.lm)
        warn_of_versions(model.analysis, f"the language model {options.lm}", reporter)
        return _lowered(model, options.order, options.lm)
    if options.save:
        LANGUAGE_FILE.refuse_foreign(options.save)
    order = options.order or _DEFAULT_ORDER
    with open_store(options.store) as snapshot:
        warn_of_versions(snapshot.analysis, f"the store {options.store}", reporter)
        if context is not None and not options.save:
            words = analyse_texts([context], snapshot.analysis).keep_kinds(TermKind.WORD)
            order = min(order, len(words.sequence) + 1)
        return _build(snapshot, order, options, reporter)


def save_if_asked(model: LanguageModel, options: LanguageOptions, reporter: Reporter) -> None:
    if options.save:
        save_language_model(model, options.save)
        reporter.note(f"Saved the model of order {model.estimator.order} as {options.save}.")


def describe(model: LanguageModel) -> str:
    """A line that says what the model is."""
    occurrences = model.estimator.ngrams.tables[0].occurrences
    words, texts = int(occurrences[:-1].sum()), int(occurrences[-1])
    labelled = f" labelled {model.label}" if model.label else ""
    return (
        f"Order {model.estimator.order}, {_method(model)}, from {counted(words, 'word')} in "
        f"{counted(texts, 'document')}{labelled}; the vocabulary has {len(model.vocabulary):,}."
    )


def _method(model: LanguageModel) -> str:
    interpolation, prior = model.estimator.interpolations[-1], model.estimator.prior
    if interpolation.discounts.any():
        return "Kneser-Ney"
    if interpolation.escapes.any():
        return "Dirichlet fitted on held-out text"
    if model.estimate == Estimate.MLE:
        return "maximum likelihood"
    alpha = f"α = {prior[0]:.4g}" if prior.min() == prior.max() else "an α for each word"
    return f"Dirichlet {'mode' if model.estimate == Estimate.MAP else 'mean'} with {alpha}"


def _lowered(model: LanguageModel, order: int | None, path: Path) -> LanguageModel:
    if order is None:
        return model
    if order > model.estimator.order:
        raise UsageError(
            f"{path} was saved with order {model.estimator.order}. "
            f"Lower --order, or save it again with --order {order}."
        )
    return model.up_to(order)


def _build(
    snapshot: Snapshot, order: int, options: LanguageOptions, reporter: Reporter
) -> LanguageModel:
    vocabulary, words, offsets = stored_words(snapshot)
    roster = snapshot.roster
    if options.label is not None:
        # The vocabulary stays the whole store's, so that the labels' models can be compared.
        chosen = np.flatnonzero(snapshot.with_label(options.label))
        offsets, words = take_spans(offsets, chosen, words)
        roster = roster.take(chosen)
        if not len(words):
            raise DataError(
                f"no document labelled {options.label} has a word in it. Choose another --label."
            )

    alpha = options.alpha
    recipe = NgramRecipe(
        order,
        Smoothing.DIRICHLET if options.implies_dirichlet else options.smoothing,
        read_prior(alpha, vocabulary, snapshot.analysis, reporter)
        if isinstance(alpha, Path)
        else alpha,
        options.estimate or Estimate.MEAN,
    )
    return LanguageModel(
        snapshot.analysis,
        roster.commonest_form(),
        snapshot.manifest.layout,
        options.label,
        recipe.estimate,
        vocabulary,
        fit_ngram_model(stream_of(words, offsets, len(vocabulary)), len(vocabulary), recipe),
    )
