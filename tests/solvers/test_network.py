"""The network: gradients against finite differences, and problems that need a hidden layer."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import log_softmax

from dgm_cli.arrays.rows import Rows
from dgm_cli.errors import UsageError
from dgm_cli.kernels import PLAIN_TWINS, backprop
from dgm_cli.solvers.network import Network
from dgm_cli.solvers.network_fit import Descent, default_epochs, default_hidden, fit_network


def fit(points, labels, classes=2, **options):
    rows = Rows.from_dense(np.array(points, np.float32))
    defaults = {"hidden": default_hidden(rows), "epochs": default_epochs(rows), "seed": 0}
    return fit_network(rows, np.array(labels, np.int32), classes, **defaults | options)


def predict(result, points):
    return result.classifier.scores(Rows.from_dense(np.array(points, np.float32))).argmax(axis=1)


def rings(count):
    points = np.random.default_rng(0).normal(size=(count, 2))
    return points, np.digitize(np.hypot(*points.T), [0.9, 1.5])


def random_network(*sizes):
    random = np.random.default_rng(0)
    return Network(
        tuple(random.normal(0, 0.4, shape).astype(np.float32) for shape in pairwise(sizes)),
        tuple(random.normal(0, 0.4, size).astype(np.float32) for size in sizes[1:]),
    )


def sparse_batch():
    random = np.random.default_rng(1)
    points = random.normal(size=(6, 9)) * (random.random((6, 9)) < 0.4)
    points[:, 4] = points[2] = 0
    return points.astype(np.float32)


@pytest.mark.parametrize(("hidden", "dropout"), [((5,), 0), ((6, 4), 0), ((32,), 0.5)])
def test_gradients_match_finite_differences(hidden, dropout):
    network, points = random_network(9, *hidden, 3), sparse_batch()
    labels, row_weights = np.array([0, 1, 2, 2, 1, 0]), np.float32([1, 2, 0.5, 1, 3, 1])
    arrays = [array.astype(float) for array in (*network.weights, *network.biases)]
    depth = len(network.weights)

    def loss():
        values, random = points @ arrays[0] + arrays[depth], np.random.default_rng(2)
        for weights, biases in zip(arrays[1:depth], arrays[depth + 1 :], strict=True):
            kept = (random.random(values.shape, np.float32) >= dropout) / (1 - dropout)
            values = (np.maximum(values, 0) * kept) @ weights + biases
        return -np.mean(row_weights * log_softmax(values, axis=1)[np.arange(6), labels])

    descent = Descent(network, dropout, np.random.default_rng(2))
    gradients = descent.gradients(Rows.from_dense(points), labels, row_weights)
    first = np.zeros_like(arrays[0])
    first[gradients.features] = gradients.first
    for array, gradient in zip(arrays, [first, *gradients.upper], strict=True):
        for place in np.ndindex(array.shape):
            before = loss()
            array[place] += 1e-7
            assert gradient[place] == pytest.approx((loss() - before) / 1e-7, abs=1e-5)


def test_a_step_touches_only_the_features_present():
    network, points = random_network(9, 8, 2), sparse_batch()
    descent = Descent(network, 0, np.random.default_rng(0))
    for batch in points, points[:1]:
        before, ones = network.weights[0].copy(), np.ones(len(batch), np.float32)
        descent.step(descent.gradients(Rows.from_dense(batch), ones.astype(int), ones), 0.01)
        assert ((network.weights[0] != before).any(axis=1) == batch.any(axis=0)).all()


@pytest.mark.parametrize("low", [0, -1])
def test_xor_is_solved_from_four_rows_for_any_seed(low):
    points, labels = [[low, low], [1, 1], [low, 1], [1, low]], [0, 0, 1, 1]
    for seed in range(15):
        result = fit(points, labels, seed=seed)
        assert predict(result, points).tolist() == labels
        assert result.converged
        assert result.held_out_scores.shape == (0, 2)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), ([1e6, 1e-3], [5e7, 0])])
def test_rings_are_learnt_in_any_units(scale, shift):
    points, labels = rings(1200)
    points, shares = points * scale + shift, []
    result = fit(points[:700], labels[:700], 3, hidden=(48, 32), advance=shares.append)
    assert (predict(result, points[700:]) == labels[700:]).mean() > 0.94
    assert (result.held_out_scores.argmax(axis=1) == labels[result.held_out]).mean() > 0.92
    assert result.converged
    assert result.best_epoch < result.epochs
    assert sum(shares) == pytest.approx(1)


def test_noise_stops_training_early_and_held_out_rows_do_not_leak():
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 1000)
    result = fit(random.random((1000, 3000)) < 0.01, labels, hidden=(32,))
    assert result.best_epoch <= 3
    assert (result.held_out_scores.argmax(axis=1) == labels[result.held_out]).mean() < 0.62


def test_equal_seeds_give_equal_networks_and_a_cut_short_run_says_so():
    first, again, other = (fit(*rings(200), 3, epochs=2, seed=seed) for seed in (5, 5, 6))
    np.testing.assert_array_equal(first.classifier.weights[0], again.classifier.weights[0])
    assert not np.array_equal(first.classifier.weights[0], other.classifier.weights[0])
    assert (first.epochs, first.converged) == (2, False)


def test_class_weights_settle_a_conflict():
    points, labels = [[1]] * 6, [0, 0, 0, 0, 1, 1]
    assert predict(fit(points, labels), [[1]]) == 0
    assert predict(fit(points, labels, row_weights=np.array([1.0, 8.0])[labels]), [[1]]) == 1


def test_a_class_may_have_one_row_or_none():
    points, labels = rings(300)
    labels[0] = 4
    result = fit(points, labels, 5, hidden=(8,), epochs=3)
    result.classifier.check(2, 5)
    assert len(result.held_out) > 50
    assert 0 not in result.held_out


@pytest.mark.parametrize(
    "options", [{"hidden": ()}, {"hidden": (4, 0)}, {"hidden": (10**5, 10**5)}, {"epochs": 0}]
)
def test_senseless_sizes_are_refused(options):
    with pytest.raises(UsageError, match="--hidden"):
        fit(*rings(10), 3, **options)


def test_a_damaged_network_is_refused_or_harmless():
    good = random_network(9, 5, 3)
    good.check(9, 3)
    first, second = good.weights
    for weights, problem in [
        ((first,), "lacks a layer"),
        ((first[1:], second), "shape"),
        ((np.asfortranarray(first), second), "malformed"),
        ((first, second * np.nan), "not finite"),
    ]:
        with pytest.raises(ValueError, match=problem):
            replace(good, weights=weights).check(9, 3)
    infinite = replace(good, weights=(first * np.inf, second))
    assert np.isfinite(infinite.scores(Rows.from_dense(sparse_batch()))).all()


def test_kernels_equal_their_plain_twins():
    rows = Rows.from_dense(sparse_batch())
    batch = rows.indptr, rows.indices, rows.data
    results = []
    for kernels in vars(backprop), PLAIN_TWINS:
        weights, sums = random_network(9, 7).weights[0], np.ones((6, 7), np.float32)
        slots = np.full(9, -1, np.int32)
        kernels["add_weighted_rows"](*batch, weights, sums)
        features, gradients = kernels["feature_gradients"](*batch, sums, slots)
        kernels["descend_rows"](weights, features, gradients, features.astype(np.float32))
        results.append((sums, features, gradients, weights, slots))
    for compiled, plain in zip(*results, strict=True):
        np.testing.assert_allclose(compiled, plain, rtol=1e-5, atol=1e-5)
