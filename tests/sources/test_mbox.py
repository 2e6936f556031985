"""Mboxes as mail programs really leave them: odd separators, lengths, and deleted mail."""

import mailbox
from io import BytesIO
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgm_cli.sources import content_length, mbox
from dgm_cli.sources.mbox import split_mbox
from tests.driver import SAMPLES

DATED = b"From a@example.org Mon Jan  1 10:00:00 2024\n"
PASTED = b"As she wrote:\n\n" + DATED + b"Subject: older\n\nold words\n"
BOOKKEEPING = (
    b"From MAILER-DAEMON Mon Jan  1 10:00:00 2024\nSubject: data\nX-IMAP: 1700000000 0000000002\n"
)


def entry(subject, headers=b"", body=b"Hello\n", separator=DATED):
    return b"%b%bFrom: a@example.org\nSubject: %b\n\n%b\n" % (separator, headers, subject, body)


def with_length(subject, body, error=0):
    return entry(subject, b"Content-Length: %d\n" % (len(body) + error), body)


def crlf(content):
    return content.replace(b"\n", b"\r\n")


def subjects(dgm, *arguments, **settings):
    records = dgm.json("tokenize", "--print", *arguments, **settings)
    return " ".join(record["tokens"][0].removeprefix("subject:") for record in records)


@pytest.fixture(scope="module")
def model(dgm_in):
    dgm = dgm_in("mbox")
    dgm("tokenize", f"ham={SAMPLES}/mail/ham", f"spam={SAMPLES}/mail/spam")
    dgm("train-nb")
    return dgm.model


@pytest.mark.parametrize("convert", [bytes, crlf])
@pytest.mark.parametrize("bare", [b"From \n", b"From - \n"])
def test_bare_separators_mix_with_dated_ones(dgm, bare, convert):
    long_headers = b"Received: by example.org\n" + b"\tand more\n" * 300 + b"Return-Path: <>\n"
    unclosed = entry(b"c", b"X-Mozilla-Status: 0001\n", separator=bare)[:-1]
    content = entry(b"a", separator=bare) + entry(b"b") + unclosed
    content = convert(content + entry(b"d", long_headers, separator=bare))
    assert subjects(dgm, dgm.write("Inbox", content)) == subjects(dgm, stdin=content) == "a b c d"


@pytest.mark.parametrize(
    "after",
    [
        b"the desk of Ann",
        b"",
        b"Subject: not one",
        b"Date: 3 May\nTo: 5 May",
        b"Check-in: 3\nPS: x",
    ],
)
def test_a_bare_from_in_text_cuts_nothing(dgm, after):
    text = b"From \n%b\n" % after
    dgm.write("Inbox", entry(b"a", body=b"Greetings\n\n" + text) + entry(b"b"))
    assert subjects(dgm, "Inbox") == "a b"


def test_a_mail_is_the_same_after_either_separator(dgm):
    dgm("tokenize", "ham=-", stdin=entry(b"a") + entry(b"b"))
    bare = (entry(b"a") + entry(b"b")).replace(DATED, b"From \n")
    assert dgm("tokenize", "ham=-", stdin=bare).stderr.startswith("0 added, 0 relabelled, 2 known")


LENGTHS = {
    "right": (with_length(b"a", PASTED) + entry(b"b"), "a b"),
    "right, and last": (entry(b"a") + with_length(b"b", PASTED * 2)[:-1], "a b"),
    "with no blank line after it": (with_length(b"a", PASTED)[:-1] + entry(b"b"), "a b"),
    "converted to CRLF": (crlf(with_length(b"a", PASTED) + entry(b"b")), "a b"),
    "counting CRLF": (crlf(with_length(b"a", PASTED, PASTED.count(b"\n")) + entry(b"b")), "a b"),
    "counting quotes": (with_length(b"a", b">From x\n" * 9 + PASTED) + entry(b"b"), "a b"),
    "of the store, after the sender's": (
        entry(b"a", b"Content-Length: 3\ncontent-length: %d\n" % len(PASTED), PASTED) + entry(b"b"),
        "a b",
    ),
    "too short": (with_length(b"a", b"Hello\n", -4) + entry(b"b"), "a b"),
    "too long": (with_length(b"a", b"Hello\n", 60) + entry(b"b") + entry(b"c"), "a b c"),
    "past the end": (with_length(b"a", b"Hello\n", 10**6) + entry(b"b"), "a b"),
    "absurd": (entry(b"a", b"Content-Length: %b\n" % (b"9" * 5000)) + entry(b"b"), "a b"),
    "wrong, before a right one": (
        with_length(b"a", b"Hello\n", 10**6) + with_length(b"b", PASTED) + entry(b"c"),
        "a b c",
    ),
}


@pytest.mark.parametrize("case", LENGTHS)
def test_content_length_counts_only_where_it_is_right(dgm, case):
    content, expected = LENGTHS[case]
    assert subjects(dgm, dgm.write("box", content)) == subjects(dgm, stdin=content) == expected


BODY_LINES = st.sampled_from([b"\n", b"From \n", b"x" * 1100 + b"\n", DATED, b"Message-ID: <a>\n"])


