import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from dgm_cli.evaluation.results import percent
from dgm_cli.metrics import (
    Confusion,
    Reliability,
    ScoreCounts,
    log_loss,
    macro_f1,
    pooled_counts,
    wilson_interval,
)


@pytest.mark.parametrize(("right", "total"), [(0, 1), (1, 1), (0, 20), (17, 20), (9_999, 10_000)])
def test_the_interval_is_wilsons(right, total):
    expected = binomtest(right, total).proportion_ci(method="wilson")
    assert wilson_interval(right, total) == pytest.approx(tuple(expected))


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1))
def test_class_figures_are_scikit_learns(pairs):
    truths, predicted = np.array(pairs).T
    assume(len({*truths, *predicted}) > 1)
    confusion = Confusion.of(tuple("abcdef"), truths, predicted)
    expected = metrics.precision_recall_fscore_support(truths, predicted, zero_division=np.nan)
    np.testing.assert_allclose(np.array(list(confusion.classes.values()), float).T, expected)
    assert macro_f1(confusion.classes) == pytest.approx(
        metrics.f1_score(truths, predicted, average="macro")
    )
    assert confusion.matrix().tolist() == metrics.confusion_matrix(truths, predicted).tolist()


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans()), min_size=1))
def test_curves_are_scikit_learns_even_with_ties(pairs):
    scores, inside = map(np.array, zip(*pairs, strict=True))
    counts = ScoreCounts.of(scores, inside)
    if len(set(inside)) == 1:
        assert counts is None
        return
    assert 1 - counts.area_above_roc == pytest.approx(metrics.roc_auc_score(inside, scores))
    expected = metrics.average_precision_score(inside, scores)
    assert counts.average_precision == pytest.approx(expected)
    roc = metrics.roc_curve(inside, scores, drop_intermediate=False)
    np.testing.assert_allclose(counts.roc, roc[:2])


def test_pooling_is_micro_averaging():
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(np.full(12, 0.3), 500)
    truths = np.array([rng.choice(12, p=row) for row in probabilities])
    counts, wanted = (
        ScoreCounts.of_counts(
            *pooled_counts(probabilities, truths[:, None] == np.arange(probabilities.shape[1]))
        ),
        np.eye(12)[truths],
    )
    area = metrics.roc_auc_score(wanted, probabilities, average="micro")
    precision = metrics.average_precision_score(wanted, probabilities, average="micro")
    assert 1 - counts.area_above_roc == pytest.approx(area, abs=1e-4)
    assert counts.average_precision == pytest.approx(precision, abs=2e-3)


def test_reliability_is_scikit_learns():
    rng = np.random.default_rng(0)
    confidences = np.append(rng.uniform(0.3, 1, 300), [0.5, 1.0])
    is_right = rng.random(302) < confidences**2
    found = Reliability.of(confidences, is_right)
    expected = calibration_curve(is_right, confidences, n_bins=10)
    np.testing.assert_allclose((found.accuracy, found.confidence), expected)


def test_calibration_error_weighs_bins_by_their_documents():
    found = Reliability.of(np.array([0.95, 0.95, 0.95, 0.55]), np.array([1, 1, 0, 1], bool))
    assert found.expected_error == pytest.approx(3 / 4 * (0.95 - 2 / 3) + 1 / 4 * 0.45)


def test_a_certain_mistake_costs_what_it_does_in_scikit_learn():
    expected = metrics.log_loss([1, 1, 0], [0.0, 0.8, 0.0])
    assert log_loss(np.array([0.0, 0.8, 1.0])) == pytest.approx(expected)


def test_a_share_is_not_rounded_to_none_or_all():
    shown = [percent(share) for share in (0, 1e-7, 0.99999, 1, None)]
    assert shown == ["0.00%", "0.01%", "99.99%", "100.00%", "–"]
