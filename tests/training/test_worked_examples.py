"""Examples small enough to work out on paper."""

import csv
import math
from bisect import bisect_left

import pytest

from tests.training.data import FIVE, probability_matrix

THREE_POINTS = "label,x,y\nyes,3,3\nyes,4,3\nno,1,1\n"
XOR = "label,x,y\neven,0,0\nodd,0,1\nodd,1,0\neven,1,1\n"
EDGES = {"posts_per_day": [0.05, 0.2], "friends_per_day": [0.1, 0.8]}


@pytest.fixture(scope="module")
def five(dgm_in):
    dgm = dgm_in("five")
    dgm("tokenize", dgm.write("five.tsv", FIVE))
    return dgm


def spam_probabilities(dgm, *texts):
    return probability_matrix(dgm.json("predict", "--top", 2, stdin="\n".join(texts)))[:, 1]


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ("--kind multinomial --alpha 1", 0.86819743),
        ("--kind multinomial --alpha 2 --estimate map", 0.86819743),
        ("--kind bernoulli --alpha 1", 0.70450795),
        ("--kind categorical --alpha 1 --max-count 2", 0.54429324),
        ("--kind categorical --max-count 1", 0.70450795),
    ],
)
def test_naive_bayes(five, options, wanted):
    five("train-nb", *options.split())
    assert spam_probabilities(five, "cheap cheap loan today") == pytest.approx([wanted], abs=5e-9)


@pytest.mark.parametrize("options", ["--estimate mle", "--estimate map --alpha 1", "--alpha 0"])
def test_a_word_that_a_class_never_had_rules_it_out_without_a_prior(five, options):
    five("train-nb", "--kind", "multinomial", *options.split())
    loan = (2 / 5 * 1 / 5) / (2 / 5 * 1 / 5 + 3 / 5 * 1 / 7)
    *defined, impossible = spam_probabilities(five, "cheap", "lunch", "loan", "cheap lunch")
    assert defined == pytest.approx([1, 0, loan])
    assert 0 < impossible < 1
    (record,) = five.json("predict", "--explain", stdin="cheap loan\n")
    assert record["scores"]["ham"] is None
    assert record["explanation"] == {"cheap": record["scores"]["spam"]}
    assert five("predict", "--explain", stdin="cheap loan\n").rows[0][4].startswith("cheap +inf,")


def test_without_a_prior_an_absent_word_can_rule_a_class_out(five):
    five("train-nb", "--kind", "bernoulli", "--estimate", "mle")  # all the spam says cheap
    (record,) = five.json("predict", "--explain", stdin="loan\n")
    assert (record["label"], record["probability"], record["scores"]["spam"]) == ("ham", 1, None)
    assert (record["explanation"], record["bias"]) == ({}, record["scores"]["ham"])


@pytest.mark.parametrize(
    ("options", "wanted"),
    [("", 2 / 5), ("--prior-alpha 3", 5 / 11), ("--class-weight balanced", 1 / 2)],
)
def test_the_class_prior(five, options, wanted):
    five("train-nb", "--kind", "multinomial", *options.split())
    assert spam_probabilities(five, "unheard") == pytest.approx([wanted])


def test_a_prior_for_each_word(five):
    five("train-nb", "--alpha", five.write("alphas.txt", "Cheap 4\ntoday 0.5\nunheard 9\n"))
    total = 4 + 0.5 + 5
    spam = 2 / 5 * (3 + 4) * (0 + 0.5) / (5 + total) ** 2
    ham = 3 / 5 * (0 + 4) * (2 + 0.5) / (7 + total) ** 2
    assert spam_probabilities(five, "cheap today") == pytest.approx([spam / (spam + ham)])


def test_mutual_information(five):
    ranked = five("rank-features").rows
    assert [(word, round(float(bits), 6), *rest) for word, bits, *rest in ranked] == [
        ("cheap", 0.970951, "spam", "2"),
        ("meeting", 0.419973, "ham", "2"),
        ("today", 0.419973, "ham", "2"),
        ("pills", 0.321928, "spam", "1"),
        ("lunch", 0.170951, "ham", "1"),
        ("notes", 0.170951, "ham", "1"),
        ("loan", 0.019973, "spam", "2"),
    ]
    assert five("rank-features", "--top", 2).rows == ranked[:2]
    assert five("rank-features", "--label", "SPAM").rows == [r for r in ranked if r[2] == "spam"]


