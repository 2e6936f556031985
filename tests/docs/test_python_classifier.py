"""`TextClassifier`, driven by scikit-learn itself."""

import enum
import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import accuracy_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import dgm_cli
from dgm_cli import TextClassifier
from tests.docs.test_python_in_memory import (
    ACCOUNTS,
    LABELS,
    MATRIX,
    NAMES,
    PAIRS,
    QUICK,
    SETS,
    TEXTS,
    TOPICS,
)

Colour = enum.Enum("Colour", ["RED", "BLUE"])


def words_for(classes):
    return [f"word{n} also{n}" for n in range(len(classes))]


@pytest.mark.parametrize("options", [{}, {"method": "nb"}, {"method": "nn", "epochs": 3}])
def test_it_is_the_model_of_train_and_survives_pickling(options, tmp_path):
    fitted = TextClassifier(**options).fit(TEXTS, LABELS)
    expected = list(dgm_cli.predict_texts(dgm_cli.train(TEXTS, LABELS, **options), PAIRS))
    joblib.dump(fitted, tmp_path / "dumped")
    mapped = joblib.load(tmp_path / "dumped", mmap_mode="r")
    for each in (fitted, pickle.loads(pickle.dumps(fitted)), mapped):
        assert each.predict(PAIRS).tolist() == [p.label for p in expected]
        assert each.predict_proba(PAIRS).max(axis=1).tolist() == [p.probability for p in expected]
        assert each.decision_function(PAIRS).tolist() == [[*p.scores.values()] for p in expected]


@pytest.mark.parametrize(
    "classes",
    [
        [10, 2, -1],
        [True, False],
        [0.5, 2.0],
        np.array([10, 9], np.uint8),
        np.array([0.1, 0.2], np.float32),
        ["a", "A", "a (2)", " a", "ａ"],
        [1, "1", "1.0"],
        ["[]", "['a', 'b']", "a\nb", "a b", "a;b", "a", "b", "unsure"],
        ["spam", "ham"],
        list(Colour),
    ],
)
@pytest.mark.filterwarnings("ignore:the new model catches")
def test_labels_keep_their_types(classes):
    y = np.tile(classes, 4) if isinstance(classes, np.ndarray) else classes * 4
    texts = words_for(classes)
    fitted = TextClassifier(**QUICK).fit(texts * 4, y)
    predicted = fitted.predict(texts)
    assert len(fitted.classes_) == len(classes)
    if isinstance(classes, np.ndarray):
        assert predicted.dtype == classes.dtype
        assert fitted.classes_.tolist() == np.unique(classes).tolist()
        classes = classes.tolist()
    assert [(type(each), each) for each in predicted.tolist()] == [(type(c), c) for c in classes]
    assert (fitted.classes_[fitted.predict_proba(texts).argmax(axis=1)] == predicted).all()
    scores = fitted.decision_function(texts)
    winners = (scores > 0).astype(int) if len(classes) == 2 else scores.argmax(axis=1)
    assert (fitted.classes_[winners] == predicted).all()
    assert fitted.score(texts * 4, y) == 1


def test_a_doubtful_document_still_gets_a_class():
    fitted = TextClassifier(**QUICK, min_precision=0.85).fit(TEXTS, LABELS)
    (prediction,) = dgm_cli.predict_texts(fitted.model_, [None])
    assert prediction.verdict == "unsure"
    assert fitted.predict([None]).tolist() == [prediction.label]


@pytest.mark.filterwarnings("ignore:the new model catches")
def test_positive_names_a_class_of_any_type():
    fitted = TextClassifier(**QUICK, positive=0).fit(["a", "b"] * 4, [False, True] * 4)
    assert fitted.model_.positive == "False"


def test_missing_labels_and_texts():
    texts, y = ["a", "b", None, "c"] * 3, pd.array([1, 3, 2, None] * 3, "Int64")
    fitted = TextClassifier(**QUICK).fit(texts, y)
    assert fitted.classes_.tolist() == [1, 2, 3]
    assert fitted.predict_proba(["a", "b"]).round().tolist() == [[1, 0, 0], [0, 0, 1]]
    assert fitted.score(texts, y) == pytest.approx(2 / 3)
    assert fitted.predict([]).shape == (0,)
    assert fitted.predict_proba([]).shape == (0, 3)


