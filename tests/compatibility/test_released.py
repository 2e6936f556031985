"""Files that a release wrote keep opening, and keep meaning what they meant."""

import json
import shutil

import pytest

from tests.driver import ROOT

RELEASES = sorted((ROOT / "tests" / "data" / "released").iterdir())
RUNS = [
    pytest.param(release, run, id=f"{release.name}: {run['command']}")
    for release in RELEASES
    for run in map(json.loads, (release / "expected.jsonl").read_text("utf-8").splitlines())
]


def assert_holds(found, expected):
    """Later versions may add fields."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value)
    else:
        assert found == (pytest.approx(expected, 1e-5) if type(expected) is float else expected)


@pytest.mark.parametrize(("release", "run"), RUNS)
def test_the_answers_stay_the_same(dgm, release, run):
    shutil.copytree(release, dgm.folder, dirs_exist_ok=True)
    for found, expected in zip(dgm.json(*run["command"].split()), run["output"], strict=True):
        assert_holds(found, expected)


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
@pytest.mark.parametrize(
    ("store", "source", "documents"),
    [("texts", "texts.tsv", 19), ("mail", "mail", 8), ("accounts", "accounts.csv --table", 30)],
)
def test_a_store_is_whole_and_knows_its_documents(dgm, release, store, source, documents):
    shutil.copytree(release, dgm.folder, dirs_exist_ok=True)
    shutil.copytree(dgm.folder / "stores" / store, dgm.store)
    dgm("store", "check")
    again = dgm("tokenize", *f"inputs/{source}".split())
    assert f"0 added, 0 relabelled, {documents} known" in again.stderr
    dgm("train-svm")


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_an_export_imports(dgm, release):
    dgm("store", "import", release / "texts.jsonl")
    kept = dgm("rank-features", "--top", 0, "-s", release / "stores" / "texts")
    assert dgm("rank-features", "--top", 0).rows == kept.rows != []
