"""Choosing among recipes by their held-out scores, and searching for better ones."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from dgm_cli.arrays.types import Array
from dgm_cli.features.dataset import Dataset
from dgm_cli.methods.base import GivenOptions, Recipe
from dgm_cli.records import Form, Reporter
from dgm_cli.solvers.calibration import Calibration, fit_calibration
from dgm_cli.solvers.label_calibration import (
    UNCALIBRATED,
    LabelCalibration,
    fit_label_calibration,
    sigmoid,
)
from dgm_cli.solvers.threads import run_in_threads
from dgm_cli.training.cross_validation import CrossValidation
from dgm_cli.training.held_out import HeldOut
from dgm_cli.training.label_threshold import EVEN_ODDS, best_threshold

_LEAST_GAIN = 1e-3  # in log loss, for which it is worth changing the recipe
_HANDFUL = 30  # documents, with copies counted once


@dataclass(frozen=True, eq=False)
class Trial:
    """A recipe, its held-out scores, and the calibration that fits them."""

    recipe: Recipe
    held_out: HeldOut  # with raw scores
    calibration: Calibration
    log_loss: float

    @staticmethod
    def of(recipe: Recipe, held_out: HeldOut) -> "Trial":
        kept, method = held_out.kept(), recipe.method
        is_handful = kept.weights.sum() < _HANDFUL
        # Shifting the classes' scores would undo class weights.
        may_shift = recipe.calibrate and not recipe.is_balanced and not is_handful
        # They would also undo what unlabelled documents have shown of the classes' sizes.
        may_shift &= not recipe.unlabelled_trust
        shift = may_shift and method.allows_shift(recipe.features)
        calibration, log_loss = fit_calibration(kept.sample, kept.labels, shift=shift)
        # In a handful of documents, each may be the only one of its kind, as in XOR. Their
        # held-out scores then say nothing about the model that has seen them all.
        if is_handful and not beats_chance(kept, standard_errors=2):
            calibration = Calibration(method.default_sharpness(classes=kept.sample.width))
        return Trial(recipe, held_out, calibration, log_loss)

    @property
    def shifted(self) -> HeldOut:
        """The scores as the model will give them."""
        return self.held_out.shifted(self.calibration)

    @property
    def accuracy(self) -> float:
        """By the labels as they were given, those of the mail set aside included."""
        return self.shifted.accuracy()

    @property
    def mistakes(self) -> int:
        """By the raw scores, since shifts are fitted to these very documents."""
        kept = self.held_out.kept()
        return round(len(kept) * (1 - kept.accuracy()))

    @property
    def total_loss(self) -> float:
        """Lower is better. It varies less by chance than the accuracy does."""
        return self.log_loss * len(self.held_out)

    @property
    def merit(self) -> tuple[float, float]:
        """Higher is better: accuracy first, and then log loss."""
        accuracy = self.shifted.kept().accuracy(balanced=self.recipe.is_balanced)
        return accuracy, -round(self.log_loss / _LEAST_GAIN)


@dataclass(frozen=True, eq=False)
class LabelTrial(Trial):
    """For several labels a document."""

    label_calibration: LabelCalibration
    threshold: float
    micro_f1: float

    @staticmethod
    def of_labels(recipe: Recipe, held_out: HeldOut, label_sizes: Array) -> "LabelTrial":
        scores, truths = held_out.scores, held_out.labels
        fitted = fit_label_calibration(scores, truths, label_sizes) if recipe.calibrate else None
        calibration = fitted or UNCALIBRATED
        threshold, f1 = best_threshold(sigmoid(calibration.log_odds(scores)), truths)
        # Giving every label to every document takes no skill. See `Trial.of`.
        blind_f1, documents = 2 * truths.mean() / (1 + truths.mean()), held_out.weights.sum()
        if fitted is None or (documents < _HANDFUL and f1 - blind_f1 < documents**-0.5):
            calibration, threshold = UNCALIBRATED, EVEN_ODDS
        return LabelTrial(recipe, held_out, Calibration(), 0.0, calibration, threshold, f1)

    @property
    def accuracy(self) -> float:
        """The share of documents that get all of their labels, and no other."""
        probabilities = sigmoid(self.label_calibration.log_odds(self.held_out.scores))
        return float(((probabilities >= self.threshold) == self.held_out.labels).all(axis=1).mean())

    @property
    def mistakes(self) -> int:
        return round(self.total_loss)

    @property
    def total_loss(self) -> float:
        return (1 - self.micro_f1) * len(self.held_out)

    @property
    def merit(self) -> tuple[float, float]:
        return self.micro_f1, 0.0


def trial_of(recipe: Recipe, held_out: HeldOut, dataset: Dataset) -> Trial:
    if dataset.is_multi_label:
        return LabelTrial.of_labels(recipe, held_out, dataset.class_sizes)
    return Trial.of(recipe, held_out.sampled())


def beats_chance(held_out: HeldOut, standard_errors: float) -> bool:
    chance, documents = 1 / held_out.sample.width, held_out.weights.sum()
    error = (chance * (1 - chance) / documents) ** 0.5
    return bool(held_out.accuracy() - chance > standard_errors * error)


def trials_of(recipes: Sequence[Recipe], folds: CrossValidation, reporter: Reporter) -> list[Trial]:
    with reporter.progress("Validating", 1) as advance:
        held_outs = folds.run(recipes, advance)
    pairs = list(zip(recipes, held_outs, strict=True))
    return run_in_threads(
        lambda pair, _: trial_of(*pair, folds.dataset), pairs, folds.workers.cores, lambda _: None
    )


def best_of(recipes: Sequence[Recipe], folds: CrossValidation, reporter: Reporter) -> Trial:
    """Of equally good recipes, the first wins."""
    return max(trials_of(recipes, folds, reporter), key=lambda trial: trial.merit)


def tune(
    best: Trial, given: GivenOptions, folds: CrossValidation, seconds: float, reporter: Reporter
) -> Trial:
    """Change one option at a time while that helps, and while another trial fits in the time.

    An option that the user gave is never changed.
    """
    deadline, last_duration = time.monotonic() + seconds, 0.0
    tried = {best.recipe}
    with reporter.progress("Tuning", 1) as advance:
        while time.monotonic() + last_duration < deadline:
            neighbours: Iterator[Recipe] = map(
                given.applied_to, _neighbours(best.recipe, folds.dataset.form)
            )
            if folds.dataset.is_multi_label:
                neighbours = (each for each in neighbours if not each.method.multi_label_obstacle())
            recipe = next((recipe for recipe in neighbours if recipe not in tried), None)
            if recipe is None:
                break
            tried.add(recipe)
            started = time.monotonic()
            trial = trial_of(recipe, folds.run([recipe], lambda share: None)[0], folds.dataset)
            best = trial if trial.merit > best.merit else best
            last_duration = time.monotonic() - started
            advance(last_duration / seconds)
        else:
            reporter.note(f"Tuning stopped at its {seconds:g} s; --tune-time allows it more.")
    reporter.note(f"Tried {len(tried)} recipes.")
    return best


def _neighbours(recipe: Recipe, form: Form) -> Iterator[Recipe]:
    """Changes to the method come first, since they are likelier to matter than the features."""
    yield from recipe.method.neighbours(recipe)
    if not form.is_tabular:
        for features in recipe.features.neighbours(recipe.method.weightings_to_try):
            yield replace(recipe, features=features)
