"""Running `dgm` from tests."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_corpora"
EXECUTABLE = Path(sys.executable).with_name("dgm")


def clean_environment():
    ours = {"DGM_STORE", "DGM_MODEL", "DGM_ENCODER", "DGM_DEBUG", "DGM_LOCK_TIMEOUT", "NO_COLOR"}
    return {name: value for name, value in os.environ.items() if name not in ours}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return answer


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/usr/lib/dovecot")
    if not path:
        pytest.skip(f"{name} is not installed")
    return path


def run_bound_by_permissions(*arguments):
    """Run dgm so that file modes hold, even for root."""
    shackles = "-dac_override,-dac_read_search"
    prefix = [] if os.geteuid() else [program("setpriv"), f"--bounding-set={shackles}"]
    if prefix and subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("root cannot give up its right to ignore file modes here")
    command = [*prefix, EXECUTABLE, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=clean_environment())


@dataclass
class Result:
    code: int
    raw: bytes
    stderr: str

    @property
    def stdout(self):
        return self.raw.decode(errors="surrogateescape")

    @property
    def rows(self):
        """Standard output as TSV."""
        return [line.split("\t") for line in self.stdout.split("\n")[:-1]]

    @property
    def records(self):
        """Standard output as JSON Lines."""
        return [json.loads(line) for line in self.raw.splitlines()]


class Dgm:
    """`dgm("predict", stdin="text")` runs the command, and checks that it exits with `code`."""

    def __init__(self, folder, fork_server):
        self.folder = folder
        self.store = folder / "dgm-store"
        self.model = self.store / "model.joblib"
        self.environment = {}  # for every run
        self._fork_server = fork_server

    def __call__(self, *arguments, stdin=b"", code=0, env=None, fresh=False):
        """`code=None` accepts any. `fresh` starts the installed program, with stdin as a pipe.

        Use `fresh` for what depends on start-up, on the locale or on worker processes.
        """
        words = [os.fsdecode(a) if isinstance(a, bytes) else str(a) for a in arguments]
        given = stdin.encode() if isinstance(stdin, str) else stdin
        if fresh or "DGM_PLAIN" in (env or {}):  # the fork server has chosen its kernels
            with self.start(*words, env=env) as process:
                output, errors = process.communicate(given)
            result = Result(process.returncode, output, errors.decode())
        else:
            result = self._fork_server.run(words, given, self.folder, self._environment(env))
        assert "Traceback" not in result.stderr or "DGM_DEBUG" in (env or {}), result.stderr
        assert code in (None, result.code), f"exit {result.code}: {result.stderr}"
        return result

    def json(self, *arguments, **settings):
        return self(*arguments, "--format", "jsonl", **settings).records

    def start(self, *arguments, env=None, **settings):
        """The installed program as a running process, its three streams pipes by default."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [EXECUTABLE, *map(str, arguments)]
        return subprocess.Popen(
            command, cwd=self.folder, env=self._environment(env), **pipes | settings
        )

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def _environment(self, changes):
        changes = self.environment | (changes or {})
        return clean_environment() | {name: str(value) for name, value in changes.items()}


class ForkServer:
    """Python started with these arguments, which name `fork_server.py` or what builds on it."""

    def __init__(self, *arguments):
        self._arguments = arguments

    def __enter__(self):
        self._process = subprocess.Popen(
            [sys.executable, *self._arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
            env=clean_environment(),
        )
        return self

    def __exit__(self, *failure):
        self._process.communicate()

    def run(self, arguments, stdin, cwd, env):
        with tempfile.TemporaryDirectory() as scratch:
            streams = [Path(scratch, name) for name in ("stdin", "stdout", "stderr")]
            for path, content in zip(streams, (stdin, b"", b""), strict=True):
                path.write_bytes(content)
            request = {"arguments": arguments, "cwd": cwd, "env": env, "streams": streams}
            print(json.dumps(request, default=str), file=self._process.stdin, flush=True)
            code = int(self._process.stdout.readline())
            return Result(code, streams[1].read_bytes(), streams[2].read_text("utf-8"))
