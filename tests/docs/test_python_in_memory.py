"""`train`, `predict_texts` and `predict_frame`. The oracle is the command, on the same rows."""

import io
import pickle
import re
import warnings
from collections import UserList
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

import dgm_cli
from dgm_cli.features import training_set
from dgm_cli.ingestion import in_memory
from tests.driver import SAMPLES

pytestmark = pytest.mark.filterwarnings("error")

TOPICS = pd.read_csv(SAMPLES / "topics" / "train.tsv", sep="\t", names=["label", "text"])
ACCOUNTS = pd.read_csv(SAMPLES / "accounts" / "train.csv")
TEXTS, LABELS = TOPICS["text"].tolist(), TOPICS["label"].tolist()
PAIRS = [f"{a} {b}" for a, b in zip(TEXTS, reversed(TEXTS), strict=True)] + ["hello", "thanks"]
SETS = [sorted({a, b}) for a, b in zip(LABELS, reversed(LABELS), strict=True)] + [[], []]
NAMES = sorted(set(LABELS))
MATRIX = np.array([[name in labels for name in NAMES] for labels in SETS], int)
MISSING = [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s")]
QUICK = {"method": "nb", "kind": "multinomial"}


class Column(UserList):
    """As a Polars Series is: it has `to_list`, and neither an index nor `tolist`."""

    def to_list(self):
        return list(self)


class ColumnarFrame:
    """As a Polars DataFrame is: looping over it gives its columns."""

    columns = property(lambda self: list(self._columns))

    def __init__(self, **columns):
        self._columns = {name: Column(values) for name, values in columns.items()}

    def __getitem__(self, name):
        return self._columns[name]

    def __iter__(self):
        return iter(self._columns.values())


@pytest.fixture(scope="module")
def model():
    return dgm_cli.train(TEXTS, LABELS, **QUICK)


@pytest.fixture(scope="module")
def multi_label_model():
    return dgm_cli.train(PAIRS, SETS, **QUICK)


def answers(model):
    return list(dgm_cli.predict_texts(model, TEXTS[:8]))


def assert_same_file(dgm, model):
    """But for the ids of the support vectors, which name a file's lines."""
    for name, each in (("ours", model), ("theirs", dgm_cli.load_model(dgm.model))):
        unnamed = replace(each, insight=replace(each.insight, support_names=None))
        dgm_cli.save_model(unnamed, dgm.folder / name)
    assert (dgm.folder / "ours").read_bytes() == (dgm.folder / "theirs").read_bytes()


@pytest.mark.parametrize(
    ("options", "tokenize", "train"),
    [
        ({}, "", "train-svm"),
        ({"method": "nb", "stem": "english"}, "--stem english", "train-nb"),
        ({"method": "nn", "hidden": [8], "epochs": 3}, "", "train-nn --hidden 8 --epochs 3"),
        (
            {"cost": 3, "weighting": "tfidf", "stop_words": "english", "strip_html": True},
            "--stop-words english --strip-html",
            "train-svm -C 3 --weighting tfidf",
        ),
    ],
)
def test_the_model_is_the_commands(dgm, options, tokenize, train):
    """Copies count, and blank texts and labels are left out."""
    texts, labels = [*TEXTS, *TEXTS[:9], None, " ", "a"], [*LABELS, *LABELS[:9], "x", "y", None]
    labels[5] = f" {labels[5].upper()}"
    pd.DataFrame({"label": labels, "text": texts}).to_csv(dgm.folder / "a.csv", index=False)
    before = set(dgm.folder.iterdir())
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(dgm.folder)
        warnings.filterwarnings("ignore", "the solver stopped")
        model = dgm_cli.train(texts, labels, **options)
    assert set(dgm.folder.iterdir()) == before
    dgm("tokenize", "a.csv", *tokenize.split())
    dgm(*train.split())
    assert_same_file(dgm, model)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("frame", "options", "flags"),
    [
        (pd.read_csv(SAMPLES / "reviews-zh" / "train.csv"), {}, ""),
        (pd.DataFrame({"Subject": TEXTS[::-1], "Body": TEXTS, "Category": LABELS}), {}, ""),
        (
            pd.DataFrame({"a": TEXTS, "b": [None, "so"] * 100, "c": LABELS, "n": range(200)}),
            {"text_column": ["a", "b"], "label_column": "c", "id_column": "n"},
            "--text-column a --text-column b --label-column c --id-column n",
        ),
        (
            ACCOUNTS.astype({"posts_per_day": "float32", "real_avatar": "category"}).assign(
                age=lambda rows: pd.array([n % 7 or None for n in rows.index], "Int64"),
                is_new=lambda rows: rows.index % 3 == 0,
            ),
            {"table": True},
            "--table",
        ),
        (pd.DataFrame({"text": PAIRS, "labels": SETS}), {}, "--multi-label"),
        (
            pd.DataFrame({"text": PAIRS, "labels": map(str, SETS)}),
            {"multi_label": True},
            "--multi-label",
        ),
        (
            pd.DataFrame({"text": PAIRS, "labels": map(";".join, SETS)}),
            {"label_separator": ";"},
            "--label-separator ;",
        ),
    ],
)
def test_a_frame_is_read_as_its_sheet_is(dgm, frame, options, flags):
    frame.to_csv(dgm.folder / "a.csv", index=False)
    dgm("tokenize", "a.csv", *flags.split())
    dgm("train-nb")
    shuffled_index = frame.set_axis(np.random.default_rng(0).random(len(frame)))
    model = dgm_cli.train(shuffled_index, method="nb", **options)
    assert_same_file(dgm, model)

    dgm_cli.save_model(model, dgm.folder / "saved.joblib")
    expected = dgm.json("predict", "a.csv", "-m", "saved.joblib")
    found = [each._asdict() for each in dgm_cli.predict_frame(model, shuffled_index)]
    assert found == [record | {"id": str(n)} for n, record in enumerate(expected)]

    reading = dgm.folder / "other-store", dgm.folder / "a.csv"
    dgm_cli.tokenize(*reading, **options | {"multi_label": model.is_multi_label or None})
    assert_same_file(dgm, dgm_cli.train_nb(reading[0], dgm.folder / "other.joblib"))


