"""When a document is one that the store has, and what happens then."""

import os
import stat

import pytest

import dgm_cli
from tests.driver import wait_until
from tests.store.stores import ROWS, add_singly, files, held, mail, maildir


def tokenize(dgm, *arguments, **settings):
    return dgm("tokenize", *arguments, **settings).stderr


def test_a_mail_is_its_content_however_it_is_kept(dgm):
    maildir(dgm, "inbox", "hello")
    tokenize(dgm, "ham=inbox")
    added = "Status: RO\nX-UID: 7\nX-Keywords: Junk\nX-TUID: abc\nContent-Length: 6\n"
    dgm.write("crlf.eml", mail("hello").replace("\n", "\r\n"))
    dgm.write("box", "From ann@example.org Mon Jan  5 10:00:00 2026\n" + mail("hello", added))
    assert tokenize(dgm, "ham=crlf.eml", "ham=box").startswith("0 added, 0 relabelled, 2 known")
    assert tokenize(dgm, "spam=-", "--append", stdin=mail("hello")).startswith("0 added, 1 rela")
    assert held(dgm.store) == ["spam: hello"]
    assert tokenize(dgm, "ham=inbox").startswith("0 added, 1 relabelled")
    tokenize(dgm, "crlf.eml")
    assert held(dgm.store) == ["ham: hello"]


@pytest.mark.parametrize("order", [["ham=ham", "spam=spam"], ["spam=spam", "ham=ham"]])
def test_a_mail_under_two_labels_keeps_its_old_one_or_is_left_out(dgm, order):
    old, _ = maildir(dgm, "ham", "old", "fine")
    tokenize(dgm, "ham=ham")
    old.touch()
    (new,) = maildir(dgm, "ham", "new")
    maildir(dgm, "spam", "old", "new")
    said = tokenize(dgm, *order)
    assert said.count("is also under another label") == 2
    assert "0 added, 0 relabelled" in said
    assert held(dgm.store) == ["ham: fine", "ham: old"]
    old.unlink()
    new.unlink()
    tokenize(dgm, *order)
    assert held(dgm.store) == ["ham: fine", "spam: new", "spam: old"]


def test_an_edit_replaces_the_row_with_that_id(dgm):
    dgm.write("a.csv", "key,label,text\n1,x,one\n2,y,two\n3,y,two\n")
    tokenize(dgm, "a.csv", "--id-column", "key")
    dgm.write("b.csv", "key,label,text\n3,x,two\n2,,deux\n1,x,one\n")
    said = tokenize(dgm, "b.csv", "--id-column", "key")
    blank, warning, summary = said.splitlines()
    assert "kept the old label of 1 row" in blank
    assert "1 row from another source" in warning
    assert summary.startswith("0 added, 1 relabelled, 1 known, 0 skipped, 1 replaced by id")
    assert held(dgm.store) == ["x: one", "x: two", "y: deux"]
    tokenize(dgm, "a.csv", "--id-column", "key")
    assert held(dgm.store) == ["x: one", "y: two", "y: two"]


def test_equal_rows_count_and_a_renamed_repeated_or_grown_file_adds_only_the_new(dgm):
    rows = "label,text\nx,ok\nx,ok\ny,ok\n"
    dgm.write("a.csv", rows)
    dgm.write("copy.csv", rows)
    assert tokenize(dgm, "a.csv", "a.csv", "./a.csv", "copy.csv").startswith("3 added")
    (dgm.folder / "a.csv").rename(dgm.folder / "b.csv")
    assert tokenize(dgm, "b.csv").startswith("0 added, 0 relabelled, 3 known")
    dgm.write("b.csv", rows + "x,ok\ny,new\n")
    assert tokenize(dgm, "copy.csv", "b.csv").startswith("2 added, 0 relabelled")
    assert held(dgm.store) == ["x: ok", "x: ok", "x: ok", "y: new", "y: ok"]


def test_equal_rows_of_two_labels_stay_with_their_own_files(dgm):
    dgm.write("pos.txt", "ok\nok\n")
    dgm.write("neg.txt", "ok\n")
    tokenize(dgm, "--lines", "pos=pos.txt", "neg=neg.txt")
    dgm.write("neg.txt", "ok\nbad\n")
    assert tokenize(dgm, "--lines", "neg=neg.txt").startswith("1 added, 0 relabelled")
    dgm("forget", "--lines", "neg=neg.txt")
    assert held(dgm.store) == ["pos: ok", "pos: ok"]


