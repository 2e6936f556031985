"""`store export` and `store import`."""

import io
import json
import os

import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import load_svmlight_file

from dgm_cli.errors import DataError
from dgm_cli.ingestion import import_
from dgm_cli.ingestion.export import export_store
from tests.store.stores import ROWS, files, held

VECTORS = "-1 0:0.5 7:-3\n1 2:1e-07 7:2\n1 2:1e+30\n"


@pytest.mark.slow
@pytest.mark.parametrize("content", ["text", "table", "vectors"])
def test_jsonl_round_trips_a_store_whole(dgm, samples, content):
    if content == "text":
        dgm.write(os.fsdecode(b"odd/ham/caf\xe9.txt"), '今天天气很好 \u2028 "quoted" !!\n')
        dgm.write("odd/bare.txt", "without a label")
        dgm.write("a.csv", "key,label,text\n1,ham,the\n2,垃圾,running\n3,gone,forgotten\n")
        runs = [
            [f"ham={samples}/mail/ham", "odd", "--stem", "english", "--stop-words", "english"],
            ["a.csv", "--id-column", "key"],
        ]
    elif content == "table":
        runs = [[samples / "accounts/train.csv", "--table"]]
    else:
        runs = [[dgm.write("a.svm", VECTORS)]]
    for run in runs:
        dgm("tokenize", *run)
    exported = dgm("store", "export", "--as", "jsonl").raw
    dgm("store", "import", "-s", "copy", stdin=exported)
    assert dgm("store", "export", "-s", "copy").raw == exported
    for store in ("dgm-store", "copy"):
        dgm("train-svm", "-s", store)
    assert (dgm.folder / "copy/model.joblib").read_bytes() == dgm.model.read_bytes()
    for run in runs:
        said = dgm("tokenize", *run, "-s", "copy", "--sync").stderr
        assert "0 added, 0 relabelled" in said
        assert "forgotten" not in said


def test_an_export_is_plain_to_read_and_an_import_comes_in_batches(dgm, monkeypatch):
    dgm("tokenize", dgm.write("a.csv", ROWS + ",Hi!\n"))
    dgm("forget", "--label", "ham")
    dgm("store", "export", "all.jsonl")
    header, *entries = map(json.loads, (dgm.folder / "all.jsonl").read_text().splitlines())
    assert header["documents"] == 3
    assert [(e["id"], e["label"], e["tokens"], e["kinds"]) for e in entries[1:]] == [
        (f"{dgm.folder}/a.csv:5", "spam", ["cash", "prize"], "ww"),
        (f"{dgm.folder}/a.csv:6", None, ["hi", "!"], "wp"),
    ]
    monkeypatch.setattr(import_, "_BATCH_TOKENS", 4)
    import_.import_store(dgm.folder / "copy", str(dgm.folder / "all.jsonl"))
    assert held(dgm.folder / "copy") == held(dgm.store)


def test_an_import_merges_by_identity(dgm):
    dgm.write("ours.csv", "key,label,text\n1,x,same\n2,x,moved\n3,x,old\n4,x,ours\n")
    dgm.write("theirs.csv", "key,label,text\n1,X,same\n2,y,moved\n3,y,edited\n5,y,theirs\n")
    dgm("tokenize", "ours.csv", "--id-column", "key")
    dgm("tokenize", "theirs.csv", "--id-column", "key", "-s", "theirs")
    exported = dgm("store", "export", "-s", "theirs").raw
    said = dgm("store", "import", stdin=exported).stderr
    warning, summary = said.splitlines()
    assert "1 row from another source" in warning
    assert summary.startswith("1 added, 1 relabelled, 1 known, 0 skipped, 1 replaced by id")
    assert held(dgm.store) == ["x: ours", "x: same", "y: edited", "y: moved", "y: theirs"]
    before = files(dgm.store)
    assert dgm("store", "import", stdin=exported).stderr.startswith("0 added, 0 relabelled, 4 kn")
    assert files(dgm.store) == before


@pytest.mark.parametrize(
    ("option", "code", "why"), [("--pretokenized", 2, "analysis"), ("--table", 65, "holds text")]
)
def test_an_export_that_does_not_fit_the_store_is_refused(dgm, option, code, why):
    dgm("tokenize", dgm.write("a.csv", ROWS))
    dgm("tokenize", "a.csv", option, "-s", "other")
    before = files(dgm.store)
    exported = dgm("store", "export", "-s", "other").raw
    assert why in dgm("store", "import", stdin=exported, code=code).stderr
    assert files(dgm.store) == before


