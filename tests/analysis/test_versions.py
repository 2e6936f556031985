"""A store or a model warns when another version of the stemmer or the lemmatizer made it."""

import json
import shutil
from importlib.metadata import version

import joblib
import pytest

import dgm_cli
from dgm_cli.store.manifest import read_manifest
from tests.driver import ROOT

MAIL = "Subject: cheap ponies\n\nThe ponies are running\n"
REMEDY = "Install PyStemmer 0.9, or tokenize the sources into a new store and train again."


def pretending(dgm, *libraries):
    """Settings under which a command finds version 0.9 of these libraries installed."""
    for library in libraries:
        dgm.write(f"old/{library}-0.9.dist-info/METADATA", f"Name: {library}\nVersion: 0.9\n")
    return {"env": {"PYTHONPATH": dgm.folder / "old"}, "fresh": True}


def warnings_of(result):
    return [line for line in result.stderr.splitlines() if "was made with" in line]


@pytest.fixture(scope="module")
def made_earlier(dgm_in, samples):
    dgm = dgm_in("made-earlier")
    shutil.copytree(samples / "mail", dgm.folder / "mail")
    old = pretending(dgm, "PyStemmer")
    for command in (
        "tokenize ham=mail/ham spam=mail/spam --stem english",
        "train-nb",
        "lm-next --save words.lm the",
    ):
        assert not warnings_of(dgm(*command.split(), **old))
    dgm.write("export.jsonl", dgm("store", "export", "--as", "jsonl").raw)
    return dgm.folder


@pytest.fixture
def upgraded(dgm, made_earlier):
    shutil.copytree(made_earlier, dgm.folder, dirs_exist_ok=True)
    return dgm


@pytest.mark.parametrize(
    ("command", "owner"),
    [
        ("tokenize ham=-", "the store"),
        ("tokenize ham=- --stem english", "the store"),
        ("tokenize --print", "the store"),
        ("forget mail/spam", "the store"),
        ("store import export.jsonl -s new", "the export"),
        ("train-nb", "the store"),
        ("train-svm", "the store"),
        ("train-nn --epochs 1", "the store"),
        ("predict mail/inbox", "the model"),
        ("filter", "the model"),
        ("sort mail/inbox", "the model"),
        ("evaluate ham=mail/ham spam=mail/spam", "the model"),
        ("evaluate --cv 2", "the store"),
        ("lm-next the", "the store"),
        ("lm-next --lm words.lm the", "the language model"),
        ("lm-score mail/inbox", "the store"),
        ("lm-score --lm words.lm mail/inbox", "the language model"),
    ],
)
def test_each_command_warns_once_and_says_what_to_do(upgraded, command, owner):
    (warning,) = warnings_of(upgraded(*command.split(), "--quiet", stdin=MAIL))
    assert warning.startswith(f"dgm: warning: {owner} ")
    assert f"with PyStemmer 0.9, and this dgm uses PyStemmer {version('PyStemmer')}," in warning
    assert warning.endswith(REMEDY)


def test_loading_a_model_in_python_warns(upgraded):
    with pytest.warns(UserWarning, match=REMEDY):
        dgm_cli.load_model(upgraded.model)


def test_the_record_outlasts_additions_training_and_export(upgraded):
    upgraded("tokenize", "ham=-", "--stem", "english", stdin=MAIL)
    upgraded.write("later.jsonl", upgraded("store", "export", "--as", "jsonl").raw)
    upgraded("store", "import", "later.jsonl", "-s", "copy")
    upgraded("train-nb", "-s", "copy")
    assert warnings_of(upgraded("predict", "-s", "copy", stdin=MAIL))


def test_a_new_store_ends_the_warning(upgraded):
    for command in ("tokenize ham=mail/ham spam=mail/spam --stem english", "train-nb", "predict"):
        assert not warnings_of(upgraded(*command.split(), "-s", "new", stdin=MAIL))


def test_both_libraries_share_one_warning(dgm):
    dgm("tokenize", "--stem", "id", "--lemmatize", "id", stdin="buku")
    (warning,) = warnings_of(dgm("tokenize", stdin="kuda", **pretending(dgm, "simplemma")))
    assert f"Install simplemma {version('simplemma')}, or" in warning
    assert "PyStemmer" not in warning
    (warning,) = warnings_of(dgm("tokenize", stdin="kuda", **pretending(dgm, "PyStemmer")))
    assert "uses PyStemmer 0.9 and simplemma 0.9," in warning


def test_a_stemmed_store_that_records_no_version_never_warns(dgm):
    """An export of 1.0 stands for its files. Which version made them is not known later either."""
    export = (ROOT / "tests/data/released/1/texts.jsonl").read_text("utf-8")
    dgm("store", "import", dgm.write("1.jsonl", export.replace('"stem":null', '"stem":"english"')))
    dgm("tokenize", "--stem", "english", stdin="ponies")
    dgm("train-nb")
    assert read_manifest(dgm.store).analysis.stem == "english"
    old = pretending(dgm, "PyStemmer")
    for command in ("tokenize", "predict"):
        assert not warnings_of(dgm(command, stdin="horses", **old))


def test_files_that_use_neither_library_are_as_in_1_0(dgm, made_earlier):
    dgm("tokenize", stdin="two ponies")
    dgm("lm-next", "--save", "words.lm", "two")
    ours, released = (
        json.loads((store / "manifest.json").read_text())["analysis"]
        for store in (dgm.store, ROOT / "tests/data/released/1/stores/mail")
    )
    assert ours == released
    formats = [joblib.load(folder / "words.lm")["version"] for folder in (dgm.folder, made_earlier)]
    assert formats == [1, 2]