def test_whole_files_are_their_content_and_its_occurrence(dgm):
    first, second = (dgm.write(f"texts/x/{name}.txt", "same\n") for name in "ab")
    dgm.write("texts/y/c.txt", "other\n")
    assert tokenize(dgm, "texts", "./texts/").startswith("3 added")
    dgm.write("texts/x/d.txt", "same\n")
    assert tokenize(dgm, "texts").startswith("1 added")
    first.unlink()
    tokenize(dgm, "texts", "--sync", "--force")
    second.touch()
    (dgm.folder / "texts").rename(dgm.folder / "moved")
    assert tokenize(dgm, "moved").startswith("0 added")
    assert held(dgm.store) == ["x: same", "x: same", "y: other"]


def test_append_counts_every_row_and_forget_takes_one_copy_for_each(dgm):
    for _ in range(2):
        assert tokenize(dgm, "x=-", "--append", stdin="ok\nok\n").startswith("2 added")
    assert tokenize(dgm, "x=-", stdin="ok\nok\n").startswith("0 added")
    dgm("forget", "-", stdin="ok\n")
    dgm("forget", "-", stdin="ok\nok\n")
    assert held(dgm.store) == ["x: ok"]
    tokenize(dgm, "x=-", "--append", "--sync", code=2)


@pytest.mark.slow
def test_a_paused_stream_is_committed_and_frees_the_lock(dgm):
    dgm.write("a.csv", ROWS)
    tokenize(dgm, "a.csv")
    with dgm.start("tokenize", "log=-", "--append", "--input-format", "lines", bufsize=0) as stream:
        stream.stdin.write(b"first\nunfini")
        wait_until(lambda: "log: first" in held(dgm.store))
        dgm("forget", "a.csv")
        assert stream.communicate(b"shed\nfirst\n")[1].startswith(b"3 added")
    assert held(dgm.store) == ["log: first", "log: first", "log: unfinished"]


def test_sync_forgets_what_left_these_sources_up_to_a_fifth(dgm):
    mails = maildir(dgm, "ham", *(f"mail {n}" for n in range(10)))
    maildir(dgm, "spam", "junk")
    tokenize(dgm, "ham=ham", "spam=spam")
    for path in mails[:2]:
        path.unlink()
    assert "forgotten" not in tokenize(dgm, "ham=ham")
    mails[2].rename(dgm.folder / "spam/cur/moved:2,S")
    assert "1 relabelled" in tokenize(dgm, "spam=spam", "--sync")
    before = files(dgm.store)
    said = tokenize(dgm, "ham=ham", "--sync", code=65)
    assert "2 of the 9 documents labelled ham" in said
    assert files(dgm.store) == before
    assert "2 forgotten" in tokenize(dgm, "ham=ham", "--sync", "--force")
    mails[3].unlink()
    assert "1 forgotten" in tokenize(dgm, f"ham={dgm.folder}/ham/", "--sync")
    assert held(dgm.store) == [f"ham: mail {n}" for n in range(4, 10)] + [
        "spam: junk",
        "spam: mail 2",
    ]


def test_sync_spares_a_file_that_is_too_young_to_be_read(dgm):
    dgm.write("a.csv", ROWS)
    tokenize(dgm, "a.csv")
    dgm.write("a.csv", ROWS + "ham,fresh\n")
    assert "1 too young" in tokenize(dgm, "a.csv", "--sync", "--force", "--min-age", "1d")
    assert len(held(dgm.store)) == 4


def test_forget_takes_what_meets_every_condition(dgm):
    old = maildir(dgm, "ham", "old ham", "new ham")[0], maildir(dgm, "spam", "old spam", "new")[0]
    for path in old:
        os.utime(path, (0, 1e9))
    tokenize(dgm, "ham=ham", "spam=spam")
    dgm("forget", "--label", "SPAM", "--older-than", "180d")
    dgm("forget", "ham", "--label", "spam")
    assert held(dgm.store) == ["ham: new ham", "ham: old ham", "spam: new"]
    assert "Choose from: ham, spam" in dgm("forget", "--label", "eggs", code=2).stderr
    assert dgm("forget", old[0]).stderr.startswith("1 forgotten")


def test_a_dry_run_of_forget_only_counts(dgm):
    tokenize(dgm, "a=-", stdin="one\ntwo\n")
    before = files(dgm.store)
    assert dgm("forget", "--label", "a", "--dry-run").stderr.startswith("2 would be forgotten")
    assert files(dgm.store) == before


def test_labels_ignore_case_and_keep_their_first_spelling(dgm):
    tokenize(dgm, "Spam=-", stdin="one\n")
    assert "'SPAM' is taken to be 'Spam'" in tokenize(dgm, "SPAM=-", stdin="one\ntwo\n")
    assert held(dgm.store) == ["Spam: one", "Spam: two"]


