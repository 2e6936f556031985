import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

TEXTS = ["Parcel never came", "Charged twice", "Late and overcharged", "Hello", "Not yet read"]
SETS = [["delivery"], ["billing"], ["billing", "delivery"], [], None]


def sheet(cells, texts=None):
    stream = io.StringIO()
    texts = texts or [f"text {number}" for number in range(len(cells))]
    csv.writer(stream).writerows([("text", "labels"), *zip(texts, cells, strict=True)])
    return stream.getvalue()


def by_pandas(container):
    cells = [None if each is None else container(each) if each else [] for each in SETS]
    return pd.DataFrame({"text": TEXTS, "labels": cells}).to_csv(index=False)


def joined_by(separator):
    return sheet(["" if s is None else separator.join(s) or "[]" for s in SETS], TEXTS)


FORMS = {
    "list.csv": (by_pandas(list), ["--multi-label"]),
    "tuple.csv": (by_pandas(tuple), ["--multi-label"]),
    "set.csv": (by_pandas(set), ["--multi-label"]),
    "array.csv": (by_pandas(np.array), ["--multi-label"]),
    "numpy-strings.csv": (by_pandas(lambda each: list(np.array(each))), ["--multi-label"]),
    "frozenset.csv": (by_pandas(frozenset).replace("[]", "frozenset()"), ["--multi-label"]),
    "with-nan.csv": (by_pandas(lambda each: [*each, np.nan]), ["--multi-label"]),
    "spark.csv": (by_pandas(lambda each: f"[{', '.join(each)}]"), ["--multi-label"]),
    "postgres.csv": (
        by_pandas(lambda each: f"{{{','.join(each)}}}").replace("[]", "{}"),
        ["--multi-label"],
    ),
    "tags.csv": (by_pandas(list).replace("labels", "tags"), ["--multi-label"]),
    "json.csv": (by_pandas(json.dumps), ["--multi-label"]),
    "lines.csv": (joined_by("\n"), ["--multi-label"]),
    "hash.csv": (joined_by("#"), ["--label-separator", "#"]),
    "padded.csv": (joined_by(" ;; "), ["--label-separator", ";"]),
    "a.jsonl": (
        "\n".join(json.dumps({"text": t, "labels": s}) for t, s in zip(TEXTS, SETS, strict=True)),
        ["--multi-label"],
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_way_of_writing_labels_gives_the_same_sets(dgm, name):
    content, options = FORMS[name]
    records = dgm.json("tokenize", dgm.write(name, content), "--print", *options)
    assert [each["labels"] and sorted(each["labels"]) for each in records] == SETS
    dgm("tokenize", name, *options)
    (info,) = dgm.json("store", "info")
    assert (info["labels"], info["unlabelled"]) == ({"billing": 2, "delivery": 2}, 1)


def test_fasttext_lines(dgm):
    dgm.write("a.txt", "__label__a __label__c# one\n__label__a two __label__A\nthree\n")
    records = dgm.json("tokenize", "a.txt", "--print", "--multi-label")
    assert [each["labels"] for each in records] == [["a", "c#"], ["A"], None]


def test_quotes_and_commas_inside_a_listed_label(dgm):
    labels = ["it's, well", 'say "no"', "both ' and \"", "账单", "back\\slash"]
    dgm.write("a.csv", sheet([repr(labels), json.dumps(labels), "[1, 2.0]", "[draft]"]))
    records = dgm.json("tokenize", "a.csv", "--print", "--multi-label")
    assert [each["labels"] for each in records] == [labels, labels, ["1", "2"], ["draft"]]


@pytest.mark.parametrize(
    ("name", "hint"),
    [("list.csv", "--multi-label"), ("a.jsonl", "--multi-label"), ("hash.csv", "separator '#'")],
)
def test_without_the_option_there_is_one_warning_and_no_invented_class(dgm, name, hint):
    (warning,) = dgm("tokenize", "-q", dgm.write(name, FORMS[name][0])).stderr.splitlines()
    assert hint in warning
    assert dgm.json("store", "info")[0]["labels"] == {"billing": 1, "delivery": 1}
    assert hint in dgm("tokenize", name, "--strict", "-s", "other", code=65).stderr


def test_thousands_of_such_lines_get_one_warning(dgm):
    dgm.write("a.txt", "".join(f"__label__a __label__b text {n}\n" for n in range(25_000)))
    warning, totals = dgm("tokenize", "a.txt").stderr.splitlines()
    assert "a.txt:1 and 24,999 rows like it" in warning
    assert "25,000 with several labels" in totals


@pytest.mark.parametrize(
    "cells",
    [
        ["Toys", "Toys|Lego", "Toys|Dolls", "Books|Crime"],
        ["Ear, nose and throat", "Eyes", "Skin"],
        ["1", "1,5", "2", "2,5", "5"],
        ["c", "c#", "f#"],
    ],
)
def test_a_label_that_only_holds_a_separator_stays_one(dgm, cells):
    assert dgm("tokenize", "-q", dgm.write("a.csv", sheet(cells))).stderr == ""
    assert sorted(dgm.json("store", "info")[0]["labels"]) == sorted(cells)


def test_joined_cells_may_be_taken_as_written(dgm):
    dgm.write("a.csv", sheet(["a", "b", "a,b"] * 3))
    assert dgm("tokenize", "-q", "a.csv", "--no-multi-label").stderr == ""
    dgm("train-nb")
    assert dgm.json("evaluate", "a.csv")[0]["classes"]["a,b"]["support"] == 3


def test_a_later_file_of_only_joined_cells_is_not_learned_in_silence(dgm):
    dgm("tokenize", dgm.write("a.csv", sheet(["a", "b"])))
    later = dgm.write("b.csv", sheet(["a;b"], ["another"]))
    assert "--label-separator ';'" in dgm("tokenize", "-q", later).stderr


def test_multi_label_without_its_separator_stops(dgm):
    dgm.write("a.csv", joined_by("|"))
    assert "--label-separator '|'" in dgm("tokenize", "a.csv", "--multi-label", code=65).stderr
    assert dgm.json("store", "info")[0]["documents"] == 0


def test_contradicting_options(dgm):
    dgm.write("a.csv", joined_by("|"))
    dgm("tokenize", "a.csv", "--no-multi-label", "--label-separator", "|", code=2)
    assert not dgm.store.exists()


@pytest.mark.parametrize("kind", [int, float, bool])
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet"])
def test_lists_of_0_and_1_are_rows_of_a_label_matrix(dgm, kind, name):
    rows = [list(map(kind, row)) for row in ([1, 0, 1], [0, 1, 0], [0, 0, 0])]
    frame, path = pd.DataFrame({"text": TEXTS[:3], "labels": rows}), dgm.folder / name
    if name == "a.jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        (frame.to_csv if name == "a.csv" else frame.to_parquet)(path, index=False)
    records = dgm.json("tokenize", name, "--print", "--multi-label")
    assert [each["labels"] for each in records] == [["0", "2"], ["1"], []]


def test_a_row_for_each_label_of_an_id(dgm):
    dgm.write("a.csv", "id,text,label\n1,late,x\n2,dear,y\n1,late,y\n")
    for _ in range(2):
        assert "0 relabelled" in dgm("tokenize", "a.csv", "--multi-label").stderr
    assert [line["labels"] for line in dgm("store", "export", "-").records[1:]] == [
        ["x", "y"],
        ["y"],
    ]


def test_cells_that_cannot_be_read_as_labels_are_not_learned_in_silence(dgm):
    dgm.write("nested.csv", sheet(['[{"name": "a"}]']))
    assert "nested list" in dgm("tokenize", "nested.csv", "--multi-label", code=65).stderr
    pd.DataFrame({"text": TEXTS, "label": SETS}).to_json(dgm.folder / "a.json", orient="split")
    assert "records" in dgm("tokenize", "a.json", "--multi-label", code=65).stderr
    dgm.write("pairs.csv", sheet(["a;x", "a;y", "b;x"]))
    assert "--label-separator ';'" in dgm("tokenize", "-q", "pairs.csv", "--multi-label").stderr


def test_our_sheet_keeps_an_empty_list_and_tells_of_a_column_that_it_drops(dgm):
    dgm("tokenize", dgm.write("a.jsonl", FORMS["a.jsonl"][0]), "--multi-label")
    dgm("train-nb")
    dgm.write("out.csv", dgm("predict", "a.jsonl", "--keep-columns", "--explain").raw)
    records = dgm.json("tokenize", "out.csv", "--print")
    assert [each["labels"] for each in records] == SETS
    assert "'explanation'" in dgm("predict", "-q", "out.csv", "--keep-columns").stderr
    assert dgm("predict", "-q", "out.csv", "--keep-columns", "--explain").stderr == ""
