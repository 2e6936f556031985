"""Training the network (Rumelhart, Hinton and Williams 1986).

It minimises the mean of −weight · log softmax(logits)[label] by mini-batch descent with dropout
(Srivastava et al. 2014). With several labels a row, the loss is the sum of each label's binary
cross-entropy. A trial run holds some rows out and measures that loss on them after each
epoch; when it stalls the rate is cut, and at the third stall the run ends. The network that is kept
then repeats the trial up to its best epoch, on all rows. With too few rows to hold any out, the
trial watches the training loss instead, and its network is the one kept.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.errors import UsageError
from dgm_cli.kernels.backprop import descend_rows, feature_gradients
from dgm_cli.solvers.classifier import scoring_batch
from dgm_cli.solvers.network import Network, dense_if_full
from dgm_cli.solvers.targets import Targets, prior_odds

MAX_WEIGHTS = 250_000_000
_DEFAULT_FIRST_WEIGHTS = 12_000_000  # 48 MB
_HELD_OUT_ROWS = (20, 5_000)
_STALLS = 3
_RATE_CUT = 0.3
_PATIENCE_STEPS = 100  # a stall lasts at least this long, however short an epoch is
_LEAST_GAIN = 0.005  # the share by which the loss must fall to count as progress
_FITTED_LOSS = 0.002
_MOMENTUM = 0.9
_MEMORY = 0.999  # of the mean squared gradient
_EPSILON = 1e-8
_TINY = 1e-20  # keeps a dead unit's momentum from fading into subnormal numbers, which are slow
_NARROWEST_DROPPED = 32  # a narrower layer has no units to spare for dropout


@dataclass(frozen=True)
class _Hyperparameters:
    rate: float
    batch: int
    dropout: float
    first_spread: float  # of the first layer's initial weights
    patience: int  # epochs


# Sparse rows such as text are nearly linearly separable, so the danger is to learn them by heart.
# Dense rows such as tables need depth, and many more steps.
_SPARSE = _Hyperparameters(rate=0.002, batch=32, dropout=0.5, first_spread=0.02, patience=1)
_DENSE = _Hyperparameters(rate=0.005, batch=128, dropout=0.1, first_spread=0.3, patience=4)


@dataclass(frozen=True, eq=False)
class NetworkFit:
    classifier: Network
    epochs: int  # that the trial ran
    best_epoch: int  # from 1; `classifier` was trained for this many
    held_out: Array  # row numbers, ascending; none if there were too few rows
    held_out_scores: Array  # float64 (held out, classes), from the trial at its best epoch
    converged: bool  # false if the limit on epochs ended the trial


def default_hidden(rows: Rows, has_vectors: bool = False) -> tuple[int, ...]:
    if not _is_sparse(rows, has_vectors):
        return (256, 128)
    return (next((n for n in (128, 64) if n * rows.width <= _DEFAULT_FIRST_WEIGHTS), 32),)


def default_epochs(rows: Rows) -> int:
    """A limit that early stopping should come well before."""
    return 200 if len(rows) >= 1_000 else 2_000


def fit_network(
    rows: Rows,
    targets: Targets,
    classes: int,
    *,
    hidden: tuple[int, ...],
    epochs: int,
    seed: int,
    groups: Array | None = None,
    row_weights: Array | None = None,
    has_vectors: bool = False,
    advance: Callable[[float], None] = lambda _: None,
) -> NetworkFit:
    """Rows with the same number in `groups` are held out together, or not at all."""
    sizes = (rows.width, *hidden, classes)
    _check_options(sizes, epochs)
    weights = np.ones(len(rows)) if row_weights is None else row_weights
    is_sparse = _is_sparse(rows, has_vectors)
    inputs, centres, scales = _standardised(rows, is_sparse)
    everything = _WeightedRows(inputs, targets, (weights / weights.mean()).astype(np.float32))
    settings = _SPARSE if is_sparse else _DENSE
    settings = replace(settings, batch=min(settings.batch, max(8, len(rows) // 16)))
    held_out = _hold_out(targets, groups, np.random.default_rng(seed))
    kept = np.setdiff1d(np.arange(len(rows)), held_out)
    watched = everything.take(held_out) if len(held_out) else everything

    learner = _Learner(sizes, settings, seed, targets)
    schedule = _Schedule(settings, steps_per_epoch=-(-len(kept) // settings.batch))
    progress = _OpenEndedProgress(advance)
    best_scores = np.empty((0, classes))
    while len(schedule.rates) < epochs and not schedule.finished:
        learner.train_epoch(everything.take(learner.random.permutation(kept)), schedule.rate)
        if schedule.record(watched.loss(learner.network)) and len(held_out):
            best_scores = learner.network.scores(watched.rows, in_training=True)
        progress.cover(0.5 / min(epochs, 20))

    best_epoch = schedule.best_epoch if len(held_out) else len(schedule.rates)
    if len(held_out):
        del learner  # two first layers may not fit in memory
        learner = _Learner(sizes, settings, seed, targets)
        for epoch, rate in enumerate(schedule.rates[:best_epoch]):
            learner.train_epoch(everything.take(learner.random.permutation(len(rows))), rate)
            progress.cover(1 / (best_epoch - epoch))
    progress.cover(1)
    # The first layer absorbs the standardisation, so the network takes rows as they came.
    learner.network.weights[0][...] /= scales[:, None]
    learner.network.biases[0][...] -= centres @ learner.network.weights[0]
    return NetworkFit(
        learner.network, len(schedule.rates), best_epoch, held_out, best_scores, schedule.finished
    )


def _is_sparse(rows: Rows, has_vectors: bool) -> bool:
    """Text is still text with an encoder's vectors beside it, and those are scaled already."""
    return has_vectors or len(rows.data) < 0.1 * len(rows) * rows.width


