"""Sources through the real command: files, standard input and pipes."""

import csv
import gzip
import io
import json
import os
import select
import subprocess

import pytest

from tests.driver import EXECUTABLE, clean_environment
from tests.sources.forms import BARE_TSV, CSV, FORMS, JSONL, WESTERN, WESTERN_FORMS

MAIL = "From: a@example.org\r\nSubject: Lunch\r\n\r\nAt noon?\r\n"
TABLE = "label,size,colour\n" + "small,1.5,red\nlarge,1200,blue\nsmall,2,red\nlarge,900,blue\n" * 3


@pytest.fixture(scope="module")
def texts(dgm_in):
    """A folder with every form, and a model trained on the clean one."""
    dgm = dgm_in("texts")
    for name, (content, _) in FORMS.items():
        dgm.write(name, content)
    dgm("tokenize", "clean.csv")
    dgm("train-nb", "--kind", "multinomial", "--alpha", "1")
    return dgm


@pytest.fixture(scope="module")
def tables(dgm_in):
    dgm = dgm_in("tables")
    dgm("tokenize", "--table", dgm.write("train.csv", TABLE))
    dgm("train-nb")
    return dgm


def by_file(records):
    files = {}
    for record in records:
        files.setdefault(record.pop("id").partition(":")[0], []).append(record)
    return files


def next_line(process):
    assert select.select([process.stdout], [], [], 60)[0], "no answer while the pipe is open"
    return process.stdout.readline().decode()


def test_every_form_gives_the_tokens_of_its_clean_twin(texts):
    printed = by_file(texts.json("tokenize", "--print", "--strict", *FORMS))
    for name, (_, rows) in FORMS.items():
        assert [(r["label"], r["text"]) for r in printed[name]] == rows, name
        assert rows is not WESTERN or printed[name] == printed["clean.csv"], name


def test_every_form_gets_the_predictions_of_its_clean_twin(texts):
    predicted = by_file(texts.json("predict", "--strict", *WESTERN_FORMS))
    assert len(predicted["clean.csv"]) == len(WESTERN)
    assert predicted == dict.fromkeys(WESTERN_FORMS, predicted["clean.csv"])


def test_a_twin_adds_nothing_to_the_store(dgm):
    for name in "clean.csv", "excel-unicode.txt", "book.xlsx", "array.json":
        dgm("tokenize", dgm.write(name, WESTERN_FORMS[name]))
    assert dgm.json("store", "info")[0]["documents"] == len(WESTERN)


def test_a_guessed_encoding_is_reported(texts):
    assert "gb18030" in texts("tokenize", "--print", "gbk.csv").stderr


@pytest.mark.parametrize(
    "name",
    [
        "clean.csv",
        "no-header.csv",
        "no-header.tsv",
        "array.json",
        "fasttext.txt",
        "packed.jsonl.xz",
        "book.xlsx",
    ],
)
def test_training_takes_any_labelled_form_on_standard_input(dgm, name):
    printed = dgm.json("tokenize", "--print", stdin=WESTERN_FORMS[name])
    assert [(record["label"], record["text"]) for record in printed] == WESTERN


@pytest.mark.parametrize(
    "given",
    [
        CSV,
        BARE_TSV,
        JSONL,
        "INFO: started\n\nWARN: slow\n",
        "\n \n\n",
        "1%\r2%\r3%\n",
        "\0\1\2\3\na\n",
    ],
    ids=len,
)
def test_prediction_answers_each_line_of_standard_input_whole(texts, given):
    answers = texts.json("predict", "--with-text", stdin=given)
    lines = given.split("\n")[:-1]
    assert [(a["id"], a["text"]) for a in answers] == [
        (f"-:{n}", x) for n, x in enumerate(lines, 1)
    ]


def test_a_mail_on_standard_input_is_one_document(dgm):
    (record,) = dgm.json("tokenize", "--print", "spam=-", stdin=MAIL)
    assert (record["id"], record["label"]) == ("-", "spam")
    assert "noon" in record["tokens"]


