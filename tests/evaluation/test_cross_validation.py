import random
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from dgm_cli.evaluation.evaluate import evaluate
from dgm_cli.features import training_set
from dgm_cli.model.model import SpamThresholds, load_model, save_model
from dgm_cli.solvers.calibration import Calibration
from tests.evaluation.texts import ANIMALS, MAIL, noisy_rows, train_on, tsv, word


def test_leaving_one_out_is_scikit_learns(dgm):
    rows = noisy_rows(ANIMALS, 45, seed=3, signal=0.5)
    train_on(dgm, rows)
    (found,) = dgm.json("evaluate", "--cv", "45", "--errors", "--top", "0")

    labels, texts = map(np.array, zip(*rows, strict=True))
    peer = make_pipeline(CountVectorizer(), MultinomialNB())
    chances = cross_val_predict(peer, texts, labels, cv=LeaveOneOut(), method="predict_proba")
    wrong = np.flatnonzero(np.array(ANIMALS)[chances.argmax(axis=1)] != labels)
    assert 0 < len(wrong) == 45 - found["correct"]
    assert found["log_loss"] == pytest.approx(metrics.log_loss(labels, chances), rel=1e-4)
    listed = {(error["id"], error["label"], error["text"]) for error in found["errors"]}
    assert listed == {(f"train.tsv:{row + 2}", *rows[row]) for row in wrong}


@pytest.mark.parametrize("trainer", ["train-nb", "train-svm"])
def test_shuffled_labels_score_chance_even_with_selection(dgm, trainer):
    rng = random.Random(0)
    labels = rng.sample(["a", "b"] * 150, 300)
    texts = (" ".join(word(rng.randrange(2_000)) for _ in range(60)) for _ in labels)
    dgm("tokenize", dgm.write("noise.tsv", tsv(zip(labels, texts, strict=True))))
    dgm(trainer, "--select", "150", "--ngrams", "1", "--no-char-ngrams")
    (found,) = dgm.json("evaluate", "--cv", "5")
    assert found["accuracy"] == pytest.approx(0.5, abs=0.09)  # three standard errors
    assert found["log_loss"] > 0.67

    # The same features, chosen once from every document, would have fooled it.
    dgm.write("chosen.tsv", dgm("rank-features", "--top", "150").stdout)
    dgm(trainer, "--features", "chosen.tsv", "--ngrams", "1", "--no-char-ngrams")
    assert dgm.json("evaluate", "--cv", "5")[0]["accuracy"] > 0.75


def test_the_models_own_calibration_and_thresholds_are_not_used(spam, tmp_path):
    model = load_model(spam.model)
    spoilt = replace(
        model, calibration=Calibration(1e-3, (9.0, 0.0)), verdicts=SpamThresholds(-9, -9)
    )
    save_model(spoilt, tmp_path / "spoilt.joblib")
    result = spam("evaluate", "--cv", "4", "--model", tmp_path / "spoilt.joblib")
    assert result.stdout == spam("evaluate", "--cv", "4").stdout
    assert "spam thresholds came from the other folds" in result.stderr
    found = dict(result.rows)
    assert 0 < float(found["false_positive_rate"]) < 0.12
    assert float(found["calibration_error"]) < 0.08


def test_a_fold_does_not_set_its_own_threshold(dgm):
    # A threshold set on all the scores would lie above this mail's, and pass it.
    rows = noisy_rows(MAIL, 80, seed=1, signal=0.9)
    train_on(dgm, [*rows, ("ham", " ".join(map(word, range(20, 40))))], "--max-fp-rate", "0.1")
    assert dgm.json("evaluate", "--cv", "4")[0]["false_positives"] >= 1


def test_the_seed_cuts_the_folds_and_jobs_change_nothing(animals):
    first = animals("evaluate", "--cv", "3", "--errors", "--jobs", "1").stdout
    assert animals("evaluate", "--cv", "3", "--errors", "--jobs", "2").stdout == first
    assert animals("evaluate", "--cv", "3", "--errors", "--seed", "1").stdout != first


