"""From mail to documents: detection, identity, dates, fields and mboxes."""

import re
from io import BytesIO
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgm_cli.mime import identity
from dgm_cli.mime.identity import mail_digest
from dgm_cli.records import Source, SourceFile
from dgm_cli.sources import mbox
from dgm_cli.sources.mail import looks_like_mail, read_mail
from dgm_cli.sources.mbox import opens_with_separator, split_mbox

FILE = SourceFile("mail", Source("mail"), None, 1, 1234.0, 1)
PIPE = SourceFile("-", Source("-"), None, None, 0.0, 0)
SEPARATOR = b"From ann@example.org Tue Mar  3 10:00:00 2020\n"
HEAD = b"""Received: from relay.example.net by mx.example.com id 4F2A; 3 Mar 2020 10:00 +0000
Received: from laptop ([192.0.2.7])
\tby relay.example.net; 3 Mar 2020 09:59 +0000
Authentication-Results: mx.example.com; spf=pass; DKIM=fail
From: =?utf-8?q?Ann_L=C3=A9e?= <ann@mail.example.org>
Subject: lunch
List-Id: Lunch club <lunch.example.org>
"""
BODY = b"\nAt noon?\nFrom the top: https://maps.example.com/x\n"
MAIL = HEAD + BODY


def read(raw):
    return read_mail(raw, "mail", FILE, None)


@pytest.mark.parametrize(
    "twin",
    [
        MAIL.replace(b"\n", b"\r\n"),
        MAIL.replace(b"\n", b"\r"),
        MAIL.rstrip(),
        b"\xef\xbb\xbf" + MAIL,
        SEPARATOR + MAIL.replace(b"\nFrom the", b"\n>From the") + b"\n\n",
        b"X-UID: 7\n" + HEAD + b"status: RO\nX-Keywords: Junk\n more\nContent-Length: 9\n" + BODY,
        HEAD + b"X-Spam-Flag: YES\nX-Bogosity: Spam\nX-DGM-Status: anything\n" + BODY,
        HEAD + b"X-Mine: Spam, probability=0.9987\n" + BODY,
    ],
    ids=range(8),
)
def test_copies_share_their_identity_and_features(twin):
    assert mail_digest(twin) == mail_digest(MAIL)
    assert read(twin).fields == read(MAIL).fields


def test_different_mails_differ():
    mails = [MAIL, HEAD, HEAD + b"X-Mine: Spam\n" + BODY, MAIL + b"\nStatus: RO", HEAD + BODY[1:]]
    assert len(set(map(mail_digest, mails))) == len(mails)


def test_identity_does_not_depend_on_where_chunks_end():
    raw = HEAD + b"\n" + b">From a\r\n\r\nFrom b\r\n" * 9
    expected = mail_digest(raw)
    for size in range(1, 30):
        with patch.object(identity, "_CHUNK", size):
            assert mail_digest(raw) == expected


def test_fields():
    raw = HEAD + b'Content-Type: multipart/mixed; boundary="b"\n\n--b\n' + BODY
    raw += b"--b\nContent-Type: application/zip; name=bill.pdf.zip\n\nPK"
    fields = {name: set(value.split()) for name, value in read(raw).fields}
    domains = {"mail.example.org", "example.org", "org"}
    assert fields["from"] == {"Ann", "Lée", "ann@mail.example.org", *domains}
    assert fields["origin"] == {"from", "laptop", "ip", "192.0", "192.0.2"}
    assert {"relay.example.net", "mx.example.com"} <= fields["received"]
    assert not {"4F2A", "Mar"} & fields["received"]
    assert fields["auth"] == {"spf=pass", "dkim=fail"}
    assert fields["list"] == {"lunch.example.org"}
    assert fields["link"] == {"maps.example.com", "example.com", "com"}
    assert fields["type"] == {"multipart/mixed", "text/plain", "application/zip"}
    assert fields["file"] == {"bill.pdf.zip", ".zip"}


@pytest.mark.parametrize(
    ("added", "verdict"),
    [
        (b"", None),
        (b"X-DGM-Status: Unsure, probability=0.5000\r\n", "unsure"),
        (b"X-Forged: Ham, probability=0.0001\nX-Mine: Spam, probability=1.0000\n", "spam"),
        (b"X-DGM-Status: =?utf-8?b?5a2j5bqm?=, probability=0.7000\n", "季度"),
        (b"X-DGM-Status: Work, Urgent, probability=0.7000\n", "Work, Urgent"),
    ],
)
def test_the_verdict_that_filter_left(added, verdict):
    assert read(HEAD + added + BODY).filtered_as == verdict


