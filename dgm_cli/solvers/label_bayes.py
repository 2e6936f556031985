"""Naive Bayes for several labels a document: each label against the documents that lack it.

A label's score is its log odds, log p(l | x) − log p(¬l | x).
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, check_array, check_magnitude, require
from dgm_cli.solvers.linear import Linear
from dgm_cli.solvers.naive_bayes import Formula, count_levels


@dataclass(frozen=True, eq=False)
class LabelBayes:
    log_odds: Linear
    shared: Array  # float64 (features,): what a feature adds to every label, which keeps it sparse
    max_count: int | None  # as in `NaiveBayes`

    def scores(self, rows: Rows) -> Array:
        rows = count_levels(rows, self.max_count)
        shared = rows.with_data(rows.data * self.shared[rows.indices]).row_sums()
        return np.asarray(self.log_odds.scores(rows) + shared[:, None])

    def contributions(self, row: Rows, label: int) -> Array:
        row = count_levels(row, self.max_count)
        own = self.log_odds.contributions(row, label)
        return np.asarray(own + row.data * self.shared[row.indices])

    def check(self, features: int, classes: int) -> None:
        require(self.max_count is None or self.max_count > 0, "the largest count is not positive")
        levels = features * (self.max_count or 1)
        require(levels < 2**31, "there are too many features")
        self.log_odds.check(levels, classes)
        check_array(self.shared, np.float64, levels)
        check_magnitude(self.shared)


def multinomial_odds(totals: Rows, everywhere: Array, alphas: Array, prior: Array) -> LabelBayes:
    """θ_lj = (N_lj + α_j) / (N_l + Σ α), and likewise from the totals N_j − N_lj of the rest.

    `totals` is (features, labels), `everywhere` has each N_j, and `prior` each label's log odds.
    """
    features = totals.row_of_entries()
    whole, alpha = everywhere[features], alphas[features]
    rest = (whole - totals.data).clip(0)
    weights = np.log1p(totals.data / alpha) - np.log((rest + alpha) / (whole + alpha))
    by_label = totals.column_sums()
    common = np.log((everywhere.sum() - by_label + alphas.sum()) / (by_label + alphas.sum()))
    shared = np.log(alphas / (everywhere + alphas))
    return LabelBayes(Linear(totals.with_data(weights), common, prior), shared, None)


def odds_of_each(formulas: Iterable[Formula], prior: Array, max_count: int | None) -> LabelBayes:
    """From any kind's formula for each label, of the two classes without it and with it.

    Every feature gets a weight in every label.
    """
    weights, biases = [], []
    for formula in formulas:
        linear = formula(np.log)
        without, within = linear.weights_of(np.arange(len(linear.weights))).T
        weights.append(Rows.from_dense((within - without)[None]))
        biases.append(linear.biases[1] - linear.biases[0])
    linear = Linear(Rows.stack(weights).transposed(), np.zeros(len(prior)), prior + biases)
    return LabelBayes(linear, np.zeros(len(linear.weights)), max_count)
