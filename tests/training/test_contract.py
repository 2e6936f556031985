"""What every classifier promises."""

import shutil
from itertools import chain

import numpy as np
import pytest

from dgm_cli.model.model import load_model
from dgm_cli.model.predict import PredictOptions, predict_documents, read_as_trained
from dgm_cli.parallel.workers import ALONE
from dgm_cli.records import SILENT, Source
from dgm_cli.sources.options import Inputs
from dgm_cli.sources.reader import Reader
from tests.training.data import (
    drawn_rows,
    drawn_texts,
    printed_command,
    probability_matrix,
    score_matrix,
    sheet,
    tsv,
)

ON_ANYTHING = [
    "train-nb",
    "train-nb --kind multinomial",
    "train-nb --kind bernoulli",
    "train-nb --kind categorical",
    "train-nb --kind complement",
    "train-svm",
    "train-svm --loss logistic",
    "train-svm --kernel rbf",
    "train-svm --kernel poly",
    "train-nn --hidden 16 --epochs 60 --seed 3",
]
CASES = [
    *((data, command) for data in ("text", "table") for command in ON_ANYTHING),
    ("text", "train-nb --kind complement --estimate mle --calibrate"),
    ("table", "train-nb --estimate mle --bins 3"),
    ("text", "train-svm --hard-margin"),
    ("table", "train-svm --hard-margin --kernel rbf --gamma 3"),
    ("spam", "train-svm --loss logistic"),
    ("spam", "train-nb --kind fisher"),
    ("spam", "train-nb --kind weighted"),
    ("spam", "train-svm --class-weight balanced --select 40 --max-fp-rate 0.05"),
]
NOT_ADDITIVE = ("--kernel", "train-nn", "fisher", "mle")


def data_set(name):
    """Training data with a class of one document; new data that ends with two it cannot know."""
    classes = ["ham", "spam"] if name == "spam" else ["a", "b"]
    draw, write = (drawn_rows, sheet) if name == "table" else (drawn_texts, tsv)
    (labels, known), (truths, new) = draw(classes, 60), draw(classes, 40, seed=1)
    if name == "table":
        labels, known = [*labels, "lone"], [*known, ["pink", "flat", 8, 350]]
        new += [["", "", "", ""], ["mauve", "oval", "", ""]]
    else:
        if name == "text":
            labels, known = [*labels, "lone"], [*known, "only one of its kind"]
        new += ["", "жук щи"]
    return write(labels, known), write([*truths, *classes], new), truths


@pytest.fixture(scope="module")
def folders(dgm_in):
    made = {}
    for name in ("text", "table", "spam"):
        dgm = made[name] = dgm_in(name)
        train, new, _ = data_set(name)
        suffix, options = (".csv", ["--table"]) if name == "table" else (".tsv", [])
        dgm("tokenize", dgm.write("train" + suffix, train), *options)
        dgm.write("new" + suffix, new)
    return made


@pytest.mark.parametrize(("data", "command"), CASES)
def test_the_contract(dgm, folders, data, command):
    shutil.copytree(folders[data].store, dgm.store)
    (new,) = folders[data].folder.glob("new.*")
    trained = dgm(*command.split(), "--jobs", 1, "--model", "first.joblib")
    dgm(*printed_command(trained), "--jobs", 3, "--model", "again.joblib")
    shutil.rmtree(dgm.store)

    result = dgm("predict", new, "-m", "first.joblib", "--top", 3, "--explain", "--format", "jsonl")
    records, truths = result.records, data_set(data)[2]
    assert len(records) == len(truths) + 2
    assert np.mean(np.array([record["label"] for record in records[:-2]]) == truths) >= 0.7
    assert_sound(records, may_rule_out="mle" in command)
    if not any(word in command for word in NOT_ADDITIVE):
        assert_explained(records)

    assert_same_one_by_one(records, dgm.folder / "first.joblib", new, 1e-9)
    assert_same_one_by_one(records, dgm.folder / "again.joblib", new, 1e-9)


def assert_same_one_by_one(records, model_path, source, tolerance):
    model = load_model(model_path)
    reader = Reader(read_as_trained(Inputs((Source(str(source)),)), model), ALONE, SILENT)
    for record, document in zip(records, chain.from_iterable(reader.run(list)), strict=True):
        (alone,) = predict_documents(model, [document], PredictOptions(scores=True))
        assert (alone.label, alone.verdict) == (record["label"], record["verdict"])
        wanted = record["probability"], record["scores"][alone.label]
        assert (alone.probability, alone.scores[alone.label]) == pytest.approx(
            wanted, abs=tolerance
        )


def assert_sound(records, may_rule_out):
    probabilities, scores = probability_matrix(records), score_matrix(records)
    assert (probabilities >= 0).all()
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert [record["probability"] for record in records] == list(probabilities.max(axis=1))
    assert [r["scores"][r["label"]] for r in records] == list(scores.max(axis=1))
    assert may_rule_out or np.isfinite(scores).all()
    for record in records:
        assert None not in (record["bias"], *record["explanation"].values())


def assert_explained(records):
    """The bias is no remainder: for a given rival it is the same in every document."""
    biases = {}
    for record in records:
        total = sum(record["explanation"].values()) + record["bias"]
        assert total == pytest.approx(record["scores"][record["label"]], abs=1e-6)
        first = biases.setdefault((record["label"], record["label_2"]), record["bias"])
        assert record["bias"] == pytest.approx(first, abs=1e-5)
