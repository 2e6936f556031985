"""`sort` obeys the sender rules, and makes and unmakes correspondents by the user's moves."""

import shutil

import pytest

from tests.driver import run_bound_by_permissions
from tests.mail.maildirs import mail, mail_from, tree

KIM = "kim@shop.example"
FORGED = "Authentication-Results: mx.example.org; dmarc=fail header.from=shop.example\n"


def rules(dgm):
    return dgm("senders", "list").rows


@pytest.fixture
def rescued(dgm, inbox, junk):
    """A mail from Kim that the user has moved back, which no sort has seen yet."""
    inbox.deliver(message := mail_from(KIM, "spam"))
    dgm("sort", inbox)
    junk.move(message, inbox)
    return message


def test_rules_overrule_the_model_unless_the_sender_is_forged(dgm, inbox, junk):
    dgm("senders", "allow", KIM)
    dgm("senders", "block", "@pest.example")
    allowed, blocked = mail_from(KIM, "spam"), mail_from("a@pest.example", "ham")
    forged = mail_from(KIM, "spam", FORGED)
    for message in (allowed, blocked, forged):
        inbox.deliver(message)
    assert "left 1 whose sender is allowed" in dgm("sort", inbox).stderr
    assert (inbox.contents(), junk.contents()) == ([allowed], sorted([blocked, forged]))


def test_a_rescue_protects_the_senders_next_mail_in_the_same_run(dgm, inbox, junk, rescued):
    later = [mail_from(f"Kim <{KIM.upper()}>", "spam") for _ in range(3)]
    for message in later[:2]:
        inbox.deliver(message)
    stranger = inbox.deliver(mail("spam"))
    before = tree(dgm.folder)
    planned = dgm("sort", inbox, "--dry-run").rows
    assert tree(dgm.folder) == before
    assert planned == dgm("sort", inbox).rows == [[str(stranger), "spam", str(junk)]]
    assert rules(dgm) == [[KIM, "allow", "rescued"]]
    inbox.deliver(later[2])
    dgm("sort", inbox)
    assert inbox.contents() == sorted([rescued, *later])


def test_a_rescue_lifts_no_block_and_says_so(dgm, inbox, rescued):
    dgm("senders", "block", "@shop.example")
    assert "@shop.example is still blocked" in dgm("sort", "-q", inbox).stderr
    assert (inbox.contents(), dgm("sort", "-q", inbox).stderr) == ([rescued], "")


def test_a_rescue_counts_once(dgm, inbox, rescued):
    dgm("sort", inbox)
    dgm("senders", "remove", KIM)
    inbox.move(rescued, inbox)
    dgm("sort", inbox, "--rescore")
    assert rules(dgm) == []


def test_a_rescue_counts_even_if_a_topic_sort_sees_it_first(dgm, inbox, rescued, topic_model):
    dgm("sort", inbox, "-m", topic_model, "--route", "work=.Work")
    dgm("sort", inbox)
    assert rules(dgm) == [[KIM, "allow", "rescued"]]


@pytest.mark.parametrize(
    ("sender", "headers"),
    [
        ("you@example.org", ""),
        ("alias@example.org", "Delivered-To: alias@example.org\n"),
        (f"{KIM}, lee@shop.example", ""),
        ("nobody", ""),
    ],
)
def test_only_one_stranger_can_become_a_correspondent(dgm, inbox, junk, sender, headers):
    inbox.deliver(message := mail_from(sender, "spam", headers))
    dgm("sort", inbox)
    junk.move(message, inbox)
    assert "1 that you moved back" in dgm("sort", inbox).stderr
    assert rules(dgm) == []