@pytest.mark.parametrize(
    "arguments",
    [
        lambda: (iter(TEXTS), (label for label in LABELS)),
        lambda: (np.array(TEXTS), np.array(LABELS)[:, None]),
        lambda: (np.array(TEXTS, object)[:, None], tuple(LABELS)),
        lambda: (pd.Series(TEXTS, ["columns", "shape"] * 100), pd.Categorical(LABELS)),
        lambda: (TOPICS, TOPICS[["label"]]),
        lambda: (pa.array(TEXTS), pa.chunked_array([LABELS])),
        lambda: (Column(TEXTS), Column(LABELS)),
        lambda: (ColumnarFrame(text=TEXTS, label=LABELS),),
        lambda: (pa.Table.from_pandas(TOPICS),),
        lambda: ({"text": TEXTS, "label": LABELS},),
        lambda: (TOPICS.to_dict("records"),),
        lambda: (TOPICS.to_records(index=False),),
        lambda: (zip(TEXTS, LABELS, strict=True),),
        lambda: (TOPICS.set_axis([0, 1], axis=1),),
        lambda: (TEXTS + MISSING + ["x"] * 6, LABELS + ["x"] * 6 + MISSING),
    ],
)
def test_any_container_gives_the_same_model(model, arguments):
    assert answers(dgm_cli.train(*arguments(), **QUICK)) == answers(model)


@pytest.mark.parametrize(
    "labels",
    [
        list(map(set, SETS)),
        pd.Series(list(map(np.array, SETS))),
        pa.array(SETS),
        [each[0] if len(each) == 1 else tuple(each) for each in SETS],
        pd.DataFrame(MATRIX, columns=NAMES).astype(bool),
    ],
)
def test_any_form_of_several_labels_gives_the_same_model(multi_label_model, labels):
    assert answers(dgm_cli.train(PAIRS, labels, **QUICK)) == answers(multi_label_model)


@pytest.mark.parametrize(
    "matrix",
    [
        MATRIX,
        sparse.coo_array(MATRIX),
        [*MATRIX.tolist(), None],
        np.vstack([MATRIX, np.full(len(NAMES), np.nan)]),
    ],
)
def test_a_matrix_has_its_positions_for_labels(multi_label_model, matrix):
    texts = [*PAIRS, "unlabelled"][: matrix.shape[0] if sparse.issparse(matrix) else len(matrix)]
    found = answers(dgm_cli.train(texts, matrix, **QUICK))
    expected = [each.labels for each in answers(multi_label_model)]
    assert [[NAMES[int(n)] for n in each.labels] for each in found] == expected


@pytest.mark.parametrize(("method", "threads"), [("svm", 2), ("nn", 1)])
def test_the_other_trainers_take_several_labels(dgm, method, threads):
    rows = pd.DataFrame({"label": SETS, "text": PAIRS})
    rows.to_json(dgm.folder / "a.jsonl", orient="records", lines=True)
    dgm("tokenize", "a.jsonl", "--multi-label")
    dgm(f"train-{method}")
    with threadpool_limits(threads, "blas"):  # only a network depends on their number
        assert_same_file(dgm, dgm_cli.train(PAIRS, SETS, method=method))