def test_scores_are_finite_where_a_class_is_ruled_out():
    fitted = TextClassifier(**QUICK, alpha=0, calibrate=False).fit(["a", "b"], [0, 1])
    assert np.sign(scores := fitted.decision_function(["a", "b"])).tolist() == [-1, 1]
    assert np.isfinite(scores).all()


def test_score_is_accuracy():
    fitted = TextClassifier(**QUICK).fit(TEXTS[:60], LABELS[:60])
    expected = accuracy_score(LABELS, fitted.predict(TEXTS), sample_weight=range(200))
    assert fitted.score(TEXTS, LABELS, range(200)) == pytest.approx(expected) != 1


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [None, 2])
def test_cross_val_score_of_a_pipeline(jobs):
    pipeline = make_pipeline(
        FunctionTransformer(lambda texts: [text.lower() for text in texts]), TextClassifier(**QUICK)
    )
    assert is_classifier(pipeline)
    x, y = np.array(TEXTS), np.array(LABELS)
    by_hand = [
        np.mean(TextClassifier(**QUICK).fit(x[train], y[train]).predict(x[test]) == y[test])
        for train, test in StratifiedKFold(3).split(x, y)
    ]
    assert cross_val_score(pipeline, x, y, cv=3, n_jobs=jobs).tolist() == by_hand


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision", "neg_log_loss", "f1"])
def test_scorers_of_two_classes(scoring):
    y = TOPICS["label"].isin(NAMES[:2])
    scores = cross_val_score(TextClassifier(**QUICK), TOPICS["text"], y, cv=3, scoring=scoring)
    assert scores.mean() > (-0.6 if scoring == "neg_log_loss" else 0.65)


def test_grid_search_over_methods_and_options():
    grid = [{"method": ["svm"], "select": [2]}, {"method": ["nb"], "alpha": [0.5]}]
    search = GridSearchCV(TextClassifier(ngrams=1), grid, cv=2, error_score="raise")
    search.fit(TOPICS[["text"]], LABELS)
    assert repr(search.best_estimator_) == "TextClassifier(method='nb', alpha=0.5, ngrams=1)"
    assert search.predict(["Simmer the sauce"]).tolist() == ["cooking"]


@pytest.mark.parametrize("y", [LABELS, [label == "cooking" for label in LABELS]])
@pytest.mark.parametrize("ensemble", [True, False])
def test_calibration(y, ensemble):
    calibrated = CalibratedClassifierCV(TextClassifier(**QUICK), cv=3, ensemble=ensemble)
    assert calibrated.fit(TEXTS, y).score(TEXTS, y) > 0.9


def test_a_pipeline_scores_with_metadata_routing():
    with config_context(enable_metadata_routing=True):
        assert make_pipeline(TextClassifier(**QUICK)).fit(TEXTS, LABELS).score(TEXTS, LABELS) > 0.9


def test_voting():
    members = [("a", TextClassifier(**QUICK)), ("b", TextClassifier("nb", kind="complement"))]
    assert VotingClassifier(members, voting="soft").fit(TEXTS, LABELS).score(TEXTS, LABELS) > 0.9


def test_a_table_of_attributes():
    x, y = ACCOUNTS.drop(columns="label"), ACCOUNTS["label"]
    fitted = TextClassifier("nb", table=True).fit(x, y)
    expected = dgm_cli.predict_frame(dgm_cli.train(ACCOUNTS, method="nb", table=True), x)
    assert fitted.predict(x.iloc[:, ::-1]).tolist() == [each.label for each in expected]
    scaled = ColumnTransformer([("scaled", StandardScaler(), [0, 1])], remainder="passthrough")
    assert make_pipeline(scaled, clone(fitted)).fit(x, y).score(x, y) > 0.8


