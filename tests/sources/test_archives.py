"""Zip archives and zstd files give the documents of what they hold."""

import gzip
import io
import random
import struct
import subprocess
import warnings
import zipfile

import pytest

from dgm_cli.errors import DataError, MissingError
from tests.driver import program
from tests.sources.forms import CSV, JSONL, WESTERN, WESTERN_FORMS
from tests.sources.reading import Reading, write
from tests.sources.test_parquet import FORMS as PARQUET_FORMS

MAIL = "From: a@example.org\nSubject: {0}\n\nAbout {0}.\n"
SEPARATOR = "From a@example.org Mon Jan  1 00:00:00 2024\n"
TREE = {
    "loose.txt": "no label",
    "neg-ish/1.txt": "dull",
    "neg/10.txt": "bad",
    "neg/2.txt.gz": gzip.compress(b"awful"),
    "neg/.DS_Store": b"\0\0\0\1Bud1",
    "neg/2.txt~": "a backup",
    "neg/photo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "pos/deep/er/1.txt": "café".encode("utf-16"),
    "pos/sheet.csv": "text\nfine\ngood\n",
    "pos/book.xlsx": WESTERN_FORMS["book.xlsx"],
    "pos/rows.parquet": PARQUET_FORMS["plain.parquet"],
    "ham/cur/1:2,S": MAIL.format("lunch"),
    "ham/new/2": MAIL.format("tea"),
    "ham/tmp/3": MAIL.format("half"),
    "ham/dovecot-uidlist": "3 V1 N1",
    "spam/old": "".join(f"{SEPARATOR}{MAIL.format(word)}\n" for word in ("cash", "pills")),
    "spam/Junk.mbox/mbox": SEPARATOR + MAIL.format("prize"),
    "spam/Junk.mbox/table_of_contents": "x",
    "__MACOSX/neg/._10.txt": b"\0\5\26\7",
    ".git/config": "[core]",
}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def with_field(archive, offset, form, value):
    """Change a field of the first entry of the directory."""
    changed = bytearray(archive)
    struct.pack_into(form, changed, archive.index(b"PK\x01\x02") + offset, value)
    return bytes(changed)


def facts(reading, root):
    documents = [(d.id.removeprefix(str(root)), d.label, d.digest) for d in reading.documents]
    return documents, [(each.id.removeprefix(str(root)), each.reason) for each in reading.skipped]


@pytest.mark.parametrize("name", WESTERN_FORMS)
def test_an_archive_of_one_file_reads_as_that_file(tmp_path, name):
    archive = write(tmp_path / "archive.zip", zipped({name: WESTERN_FORMS[name]}))
    assert Reading(archive).pairs == WESTERN


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
@pytest.mark.parametrize("name", ["a.zip", "download", "a.csv"])
def test_it_is_known_by_its_content_whatever_its_method(tmp_path, name, method):
    assert Reading(write(tmp_path / name, zipped({"a.csv": CSV}, method))).pairs == WESTERN


@pytest.mark.parametrize("label", ["", "given="])
@pytest.mark.parametrize("top", ["", "data/", "./home/data/"])
def test_it_reads_as_the_folder_that_was_zipped(tmp_path, top, label):
    for name, content in TREE.items():
        write(tmp_path / "data" / name, content)
    members = {top + name: content for name, content in reversed(TREE.items())}
    archive = write(tmp_path / "a.zip", zipped(members))
    unpacked = facts(Reading(f"{label}{tmp_path}/data"), tmp_path / "data")
    assert facts(Reading(f"{label}{archive}"), archive / top) == unpacked
    assert len(unpacked[0]) == 24


@pytest.mark.parametrize("options", [["-r"], ["-r", "-fz"], ["-r", "-D", "-Z", "bzip2"]])
def test_what_the_zip_program_makes_is_stored_as_the_folder_is(dgm, options):
    for name, content in (TREE | {"好评/1.txt": "很好"}).items():
        dgm.write(f"data/{name}", content)
    subprocess.run([program("zip"), "-q", *options, "a.zip", "data"], cwd=dgm.folder, check=True)
    dgm("tokenize", "data")
    for _ in range(2):
        assert "0 added, 0 relabelled, 25 known" in dgm("tokenize", "a.zip").stderr