def test_numbered_columns_keep_their_roles(dgm):
    frame = ACCOUNTS.set_axis(range(4), axis=1)
    model = dgm_cli.train(frame, label_column=0, table=True, method="nb")
    expected = [each.label for each in dgm_cli.predict_frame(model, frame)]
    assert np.mean(frame[0] == expected) > 0.8
    for rows in (frame.drop(columns=0), frame.to_numpy()[:, 1:]):
        assert [each.label for each in dgm_cli.predict_frame(model, rows)] == expected
    dgm_cli.save_model(model, dgm.folder / "m")
    frame.to_csv(dgm.folder / "a.csv", header=False, index=False)
    assert [each["label"] for each in dgm.json("predict", "a.csv", "-m", "m")] == expected


def test_data_beyond_one_segment_is_streamed(monkeypatch):
    plain = {**QUICK, "calibrate": False}
    whole = answers(dgm_cli.train(TEXTS, LABELS, **plain))
    monkeypatch.setattr("dgm_cli.api.frames.BATCH_RECORDS", 30)
    monkeypatch.setattr(in_memory, "FULL_WEIGHT", 3_000)
    monkeypatch.setattr(training_set, "_MOST_IN_MEMORY", 3_000)
    for one, other in zip(answers(dgm_cli.train(TEXTS, LABELS, **plain)), whole, strict=True):
        assert one.scores == pytest.approx(other.scores)


def test_labels_are_no_sixth_item(model, multi_label_model):
    (prediction,) = dgm_cli.predict_texts(multi_label_model, PAIRS[:1])
    _, _, _, verdict, _ = prediction
    assert sorted(prediction.labels) == SETS[0]
    assert verdict == ",".join(prediction.labels)
    assert f"labels={prediction.labels}" in repr(prediction)
    for copy in (pickle.loads(pickle.dumps(prediction)), prediction._replace(id="x")):
        assert copy.labels == prediction.labels
    assert answers(model)[0].labels is None
    assert repr(answers(model)[0]).startswith("Prediction(id='0', label=")


def test_a_missing_text_is_empty(model):
    expected = list(dgm_cli.predict_texts(model, ["sauce", ""]))
    columns = [["sauce", each] for each in MISSING]
    columns += [pd.Series(["sauce", None], [2.5, 0.5], kind) for kind in ("string", "category")]
    columns += [pa.array(["sauce", None]), np.ma.array(["sauce", "goal"], mask=[0, 1])]
    for texts in columns:
        assert list(dgm_cli.predict_texts(model, texts)) == expected
        assert list(dgm_cli.predict_frame(model, {"text": texts})) == expected


def test_every_row_is_predicted(model):
    rows = [("id", "text", "n"), (None, None, None), ("b", "sauce", 1), ("Total", None, 1)]
    found = dgm_cli.predict_frame(model, pd.DataFrame(rows, columns=rows[0]))
    assert [each.id for each in found] == ["id", "1", "b", "Total"]


def test_reading_another_column_is_a_warning(model):
    with pytest.warns(UserWarning, match="has no column 'text'; read 'message'"):
        dgm_cli.predict_frame(model, {"message": ["sauce"]})


def test_texts_are_read_as_you_iterate(model):
    assert next(dgm_cli.predict_texts(model, iter(lambda: "sauce", None))).label == "cooking"
    assert len(list(dgm_cli.predict_texts(model, io.StringIO("a\nb\n")))) == 2


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        (TOPICS, 'texts["text"]'),
        (pa.Table.from_pandas(TOPICS), 'texts["text"]'),
        (ColumnarFrame(text=TEXTS), 'texts["text"]'),
        (TOPICS.to_records(), 'texts["text"]'),
        ({"a": "sauce"}, "texts.values()"),
        (TOPICS.to_numpy(), "texts[:, 0]"),
    ],
)
def test_predict_texts_refuses_a_table_at_the_call(model, table, advice):
    with pytest.raises(dgm_cli.UsageError, match=f"{re.escape(advice)}.*predict_frame"):
        dgm_cli.predict_texts(model, table)


def assert_fits_python(message):
    assert not re.search(r"(?i)\bstore\b|`dgm|tokenize|replaced|--[a-z]", message), message


