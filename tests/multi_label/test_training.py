import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss, precision_score
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, MultinomialNB
from sklearn.svm import LinearSVC

from tests.multi_label.tickets import LABELS, as_jsonl, predicted, tickets, truths_of

TRAIN, TEST = tickets(600), tickets(400, seed=1)
TRAINERS = ("train-svm", "train-nb", "train-nn")


def matrices(vectorizer):
    texts, test_texts = ([text for text, _ in rows] for rows in (TRAIN, TEST))
    return vectorizer.fit_transform(texts).toarray(), vectorizer.transform(test_texts).toarray()


@pytest.mark.parametrize(
    ("kind", "oracle", "most"),
    [
        ("multinomial", MultinomialNB(alpha=0.5), None),
        ("bernoulli", BernoulliNB(alpha=0.5), None),
        ("categorical", CategoricalNB(alpha=0.5, min_categories=3), 2),
    ],
)
def test_naive_bayes_is_scikit_learns_for_each_label(stocked, kind, oracle, most):
    stocked("train-nb", "--kind", kind, "--alpha", 0.5)
    rows, test_rows = (each.clip(0, most) for each in matrices(CountVectorizer()))
    expected = [oracle.fit(rows, y).predict_proba(test_rows)[:, 1] for y in truths_of(TRAIN).T]
    _, probabilities, given = predicted(stocked, "test.jsonl")
    assert probabilities == pytest.approx(np.transpose(expected), abs=1e-8)
    assert (given == (probabilities >= 0.5)).all()


def test_the_background_prior_is_a_share_of_each_words_total(stocked):
    stocked("train-nb", "--kind", "background", "--alpha", 0.2)
    rows, test_rows = matrices(CountVectorizer())
    oracle = MultinomialNB(alpha=0.2 * rows.sum(axis=0))
    expected = [oracle.fit(rows, y).predict_proba(test_rows)[:, 1] for y in truths_of(TRAIN).T]
    assert predicted(stocked, "test.jsonl")[1] == pytest.approx(np.transpose(expected), abs=1e-8)


@pytest.mark.parametrize(
    ("loss", "oracle"),
    [("squared-hinge", LinearSVC()), ("logistic", LogisticRegression(solver="liblinear"))],
)
def test_linear_models_are_liblinears_for_each_label(stocked, loss, oracle):
    stocked("train-svm", "--weighting", "tfidf", "--loss", loss, "-C", 1, "--no-calibrate")
    rows, test_rows = matrices(TfidfVectorizer(sublinear_tf=True))
    expected = [oracle.fit(rows, y).decision_function(test_rows) for y in truths_of(TRAIN).T]
    assert predicted(stocked, "test.jsonl")[0] == pytest.approx(np.transpose(expected), abs=0.05)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_each_trainer_learns_and_its_probabilities_mean_what_they_say(stocked, trainer):
    assert stocked(trainer, "-q").stderr == ""
    _, probabilities, given = predicted(stocked, "test.jsonl")
    truths, (facts,) = truths_of(TEST), stocked.json("inspect")
    f1 = f1_score(truths, given, average="micro")
    assert f1 > 0.9
    assert facts["held_out_micro_f1"] == pytest.approx(f1, abs=0.05)
    assert (given == (probabilities >= facts["min_probability"])).all()
    assert probabilities.sum() == pytest.approx(truths.sum(), rel=0.07)
    assert log_loss(truths.ravel(), probabilities.ravel()) < 0.13
    assert given[~truths.any(axis=1)].mean() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("trainer", TRAINERS)
