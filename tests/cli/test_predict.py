import csv
import io
import os

import pytest

from tests.training.data import FIVE, probability_matrix

TEXTS = "the striker scored a goal\n\nsimmer the beans\nthe bank cut interest rates\n"
SHEET = [
    ["No", "Comment", "Label", "Note"],
    ["007", 'great, "really" great', "good", "北京"],
    ["008", "awful and\nbroken", "bad", ""],
    ["009", "so great", "", "a;b"],
    ["010", "", "", "no comment"],
    ["011", "awful, 很差", "", " padded "],
    ["012", "great value", "good", "-5"],
    ["013", "broken again", "bad", "1,5"],
    ["009", "so great", "", "a;b"],
]
PREDICTED = ["predicted_label", "predicted_probability", "predicted_verdict"]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def sheet_of(result):
    return list(csv.reader(io.StringIO(result.raw.decode("utf-8-sig"), newline="")))


def test_every_format_has_the_same_row_for_each_line(topics):
    columns = ["id", "label", "probability", "verdict"]
    rows = topics("predict", stdin=TEXTS).rows
    assert [row[0] for row in rows] == ["-:1", "-:2", "-:3", "-:4"]
    assert [rows[n][1] for n in (0, 2, 3)] == ["football", "cooking", "finance"]
    assert topics("predict", "--header", stdin=TEXTS).rows == [columns, *rows]
    assert sheet_of(topics("predict", "--format", "csv", stdin=TEXTS)) == [columns, *rows]
    for row, record in zip(rows, topics.json("predict", stdin=TEXTS), strict=True):
        assert list(record) == [*columns, "scores"]
        assert [record[name] for name in columns] == pytest.approx(
            [*row[:2], float(row[2]), row[3]]
        )


def test_no_input_gives_no_row(topics):
    assert topics("predict").stdout == ""
    assert topics("predict", "--format", "csv").stdout == "id,label,probability,verdict\n"


def test_top_appends_the_runners_up(topics):
    for row in topics("predict", "--top", 3, stdin=TEXTS).rows:
        assert len({row[1], row[4], row[6]}) == 3
        assert float(row[2]) >= float(row[5]) >= float(row[7])
    everything = probability_matrix(topics.json("predict", "--top", 99, stdin=TEXTS))
    assert everything.sum(axis=1) == pytest.approx(1)


def test_below_the_least_probability_the_verdict_is_unsure(topics):
    rows = topics("predict", "--min-probability", 0.6, stdin=TEXTS).rows
    assert [row[3] for row in rows] == [r[1] if float(r[2]) >= 0.6 else "unsure" for r in rows]
    doubted = topics("predict", "--min-probability", "60%", "--only", "unsure", stdin=TEXTS)
    assert doubted.rows == [rows[1]]


def test_only_ids_and_print0(topics):
    only = "predict", "--only", "Football", "--only", "cooking", "--min-probability", 0.6
    assert topics(*only, "--ids", stdin=TEXTS).raw == b"-:1\n-:3\n"
    assert topics(*only, "--print0", stdin=TEXTS).raw == b"-:1\0-:3\0"


def test_print0_gives_names_that_can_be_opened(topics, tmp_path):
    names = [os.fsencode(tmp_path) + name for name in (b"/a\nb\\.txt", b"/caf\xe9.txt")]
    for name in names:
        with open(name, "w") as file:
            file.write("a goal")
    assert topics("predict", tmp_path, "--print0").raw.split(b"\0") == [*names, b""]
    assert topics("predict", tmp_path, "--ids").raw.count(b"\n") == 2


def test_a_line_on_stdin_is_never_split_into_label_and_text(topics):
    (row,) = topics("predict", "--with-text", stdin="finance\ta goal\n").rows
    assert row[4] == r"finance\ta goal"


def test_character_ngrams_are_credited_to_their_words(topics):
    (record,) = topics.json("predict", "--explain", stdin="goalkeeping жук\n")
    explanation = record["explanation"]
    assert (record["label"], next(iter(explanation))) == ("football", "goalkeeping")
    assert not any("*" in name or "жук" in name for name in explanation)
    assert sum(explanation.values()) + record["bias"] == pytest.approx(record["scores"]["football"])
    assert record["bias"] == pytest.approx(topics.json("inspect")[0]["bias"]["football"], abs=1e-6)


