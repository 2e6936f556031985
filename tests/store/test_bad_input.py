"""Each mistake gets a remedy and its exit code, and costs neither the store nor the model."""

import pickle

import pytest

from tests.store.stores import ROWS, files


@pytest.fixture
def trained(dgm):
    dgm("tokenize", dgm.write("a.csv", ROWS))
    dgm("train-nb")
    return dgm


def refused(dgm, *arguments, code, remedy, **settings):
    before = files(dgm.folder)
    result = dgm(*arguments, code=code, **settings)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert remedy in result.stderr
    assert files(dgm.folder) == before


def test_what_is_missing(trained):
    trained.write("b.csv", ROWS + "ham,new\n")
    refused(trained, "tokenize", "b.csv", "spam=nowhere", code=66, remedy="nowhere")
    refused(trained, "predict", "-m", "nowhere", code=66, remedy="dgm train-svm")
    refused(trained, "store", "import", "nowhere", code=66, remedy="dgm store export")
    for command in ("train-nb", "forget a.csv", "store check", "store compact", "store export"):
        refused(trained, *command.split(), "-s", "nowhere", code=66, remedy="dgm tokenize")
    assert not (trained.folder / "nowhere").exists()


def test_a_store_that_cannot_be_trained_on(trained):
    trained("forget", "--label", "spam")
    refused(trained, "train-svm", code=65, remedy="another label")
    refused(trained, "rank-features", code=65, remedy="another label")
    trained("forget", "--label", "ham")
    refused(trained, "train-nb", code=65, remedy="is empty. Add documents")
    refused(trained, "lm-next", code=65, remedy="dgm tokenize")
    trained("tokenize", stdin="no label\n")
    refused(trained, "train-nb", code=65, remedy="LABEL=PATH")


def test_a_strict_run_that_fails_adds_nothing(trained):
    trained.write("b.jsonl", '{"label": "ham", "text": "new"}\n' * 3 + "{broken\n")
    refused(trained, "tokenize", "--strict", "b.jsonl", code=65, remedy="b.jsonl:4")


def test_a_folder_that_is_no_store_is_left_alone(trained):
    refused(trained, "tokenize", "a.csv", "-s", ".", code=2, remedy="new or empty folder")
    refused(trained, "tokenize", "a.csv", "-s", "a.csv", code=2, remedy="new or empty folder")


def test_a_damaged_or_foreign_model(trained):
    trained.write("cut", trained.model.read_bytes()[:-100])
    trained.write("foreign", pickle.dumps({"weights": [1.0]}))
    refused(trained, "predict", "-m", "cut", code=65, remedy="is damaged", stdin="text\n")
    refused(trained, "inspect", "-m", "foreign", code=65, remedy="not a dgm model. Train one")


def test_a_store_from_a_newer_version(trained):
    manifest = trained.store / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"version": 2', '"version": 3', 1))
    for command in ("tokenize a.csv", "train-nb", "forget a.csv", "store check --repair"):
        refused(trained, *command.split(), code=65, remedy="Upgrade dgm")
