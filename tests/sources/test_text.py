"""Encodings, plain text, and what is not text."""

import gzip
import lzma
import random

import pytest

from dgm_cli.errors import DataError
from dgm_cli.records import Form
from dgm_cli.sources.options import InputFormat
from tests.sources.forms import CSV, SIMPLIFIED, workbook
from tests.sources.reading import Reading, write

MAIL = "From: a@example.org\nSubject: Lunch\n\nAt noon?\n"
SEPARATOR = "From a@example.org Mon Jan  1 10:00:00 2024\n"


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8", "café"),
        ("cp1252", "café"),
        ("cp1252", "don’t"),
        ("cp1252", "Größe “Ärger” für £5…"),
        ("cp1252", "£5 or ££££"),
        ("gbk", "服务很好"),
        ("gbk", "锂电池退"),
        ("big5", "服務很好，謝謝"),
        ("cp932", "ありがとう"),
    ],
)
def test_the_first_byte_beyond_ascii_may_come_late(tmp_path, encoding, text):
    content = f"a\t{'plain ' * 200}\n" * 2000 + f"b\t{text}\n"
    reading = Reading(write(tmp_path / "a.tsv", content.encode(encoding)))
    assert reading.pairs[-1] == ("b", text)
    assert ("a guess" in reading.notes) == (encoding != "utf-8")


@pytest.mark.parametrize("repeats", [1, 2000])
def test_a_text_is_the_same_document_however_its_accents_are_stored(tmp_path, repeats):
    texts = [(word + "─" * 70) * repeats for word in ("café ", "cafe\u0301 ", "cafe ")]
    reading = Reading(write(tmp_path / "a.txt", "\n".join(texts)), lines=True)
    composed, decomposed, other = (document.digest for document in reading.documents)
    assert composed == decomposed != other


def test_a_last_line_of_gbk_that_is_utf8_by_chance_is_still_gbk(tmp_path):
    path = write(tmp_path / "a.tsv", "a\t房间很干净\nb\t准".encode("gbk"))
    assert Reading(path).pairs == [("a", "房间很干净"), ("b", "准")]
    assert Reading(write(tmp_path / "a.txt", "系统 很好用".encode("gbk"))).pairs == [
        (None, "系统 很好用")
    ]


def test_a_damaged_line_does_not_change_how_the_others_read(tmp_path):
    sound = "".join(f"{label}\t{text}\n" for label, text in SIMPLIFIED).encode()
    path = write(tmp_path / "a.tsv", sound + "a\t房间很干净".encode()[:-1] + b"\nb\tcaf\xe9\n")
    reading = Reading(path)
    assert reading.pairs == [*SIMPLIFIED, ("a", "房间很干\ufffd"), ("b", "café")]
    assert "not UTF-8" in reading.notes


def test_a_named_encoding_is_obeyed_and_its_failures_reported(tmp_path):
    path = write(tmp_path / "a.tsv", "a\tŁódź\n".encode("cp1250"))
    assert Reading(path, encoding="cp1250").pairs == [("a", "Łódź")]
    assert "not utf-8" in Reading(path, encoding="utf-8").notes


@pytest.mark.parametrize(
    "text",
    [
        "Well, it rained\nYes, all day\nWell, so be it\nYes, quite\n",
        "Comment, please\nNo, thank you\n",
        "Message\nWe meet at ten\nBring notes\n",
        "Title\tA study\nAuthor\tSomeone\n",
        "The fields are\nlabel,text\nand nothing else is needed\nso we stop here\nfor today\n",
        "[Chorus]\nla la\n",
        '{"debug": true}\n',
        "10:30 lunch\n11:00 walk\n",
        "INFO: started\nWARN: slow\n\n",
        "From here on, it is easy\n",
        "BZh9 is how such files start\n",
        "\x1b[31mred\x1b[0m\n",
        "",
    ],
)
def test_plain_text_is_never_taken_for_anything_else(tmp_path, text):
    path = write(tmp_path / "topic" / "a.txt", text)
    for reading in Reading(path), Reading(tmp_path):
        assert [(d.form, d.id, d.text) for d in reading.documents] == [(Form.FILE, str(path), text)]


