"""What a real IMAP server sees. Its `imap` program runs on a pipe, with no daemon and no port."""

import grp
import os
import pwd
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.driver import program
from tests.mail.maildirs import Maildir, labels, mail, recipe

DATE, IMAP_DATE = 1_600_000_000, "13-Sep-2020 12:26:40 +0000"


class Dovecot:
    def __init__(self, home):
        self.home = home
        self.inbox = Maildir(home / "Maildir").create()
        self.user = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
        self.settings = f"""
            base_dir = {home}/run
            state_dir = {home}/run
            log_path = /dev/stderr
            ssl = no
            stats_writer_socket_path =
            mail_location = maildir:{self.inbox}
            mail_uid = {self.user.pw_uid}
            mail_gid = {self.user.pw_gid}
            first_valid_uid = 1
            default_internal_user = {self.user.pw_name}
            default_login_user = {self.user.pw_name}
            default_internal_group = {grp.getgrgid(self.user.pw_gid).gr_name}
        """

    def hand_over(self):
        """Dovecot will not read mail as root."""
        for path in [self.home, *self.home.rglob("*")]:
            os.chown(path, self.user.pw_uid, self.user.pw_gid)

    def run(self, *commands):
        (self.home / "dovecot.conf").write_text(self.settings + "\n")
        script = "".join(f"a {command}\r\n" for command in [*commands, "LOGOUT"])
        result = subprocess.run(
            [program("imap"), "-c", self.home / "dovecot.conf"],
            input=script,
            env={"USER": self.user.pw_name, "HOME": str(self.home), "TZ": "UTC"},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert not re.search("Error|Warning|Fatal", result.stderr), result.stderr
        assert result.stdout.count("\na OK") == len(commands) + 1, result.stdout
        return result.stdout

    def view(self, folder):
        """The flags and the arrival date of each message, in the order of their IDs."""
        fetch = "UID FETCH 1:* (FLAGS INTERNALDATE RFC822.SIZE BODY.PEEK[])"
        found = re.findall(
            r'(?s)FLAGS \(([^)]*)\) INTERNALDATE "(.*?)".*?Message-ID: (\S+)',
            self.run(f"SELECT {folder}", fetch),
        )
        return sorted((id, set(flags.split()) - {"\\Recent"}, date) for flags, date, id in found)


@pytest.fixture
def dovecot():
    program("imap")
    version = subprocess.run([program("dovecot"), "--version"], capture_output=True, text=True)
    if not version.stdout.startswith("2.3"):
        pytest.skip("the settings here and in the guide are for Dovecot 2.3")
    with tempfile.TemporaryDirectory() as home:  # pytest's own folder is closed to other users
        yield Dovecot(Path(home))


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
    dgm("sort", dovecot.inbox, "--rescore")
    assert dovecot.inbox.contents() == [spam]


def test_imapsieve_teaches_each_move(dgm, dovecot):
    if not list(Path(program("imap")).parent.glob("modules/*imap_sieve*")):
        pytest.skip("Dovecot's Sieve plugin is not installed")
    home = dovecot.home
    for name in ("spam.sieve", "ham.sieve"):
        (home / name).write_text(recipe(f"/etc/dovecot/sieve/{name}", home))
    # Dovecot's user may have no access to this installation, so the script runs afterwards, as us.
    (home / "dgm-learn").write_text(f"#!/bin/sh\n/bin/cat > {home}/piped-$1\n")
    (home / "dgm-learn").chmod(0o755)
    settings = recipe("/etc/dovecot/conf.d/90-dgm.conf", home)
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
