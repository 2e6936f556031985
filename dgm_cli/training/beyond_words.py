"""How much to make of attribute columns, an encoder's vectors and unlabelled documents.

Held-out true labels decide each. A handful of those can tell only large differences, so the usual
choice has a head start of a few documents, which counts for nothing once there are thousands.
"""

from dataclasses import replace
from typing import NamedTuple

from dgm_cli.errors import UsageError
from dgm_cli.features.training_set import TrainingSet
from dgm_cli.methods.base import GivenOptions, Recipe
from dgm_cli.options import spell
from dgm_cli.records import Reporter, counted
from dgm_cli.training.cross_validation import CrossValidation
from dgm_cli.training.search import LabelTrial, Trial, beats_chance, best_of, trials_of

_HEAD_START = 2.0  # mistakes, or nats of log loss
_FEW = 100  # held-out documents, past which a weight's head start fades
# It is worth reading more than the words for this share of the loss, plus this much a document.
_LEAST_SHARE, _LEAST_GAIN = 0.02, 0.005
_TRUSTS, _TEXTBOOK_TRUSTS = (0.75, 0.5), (1.0, 0.1, 0.01)


class _Block(NamedTuple):
    field: str  # of `FeatureRecipe`
    noun: str
    weights: tuple[float, ...]  # the usual one first


_ATTRIBUTES = _Block("attribute_weight", "attribute columns", (0.5, 0.25, 1.0, 2.0, 0.0))
_VECTORS = _Block("encoder_weight", "encoder's vectors", (1.0, 0.5, 2.0, 0.0))


def open_weights(given: GivenOptions, training: TrainingSet) -> list[_Block]:
    """The blocks that the store has and the user gave no weight."""
    present = {_VECTORS: training.has_vectors, _ATTRIBUTES: training.has_attributes}
    return [block for block, has in present.items() if has and block.field not in given]


def with_usual_weights(recipe: Recipe, given: GivenOptions, training: TrainingSet) -> Recipe:
    for block in open_weights(given, training):
        recipe = _weighted(recipe, block, block.weights[0])
    return recipe


def choose_weight(usual: Trial, block: _Block, folds: CrossValidation, reporter: Reporter) -> Trial:
    others = [_weighted(usual.recipe, block, weight) for weight in block.weights[1:]]
    *weighted, without = trials_of(others, folds, reporter)
    losses = {trial: trial.total_loss for trial in weighted}
    head_start = _HEAD_START * min(_FEW / len(usual.held_out), 1)
    losses[usual] = usual.total_loss - head_start / 2
    least_gain = _LEAST_SHARE * without.total_loss + _LEAST_GAIN * len(without.held_out)
    losses[without] = without.total_loss - least_gain + head_start / 2
    most_mistakes = without.mistakes + _HEAD_START
    best = min((each for each in losses if each.mistakes <= most_mistakes), key=losses.__getitem__)
    if best is without:
        reporter.note(f"Left out the {block.noun}, which did not help on held-out documents.")
    else:
        weight = spell(getattr(best.recipe.features, block.field))
        reporter.note(
            f"Gave the {block.noun} a weight of {weight}, by held-out loss. "
            + _compared(best, without)
        )
    return best


def require_unlabelled(training: TrainingSet) -> None:
    if training.is_multi_label:
        problem = "is for one label a document, and the store is multi-label"
    elif training.labelled.all():
        problem = "has nothing to learn from, since the store has no unlabelled document"
    elif not training.unlabelled.any():
        problem = "is for few labels, and the store has more than fit in memory"
    else:
        return
    raise UsageError(f"--use-unlabelled {problem}. Leave it out.")


def choose_trust(
    without: Trial, unlabelled: int, folds: CrossValidation, reporter: Reporter
) -> Trial:
    """The highest trust that makes no more held-out mistakes than none at all.

    It must also beat chance, since EM that starts from no knowledge may as well learn the opposite.
    """
    is_textbook = without.recipe.method.has_textbook_em
    # Only anchored EM on text is known to help far more often than it harms.
    head_start = 0 if is_textbook or folds.dataset.form.is_tabular else _HEAD_START
    documents = counted(unlabelled, "unlabelled document")
    for trust in _TEXTBOOK_TRUSTS if is_textbook else _TRUSTS:
        trial = best_of([replace(without.recipe, unlabelled_trust=trust)], folds, reporter)
        is_no_worse = trial.mistakes <= without.mistakes + head_start
        if is_no_worse and beats_chance(trial.held_out, standard_errors=1):
            reporter.note(
                f"Learned from {documents} too, with a trust of {spell(trust)}. "
                f"{_compared(trial, without)}"
            )
            return trial
    reporter.note(
        f"Gave {documents} a trust of 0, since held-out labels did not bear out the guesses "
        "for them. More labels may change that."
    )
    return replace(without, recipe=replace(without.recipe, unlabelled_trust=0.0))


def _weighted(recipe: Recipe, block: _Block, weight: float) -> Recipe:
    return replace(recipe, features=replace(recipe.features, **{block.field: weight}))  # type: ignore[arg-type]


def _compared(chosen: Trial, without: Trial) -> str:
    if isinstance(chosen, LabelTrial) and isinstance(without, LabelTrial):
        return (
            f"Held-out micro F1 is {chosen.micro_f1:.1%} with them, {without.micro_f1:.1%} without."
        )
    labels = counted(len(chosen.held_out), "held-out label")
    return (
        f"Of {labels}, {chosen.accuracy:.1%} are right with them, {without.accuracy:.1%} without."
    )
