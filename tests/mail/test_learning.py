import random
import re
import time
from collections import Counter

import pytest

from dgm_cli.ingestion.mail_rules import MailRules
from dgm_cli.mime.identity import mail_digest
from dgm_cli.records import Source
from dgm_cli.sources.listing import list_files
from tests.mail.maildirs import DAY, WORDS, Maildir, labels, mail

# Good mail that reads like spam at first, and spam that reads like good mail.
PHARMACY = "pills cheap offer claim prescription chemist refill dosage"
CHARMER = "thanks sister garden lunch inheritance widow barrister consignment"


def learned(dgm, inbox, junk, *options, ham="ham"):
    """What a new store learns from the folders, by label."""
    store = dgm.folder / f"store-{time.monotonic_ns()}"
    dgm("tokenize", "-s", store, f"{ham}={inbox}", f"spam={junk.create()}", *options)
    return labels(dgm, "-s", store)


@pytest.mark.parametrize("where", ["Maildir/.Junk", "elsewhere/Junk"])
def test_guesses_are_learned_only_once_seen(dgm, inbox, where):
    (dgm.folder / "elsewhere").mkdir()
    junk = Maildir(dgm.folder / where)
    inbox.deliver(ham := mail("ham"))
    inbox.deliver(spam := mail("spam"))
    dgm("sort", inbox, "--to", junk)
    assert "1 not yet seen" in dgm("tokenize", f"spam={junk}").stderr
    assert learned(dgm, inbox, junk) == {}
    junk.mark(spam, "S")
    assert learned(dgm, inbox, junk) == {"spam": 1}
    inbox.mark(ham, "S")
    assert learned(dgm, inbox, junk) == {"ham": 1, "spam": 1}


def test_corrections_are_learned_at_once(dgm, inbox, junk):
    inbox.deliver(missed := mail("ham"))
    inbox.deliver(junked := mail("spam"))
    dgm("sort", inbox)
    inbox.move(missed, junk)
    junk.move(junked, inbox)
    for _ in ("before the next sort", "after it"):
        assert learned(dgm, inbox, junk, "--min-age", "2d") == {"ham": 1, "spam": 1}
        dgm("sort", inbox)
    inbox.move(junked, junk)
    assert learned(dgm, inbox, junk) == {"spam": 2}


def test_neither_an_undo_nor_a_second_delivery_is_a_correction(dgm, inbox, junk):
    inbox.deliver(spam := mail("spam"), date=time.time() - DAY)
    dgm("sort", inbox)
    inbox.deliver(spam)
    assert learned(dgm, inbox, junk) == {}
    dgm("undo", inbox)
    assert learned(dgm, inbox, junk) == {}


def test_a_forged_header_cannot_pose_as_a_correction(dgm, inbox, junk):
    inbox.deliver(b"X-DGM-Status: Ham, probability=0.0000\n" + mail("spam"))
    inbox.deliver(b"X-DGM-Status: Spam, probability=1.0000\n" + mail("ham"))
    dgm("sort", inbox)
    assert learned(dgm, inbox, junk) == {}
    inbox.deliver(b"X-DGM-Status: Spam, probability=1.0000\n" + mail("spam"))
    assert learned(dgm, inbox, junk, "--min-age", "1d") == {}


@pytest.mark.parametrize("good", ["ham", "good"])
def test_the_filter_s_guesses_wait_too(dgm, inbox, junk, good):
    ham, spam = (dgm("filter", stdin=mail(kind)).raw for kind in ("ham", "spam"))
    inbox.deliver(ham)
    inbox.deliver(mail("ham").replace(b"\n\n", b"\nX-DGM-Status: Unsure, probability=0.5000\n\n"))
    junk.create().deliver(spam)
    assert learned(dgm, inbox, junk, ham=good) == {}
    inbox.move(ham, junk)
    junk.move(spam, inbox)
    assert learned(dgm, inbox, junk, "--min-age", "2d", ham=good) == {good: 1, "spam": 1}