def test_a_file_is_read_by_line_if_asked_or_if_named_to_a_model_of_rows(tmp_path):
    path = write(tmp_path / "new" / "a.txt", "one\r\n\r\ntwo\u2028three\r\n")
    write(tmp_path / "old" / "rows.csv", CSV)
    rows = Reading(tmp_path / "old")
    lines = [(f"{path}:1", "one"), (f"{path}:3", "two\u2028three")]
    for reading in Reading(path, lines=True), rows.twin(path):
        assert [(d.id, d.text) for d in reading.documents] == lines
    for reading in rows.twin(path, lines=False), rows.twin(path.parent):
        assert [d.id for d in reading.documents] == [str(path)]


def test_a_txt_of_labels_and_tabs_is_one_document_until_the_user_says_otherwise(tmp_path):
    path = write(tmp_path / "a.txt", "a\tone\nb\ttwo\n")
    assert "--input-format tsv" in Reading(path).notes
    training = Reading(path, input_format=InputFormat.TSV)
    assert training.pairs == training.twin(path).pairs == [("a", "one"), ("b", "two")]


def test_fasttext_takes_one_label_anywhere_on_the_line(tmp_path):
    path = write(
        tmp_path / "a.txt", "__label__a one\ntwo __label__b\n__label__a __label__b x\nbare\n"
    )
    reading = Reading(path)
    assert reading.pairs == [("a", "one"), ("b", "two"), (None, "bare")]
    assert [record.id for record in reading.skipped] == [f"{path}:3"]


@pytest.mark.parametrize(
    ("name", "content", "places"),
    [
        ("mail.csv", MAIL, [""]),
        ("mail.gz", gzip.compress(MAIL.encode()), [""]),
        ("0001.abc", SEPARATOR + MAIL, [""]),
        ("one.mbox", SEPARATOR + MAIL, [":1"]),
        ("Inbox", f"{SEPARATOR}{MAIL}\n" * 2, [":1", ":7"]),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_mail_is_known_by_its_content(tmp_path, name, content, places):
    path = write(tmp_path / name, content)
    read = [(d.id, d.subject) for d in Reading(path).documents]
    assert read == [(f"{path}{place}", "Lunch") for place in places]


@pytest.mark.parametrize(
    "content",
    [random.Random(0).randbytes(3000), bytes(100), b"%PDF-1.7\nstream", bytes(range(256))],
    ids=len,
)
def test_a_binary_file_is_named_and_skipped(tmp_path, content):
    reading = Reading(write(tmp_path / "a.dat", content))
    assert reading.documents == []
    assert "binary" in reading.skipped[0].reason


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv.gz", gzip.compress(CSV.encode())[:-20], "damaged or cut short"),
        ("a.csv.xz", lzma.compress(CSV.encode())[:-20], "damaged or cut short"),
        ("a.xlsx", workbook(S=[["text"]])[:-200], "not a readable .xlsx"),
        ("a.xlsx", workbook(S=[{"A": "text"}, *[[]] * 9999, {"XFD": 1}]), "stray cells"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(100), "Save it as .xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused(tmp_path, name, content, message):
    with pytest.raises(DataError, match=message):
        Reading(write(tmp_path / name, content))


@pytest.mark.parametrize(
    ("name", "opening"),
    [("a.txt.gz", b""), ("a.tsv.gz", b"a\t"), ("a.json.gz", b'[{"text":"')],
)
def test_a_record_past_the_limit_is_refused_before_it_is_all_unpacked(tmp_path, name, opening):
    mebibyte = gzip.compress(b"abc " * (1 << 18))
    with pytest.raises(DataError, match="limit of 64 MiB"):
        Reading(write(tmp_path / name, gzip.compress(opening) + mebibyte * 4000))


def test_a_workbook_says_which_sheet_it_read_and_numbers_rows_as_excel_does(tmp_path):
    sheets = {
        "Old": [[], [], ["label", "text"], [1, "one"]],
        "New": [["label", "text"], [2, "two"]],
    }
    path = write(tmp_path / "a.xlsx", workbook(**sheets))
    reading = Reading(path)
    assert [(d.id, d.label) for d in reading.documents] == [(f"{path}:4", "1")]
    assert "--sheet" in reading.notes
    assert Reading(path, sheet="new").pairs == [("2", "two")]
    with pytest.raises(DataError, match="'Old', 'New'"):
        Reading(path, sheet="other")


def test_a_large_file_comes_in_bounded_batches_in_order(tmp_path):
    path = write(tmp_path / "a.tsv", "".join(f"{n % 3}\tw{n}\n" for n in range(60_000)))
    reading = Reading(path)
    assert [d.text for d in reading.documents] == [f"w{n}" for n in range(60_000)]
    assert max(len(list(batch.records())) for batch in reading.batches) <= 20_000
