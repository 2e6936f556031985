"""One bad input is named, and costs the rest of its batch nothing. Memory is really capped."""

import base64
import gzip
import json
import resource
import shutil
import zipfile

import pytest

from tests.driver import SAMPLES, Dgm, Result

pytestmark = pytest.mark.slow

MIB = 1 << 20
HEAD = b"From: a@example.org\nSubject: Hello\n"
TEXT = HEAD + b"Content-Type: text/plain; charset=utf-8\n\n"
HTML = HEAD + b"Content-Type: text/html\n\n"
MULTIPART = HEAD + b"Content-Type: multipart/mixed; boundary=b\n\n"
FORWARD = b"Content-Type: message/rfc822\n\n"
FLOWED = b"Content-Type: text/plain; format=flowed\nContent-Transfer-Encoding: base64\n\n"
NESTED = b"".join(
    b"Content-Type: multipart/mixed; boundary=%02d\n\n--%02d\n" % (n, n) for n in range(90)
)
GOOD = HEAD + b"\nLunch at noon?\n"

# The opening, what is repeated and how often, and the limit that this passes.
PAST_A_LIMIT = {
    "from": (b"Subject: a\nFrom: ", b"a ", 13 * MIB, "8 MiB of headers"),
    "encoded words": (b"Subject: ", b"=?a?q?b?=\n ", MIB, "8 MiB of headers"),
    "a part's header": (MULTIPART + b"--b\nContent-Type: a/b", b";a*=1", 2 * MIB, "of headers"),
    "many headers": (MULTIPART, b"--b\nTo: %b\n\n" % (b"a" * MIB), 9, "8 MiB of headers"),
    "header lines": (HEAD, b"a:\n", 2 * MIB, "1,000,000 lines"),
    "parts": (MULTIPART, b"--b\n", 2_600_000, "100,000 parts"),
    "false boundaries": (MULTIPART, b"--bx\n", 200_000, "100,000 parts"),
    "forwards": (MULTIPART, b"--b\n" + FORWARD * 50 + b"\n", 2_100, "100,000 parts"),
    "nesting": (HEAD + NESTED + b"Content-Type: a/b\n\n", b"A", 30 * MIB, "2 GiB of parts"),
    "text": (TEXT, b"a ", 17 * MIB, "32 MiB of text"),
    "ligatures": (TEXT, "\ufdfa".encode(), 2 * MIB, "32 MiB of text"),
    "lines": (TEXT, b"\n", 2 * MIB, "1,000,000 lines"),
    "encoded lines": (HEAD + FLOWED, base64.b64encode(b">\n" * 3), MIB, "1,000,000 lines"),
    "tags": (HTML, b"<b>", 2 * MIB, "2,000,000 HTML tags"),
    "entities": (HTML, b"&lt", 2 * MIB, "2,000,000 HTML tags and entities"),
    "links": (TEXT, b"://a ", MIB, "1,000,000 links"),
}


def bad_mail(name):
    opening, repeated, times, _ = PAST_A_LIMIT[name]
    return opening + repeated * times + b"\n\nend\n"


@pytest.fixture(scope="module")
def spam_store(dgm_in):
    dgm = dgm_in("limits")
    dgm("tokenize", f"ham={SAMPLES}/mail/ham", f"spam={SAMPLES}/mail/spam")
    dgm("train-nb")
    return dgm.store


@pytest.fixture
def dgm(tmp_path, fork_server, spam_store):
    command = Dgm(tmp_path, fork_server)
    shutil.copytree(spam_store, command.store)
    return command


def capped(dgm, mebibytes, *arguments, stdin=b"", code=0):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes * MIB, mebibytes * MIB))

    with dgm.start(*arguments, preexec_fn=cap) as process:
        output, errors = process.communicate(stdin)
    assert process.returncode == code, errors
    return Result(code, output, errors.decode())


def inbox_with(dgm, bad):
    """Named so that a good mail comes before it, and one after."""
    for name, content in ("1", GOOD), ("2", bad), ("3", GOOD + b"Or later?\n"):
        dgm.write(f"box/new/{name}", content)
    for folder in "cur", "tmp":
        (dgm.folder / "box" / folder).mkdir()


def ids(result):
    return [record["id"] for record in result.records]


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_filter_hands_on_a_mail_past_a_limit_unchanged(dgm, name):
    raw = bad_mail(name)
    result = dgm("filter", stdin=raw, code=75)
    assert PAST_A_LIMIT[name][-1] in result.stderr
    assert result.raw == raw