def test_a_pipe_gives_the_same_documents(dgm):
    archive = zipped(TREE)
    dgm.write("a.zip.gz", gzip.compress(archive))
    named = dgm("tokenize", "--print", dgm.write("a.zip", archive).name).stdout
    assert dgm("tokenize", "--print", "-", stdin=archive, fresh=True).stdout == named.replace(
        "a.zip/", "-/"
    )
    assert dgm("tokenize", "--print", "a.zip.gz").stdout == named.replace("a.zip/", "a.zip.gz/")


@pytest.mark.parametrize("source", ["a.zip", "-"])
def test_the_store_remembers_how_a_member_is_read(dgm, source):
    rows = "kind,words,other\na,one,x\nb,two,y\n"
    first, second = (zipped({"a.csv": text}) for text in (rows, rows + "a,three,z\n"))
    dgm.write("a.zip", first)
    dgm("tokenize", source, "--label-column", "kind", "--text-column", "words", stdin=first)
    dgm.write("a.zip", second)
    assert "1 added, 0 relabelled, 2 known" in dgm("tokenize", source, stdin=second).stderr


@pytest.mark.slow
def test_workers_predict_what_this_process_does(dgm):
    dgm("tokenize", dgm.write("a.csv", CSV))
    dgm("train-nb")
    dgm.write("a.zip", zipped({f"{n}.txt": WESTERN[n % 6][1] for n in range(4200)}))
    assert dgm("predict", "a.zip", "--jobs", 2, fresh=True).rows == (
        dgm("predict", "a.zip", "--jobs", 1).rows
    )


def test_what_describes_the_data_is_passed_over(tmp_path):
    members = {
        "README.md": "# Data",
        "set/LICENSE": "Free",
        "set/rows": WESTERN_FORMS["no-header.tsv"],
    }
    reading = Reading(write(tmp_path / "a.zip", zipped(members)))
    assert reading.pairs == WESTERN
    assert "passed over README.md, LICENSE" in reading.notes
    members = {"a/README": "one", "b/README": "two"}
    assert Reading(write(tmp_path / "b.zip", zipped(members))).pairs == [("a", "one"), ("b", "two")]


def test_a_maildir_is_read_without_its_subfolders(tmp_path):
    mails = {f"Mail/{name}/1": MAIL.format(name) for name in ("cur", ".Junk/cur", "Work/cur")}
    reading = Reading(write(tmp_path / "a.zip", zipped({"Mail/new/": "", **mails})))
    assert [(each.label, each.subject) for each in reading.documents] == [(None, "cur")]
    assert "did not read the mail in .Junk, Work" in reading.notes


def test_a_path_may_lead_into_an_archive(tmp_path):
    members = {"train/pos/1": "good", "train/neg/1": "bad", "test/pos/1": "fine", "a.csv": CSV}
    archive = write(tmp_path / "a.zip", zipped(members))
    assert Reading(archive / "train").pairs == [("neg", "bad"), ("pos", "good")]
    assert Reading(f"{archive}/test/").pairs == [("pos", "fine")]
    assert Reading(f"x={archive}/train/pos").pairs == [("x", "good")]
    assert Reading(archive / "a.csv").documents[0].id == f"{archive}/a.csv:2"
    with pytest.raises(MissingError, match="holds no tra"):
        Reading(archive / "tra")


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("utf-8", ["好评", "差评"]),
        ("gbk", ["好评", "差评"]),
        ("cp950", ["財經", "體育"]),
        ("cp932", ["スポーツ", "経済"]),
        ("cp949", ["긍정", "부정"]),
        ("cp866", ["плохо", "хорошо"]),
        ("cp850", ["Größe", "Rückgabe", "Änderung"]),
        ("cp437", ["España", "France"]),
    ],
)
def test_names_are_read_in_the_encoding_that_windows_used(tmp_path, encoding, labels):
    names = [label.encode(encoding) for label in labels]
    stand_ins = [chr(ord("q") + n) * len(name) for n, name in enumerate(names)]
    archive = zipped({f"{each}/1.txt": "x" for each in stand_ins})
    for stand_in, name in zip(stand_ins, names, strict=True):
        archive = archive.replace(f"{stand_in}/".encode(), name + b"/")
    reading = Reading(write(tmp_path / "a.zip", archive))
    assert [label for label, _ in reading.pairs] == labels
    assert ("a guess" in reading.notes) == (encoding != "utf-8")


