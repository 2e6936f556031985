"""What a model is."""

from typing import Any

import numpy as np

from dgm_cli.errors import UsageError
from dgm_cli.model.cutoffs import cutoffs_of
from dgm_cli.model.model import Model
from dgm_cli.solvers.linear import Linear


def describe_model(model: Model, top: int) -> dict[str, Any]:
    """Lists are cut to `top` entries, or to all that the model kept if that is 0."""
    insight = model.insight
    facts: dict[str, Any] = {
        "recipe": model.command_line,
        "classes": dict(zip(model.labels, insight.documents, strict=True)),
        "features": model.space.width,
        "analysis": None if model.form.is_tabular else model.analysis.facts(),
        "held_out_accuracy": insight.held_out_accuracy,
        "converged": insight.converged,
        "epochs": insight.epochs,
        **model.space.facts(),
    }
    if model.verdicts:
        facts["positive"] = model.positive
        facts["spam_from"] = model.verdicts.spam_from / model.gap_per_score
        facts["ham_below"] = model.verdicts.ham_below / model.gap_per_score
    facts["margin"] = min(insight.margins, default=None)
    facts["bias"] = _biases(model)
    if insight.margins:
        facts["support_vector_count"] = insight.support_count
        facts["support_vectors"] = list(insight.support_names or ())[: top or None]
    strongest: dict[str, dict[str, float]] = {label: {} for label in model.labels}
    kept = insight.strongest
    for name, label, weight in zip(kept.names, kept.labels, kept.weights.tolist(), strict=True):
        if not top or len(strongest[model.labels[label]]) < top:
            strongest[model.labels[label]][name] = weight
    facts["strongest"] = strongest
    facts["min_probability"] = model.min_probability
    if model.is_multi_label:
        facts["multi_label"] = True
    if insight.held_out and insight.held_out.labels:
        facts["held_out_micro_f1"] = insight.held_out.labels.micro_f1
    if model.positive and insight.held_out:
        facts["held_out_spam_recall"] = insight.held_out.catch
        facts["held_out_false_positives"] = insight.held_out.false_positives
        facts["set_aside"] = len(insight.set_aside)
    facts["unlabelled_documents"] = insight.unlabelled
    facts["encoder"] = model.encoder.facts() if model.encoder else None
    if model.base:
        facts["base"] = model.base.path
        facts["base_documents"] = model.base.documents
        facts["base_relabelled"] = model.base.relabelled
    if cutoffs := cutoffs_of(model):
        facts |= cutoffs._asdict()
    return {name: value for name, value in facts.items() if value is not None}


def list_set_aside(model: Model) -> list[tuple[str, str, str]]:
    if model.positive is None:
        raise UsageError("--set-aside is for a spam model, and no other sets mail aside.")
    return [(mail.id, mail.label, mail.text) for mail in model.insight.set_aside]


def _biases(model: Model) -> dict[str, float] | None:
    if not isinstance(model.classifier, Linear):
        return None
    own = model.classifier.biases
    biases = model.calibration.shifted(own if len(own) > 1 else np.append(-own, own))
    return dict(zip(model.labels, biases.tolist(), strict=True))
