"""The information measures, against their identities and against scipy and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats
from sklearn.metrics import mutual_info_score

from dgm_cli.arrays.rows import Rows
from dgm_cli.solvers.information import (
    chi2,
    cross_entropy,
    entropy,
    kl_divergence,
    mutual_information,
    presence_chi2,
    presence_information,
)


def counts(shape):
    return arrays(np.int64, shape, elements=st.integers(0, 40), fill=st.nothing())


def distributions(size):
    return counts(size).filter(np.any).map(lambda drawn: drawn / drawn.sum())


pairs = st.integers(1, 8).flatmap(lambda size: st.tuples(distributions(size), distributions(size)))
tables = counts(array_shapes(min_dims=2, max_dims=2, max_side=4)).filter(np.any)


def near(value):
    return pytest.approx(value, abs=1e-9)


@given(pairs)
def test_divergence_is_what_the_wrong_code_wastes(pair):
    p, q = pair
    assert kl_divergence(p, q) == near(cross_entropy(p, q) - entropy(p))
    assert kl_divergence(p, q) == near(stats.entropy(p, q, base=2))
    assert kl_divergence(p, p) == 0
    assert (kl_divergence(p, q) > 1e-12) == (not np.allclose(p, q))


@given(st.integers(1, 8).flatmap(distributions))
def test_entropy_is_at_most_that_of_the_uniform(p):
    assert entropy(p) == near(stats.entropy(p, base=2))
    assert not np.signbit(entropy(p))
    assert entropy(p) <= np.log2(len(p)) + 1e-12


@given(tables)
def test_mutual_information_is_the_entropy_that_knowing_removes(table):
    joint = table / table.sum()
    remaining = sum(row.sum() * entropy(row / row.sum()) for row in joint if row.any())
    assert mutual_information(table) == near(entropy(joint.sum(axis=0)) - remaining)
    assert mutual_information(table) == near(mutual_information(joint.T))
    assert mutual_information(table) == near(
        mutual_info_score(None, None, contingency=table) / np.log(2)
    )


@given(tables)
def test_chi2_agrees_with_scipy(table):
    filled = table[table.any(axis=1)][:, table.any(axis=0)]
    assert chi2(table) == near(stats.chi2_contingency(filled, correction=False).statistic)


@pytest.mark.parametrize(
    ("sparse", "dense"), [(presence_information, mutual_information), (presence_chi2, chi2)]
)
def test_presence_scores_are_those_of_the_full_tables(sparse, dense):
    random = np.random.default_rng(0)
    documents = np.array([1, 0, 7, 300, 90_000])
    present = random.integers(0, documents + 1, (200, 5)) * (random.random((200, 5)) < 0.5)
    present[0], present[1] = 0, documents
    scores = sparse(Rows.from_dense(present.astype(np.float32)), documents)
    expected = [dense(np.array([row, documents - row])) for row in present]
    assert scores == pytest.approx(expected, rel=1e-9, abs=1e-12)
    assert scores[0] == scores[1] == 0


def test_nothing_counted_tells_nothing():
    empty = np.zeros((2, 3))
    assert mutual_information(empty) == chi2(empty) == 0
    assert presence_information(Rows.from_dense(empty), np.zeros(3)).tolist() == [0, 0]
    assert presence_chi2(Rows.from_dense(empty), np.zeros(3)).tolist() == [0, 0]
