"""Quotes, headers and columns of delimited files."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgm_cli.errors import DataError, UsageError
from dgm_cli.sources.delimited import Dialect, RowSplitter
from dgm_cli.sources.options import InputFormat, ReadOptions
from tests.sources.forms import HEADER, delimited
from tests.sources.reading import Reading, write

CELLS = st.text(alphabet=list('ab é中 ",;|\t\n\\\u2028\x85'), max_size=8)
QUOTING = st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])


@given(
    st.lists(st.lists(CELLS, min_size=1, max_size=4), max_size=6),
    st.sampled_from(",;|\t"),
    QUOTING,
    st.integers(1, 5),
)
def test_rows_come_back_as_the_standard_library_wrote_them(rows, delimiter, quoting, step):
    lines = delimited(rows, delimiter=delimiter, quoting=quoting).split("\n")
    parts = [lines[start : start + step] for start in range(0, len(lines), step)]
    read = [row for part in RowSplitter(parts, Dialect(delimiter)) for row in part]
    starts = [1 + sum(1 + "".join(r).count("\n") for r in rows[:n]) for n in range(len(rows))]
    assert read == list(zip(starts, rows, strict=True))


@given(
    rows=st.lists(st.tuples(st.sampled_from(["x", "y"]), CELLS.filter(str.strip)), max_size=6),
    delimiter=st.sampled_from(",;|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=QUOTING,
)
def test_a_written_sheet_is_detected_and_read(tmp_path, rows, delimiter, ending, encoding, quoting):
    text = delimited([HEADER, *rows], delimiter=delimiter, quoting=quoting).replace("\n", ending)
    reading = Reading(write(tmp_path / "a.csv", text.encode(encoding)))
    assert reading.pairs == [(label, text.strip()) for label, text in rows]


@given(texts=st.lists(st.text(alphabet='ab ",', min_size=1).filter(str.strip), max_size=8))
def test_quotes_in_a_tsv_never_swallow_rows(tmp_path, texts):
    path = write(tmp_path / "a.tsv", "".join(f'x\t{text}.\ny\t{text}z"\n' for text in texts))
    assert [label for label, _ in Reading(path).pairs] == ["x", "y"] * len(texts)


@pytest.mark.parametrize(
    ("name", "content", "pairs"),
    [
        ("a.tsv", 'a\t"one\nb\ttwo\nc\t3"\n', [("a", '"one'), ("b", "two"), ("c", '3"')]),
        ("a.tsv", 'a\t"one\ntwo"\nb\t5" nail\n', [("a", "one\ntwo"), ("b", '5" nail')]),
        ("a.tsv", 'a\t"Hi" he said\nb\tx\ty\n', [("a", '"Hi" he said'), ("b", "x\ty")]),
        ("a.tsv", 'label\ttext\tnote\na\t"one\ttwo"\n', [("a", '"one')]),
        ("a.tsv", "a\tone\rtwo\nb\tthree\n", [("a", "one\rtwo"), ("b", "three")]),
        ("a.tsv", "spam\tcall now\nham\tmessage\n", [("spam", "call now"), ("ham", "message")]),
        ("a.tsv", "question\twhy\nfact\tit is\n", [("question", "why"), ("fact", "it is")]),
        ("a.tsv", "text\tsee page two\ngif\ta cat\n", [("text", "see page two"), ("gif", "a cat")]),
        ("a.tsv", "a\tone, two\nb\tthree, four\n", [("a", "one, two"), ("b", "three, four")]),
        ("a.csv", 'label,text\ra,"1\n2\n3\n4\n5"\rb,c\r', [("a", "1\n2\n3\n4\n5"), ("b", "c")]),
        ("a.csv", 'label,text\r\na,"one\r\n\r\ntwo"\r\n', [("a", "one\n\ntwo")]),
        (
            "a.csv",
            "text,label\none,1.0\ntwo,\nthree\n",
            [("1", "one"), (None, "two"), (None, "three")],
        ),
        ("a.csv", "label,text\ne\u0301,x\0\n", [("é", "x\0")]),
        ("a.csv", "text\nHello, world\n", [(None, "Hello, world")]),
        (
            "a.csv",
            "Subject: a b,1\nSubject: c d,0\n",
            [("1", "Subject: a b"), ("0", "Subject: c d")],
        ),
        ("a.csv", "label,text\n\0\ta\u3000\u200b ,x\n", [("a", "x")]),
        ("a.csv", "label,text\n", []),
        ("a.csv", "", []),
    ],
)
def test_awkward_rows(tmp_path, name, content, pairs):
    reading = Reading(write(tmp_path / name, content))
    assert (reading.pairs, reading.skipped) == (pairs, [])


def test_commas_in_a_bare_column_of_prose_are_not_delimiters(tmp_path):
    path = write(tmp_path / "a.csv", "Fine, thanks\nCold, wet, grey\nWell, no\n")
    assert Reading(f"x={path}").pairs == [("x", line) for line in path.read_text().splitlines()]


def test_the_only_row_of_its_class_is_not_taken_for_a_header(tmp_path):
    rows = [("rare", "two words"), *[("a", "some longer text than the first")] * 4]
    assert Reading(write(tmp_path / "a.tsv", delimited(rows, delimiter="\t"))).pairs == rows


def test_csv_quoting_can_be_forced_on_tabs(tmp_path):
    path = write(tmp_path / "a.tsv", 'a\t"one\nb\ttwo"\n')
    assert Reading(path, input_format=InputFormat.CSV, delimiter="tab").pairs == [
        ("a", "one\nb\ttwo")
    ]


def test_a_bad_row_is_named_and_costs_no_other(tmp_path):
    path = write(tmp_path / "a.csv", 'label,text\na,"open\nb,"x\ny"\nc,1,2\nd\ne,fine\n')
    reading = Reading(path)
    assert [(d.id, d.text) for d in reading.documents] == [
        (f"{path}:3", "x\ny"),
        (f"{path}:7", "fine"),
    ]
    assert [record.id for record in reading.skipped] == [f"{path}:{n}" for n in (2, 5, 6)]


@pytest.mark.parametrize("text", ["word " * 40_000, "a, b\n" * 500_000, "中" * 3_500_000], ids=len)
def test_a_cell_may_be_longer_than_a_block(tmp_path, text):
    rows = [("a", text.strip()), ("b", "short")]
    assert Reading(write(tmp_path / "a.csv", delimited([HEADER, *rows]))).pairs == rows


def test_labels_come_from_the_source_then_the_row_then_the_folder(tmp_path):
    path = write(tmp_path / "folder" / "a.csv", "label,text\nown,one\n,two\n")
    assert Reading(tmp_path).pairs == [("own", "one"), ("folder", "two")]
    assert Reading(f"given={path}").pairs == [("given", "one"), ("given", "two")]


def test_options_name_columns_in_any_case_or_by_position(tmp_path):
    path = write(tmp_path / "a.csv", "Key,Kind,Head,Rest\nk1,a,one,two\n")
    reading = Reading(path, label_column="KIND", text_columns=("head", "4"), id_column="1")
    assert [(d.id, d.key, d.label, d.text) for d in reading.documents] == [
        ("k1", "k1", "a", "one\ntwo")
    ]
    twin = write(tmp_path / "b.csv", "REST ,head,key\nfour,three,k2\n")
    assert [(d.id, d.text) for d in reading.twin(twin).documents] == [("k2", "three\nfour")]
    with pytest.raises(DataError, match="lacks 'rest'"):
        reading.twin(write(tmp_path / "c.csv", "head\nthree\n"))


def test_rows_without_text_are_counted_in_training_and_answered_in_prediction(tmp_path):
    path = write(tmp_path / "a.csv", "ID,Label,Text\n1,a, one \n2,b,\n")
    training = Reading(path)
    assert training.pairs == [("a", "one")]
    assert "skipped 1 row" in training.notes
    assert [d.original[:2] for d in training.twin(path, keep_columns=True).documents] == [
        (["ID", "Label", "Text"], ["1", "a", " one "]),
        (["ID", "Label", "Text"], ["2", "b", ""]),
    ]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("label,x,y\na,1,2\n", {}, "--text-column, or use --table"),
        ("label,x\na,1\nb,2\n", {}, "--table"),
        ("label,body,message\na,b,c\n", {}, "both 'body' and 'message'. Choose with --text-column"),
        ("label,text,Text\na,b,c\n", {}, "--text-column"),
        ("label,text\na,b\n", {"label_column": "kind"}, "no column 'kind'.*'label', 'text'"),
        ("label,text\na,b\n", {"text_columns": ("0",)}, "no column '0'"),
        ("label,text\na,b\n", {"text_columns": ("text",), "id_column": "2"}, "two roles"),
        ("".join(f"{n},some words\n" for n in range(30)), {}, "30 distinct.*--label-column"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_the_option_that_settles_it(
    tmp_path, content, options, message
):
    path = write(tmp_path / "a.csv", content)
    with pytest.raises(DataError, match=message):
        Reading(path, **options)
    assert [record.id for record in Reading(tmp_path, **options).skipped] == [str(path)]


def test_a_named_label_column_of_distinct_values_is_questioned_but_read(tmp_path):
    reading = Reading(
        write(tmp_path / "a.csv", delimited([HEADER, *((n, "x") for n in range(30))]))
    )
    assert len(reading.documents) == 30
    assert "30 distinct values in 30 rows" in reading.notes


def test_the_user_can_say_whether_there_is_a_header(tmp_path):
    path = write(tmp_path / "a.tsv", "label\ttext\na\tb\n")
    assert Reading(path, column_names=False).pairs == [("label", "text"), ("a", "b")]
    assert Reading(write(path, "p\tq\na\tb\n"), column_names=True).pairs == [("a", "b")]


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "klingon"},
        {"encoding": "base64"},
        {"delimiter": "ab"},
        {"delimiter": '"'},
        {"table": True, "text_columns": ("text",)},
    ],
)
def test_impossible_options_are_refused(options):
    with pytest.raises(UsageError):
        ReadOptions(**options)


@pytest.mark.parametrize("place", [0, 1, 5])
@pytest.mark.parametrize(
    "prose", ["it lacks style , text , and wit", "no;class;content;here", "a | topic | id | b"]
)
@pytest.mark.parametrize("header", [[], [("label", "text")]])
@pytest.mark.parametrize(("name", "delimiter"), [("rows.tsv", "\t"), ("rows.csv", ",")])
def test_a_text_that_lists_column_names_is_no_header(
    tmp_path, name, delimiter, header, prose, place
):
    rows = [("good", "a fine film, truly"), ("bad", "dull and long")] * 3
    rows[place] = rows[place][0], prose
    with (tmp_path / name).open("w", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(header + rows)
    assert Reading(tmp_path / name).pairs == rows
