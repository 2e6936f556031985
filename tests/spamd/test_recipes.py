"""The recipes of `docs/mail-server.md`, as printed there, through the real programs."""

import os
import re
import shlex
import subprocess

import pytest

from tests.driver import EXECUTABLE, clean_environment, program
from tests.mail.maildirs import Maildir, mail, mail_from, recipe
from tests.spamd.servers import PATIENCE, request, socket_folder, started

# It has no router and no transport, so mail can only stay in its queue.
EXIM = """\
primary_hostname = mx.example.org
spool_directory = {folder}/spool
log_file_path = {folder}/spool/%slog
keep_environment =
tls_advertise_hosts =
queue_only
acl_smtp_rcpt = accept
acl_smtp_data = data
{main}
begin acl
data:
{acl}
accept
"""


def server_recipe(title, home, socket="/run/dgm/spamd.sock"):
    text = recipe(title, home, ["mail-server.md"]).replace("/run/dgm/spamd.sock", str(socket))
    return text.replace("/var/lib/dgm", str(home)).replace("/usr/local/bin/dgm", str(EXECUTABLE))


def unmarked(message):
    return re.sub(rb"(?m)^X-(Spam-[\w-]+|DGM-Status): .*\n", b"", message)


def run(*command, given=b"", **settings):
    return subprocess.run(command, input=given, capture_output=True, timeout=PATIENCE, **settings)


def test_the_systemd_unit(dgm):
    dgm.store.rename(dgm.folder / "shared")
    with socket_folder() as folder:
        text = server_recipe("/etc/systemd/system/dgm.service", dgm.folder, folder / "spamd.sock")
        _, *arguments = shlex.split(re.search(r"ExecStart=(.*)", text)[1])
        with started(dgm, folder / "spamd.sock", *arguments) as server:
            assert server.spamc("-c", mail=mail("spam")).returncode == 1
    result = run(program("systemd-analyze"), "verify", "--man=no", dgm.write("dgm.service", text))
    assert (result.returncode, b"dgm.service" in result.stderr) == (0, False)


@pytest.mark.slow
def test_the_nightly_training(dgm, serve):
    dgm.store.rename(dgm.folder / "shared")
    (dgm.folder / "users").mkdir()
    server, message = serve("-s", "shared", "--users", "users", "--allow-tell"), mail("family")
    server.ask(request("TELL", message, "User: kim", "Message-class: spam", "Set: local"))
    env = clean_environment() | {"PATH": f"{EXECUTABLE.parent}:{os.environ['PATH']}"}
    result = run("sh", "-ec", server_recipe("Every night", dgm.folder), env=env)
    assert (result.returncode, result.stderr) == (0, b"")
    assert server.score(message, "kim") > server.score(message, "lee")


def test_procmail_files_mail_and_defers_without_the_server(dgm, server):
    inbox = Maildir(dgm.folder / "Maildir").create()
    program("spamc")

    def deliver(message, socket=server.socket):
        rules = dgm.write(".procmailrc", server_recipe("~/.procmailrc", dgm.folder, socket))
        rules.chmod(0o600)
        return run(program("procmail"), "-m", rules, given=message).returncode

    ham, spam = mail("ham"), mail("spam") + b" " * 600_000
    assert deliver(b"X-Spam-Flag: YES\n" + ham) == deliver(spam) == 0
    for folder, message in [(inbox, ham), (inbox / ".Junk", spam)]:
        (delivered,) = folder.contents()
        assert unmarked(delivered).rstrip(b"\n") == message.rstrip(b"\n")
    assert deliver(mail("ham"), dgm.folder / "absent") == 75
    assert len(inbox.files()) == 1


def through_exim(message, socket):
    """Exim's answer to the mail, and the mail as it then lies in the queue."""
    exim = program("exim4")
    if b"Content_Scanning" not in run(exim, "-C", os.devnull, "-bV").stdout:
        pytest.skip("this Exim cannot scan content")
    with socket_folder() as folder:
        (folder / "spool").mkdir()
        (folder / "spool").chmod(0o777)  # started by root, Exim turns into its own user
        main, acl = (server_recipe(f"Exim's {part}", folder, socket) for part in ("main", "DATA"))
        if os.getuid():
            main += f"exim_user = {os.getuid()}\nexim_group = {os.getgid()}\n"
        (folder / "exim.conf").write_text(EXIM.format(folder=folder, main=main, acl=acl))
        (folder / "exim.conf").chmod(0o644)
        command = exim, "-C", folder / "exim.conf"
        envelope = b"HELO a.example\nMAIL FROM:<a@example.net>\nRCPT TO:<you@example.org>\nDATA\n"
        session = (envelope + message + b".\nQUIT\n").replace(b"\n", b"\r\n")
        answer = run(*command, "-bs", given=session).stdout.splitlines()[-2].decode()
        queued = sorted(folder.glob("spool/input/*-[HD]"), reverse=True)
        return answer, b"".join(path.read_bytes() for path in queued)


def test_exim_marks_and_rejects_and_accepts_without_the_server(server):
    forged = b"X-Spam-Flag: YES\nX-DGM-Status: Forged\n"
    for kind in ("ham", "spam"):
        answer, queued = through_exim(forged + (message := mail(kind)), server.socket)
        assert answer.startswith("250 ")
        assert queued.endswith(message.partition(b"\n\n")[2])
        # In Exim's queue a header follows its length, and a star if it was removed.
        headers = dict(re.findall(r"(?m)^\d+  (X-[\w-]+): (.*)$", queued.decode()))
        assert re.fullmatch(rf"{kind.title()}, probability=\S+", headers["X-DGM-Status"])
        assert (
            (float(headers["X-Spam-Score"]) >= 5) == ("X-Spam-Flag" in headers) == (kind == "spam")
        )

    server.dgm("senders", "block", "@exim.example")
    refused = through_exim(mail_from("a@exim.example", "ham"), server.socket)
    assert refused == ("550 This message scored 100.0 as spam.", b"")
    answer, queued = through_exim(forged + mail("spam"), server.socket.with_name("absent"))
    assert (answer[:3], re.findall(rb"(?m)^\d+  X-", queued)) == ("250", [])


def test_the_postfix_command_hands_on_every_mail(dgm, server):
    script = '#!/bin/sh\nprintf "%s|" "$@" > arguments\ncat > mail\nexit "$CODE"\n'
    sendmail = dgm.write("sendmail", script)
    sendmail.chmod(0o700)
    program("spamc")

    def pipe(message, socket=server.socket, sender="a@example.net", code=0):
        command = server_recipe("/etc/postfix/master.cf", dgm.folder, socket).partition("argv=")[2]
        values = {"${user}": "kim", "${sender}": sender, "${recipient}": "kim@example.org"}
        words = [(values | {"/usr/sbin/sendmail": sendmail}).get(w, w) for w in command.split()]
        env = {"PATH": os.environ["PATH"], "CODE": str(code)}
        assert run(*words, given=message, cwd=dgm.folder, env=env).returncode == code
        assert (dgm.folder / "arguments").read_text() == f"-G|-i|-f|{sender}|--|kim@example.org|"
        return (dgm.folder / "mail").read_bytes()

    marked = pipe(spam := mail("spam"))
    assert (unmarked(marked), b"\nX-Spam-Flag: YES\n" in marked) == (spam, True)
    assert pipe(spam, sender="", code=75) == marked
    assert pipe(spam, dgm.folder / "absent") == spam