def test_a_store_too_large_for_memory_gives_the_same_figures(animals, monkeypatch):
    in_memory = evaluate(animals.model, animals.store, 3)
    monkeypatch.setattr(training_set, "_MOST_IN_MEMORY", 0)
    assert evaluate(animals.model, animals.store, 3).facts() == in_memory.facts()


def test_small_classes(dgm):
    rare = [("elk", "antlers"), ("elk", "big antlers"), ("fox", "red"), ("", "no label")]
    train_on(dgm, [*rare, *noisy_rows(ANIMALS, 30, seed=1)], "--calibrate")
    result = dgm("evaluate", "--cv", "5", "--errors", "--format", "jsonl")
    (found,) = result.records
    assert (found["documents"], found["skipped"]) == (32, 2)
    assert found["classes"]["elk"]["support"] == 2
    assert "tested in only some folds: elk." in result.stderr
    assert "only one document could not be held out (fox)" in result.stderr
    assert f"{found['correct'] / 33:.2%}" in result.stderr
    lines = (dgm.folder / "train.tsv").read_text().splitlines()
    assert found["errors"]
    for error in found["errors"]:
        assert lines[int(error["id"].split(":")[1]) - 1] == f"{error['label']}\t{error['text']}"


def test_too_few_documents_for_the_folds(dgm):
    train_on(dgm, [("a", "red"), ("b", "blue")])
    assert "none can be held out" in dgm("evaluate", "--cv", "2", code=65).stderr
    train_on(dgm, [("a", "rose"), ("b", "sky")])
    assert "at most 4" in dgm("evaluate", "--cv", "5", code=2).stderr
    assert dgm.json("evaluate", "--cv", "4")[0]["documents"] == 4
    dgm("evaluate", "--cv", "1", code=2)


@pytest.mark.parametrize("trainer", ["train-nb", "train-svm", "train-svm --kernel rbf", "train-nn"])
def test_a_fold_may_have_no_feature_left(dgm, trainer):
    dgm("tokenize", stdin=tsv([("ham", "red a"), ("ham", "red b"), ("spam", "sky"), ("spam", "x")]))
    dgm(*trainer.split(), "--min-documents", "2", "--no-char-ngrams", "--no-punctuation")
    result = dgm("evaluate", "--cv", "2")
    assert dict(result.rows)["accuracy"] == "0.5"
    assert "nan" not in result.stdout
    assert "Warning" not in result.stderr


def test_copies_across_folds_are_counted(dgm):
    rows = noisy_rows(ANIMALS, 12, seed=1)
    train_on(dgm, [*rows, rows[0], rows[0], rows[4]])
    result = dgm("evaluate", "--cv", "15")
    assert dict(result.rows)["in_training"] == "5"
    assert "5 of the 15 documents had an exact copy" in result.stderr


def test_labels_that_changed_since_training(dgm):
    train_on(dgm, noisy_rows(MAIL, 40, seed=1), "--calibrate")
    dgm("train-nb", "--kind", "fisher", "--model", "fisher.joblib")
    dgm("tokenize", stdin=tsv(noisy_rows(["bills"], 10, seed=2)))
    result = dgm("evaluate", "--cv", "2", "--format", "jsonl")
    assert list(result.records[0]["classes"]) == ["bills", "ham", "spam"]
    assert "false_positives" not in result.records[0]
    assert "no longer as a spam model" in result.stderr
    refusal = dgm("evaluate", "--cv", "2", "--model", "fisher.joblib", code=65)
    assert "needs two labels" in refusal.stderr

    dgm("forget", "--label", "ham")
    (found,) = dgm.json("evaluate", "--cv", "2")
    assert (found["ham_documents"], found["spam_documents"]) == (10, 20)


def test_it_takes_a_store_and_no_files(animals, dgm):
    assert "not on files" in animals("evaluate", "--cv", "3", "test.tsv", code=2).stderr
    dgm("evaluate", "--cv", "3", "--model", animals.model, code=66)
