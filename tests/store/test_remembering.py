"""A store reads a sheet as it did before, without being told again."""

import json
import re
import shlex
import shutil

import pytest
from openpyxl import Workbook

import dgm_cli
from tests.driver import ROOT
from tests.store.stores import held, mail

TICKETS = "label,team,text,remark\nx,net,a,wifi down\nx,pay,b,card refused\nx,net,c,slow line\n"
COLUMNS = "--label-column", "team", "--text-column", "remark"
CORRECTED = ["pay: card refused", "pay: slow line", "pay: wifi down"]
TABLE = "label,size,colour\nx,1,red\nx,2,blue\ny,3,red\n"


def tokenize(dgm, *arguments, **settings):
    return dgm("tokenize", *arguments, **settings).stderr


def workbook(path, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows.splitlines():
            sheet.append(row.split(","))
    book.save(path)
    return path


@pytest.fixture
def tickets(dgm):
    tokenize(dgm, dgm.write("tickets.csv", TICKETS), *COLUMNS)
    return TICKETS.replace("net", "pay")


@pytest.mark.parametrize("name", ["tickets.csv", "fixed.csv", "fixed.txt", "new/fixed.csv", "-"])
def test_a_corrected_sheet_needs_no_options(dgm, tickets, name):
    if name != "-":
        dgm.write(name, tickets)
    said = tokenize(dgm, name.partition("/")[0], stdin=tickets, fresh=name == "-")
    assert "read as before, with --label-column team --text-column remark" in said
    assert held(dgm.store) == CORRECTED


def test_it_may_come_in_another_format(dgm):
    tokenize(dgm, dgm.write("a.csv", TICKETS.replace(",", "~")), *COLUMNS, "--delimiter", "~")
    tokenize(dgm, dgm.write("b.csv", TICKETS.replace(",", "~").replace("pay", "net")))
    assert held(dgm.store) == [row.replace("pay", "net") for row in CORRECTED]
    tokenize(dgm, workbook(dgm.folder / "c.xlsx", One=TICKETS.replace("net", "pay")))
    assert held(dgm.store) == CORRECTED
    tokenize(dgm, dgm.write("d.jsonl", json.dumps({"remark": "wifi down", "team": "z"})))
    assert held(dgm.store) == [*CORRECTED[:2], "z: wifi down"]


def test_print_forget_python_and_an_import_remember_too(dgm, tickets):
    fixed = dgm.write("fixed.csv", tickets)
    first = dgm.json("tokenize", "--print", fixed)[0]
    assert (first["label"], first["tokens"]) == ("pay", ["wifi", "down"])
    dgm("store", "import", "-s", "copy", stdin=dgm("store", "export").raw)
    assert dgm_cli.tokenize(dgm.folder / "copy", fixed) == 0
    assert held(dgm.folder / "copy") == CORRECTED
    dgm("forget", fixed)
    assert held(dgm.store) == []


def test_new_rows_with_the_same_columns_need_no_label(dgm, tickets):
    tokenize(dgm, dgm.write("may.csv", "remark,text,team\nno sound,d,tv\n"))
    tokenize(dgm, dgm.write("june.csv", "remark,text\nlost key,e\n"))
    assert {"tv: no sound", "-: lost key"} < set(held(dgm.store))


def test_a_table_stays_one_and_a_new_column_counts_only_when_asked_for(dgm):
    tokenize(dgm, dgm.write("a.csv", TABLE), "--table")
    noted = "label,size,colour,note\ny,1,red,checked\nx,2,blue,ok\ny,3,red,ok\n"
    said = tokenize(dgm, dgm.write("a.csv", noted))
    assert "0 added, 1 relabelled" in said
    assert "left out 1 column that the stored table lacks: note." in said
    assert "left out" not in tokenize(dgm, dgm.write("b.csv", TABLE.replace("x,1", "y,1")))
    text = dgm.write("text.csv", "label,text\nx,hello\n")
    assert "holds table rows" in tokenize(dgm, text, code=65)
    assert "added again" in tokenize(dgm, "-q", "a.csv", "--table")
    assert len(held(dgm.store)) == 6


def test_a_column_that_would_now_be_detected_does_not_take_over(dgm):
    tokenize(dgm, dgm.write("a.csv", "label,title\nx,one\ny,two\n"))
    tokenize(dgm, dgm.write("a.csv", "id,label,title,comment\n1,y,one,fixed\n2,y,two,fine\n"))
    assert held(dgm.store) == ["y: one", "y: two"]


def test_sheets_of_different_shapes_take_turns(dgm):
    sheets = {
        "a": ("label,text,remark\n{0},no,one\n{0},no,two\n", "--text-column remark"),
        "b": ("gold,text\n{0},three\n{0},four\n", "--label-column gold"),
        "c": ("truth,text,remark\n{0},five,no\n", "--label-column truth --text-column text"),
        "d": ("label,body\n{0},six\n", ""),
        "e": ("{0},7,seven\n{0},8,eight\n", "--no-column-names --label-column 1 --text-column 3"),
    }
    for name, (rows, options) in sheets.items():
        path = dgm.write(f"{name}.csv", rows.format("x"))
        assert tokenize(dgm, "-q", path, *options.split()) == ""
    words = sorted(["one", "two", "three", "four", "five", "six", "seven", "eight"])
    for name, (rows, _) in sheets.items():
        tokenize(dgm, dgm.write(f"{name}.csv", rows.format("y")))
    assert held(dgm.store) == [f"y: {word}" for word in words]
    tokenize(dgm, *(dgm.write(f"{n}2.csv", rows.format("z")) for n, (rows, _) in sheets.items()))
    assert held(dgm.store) == [f"z: {word}" for word in words]
    tokenize(dgm, dgm.write("f.csv", "label,n,sentence\nz,9,zero\n"))
    assert held(dgm.store) == [f"z: {word}" for word in [*words, "zero"]]


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ("id,label,text\n1,{},one\n2,x,two\n", "--id-column none"),
        ("key,label,text\n1,{},one\n2,x,two\n", "--id-column key"),
        ("spam,text\n{},one\n", "--no-column-names"),
        ("label,size\n{},1.234\nx,2.345\n", "--table --decimal-mark comma"),
        ("label,text\n{},żółć\nx,one\n", "--encoding cp1250"),
        ("{}\tone\nx\ttwo\n", "--input-format tsv"),
    ],
)
def test_every_option_that_decides_what_a_row_is(dgm, rows, options):
    tokenize(
        dgm,
        dgm.write("a.txt" if "tsv" in options else "a.csv", rows.format("x").encode("cp1250")),
        *options.split(),
    )
    again = dgm.write("b.txt" if "tsv" in options else "b.csv", rows.format("y").encode("cp1250"))
    assert "0 added, 1 relabelled" in tokenize(dgm, again)


