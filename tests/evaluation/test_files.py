import csv
import io
import os

import numpy as np
import pytest
from sklearn import metrics

from tests.evaluation.texts import ANIMALS, MAIL, noisy_rows, train_on, tsv

ROWS = noisy_rows(ANIMALS, 300, seed=2)
TRUTHS = [label for label, _ in ROWS]


def test_figures_are_scikit_learns_on_what_predict_says(animals):
    (found,) = animals.json("evaluate", "test.tsv", "--min-probability", "0.8")
    answers = animals("predict", "test.tsv", "--top", "3").rows
    predicted = [row[1] for row in answers]
    chances = [dict([row[1:3], row[4:6], row[6:8]]) for row in answers]
    probabilities = np.array([[row[label] for label in ANIMALS] for row in chances], float)

    assert 0.6 < found["accuracy"] < 0.95
    assert found["accuracy_low"] < found["accuracy"] < found["accuracy_high"]
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(TRUTHS, predicted))
    assert found["macro_f1"] == pytest.approx(metrics.f1_score(TRUTHS, predicted, average="macro"))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(TRUTHS, probabilities))
    report = metrics.classification_report(TRUTHS, predicted, output_dict=True)
    for label in ANIMALS:
        assert list(found["classes"][label].values()) == pytest.approx(list(report[label].values()))
    matrix = [list(row.values()) for row in found["confusion"].values()]
    assert matrix == metrics.confusion_matrix(TRUTHS, predicted).tolist()

    confidences, is_right = probabilities.max(axis=1), np.equal(TRUTHS, predicted)
    gaps, _ = np.histogram(confidences, 10, (0, 1), weights=confidences - is_right)
    assert found["calibration_error"] == pytest.approx(np.abs(gaps).sum() / 300)
    assert found["coverage"] == pytest.approx(np.mean(confidences >= 0.8))
    assert found["covered_accuracy"] == pytest.approx(is_right[confidences >= 0.8].mean())


def test_spam_figures_go_by_the_verdicts_of_predict(spam):
    (found,) = spam.json("evaluate", "test.tsv")
    answers = spam.json("predict", "test.tsv")
    truths = [label for label, _ in noisy_rows(MAIL, 300, seed=2)]
    pairs = [(truth, answer["verdict"]) for truth, answer in zip(truths, answers, strict=True)]
    assert 0 < found["false_positives"] == pairs.count(("ham", "spam"))
    assert found["false_positives"] < found["confusion"]["ham"]["spam"]
    assert found["false_positive_rate"] == pairs.count(("ham", "spam")) / 150
    assert found["spam_recall"] == pairs.count(("spam", "spam")) / 150
    assert 0 < found["unsure_ham"] == pairs.count(("ham", "unsure"))
    assert 0 < found["unsure_spam"] == pairs.count(("spam", "unsure"))
    area = metrics.roc_auc_score(truths, [answer["scores"]["spam"] for answer in answers])
    assert (found["roc_auc"], found["one_minus_roca"]) == pytest.approx((area, 1 - area))


def test_spam_may_be_the_label_that_sorts_first(dgm):
    train_on(dgm, noisy_rows(("junk", "mail"), 200, seed=1), "--positive", "junk")
    rows = noisy_rows(("junk", "mail"), 61, seed=2)
    (found,) = dgm.json("evaluate", stdin=tsv(rows))
    assert (found["spam_documents"], found["ham_documents"]) == (31, 30)
    assert found["one_minus_roca"] < 0.25


def test_tsv_is_names_and_values_and_a_good_run_is_silent(animals):
    result = animals("evaluate", "test.tsv")
    found = dict(result.rows)
    assert (found["documents"], found["in_training"], result.stderr) == ("300", "0", "")
    assert found["classes.owl.support"] == "100"
    assert sum(int(found[f"confusion.owl.{label}"]) for label in ANIMALS) == 100


