"""A verdict in SpamAssassin's terms: a score that is spam from 5.0, and the names of its tests.

Points are in proportion to the model's own score, so 0 is its decision boundary, and 10 is twice
as far from there as the spam threshold. Unlike a probability, that does not saturate, and it means
the same for every kind of model.
"""

import sys

from dgm_cli.labels import HAM, SPAM, UNSURE
from dgm_cli.model.model import Model
from dgm_cli.model.predict import DocumentPrediction
from dgm_cli.spamd.protocol import THRESHOLD, Score

MOST_POINTS = 99.9
# Clients compare the printed score with the threshold, so rounding must not change the verdict.
_RANGES = {
    HAM: (-MOST_POINTS, -0.1),
    UNSURE: (0.0, THRESHOLD - 0.1),
    SPAM: (THRESHOLD, MOST_POINTS),
}
_RULE_POINTS = {HAM: -100.0, SPAM: 100.0}  # what SpamAssassin gives to listed senders
_RULE_TESTS = {HAM: "DGM_SENDER_ALLOWED", SPAM: "DGM_SENDER_BLOCKED", None: "DGM_SENDER_DOUBTED"}


def score_of(model: Model, prediction: DocumentPrediction) -> Score:
    if prediction.ruling and prediction.ruling.verdict:
        return Score(_RULE_POINTS[prediction.ruling.verdict])
    assert prediction.scores
    assert model.positive
    least, most = _RANGES[prediction.verdict]
    points = round(points_of(model, prediction.scores[model.positive]), 1)
    return Score(max(least, min(points, most)))


def points_of(model: Model, amount: float) -> float:
    """An amount of the spam label's score, in points."""
    assert model.verdicts
    spam_from = max(model.verdicts.spam_from / model.gap_per_score, sys.float_info.min)
    return max(-MOST_POINTS, min(amount / spam_from * THRESHOLD, MOST_POINTS))


def tests_of(prediction: DocumentPrediction) -> str:
    verdict = f"DGM_{prediction.verdict.upper()}"
    return f"{verdict},{_RULE_TESTS[prediction.ruling.verdict]}" if prediction.ruling else verdict
