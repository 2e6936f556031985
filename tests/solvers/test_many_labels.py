"""What spares the work of labels × features or labels × documents agrees with doing that work."""

import numpy as np
import pytest
from scipy.special import log_softmax, softmax
from sklearn.svm import LinearSVC

from dgm_cli.arrays.rows import Rows
from dgm_cli.solvers.calibration import Calibration, fit_calibration
from dgm_cli.solvers.dual_descent import Machines, Objective
from dgm_cli.solvers.hard_negatives import are_rare
from dgm_cli.solvers.inverted_index import InvertedIndex
from dgm_cli.solvers.linear_svm import fit_linear_svm
from dgm_cli.solvers.log_ratios import LogRatios
from dgm_cli.solvers.score_sample import ScoreSample
from dgm_cli.solvers.used_columns import UsedColumns


@pytest.fixture
def random():
    return np.random.default_rng(0)


def sparse(random, shape, density):
    return (random.random(shape) * (random.random(shape) < density)).astype(np.float32)


def test_log_ratios_are_those_of_the_dense_formula(random):
    counts = np.ceil(5 * sparse(random, (7, 30), 0.3).astype(float))
    others = counts.sum(axis=0) - counts

    def log_shares(counts):
        groups = np.split(counts + 0.5, [20], axis=1)
        return np.hstack([np.log(each / each.sum(axis=1, keepdims=True)) for each in groups])

    sizes = np.abs(log_shares(counts) - log_shares(others))
    ratios = LogRatios(Rows.from_dense(counts), counts.sum(axis=0), 0.5, np.array([20, 10]))
    assert ratios.mean_size == pytest.approx(sizes.mean(axis=0), rel=1e-5)

    used, labels = UsedColumns(33), np.array([5, 0, 5])
    used.narrow(Rows.from_dense(np.ones((1, 33))))  # of which nothing may be left
    used.narrow(Rows.from_dense(sparse(random, (3, 33), 0.4)))
    relative = np.hstack([sizes / sizes.mean(axis=0), np.ones((7, 3))])
    assert used.columns.max() >= 30
    expected = relative[labels][:, used.columns].T
    assert ratios.relative_size(labels, used) == pytest.approx(expected, abs=1e-4)


def test_the_index_finds_the_highest_rows_that_are_not_yet_taken(random):
    rows, queries = sparse(random, (60, 25), 0.3), sparse(random, (3, 25), 0.5)
    expected = [4, 9]
    for scores, count in zip(queries @ rows.T, (5, 1, 8), strict=True):
        expected += [row for row in np.argsort(-scores) if row not in expected][:count]
    index, counts = InvertedIndex(Rows.from_dense(rows)), np.array([5, 1, 8])
    found = index.highest(Rows.from_dense(queries), counts, apart_from=np.array([4, 9]))
    assert sorted(found) == sorted(expected[2:])


@pytest.mark.parametrize("squared", [False, True])
def test_private_features_and_a_centred_bias_solve_the_problem_as_stated(random, squared):
    """A shift of the bias is one of the margins, which scaling each row puts back at 1."""
    rows, private = sparse(random, (40, 12), 0.4), random.random(40)
    signs = np.where(np.arange(40) < 8, 1.0, -1.0)
    objective = Objective(1.0, squared, tolerance=1e-6, bias_centre=-0.5)
    machines = Machines(Rows.from_dense(rows), signs[:, None], np.ones(40), 1.0, objective, private)
    assert machines.solve(random, lambda done: None)

    margins = 1 + 0.5 * signs
    whole = np.column_stack([rows, np.ones(40), np.diag(np.sqrt(private))]) / margins[:, None]
    loss = "squared_hinge" if squared else "hinge"
    oracle = LinearSVC(loss=loss, fit_intercept=False, tol=1e-8, max_iter=100_000)
    (weights,) = oracle.fit(whole, signs, sample_weight=margins ** (1 + squared)).coef_
    assert machines.weights(0).to_dense()[0] == pytest.approx(weights[:12], abs=2e-3)
    assert machines.biases[0] == pytest.approx(weights[12] - 0.5, abs=2e-3)


def test_hard_negatives_are_as_accurate_as_all_rows_and_the_same_on_any_threads(random):
    labels = np.append(np.arange(4 * 300) % 300, np.full(100, 150))  # one label is not rare
    favoured = random.integers(1_000, size=(300, 6))

    def documents(labels):
        rows = sparse(random, (len(labels), 1_000), 0.008)
        words = favoured[labels[:, None], random.integers(6, size=(len(labels), 3))]
        rows[np.arange(len(labels))[:, None], words] = 1
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    rows, tested = documents(labels), Rows.from_dense(documents(labels))
    rows[7] = 0
    assert are_rare(np.bincount(labels), len(labels)).sum() == 299

    def scores(**options):
        """In a fold, some labels may have no row, as the last eight here."""
        objective = Objective(1.0, squared_hinge=False, tolerance=0.1, bias_metric=0.1)
        fit = fit_linear_svm(Rows.from_dense(rows), labels, 308, objective, **options)
        assert fit.converged
        return fit.classifier.scores(tested)

    exact, quick = scores(), scores(hard_negatives=True)
    assert np.array_equal(quick, scores(hard_negatives=True, jobs=2))
    right = [np.mean(each.argmax(axis=1) == labels) for each in (exact, quick)]
    assert 0.5 < right[0] - 0.01 < right[1] < 0.99


@pytest.fixture
def held_out(random):
    """Scores that are three times too sharp, and that favour the first hundred of 600 classes."""
    logits = 2.5 * random.normal(size=(1_500, 600))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    return 3 * logits + 3 * (np.arange(600) < 100), labels


@pytest.mark.parametrize("shift", [False, True])
def test_a_sample_of_the_scores_calibrates_as_all_of_them_do(random, held_out, shift):
    scores, labels = held_out
    sample = ScoreSample.drawn(scores, labels, random)
    assert sample.width == 600 > 6 * sample.scores.shape[1]
    assert np.array_equal(sample.best_classes, scores.argmax(axis=1))

    def true_loss(calibration):
        probabilities = calibration.probabilities(calibration.shifted(scores))
        return -np.log(probabilities[np.arange(len(labels)), labels]).mean()

    whole, whole_loss = fit_calibration(ScoreSample.whole(scores), labels, shift=shift)
    sampled, sampled_loss = fit_calibration(sample, labels, shift=shift)
    assert true_loss(sampled) == pytest.approx(true_loss(whole), abs=0.01)
    assert sampled_loss == pytest.approx(whole_loss, abs=0.02)
    assert true_loss(whole) < -log_softmax(scores / 2, axis=1)[np.arange(1_500), labels].mean()


def test_a_sample_gives_the_best_class_its_probability(random, held_out):
    scores, labels = held_out
    scores[:, 300:] = -np.inf  # ruled out
    sample = ScoreSample.drawn(scores, labels, random)
    estimated = Calibration(0.3).probabilities(sample.scores, sample.counts).max(axis=1)
    assert estimated == pytest.approx(softmax(0.3 * scores, axis=1).max(axis=1), abs=0.005)


def test_being_in_the_sample_does_not_help_the_true_class_to_win(random):
    scores, labels = random.normal(size=(2_000, 600)), random.integers(600, size=2_000)
    sample = ScoreSample.drawn(scores, labels, random)
    shifted = sample._replace(scores=sample.scores + 100 * random.normal(size=600)[sample.classes])
    assert np.mean(shifted.best_classes == labels) < 3 / 600
