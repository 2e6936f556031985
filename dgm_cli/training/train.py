"""Training a classifier on a store."""

import errno
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.arrays.types import Array
from dgm_cli.errors import CheckError, DataError
from dgm_cli.features.examples import Examples
from dgm_cli.features.table_space import TableSpace
from dgm_cli.features.text_space import TextSpace
from dgm_cli.files import write_failure
from dgm_cli.model.judging import positive_class
from dgm_cli.model.model import MODEL_FILE, Model, save_model
from dgm_cli.model.recipe import Recipe
from dgm_cli.parallel import Workers
from dgm_cli.records import SILENT, Layout, Reporter
from dgm_cli.store.snapshot import open_store
from dgm_cli.training.choosing import Trial, choose, search, uncalibrated
from dgm_cli.training.defaults import Options
from dgm_cli.training.examples import TrainingSet
from dgm_cli.training.faults import naming_classes, naming_rows
from dgm_cli.training.feature_fit import Features, fit_features, require_features
from dgm_cli.training.fit import Fit
from dgm_cli.training.fitting import fit_method
from dgm_cli.training.guard import vet_model
from dgm_cli.training.insight import gather_insight
from dgm_cli.training.recipe_checks import check_recipe
from dgm_cli.training.recipe_options import recipe_options
from dgm_cli.training.summary import report_model
from dgm_cli.training.thresholds import SPAM_FOLDS
from dgm_cli.training.validation import FOLDS, HeldOut, Validation
from dgm_cli.training.verdicts import (
    NOTHING_IS_SPAM,
    count_verdicts,
    with_min_probability,
    with_spam_thresholds,
)
from dgm_cli.training.wrong_labels import set_aside_wrong_labels, suspects_beyond_sample

Starter = Callable[[TrainingSet, Options], list[Recipe]]


def train(
    store: Path,
    destination: Path,
    starter: Starter,
    *,
    tune: bool = False,
    tune_time: float = 60.0,
    min_accuracy: float | None = None,
    guard: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    reporter: Reporter = SILENT,
    **given: Any,
) -> Model:
    """Fit one of the `starter`'s recipes, changed by the `given` options, and save the model.

    On any failure the model at `destination` stays as it was.
    """
    if destination.suffix.lower() != ".joblib":  # that name says it is a model, however damaged
        MODEL_FILE.refuse_foreign(destination)
    workers = Workers(jobs, cluster).reached()
    with open_store(store) as snapshot:
        if not destination.parent.is_dir():  # better said before the work than after it
            raise write_failure(destination, OSError(errno.ENOENT, "there is no such folder"))
        warn_of_versions(snapshot.analysis, f"the store {store}", reporter)
        training = TrainingSet.of(snapshot, given.get("seed", 0), reporter)
        options = recipe_options(given, snapshot.analysis, training.labels)
        with naming_rows(training):
            recipes = list(
                dict.fromkeys(r.with_options(options) for r in starter(training, options))
            )
            for recipe in recipes:
                check_recipe(recipe, options, training)
            run = _Run(training, recipes[0], workers, reporter)
            model = run.train(recipes, options, tune_time if tune else None, min_accuracy, guard)
        faults = vet_model(model, destination, training, reporter, guard=guard)
    save_model(model, destination)
    for fault in faults:
        reporter.warn(fault)
    unlabelled = len(snapshot) - len(training.classes)
    report_model(model, destination, unlabelled, reporter)
    return model


