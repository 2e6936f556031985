"""Headers, titles, run-on text and fastText lines, as other programs write them."""

import json

import pytest

from dgm_cli.records import Form, Layout
from tests.sources.forms import delimited
from tests.sources.reading import Reading, write
from tests.store.stores import held

ANSWERS = [
    ("food" if n % 2 else "service", f"It took far too long at table {n}") for n in range(12)
]
BY_POSITION = {"text_columns": ("3",), "label_column": "4"}
QUALTRICS = [
    ("StartDate", "ResponseId", "Q1", "Q2"),
    ("Start Date", "Response ID", "Tell us more", "Area"),
    tuple(json.dumps({"ImportId": name}) for name in ("startDate", "_recordId", "QID1", "QID2")),
]
QUESTIONS = ("Respondent ID", "Collector ID", "What could we do better next time?", "Area")
HEADERS = {
    "Google Forms": [("Zeitstempel", "Nummer", "Was können wir noch besser machen?", "Bereich")],
    "Qualtrics": QUALTRICS,
    "Qualtrics' workbook": QUALTRICS[:2],
    "older Qualtrics": [*QUALTRICS[:2], [cell.replace('"', "'") for cell in QUALTRICS[2]]],
    "oldest Qualtrics": [("V1", "V2", "Q1", "Q2"), ("StartDate", "Number", "Tell us", "Area")],
    "SurveyMonkey": [QUESTIONS, ("", "", "Open-Ended Response", "Response")],
    "SurveyMonkey in German": [QUESTIONS, ("", "", "Offene Antwort", "Beantwortung")],
    "two languages": [("date", "no", "text", "label"), ("日期", "编号", "文本", "标签")],
}


def survey(path, header, answers=ANSWERS):
    rows = [
        (f"3/{n + 1}/2026 10:00", 100 + n, text, label) for n, (label, text) in enumerate(answers)
    ]
    return write(path, delimited([*header, *rows]))


@pytest.mark.parametrize("name", HEADERS)
def test_no_row_of_a_header_becomes_a_class(tmp_path, name):
    reading = Reading(survey(tmp_path / "a.csv", HEADERS[name]), **BY_POSITION)
    assert reading.pairs == ANSWERS
    assert len(HEADERS[name]) == 1 or "of the header" in reading.notes


@pytest.mark.parametrize("name", ["Google Forms", "Qualtrics", "SurveyMonkey"])
def test_nor_where_the_columns_are_known_by_position(tmp_path, name):
    trained = {"trained_form": Form.ROW, "trained_layout": Layout("4", None, ("3",))}
    reading = Reading(survey(tmp_path / "a.csv", HEADERS[name]), **trained)
    assert reading.pairs == ANSWERS
    assert "of column names" in reading.notes


@pytest.mark.parametrize(
    "header", [("Tell us what you think", "Which area?"), ("Say a word or two", "Topic")]
)
def test_a_question_or_a_name_over_labels_is_a_header(tmp_path, header):
    path = write(tmp_path / "a.csv", delimited([header, *(row[::-1] for row in ANSWERS)]))
    assert Reading(path).pairs == ANSWERS


@pytest.mark.parametrize("rows", [0, 1])
def test_a_form_with_hardly_any_answers_has_a_header_too(tmp_path, rows):
    header = [("Timestamp", "Name", "What could we do better next time?", "Category")]
    path = survey(tmp_path / "a.csv", header, ANSWERS[:rows])
    assert Reading(path, **BY_POSITION).pairs == ANSWERS[:rows]


def test_a_header_that_nothing_gives_away_is_questioned(tmp_path):
    path = write(tmp_path / "a.csv", delimited([("the area", "what they said of us"), *ANSWERS]))
    assert "only the first row has the label 'the area'" in Reading(path).notes
    assert Reading(path, column_names=True).pairs == ANSWERS
    assert Reading(path, column_names=False).notes == ""
    few = write(tmp_path / "b.csv", "what they said,the area\ncold soup,food\nlong queue,service\n")
    assert "only the first row" in Reading(few, label_column="2", text_columns=("1",)).notes


@pytest.mark.parametrize("header", [[], [("date", "no", "text", "label")]])
def test_a_first_answer_with_a_rare_label_is_data(tmp_path, header):
    answers = [("other", "No idea"), *ANSWERS]
    assert Reading(survey(tmp_path / "a.csv", header, answers), **BY_POSITION).pairs == answers


def test_a_header_s_further_rows_come_back_without_predictions(dgm):
    survey(dgm.folder / "a.csv", QUALTRICS)
    dgm("tokenize", "a.csv", "--text-column", "Q1", "--label-column", "Q2")
    dgm("train-nb")
    assert len(dgm("predict", "a.csv").rows) == len(ANSWERS)
    lines = dgm("predict", "a.csv", "--keep-columns").stdout.splitlines()
    assert lines[1] == "Start Date,Response ID,Tell us more,Area,,,"
    assert len(lines) == 3 + len(ANSWERS)


