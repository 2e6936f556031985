"""Sheets that are not quite like the one that the model was trained on."""

import csv
import io

import pytest

PREDICTED = ["predicted_label", "predicted_probability", "predicted_verdict"]
ROWS = [("good", "great fun"), ("good", "great day"), ("bad", "awful mess"), ("bad", "awful day")]


@pytest.fixture(scope="module")
def trained(dgm_in):
    dgm = dgm_in("sheets")
    sheet = "label,remark\n" + "".join(f"{label},{text}\n" for label, text in ROWS)
    dgm("tokenize", dgm.write("train.csv", sheet), "--text-column", "remark")
    dgm("train-svm")
    return dgm


def kept(dgm, *arguments, **settings):
    result = dgm("predict", "--keep-columns", *arguments, **settings)
    return list(csv.reader(io.StringIO(result.raw.decode("utf-8-sig")))), result.stderr


def test_rows_that_cannot_be_read_come_back_without_predictions(trained):
    path = trained.write("bad.csv", 'n,remark\n1,great\n2,a,b\n3\n4,"open\n5,awful\n')
    (_, *rows), warnings = kept(trained, path, "--top", 2, "--explain", "-q")
    assert [row[:3] for row in rows] == [
        ["1", "great", "good"],
        ["2", "a,b", ""],
        ["3", "", ""],
        ["4", '"open', ""],
        ["5", "awful", "bad"],
    ]
    assert not any(cell for row in rows[1:4] for cell in row[2:])
    assert warnings.count("warning") == 3
    for verdict, number in [("good", "1"), ("bad", "5")]:
        assert [row[0] for row in kept(trained, path, "--only", verdict)[0]] == ["n", number]
    trained("predict", path, "--keep-columns", "--strict", code=65)


def test_a_broken_line_of_json_comes_back_too(trained):
    path = trained.write("bad.jsonl", '{"remark": "great"}\n{"remark": "cut\ntrue\n')
    rows, _ = kept(trained, path)
    assert [row[:2] for row in rows[1:]] == [
        ["great", "good"],
        ['{"remark": "cut', ""],
        ["true", ""],
    ]


def test_a_table_keeps_its_unreadable_rows_too(dgm):
    dgm("tokenize", "--table", dgm.write("t.csv", "label,x,y\na,1,1\na,2,1\nb,8,9\nb,9,9\n"))
    dgm("train-svm")
    rows, _ = kept(dgm, dgm.write("new.csv", "x,y\n1,1\n7\n9,9\n"))
    assert [row[:3] for row in rows[1:]] == [["1", "1", "a"], ["7", "", ""], ["9", "9", "b"]]


@pytest.mark.parametrize("sheet", ["n,remark\n1,great\n", "remark\ngreat\n", "n;body\n1;great\n"])
def test_a_sheet_on_stdin_is_known_by_its_header(trained, sheet):
    rows, _ = kept(trained, stdin=sheet)
    assert rows == kept(trained, trained.write("same.csv", sheet))[0]
    assert [row[-4:-2] for row in rows[1:]] == [["great", "good"]]


def test_prose_on_stdin_is_still_lines(trained):
    rows, _ = kept(trained, stdin="Comment, please\ngreat, thanks\n")
    assert [row[0] for row in rows] == ["text", "Comment, please", "great, thanks"]


def test_a_sheet_without_rows_gives_its_header(trained):
    expected = [["n", "remark", *PREDICTED]]
    assert kept(trained, trained.write("empty.csv", "n,remark\n"))[0] == expected
    assert kept(trained, stdin="n,remark\n")[0] == expected


def test_an_earlier_output_loses_all_that_was_predicted_and_nothing_else(trained):
    path = trained.write("own.csv", "explanation,remark\nmine,great\n")
    first = trained("predict", path, "--keep-columns", "--top", 2, "--explain")
    assert "geometric_margin" in first.stdout
    assert kept(trained, trained.write("again.csv", first.raw))[0] == kept(trained, path)[0]


def test_sheets_that_differ_are_named_though_their_rows_have_ids(trained):
    trained.write("a.csv", "id,remark\n1,great\n")
    trained.write("b.csv", "id,remark,more\n2,great,x\n")
    assert "b.csv has other columns than a.csv" in kept(trained, "a.csv", "b.csv", code=65)[1]


def test_top_0_gives_every_label(trained):
    assert trained("predict", "--top", 0, stdin="great\n").rows[0][1::3] == ["good", "bad"]


@pytest.mark.parametrize("trained_on", ["usual.tsv", "swapped.tsv"])
def test_two_columns_without_names_are_read_in_either_order(dgm, trained_on):
    dgm.write("usual.tsv", "".join(f"{label}\t{text}\n" for label, text in ROWS))
    dgm.write("swapped.tsv", "".join(f"{text}\t{label}\n" for label, text in ROWS))
    dgm("tokenize", trained_on)
    dgm("train-nb", "--kind", "multinomial")
    for name in ("usual.tsv", "swapped.tsv"):
        assert [(row[1], row[4]) for row in dgm("predict", name, "--with-text").rows] == ROWS
        assert dgm.json("evaluate", name)[0]["accuracy"] == 1


def test_a_chinese_review_column_is_the_text(dgm):
    path = dgm.write("zh.csv", "用户,评论内容,标签\n甲,很好,好评\n")
    assert dgm.json("tokenize", path, "--print")[0]["text"] == "很好"
