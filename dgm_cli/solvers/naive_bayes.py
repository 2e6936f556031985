"""Naive Bayes, from sums by class. Scores are log p(c) + log p(x | c), give or take a constant.

Each kind states its log probabilities as a `Linear` formula in terms of some `log`. Probabilities
of zero make that formula undefined, so it is built twice: once with log 0 = 0, and once with a
`log` that only counts zeros.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, require
from dgm_cli.solvers.linear import Linear

Log = Callable[[Array], Array]
Formula = Callable[[Log], Linear]


@dataclass(frozen=True, eq=False)
class NaiveBayes:
    log_joint: Linear
    zeros: Linear | None  # how many factors of zero a class's product has
    max_count: int | None  # if set, a feature is "column j has the value k", for k up to this

    def scores(self, rows: Rows) -> Array:
        """Minus infinity for a class that is ruled out, unless every class is as badly off."""
        rows = count_levels(rows, self.max_count)
        scores = self.log_joint.scores(rows)
        if self.zeros is not None:
            zeros = self.zeros.scores(rows)
            scores[zeros > zeros.min(axis=1, keepdims=True) + 1e-9] = -np.inf
        return scores

    def contributions(self, row: Rows, label: int) -> Array:
        return self.log_joint.contributions(count_levels(row, self.max_count), label)

    def objections(self, row: Rows, label: int) -> Array:
        """How many factors of zero each entry of the one row adds to the label's product."""
        assert self.zeros is not None
        return self.zeros.contributions(count_levels(row, self.max_count), label)

    def check(self, features: int, classes: int) -> None:
        require(self.max_count is None or self.max_count > 0, "the largest count is not positive")
        require(features * (self.max_count or 1) < 2**31, "there are too many features")
        for part in filter(None, (self.log_joint, self.zeros)):
            part.check(features * (self.max_count or 1), classes)


def count_levels(rows: Rows, max_count: int | None) -> Rows:
    """One indicator for each column and each count from 1 to `max_count`, or more."""
    if max_count is None:
        return rows
    levels = np.ceil(rows.data).clip(1, max_count).astype(np.int32) - 1
    ones = np.ones(len(levels), np.float32)
    return Rows(rows.indptr, rows.indices * max_count + levels, ones, rows.width * max_count)


def multinomial(totals: Rows, pseudo_counts: float | Array) -> Formula:
    """θ_cj = (N_cj + α_j) / (N_c + Σ α), from the float64 (features, classes) totals N.

    Each feature's log α_j is the same in every class, and is left out.
    """
    alphas = np.broadcast_to(pseudo_counts, len(totals))
    of_entries = np.repeat(alphas, totals.lengths)

    def formula(log: Log) -> Linear:
        weights = totals.with_data(log(totals.data + of_entries) - log(of_entries))
        common = -log(totals.column_sums() + alphas.sum())
        return Linear(weights, common, np.zeros(totals.width))

    return formula


def complement(totals: Rows, pseudo_count: float) -> Formula:
    """How badly the other classes' θ fits (Rennie et al. 2003), less what all classes share."""
    everywhere = totals.row_sums()[totals.row_of_entries()]
    by_class = totals.column_sums()

    def formula(log: Log) -> Linear:
        elsewhere = (everywhere - totals.data).clip(0)
        weights = log(everywhere + pseudo_count) - log(elsewhere + pseudo_count)
        common = log(by_class.sum() - by_class + pseudo_count * len(totals))
        return Linear(totals.with_data(weights), common, np.zeros(totals.width))

    return formula


def categorical_counts(levels: Rows, documents: Array, max_count: int, pseudo: float) -> Formula:
    """θ_cjk = (N_cjk + α) / (N_c + α (max_count + 1)); Bernoulli is `max_count` 1.

    `levels` are the class totals of `count_levels`. A score starts from the document that has no
    word at all, and each word corrects that, so the counts of zero are never stored.
    """
    words = len(levels) // max_count
    present = levels.sum_by(np.arange(len(levels)) // max_count, words)
    classes = present.indices
    absent = documents[classes] - present.data

    def formula(log: Log) -> Linear:
        unseen, always_absent = log(np.array(pseudo)), log(documents + pseudo)
        shifts = present.with_data(always_absent[classes] - log(absent + pseudo))
        weights = levels.with_data(log(levels.data + pseudo) - unseen)
        weights = weights.plus(shifts.take(np.arange(len(levels)) // max_count))
        empty = words * (always_absent - log(documents + pseudo * (max_count + 1)))
        return Linear(weights, unseen - always_absent, empty - shifts.column_sums())

    return formula


def categorical_columns(totals: Rows, offsets: Array, pseudo_count: float) -> Formula:
    """θ_cjk = (N_cjk + α) / (N_cj + α K_j), where column j's values are features `offsets[j]` on.

    N_cj counts the rows that have a value, and a row that has none leaves the column out.
    """
    counts, values = totals.to_dense(), np.diff(offsets)
    sums = np.add.reduceat(counts, offsets[:-1]) + pseudo_count * values[:, None]

    def formula(log: Log) -> Linear:
        weights = log(counts + pseudo_count) - np.repeat(log(sums), values, axis=0)
        return Linear(Rows.from_dense(weights), np.zeros(totals.width), np.zeros(totals.width))

    return formula


def fit_naive_bayes(formula: Formula, prior: Array, max_count: int | None = None) -> NaiveBayes:
    """`prior` is each class's weight, in any unit."""

    def with_prior(log: Log) -> Linear:
        linear = formula(log)
        return Linear(linear.weights, linear.common, linear.biases + log(prior / prior.sum()))

    met_zero = False

    def finite_log(values: Array) -> Array:
        nonlocal met_zero
        met_zero = met_zero or not values.all()
        return np.log(np.where(values > 0, values, 1.0))

    log_joint = with_prior(finite_log)
    zeros = with_prior(lambda values: np.where(values > 0, 0.0, 1.0)) if met_zero else None
    return NaiveBayes(log_joint, zeros, max_count)
