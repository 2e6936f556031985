"""A fitted feed-forward network: ReLU hidden layers, then one logit for each class."""

from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, check_array, require
from dgm_cli.kernels.backprop import add_weighted_rows

_BLOCK_ROWS = 1024
_MAX_ACTIVATION = 1e30


@dataclass(frozen=True, eq=False)
class Network:
    weights: tuple[Array, ...]  # float32 (inputs, outputs) of each layer
    biases: tuple[Array, ...]  # float32 (outputs,)

    def first_layer(self, rows: Rows | Array) -> Array:
        """Float32 (rows, units), before the ReLU."""
        if not isinstance(rows, Rows):
            return np.asarray(rows @ self.weights[0] + self.biases[0])
        sums = np.tile(self.biases[0], (len(rows), 1))
        add_weighted_rows(rows.indptr, rows.indices, rows.data, self.weights[0], sums)
        return sums

    def scores(self, rows: Rows, *, in_training: bool = False) -> Array:
        """The logits. `in_training`, their rounding may depend on the other rows."""
        scores = np.empty((len(rows), len(self.biases[-1])))
        # In float64, the rounding that depends on a row's place in its block is out of sight.
        upper = [weights.astype(np.float64) for weights in self.weights[1:]]
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = rows.slice(start, start + _BLOCK_ROWS)
            with np.errstate(all="ignore"):
                values = self.first_layer(dense_if_full(block) if in_training else block)
            for weights, biases in zip(upper, self.biases[1:], strict=True):
                # fmax also turns NaN into 0, so the first layer, too big to check, can do no harm.
                values = np.fmax(values, 0).clip(max=_MAX_ACTIVATION) @ weights + biases
            scores[start : start + _BLOCK_ROWS] = values
        return scores

    def check(self, features: int, classes: int) -> None:
        require(len(self.weights) == len(self.biases) >= 2, "the network lacks a layer")
        inputs = features
        for weights, biases in zip(self.weights, self.biases, strict=True):
            check_array(biases, np.float32, biases.size)
            check_array(weights, np.float32, inputs, biases.size)
            require(biases.size and weights.flags.c_contiguous, "a layer is malformed")
            inputs = biases.size
        require(inputs == classes, "the network does not have an output for each class")
        small = (*self.weights[1:], *self.biases)
        require(all(np.isfinite(array).all() for array in small), "a number is not finite")


def dense_if_full(rows: Rows) -> Rows | Array:
    """A table's rows are full, and a matrix product then reads each weight only once."""
    return rows.to_dense() if 2 * len(rows.data) > len(rows) * rows.width else rows
