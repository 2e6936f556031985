import json

import numpy as np
from scipy.sparse import csr_array
from sklearn.datasets import load_svmlight_file

from tests.multi_label.tickets import LABELS, as_jsonl, tickets, truths_of

SHEET = (
    "id,text,label\n1,never came,delivery\n2,charged,billing\n3,late and dear,billing;delivery\n"
)


def label_sets(dgm, *options):
    lines = dgm("store", "export", "-", *options).records[1:]
    return {line["id"]: line["labels"] for line in lines}


def files_of(store):
    return {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}


def test_the_option_and_the_separator_stick_and_an_edit_relabels(dgm):
    dgm("tokenize", dgm.write("a.csv", SHEET), "--label-separator", ";")
    dgm.write("a.csv", SHEET.replace("billing;delivery", "Delivery ; billing") + "4,hi,x;y\n")
    assert "1 added, 0 relabelled, 3 known" in dgm("tokenize", "a.csv").stderr
    dgm.write("a.csv", SHEET.replace("billing;delivery", "[]"))
    assert "1 relabelled" in dgm("tokenize", "a.csv").stderr
    assert label_sets(dgm) == {"1": ["delivery"], "2": ["billing"], "3": [], "4": ["x", "y"]}
    assert "--no-multi-label" in dgm("tokenize", "a.csv", "--no-multi-label", code=2).stderr


def test_following_the_hint_completes_the_store(dgm):
    assert "--label-separator ';'" in dgm("tokenize", dgm.write("a.csv", SHEET)).stderr
    assert "1 added, 0 relabelled" in dgm("tokenize", "a.csv", "--label-separator", ";").stderr
    assert label_sets(dgm)["3"] == ["billing", "delivery"]


def test_a_store_of_other_documents_does_not_turn_multi_label(dgm, samples):
    dgm("tokenize", samples / "topics" / "train.tsv")
    before = files_of(dgm.store)
    failure = dgm("tokenize", dgm.write("a.csv", SHEET), "--label-separator", ";", code=2)
    assert "one label a document" in failure.stderr
    dgm("tokenize", "a.csv", "--label-separator", ";", "-s", "several")
    dgm("store", "export", "several.jsonl", "-s", "several")
    dgm("store", "import", "several.jsonl", code=2)
    dgm("train-svm", "--base", "several", code=2)
    after = files_of(dgm.store)
    assert {p: c for p, c in after.items() if p.name != "lock"}.items() <= before.items()


def test_a_document_in_the_folders_of_several_labels_has_them_all(dgm):
    for name in ("news/grain/1.txt", "news/wheat/1.txt", "news/ship/1.txt"):
        dgm.write(name, "wheat exports by sea")
    dgm.write("news/ship/2.txt", "a port strike")
    dgm("tokenize", "news", "--multi-label")
    assert sorted(label_sets(dgm).values()) == [["grain", "ship", "wheat"], ["ship"]]
    assert "0 added, 0 relabelled" in dgm("tokenize", "news").stderr
    (dgm.folder / "news/wheat/1.txt").unlink()
    assert "0 added, 1 relabelled" in dgm("tokenize", "news").stderr
    assert sorted(label_sets(dgm).values()) == [["grain", "ship"], ["ship"]]


def test_a_mail_in_two_folders_has_both_labels(dgm, samples):
    mail = next((samples / "mail" / "ham" / "cur").iterdir()).read_bytes()
    dgm.write("work/a.eml", mail)
    dgm.write("travel/a.eml", mail)
    assert dgm("tokenize", "-q", "work=work", "travel=travel", "--multi-label").stderr == ""
    assert list(label_sets(dgm).values()) == [["travel", "work"]]


def test_the_limit_counts_labels_and_not_their_combinations(dgm):
    rows = [(f"text {n}", [f"a{n % 110}", f"b{n // 110}"]) for n in range(11_000)]
    dgm("tokenize", dgm.write("a.jsonl", as_jsonl(rows)), "--multi-label")
    assert len(dgm.json("store", "info")[0]["labels"]) == 210


def test_forget_sync_and_compact(stocked):
    rows = tickets(600)
    stocked.write("train.jsonl", as_jsonl(rows[:500]))
    assert "100 forgotten" in stocked("tokenize", "train.jsonl", "--sync").stderr
    stocked("forget", "--label", "BILLING")
    stocked("forget", stocked.write("some.jsonl", as_jsonl(rows[:100])))
    stocked("store", "compact")
    kept = [labels for _, labels in rows[100:500] if "billing" not in labels]
    assert list(label_sets(stocked).values()) == kept
    stocked.write("train.jsonl", as_jsonl(rows[:110]))
    assert "--force" in stocked("tokenize", "train.jsonl", "--sync", code=65).stderr


def test_export_and_import_lose_nothing(stocked):
    stocked("tokenize", stocked.write("more.jsonl", json.dumps({"text": "hi", "labels": None})))
    stocked("store", "export", "all.jsonl")
    stocked("store", "import", "all.jsonl", "-s", "copy")
    assert stocked("store", "export", "-", "-s", "copy").raw == stocked("store", "export", "-").raw
    assert list(label_sets(stocked).values()) == [labels for _, labels in tickets(600)] + [None]


def test_matrix_exports_hold_the_label_matrix(stocked):
    truths = truths_of(tickets(600))
    for _ in range(2):  # our own export may be replaced
        stocked("store", "export", "a.libsvm")
    _, labels = load_svmlight_file(stocked.folder / "a.libsvm", multilabel=True)
    assert labels == [tuple(np.flatnonzero(row)) for row in truths]
    stocked("tokenize", "a.libsvm", "--multi-label", "-s", "vectors")
    assert list(label_sets(stocked, "-s", "vectors").values()) == [
        list(map(str, np.flatnonzero(row))) for row in truths
    ]

    stocked("store", "export", "a.npz")
    with np.load(stocked.folder / "a.npz") as saved:
        indices, indptr = saved["label_indices"], saved["label_indptr"]
        assert tuple(saved["label_names"]) == LABELS
    assert (csr_array((np.ones(len(indices)), indices, indptr)).toarray() == truths).all()


def test_language_commands_take_the_documents_that_have_a_label(stocked):
    billing = [row for row in tickets(600) if "billing" in row[1]]
    stocked("tokenize", stocked.write("b.jsonl", as_jsonl(billing)), "--multi-label", "-s", "b")
    assert stocked("lm-next", "--label", "billing").rows == stocked("lm-next", "-s", "b").rows
    assert stocked("compare", "billing", "delivery").rows