def test_a_short_explanation_still_adds_up(topics):
    text = "the striker scored a goal in the second half after the referee gave a penalty\n"
    (record,) = topics.json("predict", stdin=text)
    (row,) = topics("predict", "--explain", stdin=text).rows
    amounts = dict(part.rsplit(" ", 1) for part in row[4].split(", "))
    assert list(amounts)[-2:] == ["(other words)", "(bias)"]
    assert sum(map(float, amounts.values())) == pytest.approx(record["scores"][row[1]], abs=0.005)


def test_chinese_characters_are_credited_to_their_words(dgm, samples):
    dgm("tokenize", samples / "reviews-zh" / "train.csv")
    dgm("train-svm")
    (record,) = dgm.json("predict", "--explain", stdin="房间干净，态度热情\n")
    assert {"干净", "热情"} <= record["explanation"].keys()
    total = sum(record["explanation"].values()) + dgm.json("inspect")[0]["bias"]["好评"]
    assert total == pytest.approx(record["scores"]["好评"], abs=1e-6)


def test_a_spam_models_verdicts_can_be_asked_for_by_its_labels(dgm, samples):
    dgm("tokenize", f"good={samples / 'mail' / 'ham'}", f"junk={samples / 'mail' / 'spam'}")
    dgm("train-nb", "--positive", "junk", "--max-fp-rate", 0.1)
    inbox = "predict", samples / "mail" / "inbox"
    rows = dgm(*inbox).rows
    spam = [row for row in rows if row[3] == "spam"]
    assert 0 < len(spam) < len(rows) == 12
    assert dgm(*inbox, "--only", "junk").rows == dgm(*inbox, "--only", "spam").rows == spam
    assert {row[3] for row in dgm(*inbox, "--min-probability", 1).rows} == {"unsure"}


def test_the_environment_names_the_store_and_the_model(dgm):
    env = {"DGM_STORE": "counts", "DGM_MODEL": "spam.joblib"}
    dgm("tokenize", dgm.write("five.tsv", FIVE), env=env)
    dgm("train-nb", "--kind", "multinomial", env=env)
    assert dgm("predict", "-m", "spam.joblib", stdin="cheap\n").rows[0][1] == "spam"
    dgm("predict", "-s", "counts", stdin="cheap\n", code=66)


@pytest.fixture(scope="module")
def survey(dgm_in):
    dgm = dgm_in("survey")
    dgm("tokenize", dgm.write("sheet.csv", as_csv(SHEET)), "--text-column", "Comment")
    dgm("train-svm")
    return dgm


@pytest.mark.parametrize(("encoding", "delimiter"), [("utf-8", ","), ("utf-16", ";")])
def test_a_half_labelled_sheet_comes_back_whole(survey, encoding, delimiter):
    path = survey.write("saved.csv", as_csv(SHEET, delimiter=delimiter).encode(encoding))
    result = survey("predict", path, "--keep-columns")
    header, *rows = back = sheet_of(result)
    assert result.raw.startswith("\ufeffNo,".encode())
    assert [row[:4] for row in back] == SHEET
    assert header[4:] == PREDICTED
    commented = [row[4] for row in rows if row[1]]
    assert commented == ["good", "bad", "good", "bad", "good", "bad", "good"]
    assert survey("predict", survey.write("again.csv", result.raw), "--keep-columns") == result


def test_a_sheet_keeps_its_header_when_no_row_is_wanted(survey):
    options = "--keep-columns", "--only", "unsure"
    assert sheet_of(survey("predict", "sheet.csv", *options)) == [SHEET[0] + PREDICTED]


def test_cells_that_share_a_heading_or_have_none_are_kept(survey):
    rows = [["Comment", "Note", "Note", ""], ["great", "a", "b", "c"], ["awful", "d", "e", "f"]]
    path = survey.write("odd.csv", as_csv(rows))
    assert [row[:4] for row in sheet_of(survey("predict", path, "--keep-columns"))] == rows
    for record, row in zip(survey.json("predict", path, "--keep-columns"), rows[1:], strict=True):
        assert list(record.values())[:4] == row


def test_sheets_of_other_columns_are_not_mixed(survey):
    other = survey.write("other.csv", "Comment\ngreat\n")
    assert "other.csv" in survey("predict", "sheet.csv", other, "--keep-columns", code=65).stderr