def _standardised(rows: Rows, is_sparse: bool) -> tuple[Rows, Array, Array]:
    """(rows − centres) / scales, of a size that suits the rates, with those two in float32."""
    if is_sparse:
        squares = np.einsum("i,i", rows.data, rows.data, dtype=np.float64)
        scale = np.float32(max(1, np.sqrt(squares / max(1, len(rows.data)))))
        scaled = rows if scale == 1 else rows.with_data(rows.data / scale)
        return scaled, np.zeros(rows.width, np.float32), np.full(rows.width, scale)
    dense = rows.to_dense().astype(np.float64)
    centres = dense.mean(axis=0)
    dense -= centres
    # By its deviation alone, a column that is rarely set would be huge when it is.
    scales = np.maximum(dense.std(axis=0), np.abs(dense).max(axis=0) / 10)
    scales[scales < 1e-30] = 1
    dense /= scales
    inputs = Rows.from_dense(dense.astype(np.float32))
    return inputs, centres.astype(np.float32), scales.astype(np.float32)


def _check_options(sizes: tuple[int, ...], epochs: int) -> None:
    if min(sizes[1:-1], default=0) < 1 or epochs < 1:
        raise UsageError("--hidden and --epochs take whole numbers from 1 up.")
    count = sum(inputs * outputs for inputs, outputs in pairwise(sizes))
    if count > MAX_WEIGHTS:
        raise UsageError(
            f"the network would have {count:,} weights, and the limit is {MAX_WEIGHTS:,}. "
            "Lower --hidden, or keep fewer features with --select."
        )


