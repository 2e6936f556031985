"""Expectation-maximisation for naive Bayes (Nigam et al. 2000), tied to a supervised classifier.

The textbook's EM drifts to the clusters of the text, which need not be the classes, and it cuts a
large class up to feed the small ones. Here the anchor, a classifier that saw only true labels,
keeps a say in every E-step, and it alone gives the class prior π:

    M   θ_cj = N_cj / N_c + θ_j,   where N = Σᵢ wᵢ p(c | xᵢ) xᵢ and θ_j is feature j's overall share
    E   p(c | x) ∝ π_c exp(T · z(t · z(Σⱼ xⱼ log θ_cj) + (1 − t) · z(anchor's score)))

t is the trust, and z scales scores to a spread of 1, since naive Bayes is far too sure of itself.
A row's own part of N is left out of its score, or each guess would confirm itself. A sentence
encoder's vector adds a Gaussian factor.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.solvers.calibration import softmax
from dgm_cli.solvers.gaussian import fit_gaussians, spread
from dgm_cli.solvers.threads import Progress, run_in_threads

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ROUNDS = 6
_SHARPNESS = 2.0  # T
_GUESS_WEIGHT = 0.1  # w of an unlabelled row; that of a labelled one is 1
_PRIOR_ROWS = 10  # added to each class's count for π
_NEIGHBOURS = 10
_MOST_SIMILARITIES = 20_000_000  # at a time


@dataclass(frozen=True, eq=False)
class Evidence:
    """The labelled rows, and then the unlabelled ones."""

    counts: Rows  # float32, none below 0
    vectors: Array | None = None  # float32 (rows, dimensions)
    vector_weight: float = 0.0  # beside the counts' 1
    neighbours: Array | None = None  # (unlabelled rows, a few): see `nearest_neighbours`


def guess_labels(
    evidence: Evidence,
    labels: Array,
    anchor_scores: Array,
    trust: float,
    threads: int,
    advance: Callable[[float], None],
) -> Array:
    """p(c | x) for each unlabelled row, given the anchor's scores for those rows."""
    known, classes = len(labels), anchor_scores.shape[1]
    anchor = _standardised(anchor_scores.astype(np.float32))
    log_prior = np.log(np.bincount(anchor.argmax(axis=1), minlength=classes) + _PRIOR_ROWS)
    counts = _Multinomials(evidence.counts, known, threads)
    smoothing = 0.0 if evidence.vectors is None else _smoothing(evidence.vectors[:known], labels)

    memberships = np.zeros((len(evidence.counts), classes), np.float32)  # wᵢ p(c | xᵢ)
    memberships[np.arange(known), labels] = 1
    for _ in range(_ROUNDS):
        scores = _standardised(counts.scores(memberships))
        if evidence.vectors is not None:
            of_vectors = _gaussian_scores(evidence.vectors, memberships)[known:]
            scores = _standardised(scores + evidence.vector_weight * _standardised(of_vectors))
        scores = trust * scores + (1 - trust) * anchor
        if smoothing and evidence.neighbours is not None:
            around = sum(scores[column] for column in evidence.neighbours.T)
            scores = (1 - smoothing) * scores + smoothing * around / evidence.neighbours.shape[1]
        posteriors = softmax(_SHARPNESS * _standardised(scores) + log_prior.astype(np.float32))
        memberships[known:] = _GUESS_WEIGHT * posteriors
        advance(1 / _ROUNDS)
    return posteriors


class _Multinomials:
    def __init__(self, counts: Rows, known: int, threads: int) -> None:
        self._threads = threads
        self._known, self._unlabelled = known, counts.slice(known, len(counts))
        self._all: csr_array[Any] = counts.to_scipy()
        totals = counts.column_sums()
        self._background = (totals / max(totals.sum(), 1) + 1e-12).astype(np.float32)[:, None]

    def scores(self, memberships: Array) -> Array:
        """One M-step, and then the unlabelled rows' log likelihoods."""
        likeliest = memberships[self._known :].argmax(axis=1)

        def of_classes(classes: Array, _: Progress) -> Array:
            return self._scores(memberships[:, classes], likeliest - classes[0])

        classes = memberships.shape[1]
        parts = np.array_split(np.arange(classes), min(self._threads, classes))
        return np.hstack(run_in_threads(of_classes, parts, self._threads, lambda share: None))

    def _scores(self, memberships: Array, likeliest: Array) -> Array:
        """For some of the classes. A row's `likeliest` may be none of these."""
        rows, own = self._unlabelled, memberships[self._known :]
        totals = self._all.T @ memberships
        sizes = totals.sum(axis=0, dtype=np.float64).clip(1e-12).astype(np.float32)
        smoothed = totals + sizes * self._background  # N_c θ_cj
        scores: Array = rows.to_scipy() @ np.log(smoothed / sizes)
        # Its own part, to the first order. Only its likeliest class has much of it.
        members = np.flatnonzero((likeliest >= 0) & (likeliest < own.shape[1]))
        theirs, places = rows.take(members), (members, likeliest[members])
        of_entries = smoothed[theirs.indices, np.repeat(places[1], theirs.lengths)]
        scores[places] -= own[places] * theirs.with_data(theirs.data**2 / of_entries).row_sums()
        return scores


def _gaussian_scores(vectors: Array, memberships: Array) -> Array:
    squares = (vectors.T * memberships.sum(axis=1)) @ vectors
    gaussians = fit_gaussians(vectors.T @ memberships, memberships.sum(axis=0), squares)
    return gaussians.scores(vectors).astype(np.float32)


def nearest_neighbours(vectors: Array, count: int = _NEIGHBOURS) -> Array:
    """For each row, the numbers of the `count` others of highest cosine, in any order."""
    count, step = min(count, len(vectors) - 1), max(_MOST_SIMILARITIES // len(vectors), 1)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    parts = []
    for start in range(0, len(units), step):
        distances = -units[start : start + step] @ units.T
        np.fill_diagonal(distances[:, start:], np.inf)
        parts.append(np.argpartition(distances, count, axis=1)[:, :count].copy())
    return np.concatenate(parts)


def _smoothing(vectors: Array, labels: Array) -> float:
    """How much of a row's score comes from its neighbours', by how often those share a label.

    Questions about one thing are neighbours, but so are a good review and a bad one of one film.
    """
    agreement = np.mean(labels[nearest_neighbours(vectors, 1)[:, 0]] == labels)
    chance = np.mean(np.bincount(labels)[labels]) / len(labels)
    return float(max(agreement - chance, 0) / max(1 - chance, 1e-9)) ** 2


def _standardised(scores: Array) -> Array:
    return np.asarray((scores - scores.mean(axis=1, keepdims=True)) / (spread(scores) or 1.0))