def test_the_printed_command_trains_the_same_model(stocked, trainer):
    stocked(trainer)
    _, *command = stocked.json("inspect")[0]["recipe"].split()
    stocked(*command, "-m", "again.joblib")
    ours, again = (
        predicted(stocked, "test.jsonl"),
        predicted(stocked, "test.jsonl", "-m", "again.joblib"),
    )
    assert ours[1] == pytest.approx(again[1])


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("copies", [1, 6])
def test_a_handful_of_documents_gives_a_model_that_knows_them(dgm, trainer, copies):
    rows = [("parcel late", ["a"]), ("card charged", ["b"]), ("hello there", [])]
    rows += [("parcel late card charged", ["a", "b"])]
    dgm("tokenize", dgm.write("a.jsonl", as_jsonl(rows * copies)), "--multi-label")
    dgm(trainer)
    assert [sorted(each["labels"]) for each in dgm.json("predict", "a.jsonl")] == [
        labels for _, labels in rows * copies
    ]


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_label_that_every_document_has_and_one_that_only_one_has(dgm, trainer):
    rows = [(text, [*labels, "all"]) for text, labels in tickets(150)] + [("odd", ["all", "lone"])]
    dgm("tokenize", dgm.write("a.jsonl", as_jsonl(rows)), "--multi-label")
    assert dgm(trainer, "-q").stderr == ""
    assert all("all" in each["labels"] for each in dgm.json("predict", "a.jsonl"))
    assert dgm("rank-features", "-q").stderr == ""


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_table(dgm, trainer):
    points = np.random.default_rng(0).uniform(-1, 1, (300, 3)).round(3)
    cells = [";".join(["east"] * int(x > 0) + ["north"] * int(y > 0)) or "[]" for x, y, _ in points]
    lines = [f"{x},{y},{z},{cell}\n" for (x, y, z), cell in zip(points, cells, strict=True)]
    dgm.write("a.csv", "x,y,noise,label\n" + "".join(lines))
    dgm("tokenize", "a.csv", "--table", "--label-separator", ";")
    dgm(trainer, "--select", 2)
    assert dgm.json("evaluate", "a.csv")[0]["micro_f1"] > 0.9
    *best, last = [(row[0], row[2]) for row in dgm("rank-features").rows]
    assert (sorted(best), last[0]) == ([("x", "east"), ("y", "north")], "noise")


def test_min_precision_holds_on_new_documents(stocked):
    stocked("train-nb")
    truths, usual = truths_of(TEST), predicted(stocked, "test.jsonl")[2]
    stocked("train-nb", "--min-precision", 0.97)
    given = predicted(stocked, "test.jsonl")[2]
    assert precision_score(truths, given, average="micro") >= 0.96
    assert 0 < given.sum() < usual.sum()
    before = stocked.model.read_bytes()
    assert "can be promised" in stocked("train-nb", "--min-precision", 1, code=1).stderr
    assert stocked.model.read_bytes() == before


def test_tuning_loses_nothing(stocked):
    stocked("train-nb", "--kind", "multinomial", "--alpha", 30, "--calibrate")
    before = stocked.json("inspect")[0]["held_out_micro_f1"]
    stocked("train-nb", "--kind", "multinomial", "--calibrate", "--tune")
    assert stocked.json("inspect")[0]["held_out_micro_f1"] > before


def test_the_guard_keeps_the_old_model_when_labels_are_shuffled(stocked):
    stocked("train-svm")
    stocked("train-svm", "--guard", "--seed", 1)
    before = stocked.model.read_bytes()
    shuffled = [(text, labels) for (text, _), (_, labels) in zip(TRAIN, TRAIN[::-1], strict=True)]
    stocked("tokenize", stocked.write("train.jsonl", as_jsonl(shuffled)))
    assert "micro F1 fell" in stocked("train-svm", "--guard", code=1).stderr
    assert stocked.model.read_bytes() == before


def test_a_base_adds_its_documents(stocked):
    stocked("tokenize", "test.jsonl", "--multi-label", "-s", "mine")
    assert "1,000 documents" in stocked("train-nb", "-s", "mine", "--base", "dgm-store").stderr


@pytest.mark.parametrize(
    "command",
    [
        "train-svm --kernel rbf",
        "train-svm --hard-margin",
        "train-nb --kind complement",
        "train-nb --estimate mle",
        "train-nn --class-weight balanced",
        "train-nn --positive billing",
    ],
)
def test_options_that_need_one_label_are_refused(trained, command):
    failure = trained(*command.split(), code=2)
    assert command.split()[1] in failure.stderr
    assert "multi-label" in failure.stderr


@pytest.mark.slow
def test_features_are_ranked_by_their_information_summed_over_the_labels(trained):
    vectorizer = CountVectorizer(binary=True)
    rows, _ = matrices(vectorizer)
    bits = [mutual_info_classif(rows, y, discrete_features=True) for y in truths_of(TRAIN).T]
    bits, words = np.array(bits) / np.log(2), vectorizer.get_feature_names_out()
    ranked = trained.json("rank-features", "--top", 0)
    assert {r["feature"]: r["score"] for r in ranked} == pytest.approx(
        dict(zip(words, bits.sum(axis=0), strict=True))
    )
    assert {r["feature"]: r["documents"] for r in ranked} == dict(
        zip(words, rows.sum(axis=0), strict=True)
    )
    assert all(each["feature"].startswith(each["label"]) for each in ranked[:30])
    assert trained.json("rank-features", "--by", "chi2")[0]["feature"].startswith(LABELS)
    (best,) = trained.json("rank-features", "--label", "praise", "--top", 1)
    assert best["score"] == pytest.approx(bits[LABELS.index("praise")].max())
