"""`dgm compare`, against scipy on counts taken by hand."""

from itertools import permutations

import numpy as np
import pytest
from scipy import optimize, special, stats

WORDS = ["cheap", "pills", "loan", "lunch", "today", "meeting", "notes"]
COUNTS = {"spam": np.array([3, 1, 1, 0, 0, 0, 0]), "ham": np.array([0, 0, 1, 1, 2, 2, 1])}


def smoothed(label, alpha):
    return (COUNTS[label] + alpha) / (COUNTS[label] + alpha).sum()


def test_both_directions_of_a_pair(five):
    rows = five.json("compare", "Spam", "ham", "--alpha", 1)
    assert [(row["label"], row["other"], row["words"]) for row in rows] == [
        ("spam", "ham", ["cheap", "pills", "loan"]),
        ("ham", "spam", ["meeting", "today", "lunch", "notes"]),
    ]
    for row in rows:
        p, q = smoothed(row["label"], 1), smoothed(row["other"], 1)
        assert row["entropy"] == pytest.approx(stats.entropy(p, base=2))
        assert row["cross_entropy"] == pytest.approx(-p @ np.log2(q))
        assert row["kl_divergence"] == pytest.approx(stats.entropy(p, q, base=2))


def test_by_word_gives_each_words_bits(five):
    rows = five.json("compare", "--alpha", 1, "--by-word", "--top", 2)
    assert [row["word"] for row in rows] == ["meeting", "today", "cheap", "pills"]
    for row in rows:
        p, q = (smoothed(row[side], 1)[WORDS.index(row["word"])] for side in ("label", "other"))
        assert (row["probability"], row["other_probability"]) == pytest.approx((p, q))
        assert row["bits"] == pytest.approx(special.rel_entr(p, q) / np.log(2))


def test_alpha_is_fitted_unless_given(five):
    def surprise(alpha):
        logpmf = stats.dirichlet_multinomial.logpmf
        return -sum(logpmf(counts, [alpha] * 7, counts.sum()) for counts in COUNTS.values())

    best = optimize.minimize_scalar(surprise, bounds=(0.01, 100), options={"xatol": 1e-9}).x
    rows = five.json("compare")
    expected = stats.entropy(smoothed("ham", best), smoothed("spam", best), base=2)
    assert rows[0]["kl_divergence"] == pytest.approx(expected, rel=1e-5)
    assert five.json("compare", "--alpha", "auto") == rows


def test_every_pair_and_a_named_one_agree(dgm):
    rows = "c\tred blue\na\tred red green\nb\tblue red\na\tgreen\n"
    dgm("tokenize", dgm.write("a.tsv", rows), dgm.write("unlabelled.txt", "yellow"))
    every = {(row["label"], row["other"]): row for row in dgm.json("compare", "--alpha", 1)}
    assert list(every) == list(permutations("abc", 2))
    assert every["a", "b"]["entropy"] == pytest.approx(stats.entropy([3, 3, 1, 1], base=2))
    assert (every["b", "c"]["kl_divergence"], every["b", "c"]["words"]) == (0, [])
    assert dgm.json("compare", "c", "a", "--alpha", 1) == [every["c", "a"], every["a", "c"]]


def test_infinite_divergence_is_explained(five):
    result = five("compare", "--alpha", 0)
    assert [row[3:5] for row in result.rows] == [["inf", "inf"]] * 2
    assert "Give an --alpha above 0" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("spam", "two different labels"),
        ("spam SPAM", "two different labels"),
        ("spam ham spam", "two different labels"),
        ("spam eggs", "Choose from: ham, spam"),
        ("--alpha -1", "0 or more"),
    ],
)
def test_wrong_arguments_get_a_remedy(five, arguments, remedy):
    assert remedy in five("compare", *arguments.split(), code=2).stderr


def test_it_takes_two_labels(dgm):
    dgm("tokenize", f"ham={dgm.write('a.txt', 'hello')}")
    assert "has 1 label, and it takes two" in dgm("compare", code=65).stderr