BAD = {
    "past a limit": (lambda: bad_mail("from"), "8 MiB of headers"),
    "too large to parse": (lambda: HTML + b"<ab cd>ef" * 1_900_000, "too large for the memory"),
    "too large to cut": (lambda: TEXT + b"!?" * 15 * MIB, "too large for the memory"),
    "too large to load": (lambda: gzip.compress(bytes(MIB)) * 250, "too large for the memory"),
}


@pytest.mark.parametrize("name", BAD)
def test_sort_names_a_bad_mail_once_and_judges_the_others(dgm, name):
    make, reason = BAD[name]
    inbox_with(dgm, make())
    first = capped(dgm, 350, "sort", "box", "--jobs", 1).stderr
    assert "skipped box/new/2: " in first
    assert reason in first
    assert "Judged 2 mails" in first
    assert "box/new/2" not in capped(dgm, 350, "sort", "box", "--jobs", 1).stderr
    assert (dgm.folder / "box/new/2").exists()


@pytest.mark.parametrize("name", ["past a limit", "too large to cut"])
@pytest.mark.parametrize(
    "command", [("tokenize", "ham=box"), ("predict", "box"), ("evaluate", "ham=box")], ids=str
)
def test_other_commands_skip_it_unless_strict(dgm, command, name):
    inbox_with(dgm, BAD[name][0]())
    skipping = capped(dgm, 300, *command, "--jobs", 1)
    assert skipping.stderr.count("skipped box/") == skipping.stderr.count("box/new/2: ") == 1
    assert "box/new/2: " in capped(dgm, 300, *command, "--jobs", 1, "--strict", code=65).stderr


def test_a_row_too_large_for_memory_keeps_its_place_in_the_sheet(dgm):
    dgm.write("a.csv", f"n,text\n1,hello\n2,{'!?' * 12 * MIB}\n3,goodbye\n")
    result = capped(dgm, 450, "predict", "a.csv", "--keep-columns", "--jobs", 1)
    assert "skipped a.csv:3: is too large for the memory" in result.stderr
    assert [line[:2] for line in result.raw.splitlines()[1:]] == [b"1,", b"2,", b"3,"]


def test_a_named_file_too_large_for_memory_fails_by_name(dgm):
    dgm.write("a.txt", "!?" * 15 * MIB)
    assert "a.txt: is too large" in capped(dgm, 350, "predict", "a.txt", code=74).stderr


def test_compressed_mails_are_not_all_unpacked_at_once(dgm):
    packed = gzip.compress(TEXT + b" " * 8 * MIB)
    for number in range(40):
        dgm.write(f"box/cur/{number}", packed)
    (dgm.folder / "box/new").mkdir()
    assert len(capped(dgm, 350, "predict", "box", "--jobs", 1, "--format", "jsonl").records) == 40


def test_an_mbox_that_hides_its_compression_is_not_unpacked_whole(dgm):
    mail = b"From a@example.org Mon Jan  1 10:00:00 2024\n" + TEXT + b" " * 20 * MIB + b"\n\n"
    dgm.write("mails/old", gzip.compress(mail) * 10)
    assert "mails/old: unpacks to a great deal" in dgm("predict", "mails").stderr


@pytest.mark.parametrize(
    ("opening", "repeated", "times"),
    [
        (MULTIPART + b"--b\nContent-Type: application/pdf\n\n", b"A" * 76 + b"\n", 900_000),
        (HEAD + b"Content-Transfer-Encoding: quoted-printable\n\n", b"=", 8 * MIB),
        (HEAD + b"Content-Transfer-Encoding: base64\n\n", b"ICA=", 3 * MIB),
        (TEXT, "的".encode(), 3 * MIB),
    ],
    ids=["attachment", "quoted-printable", "base64", "chinese"],
)
def test_a_large_mail_within_the_limits_is_judged(dgm, opening, repeated, times):
    assert b"X-DGM-Status" in capped(dgm, 500, "filter", stdin=opening + repeated * times).raw[:500]