def test_ten_thousand_labels_are_the_limit(dgm):
    dgm.write("a.csv", "label,text\n" + "".join(f"c{n},w{n}\n" for n in range(10_000)))
    tokenize(dgm, "a.csv")
    before = files(dgm.store)
    assert "past the limit of 10,000" in tokenize(dgm, "more=-", stdin="word\n", code=65)
    assert files(dgm.store) == before


def test_analysis_options_stick_and_a_conflict_is_refused(dgm):
    tokenize(dgm, "x=-", "--stem", "english", stdin="running\n")
    tokenize(dgm, "x=-", stdin="jumping\n")
    before = files(dgm.store)
    for conflict in (["--stem", "french"], ["--pretokenized"], ["--stop-words", "english"]):
        assert conflict[0] in tokenize(dgm, "x=-", *conflict, stdin="more\n", code=2)
    assert files(dgm.store) == before
    assert held(dgm.store) == ["x: jump", "x: run"]


def test_a_table_and_text_do_not_share_a_store(dgm):
    dgm.write("a.csv", ROWS)
    tokenize(dgm, "a.csv")
    tokenize(dgm, "a.csv", "--table", "-s", "table")
    before = files(dgm.folder)
    assert "holds text" in tokenize(dgm, "a.csv", "--table", code=65)
    said = tokenize(dgm, "a.csv", "--text-column", "text", "-s", "table", code=65)
    assert "holds table rows" in said
    assert files(dgm.folder) == before


def test_a_store_is_private_and_a_replaced_model_keeps_its_mode(dgm):
    dgm.write("a.csv", ROWS)
    dgm.store.mkdir(0o755)
    tokenize(dgm, "a.csv")
    dgm.write("dgm-store/.model.joblib.dgm-draft", "left over").chmod(0o666)
    dgm("train-nb")
    dgm("store", "export", dgm.store / "all.jsonl")
    modes = {stat.S_IMODE(path.stat().st_mode) for path in [dgm.store, *dgm.store.rglob("*")]}
    assert modes == {0o600, 0o700}
    dgm.model.chmod(0o640)
    dgm("train-nb")
    assert stat.S_IMODE(dgm.model.stat().st_mode) == 0o640


def test_adding_and_relabelling_leave_the_segments_as_they_are(dgm):
    def segments():
        return {(p.name, p.stat().st_ino, p.stat().st_mtime_ns) for p in dgm.store.glob("*/*.seg*")}

    dgm.write("a.csv", ROWS)
    tokenize(dgm, "a.csv")
    before = segments()
    tokenize(dgm, "other=a.csv")
    assert segments() == before
    tokenize(dgm, "ham=-", stdin="more\n")
    assert segments() > before


def test_an_unchanged_file_is_not_read_again_unless_some_of_it_was_forgotten(dgm):
    path = dgm.write("a.csv", (ROWS + "ham,un café au lait près de la forêt\n").encode("cp1252"))
    # Only a run that reads the file can remark on its encoding.
    assert "a.csv:" in tokenize(dgm, path)
    before = files(dgm.store)
    assert tokenize(dgm, path).startswith("0 added, 0 relabelled, 5 known")
    assert files(dgm.store) == before
    dgm("forget", "--label", "spam")
    dgm("store", "compact")
    assert "\n2 added, 0 relabelled, 3 known" in tokenize(dgm, path)


@pytest.mark.slow
def test_single_additions_leave_few_segments_and_spare_a_large_one(dgm):
    rows = "".join(f"a,text number {n}\n" for n in range(3_000))
    dgm_cli.tokenize(dgm.store, dgm.write("large.csv", "label,text\n" + rows))
    (large,) = dgm.store.glob("*/*.segment")
    add_singly(dgm, 200)
    (info,) = dgm.json("store", "info")
    assert (info["documents"], info["labels"]) == (3_200, {"a": 3_100, "b": 100})
    assert info["segments"] == len(list(dgm.store.glob("*/*.segment"))) <= 12
    assert large.exists()


def test_equal_rows_are_told_apart_however_far_apart_they_come(dgm, monkeypatch):
    monkeypatch.setattr("dgm_cli.store.deduplication._MOST_UNINDEXED", 3)
    rows = dgm.write("rows.tsv", "".join(f"a\tword {n % 7}\n" for n in range(60)))
    assert dgm_cli.tokenize(dgm.store, rows) == 60
    rows.write_text(rows.read_text() + "a\tword 0\n")
    assert dgm_cli.tokenize(dgm.store, rows) == 1
