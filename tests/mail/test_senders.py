"""`dgm senders`, and how `tokenize` learns who the user's correspondents are."""

import time
from email.utils import formatdate

import pytest

from tests.driver import Dgm
from tests.mail.accounts import folders, letter, maildir_plus_plus
from tests.mail.maildirs import DAY, Maildir

ANN, BOB, YOU = "ann@friends.example", "bob@shop.example", "you@example.org"
FORGED = "Authentication-Results: mx.example.org; dmarc=fail\n"
FILTERED_AS_SPAM = "X-DGM-Status: Spam, probability=0.9991\n"


@pytest.fixture
def dgm(tmp_path, saboteur):
    return Dgm(tmp_path, saboteur)


@pytest.fixture
def account(tmp_path):
    """The user has written to Ann."""
    return Maildir(maildir_plus_plus(tmp_path / "Maildir", folders(6)))


def rules(dgm, *options):
    return {sender: (rule, why) for sender, rule, why in dgm("senders", "list", *options).rows}


def correspondents(dgm, account):
    dgm("tokenize", "--account", account)
    return {sender: why for sender, (_, why) in rules(dgm).items()}


def written(to, days_ago=0):
    return letter("ham", YOU, to, f"Date: {formatdate(time.time() - days_ago * DAY)}\n")


def test_rules_are_given_listed_changed_and_removed(dgm):
    dgm("senders", "allow", "Ann <Ann@Friends.Example>", "@bücher.example")
    dgm("senders", "block", BOB, "@shop.example")
    dgm("senders", "allow", BOB)
    dgm("senders", "remove", ANN)

    assert dgm.json("senders", "list") == [
        {"sender": "@shop.example", "rule": "block", "reason": "your rule"},
        {"sender": "@xn--bcher-kva.example", "rule": "allow", "reason": "your rule"},
        {"sender": BOB, "rule": "allow", "reason": "your rule"},
    ]


@pytest.mark.parametrize(
    "rule",
    [
        "",
        "ann",
        "shop.example",
        "@",
        "ann@",
        "a@b@c.example",
        "a b@c.example",
        "*@c.example",
        f"{ANN},{BOB}",
    ],
)
def test_a_malformed_rule_changes_nothing(dgm, rule):
    dgm("senders", "allow", ANN)

    result = dgm("senders", "block", BOB, rule, code=2)

    assert repr(rule) in result.stderr
    assert rules(dgm) == {ANN: ("allow", "your rule")}


def test_removing_what_is_not_there_warns(dgm):
    dgm("senders", "block", "@shop.example")

    assert "no rule for" in dgm("senders", "remove", ANN, "-q").stderr
    assert "@shop.example still covers" in dgm("senders", "remove", BOB, "-q").stderr


def test_blocking_a_domain_warns_of_its_correspondents(dgm, account):
    dgm("tokenize", "--account", account)

    assert ANN in dgm("senders", "block", "@friends.example", "-q").stderr


def test_allowing_ones_own_domain_warns(dgm, account):
    dgm("tokenize", "--account", account)

    assert "of your own" in dgm("senders", "allow", "@example.org", "-q").stderr


def test_damaged_rules_are_reported(dgm):
    dgm("senders", "allow", ANN)
    path = dgm.store / "senders.json"
    path.write_bytes(path.read_bytes()[:-20])

    assert "damaged" in dgm("senders", "list", code=65).stderr
    assert "senders.json" in dgm("store", "check", code=1).stderr


def test_an_export_carries_rules_and_correspondents(dgm, account):
    dgm("tokenize", "--account", account)
    dgm("senders", "block", BOB)
    dgm("senders", "block", "@other.example", "-s", "copy")
    dgm("store", "export", "backup.jsonl")

    dgm("store", "import", "backup.jsonl", "-s", "copy")

    assert rules(dgm, "-s", "copy") == rules(dgm) | {"@other.example": ("block", "your rule")}
    assert set(rules(dgm)) == {ANN, BOB}


def test_every_recipient_of_sent_mail_is_a_correspondent(dgm, account):
    dgm("tokenize", "--account", account)
    copies = 'Cc: "Doe, c@not.example" <c@x.example>\nBcc: team: d@x.example;\n'
    (account / ".Sent").deliver(letter("ham", YOU, BOB, copies), "S")

    found = correspondents(dgm, account)

    assert found == dict.fromkeys([ANN, BOB, "c@x.example", "d@x.example"], "written to")