def test_arrival():
    assert read(SEPARATOR + MAIL).date == 1234.0
    assert read_mail(SEPARATOR + MAIL, "mail:1", FILE, None).date == 1583229600
    zoned = SEPARATOR.replace(b" 2020", b" -0130 2020")
    assert read_mail(zoned + MAIL, "mail:1", FILE, None).date == 1583229600 + 5400
    impossible = SEPARATOR.replace(b" 3 ", b"33 ") + b"Date: 3 Mar 20 05:00 EST\n"
    assert read_mail(impossible + MAIL, "mail:1", FILE, None).date == 1583229600
    assert read_mail(MAIL, "-", PIPE, None).date is None


@pytest.mark.parametrize(
    ("head", "is_mail"),
    [
        (MAIL, True),
        (b"From: ann@example.org\r\nTo: bob@example.org\r\nSubj", True),
        (b"Return-Path: <ann@example.org>\n", True),
        (b"X-Odd: 1\nSubject: hello\n\nbody", True),
        (b"", False),
        (b"INFO: started\nWARN: low disk\n\n", False),
        (b"From: ann@example.org Subject: cars Lines: 2 I saw a car\n", False),
        (b"From: ann Subject: cars Lines: 1\nSubject: boats From: bob\n", False),
        (b"From: ann Subject: cars\nSubject: boats\nFrom: cy Subject: bikes\n", False),
        (b"Date: Monday\nDate: Tuesday\n", False),
        (b"Date: Monday\n\nDear diary", False),
        (b"Subject: free prize\nsee you at noon\ncall me\n\n", False),
        (b"hello\nFrom: ann\nTo: bob\n\n", False),
    ],
    ids=range(13),
)
def test_mail_is_told_from_lines_of_text(head, is_mail):
    assert looks_like_mail(head) == is_mail


@pytest.mark.parametrize(
    ("line", "is_separator"),
    [
        (b"From MAILER-DAEMON Fri Jul  8 12:08:34 2011", True),
        (b"From 1234@xxx Tue Mar 03 10:00:00 +0000 2020\r", True),
        (b"From ann at example.org  Tue Mar  3 10:00:00 2020", True),
        (b'From "Ann Lee"@example.org Tue Mar 3 10:00 EST 2020', True),
        (b"From  Tue Mar  3 10:00:00 2020", True),
        (b"From the summit we saw a glacier.", False),
        (b"From our call on Tue Mar 3 10:00 I recall", False),
        (b"From Tue Mar 3 10:00 until noon we are shut", False),
        (b"From ann@example.org, who wrote", False),
    ],
)
def test_separators(line, is_separator):
    assert opens_with_separator(line + b"\nSubject: a\n") == is_separator


LINES = st.sampled_from([b"", b"From here", b">From here", b">>From ", b"x" * 1100, SEPARATOR[:-1]])


@given(
    st.lists(st.lists(LINES | st.text("Fa> é").map(str.encode), max_size=6), max_size=5),
    st.sampled_from([b"\n", b"\r\n"]),
    st.integers(50, 3000),
)
def test_an_mbox_reads_back_as_written(bodies, ending, block_size):
    written, expected = b"", []
    for lines in bodies:
        mail = b"Subject: a\n\n" + b"".join(line + b"\n" for line in lines)
        expected.append((written.count(b"\n") + 1, (SEPARATOR + mail).replace(b"\n", ending)))
        written += SEPARATOR + re.sub(rb"(?m)^(>*From )", rb">\1", mail) + b"\n"
    with patch.object(mbox, "_BLOCK", block_size):
        assert list(split_mbox(BytesIO(written.replace(b"\n", ending)))) == expected


def test_a_message_over_the_limit_costs_only_itself():
    small = SEPARATOR + b"Subject: a\n"
    with patch.object(mbox, "MAX_MESSAGE_BYTES", 100):
        found = list(split_mbox(BytesIO(b"lead\n" + small + b"x" * 200 + b"\n" + small)))
    assert found == [(1, b"lead\n"), (2, None), (5, small)]
