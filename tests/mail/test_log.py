import gzip
import json
import os
import shutil
import time
from datetime import datetime

import pytest
from rich.cells import cell_len

from tests.mail.maildirs import WORDS, Maildir, let_days_pass, mail, mail_from, tree
from tests.terminal import on_terminal

FIELDS = ["date", "verdict", "probability", "from", "subject", "folder", "id"]


def titled(subject, kind):
    """The subject goes on after a colon, with words that the model knows."""
    message = mail_from(f"Kim <kim@{subject[:4]}.example>", kind)
    return message.replace(b"Subject: ", f"Subject: {subject}: ".encode())


def title(subject):
    return subject.partition(":")[0]


def outcomes(dgm, inbox, *options):
    """By subject: the verdict, the outcome and the folder's name."""
    rows = dgm.json("log", inbox, *options)
    found = {
        title(r["subject"]): (r["verdict"], r["outcome"], os.path.basename(r["folder"]))
        for r in rows
    }
    assert len(found) == len(rows)
    return found


def test_a_row_has_the_verdict_the_mail_and_where_it_is(dgm, inbox, junk):
    inbox.deliver(ham := titled("lunch", "ham"))
    inbox.deliver(spam := titled("prize", "spam"))
    predicted = dgm("predict", inbox).rows
    started = int(time.time())
    dgm("sort", inbox)
    header, *rows = dgm("log", inbox, "--header").rows
    assert header == [*FIELDS, "outcome", "rule"]
    assert all(started <= datetime.fromisoformat(row[0]).timestamp() <= time.time() for row in rows)
    assert [float(row[2]) for row in rows] == pytest.approx([float(row[2]) for row in predicted])
    assert [[row[1], row[3], title(row[4]), *row[5:]] for row in rows] == [
        ["ham", "Kim <kim@lunc.example>", "lunch", str(inbox), str(inbox.find(ham)), "kept", ""],
        ["spam", "Kim <kim@priz.example>", "prize", str(junk), str(junk.find(spam)), "moved", ""],
    ]


@pytest.mark.parametrize("siblings", [False, True], ids=["Maildir++", "siblings"])
def test_what_the_user_did_shows_before_and_after_the_next_sort(dgm, siblings):
    inbox = Maildir(dgm.folder / "account" / "INBOX").create()
    prefix = "../" if siblings else "."
    junk, trash, archive = ((inbox / f"{prefix}{n}").create() for n in ("Junk", "Trash", "Archive"))
    inbox.deliver(titled("undone", "spam"))
    dgm("sort", inbox)
    dgm("undo", inbox)
    hams = {name: titled(name, "ham") for name in ("renamed", "junked", "archived", "binned")}
    spams = {name: titled(name, "spam") for name in ("refetched", "rescued", "emptied", "trashed")}
    spams["packed"] = gzip.compress(titled("packed", "spam"))
    for message in (hams | spams).values():
        inbox.deliver(message)
    dgm("sort", inbox)
    for message, target in zip(hams.values(), (inbox, junk, archive, trash), strict=True):
        inbox.move(message, target)
    junk.move(spams["refetched"], junk)
    junk.move(spams["rescued"], inbox)
    junk.move(spams["packed"], inbox)
    junk.find(spams["emptied"]).unlink()
    junk.mark(spams["trashed"], "T")
    expected = {
        "undone": ("spam", "undone", "INBOX"),
        "renamed": ("ham", "kept", "INBOX"),
        "junked": ("ham", "junked", junk.path.name),
        "archived": ("ham", "refiled", archive.path.name),
        "binned": ("ham", "deleted", trash.path.name),
        "refetched": ("spam", "moved", junk.path.name),
        "rescued": ("spam", "moved back", "INBOX"),
        "packed": ("spam", "moved back", "INBOX"),
        "emptied": ("spam", "deleted", junk.path.name),
        "trashed": ("spam", "deleted", junk.path.name),
    }
    before = tree(dgm.folder)
    assert outcomes(dgm, inbox) == expected
    assert tree(dgm.folder) == before
    dgm("sort", inbox)
    assert outcomes(dgm, inbox) == expected
    inbox.find(spams["rescued"]).unlink()
    inbox.move(spams["packed"], junk)
    assert outcomes(dgm, inbox) == expected | {"packed": ("spam", "junked", junk.path.name)}


def test_each_copy_has_its_own_outcome(dgm, inbox, junk):
    for message in [twice := mail("spam"), twice, copied := mail("spam")]:
        inbox.deliver(message)
    dgm("sort", inbox)
    first, _ = (path for path in junk.files() if path.read_bytes() == twice)
    first.rename(inbox.path / "cur" / "8.client:2,")
    shutil.copy2(junk.find(copied), inbox.path / "cur" / "9.client:2,S")
    *pair, last = (row["outcome"] for row in dgm.json("log", inbox))
    assert (sorted(pair), last) == (["moved", "moved back"], "moved back")


