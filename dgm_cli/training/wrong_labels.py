"""Setting aside the mail that lies in the wrong folder, so that a spam model does not learn it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.training.choosing import Trial
from dgm_cli.training.examples import TrainingSet
from dgm_cli.training.feature_fit import Features
from dgm_cli.training.fit import Fit
from dgm_cli.training.mixture import Folder, fit_tail
from dgm_cli.training.validation import HeldOut, Validation

_MOST_ROUNDS = 2
_SMALL_FOLDER, _MOST_DOUBT_NEEDED = 120, 0.85
_FEWEST_TO_JUDGE_BY = 10  # different mails in each folder
_SERIES = 3  # copies; so many are not all overlooked


def set_aside_wrong_labels(
    trial: Trial, validation: Validation, try_on: Callable[[Validation], Trial]
) -> tuple[Trial, Validation]:
    """Score the mail again without the suspects, since wrong labels hide each other.

    Every mail is scored each time, so one that was suspected unjustly can come back.
    """
    for _ in range(_MOST_ROUNDS):
        set_aside = np.zeros(len(validation.examples), bool)
        set_aside[trial.held_out.positions] = _suspects(trial.shifted, validation.positive)
        if np.array_equal(set_aside, validation.set_aside):
            break
        validation = replace(validation, set_aside=set_aside)
        trial = try_on(validation)
    return trial, validation


def suspects_beyond_sample(
    training: TrainingSet, trial: Trial, features: Features, fit: Fit, positive: int
) -> Array:
    """A mask over a store too large for folds. To a `fit` on its sample, the rest is held out."""
    batches = (features.space.encode(c.counter, c.rows) for c in training.examples.chunks())
    scores = np.concatenate([fit.classifier.scores(rows) for rows in batches])
    scores[np.flatnonzero(training.sampled)[trial.held_out.positions]] = trial.held_out.scores
    everything = HeldOut.of(training.examples, np.arange(len(scores)), scores)
    return _suspects(everything.shifted(trial.calibration), positive)


def _suspects(held_out: HeldOut, positive: int) -> Array:
    """A mask of the mails whose label is probably wrong."""
    ham, spam = held_out.ham_and_spam(positive)
    is_spam, is_suspect = held_out.labels == positive, np.zeros(len(held_out), bool)
    if min(ham.size, spam.size) >= _FEWEST_TO_JUDGE_BY:
        is_suspect[~is_spam] = _belongs_elsewhere(ham, spam)
        is_suspect[is_spam] = _belongs_elsewhere(spam.mirrored(), ham.mirrored())
    return np.asarray(is_suspect & ~_is_series(held_out))


def _belongs_elsewhere(own: Folder, other: Folder) -> Array:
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
    filed_alike = held_out.sum_of_copies(np.ones(len(held_out)))
    return np.asarray((filed_alike >= _SERIES) & (2 * filed_alike > copies))
