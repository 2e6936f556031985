"""The classifier that naive Bayes and the linear SVM both come down to."""

from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, check_array, check_magnitude, require


@dataclass(frozen=True, eq=False)
class Linear:
    """score(x, c) = Σⱼ xⱼ (weights[j, c] + common[c]) + biases[c].

    `common` is what a feature weighs in a class that never had it, which keeps `weights` sparse.
    With one column for two classes, that column is f and the scores are (−f, f).
    """

    weights: Rows  # float32 or float64 (features, columns)
    common: Array  # float64 (columns,)
    biases: Array  # float64 (columns,)

    def scores(self, rows: Rows) -> Array:
        scores: Array = rows.times(self.weights) + self.biases
        if self.common.any():
            scores += np.outer(rows.row_sums(), self.common)
        return np.hstack([0.0 - scores, scores]) if self.weights.width == 1 else scores

    def weights_of(self, features: Array) -> Array:
        """Dense (features, classes)."""
        weights: Array = self.weights.take(features).to_dense() + self.common
        return np.hstack([0.0 - weights, weights]) if self.weights.width == 1 else weights

    def contributions(self, row: Rows, label: int) -> Array:
        """What each entry of the one row adds to the label's score."""
        column, sign = (0, 2 * label - 1) if self.weights.width == 1 else (label, 1)
        weights = self.weights.take(row.indices)
        own = weights.keep_entries(weights.indices == column).row_sums()
        return np.asarray(sign * row.data * (own + self.common[column]))

    def check(self, features: int, classes: int) -> None:
        self.weights.check()
        columns = self.weights.width
        require(self.weights.data.dtype in (np.float32, np.float64), "the weights are not numbers")
        require(len(self.weights) == features, "the weights do not fit the features")
        require(classes in (columns, 2 * (columns == 1)), "the weights do not fit the classes")
        for array in (self.common, self.biases):
            check_array(array, np.float64, columns)
            check_magnitude(array)
        check_magnitude(self.weights.data)
