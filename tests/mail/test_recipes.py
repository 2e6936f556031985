"""The guide's recipes, as printed there, through the real programs."""

import os
import re
import shlex
import subprocess
import time

import pytest

from tests.driver import EXECUTABLE, program
from tests.mail.maildirs import DAY, Maildir, labels, mail, recipe

DATE = 1_600_000_000


@pytest.fixture
def home(dgm, inbox, junk):
    junk.create()
    dgm.store = dgm.store.rename(dgm.folder / ".dgm")
    dgm.model = dgm.store / "model.joblib"
    return dgm.folder


def test_the_first_steps(dgm, inbox, junk, home):
    def run(title):
        env = {"HOME": str(home), "PATH": str(EXECUTABLE.parent), "DGM_STORE": str(dgm.store)}
        script = ["/bin/sh", "-ec", recipe(title, home)]
        return subprocess.run(script, env=env, capture_output=True, text=True, check=True).stderr

    inbox.deliver(ham := mail("ham"))
    junk.deliver(known := mail("spam"))
    assert "2 added" in run("First move any spam")
    inbox.deliver(spam := mail("spam"))
    assert "Put 1 mail back" in run("When new mail has come")
    assert (inbox.contents(), junk.contents()) == (sorted([ham, spam]), [known])


@pytest.mark.slow
def test_cron_jobs_twice_at_once_in_an_empty_environment(dgm, inbox, junk, home):
    lines = recipe("crontab -e", home).splitlines()[1:]
    env = dict(line.split("=") for line in lines if re.match(r"\w+=", line))
    env |= {"HOME": str(home), "LC_ALL": "C"}
    jobs = [line.split(None, 5)[5] for line in lines if not re.match(r"\w+=", line)]
    spams = sorted(mail("spam") + "中奖\n".encode() for _ in range(30))
    for spam in spams:
        inbox.deliver(spam, fields="-höst")
    inbox.deliver(ham := mail("ham"), "S", date=time.time() - 3 * DAY)
    before = dgm.model.read_bytes()
    settings = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    running = [
        subprocess.Popen(
            ["/bin/sh", "-c", job], env=env, cwd="/", start_new_session=True, **settings
        )
        for job in jobs * 2
    ]
    assert [(job.communicate()[0], job.returncode) for job in running] == [(b"", 0)] * 6
    assert (inbox.contents(), junk.contents()) == ([ham], spams)
    assert labels(dgm, "-s", dgm.store) == {"ham": 101, "spam": 100}
    assert dgm.model.read_bytes() != before
    dgm.model.unlink()
    check = subprocess.run(["/bin/sh", "-c", jobs[-1]], env=env, cwd="/", **settings)
    assert (check.returncode, b"model" in check.stdout) == (1, True)


def test_systemd_units(dgm, inbox, junk, home):
    names = [f"dgm-{job}.{kind}" for job in ("sort", "learn") for kind in ("service", "timer")]
    units = [dgm.write(name, recipe(f"~/.config/systemd/user/{name}", home)) for name in names]
    inbox.deliver(spam := mail("spam"), "S", date=time.time() - 3 * DAY)
    for unit in units:
        env = dict(re.findall(r"(?m)^Environment=(\w+)=(.*)", unit.read_text()))
        for command in re.findall(r"(?m)^ExecStart=(.*)", unit.read_text()):
            subprocess.run(shlex.split(command), env=env, cwd="/", check=True, capture_output=True)
    assert junk.contents() == [spam]
    assert labels(dgm, "-s", dgm.store) == {"ham": 100, "spam": 101}
    verify = [program("systemd-analyze"), "verify", "--man=no", *units]
    result = subprocess.run(verify, capture_output=True, text=True)
    assert result.returncode == 0
    assert "dgm-" not in result.stderr


@pytest.mark.parametrize("agent", ["procmail", "maildrop"])
def test_delivery_agents_file_mail_and_defer_on_failure(dgm, inbox, junk, home, agent):
    # With these options neither reads the system's rules, nor falls back on the system's mailbox.
    name, options = {"procmail": (".procmailrc", ["-m"]), "maildrop": (".mailfilter", [])}[agent]
    rules = dgm.write(name, recipe(f"~/{name}", home))
    rules.chmod(0o600)

    def deliver(message):
        command = [program(agent), *options, rules]
        return subprocess.run(command, input=message, cwd=home, capture_output=True).returncode

    ham, spam = mail("ham"), mail("spam")
    assert deliver(b"X-DGM-Status: Spam, probability=1.0000\n" + ham) == deliver(spam) == 0
    for folder, message, verdict in [(inbox, ham, b"Ham"), (junk, spam, b"Spam")]:
        (delivered,) = folder.contents()
        unmarked, count = re.subn(rb"X-DGM-Status: %b, .*\n" % verdict, b"", delivered)
        assert (unmarked.rstrip(b"\n"), count) == (message.rstrip(b"\n"), 1)
    dgm.model.unlink()
    assert deliver(mail("ham")) == 75
    assert len(inbox.files() + junk.files()) == 2


def test_mbsync_carries_each_move_to_the_server(dgm, inbox, junk, home):
    server = Maildir(home / "server").create()
    (server / ".Junk").create()
    ham, read, unread = mail("ham"), mail("spam"), mail("spam")
    for message, flags in [(ham, "FS"), (read, "S"), (unread, None)]:
        server.deliver(message, flags, date=DATE)
    remote = f"MaildirStore remote\nInbox {server}\nSubFolders Maildir++\n\n"
    local = recipe("~/.mbsyncrc, with SubFolders Maildir++", home)
    dgm.write(".mbsyncrc", f"{remote}{local}\n{recipe('~/.mbsyncrc, in either layout', home)}")
    path = f"{os.path.dirname(program('mbsync'))}:{EXECUTABLE.parent}"
    env = {"HOME": str(home), "PATH": path, "DGM_STORE": str(dgm.store)}

    def run(script):
        # mbsync waits out a second in which a directory has changed.
        for directory in home.glob("**/[cn][ue][rw]"):
            os.utime(directory, (DATE, DATE))
        result = subprocess.run(["/bin/sh", "-c", script], env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        assert "UID" not in result.stderr.replace("UIDVALIDITY", "")

    def state(folder):
        return sorted(
            (
                re.sub(rb"X-TUID: .*\n", b"", p.read_bytes()),
                p.name.split(":2,")[1],
                p.stat().st_mtime,
            )
            for p in folder.files()
        )

    kept, filed = [(ham, "FS", DATE)], sorted([(read, "S", DATE), (unread, "", DATE)])
    run(recipe("Fetch, sort, and send the moves to the server", home))
    for side in (inbox, server):
        assert (state(side), state(side / ".Junk")) == (kept, filed)
    dgm("undo", inbox)
    run(recipe("Fetch, sort, and send the moves to the server", home))
    for side in (inbox, server):
        assert (state(side), state(side / ".Junk")) == (sorted(kept + filed), [])
