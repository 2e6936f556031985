"""When a command does less, or more, than its user may think."""

import os
import threading

import pytest

from tests.store.stores import mail, maildir

JANUARY = "id,label,text\n1,a,snow\n2,b,ice\n3,b,frost\n"
FEBRUARY = "id,label,text\n1,a,rain\n2,b,mud\n"
TABLE = "label,size,colour\nx,1,red\nx,2,blue\ny,3,red\n"


def documents(dgm):
    return dgm.json("store", "info")[0]["documents"]


def test_replacing_the_rows_of_another_source_warns_once_and_the_remedy_works(dgm):
    dgm("tokenize", dgm.write("jan.csv", JANUARY))
    assert dgm("tokenize", "-q", dgm.write("jan.csv", JANUARY.replace("ice", "hail"))).stderr == ""
    (warning,) = dgm("tokenize", "-q", dgm.write("feb.csv", FEBRUARY)).stderr.splitlines()
    assert "2 rows" in warning
    assert "--id-column none" in warning
    dgm("forget", "jan.csv", "feb.csv")
    for name in ("jan.csv", "feb.csv"):
        assert dgm("tokenize", "-q", name, "--id-column", "none").stderr == ""
    assert documents(dgm) == 5


def test_an_import_that_replaces_the_rows_of_another_source_warns(dgm):
    dgm("tokenize", dgm.write("jan.csv", JANUARY))
    dgm("tokenize", dgm.write("feb.csv", FEBRUARY), "-s", "other")
    export = dgm("store", "export", "-s", "other").raw
    assert "2 rows" in dgm("store", "import", "-q", stdin=export).stderr


def test_the_label_of_a_source_is_a_condition_for_forgetting(dgm):
    dgm.write("sp.eml", "From: a@example.org\nSubject: pills\n\ncheap\n")
    dgm("tokenize", "spam=sp.eml")
    assert "kept 1 document" in dgm("forget", "-q", "ham=sp.eml").stderr
    assert documents(dgm) == 1
    assert dgm("forget", "-q", "Spam=sp.eml").stderr == ""
    assert documents(dgm) == 0


def test_a_store_that_min_age_leaves_empty_is_warned_of(dgm):
    young = "tokenize", "-q", "--min-age", "2d", dgm.write("feb.csv", FEBRUARY)
    assert "--min-age" in dgm(*young).stderr
    dgm("tokenize", dgm.write("jan.csv", JANUARY))
    assert dgm(*young).stderr == ""


def test_training_names_the_labels_that_were_never_held_out(dgm):
    dgm("tokenize", dgm.write("a.tsv", "a\tsnow\na\tsnow ice\nb\tmud\nb\tmud rain\n"))
    assert "only one document" not in dgm("train-svm").stderr
    dgm("tokenize", dgm.write("b.tsv", "N/A\tsun\n?\tfog\n"))
    assert "2 labels with only one document: '?', 'N/A'" in dgm("train-svm").stderr


def mailbox(dgm, good, junk):
    ham = maildir(dgm, "inbox", *(f"good {n}" for n in range(good)))
    spam = maildir(dgm, "junk", *(f"bad {n}" for n in range(junk)))
    assert nightly(dgm) == ""
    return ham, spam


def nightly(dgm):
    return dgm("tokenize", "-q", "ham=inbox", "spam=junk").stderr


def move(dgm, mails, folder):
    for path in mails:
        path.rename(dgm.folder / folder / "cur" / path.name)


@pytest.mark.parametrize(("good", "junk"), [(3, 2), (100, 20)])
def test_swapped_labels_are_warned_of(dgm, good, junk):
    mailbox(dgm, good, junk)
    (warning,) = dgm("tokenize", "-q", "spam=inbox", "ham=junk").stderr.splitlines()
    assert f"relabelled {good + junk} of" in warning
    assert f"{good} of them from 'ham' to 'spam'" in warning


def test_so_is_a_swap_where_most_of_the_store_is_deleted_mail(dgm):
    ham, spam = mailbox(dgm, 100, 20)
    for path in ham[5:] + spam[1:]:
        path.unlink()
    assert "relabelled 6 of" in dgm("tokenize", "-q", "spam=inbox", "ham=junk").stderr


def test_so_is_moving_most_of_a_small_label(dgm):
    _, spam = mailbox(dgm, 100, 15)
    move(dgm, spam[:12], "inbox")
    assert "12 of them from 'spam' to 'ham'" in nightly(dgm)


