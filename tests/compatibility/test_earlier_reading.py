"""A store that release 1.0 made of awkward mail takes up today's reading, and counts none twice."""

import os
import shutil

import pytest

from tests.driver import ROOT

CASES = ROOT / "tests" / "data" / "mail-field"
STORE = ROOT / "tests" / "data" / "earlier-reading"  # 1.0's `tokenize ham=good spam=bad`
SOURCES = "ham=good", "spam=bad"
MAILS = 8


def lay_out(folder):
    """The files as they were when the store was made."""
    names = {
        "good": ["apple-mail.emlx", "japanese-nec.eml", "calendar-invite.eml"],
        "bad": ["filter-markup.eml", "hidden-text.eml", "homoglyphs.eml", "wrapped-link.eml"],
    }
    shutil.copytree(CASES / "compressed-zstd", folder / "bad" / "zstd")
    (folder / "good").mkdir()
    for label, files in names.items():
        for name in files:
            shutil.copy(CASES / name, folder / label)
    for path in [*folder.glob("good/*"), *folder.glob("bad/**/*")]:
        os.utime(path, (1_700_000_000, 1_700_000_000))


@pytest.fixture
def upgraded(dgm):
    lay_out(dgm.folder)
    shutil.copytree(STORE, dgm.store)
    return dgm


def documents(dgm, *options):
    exported = dgm("store", "export", "-", *options).records[1:]
    return sorted((each["digest"], each["label"], each["tokens"]) for each in exported)


def test_known_mail_is_read_anew_once(upgraded):
    upgraded("tokenize", *SOURCES, "-s", "fresh")
    assert len(documents(upgraded)) == MAILS
    assert documents(upgraded) != documents(upgraded, "-s", "fresh")

    first, second = (upgraded("tokenize", *SOURCES).stderr for _ in range(2))

    assert f"Read {MAILS} known mails anew" in first
    assert "mails anew" not in second
    assert all(f"0 added, 0 relabelled, {MAILS} known" in run for run in (first, second))
    assert documents(upgraded) == documents(upgraded, "-s", "fresh")
    upgraded("store", "check")


def test_mail_that_has_gone_stays_as_it_was_read(upgraded):
    before = documents(upgraded)
    (upgraded.folder / "bad" / "homoglyphs.eml").unlink()

    upgraded("tokenize", *SOURCES)

    assert len(documents(upgraded)) == MAILS
    assert len([each for each in documents(upgraded) if each in before and each[1] == "spam"]) == 1


def test_a_move_and_a_conflict_count_in_the_run_that_reads_anew(upgraded):
    good, bad = upgraded.folder / "good", upgraded.folder / "bad"
    shutil.move(bad / "wrapped-link.eml", good)
    shutil.copy(bad / "homoglyphs.eml", good)

    result = upgraded("tokenize", *SOURCES)

    assert "0 added, 1 relabelled" in result.stderr
    assert "under another label" in result.stderr
    assert upgraded.json("store", "info")[0]["labels"] == {"ham": 4, "spam": 4}