def test_the_users_own_addresses_are_never_correspondents(dgm, account):
    (account / ".Sent").deliver(written(f"{YOU}, alias@example.net"), "S")
    account.deliver(letter("ham", headers="Delivered-To: alias@example.net\n"), "S")
    (account / ".Junk").deliver(to_self := letter("ham", "me@x.example", "me@x.example"), "S")
    dgm("tokenize", "--account", account)
    (account / ".Junk").move(to_self, account, "S")

    assert list(correspondents(dgm, account)) == [ANN]


def test_a_rescue_makes_a_correspondent_and_junking_ends_it(dgm, account):
    junk = account / ".Junk"
    junk.deliver(first := letter("spam", BOB), "S")
    assert BOB not in correspondents(dgm, account)

    junk.move(first, account, "S")
    assert correspondents(dgm, account)[BOB] == "rescued"

    account.deliver(second := letter("spam", BOB), "S")
    dgm("tokenize", "--account", account)
    account.move(second, junk, "S")
    assert BOB not in correspondents(dgm, account)

    account.mark(first, "FS")  # so that it is read again
    assert BOB not in correspondents(dgm, account)


def test_labelled_folders_learn_of_rescues_too(dgm, account):
    sources = f"ham={account}", f"spam={account}/.Junk"
    (account / ".Junk").deliver(content := letter("spam", BOB), "S")
    dgm("tokenize", *sources)
    (account / ".Junk").move(content, account, "S")

    dgm("tokenize", *sources)

    assert rules(dgm) == {BOB: ("allow", "rescued")}


def test_swapped_labels_neither_rescue_nor_junk(dgm, account):
    account.deliver(letter("ham", ANN), "S")
    dgm("tokenize", "--account", account)

    dgm("tokenize", f"spam={account}", f"ham={account}/.Junk")

    assert list(correspondents(dgm, account)) == [ANN]


@pytest.mark.parametrize(
    ("headers", "flags", "days_ago", "stays"),
    [
        ("", "S", 0, False),
        (FORGED, "S", 0, True),
        (FILTERED_AS_SPAM, "S", 0, True),
        ("", None, 0, True),  # the server's filter put it there
        ("", "S", 400, True),  # the user has written to her since
    ],
)
def test_only_the_users_own_junking_ends_a_correspondent(
    dgm, account, headers, flags, days_ago, stays
):
    (account / ".Sent").deliver(written(ANN, days_ago=30), "S")
    (account / ".Sent").files()[0].unlink()
    arrived = time.time() - days_ago * DAY
    (account / ".Junk").deliver(letter("spam", ANN, headers=headers), flags, date=arrived)

    assert (ANN in correspondents(dgm, account)) is stays


def test_only_new_sent_mail_brings_back_a_removed_correspondent(dgm, account):
    sent = account / ".Sent"
    sent.deliver(old := written(BOB, days_ago=3), "S")
    dgm("tokenize", "--account", account)
    dgm("senders", "remove", BOB)

    sent.mark(old, "FS")
    assert BOB not in correspondents(dgm, account)

    sent.deliver(written(BOB, days_ago=-1), "S")
    assert BOB in correspondents(dgm, account)


def test_a_header_that_the_sender_can_forge_makes_no_correspondent_by_itself(dgm, account):
    account.deliver(content := letter("spam", BOB, headers=FILTERED_AS_SPAM))
    assert BOB not in correspondents(dgm, account)

    account.mark(content, "S")
    assert correspondents(dgm, account)[BOB] == "rescued"


def test_mail_that_imapsieve_hands_over_counts(dgm):
    content = letter("spam", BOB, headers=FILTERED_AS_SPAM)

    dgm("tokenize", "ham=-", stdin=content)
    assert rules(dgm) == {BOB: ("allow", "rescued")}

    dgm("tokenize", "spam=-", stdin=letter("spam", BOB))
    assert rules(dgm) == {}


def test_deleted_rules_leave_the_correspondents_to_be_found_again(dgm, account):
    dgm("tokenize", "--account", account)
    (dgm.store / "senders.json").unlink()

    assert list(correspondents(dgm, account)) == [ANN]
