"""The named methods against scikit-learn and scipy, on the same counts."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import gammaln
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, MultinomialNB
from sklearn.preprocessing import MinMaxScaler, OrdinalEncoder
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from dgm_cli.analysis.analyse import analyse_texts
from dgm_cli.features.counter import FeatureCounter
from dgm_cli.model.model import load_model
from tests.training.data import (
    drawn_rows,
    drawn_texts,
    lines,
    printed_command,
    probability_matrix,
    score_matrix,
    sheet,
    tsv,
)

CLASSES = ["a", "b", "c"]
LABELS, TEXTS = drawn_texts(CLASSES, 150)
NEW = [*drawn_texts(CLASSES, 30, seed=1)[1], "unheard " + TEXTS[0], "unheard"]
ROW_LABELS, ROWS = drawn_rows(CLASSES, 150)
COUNTER = CountVectorizer().fit(TEXTS)
COUNTS, NEW_COUNTS = (COUNTER.transform(texts).toarray() for texts in (TEXTS, NEW))


@pytest.fixture(scope="module")
def text(dgm_in):
    dgm = dgm_in("text")
    dgm("tokenize", "--append", dgm.write("train.tsv", tsv(LABELS, TEXTS)))
    return dgm


@pytest.fixture(scope="module")
def table(dgm_in):
    dgm = dgm_in("table")
    dgm("tokenize", "--table", dgm.write("train.csv", sheet(ROW_LABELS, ROWS)))
    return dgm


def probabilities(dgm, *source):
    return probability_matrix(dgm.json("predict", *source, "--top", 3, stdin=lines(NEW)))


@pytest.mark.parametrize(
    ("options", "oracle", "cap"),
    [
        ("--kind multinomial --alpha 0.3", MultinomialNB(alpha=0.3), None),
        ("--kind multinomial --weighting binary", MultinomialNB(), 1),
        ("--kind bernoulli --alpha 0.3", BernoulliNB(alpha=0.3), None),
        ("--kind bernoulli --class-weight balanced", BernoulliNB(fit_prior=False), None),
        ("--kind complement --alpha 0.3", ComplementNB(alpha=0.3), None),
        ("--kind categorical --max-count 3", CategoricalNB(min_categories=4), 3),
    ],
)
def test_naive_bayes_on_words(text, options, oracle, cap):
    text("train-nb", *options.split())
    wanted = oracle.fit(COUNTS.clip(0, cap), LABELS).predict_proba(NEW_COUNTS.clip(0, cap))
    assert probabilities(text) == pytest.approx(wanted, abs=1e-9)


def test_word_pairs_and_rare_words(text):
    text("train-nb", "--kind", "multinomial", "--ngrams", 2, "--min-documents", 3)
    counter = CountVectorizer(ngram_range=(1, 2), min_df=3)
    oracle = MultinomialNB().fit(counter.fit_transform(TEXTS), LABELS)
    wanted = oracle.predict_proba(counter.transform(NEW))
    assert probabilities(text) == pytest.approx(wanted, abs=1e-9)


def test_selection_keeps_the_words_of_highest_mutual_information(text):
    text("train-nb", "--kind", "multinomial", "--select", 12)
    best = np.argsort([mutual_info_score(LABELS, column > 0) for column in COUNTS.T])[-12:]
    wanted = MultinomialNB().fit(COUNTS[:, best], LABELS).predict_proba(NEW_COUNTS[:, best])
    assert probabilities(text) == pytest.approx(wanted, abs=1e-9)


def test_a_fitted_alpha_maximises_the_evidence(text):
    totals = MultinomialNB().fit(COUNTS, LABELS).feature_count_

    def surprise(alpha):
        mass = alpha * totals.shape[1]
        whole = gammaln(totals.sum(axis=1) + mass) - gammaln(mass)
        return whole.sum() - (gammaln(totals + alpha) - gammaln(alpha)).sum()

    command = printed_command(text("train-nb", "--alpha", "auto"))
    alpha = float(command[command.index("--alpha") + 1])
    assert alpha == pytest.approx(minimize_scalar(surprise, bounds=(0.01, 10)).x, rel=1e-3)
    wanted = MultinomialNB(alpha=alpha).fit(COUNTS, LABELS).predict_proba(NEW_COUNTS)
    assert probabilities(text) == pytest.approx(wanted, abs=1e-9)


def coded_rows(bins):
    """With the numeric columns cut at their quantiles."""
    numbers = np.array([row[2:] for row in ROWS]).T
    cut = [np.digitize(n, np.quantile(n, np.arange(1, bins) / bins), right=True) for n in numbers]
    return np.column_stack([OrdinalEncoder().fit_transform([row[:2] for row in ROWS]), *cut])


def test_naive_bayes_on_a_table(table):
    table("train-nb", "--kind", "categorical", "--alpha", 0.5, "--bins", 4)
    wanted = CategoricalNB(alpha=0.5).fit(coded_rows(4), ROW_LABELS).predict_proba(coded_rows(4))
    assert probabilities(table, "train.csv") == pytest.approx(wanted, abs=1e-9)


MEASURES = {
    "mi": lambda labels, values: mutual_info_score(labels, values.astype(int)) / np.log(2),
    "chi2": lambda *pair: chi2_contingency(crosstab(*pair).count, correction=False).statistic,
}


def ranking(dgm, *options):
    records = dgm.json("rank-features", "--top", 0, *options)
    scores = [round(record["score"], 10) for record in records]
    assert scores == sorted(scores, reverse=True)
    return {record["feature"]: record["score"] for record in records}


@pytest.mark.parametrize("by", MEASURES)
def test_ranking_words(text, by):
    columns = dict(zip(COUNTER.get_feature_names_out(), COUNTS.T > 0, strict=True))
    wanted = {word: MEASURES[by](LABELS, column) for word, column in columns.items()}
    assert ranking(text, "--by", by) == pytest.approx(wanted, abs=1e-9)
    is_b = np.array(LABELS) == "b"
    marks = {word: has for word, has in columns.items() if has[is_b].mean() > has[~is_b].mean()}
    wanted = {word: MEASURES[by](is_b, column) for word, column in marks.items()}
    assert ranking(text, "--by", by, "--label", "b") == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize("by", MEASURES)
def test_ranking_columns(table, by):
    columns = zip(["colour", "shape", "height", "weight"], coded_rows(5).T, strict=True)
    wanted = {name: MEASURES[by](ROW_LABELS, column) for name, column in columns}
    assert ranking(table, "--by", by, "--bins", 5) == pytest.approx(wanted, abs=1e-9)


def encoded(model, texts):
    """The model's dense rows for the texts, and its columns' names."""
    counter, space = FeatureCounter(analyse_texts(texts, model.analysis)), model.space
    names = space.names(counter, np.arange(space.width))
    return space.transform(counter, np.arange(len(texts))).to_dense(), names


def test_tfidf_rows(text):
    text("train-svm", "--weighting", "tfidf", "--ngrams", 2, "--no-calibrate")
    rows, names = encoded(load_model(text.model), TEXTS + NEW)
    oracle = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2)).fit(TEXTS)
    assert sorted(names.values()) == list(oracle.get_feature_names_out())
    in_order = rows[:, sorted(names, key=names.get)]
    np.testing.assert_allclose(in_order, oracle.transform(TEXTS + NEW).toarray(), atol=1e-6)


@pytest.mark.parametrize(
    ("loss", "cost", "weighting", "class_weight"),
    [
        ("hinge", 1, "tfidf", None),
        ("hinge", 0.1, "counts", "balanced"),
        ("squared-hinge", 1, "counts", None),
        ("squared-hinge", 10, "tfidf", "balanced"),
    ],
)
def test_the_linear_svm_reaches_liblinears_objective(text, loss, cost, weighting, class_weight):
    options = "--loss", loss, "-C", cost, "--weighting", weighting, "--no-calibrate"
    text("train-svm", *options, "--class-weight", class_weight or "none")
    model = load_model(text.model)
    rows, costs = encoded(model, TEXTS)[0], cost * compute_sample_weight(class_weight, LABELS)

    def objective(signs, weights, bias):
        losses = np.maximum(0, 1 - signs * (rows @ weights + bias))
        return (weights @ weights + bias**2) / 2 + costs @ losses ** (1 if loss == "hinge" else 2)

    planes = zip(model.classifier.weights.to_dense().T, model.classifier.biases, strict=True)
    for label, plane in zip(CLASSES, planes, strict=True):
        signs = np.where(np.array(LABELS) == label, 1, -1)
        oracle = LinearSVC(loss=loss.replace("-", "_"), tol=1e-7, max_iter=10**6, random_state=0)
        oracle.fit(rows, signs, sample_weight=costs)
        least = objective(signs, oracle.coef_[0], oracle.intercept_[0])
        assert objective(signs, *plane) == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize(
    ("cost", "weighting", "class_weight"),
    [(1, "counts", None), (30, "tfidf", None), (0.1, "binary", "balanced")],
)
def test_logistic_regression_has_scikit_learns_scores(text, cost, weighting, class_weight):
    options = "--loss", "logistic", "-C", cost, "--weighting", weighting, "--no-calibrate"
    text("train-svm", *options, "--class-weight", class_weight or "none")
    model = load_model(text.model)
    rows, new_rows = encoded(model, TEXTS)[0], encoded(model, NEW)[0]
    scores = score_matrix(text.json("predict", stdin=lines(NEW)))
    for label, found in zip(CLASSES, scores.T, strict=True):
        oracle = LogisticRegression(C=cost, solver="liblinear", tol=1e-9)
        oracle.fit(rows, np.array(LABELS) == label, compute_sample_weight(class_weight, LABELS))
        assert found == pytest.approx(oracle.decision_function(new_rows), abs=5e-3)


def test_logistic_regression_of_two_classes_has_scikit_learns_probabilities(dgm):
    labels, rows = drawn_rows(["a", "b"], 60)
    points = [row[2:] for row in rows]
    dgm("tokenize", "--table", dgm.write("train.csv", sheet(labels, points, "x,y")))
    assert "converged" not in dgm("train-svm", "--loss", "logistic", "--no-calibrate").stderr
    scaled = MinMaxScaler((-1, 1)).fit_transform(points)
    wanted = LogisticRegression(solver="liblinear", tol=1e-9).fit(scaled, labels)
    found = probability_matrix(dgm.json("predict", "train.csv", "--top", 2))
    assert found == pytest.approx(wanted.predict_proba(scaled), abs=1e-3)
    assert not {"margin", "support_vectors"} & dgm.json("inspect")[0].keys()
    refused = dgm("train-svm", "--loss", "logistic", "--kernel", "rbf", code=2)
    assert "Leave out --kernel" in refused.stderr


@pytest.mark.parametrize(
    ("options", "oracle"),
    [
        ("--kernel rbf -C 2 --gamma 2", SVC(C=2, gamma=2)),
        ("--kernel poly --degree 2 --gamma 1", SVC(kernel="poly", degree=2, gamma=1, coef0=1)),
    ],
)
def test_kernel_machines_have_libsvms_support_vectors(dgm, options, oracle):
    labels, rows = drawn_rows(["a", "b"], 60)
    points = [row[2:] for row in rows]
    dgm("tokenize", "--table", dgm.write("train.csv", sheet(labels, points, "x,y")).name)
    dgm("train-svm", *options.split())
    scaled = MinMaxScaler((-1, 1)).fit_transform(points)
    oracle.set_params(tol=1e-6).fit(scaled, labels)
    (facts,) = dgm.json("inspect", "--top", 0)
    assert set(facts["support_vectors"]) == {f"train.csv:{row + 2}" for row in oracle.support_}
    decisions = score_matrix(dgm.json("predict", "train.csv"))[:, 1]
    assert decisions == pytest.approx(oracle.decision_function(scaled), abs=5e-3)