def test_other_ways_back_are_no_rescue(dgm, inbox, junk, topic_model):
    inbox.deliver(undone := mail_from(KIM, "spam"))
    dgm("sort", inbox)
    dgm("undo", inbox)
    inbox.move(undone, inbox)
    inbox.deliver(filed := mail_from(KIM, "work"))
    dgm("sort", inbox, "-m", topic_model, "--route", "work=.Work")
    (inbox / ".Work").move(filed, inbox)
    dgm("sort", inbox)
    junk.deliver(binned := mail_from(KIM, "spam"))
    dgm("sort", junk, "--to", ".Trash")
    (inbox / ".Trash").move(binned, junk)
    assert "1 that you moved back" in dgm("sort", junk, "--to", ".Trash").stderr
    assert (rules(dgm), inbox.contents()) == ([], sorted([undone, filed]))


def test_junking_a_correspondents_mail_ends_the_allowance_until_it_is_moved_back(
    dgm, inbox, junk, rescued
):
    inbox.deliver(kept := mail_from(KIM, "spam"))
    dgm("sort", inbox)
    inbox.move(kept, junk)
    inbox.deliver(following := mail_from(KIM, "spam"))
    assert f"{KIM} no longer counts" in dgm("sort", inbox).stderr
    assert (rules(dgm), junk.contents()) == ([], sorted([kept, following]))
    junk.move(kept, inbox)
    dgm("sort", inbox)
    assert rules(dgm) == [[KIM, "allow", "rescued"]]


def test_a_rescue_can_be_taken_back(dgm, inbox, junk, rescued):
    dgm("sort", inbox)
    inbox.move(rescued, junk)
    inbox.deliver(mail("ham"))
    dgm("sort", inbox)
    assert rules(dgm) == []


def test_only_the_users_junking_of_real_mail_counts(dgm, inbox, junk, rescued):
    inbox.deliver(forged := mail_from(KIM, "ham", FORGED))
    dgm("sort", inbox)
    inbox.move(forged, junk)
    junk.deliver(mail_from(KIM, "spam"))  # by the server's own filter
    inbox.deliver(mail("ham"))
    dgm("sort", inbox)
    assert rules(dgm) == [[KIM, "allow", "rescued"]]


@pytest.mark.parametrize("is_missing", [True, False], ids=["missing", "read-only"])
def test_a_store_that_cannot_be_written_stops_no_sort(dgm, inbox, junk, rescued, is_missing):
    model = shutil.copy(dgm.model, dgm.folder)
    inbox.deliver(following := mail_from(KIM, "spam"))
    inbox.deliver(stranger := mail("spam"))
    store = dgm.folder / "absent" if is_missing else dgm.store
    dgm.store.chmod(0o500)
    result = run_bound_by_permissions("sort", "-q", inbox, "-m", model, "-s", store)
    dgm.store.chmod(0o700)
    assert (result.returncode, result.stderr.count("warning")) == (0, 1)
    assert KIM in result.stderr
    assert (inbox.contents(), junk.contents()) == (sorted([rescued, following]), [stranger])
    assert store.exists() != is_missing


def test_damaged_rules_stop_the_sort_before_any_move(dgm, inbox):
    (dgm.store / "senders.json").write_text("{")
    waiting = inbox.deliver(mail("spam"))
    assert "damaged" in dgm("sort", inbox, code=65).stderr
    assert inbox.files() == [waiting]


@pytest.mark.parametrize("command", ["sort", "tokenize"])
def test_unsure_mail_that_is_moved_back_counts_unless_its_topic_was_in_doubt(
    dgm, inbox, topic_model, command
):
    doubt = "--unsure-to", ".Unsure", "--min-probability", "1"
    for sender, more in [(KIM, []), ("lee@shop.example", ["-m", topic_model, "--route", "work=W"])]:
        inbox.deliver(message := mail_from(sender, "ham"))
        dgm("sort", inbox, *doubt, *more)
        (inbox / ".Unsure").move(message, inbox)
    dgm(command, inbox if command == "sort" else f"ham={inbox}")
    assert rules(dgm) == [[KIM, "allow", "rescued"]]
