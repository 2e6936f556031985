"""Naive Bayes with one more factor: a Gaussian for the document's vector from an encoder."""

from dataclasses import dataclass, replace

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, require
from dgm_cli.solvers.fisher import FisherClassifier
from dgm_cli.solvers.gaussian import Gaussians
from dgm_cli.solvers.label_bayes import LabelBayes
from dgm_cli.solvers.naive_bayes import NaiveBayes
from dgm_cli.solvers.weighted_bayes import WeightedBayes

CountBayes = NaiveBayes | LabelBayes | FisherClassifier | WeightedBayes


@dataclass(frozen=True, eq=False)
class VectorBayes:
    """A row's last columns are its vector."""

    counts: CountBayes
    vectors: Gaussians

    def scores(self, rows: Rows) -> Array:
        counts, vectors = split_vectors(rows, len(self.vectors.weights))
        return np.asarray(self.counts.scores(counts) + self.vectors.scores(vectors))

    def contributions(self, row: Rows, label: int) -> Array:
        first = row.width - len(self.vectors.weights)
        counts, _ = split_vectors(row, len(self.vectors.weights))
        is_count, amounts = row.indices < first, row.data.astype(np.float64)
        amounts[is_count] = self.counts.contributions(counts, label)
        amounts[~is_count] *= self.vectors.weights[row.indices[~is_count] - first, label]
        return amounts

    def check(self, features: int, classes: int) -> None:
        self.vectors.check(classes)
        require(len(self.vectors.weights) <= features, "the weights do not fit the features")
        self.counts.check(features - len(self.vectors.weights), classes)


def split_vectors(rows: Rows, dimensions: int) -> tuple[Rows, Array]:
    """The columns before the vectors, and the vectors as a dense matrix."""
    first = rows.width - dimensions
    last = rows.keep_entries(rows.indices >= first)
    vectors = Rows(last.indptr, last.indices - first, last.data, dimensions).to_dense()
    return replace(rows.keep_entries(rows.indices < first), width=first), vectors