@given(
    st.lists(st.tuples(st.sampled_from([DATED, b"From \n"]), st.lists(BODY_LINES)), max_size=5),
    st.sampled_from([bytes, crlf]),
    st.integers(50, 3000),
)
def test_an_unquoted_mbox_reads_back_as_written_in_blocks_of_any_size(mails, convert, block_size):
    written, expected = b"", []
    for separator, lines in mails:
        body = b"".join(lines)
        mail = entry(b"a", b"Content-Length: %d\n" % len(body), body, separator)
        expected.append((written.count(b"\n") + 1, convert(mail[:-1])))
        written += mail
    with patch.object(mbox, "_BLOCK", block_size):
        assert list(split_mbox(BytesIO(convert(written)))) == expected


def test_a_wrong_length_reads_only_so_far_ahead():
    stream = BytesIO(with_length(b"a", b"Hello\n", 10**8) * 1000)
    with patch.object(mbox, "_BLOCK", 100), patch.object(content_length, "_MOST_PIECES", 10):
        messages = split_mbox(stream)
        next(messages)
        assert stream.tell() < 2000
        assert len(list(messages)) == 999


DELETED = [
    b"X-Mozilla-Status: 0008\n",
    b"x-mozilla-status: 101B\n",
    b"X-Account-Key: account1\nX-Mozilla-Status: 0009\nX-Mozilla-Status: 0001\n",
    b"X-Mozilla-Status: 0001\nX-Mozilla-Status2: 00200000\n",
    b"X-Evolution: 0000002a-0012\n",
    b"Status: RO\nX-Status: AD\n",
]
KEPT = [
    b"X-Mozilla-Status: 8087\nX-Mozilla-Status2: 10000008\n",
    b"X-Mozilla-Status: 0001\nX-Mozilla-Status: 0009\nX-Status: D\n",
    b"X-Evolution: 00000002-0010\n",
    b"X-Status: Delivered\n",
    b"X-Status: D\nX-Status: \n",
    b"X-Note: X-Mozilla-Status: 0009\n",
]


@pytest.mark.parametrize("convert", [bytes, crlf])
def test_deleted_mail_is_counted_and_not_learned(dgm, convert):
    quoting = entry(b"kept", body=DELETED[0])
    mails = [entry(b"gone", mark) for mark in DELETED] + [entry(b"kept", mark) for mark in KEPT]
    content = convert(b"".join([*mails, quoting]))
    assert subjects(dgm, dgm.write("Inbox", content)).split() == ["kept"] * 7
    assert "-: passed over 6 mails marked as deleted" in dgm("tokenize", stdin=content).stderr


def test_the_standard_librarys_deletion_flag_is_understood(dgm):
    box = mailbox.mbox(dgm.folder / "box")
    for subject, flags in [("a", "RD"), ("b", "RFA"), ("c", "")]:
        message = mailbox.mboxMessage(f"Subject: {subject}\n\nHello\n")
        message.set_flags(flags)
        box.add(message)
    box.close()
    assert subjects(dgm, "box") == "b c"


def test_a_folder_whose_only_mail_was_moved_away_is_empty(dgm):
    dgm.write("Inbox", entry(b"a", DELETED[0]))
    dgm.write("Junk", entry(b"a", b"X-Mozilla-Status: 0001\n"))
    records = dgm.json("tokenize", "--print", "ham=Inbox", "spam=Junk")
    assert [record["label"] for record in records] == ["spam"]


def test_the_mail_that_is_left_keeps_its_id(dgm):
    dgm.write("Inbox", entry(b"a", DELETED[0]) + entry(b"b"))
    assert [record["id"] for record in dgm.json("tokenize", "--print", "Inbox")] == ["Inbox:8"]


@pytest.mark.parametrize("forged", [DELETED[0], b"X-Status: D\n", BOOKKEEPING.split(b"\n", 1)[1]])
def test_a_sender_cannot_hide_a_mail_by_marking_it(dgm, model, forged):
    mail = entry(b"a", b"Return-Path: <MAILER-DAEMON>\n" + forged)
    (dgm.folder / "box/cur").mkdir(parents=True)
    dgm.write("box/new/1", mail)
    dgm.write("saved.eml", mail)
    dgm.write("plain", mail.removeprefix(DATED))
    sources = ["box", "saved.eml", "plain", "-"]
    assert len(dgm.json("tokenize", "--print", *sources, stdin=mail)) == 4
    assert len(dgm.json("predict", "--model", model, *sources, stdin=mail)) == 4
    assert b"X-DGM-Status" in dgm("filter", "--model", model, stdin=mail).raw

    delivered = entry(b"a", b"Received: by mx\nReturn-Path: <MAILER-DAEMON>\n" + forged)
    assert len(dgm.json("predict", "--model", model, dgm.write("spool", delivered * 2))) == 2


def test_only_the_first_message_can_be_a_servers_bookkeeping(dgm, model):
    dgm.write("empty", BOOKKEEPING)
    dgm.write("box", BOOKKEEPING + b"\n" + entry(b"a") + BOOKKEEPING)
    dgm.write("base", entry(b"b", b"X-IMAPbase: 1700000000 2\nSender: MAILER-DAEMON\n"))
    assert subjects(dgm, "empty", "box", "base") == "a data b"
    answers = dgm.json("predict", "--model", model, "empty", "box")
    assert [answer["id"] for answer in answers] == ["box:5", "box:11"]