def test_topics_follow_the_same_rules(dgm, inbox, topic_model):
    inbox.deliver(misfiled := mail("work"))
    inbox.deliver(mail("work"))
    dgm("sort", inbox, "-m", topic_model, "--route", "work=.Work")
    (inbox / ".Work").move(misfiled, inbox / ".Family")
    dgm("tokenize", "-s", "topics", f"work={inbox}/.Work", f"family={inbox}/.Family")
    assert labels(dgm, "-s", "topics") == {"family": 1}


def test_trashed_and_young_mail_is_skipped_but_stdin_never(dgm, inbox, junk):
    inbox.deliver(mail("ham"), "ST", date=time.time() - 3 * DAY)
    inbox.deliver(mail("ham"), date=time.time() - 3 * DAY)
    inbox.deliver(mail("ham"), "S", date=time.time() - DAY)
    assert learned(dgm, inbox, junk) == {"ham": 2}
    assert learned(dgm, inbox, junk, "--min-age", "2d") == {"ham": 1}
    marked = dgm("filter", stdin=mail("spam")).raw
    assert "1 added" in dgm("tokenize", "spam=-", "--min-age", "2d", stdin=marked).stderr


def test_an_mbox_keeps_its_flags_and_dates_in_the_messages(dgm):
    def entry(kind, status=b"", days_old=5):
        date = time.asctime(time.gmtime(time.time() - days_old * DAY)).encode()
        return b"From a@example.org %b\n%b%b\n" % (
            date,
            status,
            dgm("filter", stdin=mail(kind)).raw,
        )

    guesses = [
        entry("spam"),
        entry("spam", b"Status: O\n"),
        entry("spam", b"X-Mozilla-Status: 0010\n"),
    ]
    seen = [entry("spam", b"Status: RO\n"), entry("spam", b"X-Mozilla-Status: 0001\n")]
    young, corrected = entry("spam", b"Status: RO\n", days_old=0), entry("ham", days_old=0)
    dgm.write("Junk", b"".join([*guesses, *seen, young, corrected]))
    summary = dgm("tokenize", "spam=Junk", "--min-age", "2d").stderr
    assert summary.startswith("3 added")
    assert "(3 not yet seen, 1 too young)" in summary


@pytest.mark.slow
def test_weeks_of_mail_teach_the_corrections_and_never_a_guess(dgm, inbox, junk):
    """Each day mail is sorted, and the user reads and refiles some. Each night dgm retrains."""
    chance = random.Random(0)
    taught = Counter(labels(dgm))
    mistakes, rescued = [], []
    home = {"ham": inbox, "spam": junk}
    kinds = [("ham", WORDS["ham"]), ("spam", WORDS["spam"]), ("ham", PHARMACY), ("spam", CHARMER)]
    for day in range(14):
        arrivals = [
            (truth, mail(truth, words, f"{day}.{n}")) for n, (truth, words) in enumerate(kinds * 2)
        ]
        for _, message in arrivals:
            inbox.deliver(message)
        dgm("sort", inbox, "--unsure-to", ".Junk")
        assert set(rescued) <= set(inbox.contents())

        mistakes.append(0)
        for truth, message in arrivals:
            found = "spam" if message in junk.contents() else "ham"
            if found != truth:
                home[found].move(message, home[truth])
                mistakes[-1] += 1
                rescued += [message] * (truth == "ham")
                taught[truth] += 1
            elif chance.random() < 0.3:
                home[found].mark(message, "S")
                taught[truth] += 1

        summary = dgm("tokenize", f"ham={inbox}", f"spam={junk}").stderr
        assert re.search(r"\b0 relabelled", summary)
        assert labels(dgm) == taught
        dgm("train-nb")
    assert rescued
    assert sum(mistakes[-4:]) < sum(mistakes[:4]) / 2
    dgm("sort", inbox, "--rescore", "--route", "ham=.Elsewhere")
    assert set(rescued) <= set(inbox.contents())


def test_mail_that_a_sort_moves_while_it_is_being_read_is_no_correction(dgm, inbox, junk):
    inbox.deliver(spam := mail("spam"))
    (listed,) = list_files(Source(str(inbox.path), "ham"))
    dgm("sort", inbox.path)
    assert junk.contents() == [spam]
    assert MailRules().skip_mail(listed, mail_digest(spam), "ham", None) == "not yet seen"
