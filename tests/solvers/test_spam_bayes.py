"""Fisher's method and weighted naive Bayes, against worked examples and scipy."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logsumexp
from scipy.stats import chi2, poisson

from dgm_cli.arrays.rows import Rows
from dgm_cli.solvers.fisher import FisherClassifier, fit_fisher
from dgm_cli.solvers.weighted_bayes import fit_weighted_bayes

# Of three good mails and two spams, how many have: cheap, loan, today, and a word never seen.
PRESENT = np.array([[0, 1, 2, 0], [2, 1, 0, 0]])
DOCUMENTS = np.array([3, 2])
BLOCKS = np.array([0, 0, 1, 1])


def rows(*dense):
    return Rows.from_dense(np.array(dense, np.float32))


def test_fisher_worked_example():
    model = fit_fisher(PRESENT, DOCUMENTS, positive=1, strength=1, min_deviation=0)
    beliefs = np.array([5 / 6, 17 / 30, 1 / 6])
    assert expit(model.log_odds) == pytest.approx([*beliefs, 0.5])
    h, s = chi2.sf(-2 * np.log(beliefs).sum(), 6), chi2.sf(-2 * np.log1p(-beliefs).sum(), 6)
    scores = model.scores(rows([2, 1, 1, 1], [1, 0, 0, 0], [0, 0, 0, 0]))
    assert expit(scores[:, 1]) == pytest.approx([(1 + h - s) / 2, 5 / 6, 0.5])
    assert model.contributions(rows([1, 0, 1, 0]), 0) == pytest.approx([-math.log(5), math.log(5)])


def test_fisher_leaves_out_weak_words_and_survives_no_smoothing():
    model = fit_fisher(PRESENT, DOCUMENTS, positive=1, strength=0)
    model.check(4, 2)
    assert np.sign(model.log_odds).tolist() == [1, 0, -1, 0]


@pytest.mark.parametrize("words", [2, 40, 5000])
@pytest.mark.parametrize("lean", [-6, -0.5, 0.1, 6])
def test_fisher_never_saturates(words, lean):
    log_odds = np.random.default_rng(0).normal(lean, 1.5, words).astype(np.float32)
    beliefs = expit(log_odds.astype(float))
    (h, not_h), (s, not_s) = (
        map(logsumexp, np.split(poisson.logpmf(np.arange(20 * words + 99), -logs.sum()), [words]))
        for logs in (np.log(beliefs), np.log1p(-beliefs))
    )
    expected = np.logaddexp(h, not_s) - np.logaddexp(s, not_h)
    score = FisherClassifier(log_odds, 1).scores(rows([1] * words))[0, 1]
    assert score == pytest.approx(expected, rel=1e-8, abs=1e-9)


def test_weighted_bayes_worked_example():
    model = fit_weighted_bayes(PRESENT, DOCUMENTS, BLOCKS, positive=1, alpha=1)
    cheap, loan, today = np.log([(3 / 4) / (1 / 5), (2 / 4) / (2 / 5), (1 / 4) / (3 / 5)])
    body = (cheap**3 + loan**3) / (200 + cheap**2 + loan**2)
    headers, short_body = (w**3 / (200 + w**2) for w in (today, cheap))
    scores = model.scores(rows([2, 1, 1, 1], [0, 0, 0, 0], [1, 0, 0, 1]))
    assert scores[:, 1] == pytest.approx([(body + headers) / 2, 0, short_body / 2])
    assert model.contributions(rows([1, 1, 1, 1]), 0).sum() == pytest.approx(scores[0, 0])


@pytest.mark.parametrize(
    "fit",
    [fit_fisher, lambda *counts, positive: fit_weighted_bayes(*counts, BLOCKS, positive)],
    ids=["fisher", "weighted"],
)
def test_either_class_may_be_positive_and_damage_is_noticed(fit):
    batch = rows([1, 1, 0, 0], [0, 1, 1, 1])
    model = fit(PRESENT, DOCUMENTS, positive=1)
    assert model.scores(batch).argmax(axis=1).tolist() == [1, 0]
    assert fit(PRESENT, DOCUMENTS, positive=0).scores(batch) == pytest.approx(model.scores(batch))
    assert model.scores(batch.slice(0, 0)).shape == (0, 2)
    assert model.scores(rows([0, 0, 0, 0])).tolist() == [[0, 0]]
    model.check(4, 2)
    with pytest.raises(ValueError, match="shape"):
        model.check(5, 2)
    with pytest.raises(ValueError, match="two classes"):
        replace(model, positive=2).check(4, 2)
