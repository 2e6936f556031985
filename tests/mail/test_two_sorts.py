"""A spam sort and a topic sort share one inbox."""

import json
import shutil

import pytest

from tests.mail.maildirs import WORDS, Maildir, labels, mail

JOBS = pytest.mark.parametrize("jobs", [("spam", "topic"), ("topic", "spam")], ids="-".join)


def good(topic):
    return mail(topic, f"{WORDS[topic]} {WORDS['ham']}")


def bad():
    """Spam of a topic that has no route."""
    return mail("spam") + b"grandma birthday cousin\n"


@pytest.fixture
def sort(dgm, inbox, topic_model):
    options = {"spam": [], "topic": ["-m", topic_model, "--route", "work=.Work"]}
    return lambda job, *more: dgm("sort", inbox, *options[job], *more)


@JOBS
def test_each_sort_judges_each_mail_once(sort, inbox, junk, jobs):
    rounds = [(good("work"), good("family"), bad()) for _ in range(2)]
    for messages in rounds:
        for message in messages:
            inbox.deliver(message)
        assert [len(sort(job).rows) for job in jobs] == [1, 1]
        journal = (inbox.path / "dgm-journal").read_bytes()
        assert all("Judged 0 mails" in sort(job).stderr for job in jobs)
        assert (inbox.path / "dgm-journal").read_bytes() == journal
    found = [folder.contents() for folder in (inbox / ".Work", inbox, junk)]
    assert found == list(map(sorted, zip(*rounds, strict=True)))


@JOBS
@pytest.mark.parametrize("keeps_name", [False, True])
def test_what_the_user_moved_back_stays(sort, inbox, junk, jobs, keeps_name):
    work, spam = good("work"), bad()
    paths = inbox.deliver(work), inbox.deliver(spam)
    for job in jobs:
        sort(job)
    for folder, message, path in zip((inbox / ".Work", junk), (work, spam), paths, strict=True):
        moved = folder.move(message, inbox)
        if keeps_name:
            moved.rename(path)
    for more in ([], ["--rescore"], []):
        assert [sort(job, *more).rows for job in jobs] == [[], []]
    assert inbox.contents() == sorted([work, spam])


@JOBS
def test_undo_reverses_the_last_of_them_for_good(dgm, sort, inbox, jobs):
    messages = {"topic": good("work"), "spam": bad()}
    for message in messages.values():
        inbox.deliver(message)
    for job in jobs:
        sort(job)
    dgm("undo", inbox)
    assert [sort(job).rows for job in jobs] == [[], []]
    assert inbox.contents() == [messages[jobs[-1]]]
    assert len(sort(jobs[-1], "--rescore").rows) == 1


def test_tokenize_learns_the_users_moves_and_neither_sorts(dgm, sort, inbox, junk):
    for message in (good("work"), good("family"), missed := good("family"), bad()):
        inbox.deliver(message)
    sort("spam")
    sort("topic")
    inbox.move(missed, junk)
    dgm("tokenize", "-s", "new", f"ham={inbox}", f"ham={inbox}/.Work", f"spam={junk}")
    assert labels(dgm, "-s", "new") == {"spam": 1}


@pytest.mark.parametrize("stray_first", [False, True])
def test_a_stray_label_does_not_get_old_mail_junked(dgm, inbox, junk, stray_first):
    """With a third label it is no spam model. Each model here calls spam what the other let by."""
    for label, kind in [("spam", "ham"), ("ham", "spam"), ("other", "体育")]:
        folder = Maildir(dgm.folder / label).create()
        for _ in range(10):
            folder.deliver(mail(kind), "S")
        dgm("tokenize", "-s", "stray", f"{label}={folder}")
    dgm("train-nb", "-s", "stray")
    stores = ["stray", dgm.store] if stray_first else [dgm.store, "stray"]
    inbox.deliver(old := mail("spam" if stray_first else "ham"))
    for store in stores:
        assert dgm("sort", inbox, "-s", store, "--route", "spam=.Junk").rows == []
    dgm("sort", inbox, "-s", stores[1], "--route", "spam=.Junk", "--rescore")
    assert junk.contents() == [old]


def test_the_verdicts_of_a_first_format_journal_show_their_job(sort, inbox):
    verdicts = {"spam": "ham", "topic": "family"}
    rows = [{"dgm-journal": 1, "tidied": 1.7e9}]
    for number, verdict in enumerate(verdicts.values()):
        path = inbox.deliver(mail("spam") + b"invoice budget payroll\n")
        shutil.move(path, path.with_name(verdict))
        rows.append([number, "kept", verdict, number + 1, verdict, 1.7e9, "", "", "", 0])
    (inbox.path / "dgm-journal").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    moved = {job: [row[0].rpartition("/")[2] for row in sort(job).rows] for job in verdicts}
    assert moved == {"spam": ["family"], "topic": ["ham"]}