def test_the_hard_margin(dgm):
    dgm("tokenize", "--table", dgm.write("points.csv", THREE_POINTS).name)
    dgm("train-svm", "--hard-margin", "--no-scale")
    (facts,) = dgm.json("inspect")
    assert facts["strongest"]["yes"] == pytest.approx({"x": 0.5, "y": 0.5})
    assert facts["bias"]["yes"] == pytest.approx(-2)
    assert facts["margin"] == pytest.approx(math.sqrt(2))
    assert facts["support_vectors"] == ["points.csv:2", "points.csv:4"]
    records = dgm.json("predict", "points.csv", "--explain")
    assert [r["functional_margin"] for r in records] == pytest.approx([1, 1.5, 1])
    assert [r["geometric_margin"] / math.sqrt(2) for r in records] == pytest.approx([1, 1.5, 1])


@pytest.mark.parametrize(
    ("labels", "options", "wanted"),
    [
        (("a", "b"), [], "b"),
        (("b", "a"), [], "b"),
        (("spam", "wanted"), [], "spam"),
        (("a", "b"), ["--positive", "a"], "a"),
    ],
)
def test_a_point_on_the_plane_is_positive(dgm, labels, options, wanted):
    points = THREE_POINTS.replace("yes", labels[0]).replace("no", labels[1])
    dgm("tokenize", "--table", dgm.write("points.csv", points))
    dgm("train-svm", "--hard-margin", "--no-scale", *options)
    (record,) = dgm.json("predict", dgm.write("new.csv", "x,y\n2,2\n"))
    assert (record["label"], record["scores"][wanted]) == (wanted, 0)


def test_xor_needs_more_than_a_plane(dgm):
    dgm("tokenize", "--table", dgm.write("xor.csv", XOR))
    refusal = dgm("train-svm", "--hard-margin", code=65).stderr
    assert "not linearly separable" in refusal
    assert "soft margin" in refusal
    kernels = ["rbf", "rbf --hard-margin", "poly --degree 2 --hard-margin"]
    for command in [*(f"train-svm --kernel {kernel}" for kernel in kernels), "train-nn"]:
        dgm(*command.split())
        assert [row[1] for row in dgm("predict", "xor.csv").rows] == ["even", "odd", "odd", "even"]


def test_fake_accounts(dgm, samples):
    def read(name):
        with (samples / "accounts" / name).open() as file:
            return [{c: value(c, v) for c, v in row.items() if v} for row in csv.DictReader(file)]

    def value(column, written):
        return bisect_left(EDGES[column], float(written)) if column in EDGES else written

    def joint(account, label):
        own = [row for row in training if row["label"] == label]
        product = len(own) / len(training)
        for column, wanted in account.items():
            seen = [row[column] for row in own if column in row]
            product *= (seen.count(wanted) + 1) / (len(seen) + (3 if column in EDGES else 2))
        return product

    training, new = read("train.csv"), read("new.csv")
    dgm("tokenize", "--table", samples / "accounts" / "train.csv")
    bins = [f"--bins={column}={low},{high}" for column, (low, high) in EDGES.items()]
    dgm("train-nb", "--kind", "categorical", *bins)
    got = probability_matrix(dgm.json("predict", samples / "accounts" / "new.csv", "--top", 2))
    wanted = [joint(a, "fake") / (joint(a, "fake") + joint(a, "real")) for a in new]
    assert got[:, 0] == pytest.approx(wanted, abs=1e-9)
    assert dgm.json("inspect")[0]["columns"] == {
        "friends_per_day": {"edges": [0.1, 0.8]},
        "posts_per_day": {"edges": [0.05, 0.2]},
        "real_avatar": {"categories": 2},
    }