def test_a_sheet_on_standard_input_can_be_asked_for(texts):
    answers = texts.json("predict", "--input-format", "csv", "--with-text", stdin=CSV)
    assert [answer["text"] for answer in answers] == [text for _, text in WESTERN]


def test_each_line_of_an_open_pipe_is_answered_at_once(texts):
    with texts.start("predict") as process:
        for line, label in [(b"Subject: cheap pills\n", "spam"), (b"lunch meeting\r\n", "ham")]:
            process.stdin.write(line)
            process.stdin.flush()
            assert next_line(process).split("\t")[1] == label


def test_a_mail_in_an_open_mbox_is_answered_when_the_next_begins(texts):
    with texts.start("predict") as process:
        process.stdin.write(f"From a@example.org Mon Jan  1 10:00:00 2024\n{MAIL}\n".encode() * 2)
        process.stdin.flush()
        assert next_line(process).startswith("-:1\t")


def test_each_row_of_a_table_in_an_open_pipe_is_answered_at_once(tables):
    with tables.start("predict") as process:
        for lines, label in [(b"Colour;Size\nred;1,5\n", "small"), (b"blue;1000\n", "large")]:
            process.stdin.write(lines)
            process.stdin.flush()
            assert next_line(process).split("\t")[1] == label


def test_process_substitution_and_named_pipes_are_read(dgm):
    dgm.write("rows.gz", gzip.compress(BARE_TSV.encode()))
    dgm.write("rows", CSV)
    os.mkfifo(dgm.folder / "pipe")
    script = '"$0" tokenize --print --format jsonl pipe <(cat rows.gz) & cat rows > pipe; wait $!'
    output = subprocess.check_output(
        ["bash", "-c", script, EXECUTABLE], cwd=dgm.folder, env=clean_environment(), timeout=60
    )
    printed = map(json.loads, output.splitlines())
    assert [(record["label"], record["text"]) for record in printed] == WESTERN * 2


def test_a_list_from_find_may_hold_any_name_and_a_bad_file(texts):
    names = [b"found/a\nb", b"found/caf\xe9", b"found/bad.csv"]
    for name in names:
        texts.write(os.fsdecode(name), "x,y,z\n1,2,3\n")
    result = texts(
        "predict", "--files-from", "-", "-0", "--ids", "--print0", stdin=b"\0".join(names)
    )
    assert result.raw.split(b"\0") == [*names[:2], b""]
    assert "found/bad.csv" in result.stderr


def test_a_bad_row_is_skipped_unless_the_run_is_strict(dgm):
    dgm.write("a.jsonl", JSONL + "{oops\n")
    assert "a.jsonl:7" in dgm("tokenize", "--strict", "a.jsonl", code=65).stderr
    assert "a.jsonl:7" in dgm("tokenize", "a.jsonl").stderr


def test_a_table_that_lacks_a_trained_column_is_refused(tables):
    assert "'colour'" in tables("predict", tables.write("new.csv", "size\n3\n"), code=65).stderr


def test_a_half_labelled_sheet_comes_back_with_its_predictions(dgm):
    sheet = 'ID;Text;Label;Note\n1;cheap pills;spam;\n2;lunch today;ham;"a;b"\n3;pills!;;x\n4;;;y\n'
    dgm("tokenize", dgm.write("sheet.csv", sheet))
    dgm("train-nb", "--kind", "multinomial", "--alpha", "1")
    output = dgm("predict", "--keep-columns", "sheet.csv").raw.decode("utf-8-sig")
    rows = list(csv.reader(io.StringIO(output)))
    assert [row[:4] for row in rows] == list(csv.reader(io.StringIO(sheet), delimiter=";"))
    assert [row[4] for row in rows[:4]] == ["predicted_label", "spam", "ham", "spam"]


def test_guesses_about_many_files_do_not_flood_the_terminal(dgm):
    for number in range(30):
        dgm.write(f"notes/{number}.txt", f"今天的会议改到下午{number}点，请准时参加".encode("gbk"))
    result = dgm("tokenize", "work=notes")
    assert result.stderr.count("a guess") == 20
    assert "Further notes on files are not shown.\n30 added" in result.stderr
