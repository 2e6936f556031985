"""`predict` and `evaluate` with a multi-label model."""

import numpy as np
import pytest
from sklearn import metrics

from tests.multi_label.tickets import LABELS, as_jsonl, predicted, tickets, truths_of

TEST = tickets(400, seed=1)
BOTH = "billing1 billing2 billing3 delivery1 delivery2 delivery3"


def test_the_fields(trained):
    both, none = trained.json("predict", "--top", 2, stdin=f"{BOTH}\nword1 word2 word3 word4\n")
    assert sorted(both["labels"]) == ["billing", "delivery"]
    assert both["labels"] == [both["label"], both["label_2"]]
    assert both["verdict"] == ",".join(both["labels"])
    assert both["probability"] >= both["probability_2"] > 0.9
    assert (none["verdict"], none["labels"], none["label"] in LABELS) == ("", [], True)
    assert trained("predict", stdin="word1 word2 word3 word4").rows[0][3] == ""


def test_only_keeps_the_documents_that_have_a_label(trained):
    given = predicted(trained, "test.jsonl")[2][:, [1, 3]].any(axis=1)
    options = "--only", "Billing", "--only", "praise"
    ids = trained("predict", "test.jsonl", "--ids", *options).stdout.split()
    assert ids == [f"test.jsonl:{number + 1}" for number in np.flatnonzero(given)]
    assert len(trained.json("predict", "test.jsonl", "--keep-columns", *options)) == given.sum()
    trained("predict", "test.jsonl", "--only", "unsure", code=2)


def test_min_probability_is_the_threshold(trained):
    _, probabilities, given = predicted(trained, "test.jsonl", "--min-probability", 0.05)
    assert (given == (probabilities >= 0.05)).all()


@pytest.mark.parametrize("trainer", ["train-svm", "train-nb", "train-nn"])
def test_every_label_that_applies_is_explained(stocked, trainer):
    stocked(trainer)
    (record,) = stocked.json("predict", "--explain", stdin=BOTH)
    total = sum(record["explanation"].values()) + record["bias"]
    assert total == pytest.approx(record["scores"][record["label"]], abs=1e-4)
    assert list(record["explanations"]) == record["labels"]
    for label, words in record["explanations"].items():
        assert max(words, key=words.get).startswith(label)
    assert stocked("predict", "--explain", stdin=BOTH).rows[0][4].count("(bias)") == 2


def test_the_figures_are_scikit_learns(trained):
    _, probabilities, given = predicted(trained, "test.jsonl")
    truths, (facts,) = truths_of(TEST), trained.json("evaluate", "test.jsonl")
    ranked = np.take_along_axis(truths, np.argsort(-probabilities), axis=1)
    expected = {
        "documents": 400,
        "micro_f1": metrics.f1_score(truths, given, average="micro"),
        "macro_f1": metrics.f1_score(truths, given, average="macro"),
        "micro_precision": metrics.precision_score(truths, given, average="micro"),
        "micro_recall": metrics.recall_score(truths, given, average="micro"),
        "accuracy": metrics.accuracy_score(truths, given),
        "log_loss": len(LABELS) * metrics.log_loss(truths.ravel(), probabilities.ravel()),
        "precision_at_1": ranked[:, 0].mean(),
        "precision_at_3": ranked[:, :3].mean(),
        "recall_at_3": ranked[:, :3].sum() / truths.sum(),
        "recall_at_5": 1,
    }
    assert {name: facts[name] for name in expected} == pytest.approx(expected, rel=1e-6)
    by_label = np.transpose([list(facts["classes"][label].values()) for label in LABELS])
    assert by_label == pytest.approx(
        np.array(metrics.precision_recall_fscore_support(truths, given))
    )


def test_a_label_that_the_model_never_learned_counts_as_missed(trained):
    trained.write("new.jsonl", as_jsonl([(BOTH, ["BILLING", "delivery", "legal"])]))
    result = trained("evaluate", "new.jsonl", "--errors", "--format", "jsonl")
    (facts,) = result.records
    assert (facts["micro_recall"], facts["untrained"]) == (pytest.approx(2 / 3), 1)
    assert facts["errors"][0]["label"] == "billing,delivery,legal"
    assert "never learned 'legal'" in result.stderr
    assert (
        "missed legal" in trained("evaluate", "new.jsonl", "--errors", "--format", "table").stdout
    )
    trained("evaluate", "new.jsonl", "--min-accuracy", 0.5, code=1)


def test_documents_without_any_label_can_be_tested(trained):
    trained.write("none.jsonl", as_jsonl([("word1 word2 word3", [])]))
    (facts,) = trained.json("evaluate", "none.jsonl", "--report", "none.html")
    assert (facts["accuracy"], facts["micro_recall"], facts["macro_f1"]) == (1, None, None)


def test_cross_validation_foretells_new_documents_and_writes_its_report(trained):
    (tested,) = trained.json("evaluate", "test.jsonl")
    (folded,) = trained.json("evaluate", "--cv", 4, "--report", "page.html")
    assert folded["documents"] == 600
    assert folded["micro_f1"] == pytest.approx(tested["micro_f1"], abs=0.03)
    page = (trained.folder / "page.html").read_text()
    assert f"{folded['micro_f1']:.2%}" in page
    assert page.count("<svg") == 2
    assert all(label in page for label in LABELS)


def test_shuffled_labels_score_no_better_than_giving_every_label(dgm):
    rows = tickets(400)
    shuffled = [(text, labels) for (text, _), (_, labels) in zip(rows, rows[::-1], strict=True)]
    dgm("tokenize", dgm.write("a.jsonl", as_jsonl(shuffled)), "--multi-label")
    dgm("train-svm", "--select", 50)
    assert dgm.json("evaluate", "--cv", 3)[0]["micro_f1"] < 0.55


def test_the_model_remembers_the_separator(dgm, samples):
    dgm("tokenize", samples / "tickets" / "train.csv", "--label-separator", ";")
    dgm("train-svm")
    (facts,) = dgm.json("evaluate", samples / "tickets" / "train.csv")
    assert (facts["documents"], list(facts["classes"])) == (48, list(LABELS[:3]))


def test_filter_and_sort_refuse_such_a_model(trained, samples):
    for name in ("cur", "new", "tmp"):
        (trained.folder / "Maildir" / name).mkdir(parents=True)
    mail = next((samples / "mail" / "ham" / "cur").iterdir()).read_bytes()
    assert "several labels" in trained("sort", "Maildir", code=2).stderr
    failure = trained("filter", stdin=mail, code=None)
    assert failure.code != 0
    assert "several labels" in failure.stderr
    assert trained.json("status", code=None)
