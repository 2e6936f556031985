"""`--attribute-column`."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

import dgm_cli
from tests.few_labels.sheets import TOPICS, accuracy, as_csv, files_of, info, inspected, messages

HEADER = ("label", "text", "product", "amount")
BOTH = ("--attribute-column", "product", "--attribute-column", "amount")


def tickets(count, seed=0):
    """The product marks out one topic, and a large amount another. The text tells little."""
    random = np.random.default_rng(seed)
    return [
        (
            label,
            text,
            "Gift card" if label == TOPICS[0] else random.choice(["Shoes", "Lamp", ""]),
            round(random.uniform(0, 90) + 100 * (label == TOPICS[1]), 2),
        )
        for label, text in messages(count, seed, own_words=1)
    ]


@pytest.fixture
def stocked(dgm):
    dgm.write("test.csv", as_csv(tickets(150, seed=1), HEADER))
    dgm("tokenize", dgm.write("a.csv", as_csv(tickets(90), HEADER)).name, *BOTH)
    return dgm


@pytest.mark.slow
@pytest.mark.parametrize(
    "trainer", ["train-svm", "train-nb", "train-nb --kind multinomial", "train-nn --epochs 30"]
)
def test_every_trainer_learns_from_categories_and_numbers(stocked, trainer):
    stocked(*trainer.split(), "--attribute-weight", 0)
    text_alone = accuracy(stocked)
    assert "Gave the attribute columns a weight" in stocked(*trainer.split()).stderr
    assert accuracy(stocked) >= max(text_alone + 0.2, 0.93)
    first, second, *_ = stocked.json("predict", "test.csv", "--explain")
    assert first["explanation"]["product=gift card"] > 0
    assert [v > 0 for name, v in second["explanation"].items() if name.startswith("amount=(")] == [
        True
    ]


def test_columns_that_tell_nothing_are_left_out_and_not_needed(dgm):
    random = np.random.default_rng(0)
    rows = [(*row, random.choice(list("abcdefgh")), random.random()) for row in messages(900, 0, 1)]
    dgm("tokenize", dgm.write("a.csv", as_csv(rows, HEADER)), *BOTH)
    assert "Left out the attribute columns" in dgm("train-svm").stderr
    assert dgm("predict", dgm.write("b.csv", as_csv(messages(3))), "-q").stderr == ""


def test_the_columns_are_remembered(stocked):
    stocked.write("a.csv", as_csv(tickets(91), HEADER))
    assert "1 added, 0 relabelled, 90 known" in stocked("tokenize", "a.csv").stderr
    stocked("tokenize", "test.csv")
    assert "product=gift card" in stocked.json("tokenize", "test.csv", "--print")[0]["tokens"]
    assert "150 forgotten" in stocked("forget", "test.csv").stderr


@pytest.mark.parametrize("has_ids", [False, True])
def test_naming_them_later_adds_no_row_twice_and_loses_no_label(dgm, has_ids):
    rows = [(n, *row) for n, row in enumerate([*tickets(30), *tickets(3)])]
    header = ("id" if has_ids else "number", *HEADER)
    dgm("tokenize", dgm.write("a.csv", as_csv(rows, header)))
    before = info(dgm)
    dgm.write("a.csv", as_csv([(n, "", *rest) for n, _, *rest in rows], header))
    assert "added again" not in dgm("tokenize", "a.csv", *BOTH).stderr
    assert (info(dgm)["documents"], info(dgm)["labels"]) == (33, before["labels"])
    assert "33 known" in dgm("tokenize", dgm.write("copy.csv", as_csv(rows, header))).stderr
    dgm("train-svm")
    assert inspected(dgm)["columns"]["product"] == {"categories": 3}


def test_every_form_of_the_sheet_gives_the_same_answers(stocked):
    stocked("train-svm")
    rows = tickets(150, seed=1)
    records = [dict(zip(HEADER, row, strict=True)) for row in rows]
    stocked.write("test.jsonl", "".join(json.dumps(each) + "\n" for each in records))
    german = pd.DataFrame(records)[list(reversed(HEADER))].rename(columns=str.title)
    german.to_csv(stocked.folder / "german.csv", sep=";", decimal=",", index=False)
    german.to_parquet(stocked.folder / "test.parquet")
    workbook = openpyxl.Workbook()
    for row in (HEADER, *rows):
        workbook.active.append(row)
    workbook.save(stocked.folder / "test.xlsx")
    expected = [row[1:] for row in stocked("predict", "test.csv").rows]
    for name in ("test.jsonl", "german.csv", "test.parquet", "test.xlsx"):
        assert [row[1:] for row in stocked("predict", name).rows] == expected, name
    assert [row[1:] for row in stocked("predict", "test.csv", *BOTH).rows] == expected

    frame = pd.DataFrame([dict(zip(HEADER, row, strict=True)) for row in tickets(90)])
    model = dgm_cli.train(frame, attribute_column=["product", "amount"])
    found = [each.probability for each in dgm_cli.predict_frame(model, german)]
    assert found == pytest.approx([float(row[1]) for row in expected])


def test_a_row_of_units_is_no_document_and_an_unlabelled_first_row_is(dgm):
    for first, documents in ((("", "", "", "EUR"), 9), (("", "Some text", "Lamp", "n/a"), 10)):
        dgm.write("a.csv", as_csv([first, *tickets(9)], HEADER))
        assert len(dgm("tokenize", "a.csv", "--print", *BOTH).rows) == documents


def test_what_prediction_lacks_is_never_passed_over(stocked):
    stocked("train-svm")
    bare = stocked.write("bare.csv", as_csv(messages(3)))
    assert "lacks 2 columns" in stocked("predict", bare, code=65).stderr
    assert "also reads amount, product" in stocked("predict", "-q", stdin="some text").stderr
    stocked.write("bad.csv", as_csv([("", "text", "Lamp", "twelve")], HEADER))
    assert "bad.csv:2: 'twelve'" in stocked("predict", "bad.csv", code=65).stderr
    stocked.write("new.csv", as_csv([("", "text", "Never seen", "")], HEADER))
    assert len(stocked("predict", "new.csv").rows) == 1


def test_a_stray_word_among_numbers_is_named_even_without_a_label(stocked):
    stocked(
        "tokenize", stocked.write("b.csv", as_csv([("", "text", "Lamp", "twelve")], HEADER)).name
    )
    assert "b.csv:2: 'twelve'" in stocked("train-svm", "--use-unlabelled", code=65).stderr
    stocked("train-svm", "--use-unlabelled", "--categorical", "amount")


def test_where_it_cannot_apply(stocked, samples):
    before = files_of(stocked.store)
    for source, options, code, complaint in [
        ("a.csv", ("colour",), 65, "has no column 'colour' for --attribute-column"),
        ("a.csv", ("label", "--label-column", "label"), 65, "is given two roles"),
        ("a.csv", ("Label",), 65, "cannot be an attribute too"),
        ("a.csv", ("amount", "--table"), 2, "every column is an attribute already"),
        (samples / "mail/inbox", ("amount",), 2, "has no effect on mail"),
    ]:
        failure = stocked("tokenize", source, "--attribute-column", *options, code=code)
        assert complaint in failure.stderr
    assert files_of(stocked.store) == before
    stocked("tokenize", "a.csv", "-s", "plain")
    failure = stocked("train-svm", "-s", "plain", "--attribute-weight", 1, code=2)
    assert "with --attribute-column" in failure.stderr


def test_an_export_keeps_them(stocked):
    stocked("store", "export", "all.jsonl")
    stocked("store", "import", "all.jsonl", "-s", "copy")
    for store in ("dgm-store", "copy"):
        stocked("train-svm", "-s", store)
    assert stocked("predict", "test.csv", "-s", "copy").rows == stocked("predict", "test.csv").rows