class _Run:
    def __init__(
        self, training: TrainingSet, first: Recipe, workers: Workers, reporter: Reporter
    ) -> None:
        self._training, self._workers, self._reporter = training, workers, reporter
        self._positive = positive_class(training.labels, first.positive)
        self._first = first

    def train(
        self,
        recipes: list[Recipe],
        options: Options,
        tune_for: float | None,
        min_accuracy: float | None,
        guard: bool,
    ) -> Model:
        recipe, trial = recipes[0], None
        is_checked = min_accuracy is not None or recipe.min_precision is not None
        if is_checked or tune_for is not None:
            self._require_folds()
        sets_aside = recipe.positive is not None and not recipe.trust_labels
        set_aside = np.zeros(len(self._training.classes), bool)
        if (len(recipes) > 1 or tune_for is not None or sets_aside) and self._validation.used:
            trial = choose(recipes, self._validation, self._reporter)
            if sets_aside:
                trial, set_aside = self._set_aside(trial)
            if tune_for is not None:
                trial = self._tune(trial, options, tune_for)
            recipe = trial.recipe

        features, fit = self._fit(recipe, self._training.examples.take(~set_aside))
        recipe = replace(recipe, method=fit.method)
        model = Model(
            self._training.labels,
            self._training.snapshot.analysis,
            self._training.form,
            _layout(self._training, features.space),
            recipe,
            features.space,
            fit.classifier,
            uncalibrated(recipe),
            NOTHING_IS_SPAM if recipe.positive else None,
            gather_insight(self._training, recipe, features, fit, np.flatnonzero(set_aside)),
        )
        own_trial = _own_trial(recipe, features, fit)
        del features  # its matrix would double the memory that the folds take
        if trial is None and (recipe.calibrate or recipe.positive or is_checked or guard):
            trial = own_trial or self._validate(recipe)
        if trial is None:
            return model
        _require_accuracy(trial, min_accuracy)
        return _with_held_out_results(model, trial)

    @cached_property
    def _validation(self) -> Validation:
        """Dealt when first needed: a textbook method may need no folds, and so no copies found."""
        first, sample = self._first, self._training.sample
        # A threshold wants every score that it can get.
        count = SPAM_FOLDS if first.positive else FOLDS if first.min_precision else None
        return Validation.of(sample, self._positive, first.seed, self._workers, count)

    def _fit(self, recipe: Recipe, examples: Examples) -> tuple[Features, Fit]:
        with self._reporter.progress("Training", 1) as advance:
            features = fit_features(recipe.features, examples)
            require_features(features, recipe.features)
            advance(0.2)
            with naming_classes(self._training, recipe):
                cores = self._workers.cores
                fit = fit_method(
                    recipe, features, self._positive, cores, lambda x: advance(0.8 * x)
                )
        return features, fit

    def _set_aside(self, trial: Trial) -> tuple[Trial, Array]:
        """The trial without the mail that looks mislabelled, and a mask of it among all mail."""
        recipe, training = trial.recipe, self._training
        trial, self._validation = set_aside_wrong_labels(
            trial, self._validation, lambda folds: choose([recipe], folds, self._reporter)
        )
        set_aside = np.zeros(len(training.classes), bool)
        if training.examples.is_streamed:
            features, fit = self._fit(recipe, training.sample.take(~self._validation.set_aside))
            set_aside = suspects_beyond_sample(training, trial, features, fit, self._positive)
        set_aside[training.sampled] = self._validation.set_aside
        return trial, set_aside

    def _tune(self, trial: Trial, fixed: Options, seconds: float) -> Trial:
        if trial.recipe.method.is_open:
            _, fit = self._fit(trial.recipe, self._training.examples)
            trial = replace(trial, recipe=replace(trial.recipe, method=fit.method))
        return search(trial, fixed, self._validation, seconds, self._reporter)

    def _validate(self, recipe: Recipe) -> Trial | None:
        if self._validation.used:
            return choose([recipe], self._validation, self._reporter)
        self._reporter.note(
            "No label has two documents that differ, so nothing was held out or calibrated."
        )
        return None

    def _require_folds(self) -> None:
        if not self._validation.used:
            raise DataError(
                "--tune, --min-accuracy and --min-precision hold documents out, but no label has "
                "more than one, copies aside. Tokenize more documents."
            )


def _own_trial(recipe: Recipe, features: Features, fit: Fit) -> Trial | None:
    """The rows that a network held out, though too few to set a threshold on."""
    if fit.held_out is None or recipe.positive or recipe.min_precision:
        return None
    return Trial.of(recipe, HeldOut.of(features.examples, *fit.held_out))


def _require_accuracy(trial: Trial, least: float | None) -> None:
    if least is not None and trial.accuracy < least:
        raise CheckError(
            f"held-out accuracy is {trial.accuracy:.2%}, below --min-accuracy {least:.2%}, "
            "so the model was not replaced. See the mistakes with `dgm evaluate --cv 5 --errors`."
        )


def _with_held_out_results(model: Model, trial: Trial) -> Model:
    if model.recipe.calibrate:
        model = replace(model, calibration=trial.calibration)
    model = with_spam_thresholds(model, trial.held_out)
    kept = trial.held_out.kept()
    model = with_min_probability(model, kept)
    counts = count_verdicts(model, kept)
    insight = replace(model.insight, held_out_accuracy=trial.accuracy, held_out=counts)
    return replace(model, insight=insight)


def _layout(training: TrainingSet, space: TextSpace | TableSpace) -> Layout | None:
    """Prediction needs only the columns that the model kept."""
    layout = training.snapshot.manifest.layout
    if layout and isinstance(space, TableSpace):
        return replace(layout, attribute_columns=tuple(a.name for a in space.attributes))
    return layout
