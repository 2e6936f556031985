"""Held-out figures that can be trusted, and the thresholds that rest on them."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgm_cli.training.cross_validation import NEVER_HELD_OUT, stratified_folds
from tests.training.data import drawn_rows, drawn_texts, lines, sheet, tsv
from tests.training.mailboxes import Post

TRAINERS = [["train-nb"], ["train-svm"], ["train-nn", "--hidden", "16"]]
XOR = "label,x,y\neven,0,0\nodd,0,1\nodd,1,0\neven,1,1\n"
COPIES = {
    "exact": lambda text, copy: text,
    "near": lambda text, copy: (
        f"{text.upper() if copy else text} ticket{copy}{text[:4]}{text[-4:]}"
    ),
}
each_trainer = pytest.mark.parametrize("trainer", TRAINERS, ids=lambda words: words[0])


def partly_random(count):
    """40% of the labels are drawn at random, so no model can be right on more than 80%."""
    post, random = Post(), np.random.default_rng(0)
    kinds = random.choice(["ham", "spam"], count)
    labels = np.where(random.random(count) < 0.4, random.choice(["ham", "spam"], count), kinds)
    texts = [" ".join(post.text(kind).split()[:20]) for kind in kinds]
    return [{"ham": "a", "spam": "b"}[label] for label in labels], texts


@pytest.mark.slow
@each_trainer
@pytest.mark.parametrize("copies", COPIES)
def test_copies_do_not_flatter_the_held_out_accuracy(dgm, trainer, copies):
    labels, texts = partly_random(400)
    tripled = [COPIES[copies](text, copy) for copy in range(3) for text in texts]
    dgm("tokenize", stdin=tsv(labels * 3, tripled))
    refused = dgm(*trainer, "--min-accuracy", 0.85, code=1).stderr
    assert 50 < float(re.search(r"accuracy is ([\d.]+)%", refused)[1]) < 80
    if trainer == ["train-svm"]:
        dgm(*trainer)
        (found,) = dgm.json("evaluate", "--cv", 5)
        assert found["accuracy"] < 0.8
        assert found["in_training"] == 0


def test_nor_do_short_texts_that_differ_in_a_serial_number(dgm):
    labels, texts = partly_random(300)
    short = [f"{' '.join(text.split()[:4])} no{n}" for n, text in enumerate(texts * 3)]
    dgm("tokenize", stdin=tsv(labels * 3, short))
    dgm("train-svm")
    assert dgm.json("inspect")[0]["held_out_accuracy"] < 0.75


def test_nor_do_copied_rows_of_a_table(dgm):
    labels, rows = drawn_rows(["a", "b"], 100)
    shuffled = np.random.default_rng(0).permutation(labels).tolist()
    dgm("tokenize", "--table", stdin=sheet(shuffled * 3, rows * 3))
    dgm("train-svm", "--kernel", "rbf", "--gamma", 300)
    assert dgm.json("inspect")[0]["held_out_accuracy"] < 0.65


def test_rows_that_are_all_the_table_has_are_no_copies(dgm):
    dgm("tokenize", "--table", stdin=XOR + XOR.partition("\n")[2] * 24)
    assert "Held-out accuracy 100.00%" in dgm("train-svm", "--kernel", "rbf").stderr


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1), st.integers(2, 5))
def test_a_group_shares_a_fold_and_no_fold_takes_a_whole_class(documents, count):
    labels, groups = (np.unique(c, return_inverse=True)[1] for c in zip(*documents, strict=True))
    folds = stratified_folds(labels, groups, count, seed=0)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    for fold in set(folds) - {NEVER_HELD_OUT}:
        assert set(labels[folds != fold]) == set(labels)


@pytest.mark.parametrize("trainer", ["train-nn --hidden 8", "train-svm --kernel rbf"])
def test_calibration_on_a_handful_does_no_harm(dgm, trainer):
    dgm("tokenize", "--table", dgm.write("xor.csv", XOR))
    answers = []
    for choice in ("--no-calibrate", "--calibrate"):
        dgm(*trainer.split(), choice)
        answers.append(dgm.json("predict", "xor.csv"))
    assert [answer["label"] for answer in answers[1]] == ["even", "odd", "odd", "even"]
    for own, calibrated in zip(*answers, strict=True):
        assert calibrated["probability"] >= own["probability"] > 0.8


@pytest.fixture(scope="module")
def overlapping(dgm_in):
    dgm = dgm_in("overlapping")
    for name, seed in (("train.tsv", 0), ("test.tsv", 1)):
        labels, texts = drawn_texts(list("abcdef"), 1_500, seed)
        dgm.write(
            name, tsv(labels, [" ".join(text.split()[: 3 + n % 4]) for n, text in enumerate(texts)])
        )
    dgm("tokenize", "train.tsv")
    dgm.truth = np.array(labels)
    return dgm


@pytest.mark.slow
@each_trainer
def test_min_precision_is_kept_on_new_documents(overlapping, trainer):
    dgm = overlapping
    assert "the verdict is unsure" in dgm(*trainer, "--min-precision", "95%").stderr
    _, labels, _, verdicts = np.array(dgm("predict", "test.tsv").rows).T
    answered = verdicts != "unsure"
    precision = np.mean(verdicts[answered] == dgm.truth[answered])
    assert np.mean(labels == dgm.truth) < 0.92 < 0.95 <= precision < 0.99

    (found,) = dgm.json("evaluate", "test.tsv")
    assert found["min_probability"] == dgm.json("inspect")[0]["min_probability"]
    assert (found["coverage"], found["covered_accuracy"]) == (answered.mean(), precision)
    assert "unsure" not in dgm("predict", "test.tsv", "--min-probability", 0).stdout


def test_cross_validation_fits_that_threshold_anew_and_the_report_draws_it(overlapping):
    dgm = overlapping
    dgm("train-nb", "--min-precision", 0.95)
    (found,) = dgm.json("evaluate", "--cv", 5, "--report", "page.html")
    assert found["coverage"] < 0.95 <= found["covered_accuracy"]
    page = (dgm.folder / "page.html").read_text("utf-8")
    assert "Precision and coverage" in page
    assert "coverage at 95% precision" in page


def test_a_precision_that_every_answer_has_costs_no_coverage(overlapping):
    overlapping("train-nb", "--min-precision", 0.5)
    assert "unsure" not in overlapping("predict", stdin=lines(["", "unknown"])).stdout


@pytest.mark.parametrize(("precision", "why"), [(0.9999, "takes 16,423 different"), (1, "proves")])
def test_a_precision_out_of_reach_keeps_the_old_model(overlapping, precision, why):
    overlapping("train-nb")
    old = overlapping.model.read_bytes()
    assert why in overlapping("train-nb", "--min-precision", precision, code=1).stderr
    assert overlapping.model.read_bytes() == old
