"""Choosing among recipes on held-out documents, and searching for better ones."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dgm_cli.choices import BayesKind, ClassWeight, KernelName, Loss, Weighting
from dgm_cli.model.recipe import BayesMethod, NetworkMethod, Recipe, SvmMethod
from dgm_cli.records import Form, Reporter
from dgm_cli.solvers.calibration import Calibration, fit_calibration
from dgm_cli.training.defaults import Options
from dgm_cli.training.validation import HeldOut, Validation

_LEAST_GAIN = 1e-3  # of the log loss, for which it is worth leaving a recipe
_HANDFUL = 30  # documents, copies aside


@dataclass(frozen=True, eq=False)
class Trial:
    recipe: Recipe
    held_out: HeldOut  # with the classifier's own scores
    calibration: Calibration
    loss: float

    @staticmethod
    def of(recipe: Recipe, held_out: HeldOut) -> "Trial":
        kept = held_out.kept()
        is_handful = kept.weights.sum() < _HANDFUL
        shift = _may_shift(recipe) and not is_handful
        calibration, loss = fit_calibration(kept.scores, kept.labels, shift=shift)
        if is_handful and not _beats_chance(kept):
            calibration = uncalibrated(recipe)
        return Trial(recipe, held_out, calibration, loss)

    @property
    def shifted(self) -> HeldOut:
        """The scores as the model will give them."""
        return self.held_out.shifted(self.calibration)

    @property
    def accuracy(self) -> float:
        """By the labels as they were given, also those of mail that was set aside."""
        return self.shifted.accuracy()

    @property
    def merit(self) -> tuple[float, float]:
        """Accuracy, and then log loss."""
        balanced = self.recipe.class_weight is ClassWeight.BALANCED
        return self.shifted.kept().accuracy(balanced=balanced), -round(self.loss / _LEAST_GAIN)


def uncalibrated(recipe: Recipe) -> Calibration:
    is_two_sided = isinstance(recipe.method, BayesMethod) and recipe.method.kind.is_two_sided
    return Calibration(0.5 if is_two_sided else 1.0)  # their scores are ∓ the log odds


def _beats_chance(held_out: HeldOut) -> bool:
    """Of a handful, each document may be the only one of its kind, as in XOR.

    Their held-out scores then say nothing about the model that has seen them all.
    """
    chance, trials = 1 / held_out.scores.shape[1], held_out.weights.sum()
    return bool(held_out.accuracy() - chance > 2 * (chance * (1 - chance) / trials) ** 0.5)


def _may_shift(recipe: Recipe) -> bool:
    """A textbook SVM keeps its own boundary, and a shift would undo class weights."""
    if not recipe.calibrate or recipe.class_weight is ClassWeight.BALANCED:
        return False
    if isinstance(recipe.method, BayesMethod):
        return not recipe.method.kind.is_two_sided
    return recipe.features.weighting is Weighting.NB


def choose(recipes: Sequence[Recipe], validation: Validation, reporter: Reporter) -> Trial:
    """The best of them; of equals, the first."""
    with reporter.progress("Validating", 1) as advance:
        held_outs = validation.run(recipes, advance)
    return max(map(Trial.of, recipes, held_outs), key=lambda trial: trial.merit)


def search(
    best: Trial, fixed: Options, validation: Validation, seconds: float, reporter: Reporter
) -> Trial:
    """Change one option at a time while that helps, and while another trial fits in the time."""
    deadline, last = time.monotonic() + seconds, 0.0
    tried = {best.recipe}
    form = validation.examples.form
    with reporter.progress("Tuning", 1) as advance:
        while time.monotonic() + last < deadline:
            near = (
                best.recipe.with_options(c)
                for c in _changes(best.recipe, form)
                if not c.keys() & fixed
            )
            recipe = next((recipe for recipe in near if recipe not in tried), None)
            if recipe is None:
                break
            tried.add(recipe)
            started = time.monotonic()
            trial = Trial.of(recipe, *validation.run([recipe], lambda share: None))
            best = trial if trial.merit > best.merit else best
            last = time.monotonic() - started
            advance(last / seconds)
        else:
            reporter.note(f"Tuning stopped at its {seconds:g} s; --tune-time allows it more.")
    reporter.note(f"Tried {len(tried)} recipes.")
    return best


def _changes(recipe: Recipe, form: Form) -> Iterator[dict[str, Any]]:
    """The neighbours of a recipe, the likeliest to matter first."""
    is_text = not form.is_tabular
    weightings: Sequence[Weighting] = ()
    match recipe.method:
        case BayesMethod(kind=kind, alpha=alpha):
            yield from _scaled("alpha", alpha if recipe.option("estimate") == "mean" else None)
            if recipe.features.intervals:
                yield from ({"bins": bins} for bins in (None, 4, 8, 16, 32))
            elif kind in (BayesKind.MULTINOMIAL, BayesKind.COMPLEMENT):
                yield from ({"kind": k} for k in (BayesKind.MULTINOMIAL, BayesKind.COMPLEMENT))
                weightings = (Weighting.COUNTS, Weighting.BINARY, Weighting.LOG, Weighting.TFIDF)
        case SvmMethod(hard_margin=hard, cost=cost, gamma=gamma, kernel=kernel):
            yield from _scaled("cost", None if hard else cost)
            yield from _scaled("gamma", gamma)
            yield from ({"degree": degree} for degree in (2, 3, 4) if kernel is KernelName.POLY)
            yield from ({"loss": loss} for loss in Loss if not hard)
            weightings = (Weighting.NB, Weighting.TFIDF)
        case NetworkMethod(hidden=hidden) if hidden:
            yield {"hidden": tuple(2 * units for units in hidden)}
            yield {"hidden": tuple(max(units // 2, 4) for units in hidden)}
            yield {"hidden": hidden[:-1] or (*hidden, *hidden)}
    if is_text:
        yield from ({"ngrams": n} for n in (1, 2, 3) if abs(n - recipe.features.ngrams) == 1)
        yield {"char_ngrams": not recipe.features.char_ngrams}
        yield from ({"weighting": weighting} for weighting in weightings)
        yield {"punctuation": not recipe.features.punctuation}
        yield from ({"min_documents": least} for least in (1, 2, 4))


def _scaled(name: str, value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, float):
        steps = (float(f"{value * factor:.1g}") for factor in (10**0.5, 10**-0.5))
        yield from ({name: step} for step in steps if 1e-6 <= step <= 1e4)
