import os
import re
import shlex
import shutil
import time

import pytest

from tests.mail.maildirs import DAY, Maildir, let_days_pass, mail, tree
from tests.terminal import on_terminal


def assert_healthy(dgm, *arguments):
    result = dgm("status", *arguments, "--check", "-q")
    assert (result.stdout, result.stderr) == ("", "")


def complaint(dgm, *arguments):
    """What a check prints for cron to send."""
    return dgm("status", *arguments, "--check", "-q", code=1).stderr


def follow(dgm, advice):
    for command in re.findall("`dgm (.*?)`", advice):
        dgm(*shlex.split(command))


def add_to_store(dgm, kind, count):
    folder = Maildir(dgm.folder / "more" / kind).create()
    for _ in range(count):
        folder.deliver(mail(kind), "S")
    dgm("tokenize", f"{kind}={folder}")


def make_older(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)


def test_the_figures_are_those_of_the_store_the_model_and_the_week(dgm, inbox, junk):
    inbox.deliver(mail("spam"))
    dgm("sort", inbox)
    let_days_pass(inbox, 8)
    dgm("senders", "block", "@pest.example")
    for message in (rescued := mail("spam"), mail("spam"), missed := mail("ham"), mail("ham")):
        inbox.deliver(message)
    dgm("sort", inbox)
    junk.move(rescued, inbox)
    inbox.move(missed, junk)
    make_older(dgm.model, 3)
    before = tree(dgm.folder)
    (status,), (inspected,) = dgm.json("status", inbox), dgm.json("inspect")
    assert tree(dgm.folder) == before
    assert status["store"]["labels"] == {"ham": 100, "spam": 100}
    assert status["senders"] == {"allowed": 0, "blocked": 1, "correspondents": 0}
    assert status["model"]["age_days"] == 3
    for name in ("held_out_spam_recall", "spam_from_probability", "set_aside"):
        assert status["model"][name] == inspected[name]
    counts = {"moved": 2, "by_rule": 0, "moved_back": 1, "junked": 1, "undone": 0}
    assert status["week"] == {"verdicts": {"ham": 2, "spam": 2}, **counts}
    assert (status["ok"], status["attention"]) == (True, [])
    assert ["week.verdicts.spam", "2"] in dgm("status", inbox).rows
    shown = on_terminal(dgm, "status", inbox, env={"COLUMNS": 80, "NO_COLOR": 1})
    assert "Nothing needs attention." in shown
    assert re.search(r"held out spam recall +100\.0%", shown)
    assert max(len(line) for line in shown.splitlines() if "/" not in line) <= 80
    assert "has not learned 2 corrections" in shown


def test_the_advice_leads_from_nothing_to_a_working_filter(dgm, inbox, junk):
    shutil.rmtree(dgm.store)
    assert "`dgm tokenize --account ~/Maildir`" in dgm("status").stdout
    assert "no store at dgm-store" in complaint(dgm, "-m", "elsewhere.joblib")
    assert not dgm.store.exists()
    for folder, kind in [(inbox, "ham"), (junk.create(), "spam")]:
        for _ in range(60):
            folder.deliver(mail(kind), "S")
    place = inbox, "-s", "my store"
    follow(dgm, complaint(dgm, *place))
    assert_healthy(dgm, *place)
    (status,) = dgm.json("status", *place)
    assert "--dry-run" in status["next"][-1]
    follow(dgm, status["next"][-1])


def test_a_store_without_spam_is_told_how_to_begin(dgm):
    shutil.rmtree(dgm.store)
    dgm("senders", "block", "@pest.example")
    assert "no labelled documents. Begin with" in complaint(dgm)
    add_to_store(dgm, "ham", 2)
    assert "Move some spam" in complaint(dgm)