@pytest.mark.parametrize(
    ("y", "as_matrix"),
    [
        (MATRIX.astype(np.int8), np.asarray),
        (MATRIX.astype(bool), np.asarray),
        (sparse.csr_matrix(MATRIX), sparse.csr_matrix.toarray),
        *(
            (list(map(kind, SETS)), lambda rows: [[n in row for n in NAMES] for row in rows])
            for kind in (list, set, tuple)
        ),
    ],
)
def test_several_labels_come_out_as_they_went_in(y, as_matrix):
    fitted = TextClassifier(**QUICK).fit(PAIRS, y)
    predicted = fitted.predict(PAIRS)
    assert type(predicted) is type(y)
    assert type(predicted[0]) is type(y[0])
    assert getattr(predicted, "dtype", None) == getattr(y, "dtype", None)
    expected = dgm_cli.predict_texts(dgm_cli.train(PAIRS, SETS, **QUICK), PAIRS)
    applies = np.array([[name in each.labels for name in NAMES] for each in expected])
    assert (as_matrix(predicted) == applies).all()
    assert ((fitted.decision_function(PAIRS) > 0) == applies).all()
    assert fitted.score(PAIRS, y) == accuracy_score(MATRIX, applies)


def test_a_matrix_keeps_its_columns_in_order_even_an_empty_one():
    y = pd.DataFrame(np.eye(12, dtype=int)[:11].repeat(8, axis=0), columns=[*"zyxwvutsrqpo"])
    texts = [f"word{n // 8} filler{n} more{n}" for n in range(88)]
    for labels, classes in ((y, list(y)), (y.to_numpy(), list(range(12)))):
        fitted = TextClassifier().fit(texts, labels)
        assert fitted.classes_.tolist() == classes
        assert (fitted.predict(texts) == y.to_numpy()).all()
        assert fitted.score(texts, labels) == fitted.score(texts, y.to_numpy()) == 1


def test_cross_validation_with_several_labels():
    classifier, folds = TextClassifier(**QUICK), KFold(3, shuffle=True, random_state=0)
    for scoring in ("f1_micro", "roc_auc"):
        assert cross_val_score(classifier, PAIRS, MATRIX, cv=folds, scoring=scoring).min() > 0.7
    by_matrix = cross_val_score(classifier, PAIRS, MATRIX, cv=folds)
    assert cross_val_score(classifier, PAIRS, SETS, cv=folds).tolist() == by_matrix.tolist()
    assert (
        cross_val_predict(classifier, PAIRS, MATRIX, method="predict_proba").shape == MATRIX.shape
    )


def test_a_clone_has_the_options_and_no_model():
    fitted = TextClassifier("nn", hidden=[4], epochs=1).fit(TEXTS, LABELS)
    assert clone(fitted).get_params() == fitted.get_params()
    with pytest.raises(NotFittedError, match="Call fit") as raised:
        clone(fitted).predict(TEXTS)
    assert isinstance(raised.value, dgm_cli.UsageError)


def test_mistakes_are_named():
    with pytest.raises(TypeError, match=r"no option 'C'.* cost"):
        TextClassifier(C=1)
    with pytest.raises(ValueError, match="cost cannot be -1"):
        TextClassifier(cost=-1).fit(TEXTS, LABELS)
    with pytest.raises(ValueError, match="no vectorizer"):
        make_pipeline(TfidfVectorizer(), TextClassifier()).fit(TEXTS, LABELS)
    with pytest.raises(ValueError, match="multi_label=True contradicts y"):
        TextClassifier(multi_label=True).fit(TEXTS, LABELS)
    with pytest.raises(ValueError, match="X cannot be 'one text'"):
        TextClassifier(**QUICK).fit(TEXTS, LABELS).predict("one text")


def test_it_needs_neither_scikit_learn_nor_pandas():
    script = """
import pickle, sys
sys.modules.update(dict.fromkeys(["sklearn", "pandas", "pyarrow", "polars"]))
import dgm_cli
assert "numpy" not in sys.modules and "TextClassifier" in dir(dgm_cli)
texts = ["red apple", "blue sky", None] * 3
fitted = pickle.loads(pickle.dumps(dgm_cli.TextClassifier().fit(texts, [1, 2, None] * 3)))
model = dgm_cli.train({"text": texts, "label": [["a"], ["b"], []] * 3})
print(fitted.predict(["sky"]), next(dgm_cli.predict_frame(model, {"text": ["red apple"]})).labels)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[2] ['a']\n", "")