def test_errors_are_the_most_confident_mistakes(animals):
    answers = zip(ROWS, animals.json("predict", "test.tsv"), strict=True)
    expected = [
        {"id": a["id"], "label": label, "predicted": a["label"]}
        | {"probability": pytest.approx(a["probability"]), "text": text}
        for (label, text), a in sorted(answers, key=lambda pair: -pair[1]["probability"])
        if a["label"] != label
    ]
    assert animals.json("evaluate", "test.tsv", "--errors")[0]["errors"] == expected[:20]
    assert animals.json("evaluate", "test.tsv", "--errors", "--top", "0")[0]["errors"] == expected

    sheet = animals("evaluate", "test.tsv", "--top", "2", "--format", "csv").stdout
    header, *rows = csv.reader(io.StringIO(sheet))
    assert header == ["name", "value", "label", "predicted", "probability", "text"]
    assert {len(row) for row in rows} == {6}
    assert [row[1] for row in rows if row[0] == "error"] == [each["id"] for each in expected[:2]]


def test_several_sources_and_workers_give_the_figures_of_one(animals):
    strays = [("Fox", "far away"), ("elk", "further"), ("fox", "gone")]
    animals.write("whole.tsv", tsv([*strays[:2], *ROWS, *strays[:0:-1]]))
    animals.write("first.tsv", tsv([*strays[:2], *ROWS[:100]]))
    animals.write("second.tsv", tsv([*ROWS[100:], *strays[:0:-1]]))
    (whole,) = animals.json("evaluate", "whole.tsv")
    assert animals.json("evaluate", "first.tsv", "second.tsv") == [whole]
    assert [whole["classes"][label]["support"] for label in ("Fox", "elk")] == [2, 2]

    # Four thousand files count as enough to start workers for.
    for number, (label, text) in enumerate(ROWS * 14):
        animals.write(f"many/{label}/{number}.txt", text)
    (many,) = animals.json("evaluate", "many", "--errors", "--jobs", "2", fresh=True)
    assert (many["documents"], many["correct"]) == (4_200, 14 * whole["correct"])
    assert many["log_loss"] == pytest.approx(whole["log_loss"])
    assert len({error["text"] for error in many["errors"][:14]}) == 1


def test_min_accuracy_fails_after_printing(animals):
    (found,) = animals.json("evaluate", "test.tsv")
    animals("evaluate", "test.tsv", "--min-accuracy", repr(found["accuracy"]))
    result = animals("evaluate", "test.tsv", "--min-accuracy", "99%", code=1)
    assert dict(result.rows)["correct"] == str(found["correct"])
    assert "below --min-accuracy 99%" in result.stderr


def test_a_closed_pipe_does_not_hide_a_failed_check(animals):
    reading, writing = os.pipe()
    os.close(reading)
    with animals.start("evaluate", "test.tsv", "--min-accuracy", "1", stdout=writing) as process:
        os.close(writing)
        assert b"below --min-accuracy" in process.stderr.read()
    assert process.returncode == 1


def test_training_documents_are_noticed_under_any_name_and_label(animals):
    seen = [("owl", text) for _, text in noisy_rows(ANIMALS, 7, seed=1)]
    result = animals("evaluate", "-q", stdin=tsv([*seen, *ROWS[:5]]))
    assert dict(result.rows)["in_training"] == "7"
    assert "holds 7 of the 12 test documents" in result.stderr


def test_a_model_is_evaluated_without_a_usable_store(animals, dgm):
    arguments = ("evaluate", "--model", animals.model, animals.folder / "train.tsv")
    assert dgm.json(*arguments)[0]["in_training"] is None
    for part in animals.store.iterdir():
        dgm.write(f"dgm-store/{part.name}", "damaged")
    result = dgm(*arguments)
    assert (dict(result.rows)["in_training"], result.stderr) == ("", "")


def test_labels_match_in_any_case(animals):
    shouted = tsv((label.upper(), text) for label, text in ROWS)
    assert animals.json("evaluate", stdin=shouted) == animals.json("evaluate", "test.tsv")


def test_an_untrained_label_counts_as_wrong(animals):
    (plain,) = animals.json("evaluate", "test.tsv")
    result = animals("evaluate", "--format", "jsonl", stdin=tsv([*ROWS, *[("fox", "red")] * 20]))
    (found,) = result.records
    assert "never learned 'fox': 20 documents counted as wrong" in result.stderr
    assert (found["accuracy"], found["untrained"]) == (plain["correct"] / 320, 20)
    assert found["log_loss"] == pytest.approx(plain["log_loss"])
    assert found["classes"]["fox"] == {"precision": None, "recall": 0, "f1": 0, "support": 20}


