"""Choosing among recipes by their held-out scores, and searching for better ones."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from dgm_cli.methods.base import GivenOptions, Recipe
from dgm_cli.records import Form, Reporter
from dgm_cli.solvers.calibration import Calibration, fit_calibration
from dgm_cli.training.cross_validation import CrossValidation, HeldOut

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
        shift = may_shift and method.allows_shift(recipe.features)
        calibration, log_loss = fit_calibration(kept.scores, kept.labels, shift=shift)
        if is_handful and not _beats_chance(kept):
            calibration = Calibration(method.default_sharpness(classes=kept.scores.shape[1]))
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
    def merit(self) -> tuple[float, float]:
        """Higher is better: accuracy first, and then log loss."""
        accuracy = self.shifted.kept().accuracy(balanced=self.recipe.is_balanced)
        return accuracy, -round(self.log_loss / _LEAST_GAIN)


def _beats_chance(held_out: HeldOut) -> bool:
    """In a handful of documents, each may be the only one of its kind, as in XOR.

    Their held-out scores then say nothing about the model that has seen them all.
    """
    chance, documents = 1 / held_out.scores.shape[1], held_out.weights.sum()
    return bool(held_out.accuracy() - chance > 2 * (chance * (1 - chance) / documents) ** 0.5)


def best_of(recipes: Sequence[Recipe], folds: CrossValidation, reporter: Reporter) -> Trial:
    """Of equally good recipes, the first wins."""
    with reporter.progress("Validating", 1) as advance:
        held_outs = folds.run(recipes, advance)
    return max(map(Trial.of, recipes, held_outs), key=lambda trial: trial.merit)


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
            neighbours = map(given.applied_to, _neighbours(best.recipe, folds.dataset.form))
            recipe = next((recipe for recipe in neighbours if recipe not in tried), None)
            if recipe is None:
                break
            tried.add(recipe)
            started = time.monotonic()
            trial = Trial.of(recipe, *folds.run([recipe], lambda share: None))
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
