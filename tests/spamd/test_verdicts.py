"""Each command that gives a verdict, through spamc and as the bytes of the protocol."""

import re
import zlib

import pytest

from dgm_cli.mime.identity import mail_digest
from tests.mail.maildirs import WORDS, mail, mail_from
from tests.spamd.servers import body_of, code_of, reply_of, request, score_of, spamc, verdict_of

OURS = (
    rb"X-Spam-Checker-Version: dgm [\d.]+(\r\n|\r|\n)(?:X-Spam-Flag: YES\1)?X-Spam-Level: \**\1"
    rb"X-Spam-Status: \w+, score=\S+ required=5\.0 tests=\w+\1X-DGM-Status: \w+, probability=\S+\1"
)
ENVELOPE = b"From kim@example.org Mon Jan  1 10:00:00 2024\n"


@pytest.mark.parametrize(("kind", "code"), [("spam", 1), ("ham", 0)])
def test_spamc_checks_a_mail_on_either_socket(server, kind, code):
    message, port = mail(kind), re.search(r"127\.0\.0\.1:(\d+)", server.log)[1]
    checked = server.spamc("-c", mail=message)
    score, threshold = map(float, checked.stdout.split(b"/"))
    assert (checked.returncode, verdict_of(score), threshold) == (code, kind, 5)
    assert spamc("-d", "127.0.0.1", "-p", port, "-c", mail=message).stdout == checked.stdout
    assert server.spamc("-E", mail=message).returncode == code
    assert server.spamc("-y", mail=message).stdout == f"DGM_{kind.upper()}".encode()


def test_ping_and_skip(server):
    assert server.spamc("-K").stdout == b"SPAMD/1.5 0\n"
    assert reply_of(server.connect(b"PING SPAMC/1.2\r\n")) == b"SPAMD/1.5 0 PONG\r\n"
    assert server.ask(b"SKIP SPAMC/1.5\r\n\r\n") == server.ask(b"") == b""


@pytest.mark.parametrize(
    ("trainer", "options"), [("train-nb", []), ("train-svm", ["--min-probability", "0.99"])]
)
def test_scores_follow_predict_and_never_cross_its_verdict(dgm, serve, trainer, options):
    dgm(trainer)
    blends = [
        f"{WORDS['ham']} " * (10 - n % 11) + f"{WORDS['spam']} " * (n % 11) for n in range(99)
    ]
    mails = [mail("spam", words) for words in blends]
    paths = [dgm.write(f"mails/{n}.eml", content) for n, content in enumerate(mails)]
    rows, (facts,) = dgm.json("predict", *paths, *options), dgm.json("inspect")
    server = serve(*options)
    assert {row["verdict"] for row in rows} == {"ham", "unsure", "spam"}
    for content, row in zip(mails, rows, strict=True):
        reply = server.ask(request("CHECK", content))
        assert verdict_of(score_of(reply)) == row["verdict"]
        assert (b"Spam: True ;" in reply) == (row["verdict"] == "spam")
        if row["verdict"] != "unsure":
            points = 5 * row["scores"]["spam"] / facts["spam_from"]
            assert score_of(reply) == pytest.approx(points, abs=0.1)


def test_sender_rules_are_in_force_at_once(server):
    good, bad = mail_from("a@rules.example", "ham"), mail_from("b@rules.example", "spam")
    forged = b"Authentication-Results: mx.example.org; dmarc=fail\n" + bad
    before = server.score(good), server.score(bad)
    server.dgm("senders", "block", "a@rules.example")
    server.dgm("senders", "allow", "b@rules.example")
    assert (server.score(good), server.score(bad)) == (100, -100)
    for message, tests, line in [
        (good, b"DGM_SPAM,DGM_SENDER_BLOCKED", b"By rule: a@rules.example is blocked."),
        (bad, b"DGM_HAM,DGM_SENDER_ALLOWED", b"By rule: b@rules.example is allowed."),
        (forged, b"DGM_SPAM,DGM_SENDER_DOUBTED", b"Rule not applied: b@rules.example is allowed,"),
    ]:
        assert body_of(server.ask(request("SYMBOLS", message))) == tests
        assert line in server.ask(request("REPORT", message))
    server.dgm("senders", "remove", "a@rules.example", "b@rules.example")
    assert (server.score(good), server.score(bad)) == before


@pytest.mark.parametrize(("kind", "sign"), [("spam", "+"), ("ham", "-")])
def test_the_report_names_the_words_that_weighed_most(server, kind, sign):
    message = mail(kind)
    report = server.spamc("-R", mail=message).stdout.decode()
    _, verdict, _, _, *rows = report.splitlines()
    assert f"X-DGM-Status: {verdict}\n" in server.dgm("filter", stdin=message).stdout
    assert [row.split()[0][0] for row in rows] == [sign] * 10
    assert any(word in row for word in WORDS[kind].split() for row in rows)
    assert server.spamc("-r", mail=message).stdout.decode() == (report if kind == "spam" else "")


def test_a_senders_text_stays_text_in_the_report(dgm, serve):
    mailer = b"X-Mailer: a\x9b2j\n"
    for number in range(30):
        dgm.write(f"odd/{number}.eml", mailer + mail("spam"))
    dgm("tokenize", "spam=odd")
    dgm("train-nb", "--kind", "multinomial")
    report = body_of(serve().ask(request("REPORT", mailer + b"\n"))).decode()
    assert report.replace("\n", "").isprintable()
    assert "mailer:a\\x9b2j\n" in report


