"""Whatever an id, a label or a text holds, it is shown and never obeyed."""

import csv
import io
import json
import re

import pytest

from tests.terminal import on_terminal

AWKWARD = [
    "tab\tline\nreturn\rslash\\n",
    "\x1b[31mred\x1b]0;title\x07\x9b2J",
    "[bold]loud[/bold] [/nothing] :smile:",
    "next\x85line\u2028and\u2029\x0b\x0c\x1c\u202eback",
]
FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =1", "＝1"]


def json_lines(texts, label=None):
    rows = [{"id": f"<{text}>", "text": text, "label": label or f"<{text}>"} for text in texts]
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture(scope="module")
def awkward(dgm_in):
    dgm = dgm_in("awkward")
    dgm("tokenize", dgm.write("rows.jsonl", json_lines(AWKWARD)), "--id-column", "id")
    dgm("train-svm")
    return dgm


def unescaped(cell):
    return cell.encode("latin-1", "backslashreplace").decode("unicode_escape")


def test_a_row_is_one_line_and_can_be_read_back(awkward):
    tsv = awkward("predict", "rows.jsonl", "--with-text")
    assert len(tsv.stdout.splitlines()) == len(AWKWARD)
    assert [(unescaped(r[0]), unescaped(r[4])) for r in tsv.rows] == [
        (f"<{t}>", t) for t in AWKWARD
    ]
    asked = "predict", "rows.jsonl", "--with-text", "--format"
    assert len(awkward(*asked, "jsonl", "--explain").stdout.splitlines()) == len(AWKWARD)
    assert len(awkward(*asked, "table").stdout.splitlines()) == 1 + len(AWKWARD)
    pictures = awkward(*asked, "table", "--explain").stdout
    assert pictures.count("\n\n") == len(AWKWARD)
    assert pictures.replace("\n", "").isprintable()
    assert [r["text"] for r in awkward.json("predict", "rows.jsonl", "--with-text")] == AWKWARD
    sheet = awkward("predict", "rows.jsonl", "--with-text", "--format", "csv").stdout
    assert [row["text"] for row in csv.DictReader(io.StringIO(sheet, newline=""))] == AWKWARD


@pytest.mark.parametrize("option", ["--format=csv", "--keep-columns"])
def test_formulas_stay_text_and_numbers_stay_numbers(awkward, option):
    cells = [*FORMULAS, "-2.5", "+31"]
    path = awkward.write(
        "cells.csv", "id,text\n" + "".join(f"{n},{c}\n" for n, c in enumerate(cells))
    )
    sheet = awkward("predict", path, option, *["--with-text"] * ("csv" in option)).stdout
    got = [row["text"] for row in csv.DictReader(io.StringIO(sheet, newline=""))]
    assert [re.sub(r"^' *", "'", cell) for cell in got] == [
        *("'" + formula.strip() for formula in FORMULAS),
        *cells[-2:],
    ]


@pytest.mark.parametrize(
    "command",
    [
        "predict rows.jsonl --with-text --explain",
        "predict rows.jsonl --format tsv",
        "predict rows.jsonl --format jsonl",
        "predict rows.jsonl --keep-columns",
        "predict rows.jsonl --print0",
        "predict rows.jsonl --only nothing",
        "rank-features --top 0",
        "inspect",
    ],
)
def test_a_terminal_is_sent_no_escape_or_markup_to_obey(awkward, command):
    shown = on_terminal(awkward, *command.split(), env={"NO_COLOR": 1})
    assert not re.search("[\x01-\x08\x0b-\x1f\x7f-\x9f\u202e]", shown)
    assert "[bold]loud[/bold] [/nothing] :smile:" in shown
    assert "[31mred" in shown


def test_warnings_and_usage_errors_show_a_name_as_it_is(awkward, tmp_path):
    name = "[red]\x1b[2J\n.bin"
    (tmp_path / name).write_bytes(bytes(range(256)))
    for arguments in ([tmp_path], [f"--{name}"]):
        (line,) = on_terminal(awkward, "predict", *arguments, streams=["stderr"]).splitlines()[:1]
        assert r"[red]\x1b[2J" in line
        assert ".bin" in line
