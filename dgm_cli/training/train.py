"""Training a classifier on a store: choose a recipe, fit it, calibrate it, vet it and save it."""

import errno
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.errors import CheckError, DataError
from dgm_cli.features.block import EncodedDataset
from dgm_cli.features.dataset import Dataset
from dgm_cli.features.training_set import TrainingSet
from dgm_cli.files import write_failure
from dgm_cli.methods.base import Fit, GivenOptions, Recipe
from dgm_cli.model.decisions import positive_class
from dgm_cli.model.model import Model, MultiLabel, check_model_destination, save_model
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import Reporter
from dgm_cli.solvers.calibration import Calibration
from dgm_cli.solvers.label_calibration import UNCALIBRATED
from dgm_cli.store.base import open_with_base
from dgm_cli.store.manifest import label_separator_of
from dgm_cli.store.snapshot import Snapshot
from dgm_cli.store.transaction import change_store
from dgm_cli.training.beyond_words import (
    choose_trust,
    choose_weight,
    open_weights,
    require_unlabelled,
    with_usual_weights,
)
from dgm_cli.training.cross_validation import FOLDS, SPAM_FOLDS, CrossValidation
from dgm_cli.training.guard import vet_model
from dgm_cli.training.held_out import HeldOut
from dgm_cli.training.insight import base_of, gather_insight
from dgm_cli.training.label_threshold import EVEN_ODDS, count_labels, with_label_precision
from dgm_cli.training.own_choices import with_own_choices
from dgm_cli.training.request import (
    RunOptions,
    TrainingRequest,
    candidate_recipes,
    resolve_against_store,
)
from dgm_cli.training.search import LabelTrial, Trial, best_of, trial_of, tune
from dgm_cli.training.summary import report_model
from dgm_cli.training.teacher import Teacher
from dgm_cli.training.thresholds import (
    NOTHING_IS_SPAM,
    count_verdicts,
    with_min_probability,
    with_spam_thresholds,
)
from dgm_cli.training.wrong_labels import (
    set_aside_wrong_labels,
    spared_beside_base,
    suspects_beyond_sample,
)

_MOST_UNLABELLED_IN_FOLDS = 2_000  # with more, the folds would take most of the time


def train(store: Path, destination: Path, request: TrainingRequest, reporter: Reporter) -> Model:
    """On any failure, the model at `destination` stays as it was."""
    run = request.run
    run.warn_if_unused(reporter)
    check_model_destination(destination)
    workers = Workers(run.jobs, run.cluster).connected()
    with open_with_base(store, run.base) as snapshot:
        if run.base and not store.exists() and destination.parent == store:
            with change_store(store, create=True):  # to hold the model
                pass
        if not destination.parent.is_dir():  # better said before the work than after it
            raise write_failure(destination, OSError(errno.ENOENT, "there is no such folder"))
        warn_of_versions(snapshot.analysis, f"the store {store}", reporter)
        model, training = fit_model(snapshot, request, workers, reporter)
        faults = vet_model(model, destination, training, reporter, guard=run.guard)
    save_model(model, destination)
    for fault in faults:
        reporter.warn(fault)
    report_model(model, destination, len(snapshot) - len(training), reporter)
    return model


def fit_model(
    snapshot: Snapshot, request: TrainingRequest, workers: Workers, reporter: Reporter
) -> tuple[Model, TrainingSet]:
    """The model, and what it learned from."""
    training = TrainingSet.of(snapshot, request.given.recipe.seed, reporter)
    if request.given.recipe.wants_unlabelled:
        training = training.with_unlabelled()
        require_unlabelled(training)
    given = resolve_against_store(request.given, training)
    with training.naming_bad_cells():
        recipes = candidate_recipes(given, training, reporter)
        recipes = [with_usual_weights(recipe, given, training) for recipe in recipes]
        training = with_own_choices(training, recipes[0])
        return _Trainer(training, given, request.run, workers, reporter).train(recipes), training


