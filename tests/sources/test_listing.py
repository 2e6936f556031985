"""Sources, folders and Maildirs."""

import gzip
import os

import pytest

from dgm_cli.errors import MissingError, UsageError
from dgm_cli.records import STDIN, Source
from dgm_cli.sources.listing import list_files, parse_sources
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.reader import worker_batches
from tests.sources.reading import Reading, write


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(root, *names):
    for name in names:
        write(root / name, "words")


def found(*arguments):
    return [(d.id, d.label) for d in Reading(*arguments).documents]


def test_a_name_that_exists_is_a_path_even_with_an_equals_sign(tmp_path, monkeypatch):
    make(tmp_path, "a=b", "b", "home/c")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert parse_sources(["a=b", "x=a=b", " y =~/c", "z=-"]) == [
        Source("a=b"),
        Source("a=b", "x"),
        Source(str(tmp_path / "home/c"), "y"),
        Source(STDIN, "z"),
    ]
    assert parse_sources([]) == [Source(STDIN)]


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["gone"], MissingError),
        (["a=gone"], MissingError),
        (["a="], UsageError),
        (["-", "a=-"], UsageError),
    ],
)
def test_bad_sources_are_refused_up_front(arguments, error):
    with pytest.raises(error):
        parse_sources(arguments)


def test_a_tree_is_labelled_by_its_first_level_and_its_litter_ignored(tmp_path):
    make(tmp_path / "t", "top", "old/deep/2", "old/1", "new/3", "other/.mh_sequences", ".git/x")
    make(tmp_path / "t/old", "1~", "#1#", "1.swp", ",4", "Thumbs.db", "~$a.xlsx")
    assert found("t") == [
        ("t/new/3", "new"),
        ("t/old/1", "old"),
        ("t/old/deep/2", "old"),
        ("t/top", None),
    ]
    assert {label for _, label in found("x=t")} == {"x"}


def test_a_maildir_is_its_cur_and_new_and_every_file_there_is_mail(tmp_path):
    make(tmp_path / "t/ham", "cur/1:2,S", "tmp/2", "dovecot.index", ".Junk/cur/3", "Sub/cur/4")
    write(tmp_path / "t/ham/new/5.csv", b"\0\1\2")
    mails = ["t/ham/cur/1:2,S", "t/ham/new/5.csv"]
    assert found("t") == [(path, "ham") for path in mails]
    for reading in Reading("t/ham"), Reading("t/ham/cur", mails[1]):
        read = [(d.id, d.label, d.form, d.origin.maildir) for d in reading.documents]
        assert read == [(path, None, "mail", "t/ham") for path in mails]


def test_a_maildir_that_dovecot_has_compressed_is_read(tmp_path):
    write(tmp_path / "m/cur/1:2,S", gzip.compress(b"Subject: Lunch\n\nAt noon?\n"))
    assert [document.subject for document in Reading("m").documents] == ["Lunch"]


def test_mail_that_moves_after_it_is_listed_is_followed_or_let_go(tmp_path):
    make(tmp_path / "m", "cur/1:2,S", "cur/2:2,", "new/3")
    files = list(list_files(Source("m")))
    os.rename("m/cur/1:2,S", "m/cur/1:2,RS")
    os.remove("m/cur/2:2,")
    os.rename("m/new/3", "m/cur/3:2,S")
    records = [
        record for batch in worker_batches(files, ReadOptions()) for record in batch.records()
    ]
    assert [record.id for record in records] == ["m/cur/1:2,RS", "m/cur/3:2,S"]


def test_links_are_followed_but_never_in_circles(tmp_path):
    make(tmp_path, "t/a/1", "t/b/2", "elsewhere/3")
    for link, target in [
        ("t/a/up", ".."),
        ("t/a/b", "../b"),
        ("t/a/top", "../.."),
        ("t/c", "../elsewhere"),
        ("elsewhere/again", "."),
        ("t/b/broken", "gone"),
        ("t/b/self", "self"),
    ]:
        os.symlink(target, link)
    os.mkfifo("t/b/pipe")
    assert found("t") == [("t/a/1", "a"), ("t/b/2", "b"), ("t/c/3", "c")]
    assert [record.id for record in Reading("t").skipped] == ["t/b/broken", "t/b/pipe", "t/b/self"]


def test_names_need_not_be_utf8_or_one_line(tmp_path):
    name = os.fsdecode(b"t/caf\xe9/a\nb\xff")
    make(tmp_path, name)
    assert found("t") == [(name, "caf\ufffd")]


def test_a_list_from_find_names_each_file_once(tmp_path):
    make(tmp_path, "t/a\nb", "t/c", "u/d")
    write(tmp_path / "list", "t/\0t/a\nb\0t/c\0x=u\0")
    assert parse_sources([], "list", null=True) == [("t/a\nb", None), ("t/c", None), ("u", "x")]
    with pytest.raises(UsageError, match="-0"):
        parse_sources([], "list")
    assert parse_sources([], str(write(tmp_path / "empty", ""))) == []


def test_a_stamp_changes_with_the_file_and_not_otherwise(tmp_path):
    def stamp():
        (file,) = list_files(Source("a"))
        return file.stamp

    write(tmp_path / "a", "one")
    before = stamp()
    assert stamp() == before < 1 << 63
    os.replace(write(tmp_path / "b", "two"), "a")
    assert stamp() != before
