"""Training a classifier on a store."""

import errno
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from dgm_cli.errors import CheckError, DataError
from dgm_cli.estimators.calibration import Calibration
from dgm_cli.evaluation.thresholds import SPAM_FOLDS, ham_needed
from dgm_cli.features.table_space import TableSpace
from dgm_cli.features.text_space import TextSpace
from dgm_cli.files import write_failure
from dgm_cli.modelfile.model import MODEL_FILE, Model, save_model
from dgm_cli.modelfile.recipe import BayesMethod, Recipe, SvmMethod
from dgm_cli.records import SILENT, Layout, Reporter
from dgm_cli.store.snapshot import open_store
from dgm_cli.workflows.judging import positive_class
from dgm_cli.workflows.training.choosing import Trial, choose, search
from dgm_cli.workflows.training.defaults import Options
from dgm_cli.workflows.training.examples import TrainingSet
from dgm_cli.workflows.training.faults import naming_classes, naming_rows
from dgm_cli.workflows.training.feature_fit import Features, fit_features, require_features
from dgm_cli.workflows.training.fit import Fit
from dgm_cli.workflows.training.fitting import fit_method
from dgm_cli.workflows.training.insight import gather_insight
from dgm_cli.workflows.training.recipe_checks import check_recipe
from dgm_cli.workflows.training.recipe_options import recipe_options
from dgm_cli.workflows.training.summary import report_model
from dgm_cli.workflows.training.validation import HeldOut, Validation
from dgm_cli.workflows.training.verdicts import choose_verdicts
from dgm_cli.workflows.workers import Workers

Starter = Callable[[TrainingSet, Options], list[Recipe]]


def train(
    store: Path,
    destination: Path,
    starter: Starter,
    *,
    tune: bool = False,
    tune_time: float = 60.0,
    min_accuracy: float | None = None,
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
        training = TrainingSet.of(snapshot, given.get("seed", 0), reporter)
        options = recipe_options(given, snapshot.analysis, training.labels)
        with naming_rows(training):
            recipes = list(
                dict.fromkeys(r.with_options(options) for r in starter(training, options))
            )
            for recipe in recipes:
                check_recipe(recipe, options, training)
            run = _Run(training, recipes[0], workers, reporter)
            model = run.train(recipes, options, tune_time if tune else None, min_accuracy)
    save_model(model, destination)
    unlabelled = len(snapshot) - len(training.classes)
    report_model(model, destination, unlabelled, reporter)
    return model


class _Run:
    def __init__(
        self, training: TrainingSet, first: Recipe, workers: Workers, reporter: Reporter
    ) -> None:
        self._training, self._workers, self._reporter = training, workers, reporter
        self._is_spam_model = first.positive is not None
        self._positive = positive_class(training.labels, first.positive)
        if self._is_spam_model:
            ham_needed(first.max_fp_rate)
        self._validation = Validation.of(
            training.sample,
            self._positive,
            first.seed,
            workers,
            SPAM_FOLDS if self._is_spam_model else None,
        )

    def train(
        self,
        recipes: list[Recipe],
        options: Options,
        tune_for: float | None,
        min_accuracy: float | None,
    ) -> Model:
        recipe, trial = recipes[0], None
        if tune_for is not None or min_accuracy is not None:
            self._require_folds()
        if self._validation.used and (len(recipes) > 1 or tune_for is not None):
            trial = choose(recipes, self._validation, self._reporter)
            if tune_for is not None:
                if trial.recipe.method.is_open:
                    settled = replace(trial.recipe, method=self._fit(trial.recipe)[1].method)
                    trial = replace(trial, recipe=settled)
                trial = search(trial, options, self._validation, tune_for, self._reporter)
            recipe = trial.recipe

        features, fit = self._fit(recipe)
        recipe = replace(recipe, method=fit.method)
        insight = gather_insight(self._training, recipe, features, fit)
        space, own_trial = features.space, _own_trial(recipe, features, fit)
        del features  # its matrix would double the memory that the folds take
        if trial is None and (recipe.calibrate or self._is_spam_model or min_accuracy is not None):
            trial = own_trial or self._validate(recipe)
        if trial:
            insight = replace(insight, held_out_accuracy=trial.held_out.accuracy())
            _require_accuracy(trial.held_out, min_accuracy)
        verdicts = None
        if self._is_spam_model:
            deals = self._deals(trial) if trial else iter(())
            verdicts = choose_verdicts(deals, self._positive, recipe.max_fp_rate, self._reporter)
        return Model(
            self._training.labels,
            self._training.snapshot.analysis,
            self._training.form,
            _layout(self._training, space),
            recipe,
            space,
            fit.classifier,
            trial.calibration if trial and recipe.calibrate else _uncalibrated(recipe),
            verdicts,
            insight,
        )

    def _fit(self, recipe: Recipe) -> tuple[Features, Fit]:
        with self._reporter.progress("Training", 1) as advance:
            features = fit_features(recipe.features, self._training.examples)
            require_features(features, recipe.features)
            advance(0.2)
            with naming_classes(self._training, recipe):
                cores = self._workers.cores
                fit = fit_method(
                    recipe, features, self._positive, cores, lambda x: advance(0.8 * x)
                )
        return features, fit

    def _validate(self, recipe: Recipe) -> Trial | None:
        if self._validation.used:
            return choose([recipe], self._validation, self._reporter)
        self._reporter.note("No label has two documents, so nothing was held out or calibrated.")
        return None

    def _deals(self, trial: Trial) -> Iterator[HeldOut]:
        """The trial's scores, and then, if fitting is quick, those of ever new folds."""
        yield trial.held_out
        is_quick = isinstance(trial.recipe.method, BayesMethod) or (
            isinstance(trial.recipe.method, SvmMethod) and trial.recipe.method.kernel == "linear"
        )
        for seed in count(trial.recipe.seed + 1) if is_quick else ():
            examples = self._training.sample
            folds = Validation.of(examples, self._positive, seed, self._workers, SPAM_FOLDS)
            with self._reporter.progress("Validating", 1) as advance:
                (held_out,) = folds.run([trial.recipe], advance)
            yield held_out.shifted(trial.calibration)

    def _require_folds(self) -> None:
        if not self._validation.used:
            raise DataError(
                "--tune and --min-accuracy hold documents out, but no label has more than one. "
                "Tokenize more documents."
            )


def _own_trial(recipe: Recipe, features: Features, fit: Fit) -> Trial | None:
    """The rows that a network held out, though too few to set a spam threshold on."""
    if fit.held_out is None or recipe.positive is not None:
        return None
    positions, scores = fit.held_out
    labels = features.examples.labels[positions]
    return Trial.of(recipe, HeldOut(positions, labels, scores))


def _require_accuracy(held_out: HeldOut, least: float | None) -> None:
    if least is not None and held_out.accuracy() < least:
        raise CheckError(
            f"held-out accuracy is {held_out.accuracy():.2%}, below --min-accuracy {least:.2%}, "
            "so the model was not replaced. See the mistakes with `dgm evaluate --cv 5 --errors`."
        )


def _uncalibrated(recipe: Recipe) -> Calibration:
    is_two_sided = isinstance(recipe.method, BayesMethod) and recipe.method.kind.is_two_sided
    return Calibration(0.5 if is_two_sided else 1.0)  # their scores are ∓ the log odds


def _layout(training: TrainingSet, space: TextSpace | TableSpace) -> Layout | None:
    """Prediction needs only the columns that the model kept."""
    layout = training.snapshot.manifest.layout
    if layout and isinstance(space, TableSpace):
        return replace(layout, attribute_columns=tuple(a.name for a in space.attributes))
    return layout