@dataclass
class _Trainer:
    training: TrainingSet
    given: GivenOptions
    run: RunOptions
    workers: Workers
    reporter: Reporter

    def __post_init__(self) -> None:
        self._positive = positive_class(self.training.labels, self.given.recipe.positive)
        self._set_aside = np.zeros(len(self.training), bool)  # rows that look mislabelled
        self._teacher: Teacher | None = None

    def train(self, recipes: list[Recipe]) -> Model:
        recipe, run = recipes[0], self.run
        has_minimum = run.min_accuracy is not None or recipe.min_precision is not None
        if (has_minimum or run.tuning_seconds is not None) and not self._folds.held_out_folds:
            raise DataError(
                "--tune, --min-accuracy and --min-precision hold documents out, but no label has "
                "more than one, copies aside. Tokenize more documents."
            )

        # 1. Choose the recipe by cross-validation, if there is anything to choose.
        trial = self._choose(recipes)
        if recipe.wants_unlabelled:
            trial = self._with_unlabelled(trial)
        recipe = trial.recipe if trial else recipe

        # 2. Fit it on all the rows.
        needs_trial = not trial and (
            recipe.calibrate or recipe.positive or has_minimum or run.guard
        )
        dataset = self.training.dataset.take(~self._set_aside)
        with ThreadPoolExecutor(1) as spare_core:
            if needs_trial and self.workers.cores > 1 and not dataset.is_streamed:
                spare_core.submit(lambda: dataset.groups)  # the folds will want them
            encoded, fit = self._fit(recipe, self._with_guesses(recipe, dataset))
        recipe = replace(recipe, method=fit.method)
        model = self._uncalibrated_model(recipe, encoded, fit)
        solver_holdout = _solver_holdout(recipe, encoded, fit)
        del encoded  # its matrix would double the memory that the folds take

        # 3. Set the probabilities and the thresholds from held-out scores.
        if needs_trial:
            trial = solver_holdout or self._cross_validate(recipe)
        if trial is None:
            return model
        _require_accuracy(trial, run.min_accuracy)
        return _with_held_out_results(model, trial)

    @cached_property
    def _folds(self) -> CrossValidation:
        """Made when first needed, since finding copies is slow and a textbook fit needs none."""
        asked = self.given.recipe
        # A threshold needs a held-out score for every document.
        count = SPAM_FOLDS if asked.positive else FOLDS if asked.min_precision else None
        return CrossValidation.of(
            self.training.sample, self._positive, asked.seed, self.workers, count
        )

    def _choose(self, recipes: list[Recipe]) -> Trial | None:
        doubts_labels = recipes[0].positive is not None and not recipes[0].trust_labels
        seconds = self.run.tuning_seconds
        blocks = open_weights(self.given, self.training)
        has_choice = len(recipes) > 1 or doubts_labels or seconds is not None or blocks
        if not (has_choice or recipes[0].wants_unlabelled) or not self._folds.held_out_folds:
            return None
        recipes = [replace(recipe, unlabelled_trust=None) for recipe in recipes]  # that comes last
        trial = best_of(recipes, self._folds, self.reporter)
        for block in blocks:
            trial = choose_weight(trial, block, self._folds, self.reporter)
        if doubts_labels:
            trial = self._without_wrong_labels(trial)
        if seconds is None:
            return trial
        if trial.recipe.method.needs_values_from_data:  # the search needs values to start from
            _, fit = self._fit(trial.recipe, self.training.dataset)
            trial = replace(trial, recipe=replace(trial.recipe, method=fit.method))
        given = replace(self.given, names=self.given.names - {"unlabelled_trust"})
        return tune(trial, given, self._folds, seconds, self.reporter)

    def _with_unlabelled(self, without: Trial | None) -> Trial | None:
        asked = self.given.recipe
        if without is None and asked.unlabelled_trust is None:
            self.reporter.warn(
                "left out the unlabelled documents, since no label has two documents to check "
                "the guesses on. Label more, or give --unlabelled-trust 0.75."
            )
        if without is None:
            return None
        teacher = self._teacher = Teacher.of(self.training, without.recipe)
        # A threshold holds only if the folds score as the final model does.
        has_threshold = asked.positive or asked.min_precision
        most = len(teacher.pool) if has_threshold else _MOST_UNLABELLED_IN_FOLDS
        folds = replace(self._folds, teacher=teacher.sampled(most, asked.seed))
        if asked.unlabelled_trust is None:
            return choose_trust(without, len(teacher.pool), folds, self.reporter)
        recipe = replace(without.recipe, unlabelled_trust=asked.unlabelled_trust)
        return best_of([recipe], folds, self.reporter)

    def _with_guesses(self, recipe: Recipe, labelled: Dataset) -> Dataset:
        if not recipe.unlabelled_trust:
            return labelled
        teacher = self._teacher or Teacher.of(self.training, recipe)
        with self.reporter.progress("Guessing labels", None) as advance:
            settings = recipe.fit_settings(self._positive, self.workers.cores, advance)
            return teacher.with_guesses(labelled, recipe, settings)

    def _without_wrong_labels(self, trial: Trial) -> Trial:
        recipe, training = trial.recipe, self.training

        def try_on(folds: CrossValidation) -> Trial:
            return best_of([recipe], folds, self.reporter)

        spared = spared_beside_base(training, training.is_sampled, self._folds, try_on)
        trial, self._folds = set_aside_wrong_labels(trial, self._folds, try_on, spared)
        if training.dataset.is_streamed:
            sample, fit = self._fit(recipe, training.sample.take(~self._folds.set_aside))
            self._set_aside = suspects_beyond_sample(
                training, trial, sample.features, fit, self._positive
            )
        self._set_aside[training.is_sampled] = self._folds.set_aside
        return trial

    def _fit(self, recipe: Recipe, dataset: Dataset) -> tuple[EncodedDataset, Fit]:
        with self.reporter.progress("Training", 1) as advance:
            encoded = recipe.fit_features(dataset)
            _require_features(encoded, recipe)
            advance(0.2)
            settings = recipe.fit_settings(
                self._positive, self.workers.cores, lambda share: advance(0.8 * share)
            )
            with recipe.method.naming_errors(self.training):
                return encoded, recipe.method.fit(encoded, settings)

    def _uncalibrated_model(self, recipe: Recipe, dataset: EncodedDataset, fit: Fit) -> Model:
        training, layout = self.training, self.training.snapshot.manifest.layout
        model = Model(
            labels=training.labels,
            analysis=training.snapshot.analysis,
            form=training.form,
            layout=dataset.features.needed_layout(layout) if layout else None,
            recipe=recipe,
            space=dataset.features,
            classifier=fit.classifier,
            calibration=Calibration(recipe.method.default_sharpness(dataset.classes)),
            verdicts=NOTHING_IS_SPAM if recipe.positive else None,
            insight=gather_insight(training, dataset, fit, np.flatnonzero(self._set_aside)),
            base=base_of(training),
            encoder=training.snapshot.manifest.encoder if dataset.features.dimensions else None,
        )
        if not training.is_multi_label:
            return model
        separator = label_separator_of(training.snapshot.manifest)
        multi_label = MultiLabel(UNCALIBRATED, len(training), separator)
        return replace(model, multi_label=multi_label, min_probability=EVEN_ODDS)

    def _cross_validate(self, recipe: Recipe) -> Trial | None:
        if self._folds.held_out_folds:
            return best_of([recipe], self._folds, self.reporter)
        self.reporter.note(
            "No label has two documents that differ, so nothing was held out or calibrated."
        )
        return None


