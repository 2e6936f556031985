"""The threshold rule, on scores whose true distribution is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dgm_cli.errors import UsageError
from dgm_cli.evaluation.thresholds import choose_thresholds, ham_needed
from dgm_cli.records import SILENT
from dgm_cli.workflows.training.validation import HeldOut
from dgm_cli.workflows.training.verdicts import choose_verdicts


def draw(distribution, count, seed=0):
    return distribution.rvs(count, random_state=seed)


def spam_thresholds(ham, count, rate=0.001, trials=200):
    spam = draw(stats.norm(3, 1), 500)
    return np.array(
        [choose_thresholds(draw(ham, count, seed), spam, rate).spam for seed in range(trials)]
    )


@pytest.mark.parametrize(
    ("ham", "count", "rate", "confidence"),
    [
        (stats.norm(), 2400, 0.001, 0.87),
        (stats.expon(), 2400, 0.001, 0.87),
        (stats.expon(), 240, 0.01, 0.87),
        (stats.expon(), 2400, 0.01, 0.85),
        (stats.t(4), 2400, 0.001, 0.75),  # a heavier tail than the rule extends
        (stats.t(4), 20_000, 0.001, 0.85),
    ],
)
def test_the_rate_is_a_ceiling(ham, count, rate, confidence):
    rates = ham.sf(spam_thresholds(ham, count, rate))
    assert np.mean(rates <= rate) >= confidence
    assert np.median(rates) > rate / 4  # and not needlessly high


def test_it_is_steadier_than_the_highest_score():
    highest = [draw(stats.expon(), 2400, seed).max() for seed in range(200)]
    assert spam_thresholds(stats.expon(), 2400).std() < 0.7 * np.std(highest)


def test_with_plenty_of_good_mail_it_is_an_order_statistic():
    ham = np.arange(10_000.0)
    rank = max(k for k in range(1, 200) if stats.binom.cdf(k - 1, len(ham), 0.01) <= 0.1)
    assert (ham >= choose_thresholds(ham, ham, 0.01).spam).sum() == rank - 1


@pytest.mark.parametrize("mislabelled", [[1.2, 1.4], [1e6, np.inf]])
def test_two_mislabelled_mails_do_not_set_it(mislabelled):
    ham, spam = draw(stats.norm(-1, 0.3), 3000), draw(stats.norm(1, 0.2), 500)
    thresholds = choose_thresholds(np.append(ham, mislabelled), spam, 0.001)
    assert thresholds.supported
    assert np.mean(spam >= thresholds.spam) > 0.95


def test_good_mail_that_all_scores_alike_is_not_spam():
    assert choose_thresholds(np.ones(3000), np.ones(100), 0.001).spam > 1


@pytest.mark.parametrize(("count", "caught"), [(5, 0.125), (20, 0.25), (45, 0.375)])
def test_little_mail_errs_towards_unsure_but_catches_plain_spam(count, caught):
    ham, spam = draw(stats.norm(-0.6, 0.3), count), draw(stats.norm(0.6, 0.3), 200)
    thresholds = choose_thresholds(ham, spam, 0.001)
    assert not thresholds.supported
    assert np.mean(spam >= thresholds.spam) == caught
    assert np.mean(ham < thresholds.ham) >= 0.8


def test_catching_plain_spam_never_costs_the_little_good_mail_there_is():
    scores = draw(stats.norm(), 40)
    assert choose_thresholds(scores[:20], scores[20:], 0.001).spam > scores[:20].max()


def test_enough_good_mail():
    assert ham_needed(0.001) == 2302
    assert 0.999**2302 <= 0.1 < 0.999**2301
    with pytest.raises(UsageError, match="above 0 and below 1"):
        ham_needed(0)


SCORES = st.lists(st.floats(allow_nan=False), max_size=30).map(np.array)


@given(SCORES, st.sampled_from([1, 10]), SCORES, st.floats(5e-324, 0.99))
def test_thresholds_are_finite_and_lie_either_side_of_the_boundary(ham, copies, spam, rate):
    thresholds = choose_thresholds(np.repeat(ham, copies), spam, rate)
    assert -np.inf < thresholds.ham <= 0 < thresholds.spam < np.inf


@pytest.mark.parametrize(("good_mails", "deals_used"), [(500, 1), (3_000, 3), (7_000, 1)])
def test_an_unlucky_deal_does_not_set_the_threshold(good_mails, deals_used):
    labels = np.repeat([0, 1], [good_mails, 300])
    usual = np.random.default_rng(0).normal(2 * labels - 1, 0.4)
    dealt = []

    def deals():
        for shift in (0.5, 0.1, 0.0):
            dealt.append(usual + shift)
            yield HeldOut(np.arange(len(labels)), labels, np.outer(dealt[-1], [-0.5, 0.5]))

    verdicts = choose_verdicts(deals(), 1, 0.001, SILENT)
    assert len(dealt) == deals_used
    median = dealt[deals_used // 2]
    wanted = choose_thresholds(median[labels == 0], median[labels == 1], 0.001)
    assert verdicts.spam_from == pytest.approx(wanted.spam)
