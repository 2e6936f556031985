"""What a model is."""

from typing import Any

import numpy as np

from dgm_cli.errors import UsageError
from dgm_cli.features.table_space import Attribute, Categories, Intervals, TableSpace
from dgm_cli.model.command_line import command_line
from dgm_cli.model.judging import gives_logits
from dgm_cli.model.model import Model
from dgm_cli.model.recipe import SvmMethod
from dgm_cli.solvers.linear import Linear


def describe_model(model: Model, top: int) -> dict[str, Any]:
    """Lists are cut to `top` entries, or to all that the model kept if that is 0."""
    insight = model.insight
    facts: dict[str, Any] = {
        "recipe": command_line(model),
        "classes": dict(zip(model.labels, insight.documents, strict=True)),
        "features": model.space.width,
        "analysis": None if model.form.is_tabular else model.analysis.facts(),
        "held_out_accuracy": insight.held_out_accuracy,
        "converged": insight.converged,
        "epochs": insight.epochs,
    }
    if isinstance(model.space, TableSpace):
        facts["columns"] = {column.name: _column(column) for column in model.space.attributes}
    if model.verdicts:
        facts["positive"] = model.positive
        facts["spam_from"] = model.verdicts.spam_from / _gap_per_score(model)
        facts["ham_below"] = model.verdicts.ham_below / _gap_per_score(model)
    if isinstance(model.recipe.method, SvmMethod):
        facts["margin"] = min(insight.margins, default=None)
        facts["bias"] = _biases(model)
        facts["support_vector_count"] = insight.support_count
        facts["support_vectors"] = list(insight.support_names or ())[: top or None]
    strongest: dict[str, dict[str, float]] = {label: {} for label in model.labels}
    kept = insight.strongest
    for name, label, weight in zip(kept.names, kept.labels, kept.weights.tolist(), strict=True):
        if not top or len(strongest[model.labels[label]]) < top:
            strongest[model.labels[label]][name] = weight
    facts["strongest"] = strongest
    facts["min_probability"] = model.min_probability
    if model.positive and insight.held_out:
        facts["held_out_spam_recall"] = insight.held_out.catch
        facts["held_out_false_positives"] = insight.held_out.false_positives
        facts["set_aside"] = len(insight.set_aside)
    return {name: value for name, value in facts.items() if value is not None}


def list_set_aside(model: Model) -> list[tuple[str, str, str]]:
    if model.positive is None:
        raise UsageError("--set-aside is for a spam model, and no other sets mail aside.")
    return [(mail.id, mail.label, mail.text) for mail in model.insight.set_aside]


def _column(column: Attribute) -> dict[str, Any]:
    if isinstance(column, Categories):
        return {"categories": column.width}
    if isinstance(column, Intervals):
        return {"edges": list(column.edges)}
    return {"centre": column.centre, "radius": column.radius}


def _gap_per_score(model: Model) -> int:
    """Thresholds bound the gap between two scores; users see the positive class's score."""
    return 1 if gives_logits(model.recipe) else 2


def _biases(model: Model) -> dict[str, float] | None:
    if not isinstance(model.classifier, Linear):
        return None
    own = model.classifier.biases
    biases = model.calibration.shifted(own if len(own) > 1 else np.append(-own, own))
    return dict(zip(model.labels, biases.tolist(), strict=True))