@pytest.mark.parametrize(
    ("arguments", "options", "said"),
    [
        (([], []), {}, "the data is empty"),
        ((TEXTS, [None] * 200), {}, "no document in the data has a label"),
        ((TEXTS, ["ham"] * 200), {}, "the data has only one label, 'ham'"),
        ((TEXTS, [["a"]] * 200), {}, "leave out multi_label=True"),
        ((TEXTS,), {}, "labels as the second argument"),
        ((TEXTS, LABELS[1:]), {}, "200 documents, and there are labels for 199"),
        ((set(TEXTS), LABELS), {}, "data cannot be"),
        ((TEXTS, "label"), {}, "labels cannot be 'label'"),
        ((["a", 1], ["x", "y"]), {}, "data[1] cannot be 1"),
        ((["a", "b"], [{"k": 1}, "y"]), {}, "labels[0] cannot be"),
        ((PAIRS, 2 * MATRIX), {}, "row 0 holds more than 0 and 1"),
        ((PAIRS, sparse.csr_array(2 * MATRIX)), {}, "row 0 holds more than 0 and 1"),
        ((sparse.csr_array(MATRIX), SETS), {}, "no vectorizer"),
        ((PAIRS, SETS), {"multi_label": False}, "leave out multi_label=False"),
        ((PAIRS, SETS), {"class_weight": "balanced"}, "class_weight='balanced' is for one label"),
        ((PAIRS, map(";".join, SETS)), {"multi_label": True}, "Add label_separator=';'"),
        ((TOPICS, LABELS), {"label_column": "label"}, "label_column contradicts"),
        ((TOPICS,), {"text_column": "body"}, "data: has no column 'body' for text_column"),
        ((ACCOUNTS,), {}, "or use table=True"),
        ((ACCOUNTS,), {"table": True, "ngrams": 2}, "ngrams is for text, and the data has a"),
        (({"text": ["a"], "label": []},), {}, "from 0 to 1 items"),
        ((TOPICS,), {"method": "tree"}, "one of: nb, svm, nn"),
        ((TOPICS,), {"alpha": 1}, "alpha is for method='nb'"),
        ((TOPICS,), {"gamma": 1}, "gamma is for kernel='rbf'"),
        ((TOPICS,), {"positive": "x"}, "positive needs two labels, and the data has"),
        ((["a", "b"], ["x", "y"]), {"positive": "z"}, "the data has no label 'z'"),
        ((["a", "b"], ["x", "y"]), {"tune": True}, "Give more documents"),
        ((["a", "b"], ["ham", "spam"]), {"guard": True}, "guard refused the model"),
        ((["the", "a"], ["x", "y"]), {**QUICK, "stop_words": "english"}, "no feature to learn"),
        ((TOPICS,), {**QUICK, "min_accuracy": 1}, "below min_accuracy=1."),
        ((TOPICS,), {**QUICK, "min_precision": 1}, "%. Ask for less"),
        ((TOPICS,), {"stem": "klingon"}, "stem has no rules"),
    ],
)
def test_errors_speak_of_arguments(arguments, options, said):
    with pytest.raises(dgm_cli.DgmError, match=re.escape(said)) as raised:
        dgm_cli.train(*arguments, **options)
    assert_fits_python(str(raised.value))


@pytest.mark.parametrize(
    ("arguments", "options", "said"),
    [
        ((PAIRS, map(str, SETS)), QUICK, "train with multi_label=True"),
        ((LABELS, TEXTS), {**QUICK, "calibrate": False}, "200 documents have 200 distinct labels"),
        ((ACCOUNTS,), {"method": "nb", "table": True, "stem": "english"}, "stem has no effect"),
        ((TEXTS, ["ham", "spam"] * 100), {"method": "nb"}, "catches almost no spam"),
    ],
)
def test_so_do_warnings(arguments, options, said):
    with warnings.catch_warnings(record=True, action="always") as caught:
        dgm_cli.train(*arguments, **options)
    (message,) = (str(each.message) for each in caught)
    assert said in message
    assert_fits_python(message)


def test_a_label_in_a_message_stays_as_it_is():
    with pytest.raises(dgm_cli.DataError, match="'--table the store has'"):
        dgm_cli.train(["a"], ["--table the store has"])


def test_what_needs_a_store_says_so(tmp_path):
    with pytest.raises(dgm_cli.UsageError, match="Call tokenize, and then train_svm"):
        dgm_cli.train(TOPICS, base=tmp_path)
    with pytest.raises(dgm_cli.UsageError, match=r"train\(texts, labels, method='nb'\)"):
        dgm_cli.train_nb(TEXTS, LABELS)
    with pytest.raises(TypeError, match="colour"):
        dgm_cli.train(TOPICS, colour="red")


def test_saving_replaces_no_other_file(model, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(dgm_cli.DgmError, match="not a dgm model"):
        dgm_cli.save_model(model, notes)
    assert notes.read_text() == "mine"
    with pytest.raises(dgm_cli.StorageError, match="absent"):
        dgm_cli.save_model(model, tmp_path / "absent" / "model.joblib")
