"""A running `dgm serve`, and two clients for it: the real spamc, and a bare socket."""

import re
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.driver import program, wait_until

PATIENCE = 60  # seconds, after which a test fails rather than hangs


def request(command, mail=b"", *headers, version="1.5", length=None):
    lines = [f"{command} SPAMC/{version}", *headers]
    lines.append(f"Content-length: {len(mail) if length is None else length}")
    return "\r\n".join([*lines, "", ""]).encode(errors="surrogateescape") + mail


def reply_of(client):
    with client, client.makefile("rb") as stream:
        return stream.read()


def code_of(reply):
    """An error is one line and no more."""
    found = re.fullmatch(rb"(?s)SPAMD/1\.1 (?:(0) EX_OK\r\n.*|(\d\d) EX_[A-Z]+\r\n)", reply)
    assert found, reply[:200]
    return int(found[1] or found[2])


def score_of(reply):
    return float(re.search(rb"\r\nSpam: \w+ ; (\S+) / 5\.0\r\n", reply)[1])


def verdict_of(score):
    return "spam" if score >= 5 else "unsure" if score >= 0 else "ham"


def body_of(reply):
    return reply.partition(b"\r\n\r\n")[2]


class Server:
    def __init__(self, dgm, process, socket_path, log_path):
        self.dgm, self.process, self.socket, self._log = dgm, process, socket_path, log_path

    @property
    def log(self):
        return self._log.read_text("utf-8")

    @property
    def workers(self):
        return psutil.Process(self.process.pid).children()

    def connect(self, opening=b""):
        client = socket.socket(socket.AF_UNIX)
        client.connect(str(self.socket))
        client.settimeout(PATIENCE)
        client.sendall(opening)
        return client

    def send(self, data):
        """The connection, on which a whole request waits for its reply."""
        client = self.connect(data)
        client.shutdown(socket.SHUT_WR)
        return client

    def ask(self, data):
        return reply_of(self.send(data))

    def score(self, mail, user=None):
        return score_of(self.ask(request("CHECK", mail, *[f"User: {user}"] * (user is not None))))

    def spamc(self, *options, mail=b""):
        return spamc("-U", self.socket, *options, mail=mail)

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)


def spamc(*options, mail=b""):
    command = [program("spamc"), "-F", "/dev/null", "--connect-retries=1", *map(str, options)]
    return subprocess.run(command, input=mail, capture_output=True, timeout=PATIENCE)


@contextmanager
def socket_folder():
    """pytest's own are closed to other users, and may be too long for a socket's address."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@contextmanager
def started(dgm, socket_path, *arguments, env=None):
    """The command with exactly these arguments, once it answers on that socket."""
    with (
        tempfile.NamedTemporaryFile("ab") as log,
        dgm.start(*arguments, stderr=log, env=env, start_new_session=True) as process,
    ):
        server = Server(dgm, process, socket_path, Path(log.name))
        try:
            wait_until(lambda: process.poll() is not None or _answers(server))
            assert process.poll() is None, server.log
            yield server
        finally:
            server.stop()
        assert "Traceback" not in server.log
        assert "a bug" not in server.log


@contextmanager
def serving(dgm, *options, jobs=1, env=None):
    with socket_folder() as folder:
        path = folder / "spamd.sock"
        arguments = ["serve", "--socket", path, *(["--jobs", jobs] if jobs else []), *options]
        with started(dgm, path, *arguments, env=env) as server:
            yield server


def _answers(server):
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(str(server.socket)):
            return False
    return server.ask(b"PING SPAMC/1.5\r\n\r\n")