def malformed(exported):
    header, first, *rest = exported.splitlines(keepends=True)
    yield from (exported[:end] for end in range(0, len(exported) - 1, 23))
    yield from (header, header + first, exported + first, exported + exported, first, b"\xff\n")
    yield header + first + first + b"".join(rest[1:])
    yield header.replace(b'"documents":4', b'"documents":"4"') + first + b"".join(rest)
    entry = json.loads(first)
    changes = [{name: wrong} for name in entry for wrong in ([[]], {}, True, float("nan"))]
    changes = [
        change for change in changes if change not in ({"vouched": True}, {"corrected": True})
    ]
    changes += [{"tokens": tokens} for tokens in (["a"], ["a", "b", ""], ["a", "b", 1])]
    changes += [{"kinds": "wwc"}, {"kinds": "wwx"}, {"form": "table"}, {"form": "poem"}]
    changes += [{"form": "vector", "kinds": "c", "tokens": ["1\x1fx"]}, {"identity": "f" * 16}]
    changes += [{"label": " "}, {"label": "\ud800"}, {"date": float("inf")}, {"date": 10**400}]
    for change in changes:
        yield header + json.dumps(entry | change).encode() + b"\n" + b"".join(rest)


def test_a_cut_or_malformed_export_is_refused_and_changes_nothing(dgm):
    dgm("tokenize", dgm.write("a.csv", ROWS), "-s", "other")
    dgm("tokenize", "x=-", stdin="ours\n")
    before, exported = files(dgm.store), dgm("store", "export", "-s", "other").raw
    for content in malformed(exported):
        with pytest.raises(DataError, match=r"bad\.jsonl"):
            import_.import_store(dgm.store, str(dgm.write("bad.jsonl", content)))
        assert files(dgm.store) == before
    assert "-:5: it is cut short" in dgm("store", "import", stdin=exported[:-9], code=65).stderr
    newer = exported.replace(b'"version":2', b'"version":3', 1)
    assert "Upgrade dgm" in dgm("store", "import", stdin=newer, code=65).stderr


def test_npz_and_libsvm_hold_the_counts_for_other_programs(dgm):
    dgm("tokenize", "to be=-", stdin="zoo bee bee\n")
    dgm("tokenize", "-", "--input-format", "csv", stdin="label,text\n,cow\nor not,ant zoo!\n")
    counts = [[0, 0, 2, 0, 1], [0, 0, 0, 1, 0], [1, 1, 0, 0, 1]]
    dgm("store", "export", "counts.npz")
    piped = io.BytesIO(dgm("store", "export", "--as", "npz", fresh=True).raw)
    for matrix in map(scipy.sparse.load_npz, (dgm.folder / "counts.npz", piped)):
        assert matrix.has_sorted_indices
        assert matrix.toarray().tolist() == counts
    with np.load(dgm.folder / "counts.npz", allow_pickle=False) as arrays:
        assert arrays["terms"].tolist() == ["!", "ant", "bee", "cow", "zoo"]
        assert arrays["kinds"].tolist() == ["punctuation", *["word"] * 4]
        assert arrays["labels"].tolist() == ["to be", "", "or not"]
        assert arrays["ids"].tolist() == ["-:1", "-:2", "-:3"]

    assert "left out 1 document" in dgm("store", "export", "--as", "libsvm", "out").stderr
    matrix, labels = load_svmlight_file(dgm.folder / "out", zero_based=False)
    assert (matrix.toarray().tolist(), labels.tolist()) == (counts[::2], [1, 0])
    dgm("tokenize", "out", "-s", "again", "--strict")
    assert held(dgm.folder / "again") == ["0: 1=1 2=1 5=1", "1: 3=2 5=1"]


def test_vectors_keep_their_indices_values_and_labels(dgm):
    dgm("tokenize", dgm.write("a.svm", VECTORS))
    ours, our_labels = load_svmlight_file(io.BytesIO(dgm("store", "export", "--as", "libsvm").raw))
    given, labels = load_svmlight_file(dgm.folder / "a.svm")
    assert (ours != given).nnz == 0
    assert our_labels.tolist() == labels.tolist()


def test_an_empty_store_exports_in_every_form(dgm):
    dgm("tokenize", stdin="")
    for name in ("a.npz", "a.libsvm", "a.jsonl"):
        export_store(dgm.store, dgm.folder / name)
    assert scipy.sparse.load_npz(dgm.folder / "a.npz").shape == (0, 0)
    assert (dgm.folder / "a.libsvm").read_bytes() == b""
    assert dgm("store", "import", "a.jsonl", "-s", "copy").stderr.startswith("0 added")