def write_workbook(path, rows, shared="word", sheets=1):
    """One column, `text`. The shared string is number 1, and the sheets are all one XML file."""
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r" Type="{}/{}" Target="{}"/></Relationships>'.format
    names = "".join(f'<sheet name="S{n}" sheetId="{n}" r:id="r"/>' for n in range(sheets))
    members = {
        "_rels/.rels": link(kinds, "officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook xmlns:r="{kinds}"><sheets>{names}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": link(kinds, "worksheet", "worksheets/a.xml"),
        "xl/sharedStrings.xml": f"<sst><si><t>text</t></si><si><t>{shared}</t></si></sst>",
        "xl/worksheets/a.xml": '<worksheet><sheetData><row><c r="A1" t="s"><v>0</v></c></row>'
        f"{rows}</sheetData></worksheet>",
    }
    write_archive(path, members)


def write_archive(path, members, method=zipfile.ZIP_DEFLATED):
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def sharing(count, value="<v>1</v>"):
    return "".join(f'<row><c r="A{n + 2}" t="s">{value}</c></row>' for n in range(count))


LONG = "word " * 6_400
DISGUISED_ODS = {
    "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
    "META-INF/manifest.xml": "<manifest/>",
    "workbook.xml": "",
    "content.xml": '<table:table table:name="a"><table:table-row table:number-rows-repeated="5000">'
    '<table:table-cell table:number-columns-repeated="16000" office:value-type="string">'
    "<text:p>a</text:p></table:table-cell></table:table-row></table:table>",
}
EXPANDING = {
    "shared string": (lambda p: write_workbook(p, sharing(100_000), LONG), "over 1 GiB of text"),
    "behind formulas": (
        lambda p: write_workbook(p, sharing(100_000, "<f/><v>1</v>"), LONG),
        "more memory",
    ),
    "repeated rows and cells": (lambda p: write_archive(p, DISGUISED_ODS), "Save"),
}


@pytest.mark.parametrize("name", EXPANDING)
def test_a_workbook_that_expands_costs_only_itself(dgm, name):
    write, reason = EXPANDING[name]
    write(dgm.folder / "books/a.xlsx")
    write_workbook(dgm.folder / "books/b.xlsx", sharing(1))
    result = capped(dgm, 600, "predict", "books", "--format", "jsonl")
    assert ids(result) == ["books/b.xlsx:2"]
    assert "skipped books/a.xlsx: " in result.stderr
    assert reason in result.stderr
    assert reason in capped(dgm, 600, "tokenize", "ham=books/a.xlsx", code=65).stderr


def test_a_workbook_is_confined_even_where_the_command_has_memory_to_spare(dgm):
    write_workbook(dgm.folder / "a.xlsx", sharing(50_000, "<f/><v>1</v>"), LONG)
    assert "a.xlsx: takes more memory" in dgm("predict", "a.xlsx", code=65).stderr


def test_a_member_that_cannot_be_unpacked_in_steps_is_not_unpacked(dgm):
    write_archive(dgm.folder / "a.xlsx", {"xl/workbook.xml": bytes(150 * MIB)}, zipfile.ZIP_BZIP2)
    assert "not a readable" in capped(dgm, 250, "predict", "a.xlsx", code=65).stderr


def test_the_search_through_vast_sheets_ends(dgm):
    write_workbook(dgm.folder / "a.xlsx", '<row><c r="ALL1000"><v>1</v></c></row>', sheets=101)
    assert "100,000,000 cells together" in dgm("predict", "a.xlsx", code=65).stderr
    dgm("predict", "a.xlsx", "--sheet", "S0")


def test_the_long_rows_of_a_workbook_are_read_a_few_at_a_time(dgm):
    write_workbook(dgm.folder / "a.xlsx", sharing(5_000), LONG)
    assert len(capped(dgm, 400, "predict", "a.xlsx", "--format", "jsonl").records) == 5_000


@pytest.mark.parametrize(
    ("name", "opening", "row", "count"),
    [
        ("a.csv", "text," + ",".join(f"c{n}" for n in range(5_000)), "hello", 10_000),
        ("a.jsonl", json.dumps(dict.fromkeys(["text", *range(1_990)])), '{"text":"a"}', 30_000),
    ],
    ids=["csv", "json"],
)
def test_short_rows_of_a_wide_sheet_are_not_all_padded_at_once(dgm, name, opening, row, count):
    dgm.write(name, f"{opening}\n" + f"{row}\n" * count)
    result = capped(dgm, 480, "predict", name, "--format", "jsonl")
    assert ids(result)[-1] == f"{name}:{count + 1}"


def test_a_long_json_key_is_not_repeated_for_each_key_inside(dgm):
    dgm.write("a.jsonl", json.dumps({"text": "a", "k" * MIB: dict.fromkeys(range(1_000), 1)}))
    assert "10,000 characters" in capped(dgm, 400, "predict", "a.jsonl", code=65).stderr