def test_an_encoding_is_not_forced_on_a_sheet_that_was_saved_anew(dgm):
    rows = "label,text\nx,żółć\n"
    tokenize(dgm, dgm.write("a.csv", rows.encode("cp1250")), "--encoding", "cp1250")
    tokenize(dgm, dgm.write("a.csv", rows.replace("x,", "y,")))
    tokenize(dgm, dgm.write("a.csv", "label,text\ny,łąka\n"))
    assert held(dgm.store) == ["y: łąka", "y: żółć"]


def test_a_mail_that_quotes_a_sheet_stays_a_mail(dgm):
    tokenize(dgm, dgm.write("a.dat", TICKETS), *COLUMNS, "--input-format", "csv")
    assert "1 added" in tokenize(dgm, "x=-", stdin=mail(TICKETS))


def test_ignored_ids_stay_ignored_in_the_next_sheet(dgm):
    tokenize(dgm, dgm.write("a.csv", "id,label,text\n1,x,one\n"), "--id-column", "none")
    tokenize(dgm, dgm.write("b.csv", "id,label,text\n1,x,two\n"))
    tokenize(dgm, dgm.write("c.csv", "id,label,text\n1,x,three\n"))
    assert held(dgm.store) == ["x: one", "x: three", "x: two"]


@pytest.mark.slow
def test_the_sheet_of_a_workbook(dgm):
    path, draft = dgm.folder / "a.xlsx", "label,text\nx,draft\n"
    tokenize(dgm, workbook(path, Draft=draft, Final="label,text\nx,one\n"), "--sheet", "Final")
    tokenize(dgm, workbook(path, Draft=draft, Final="label,text\ny,one\n"))
    tokenize(dgm, workbook(dgm.folder / "b.xlsx", Only="label,text\ny,two\n"))
    assert held(dgm.store) == ["y: one", "y: two"]
    assert tokenize(dgm, "-q", path, "--sheet", "Draft") == ""


