"""Setting aside the mail that lies in the wrong folder, so that a spam model does not learn it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.features.block import FeatureBlock
from dgm_cli.features.training_set import TrainingSet
from dgm_cli.methods.base import Fit
from dgm_cli.training.cross_validation import CrossValidation, HeldOut
from dgm_cli.training.mixture import FolderScores, fit_tail
from dgm_cli.training.search import Trial

_MOST_ROUNDS = 2
_SMALL_FOLDER, _MOST_DOUBT_NEEDED = 120, 0.85
_FEWEST_TO_JUDGE_BY = 10  # different mails in each folder
_SERIES = 3  # copies; nobody misfiles so many in the same way


def set_aside_wrong_labels(
    trial: Trial, folds: CrossValidation, try_on: Callable[[CrossValidation], Trial]
) -> tuple[Trial, CrossValidation]:
    """Score the mail again without the suspects, since wrong labels hide each other.

    Every mail is scored each time, so one that was suspected unjustly can come back.
    """
    for _ in range(_MOST_ROUNDS):
        set_aside = np.zeros(len(folds.dataset), bool)
        set_aside[trial.held_out.rows] = _suspects(trial.shifted, folds.positive)
        if np.array_equal(set_aside, folds.set_aside):
            break
        folds = replace(folds, set_aside=set_aside)
        trial = try_on(folds)
    return trial, folds


def suspects_beyond_sample(
    training: TrainingSet, trial: Trial, features: FeatureBlock, fit: Fit, positive: int
) -> Array:
    """For a store too large for folds. `fit` saw only its sample, so the rest is held out."""
    batches = (features.transform(c.counter, c.documents) for c in training.dataset.chunks())
    scores = np.concatenate([fit.classifier.scores(rows) for rows in batches])
    scores[np.flatnonzero(training.is_sampled)[trial.held_out.rows]] = trial.held_out.scores
    everything = HeldOut.of(training.dataset, np.arange(len(scores)), scores)
    return _suspects(everything.shifted(trial.calibration), positive)


def _suspects(held_out: HeldOut, positive: int) -> Array:
    """A mask of the mails whose label is probably wrong."""
    ham, spam = held_out.ham_and_spam(positive)
    is_spam, is_suspect = held_out.labels == positive, np.zeros(len(held_out), bool)
    if min(ham.size, spam.size) >= _FEWEST_TO_JUDGE_BY:
        is_suspect[~is_spam] = _belongs_elsewhere(ham, spam)
        is_suspect[is_spam] = _belongs_elsewhere(spam.mirrored(), ham.mirrored())
    return np.asarray(is_suspect & ~_is_series(held_out))


def _belongs_elsewhere(own: FolderScores, other: FolderScores) -> Array:
    """A small folder needs more doubt, since its one odd mail may be its only receipt."""
    tail = fit_tail(own, other)
    if tail is None:
        return np.zeros(len(own.scores), bool)
    return np.asarray(tail.doubts > min(0.5 + _SMALL_FOLDER / own.size, _MOST_DOUBT_NEEDED))


def _is_series(held_out: HeldOut) -> Array:
    """Whether a mail is one of several copies that the user files alike.

    A bank's alerts look like phishing to a model that has seen none, and a new spam campaign like
    good mail. These are the very mails that it must learn.
    """
    copies = np.bincount(held_out.groups)[held_out.groups]
    filed_alike = held_out.sum_over_copies(np.ones(len(held_out)))
    return np.asarray((filed_alike >= _SERIES) & (2 * filed_alike > copies))
