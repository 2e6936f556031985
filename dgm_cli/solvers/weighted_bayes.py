"""Naive Bayes for two classes that averages its evidence instead of adding it up.

A feature's evidence is its Bernoulli log-likelihood ratio w = ln(p(present | +) / p(present | −)).
Plain naive Bayes sums w over a document, as if its words were independent, so a long newsletter is
certain spam on hundreds of faint hints. Here each block of features (a mail's body, headers or
route) gives the mean Σ w·w² / (k + Σ w²) over those present, in which strong evidence outweighs
faint, and the score is a weighted mean of the blocks. Padding with neutral words does not move it.
k is the weight of a prior that says 0, without which one rare word would decide a short mail.
"""

from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, check_array, require
from dgm_cli.kernels.evidence import sum_evidence

BODY, HEADERS, ROUTE = range(3)
_BLOCK_WEIGHTS = (1.0, 1.0, 0.3)  # the route misleads once spam arrives by another one
ALPHA = 0.01
PRIOR_WEIGHT = 200.0  # k: as much as eight words that were each seen once


@dataclass(frozen=True, eq=False)
class WeightedBayes:
    evidence: Array  # float32 (features,): w
    blocks: Array  # uint8 (features,): each feature's block, numbered from 0
    block_count: int
    positive: int
    prior_weight: float = 0.0
    block_weights: tuple[float, ...] = ()  # none, if they are equal

    def scores(self, rows: Rows) -> Array:
        """The score for the positive class, and its negative for the other."""
        require(rows.width == len(self.evidence), "the rows do not fit the features")
        matrix = rows.indptr, rows.indices, rows.data
        squares, cubes = sum_evidence(*matrix, self.evidence, self.blocks, self.block_count)
        totals = squares + self.prior_weight
        score = (self._block_shares * cubes / np.where(totals > 0, totals, 1)).sum(axis=1)
        return np.outer(score, (-1, 1) if self.positive else (1, -1))

    def contributions(self, row: Rows, label: int) -> Array:
        """What each entry of the one row adds to the label's score."""
        evidence = self.evidence[row.indices].astype(np.float64) * (row.data != 0)
        blocks = self.blocks[row.indices]
        totals = np.bincount(blocks, evidence * evidence) + self.prior_weight
        shares: Array = (
            self._block_shares[blocks] * evidence**3 / np.where(totals > 0, totals, 1)[blocks]
        )
        return shares if label == self.positive else -shares

    @property
    def _block_shares(self) -> Array:
        weights = np.array(self.block_weights or [1.0] * self.block_count)
        return np.asarray(weights / weights.sum())

    def check(self, features: int, classes: int) -> None:
        require(classes == 2 and self.positive in (0, 1), "weighted Bayes needs two classes")
        check_array(self.evidence, np.float32, features)
        check_array(self.blocks, np.uint8, features)
        require(int(self.blocks.max(initial=0)) < self.block_count <= 256, "a block is unknown")
        require(np.isfinite(self.evidence).all(), "a number is not finite")
        require(0 <= self.prior_weight < np.inf, "its prior is out of range")
        require(len(self.block_weights) in (0, self.block_count), "a block has no weight")
        require(all(0 < weight <= 1 for weight in self.block_weights), "a weight is out of range")


def fit_weighted_bayes(
    present: Array, documents: Array, blocks: Array, positive: int, alpha: float = ALPHA
) -> WeightedBayes:
    """`present` (2, features) counts the documents with each feature, of `documents` (2,).

    `blocks` has `BODY`, `HEADERS` or `ROUTE` for each feature. `alpha` must be above 0.
    """
    log_chances = np.log((present + alpha) / (documents[:, None] + 2 * alpha))
    evidence = (log_chances[positive] - log_chances[1 - positive]) * present.any(axis=0)
    block_count = int(blocks.max(initial=0)) + 1
    return WeightedBayes(
        evidence.astype(np.float32),
        blocks.astype(np.uint8),
        block_count,
        positive,
        PRIOR_WEIGHT,
        _BLOCK_WEIGHTS[:block_count],
    )
