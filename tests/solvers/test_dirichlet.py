"""The Dirichlet-multinomial, against its formulas and scipy's distributions."""

import numpy as np
import pytest
from scipy import optimize, stats

from dgm_cli.arrays.rows import Rows
from dgm_cli.choices import Estimate
from dgm_cli.errors import UsageError
from dgm_cli.solvers.dirichlet import (
    credible_interval,
    estimate_probabilities,
    fit_alpha,
    pseudo_counts,
)


@pytest.mark.parametrize(
    ("alpha", "estimate", "expected"),
    [
        (2.0, Estimate.MEAN, [5 / 10, 3 / 10, 2 / 10]),
        (2.0, Estimate.MAP, [4 / 7, 2 / 7, 1 / 7]),
        (1.0, Estimate.MAP, [3 / 4, 1 / 4, 0]),
        (2.0, Estimate.MLE, [3 / 4, 1 / 4, 0]),
        (np.array([0.0, 1.0, 5.0]), Estimate.MEAN, [3 / 10, 2 / 10, 5 / 10]),
    ],
)
def test_estimates(alpha, estimate, expected):
    counts = np.array([3, 1, 0], np.float32)
    assert estimate_probabilities(counts, alpha, estimate) == pytest.approx(expected, abs=1e-15)


def test_a_group_without_counts_is_uniform():
    found = estimate_probabilities(np.array([[0, 0], [1, 3]]), 1.0, Estimate.MLE)
    assert found.tolist() == [[0.5, 0.5], [0.25, 0.75]]


@pytest.mark.parametrize("alpha", [-1.0, np.nan, np.inf, np.array([1.0, -0.5])])
@pytest.mark.parametrize("estimate", Estimate)
def test_alpha_must_be_a_count(alpha, estimate):
    with pytest.raises(UsageError, match="0 or more"):
        pseudo_counts(alpha, estimate)


def test_the_mode_needs_alpha_of_one():
    with pytest.raises(UsageError, match=r"not 0\.5.*--estimate mean"):
        pseudo_counts(np.array([2.0, 0.5]), Estimate.MAP)


def test_intervals_hold_their_share_of_posterior_draws():
    weights = np.array([5.0, 1.0, 0.5, 20.5])
    low, high = credible_interval(weights, weights.sum(), 0.9)
    draws = np.random.default_rng(0).dirichlet(weights, 50_000)
    assert (draws < low).mean(axis=0) == pytest.approx(0.05, abs=0.005)
    assert (draws > high).mean(axis=0) == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize("outcomes", [2, 1_000, 1_000_000])
def test_the_largest_alpha_still_has_an_interval(outcomes):
    weights = pseudo_counts(np.array([1e9]), Estimate.MEAN)
    low, high = credible_interval(weights, 1e9 * outcomes, 0.95)
    assert 0 < low < 1 / outcomes < high < 1
    with pytest.raises(UsageError, match="too large"):
        pseudo_counts(1e30, Estimate.MEAN)


def test_a_certain_outcome_has_a_point_for_an_interval():
    low, high = credible_interval(np.array([0.0, 3.0]), 3.0, 0.95)
    assert low.tolist() == high.tolist() == [0, 1]


@pytest.mark.parametrize("true_alpha", [0.05, 1.0, 8.0])
def test_fitted_alpha_maximises_the_evidence(true_alpha):
    random = np.random.default_rng(1)
    counts = random.multinomial(400, random.dirichlet(np.full(50, true_alpha), 30))
    counts[0] = 0

    def surprise(log_alpha):
        prior = np.full(50, np.exp(log_alpha))
        return -stats.dirichlet_multinomial.logpmf(counts[1:], prior, 400).sum()

    best = np.exp(optimize.minimize_scalar(surprise, bounds=(-8, 8)).x)
    assert fit_alpha(counts) == pytest.approx(best, rel=1e-4)
    assert fit_alpha(Rows.from_dense(counts.astype(np.float32))) == fit_alpha(counts)
    assert best == pytest.approx(true_alpha, rel=0.2)


@pytest.mark.parametrize("counts", [[[0, 0]], [[1, 0], [0, 1]], [[9], [4]]])
def test_counts_that_favour_no_alpha_get_laplace(counts):
    assert fit_alpha(np.array(counts)) == 1
