"""What a real IMAP server sees."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.driver import program
from tests.mail.maildirs import labels, mail, recipe

DATE, IMAP_DATE = 1_600_000_000, "13-Sep-2020 12:26:40 +0000"


def test_each_message_is_seen_once_with_its_flags_and_date(dgm, dovecot):
    for kind in ("ham", "spam", "spam"):
        message = mail(kind)
        sizes = f",S={len(message)},W={len(message) + len(message.splitlines())}"
        dovecot.inbox.deliver(message, fields=sizes, date=DATE)
    dovecot.hand_over()
    dovecot.run("SELECT INBOX", r"STORE 1:2 +FLAGS (\Seen Receipt)")
    ham, read, unread = before = dovecot.view("INBOX")
    assert [entry[1:] for entry in (read, unread)] == [
        ({"\\Seen", "Receipt"}, IMAP_DATE),
        (set(), IMAP_DATE),
    ]

    dgm("sort", dovecot.inbox, "--to", "垃圾")
    listed = re.findall(r'\* LIST \(.*\) "\." (.*)', dovecot.run('LIST "" *'))
    assert sorted(listed) == ["&V4NXPg-", "INBOX"]
    assert dovecot.view("INBOX") == [ham]
    assert dovecot.view("&V4NXPg-") == [(read[0], {"\\Seen"}, IMAP_DATE), unread]

    dgm("undo", dovecot.inbox)
    assert (dovecot.view("INBOX"), dovecot.view("&V4NXPg-")) == (before, [])


@pytest.mark.parametrize("verb", ["MOVE", "COPY"])
def test_a_rescue_over_imap_sticks(dgm, dovecot, verb):
    dovecot.inbox.deliver(spam := mail("spam"))
    dovecot.hand_over()
    dgm("sort", dovecot.inbox)
    dovecot.run("SELECT Junk", f"{verb} 1 INBOX")
    assert [row["outcome"] for row in dgm.json("log", dovecot.inbox)] == ["moved back"]
    dgm("sort", dovecot.inbox, "--rescore")
    assert dovecot.inbox.contents() == [spam]
    assert [row[2] for row in dgm("senders", "list").rows] == ["rescued"]


def test_a_rescue_that_is_taken_back_over_imap_counts_as_junking(dgm, dovecot):
    dovecot.inbox.deliver(mail("spam"))
    dovecot.hand_over()
    dgm("sort", dovecot.inbox)
    dovecot.run("SELECT Junk", "MOVE 1 INBOX")
    dgm("sort", dovecot.inbox)
    dovecot.run("SELECT INBOX", "MOVE 1 Junk")
    assert [row["outcome"] for row in dgm.json("log", dovecot.inbox)] == ["junked"]
    dovecot.inbox.deliver(mail("ham"))
    dgm("sort", dovecot.inbox)
    assert dgm("senders", "list").rows == []


def test_imapsieve_teaches_each_move(dgm, dovecot):
    if not list(Path(program("imap")).parent.glob("modules/*imap_sieve*")):
        pytest.skip("Dovecot's Sieve plugin is not installed")
    home = dovecot.home
    for name in ("spam.sieve", "ham.sieve"):
        (home / name).write_text(recipe(f"/etc/dovecot/sieve/{name}", home))
    # Dovecot's user may have no access to this installation, so the script runs afterwards, as us.
    (home / "dgm-learn").write_text(f"#!/bin/sh\n/bin/cat > {home}/piped-$1\n")
    (home / "dgm-learn").chmod(0o755)
    settings = recipe(f"/etc/dovecot/conf.d/90-dgm.conf, for Dovecot {dovecot.version}", home)
    dovecot.settings += "\n" + settings.replace("/etc/dovecot/sieve", str(home))
    dovecot.inbox.deliver(mail("spam"))
    dovecot.hand_over()
    script = dgm.write("dgm-learn", recipe("/etc/dovecot/sieve/dgm-learn", dgm.folder))
    script.chmod(0o755)

    dovecot.run("CREATE Junk")
    for source, target, label in [("INBOX", "Junk", "spam"), ("Junk", "INBOX", "ham")]:
        dovecot.run(f"SELECT {source}", f"MOVE 1 {target}")
        piped = (home / f"piped-{label}").read_bytes()
        assert piped.endswith(b"\r\n")
        subprocess.run([script, label], input=piped, env={}, cwd="/", check=True, timeout=60)
        assert labels(dgm, "-s", ".dgm") == {label: 1}
    assert "1 known" in dgm("tokenize", "-s", ".dgm", f"ham={dovecot.inbox}").stderr
