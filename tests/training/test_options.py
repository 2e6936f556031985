"""The options that the trainers share."""

import re

import numpy as np
import pytest

from dgm_cli import train_nb
from tests.training.data import (
    drawn_texts,
    lines,
    printed_command,
    probability_matrix,
    score_matrix,
    tsv,
)

TRAINERS = [["train-nb"], ["train-svm"], ["train-nn", "--hidden", "8", "--epochs", "5"]]
LABELS, TEXTS = drawn_texts(["a", "b", "c"], 120)
NEW = lines(drawn_texts(["a", "b", "c"], 20, seed=1)[1])


@pytest.fixture(scope="module")
def text(dgm_in):
    dgm = dgm_in("text")
    dgm("tokenize", dgm.write("train.tsv", tsv(LABELS, TEXTS)))
    return dgm


@pytest.fixture(scope="module")
def noisy(dgm_in):
    """A tenth is junk. Words are repeated and labels partly wrong, so naive Bayes is too sure."""
    dgm = dgm_in("noisy")
    for name, seed in (("train.tsv", 0), ("test.tsv", 1)):
        labels, texts = drawn_texts(["good", "junk"], 1_500, seed)
        random = np.random.default_rng(seed)
        odds = [0.3 if label == "junk" else 0.03 for label in labels]
        labels = np.where(random.random(len(odds)) < odds, "junk", "good")
        dgm.write(name, tsv(labels, [f"{text} {text} {text}" for text in texts]))
    dgm("tokenize", "train.tsv")
    dgm.is_junk = labels == "junk"
    return dgm


def scores(dgm):
    return score_matrix(dgm.json("predict", stdin=NEW))


@pytest.mark.parametrize("trainer", TRAINERS, ids=lambda words: words[0])
def test_select_and_features_on_every_trainer(text, trainer):
    text(*trainer, "--select", 7)
    assert text.json("inspect")[0]["features"] == 7
    best = text("rank-features", "--top", 5)
    text(*trainer, "--features", text.write("best.tsv", best.raw))
    (facts,) = text.json("inspect")
    assert facts["features"] == 5
    assert set().union(*facts["strongest"].values()) <= {row[0] for row in best.rows}


@pytest.mark.parametrize("shape", ["--header", "--format=csv", "--format=jsonl", "--format=table"])
def test_a_feature_list_may_be_in_any_format_and_hold_any_word(dgm, shape):
    rows = 'a\t=x \\t \'tis feature\nb\t"q" a,b c\x85d é {"\n'
    dgm("tokenize", "--pretokenized", dgm.write("train.tsv", "label\ttext\n" + rows))
    dgm("train-nb", "--features", dgm.write("all.txt", dgm("rank-features", shape).raw))
    assert dgm.json("inspect")[0]["features"] == 10


def test_tuning_prints_the_winning_command_and_keeps_what_was_given(text):
    text("train-nb", "--kind", "multinomial", "--alpha", 1, "--ngrams", 1, "--calibrate")
    before = text.json("inspect")[0]["held_out_accuracy"]
    tuned = text("train-nb", "--kind", "multinomial", "--ngrams", 1, "--tune")
    assert int(re.search(r"Tried (\d+)", tuned.stderr)[1]) > 3
    assert text.json("inspect")[0]["held_out_accuracy"] >= before
    command, wanted = printed_command(tuned), scores(text)
    assert "--kind multinomial" in " ".join(command)
    assert "--ngrams 1" in " ".join(command)
    text(*command)
    assert scores(text) == pytest.approx(wanted)


@pytest.mark.parametrize("trainer", TRAINERS, ids=lambda words: words[0])
def test_tuning_stops_at_its_budget(text, trainer):
    assert "Tuning stopped" in text(*trainer, "--tune-time", "0.001s").stderr


@pytest.mark.parametrize(
    ("options", "rivals"),
    [({"kind": "bernoulli"}, [0.01, 1, 3]), ({"kind": "complement", "estimate": "map"}, [1.01, 4])],
)
def test_held_out_documents_choose_alpha_for_the_other_kinds(text, options, rivals):
    def accuracy(alpha):
        model = train_nb(text.store, text.model, alpha=alpha, min_accuracy=0, **options)
        return model.insight.held_out_accuracy

    fixed = list(map(accuracy, rivals))
    assert accuracy("auto") >= max(fixed) > min(fixed)


def test_another_seed_gives_another_network(text):
    text(*TRAINERS[2])
    first = scores(text)
    text(*TRAINERS[2], "--seed", 1)
    assert scores(text) != pytest.approx(first)


@pytest.mark.parametrize("trainer", TRAINERS, ids=lambda words: words[0])
def test_a_model_below_the_least_accuracy_does_not_replace_the_old_one(text, trainer):
    text("train-nb", "--kind", "bernoulli", "--min-accuracy", "60%")
    old = text.model.read_bytes()
    assert "accuracy" in text(*trainer, "--select", 1, "--min-accuracy", 0.99, code=1).stderr
    assert text.model.read_bytes() == old


@pytest.mark.parametrize(
    "trainer", ["train-nb --kind bernoulli", "train-svm --weighting tfidf", "train-nn --hidden 8"]
)
def test_balanced_classes_find_more_of_the_small_one(noisy, trainer):
    recalls = []
    for weight in ("none", "balanced"):
        noisy(*trainer.split(), "--class-weight", weight)
        called = np.array([row[1] == "junk" for row in noisy("predict", "test.tsv").rows])
        recalls.append(called[noisy.is_junk].mean())
    assert recalls[1] > recalls[0] + 0.05


def test_calibration_makes_probabilities_honest(noisy):
    overconfidence = []
    for choice in ("--no-calibrate", "--calibrate"):
        noisy("train-nb", "--kind", "multinomial", choice)
        chances = probability_matrix(noisy.json("predict", "test.tsv", "--top", 2))
        accuracy = np.mean(chances.argmax(axis=1) == noisy.is_junk)
        overconfidence.append(chances.max(axis=1).mean() - accuracy)
    assert abs(overconfidence[1]) < 0.05 < 0.15 < overconfidence[0]


def test_a_positive_label_makes_a_spam_model_that_keeps_its_false_positive_rate(noisy):
    caught = []
    for rate in (0.02, 0.2):
        noisy("train-nb", "--kind", "complement", "--positive", "JUNK", "--max-fp-rate", rate)
        rows = noisy("predict", "test.tsv").rows
        assert {row[1] for row in rows} <= {"good", "junk"}
        assert {row[3] for row in rows} <= {"spam", "ham", "unsure"}
        called = np.array([row[3] == "spam" for row in rows])
        assert called[~noisy.is_junk].mean() <= rate
        caught.append(called[noisy.is_junk].sum())
    assert caught[1] > caught[0]


def test_unlabelled_documents_are_skipped_and_counted(dgm):
    dgm("tokenize", dgm.write("half.csv", "label,text\na,one\n,two\nb,three\n,four\n"))
    assert "2 unlabelled" in dgm("train-svm").stderr
    assert dgm.json("inspect")[0]["classes"] == {"a": 1, "b": 1}


def test_a_network_that_is_cut_short_says_so(text):
    assert "before it converged" in text("train-nn", "--epochs", 1).stderr
