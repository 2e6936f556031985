"""Setting aside the mail that lies in the wrong folder, so that a spam model does not learn it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.features.block import FeatureBlock
from dgm_cli.features.training_set import TrainingSet
from dgm_cli.methods.base import Fit
from dgm_cli.training.cross_validation import SPAM_FOLDS, CrossValidation
from dgm_cli.training.held_out import HeldOut
from dgm_cli.training.mixture import FolderScores, fit_tail
from dgm_cli.training.search import Trial

_MOST_ROUNDS = 2
_SMALL_FOLDER, _MOST_DOUBT_NEEDED = 120, 0.85
_FEWEST_TO_JUDGE_BY = 10  # different mails in each folder
_SERIES = 3  # copies; nobody misfiles so many in the same way


def set_aside_wrong_labels(
    trial: Trial, folds: CrossValidation, try_on: Callable[[CrossValidation], Trial], spared: Array
) -> tuple[Trial, CrossValidation]:
    """Score the mail again without the suspects, since wrong labels hide each other.

    Every mail is scored each time, so one that was suspected unjustly can come back.
    The rows of the mask `spared` are never set aside.
    """
    for _ in range(_MOST_ROUNDS):
        set_aside = np.zeros(len(folds.dataset), bool)
        set_aside[trial.held_out.rows] = _suspects(trial.shifted, folds.positive)
        set_aside &= ~spared
        if np.array_equal(set_aside, folds.set_aside):
            break
        folds = replace(folds, set_aside=set_aside)
        trial = try_on(folds)
    return trial, folds


def spared_beside_base(
    training: TrainingSet,
    rows: Array | slice,
    folds: CrossValidation,
    try_on: Callable[[CrossValidation], Trial],
) -> Array:
    """A mask of the user's own choices, but for those that the user's other mail tells against.

    To differ from the base is no mistake. `rows` are those of `training` that the folds have.
    """
    spared, is_own = training.overrules_base[rows], training.is_own[rows]
    sizes = np.bincount(folds.dataset.labels[is_own], minlength=2)
    if not spared.any() or sizes.min() < _FEWEST_TO_JUDGE_BY:
        return spared
    own = folds.dataset.take(is_own)
    alone = CrossValidation.of(own, folds.positive, training.seed, folds.workers, SPAM_FOLDS)
    if alone.held_out_folds:
        _, alone = set_aside_wrong_labels(try_on(alone), alone, try_on, np.zeros(len(own), bool))
        spared[is_own] = ~alone.set_aside
    return spared


def suspects_beyond_sample(
    training: TrainingSet, trial: Trial, features: FeatureBlock, fit: Fit, positive: int
) -> Array:
    """For a store too large for folds. `fit` saw only its sample, so the rest is held out."""
    batches = (features.transform(c.counter, c.documents) for c in training.dataset.chunks())
    scores = np.concatenate([fit.classifier.scores(rows) for rows in batches])
    scores[np.flatnonzero(training.is_sampled)[trial.held_out.rows]] = trial.held_out.scores
    everything = HeldOut.of(training.dataset, np.arange(len(scores)), scores)
    suspects = _suspects(everything.shifted(trial.calibration), positive)
    return np.asarray(suspects & ~training.overrules_base)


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