def _hold_out(targets: Targets, groups: Array | None, random: np.random.Generator) -> Array:
    """An even share of each class, rounded down so that a small class keeps its rows."""
    fewest, most = _HELD_OUT_ROWS
    is_multi_label = isinstance(targets, Rows)
    labels = np.zeros(len(targets)) if isinstance(targets, Rows) else targets
    every = max(5 if len(labels) < 2_000 else 10, -(-len(labels) // most))
    groups = np.arange(len(labels)) if groups is None else groups
    numbers, firsts = np.unique(groups, return_index=True)
    shares = [
        random.permutation(numbers[labels[firsts] == label])[every - 1 :: every]
        for label in np.unique(labels)
    ]
    held_out = np.flatnonzero(np.isin(groups, np.concatenate(shares)))
    # Rows of a single class would call it progress to answer that class every time.
    enough = len(held_out) >= fewest and (is_multi_label or len(np.unique(labels[held_out])) > 1)
    return held_out if enough else held_out[:0]


@dataclass(frozen=True, eq=False)
class _WeightedRows:
    rows: Rows
    targets: Targets
    weights: Array

    def take(self, chosen: Array) -> "_WeightedRows":
        return _WeightedRows(
            self.rows.take(chosen), self.targets.take(chosen), self.weights[chosen]
        )

    def loss(self, network: Network) -> float:
        count, step = len(self.rows), scoring_batch(len(network.biases[-1]))
        parts = (self.take(np.arange(n, min(n + step, count))) for n in range(0, count, step))
        return sum(part._total_loss(network) for part in parts) / count

    def _total_loss(self, network: Network) -> float:
        scores = network.scores(self.rows, in_training=True)
        if isinstance(self.targets, Rows):
            losses = (np.logaddexp(0, scores) - self.targets.to_dense() * scores).sum(axis=1)
        else:
            losses = -log_softmax(scores)[np.arange(len(scores)), self.targets]
        return float(self.weights @ losses)


class _Learner:
    """A network in training, from a fresh start."""

    def __init__(
        self, sizes: tuple[int, ...], settings: _Hyperparameters, seed: int, targets: Targets
    ) -> None:
        self.random = np.random.default_rng(seed)
        layers = [self.random.random(shape, np.float32) for shape in pairwise(sizes)]
        spreads = [settings.first_spread, *((6 / sum(layer.shape)) ** 0.5 for layer in layers[1:])]
        for layer, spread in zip(layers, spreads, strict=True):
            layer -= 0.5
            layer *= 2 * spread
        self.network = Network(tuple(layers), tuple(np.zeros(n, np.float32) for n in sizes[1:]))
        if isinstance(targets, Rows):
            # Or the first epochs would go to learning that labels are rare.
            self.network.biases[-1][:] = prior_odds(targets.column_sums(), len(targets), alpha=1)
        self._descent = Descent(self.network, settings.dropout, self.random)
        self._batch = settings.batch

    def train_epoch(self, data: _WeightedRows, rate: float) -> None:
        for start in range(0, len(data.rows), self._batch):
            stop = start + self._batch
            targets = data.targets.take(np.arange(start, min(stop, len(data.rows))))
            batch, weights = data.rows.slice(start, stop), data.weights[start:stop]
            gradients = self._descent.gradients(batch, targets, weights)
            self._descent.step(gradients, rate)


class _Schedule:
    """Chooses each epoch's rate, and when to stop, from the losses so far."""

    def __init__(self, settings: _Hyperparameters, steps_per_epoch: int) -> None:
        self.rate = settings.rate
        self.rates: list[float] = []
        self.best_epoch = 0
        self._best_loss = np.inf
        self._patience = max(settings.patience, -(-_PATIENCE_STEPS // steps_per_epoch))
        self._waited = self._stalls = 0

    @property
    def finished(self) -> bool:
        return self._stalls == _STALLS or self._best_loss < _FITTED_LOSS

    def record(self, loss: float) -> bool:
        """Note the loss after an epoch, and tell whether it is the best so far."""
        self.rates.append(self.rate)
        if loss < self._best_loss * (1 - _LEAST_GAIN):
            self._best_loss, self.best_epoch, self._waited = loss, len(self.rates), 0
            return True
        self._waited += 1
        if self._waited == self._patience:
            self.rate *= _RATE_CUT
            self._stalls += 1
            self._waited = 0
        return False


class _OpenEndedProgress:
    """Reports shares of what is left, since nobody knows beforehand how long training takes."""

    def __init__(self, advance: Callable[[float], None]) -> None:
        self._advance, self._left = advance, 1.0

    def cover(self, share: float) -> None:
        self._advance(self._left * share)
        self._left *= 1 - share


@dataclass(frozen=True, eq=False)
class Gradients:
    features: Array  # those in the batch: the only rows of the first layer that have a gradient
    first: Array  # (len(features), units)
    upper: list[Array]  # of the other layers' weights, then of all the biases


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def _output_errors(logits: Array, targets: Targets) -> Array:
    """p − y, which is the loss's gradient in the logits. The clips keep subnormal numbers away."""
    if isinstance(targets, Rows):
        errors: Array = 1 / (1 + np.exp(-logits.clip(-25, 25)))
        errors[targets.row_of_entries(), targets.indices] -= 1
    else:
        errors = np.exp(log_softmax(logits).clip(min=-25))
        errors[np.arange(len(logits)), targets] -= 1
    return errors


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

    def gradients(self, batch: Rows, targets: Targets, row_weights: Array) -> Gradients:
        """Of the mean over the batch of −weight · log p(target)."""
        network = self._network
        rows = dense_if_full(batch)
        values, layers = network.first_layer(rows), []
        for weights, biases in zip(network.weights[1:], network.biases[1:], strict=True):
            slopes = (values > 0).astype(np.float32)
            if self._dropout and len(weights) >= _NARROWEST_DROPPED:
                slopes *= self._random.random(values.shape, np.float32) >= self._dropout
                slopes /= 1 - self._dropout
            values *= slopes
            layers.append((values, slopes, weights))
            values = values @ weights + biases

        deltas = _output_errors(values, targets)
        deltas *= row_weights[:, None] / len(batch)
        of_weights, of_biases = [], [deltas.sum(axis=0)]
        for inputs, slopes, weights in reversed(layers):
            of_weights.append(inputs.T @ deltas)
            deltas = deltas @ weights.T * slopes
            of_biases.append(deltas.sum(axis=0))
        if isinstance(rows, Rows):
            matrix = rows.indptr, rows.indices, rows.data
            features, first = feature_gradients(*matrix, deltas, self._slots)
        else:
            features, first = np.arange(batch.width, dtype=np.int32), rows.T @ deltas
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