@pytest.mark.parametrize(("good", "junk", "moved"), [(3, 1, 2), (20, 5, 6), (200, 30, 25)])
def test_a_night_s_corrections_are_not(dgm, good, junk, moved):
    ham, spam = mailbox(dgm, good, junk)
    move(dgm, ham[:moved], "junk")
    move(dgm, spam[:1], "inbox")
    assert nightly(dgm) == ""


def test_filling_in_blank_labels_is_no_relabelling_but_exchanging_them_is(dgm):
    def sheet(*labels):
        rows = "".join(f"{labels[n % 2]},word{n}\n" for n in range(30))
        return dgm("tokenize", "-q", dgm.write("a.csv", "label,text\n" + rows)).stderr

    assert sheet("", "") == sheet("a", "b") == ""
    assert "relabelled 30 of" in sheet("b", "a")


def test_a_label_without_documents_is_warned_of_but_an_emptied_folder_is_not(dgm):
    maildir(dgm, "inbox", "hello")
    maildir(dgm, "junk")
    (warning,) = nightly(dgm).splitlines()
    assert "no documents labelled 'spam'" in warning
    assert "junk" in warning
    (spam,) = maildir(dgm, "junk", "pills")
    trashed = spam.rename(f"{spam}T")
    assert "1 trashed" in nightly(dgm)
    trashed.rename(spam)
    assert nightly(dgm) == nightly(dgm) == ""
    spam.unlink()
    assert dgm("tokenize", "-q", "HAM=inbox", "Spam=junk").stderr == ""
    dgm("forget", "--label", "spam")
    assert "no documents labelled 'spam'" in nightly(dgm)


@pytest.mark.parametrize(
    ("options", "unused"),
    [
        ("a.csv --force", ["--force"]),
        ("a.csv --sync --force", []),
        ("a.csv --header", ["--header"]),
        ("a.csv --print --header --stem english", []),
        ("a.csv --print --append --min-age 2d", ["--append", "--min-age"]),
        ("a.csv --print --sync --force", ["--sync", "--force"]),
        ("- --min-age 2d", ["--min-age"]),
        ("- a.csv --min-age 2d --append", []),
        ("a.eml --append", ["--append"]),
        ("a.eml a.csv --append", []),
        ("a.csv --clear-labels", []),
        ("x=a.csv --clear-labels", ["--clear-labels"]),
        ("x=a.txt --clear-labels", ["--clear-labels"]),
        ("a.csv --pretokenized --chinese words", ["--chinese"]),
        ("t.csv --table --stop-words english --stem english", ["--stop-words", "--stem"]),
        ("t.csv --table --print --pretokenized", ["--pretokenized"]),
        ("v.libsvm --stem english", ["--stem"]),
        ("v.libsvm a.csv --print --stem english", []),
    ],
)
def test_tokenize_names_each_option_that_has_no_effect(dgm, options, unused):
    sources = {"a.csv": JANUARY, "a.txt": "snow", "t.csv": TABLE, "v.libsvm": "1 1:2\n0 2:1\n"}
    for name, content in (sources | {"a.eml": mail("snow")}).items():
        dgm.write(name, content)
    warnings = dgm("tokenize", "-q", *options.split(), stdin=JANUARY).stderr.splitlines()
    assert [line.partition(" has no effect")[0] for line in warnings] == [
        f"dgm: warning: {option}" for option in unused
    ]


def test_an_analysis_option_is_warned_of_when_the_table_is_known_too(dgm):
    again = "tokenize", "-q", dgm.write("t.csv", TABLE), "--table", "--stem", "english"
    assert dgm(*again).stderr == dgm(*again).stderr != ""


def test_a_named_pipe_has_no_age(dgm):
    os.mkfifo(pipe := dgm.folder / "pipe")
    threading.Thread(target=pipe.write_text, args=[JANUARY], daemon=True).start()
    assert "--min-age has no effect" in dgm("tokenize", "-q", pipe, "--min-age", "2d").stderr
    assert documents(dgm) == 3


def test_reading_options_do_not_narrow_what_is_forgotten_without_a_source(dgm):
    dgm("tokenize", dgm.write("jan.csv", JANUARY))
    forget = "forget", "-q", "--label", "b"
    assert dgm(*forget, "--dry-run", "--strict").stderr == ""
    assert dgm(*forget, "--dry-run", "jan.csv", "--text-column", "text").stderr == ""
    assert "no effect without a source" in dgm(*forget, "--text-column", "text").stderr
    assert documents(dgm) == 1
