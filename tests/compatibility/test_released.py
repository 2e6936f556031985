"""Files that a release wrote keep opening, and keep meaning what they meant."""

import json
import shutil

import pytest

from dgm_cli.store.snapshot import open_store
from tests.driver import ROOT

RELEASED = ROOT / "tests" / "data" / "released"
RELEASES = sorted(RELEASED.iterdir(), key=lambda release: int(release.name))
# By the name of a store: its sources, which need no options, and how many documents they hold.
SOURCES = {
    "texts": ("inputs/texts.tsv", 19),
    "mail": ("inputs/mail", 8),
    "accounts": ("inputs/accounts.csv", 30),
    "mixed": ("ham=inputs/marked.mbox inputs/notes.csv", 7),
    "tickets": ("inputs/tickets.csv", 24),
    "tags": ("inputs/tags.jsonl", 12),
    "senders": ("inputs/mail", 8),
}
RUNS = [
    pytest.param(release, run, id=f"{release.name}: {run['command']}")
    for release in RELEASES
    for run in map(json.loads, (release / "expected.jsonl").read_text("utf-8").splitlines())
]


@pytest.fixture(autouse=True)
def encoder_copy(dgm):
    """The files name the encoder by the path that it had when they were written."""
    dgm.environment["DGM_ENCODER"] = "inputs/encoder"


def each(pattern):
    paths = sorted(RELEASED.glob(pattern))
    return [pytest.param(path, id=str(path.relative_to(RELEASED))) for path in paths]


def lay_out(dgm, release):
    """A release shares the inputs of those before it."""
    for earlier in RELEASES[: RELEASES.index(release)]:
        shutil.copytree(earlier / "inputs", dgm.folder / "inputs", dirs_exist_ok=True)
    shutil.copytree(release, dgm.folder, dirs_exist_ok=True)


def assert_holds(found, expected):
    """Later versions may add fields."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value)
    else:
        assert found == (pytest.approx(expected, 1e-5) if type(expected) is float else expected)


@pytest.mark.parametrize(("release", "run"), RUNS)
def test_the_answers_stay_the_same(dgm, release, run):
    lay_out(dgm, release)
    for found, expected in zip(dgm.json(*run["command"].split()), run["output"], strict=True):
        assert_holds(found, expected)


@pytest.mark.parametrize("store", each("*/stores/*"))
def test_a_store_is_whole_and_knows_its_documents(dgm, store):
    lay_out(dgm, store.parent.parent)
    shutil.copytree(store, dgm.store)
    dgm("store", "check")
    sources, documents = SOURCES[store.name]
    assert f"0 added, 0 relabelled, {documents} known" in dgm("tokenize", *sources.split()).stderr
    dgm("train-svm")


@pytest.mark.parametrize("export", [e for e in each("*/*.jsonl") if "expected" not in e.id])
def test_an_export_imports(dgm, export):
    lay_out(dgm, export.parent)
    dgm("store", "import", export)
    kept = dgm("rank-features", "--top", 0, "-s", f"stores/{export.stem}")
    assert dgm("rank-features", "--top", 0).rows == kept.rows != []
    assert "0 added, 0 relabelled" in dgm("tokenize", *SOURCES[export.stem][0].split()).stderr


def test_vouches_keep_their_meaning(dgm):
    dgm("store", "import", RELEASED / "2" / "mixed.jsonl")
    for store in (dgm.store, RELEASED / "2" / "stores" / "mixed"):
        with open_store(store) as snapshot:
            assert snapshot.documents.vouched.nonzero()[0].tolist() == [0, 1]
            assert snapshot.documents.corrected.nonzero()[0].tolist() == [1]
