"""A spam model's thresholds, and telling the user how far they can be trusted."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from dgm_cli.evaluation.thresholds import choose_thresholds, ham_needed
from dgm_cli.modelfile.model import Verdicts
from dgm_cli.records import Reporter
from dgm_cli.workflows.training.validation import HeldOut

# Near copies that happen to share a fold can lift the top score of good mail, and the threshold
# with it. That matters only while the rate allows for just a few mails above the threshold.
_DEALS = 3
_FEW_ALLOWED = 6


def choose_verdicts(
    deals: Iterator[HeldOut], positive: int, max_fp_rate: float, reporter: Reporter
) -> Verdicts:
    """`deals` gives held-out scores, from new folds each time. The median threshold is kept."""
    scores = [held_out.ham_and_spam(positive) for held_out in islice(deals, 1)]
    if scores and ham_needed(max_fp_rate) <= len(scores[0][0]) < _FEW_ALLOWED / max_fp_rate:
        scores += [held_out.ham_and_spam(positive) for held_out in islice(deals, _DEALS - 1)]
    candidates = [
        (choose_thresholds(ham, spam, max_fp_rate), ham, spam)
        for ham, spam in scores or [(np.empty(0), np.empty(0))]
    ]
    candidates.sort(key=lambda candidate: candidate[0].spam)
    thresholds, ham, spam = candidates[len(candidates) // 2]
    if not thresholds.supported:
        reporter.note(
            f"Too little ham to vouch for a false-positive rate of {max_fp_rate:g}: "
            f"that takes {ham_needed(max_fp_rate):,} documents, and there are "
            f"{len(ham):,}. Verdicts lean towards unsure."
        )
    if len(ham) and len(spam):
        reporter.note(
            f"Held out, {np.mean(spam >= thresholds.spam):.1%} of the spam was caught, and "
            f"{np.count_nonzero(ham >= thresholds.spam):,} of {len(ham):,} ham called spam."
        )
    return Verdicts(thresholds.spam, thresholds.ham)
