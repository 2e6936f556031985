"""The threshold rule, on scores whose true distribution is known."""

from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dgm_cli.training.mixture import LARGEST_SCORE, FolderScores, fit_tail
from dgm_cli.training.thresholds import choose_thresholds, ham_needed

SPAM = stats.norm(5, 1.5)
# Each has 1 in 1,000 well above the boundary, so that the fitted tail sets the threshold.
TAILS = {"exponential": stats.expon(-5, 1), "normal": stats.norm(-4, 2), "t": stats.t(4, -5)}


def draw(distribution, count, seed=0):
    return distribution.rvs(count, random_state=np.random.default_rng([seed, count]))


def folder(*parts, confirmed=False, weights=None):
    scores = np.concatenate(parts)
    weights = np.ones(len(scores)) if weights is None else weights
    return FolderScores(scores, weights, np.full(len(scores), confirmed))


def spam_thresholds(ham, count, hidden=0, rate=0.001, trials=20):
    inboxes = (folder(draw(ham, count, n), draw(SPAM, hidden, n)) for n in range(trials))
    junk = folder(draw(SPAM, count // 7))
    return np.array([choose_thresholds(inbox, junk, rate).spam_from for inbox in inboxes])


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize(("count", "hidden"), [(1_000, 10), (3_000, 0), (3_000, 90)])
def test_the_rate_is_kept_and_the_catch_with_it(tail, count, hidden):
    thresholds = spam_thresholds(TAILS[tail], count, hidden)
    assert TAILS[tail].sf(thresholds).mean() < 0.0015
    assert SPAM.sf(thresholds).mean() > 0.8


def test_hidden_spam_would_ruin_a_threshold_that_believed_it():
    parts, junk = (draw(TAILS["normal"], 3_000), draw(SPAM, 30)), folder(draw(SPAM, 400))
    doubting, believing = (
        choose_thresholds(folder(*parts, confirmed=confirmed), junk, 0.001).spam_from
        for confirmed in (False, True)
    )
    assert SPAM.sf(believing) < 0.4 < 0.85 < SPAM.sf(doubting)


def test_a_count_that_is_large_enough_vouches_for_the_rate():
    """Even under a tail far heavier than the fitted one."""
    ham, junk = stats.cauchy(-5), folder(draw(SPAM, 300))
    inboxes = (folder(draw(ham, 2_000, seed), confirmed=True) for seed in range(40))
    rates = ham.sf([choose_thresholds(inbox, junk, 0.02).spam_from for inbox in inboxes])
    assert np.mean(rates <= 0.02) >= 0.8
    assert np.median(rates) > 0.01


def test_doubts_add_up_to_the_hidden_spam_and_fall_on_it():
    ham, hidden = draw(TAILS["exponential"], 3_000), draw(SPAM, 60)
    doubts = fit_tail(folder(ham, hidden), folder(draw(SPAM, 400))).doubts
    assert doubts.sum() == pytest.approx(60, abs=6)
    assert (doubts[3_000:] > 0.5).sum() >= 55
    assert (doubts[:3_000] > 0.5).sum() <= 5


def test_copies_count_once():
    ham, junk = draw(TAILS["normal"], 1_000), folder(draw(SPAM, 150))
    copied = folder(ham, np.full(20, 3.0), weights=np.append(np.ones(1_000), np.full(20, 1 / 20)))
    once = astuple(choose_thresholds(folder(ham, [3.0]), junk, 0.001))
    assert astuple(choose_thresholds(copied, junk, 0.001)) == pytest.approx(once, abs=0.02)


@pytest.mark.parametrize("count", [30, 300, 3_000])
def test_scores_that_tell_nothing_do_not_pass_for_hidden_spam(count):
    alike = stats.norm(1)
    pairs = ((draw(alike, count, n), draw(alike, count // 3, n) + 0.2) for n in range(20))
    thresholds = [choose_thresholds(folder(a), folder(b), 0.001).spam_from for a, b in pairs]
    assert alike.sf(thresholds).mean() < 0.002 + 0.5 / count


def test_a_small_inbox_catches_only_plain_spam_however_clear_the_scores():
    spam = draw(stats.norm(6, 0.5), 200)
    caught = [
        np.mean(
            spam
            >= choose_thresholds(folder(draw(stats.norm(-6, 0.5), n)), folder(spam), 1e-3).spam_from
        )
        for n in (20, 200)
    ]
    assert caught == [0.25, 1]


def test_good_mail_that_all_scores_alike_is_not_spam():
    assert choose_thresholds(folder(np.ones(3_000)), folder(np.ones(100)), 0.001).spam_from > 1


def test_enough_good_mail():
    assert ham_needed(0.001) == 2302
    assert 0.999**2302 <= 0.1 < 0.999**2301


SCORES = st.lists(st.floats(-LARGEST_SCORE, LARGEST_SCORE), max_size=30).map(np.array)


@pytest.mark.filterwarnings("error")
@given(SCORES, st.sampled_from([1, 10]), SCORES, st.floats(5e-324, 0.99))
def test_thresholds_are_finite_and_lie_either_side_of_the_boundary(ham, copies, spam, rate):
    spam_from, ham_below = astuple(
        choose_thresholds(folder(np.repeat(ham, copies)), folder(spam), rate)
    )
    assert -np.inf < ham_below <= 0 < spam_from < np.inf
