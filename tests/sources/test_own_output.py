"""What `predict --keep-columns` writes reads back as the same documents."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgm_cli.cli.escaping import spreadsheet_text
from dgm_cli.sources.own_output import unguarded
from tests.sources.forms import delimited
from tests.sources.reading import Reading, write
from tests.store.stores import held

TEXTS = [
    ("+1", "+44 20 7946 ring now"),
    ("+1", "=SUM(A1)"),
    ("@home", "- a list"),
    ("@home", "'tis"),
]
SHEETS = {
    "text": ([("label", "text"), *TEXTS], []),
    "ids": ([("id", "label", "text"), *((f"-k{n}", *row) for n, row in enumerate(TEXTS))], []),
    "no header": (TEXTS, ["--no-column-names"]),
    "unknown names": ([("=kind", "+words"), *TEXTS], ["--column-names"]),
    "run on": ([("label", "text", ""), *TEXTS, ("+1", "well", "- then")], []),
    "table": ([("label", "+/-", "size"), *((*row, "-1,234.5 kg") for row in TEXTS)], ["--table"]),
}


@given(st.text(alphabet="'=+-@＝ \t\r1.e%:a", max_size=6).filter(lambda text: text[:1] != "'"))
def test_reading_undoes_the_guard(text):
    assert unguarded([spreadsheet_text(text)]) == [text]


@pytest.mark.parametrize("name", SHEETS)
def test_our_output_adds_nothing_and_comes_back_unchanged(dgm, name):
    rows, options = SHEETS[name]
    dgm("tokenize", dgm.write("a.csv", delimited(rows)), *options)
    before = held(dgm.store)
    dgm("train-svm")
    predict = ["predict", "--keep-columns", "--top", 2, "--explain"]
    first = dgm(*predict, "a.csv").raw
    assert b"'+44" in first
    assert dgm(*predict, dgm.write("out.csv", first)).raw == first
    for again in (options, []):
        assert "0 added, 0 relabelled" in dgm("tokenize", "out.csv", *again).stderr
    dgm("tokenize", "out.csv", *options, "-s", "new")
    assert held(dgm.folder / "new") == held(dgm.store) == before


@pytest.mark.parametrize(
    "command", ["lm-score --keep-columns", "predict --with-text --format csv --header"]
)
def test_our_other_sheets_lose_the_guard_too(dgm, command):
    dgm("tokenize", dgm.write("a.csv", delimited(SHEETS["text"][0])))
    dgm("train-svm")
    path = dgm.write("out.csv", dgm(*command.split(), "a.csv").raw)
    assert [text for _, text in Reading(path).pairs] == [text for _, text in TEXTS]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "label,text\nx,'+44\n"),
        ("a.csv", "label,text,predicted_label\nx,'+44,y\n"),
        ("a.tsv", "label\ttext\tpredicted_verdict\nx\t'+44\ty\n"),
        ("a.jsonl", '{"label": "x", "text": "\'+44", "predicted_verdict": "y"}\n'),
    ],
)
def test_an_apostrophe_stays_where_we_did_not_put_it(tmp_path, name, content):
    assert Reading(write(tmp_path / name, content)).pairs == [("x", "'+44")]


def test_our_columns_are_read_only_when_named(tmp_path):
    path = write(tmp_path / "a.csv", "remark,predicted_label,predicted_verdict\nfine,good,unsure\n")
    assert Reading(path).pairs == [(None, "fine")]
    assert Reading(path, label_column="predicted_label").pairs == [("good", "fine")]