@pytest.mark.parametrize(
    ("header", "texts"),
    [
        (
            "Summary,Issue key,Comment,Comment,Description,Project description",
            "summary description",
        ),
        ("Id,Subject,Description", "subject description"),
        ("Ticket Subject,Ticket Description", "ticket_subject ticket_description"),
        ("body,comments,title", "title body"),
        ("issue_url,issue_title,body", "issue_title body"),
        ("title,selftext,subreddit", "title selftext"),
        ("reviewerName,reviewText,summary", "summary reviewtext"),
        ("product_title,review_headline,review_body", "review_headline review_body"),
        ("title,text,subject", "title text"),
        ("headline,short_description", "headline short_description"),
        ("title,summary", "title summary"),
        ("标题,内容", "标题 内容"),
        ("工单标题,问题描述", "工单标题 问题描述"),
        ("job title,comment", "comment"),
        ("Summary,Issue key,Status", "summary"),
    ],
)
def test_a_title_and_its_body_are_read_together(tmp_path, header, texts):
    cells = header.lower().replace(" ", "_")
    reading = Reading(write(tmp_path / "a.csv", f"label,{header}\nx,{cells.replace('_', '-')}.\n"))
    assert reading.pairs[0][1].replace("-", "_").replace(".", "").split() == texts.split()


def test_a_participant_s_number_is_no_title(tmp_path):
    path = write(tmp_path / "a.csv", "subject,text,label\n17,one,x\n")
    assert Reading(path).pairs == [("x", "one")]


def test_long_text_that_is_left_out_is_named(tmp_path):
    rows = "label,text,Resolution,Created,Agent,处理意见\n"
    rows += "x,one,We sent them a new one,2026/03/03 10:00 AM GMT+1,Ann Lee,已经给客户重新发货了\n"
    path = write(tmp_path / "a.csv", rows)
    assert "read 'text' but not 'resolution', '处理意见'." in Reading(path).notes
    assert Reading(path, text_columns=("text",)).notes == ""


def test_a_model_keeps_its_columns_and_can_do_without_a_title(tmp_path):
    both = write(tmp_path / "both.csv", "label,title,body\nx,one,two\n")
    body = write(tmp_path / "body.csv", "label,body\nx,two\n")
    other = write(tmp_path / "other.csv", "label,subject,description\nx,one,two\n")
    assert Reading(body).twin(both).pairs == [("x", "two")]
    assert Reading(both).twin(other).pairs == [("x", "one\ntwo")]
    without = Reading(both).twin(body)
    assert without.pairs == [("x", "two")]
    assert "has no column 'title'; read 'body' instead" in without.notes


def test_a_store_that_read_the_body_alone_keeps_its_rows(dgm):
    dgm("tokenize", dgm.write("a.csv", "label,body\nx,two\n"))
    dgm("tokenize", dgm.write("a.csv", "label,title,body\ny,one,two\nx,three,four\n"))
    assert held(dgm.store) == ["x: four", "y: two"]


@pytest.mark.parametrize(
    ("content", "last"),
    [
        ("label,text,,\n{0}y,well, then, bye\n", "well, then, bye"),
        ("v1,text,Unnamed: 2,Unnamed: 3\n{0}y,well,, bye\n", "well,, bye"),
        ("text,label,,\n{1}well, then, bye,y\n", "well, then, bye"),
        ("text,label,,\n{1}well,y,checked,\n", "well"),
    ],
)
def test_text_that_runs_on_is_joined(tmp_path, content, last):
    content = content.format("x,one,,\ny,two,,\n", "one,x,,\ntwo,y,,\n")
    reading = Reading(
        write(tmp_path / "a.csv", content), label_column="v1" if "v1" in content else None
    )
    assert reading.pairs == [("x", "one"), ("y", "two"), ("y", last)]
    assert ("runs on" in reading.notes) == (last != "well")


def test_a_full_column_without_a_name_is_not_run_on_text(tmp_path):
    reading = Reading(write(tmp_path / "a.csv", "label,text,\nx,one,we rang them back twice\n"))
    assert reading.pairs == [("x", "one")]
    assert "left out a column of text that has no name" in reading.notes


@pytest.mark.parametrize(
    "line",
    [
        "{text} __label__{label}",
        "{text}\t__label__{label} ",
        "{text},__label__{label}",
        "__label__{label},{text}",
        "__label__{label};{text}",
        "__label__{label}, {text}",
    ],
)
def test_fasttext_labels_may_come_last_or_meet_a_separator(tmp_path, line):
    rows = [
        ("ab"[n % 2], f"{word} of us, then")
        for n, word in enumerate(["The", "A", "One"] * 9 + ["Some", "Ten"])
    ]
    lines = [line.format(label=label, text=text) for label, text in rows]
    assert Reading(write(tmp_path / "a.txt", "\n".join(lines))).pairs == rows


@pytest.mark.parametrize(
    ("line", "said"),
    [("__label__a|word{n} wins", "different labels"), ("__label__Paris,France w{n}", "a comma")],
)
def test_fasttext_labels_that_may_hold_text_are_questioned(tmp_path, line, said):
    lines = [line.format(n=n) for n in range(30)]
    reading = Reading(write(tmp_path / "a.txt", "\n".join(lines)))
    assert reading.pairs[0][0] == lines[0].split()[0].removeprefix("__label__")
    assert said in reading.notes


@pytest.mark.parametrize(
    "content",
    [
        delimited([("the area", "what they said of us"), *ANSWERS]),
        "".join(f"__label__a:word{n} wins\n" for n in range(30)),
    ],
)
def test_quiet_does_not_hide_a_doubt_about_classes(dgm, content):
    assert "warning: rows" in dgm("tokenize", "-q", dgm.write("rows", content).name).stderr


def test_prose_about_fasttext_is_not_fasttext(tmp_path):
    path = write(tmp_path / "a.txt", "Write __label__x first.\n")
    assert Reading(path).documents[0].form is Form.FILE