def test_lines_hold_for_that_source_and_its_copies_only(dgm):
    dgm.write("logs/a.txt", "one\ntwo\n")
    tokenize(dgm, "x=logs", "--lines")
    dgm.write("logs/a.txt", "three\nfour\n")
    tokenize(dgm, "x=logs")
    dgm.write("copy.txt", "one\ntwo\nfive\n")
    tokenize(dgm, "x=copy.txt")
    dgm.write("letter.txt", "dear\none\nbye\n")
    tokenize(dgm, "y=letter.txt")
    words = ["five", "four", "one", "three", "two"]
    assert held(dgm.store) == [*(f"x: {word}" for word in words), "y: dear one bye"]


def test_an_option_replaces_only_what_it_names(dgm, tickets):
    assert tokenize(dgm, "-q", "tickets.csv", "--label-column", "label") == ""
    assert held(dgm.store) == [row.replace("pay", "x") for row in CORRECTED]


@pytest.mark.parametrize(
    ("name", "rows", "options"),
    [
        ("a.csv", TICKETS, "--text-column remark"),
        ("a.csv", "id,label,text\n1,x,one\n", "--id-column none"),
        ("a.txt", "one\ntwo\n", "--lines"),
    ],
)
def test_options_that_add_known_rows_again_warn_and_the_remedy_works(dgm, name, rows, options):
    tokenize(dgm, dgm.write(name, rows))
    tokenize(dgm, name, *options.split(), "-s", "wanted")
    (warning,) = tokenize(dgm, "-q", name, *options.split()).splitlines()
    assert held(dgm.store) != held(dgm.folder / "wanted")
    dgm("forget", name, *shlex.split(re.search(r"read with (.*)\. These", warning)[1]))
    assert held(dgm.store) == held(dgm.folder / "wanted")
    assert "0 added" in tokenize(dgm, name)


def test_a_table_in_format_1_is_remembered_even_after_another_sheet(dgm):
    release = ROOT / "tests/data/released/1"
    shutil.copytree(release / "stores/accounts", dgm.store)
    tokenize(dgm, dgm.write("other.csv", TABLE), "--table")
    rows = (release / "inputs/accounts.csv").read_text().replace("fake", "real", 1)
    assert "0 added, 1 relabelled, 29 known" in tokenize(dgm, dgm.write("a.csv", rows))


@pytest.mark.parametrize("source", ["my tickets.csv", "-"])
def test_blanked_labels_are_kept_and_the_advice_drops_them(dgm, source):
    store = dgm.folder / "my store"
    rows = "key,team,remark\n1,net,wifi\n2,pay,card\n3,net,slow\n4,,new\n"
    dgm.write("my tickets.csv", rows)
    tokenize(dgm, source, *COLUMNS, "--id-column", "key", "-s", store, stdin=rows)
    blanked = rows.replace("net,", ",").replace("slow", "edited")
    dgm.write("my tickets.csv", blanked)
    (warning,) = tokenize(dgm, "-q", source, "-s", store, stdin=blanked).splitlines()
    assert "2 rows" in warning
    assert held(store) == ["-: new", "net: edited", "net: wifi", "pay: card"]
    _, *advice = shlex.split(warning.split("`")[1])
    assert "0 added, 2 relabelled, 2 known" in dgm(*advice, stdin=blanked).stderr
    assert held(store) == ["-: edited", "-: new", "-: wifi", "pay: card"]


def test_a_label_is_not_blanked_by_a_sheet_without_labels_or_beside_one_that_has_it(dgm):
    labelled = dgm.write("a.csv", "label,text\nx,one\n")
    blank = dgm.write("b.csv", "label,text\n,one\n")
    tokenize(dgm, labelled)
    for sources in ([dgm.write("c.csv", "text\none\n")], [blank, labelled], [labelled, blank]):
        assert tokenize(dgm, "-q", *sources) == ""
        tokenize(dgm, *sources, "--clear-labels")
        assert held(dgm.store) == ["x: one"]
    for option in ("--append", "--print"):
        tokenize(dgm, blank, "--clear-labels", option, code=2)


def test_a_renamed_label_column_does_not_lose_corrections_in_silence(dgm):
    rows = "".join(f"{'ab'[n % 2]},some words of row {n},x\n" for n in range(12))
    dgm("tokenize", dgm.write("s.csv", f"topic,text,by\n{rows}"), "--label-column", "topic")
    dgm.write("s.csv", f"Thema,text,by\nb{rows[1:]}")
    assert "s.csv has no label column now" in dgm("tokenize", "-q", "s.csv").stderr
    assert "1 relabelled" in dgm("tokenize", "s.csv", "--label-column", "Thema").stderr