@pytest.mark.parametrize("kind", ["spam", "ham"])
def test_process_adds_the_headers_and_removes_forged_ones(server, kind):
    message = mail(kind)
    forged = b"X-Spam-Flag: YES\nx-spam-status : No,\n score=-9\nX-Spam-Score: 0\nX-DGM-Status: a\n"
    marked = server.spamc(mail=forged + message).stdout
    assert re.subn(OURS, b"", marked) == (message, 1)
    score, is_spam = server.score(message), kind == "spam"
    assert f"X-Spam-Status: {'Yes' if is_spam else 'No'}, score={score} ".encode() in marked
    assert f"X-Spam-Level: {'*' * int(score)}\n".encode() in marked
    assert (b"X-Spam-Flag" in marked) == is_spam
    assert re.sub(rb"X-Spam-.*\n", b"", marked) == server.dgm("filter", stdin=message).raw
    assert server.spamc(mail=marked).stdout == marked


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"A: 1\r\n", b"\r\nbody\r\n"),
        (b"A: 1\r", b"\rbody\r"),
        (ENVELOPE + b"A: 1\n", b"\nFrom here\n\nX-Spam-Flag: NO"),
        (b"A: 1\n", b"\r\nmixed\n\nline endings\n"),
        (b"X-Spam-Prev-Subject: a\nX-Spammer: \xff\n", b"\n\xfe\n"),
        (b"Subject: no body\n", b""),
        (b"A: 1\n", b"B: cut sho"),
        (b"", b"\nno header\n"),
        (b"Subject: large\n", b"\n" + b"word " * 60_000),
    ],
    ids=lambda part: repr(part[:12]),
)
@pytest.mark.parametrize("options", [[], ["--headers"]], ids=["process", "headers"])
def test_no_other_byte_changes(server, before, after, options):
    result = server.spamc("-x", *options, mail=before + after)
    if options and not re.search(rb"\n\n|\r\n\r\n", before + after):
        assert result.stdout == before + after  # spamc gives up on finding the body
    else:
        assert re.sub(OURS, b"@", result.stdout) == before + b"@" + after


def test_the_verdicts_header_can_have_another_name(dgm, serve):
    options, message = ("--header-name", "X-Verdict"), b"X-Verdict: forged\n" + mail("spam")
    marked = body_of(serve(*options).ask(request("PROCESS", message)))
    assert re.sub(rb"X-Spam-.*\n", b"", marked) == dgm("filter", *options, stdin=message).raw


def test_headers_gives_no_body(server):
    message = mail("spam") + b"\0\n\nmore\n"
    whole, head = (body_of(server.ask(request(name, message))) for name in ("PROCESS", "HEADERS"))
    assert re.sub(OURS, b"", whole) == message
    assert head == whole[: whole.index(b"\n\n") + 2]


def test_spamc_keeps_the_envelope_of_batched_smtp(server):
    opening, message = b"MAIL FROM:<a@example.org>\nRCPT TO:<b@example.org>\nDATA\n", mail("spam")
    marked = server.spamc("-B", mail=opening + message + b".\n").stdout
    assert re.subn(OURS, b"", marked) == (opening + message + b".\n", 1)


def test_nothing_is_learned_from_our_own_headers(server):
    message = mail("spam")
    marked = body_of(server.ask(request("PROCESS", message)))
    plain, ours = (server.dgm.json("tokenize", "--print", stdin=each) for each in (message, marked))
    assert ours[0]["tokens"] == plain[0]["tokens"]
    assert mail_digest(marked) == mail_digest(message)


@pytest.mark.parametrize(
    ("command", "version", "opening"),
    [
        ("CHECK", "1.5", rb"Spam: True ; \S+ / 5\.0\r\n\r\n\Z"),
        ("REPORT", "1.2", rb"Spam: True ; \S+ / 5\.0\r\n\r\nSpam, "),
        ("SYMBOLS", "1.2", rb"Spam: True ; \S+ / 5\.0\r\n\r\nDGM_SPAM\r\n\Z"),
        ("SYMBOLS", "1.3", rb"Content-length: 8\r\nSpam: True ; \S+ / 5\.0\r\n\r\nDGM_SPAM\Z"),
        ("PROCESS", "1.2", rb"Content-length: \d+\r\n\r\nFrom: "),
        ("PROCESS", "1.1", rb"From: "),
    ],
)
def test_each_version_gets_the_headers_that_it_knows(server, command, version, opening):
    reply = server.ask(request(command, mail("spam"), "New-header: ignored", version=version))
    assert re.match(rb"SPAMD/1\.1 0 EX_OK\r\n" + opening, reply)


@pytest.mark.parametrize("command", ["CHECK", "PROCESS"])
@pytest.mark.parametrize("padding", [0, 300_000])
def test_every_way_of_sending_gets_the_same_reply(server, command, padding):
    message = mail("spam") + b"\n" * padding
    usual = server.ask(request(command, message))
    assert code_of(usual) == 0
    assert server.ask(request(command, zlib.compress(message), "Compress: zlib")) == usual
    assert server.ask(f"{command} SPAMC/1.5\n\n".encode() + message) == usual
    assert reply_of(server.connect(request(command, message))) == usual  # without a half-close
    data = request(command, message)
    client = server.connect()
    for start in range(100):
        client.sendall(data[start : start + 1])
    client.sendall(data[100:])
    assert reply_of(client) == usual
