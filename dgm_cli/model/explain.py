"""Which words drove a decision."""

from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.features.counter import FeatureCounter
from dgm_cli.model.decisions import against_rivals
from dgm_cli.model.model import Model
from dgm_cli.solvers.classifier import Additive
from dgm_cli.solvers.naive_bayes import NaiveBayes

_MOST_OCCLUDED = 300  # features of one document, since each costs a prediction


class Explanation(NamedTuple):
    """For a linear model, the contributions and the bias sum to the label's score."""

    contributions: dict[str, float]  # the largest first
    bias: float
    margins: tuple[float, float] | None  # an SVM's functional and geometric ones


def explain(model: Model, counter: FeatureCounter, label_name: str) -> Explanation:
    """Of the counter's one document."""
    method, classifier = model.recipe.method, model.classifier
    label, row = model.labels.index(label_name), model.space.transform(counter, np.arange(1))
    scores = model.calibration.shifted(model.classifier.scores(row))[0]
    rivals = np.delete(np.arange(len(scores)), label)
    rival = int(rivals[scores[rivals].argmax()]) if model.gives_logits else None
    score = float((scores if rival is None else against_rivals(scores[None])[0])[label])
    if rival is not None and scores[rival] == -np.inf and isinstance(classifier, NaiveBayes):
        excess = classifier.objections(row, rival) - classifier.objections(row, label)
        return _ruling_out(_by_word(model, counter, row, excess.clip(0)), score)
    amounts = _contributions(model, row, label)
    if rival is not None:
        amounts -= _contributions(model, row, rival)
    bias = score - float(amounts.sum())
    margins = method.margins(classifier, model.insight.margins, row, label, score)
    return Explanation(_by_word(model, counter, row, amounts), bias, margins)


def _by_word(model: Model, counter: FeatureCounter, row: Rows, amounts: Array) -> dict[str, float]:
    by_column = dict(zip(row.indices.tolist(), amounts.tolist(), strict=True))
    credits = model.space.credit(counter, by_column)
    ranked = sorted(credits.items(), key=lambda credit: (-abs(credit[1]), credit[0]))
    return {word: float(amount) for word, amount in ranked if amount}


def _ruling_out(ruling_out: dict[str, float], score: float) -> Explanation:
    """Beside a probability of zero nothing else counts, so the words that cause it share all."""
    total = sum(ruling_out.values())
    shares = {word: amount / total * score for word, amount in ruling_out.items()}
    return Explanation(shares, 0.0 if shares else score, None)


def _contributions(model: Model, row: Rows, label: int) -> Array:
    """Exact if scores are sums; otherwise, what the score loses without each feature."""
    if isinstance(model.classifier, Additive):
        return model.classifier.contributions(row, label).astype(np.float64)
    # An encoder's vector is one feature, for which its first entry stands.
    features = row.indices.clip(max=row.width - model.space.dimensions)
    _, firsts = np.unique(features, return_index=True)
    firsts.sort()
    is_vector = features[firsts] == row.width - model.space.dimensions
    largest = firsts[np.lexsort((-np.abs(row.data[firsts]), ~is_vector))][:_MOST_OCCLUDED]
    variants = Rows.stack([row, *(row.keep_entries(features != features[n]) for n in largest)])
    scores = model.classifier.scores(variants)[:, label]
    amounts = np.zeros(len(features))
    amounts[largest] = scores[0] - scores[1:]
    return amounts