def test_untrained_labels_are_neither_ham_nor_spam(spam):
    (found,) = spam.json("evaluate", stdin=tsv([("0", "one text"), ("1", "another")]))
    assert (found["accuracy"], found["ham_documents"], found["spam_documents"]) == (0, 0, 0)
    assert found["log_loss"] is found["spam_recall"] is found["one_minus_roca"] is None


def test_unlabelled_rows_are_skipped_and_counted(animals):
    result = animals("evaluate", stdin=tsv([*ROWS[:9], ("", "who knows"), (" ", "not me")]))
    found = dict(result.rows)
    assert (found["documents"], found["skipped"]) == ("9", "2")
    assert "skipped 2 documents with no label" in result.stderr


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("text\nsome words\nmore words\n", "label"),
        ("label\ttext\n\tsome words\n", "has a label"),
        ("label\ttext\n", "no document to test on"),
        ("", "no document to test on"),
    ],
)
def test_a_file_without_labels_gives_no_figure(animals, content, complaint):
    result = animals("evaluate", animals.write("bare.tsv", content).name, code=65)
    assert complaint in result.stderr.splitlines()[-1]
    assert not result.stdout


def test_one_class_gives_the_figures_that_it_can(spam):
    ham = tsv(row for row in noisy_rows(MAIL, 40, seed=2) if row[0] == "ham")
    result = spam("evaluate", "--format", "jsonl", "--min-probability", "1", stdin=ham)
    (found,) = result.records
    assert "only 'ham' was tested" in result.stderr
    assert found["false_positive_rate"] == found["false_positives"] / 20
    assert found["roc_auc"] is found["spam_recall"] is found["covered_accuracy"] is None


def test_infinite_scores_give_finite_figures(dgm):
    train_on(dgm, [("a", "red red"), ("b", "blue")], "--estimate", "mle")
    rows = [("a", "red"), ("a", "blue"), ("b", "blue"), ("b", "red blue")]
    result = dgm("evaluate", "--errors", stdin=tsv(rows))
    values = np.array([row[1] for row in result.rows if row[0] != "error"], float)
    assert np.isfinite(values).all()
    assert "Warning" not in result.stderr


def test_mail_folders_and_tables(dgm, samples):
    folders = [f"{label}={samples / 'mail' / label}" for label in MAIL]
    dgm("tokenize", *folders)
    dgm("train-nb")
    (found,) = dgm.json("evaluate", *folders)
    assert found["in_training"] == found["documents"] == dgm.json("store", "info")[0]["documents"]

    sheet = samples / "accounts" / "train.csv"
    dgm("tokenize", "--store", "table", "--table", sheet)
    dgm("train-nb", "--store", "table")
    for how in ([sheet], ["--cv", "3"]):
        (found,) = dgm.json("evaluate", "--store", "table", *how, "--errors")
        assert found["documents"] == 200
        assert "=" in found["errors"][0]["text"]
    result = dgm("evaluate", "--cv", "3", "--store", "table", "--model", dgm.model, code=65)
    assert "holds a table, and the model was trained on text" in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "evaluate test.tsv --format jsonl",
        "evaluate test.tsv --format table",
        "compare --format jsonl",
        "lm-next --format jsonl",
        "lm-score test.tsv --format jsonl",
        "predict test.tsv --ids",
    ],
)
def test_a_header_that_cannot_be_printed_warns(animals, command):
    plain, result = animals(*command.split(), "-q"), animals(*command.split(), "-q", "--header")
    assert result.stderr.count("warning: --header has no effect") == 1
    assert "--header" not in plain.stderr
    assert result.stdout == plain.stdout


@pytest.mark.parametrize("shape", ["tsv", "csv"])
def test_a_header_that_is_printed_does_not_warn(animals, shape):
    result = animals("evaluate", "test.tsv", "--header", "--format", shape)
    assert result.stdout.startswith("name")
    assert "--header" not in result.stderr