def test_since_and_only_choose_the_rows(dgm, inbox, junk):
    for message in (titled("old", "spam"), late := titled("late", "spam")):
        inbox.deliver(message)
    dgm("sort", inbox)
    let_days_pass(inbox, 8)
    inbox.deliver(titled("new", "ham"))
    dgm("sort", inbox)
    assert list(outcomes(dgm, inbox, "--since", "7d")) == ["new"]
    assert list(outcomes(dgm, inbox, "--only", "Spam")) == ["old", "late"]
    assert dgm("log", inbox, "--only", "unsure").rows == []
    assert "ham, spam, unsure" in dgm("log", inbox, "--only", "junk", code=2).stderr
    junk.move(late, inbox)
    assert list(outcomes(dgm, inbox, "--since", "7d")) == ["late", "new"]


def test_both_jobs_verdicts_are_listed(dgm, inbox, topic_model):
    inbox.deliver(mail("work", f"{WORDS['work']} {WORDS['ham']}"))
    dgm("sort", inbox)
    dgm("sort", inbox, "-m", topic_model, "--route", "work=.Work")
    rows = dgm.json("log", inbox, "--explain")
    assert [(row["verdict"], row["outcome"], row["label"]) for row in rows] == [
        ("ham", "kept", "ham"),
        ("work", "moved", None),
    ]
    assert {row["id"] for row in rows} == {str(*(inbox / ".Work").files())}


def test_rules_and_words_explain_a_verdict(dgm, inbox, junk):
    dgm("senders", "allow", "kim@shop.example")
    forged = "Authentication-Results: mx.example.org; dmarc=fail\n"
    allowed = inbox.deliver(mail_from("kim@shop.example", "spam"))
    inbox.deliver(gone := mail_from("kim@shop.example", "spam", forged))
    dgm("sort", inbox)
    junk.find(gone).unlink()
    first, second = dgm.json("log", inbox, "--explain")
    assert (first["verdict"], first["rule"]) == ("ham", "by rule: kim@shop.example is allowed")
    assert first["probability"] < 0.5
    assert first["explanation"] == dgm.json("predict", allowed, "--explain")[0]["explanation"]
    assert second["rule"].startswith("rule not applied")
    assert second["explanation"] is None
    shown = on_terminal(dgm, "log", inbox, "--explain", env={"NO_COLOR": 1}).splitlines()
    assert "ham (rule)" in shown[1]
    assert shown[2] == "  by rule: kim@shop.example is allowed"
    assert shown[3].startswith("  now spam: ")


def test_a_hostile_subject_stays_short_and_stays_text(dgm, inbox):
    subject = "=cmd()\x1b[2J北京\u202e" + "prize " * 100_000
    sender = f"{'x' * 5_000} <kim@shop.example>"
    inbox.deliver(f"From: {sender}\nSubject: {subject}\n\n{WORDS['spam']}\n".encode())
    dgm("sort", inbox)
    journal = (inbox.path / "dgm-journal").stat()
    assert (journal.st_size < 1_500, journal.st_mode & 0o777) == (True, 0o600)
    (row,) = dgm("log", inbox).rows
    assert row[3].endswith("x <kim@shop.example>")
    assert "".join(row).isprintable()
    assert ",'=cmd()" in dgm("log", inbox, "--format", "csv").stdout
    _, line = on_terminal(dgm, "log", inbox, env={"COLUMNS": 80, "NO_COLOR": 1}).splitlines()
    assert (line.isprintable(), cell_len(line) <= 80) == (True, True)
    assert all(part in line for part in ("spam", "to Junk", "kim@shop.example", "=cmd()"))


def test_the_journal_forgets_subjects_after_three_months(dgm, inbox, junk):
    dgm("senders", "block", "@secr.example")
    inbox.deliver(titled("lunch", "ham"))
    inbox.deliver(secret := titled("secret", "spam"))
    dgm("sort", inbox)
    junk.find(secret).unlink()
    for days, subjects in [(80, ["lunch", "secret"]), (31, ["lunch", ""])]:
        let_days_pass(inbox, days)
        dgm("sort", inbox)
        assert list(outcomes(dgm, inbox)) == subjects
    assert "secr" not in (inbox.path / "dgm-journal").read_text()


def test_a_move_that_a_crash_left_open_and_a_bad_file_are_listed(dgm, inbox):
    inbox.deliver(b"")
    inbox.deliver(titled("prize", "spam"))
    dgm("sort", inbox)
    journal = inbox.path / "dgm-journal"
    *lines, last = journal.read_text().splitlines(keepends=True)
    assert json.loads(last)[1] == "moved"
    journal.write_text("".join(lines))
    assert outcomes(dgm, inbox) == {
        "": ("", "stuck", "Maildir"),
        "prize": ("spam", "moved", ".Junk"),
    }


def test_a_maildir_that_was_never_sorted_has_an_empty_log(dgm, inbox):
    result = dgm("log", inbox)
    assert (result.stdout, "no mail" in result.stderr) == ("", True)
    dgm("log", "absent", code=66)
    dgm("log", dgm.store, code=2)
