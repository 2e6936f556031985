"""From the options of `lm-next` and `lm-score` to a model, built from the store or loaded."""

from pathlib import Path
from typing import Literal

import numpy as np

from dgm_cli.analysis.analyse import analyse_texts
from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.analysis.word_lists import read_word_alphas
from dgm_cli.arrays.types import Array, take_spans
from dgm_cli.arrays.vocabulary import TermKind, Vocabulary
from dgm_cli.choices import Estimate, Smoothing
from dgm_cli.errors import DataError, UsageError
from dgm_cli.labels import listed
from dgm_cli.language.language_model import LanguageModel
from dgm_cli.language.model_files import check_destination, load_any, save_by_name
from dgm_cli.language.options import LanguageOptions
from dgm_cli.language.stored_words import stored_words
from dgm_cli.records import Analysis, Reporter
from dgm_cli.solvers.dirichlet import pseudo_counts
from dgm_cli.solvers.language.ngram_model import LAPLACE, NgramRecipe, fit_ngram_model
from dgm_cli.solvers.language.ngrams import stream_of
from dgm_cli.store.snapshot import Snapshot, open_store

DEFAULT_ORDER = 3


def build_or_load(
    options: LanguageOptions, reporter: Reporter, context: str | None = None
) -> LanguageModel:
    """If the model will only be asked about one `context`, longer n-grams are not counted."""
    if options.save:
        check_destination(options.save, options.lm)
    if options.lm:
        model = _load(options.lm, options.order, reporter)
        warn_of_versions(model.analysis, f"the language model {options.lm}", reporter)
        return model
    if isinstance(options.alpha, int | float):  # refuse a bad α before any counting
        pseudo_counts(options.alpha, options.estimate or Estimate.MEAN)
    order = options.order or DEFAULT_ORDER
    with open_store(options.store) as snapshot:
        warn_of_versions(snapshot.analysis, f"the store {options.store}", reporter)
        if context is not None and not options.save:
            words = analyse_texts([context], snapshot.analysis).keep_kinds(TermKind.WORD)
            order = min(order, len(words.sequence) + 1)
        return _build(snapshot, order, options, reporter)


def announce_and_save(
    model: LanguageModel,
    options: LanguageOptions,
    reporter: Reporter,
    *,
    order_used: int | None = None,
    shows_intervals: bool = False,
) -> None:
    """Call it once the run is known to be valid, so that a refused one replaces no saved model."""
    # Maximum likelihood has no prior. Intervals do, and a saved model may be asked for them later.
    uses_prior = options.estimate != Estimate.MLE or shows_intervals or options.save
    if options.alpha is not None and not uses_prior:
        reporter.warn("--alpha has no effect with --estimate mle, which uses no prior.")
    reporter.note(model.up_to(order_used or model.order).describe())
    if options.save:
        save_by_name(model, options.save)
        reporter.note(f"Saved the model of order {model.order} as {options.save}.")


def _load(path: Path, order: int | None, reporter: Reporter) -> LanguageModel:
    model = load_any(path, reporter)
    if order and order > model.order:
        raise UsageError(
            f"{path} was saved with order {model.order}. "
            f"Lower --order, or save it again with --order {order}."
        )
    return model.up_to(order or model.order)


def _build(
    snapshot: Snapshot, order: int, options: LanguageOptions, reporter: Reporter
) -> LanguageModel:
    vocabulary, words, offsets = stored_words(snapshot)
    documents = snapshot.documents
    if options.label is not None:
        # The vocabulary stays the whole store's, so that the labels' models can be compared.
        chosen = np.flatnonzero(snapshot.with_label(options.label))
        offsets, words = take_spans(offsets, chosen, words)
        documents = documents.take(chosen)
        if not len(words):
            raise DataError(
                f"no document labelled {options.label} has a word in it. Choose another --label."
            )

    alpha: float | Array | Path | Literal["auto"] | None = options.alpha
    if isinstance(alpha, Path):
        alpha = _read_prior(alpha, vocabulary, snapshot.analysis, reporter)
    smoothing = Smoothing.DIRICHLET if options.implies_dirichlet else options.smoothing
    recipe = NgramRecipe(order, smoothing, alpha, options.estimate or Estimate.MEAN)
    return LanguageModel(
        snapshot.analysis,
        documents.commonest_form(),
        snapshot.manifest.layout,
        options.label,
        recipe.estimate,
        vocabulary,
        fit_ngram_model(stream_of(words, offsets, len(vocabulary)), len(vocabulary), recipe),
    )


def _read_prior(
    path: Path, vocabulary: Vocabulary, analysis: Analysis, reporter: Reporter
) -> Array:
    """Each word's α, from lines of a word and a number. A word that is not listed gets 1."""
    alphas = read_word_alphas(path, analysis)
    distinct, places = Vocabulary.of(alphas)
    numbers = vocabulary.find(distinct)[places]
    if absent := [word for word, number in zip(alphas, numbers, strict=True) if number < 0]:
        reporter.warn(f"{path}: ignored what is not in the vocabulary: {listed(absent)}.")

    prior = np.full(len(vocabulary), LAPLACE)
    prior[numbers[numbers >= 0]] = np.array(list(alphas.values()))[numbers >= 0]
    return prior