def test_odd_members_are_read_as_unpacking_would_leave_them(tmp_path):
    link = zipfile.ZipInfo("b/link")
    link.external_attr = 0o120777 << 16
    members = {"a\\1": "old", "a/1": "new", "../b/1": "up", "/c/1": "root", "d/": "", link: "1"}
    members["c/inner.zip"] = zipped({"a.csv": CSV})
    reading = Reading(write(tmp_path / "a.zip", zipped(members)))
    assert reading.pairs == [("a", "new"), ("b", "up"), ("c", "root")]
    assert [each.reason[:9] for each in reading.skipped] == ["is a link", "is a zip "]


def test_a_workbook_is_not_taken_for_an_archive(dgm):
    book = WESTERN_FORMS["book.xlsx"]
    for source in (dgm.write("book", book), dgm.write("book.zip", book), "-"):
        rows = dgm.json("tokenize", "--print", source, stdin=book)
        assert [(row["label"], row["text"]) for row in rows] == WESTERN


SOUND = zipped({"a/1.txt": "some words " * 9, "b/1.txt": "more"}, zipfile.ZIP_STORED)
REFUSED = {
    "cut short": (SOUND[:-30], "damaged or cut short"),
    "empty": (b"", "damaged or cut short"),
    "a web page": (b"<html>Please sign in</html>", "damaged or cut short"),
    "changed": (SOUND.replace(b"more", b"mole"), "a.zip/b/1.txt: the zip archive is damaged"),
    "understated": (with_field(SOUND, 24, "<I", 5), "damaged"),
    "overlapping": (with_field(SOUND, 20, "<I", 140), "damaged"),
    "encrypted": (with_field(SOUND, 8, "<H", 1), "a/1.txt is encrypted"),
    "Deflate64": (with_field(SOUND, 10, "<H", 9), "compressed with Deflate64"),
    "bomb": (with_field(SOUND, 24, "<I", 3 << 30), "unpacks to 3.0 GiB, over the limit"),
    "no files": (zipped({}), "no files to read"),
    "looks binary": (
        zipped({"a/1.txt": "words\n" * 300_000, "b/1.txt": "x"}, zipfile.ZIP_STORED).replace(
            b"words\n", b"\1\2\3\4\5\6", 1000
        ),
        "damaged",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_an_archive_that_cannot_be_unpacked_changes_nothing(dgm, name):
    content, message = REFUSED[name]
    dgm("tokenize", dgm.write("first.csv", CSV))
    before = (dgm.store / "manifest.json").read_bytes()
    dgm.write("a.zip", content)
    assert message in dgm("tokenize", "a.zip", code=65).stderr
    assert (dgm.store / "manifest.json").read_bytes() == before


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_damage_never_changes_a_text(tmp_path, method):
    sound, chance, refused = zipped({"rows": CSV}, method), random.Random(0), 0
    for _ in range(200):
        damaged = bytearray(sound)
        damaged[chance.randrange(len(sound))] = chance.randrange(256)
        try:
            with warnings.catch_warnings(action="error"):
                reading = Reading(write(tmp_path / "a.zip", damaged))
            assert reading.pairs == WESTERN or reading.skipped
        except DataError:
            refused += 1
    assert refused > 100


def zstd(content, *options, name="zstd"):
    command = [program(name), "-q", "-c", *options]
    return subprocess.run(command, input=content.encode(), capture_output=True, check=True).stdout


SKIPPABLE = b"\x5e\x2a\x4d\x18\x03\0\0\0abc"
ZSTD_FORMS = {
    "plain": lambda: zstd(JSONL),
    "long window": lambda: zstd(JSONL, "--long=31"),
    "frames": lambda: zstd(JSONL[:70]) + zstd("") + zstd(JSONL[70:]),
    "skippable frames": lambda: SKIPPABLE + zstd(JSONL) + SKIPPABLE,
    "pzstd": lambda: zstd(JSONL, name="pzstd"),
}


@pytest.mark.parametrize("form", ZSTD_FORMS)
@pytest.mark.parametrize("name", ["a.jsonl.zst", "a.JSONL.zstd", "a"])
def test_zstd_is_read_however_it_was_packed(tmp_path, name, form):
    assert Reading(write(tmp_path / name, ZSTD_FORMS[form]())).pairs == WESTERN


def test_zstd_that_is_cut_short_or_followed_by_damage_is_refused(tmp_path):
    for content in (zstd(JSONL)[:-5], zstd(JSONL) + b"\1" + zstd(JSONL)[1:]):
        with pytest.raises(DataError, match="damaged or cut short"):
            Reading(write(tmp_path / "a.jsonl.zst", content))
