"""Back-propagation, and the steps that follow it downhill."""

from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.kernels.backprop import descend_rows, feature_gradients
from dgm_cli.solvers.network import Network

_MOMENTUM = 0.9
_MEMORY = 0.999  # of the mean squared gradient
_EPSILON = 1e-8
_TINY = 1e-20  # keeps a dead unit's momentum from fading into subnormal numbers, which are slow
_NARROWEST_DROPPED = 32  # a narrower layer has no units to spare for dropout


@dataclass(frozen=True, eq=False)
class Gradients:
    features: Array  # those in the batch: the only rows of the first layer that have a gradient
    first: Array  # (len(features), units)
    upper: list[Array]  # of the other layers' weights, then of all the biases


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


class Descent:
    """Changes a network in place, one batch at a time.

    The upper layers follow Adam (Kingma and Ba 2015). The first has no momentum and one mean
    square for each feature, so a step costs nothing for an absent word, and no memory to speak of.
    """

    def __init__(self, network: Network, dropout: float, random: np.random.Generator) -> None:
        self._network, self._dropout, self._random = network, dropout, random
        self._upper = [*network.weights[1:], *network.biases]
        self._means = [np.zeros_like(array) for array in self._upper]
        self._squares = [np.zeros_like(array) for array in self._upper]
        self._steps = 0
        features = len(network.weights[0])
        self._slots = np.full(features, -1, np.int32)
        self._feature_squares = np.zeros(features)
        self._feature_steps = np.zeros(features)

    def gradients(self, batch: Rows, labels: Array, row_weights: Array) -> Gradients:
        """Of the mean over the batch of −weight · log p(label)."""
        network = self._network
        values, layers = network.first_layer(batch), []
        for weights, biases in zip(network.weights[1:], network.biases[1:], strict=True):
            slopes = (values > 0).astype(np.float32)
            if self._dropout and len(weights) >= _NARROWEST_DROPPED:
                slopes *= self._random.random(values.shape, np.float32) >= self._dropout
                slopes /= 1 - self._dropout
            values *= slopes
            layers.append((values, slopes, weights))
            values = values @ weights + biases

        deltas = np.exp(log_softmax(values).clip(min=-25))  # no subnormal numbers here either
        deltas[np.arange(len(batch)), labels] -= 1
        deltas *= row_weights[:, None] / len(batch)
        of_weights, of_biases = [], [deltas.sum(axis=0)]
        for inputs, slopes, weights in reversed(layers):
            of_weights.append(inputs.T @ deltas)
            deltas = deltas @ weights.T * slopes
            of_biases.append(deltas.sum(axis=0))
        features, first = feature_gradients(
            batch.indptr, batch.indices, batch.data, deltas, self._slots
        )
        return Gradients(features, first, of_weights[::-1] + of_biases[::-1])

    def step(self, gradients: Gradients, rate: float) -> None:
        self._steps += 1
        unbiased = rate * (1 - _MEMORY**self._steps) ** 0.5 / (1 - _MOMENTUM**self._steps)
        for array, gradient, mean, square in zip(
            self._upper, gradients.upper, self._means, self._squares, strict=True
        ):
            mean += (1 - _MOMENTUM) * (gradient + _TINY - mean)
            square += (1 - _MEMORY) * (gradient * gradient + _EPSILON**2 - square)
            array -= unbiased * mean / np.sqrt(square)

        features, first = gradients.features, gradients.first
        idle = self._steps - self._feature_steps[features]
        squares = self._feature_squares[features] * _MEMORY**idle
        squares += (1 - _MEMORY) * np.einsum("ij,ij->i", first, first) / first.shape[1]
        self._feature_squares[features], self._feature_steps[features] = squares, self._steps
        rates = rate / (np.sqrt(squares / (1 - _MEMORY**self._steps)) + _EPSILON)
        descend_rows(self._network.weights[0], features, first, rates.astype(np.float32))