@pytest.mark.parametrize(
    "pattern",
    [
        "dgm-store/manifest.json",
        "dgm-store/segments/*.segment",
        "dgm-store/model.joblib",
        "dgm-store/senders.json",
        "Maildir/dgm-journal",
    ],
)
def test_damage_to_any_file_is_named(dgm, inbox, pattern):
    dgm("senders", "block", "@pest.example")
    inbox.deliver(mail("ham"))
    dgm("sort", inbox)
    assert_healthy(dgm, inbox)
    (path,) = dgm.folder.glob(pattern)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2] + b'"\0' + content[len(content) // 2 + 2 :])
    assert path.name in complaint(dgm, inbox)
    (status,) = dgm.json("status", inbox)
    assert (status["ok"], len(status["attention"])) == (False, 1)


def test_a_model_that_is_well_behind_the_store_needs_training(dgm):
    make_older(dgm.model, 400)
    make_older(dgm.store / "manifest.json", 400)
    assert_healthy(dgm)
    add_to_store(dgm, "spam", 5)
    assert "5 documents behind" in complaint(dgm)
    make_older(dgm.model, 1)
    assert_healthy(dgm)
    add_to_store(dgm, "spam", 20)
    follow(dgm, complaint(dgm))
    assert_healthy(dgm)


def test_a_model_is_compared_only_with_its_own_store(dgm, topic_model):
    assert_healthy(dgm, "-m", topic_model)
    dgm("train-nb", "-s", "own", "--base", dgm.store)
    assert_healthy(dgm, "-s", "own")
    add_to_store(dgm, "ham", 20)
    dgm("tokenize", "-s", "own", "ham=more/ham")
    follow(dgm, complaint(dgm, "-s", "own"))
    assert_healthy(dgm, "-s", "own")


def test_the_advice_keeps_a_spam_model_one(dgm):
    dgm("train-nb", "--positive", "ham")
    add_to_store(dgm, "ham", 20)
    follow(dgm, complaint(dgm))
    assert dgm.json("inspect")[0]["positive"] == "ham"


def test_a_model_that_can_never_say_spam_needs_attention(dgm):
    shutil.rmtree(dgm.store)
    add_to_store(dgm, "ham", 5)
    add_to_store(dgm, "spam", 1)
    dgm("train-nb")
    assert "calls nothing spam" in complaint(dgm)


def test_a_correction_may_wait_for_the_nightly_training_but_no_longer(dgm, inbox, junk):
    inbox.deliver(rescued := mail("spam"))
    dgm("sort", inbox)
    junk.move(rescued, inbox)
    dgm("sort", inbox)
    assert_healthy(dgm, inbox)
    let_days_pass(inbox, 3)
    for path in (dgm.model, dgm.store / "manifest.json"):
        make_older(path, 4)
    assert "not learned 1 correction" in complaint(dgm, inbox)
    dgm("tokenize", f"ham={inbox}")
    assert "not learned 1 correction" in complaint(dgm, inbox)
    dgm("train-nb")
    assert_healthy(dgm, inbox)


def test_many_corrections_cannot_wait(dgm, inbox, junk):
    missed = [mail("ham") for _ in range(10)]
    for message in missed:
        inbox.deliver(message)
    dgm("sort", inbox)
    for message in missed:
        inbox.move(message, junk)
    assert "not learned 10 corrections" in complaint(dgm, inbox)


def test_sorting_has_stopped_only_if_new_mail_has_waited_a_day(dgm, inbox, topic_model):
    def deliver(days_ago):
        for _ in range(3):
            inbox.deliver(mail("ham"), date=time.time() - days_ago * DAY)

    deliver(100)
    deliver(6)
    dgm("sort", inbox, "--newer-than", "7d")
    let_days_pass(inbox, 5)
    deliver(0.5)
    assert_healthy(dgm, inbox)
    deliver(2)
    dgm("sort", inbox, "-m", topic_model, "--route", "体育=.Sport")
    assert "has stopped: 6 mails" in complaint(dgm, inbox)
    dgm("sort", inbox)
    assert_healthy(dgm, inbox)


def test_a_file_that_is_stuck_needs_attention_until_it_goes(dgm, inbox):
    empty = inbox.deliver(b"")
    dgm("sort", inbox)
    assert str(empty) in complaint(dgm, inbox)
    assert str(empty) in dgm("status", inbox, "-q").stderr
    empty.unlink()
    assert_healthy(dgm, inbox)
    dgm("status", "absent", code=66)