def _require_features(dataset: EncodedDataset, recipe: Recipe) -> None:
    if not dataset.features.width:
        filters = [typed[0] for typed in map(recipe.typed, ("only", "min_documents")) if typed]
        to_check = " and ".join(filters) or "`dgm tokenize --print SOURCE`"
        raise DataError(f"the labelled documents have no feature to learn from. Check {to_check}.")


def _solver_holdout(recipe: Recipe, dataset: Dataset, fit: Fit) -> Trial | None:
    """The rows that a solver held out for itself will do, unless a threshold needs more.

    Nor will they if some have guessed labels.
    """
    if fit.held_out is None or recipe.positive or recipe.min_precision or recipe.unlabelled_trust:
        return None
    return trial_of(recipe, HeldOut.of(dataset, *fit.held_out), dataset)


def _require_accuracy(trial: Trial, least: float | None) -> None:
    if least is not None and trial.accuracy < least:
        raise CheckError(
            f"held-out accuracy is {trial.accuracy:.2%}, below --min-accuracy {least:.2%}, "
            "so the model was not replaced. See the mistakes with `dgm evaluate --cv 5 --errors`."
        )


def with_label_calibration(model: Model, trial: LabelTrial) -> Model:
    """Raise `CheckError` if no threshold gives the recipe's precision."""
    assert model.multi_label
    multi_label = replace(model.multi_label, calibration=trial.label_calibration)
    model = replace(model, multi_label=multi_label, min_probability=trial.threshold)
    wanted = model.recipe.min_precision
    return model if wanted is None else with_label_precision(model, trial.held_out, wanted)


def _with_held_out_results(model: Model, trial: Trial) -> Model:
    if isinstance(trial, LabelTrial):
        model = with_label_calibration(model, trial)
        counts = count_labels(model, trial.held_out)
        accuracy = counts.accuracy
    else:
        if model.recipe.calibrate:
            model = replace(model, calibration=trial.calibration)
        model = with_spam_thresholds(model, trial.held_out)
        kept = trial.held_out.kept()
        model = with_min_probability(model, kept)
        counts, accuracy = count_verdicts(model, kept), trial.accuracy
    insight = replace(model.insight, held_out_accuracy=accuracy, held_out=counts)
    return replace(model, insight=insight)
