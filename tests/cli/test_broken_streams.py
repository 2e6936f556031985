"""Every command, with standard streams that are closed, full or have lost their reader."""

import fcntl
import itertools
import os
import select
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.driver import EXECUTABLE, clean_environment, wait_until
from tests.mail.maildirs import Maildir, mail

pytestmark = pytest.mark.slow

BROKEN = ("dead", "closed", "full")
MAIL = mail("spam")


def run(dgm, command, stdin="open", stdout="open", stderr="open"):
    """An output is `open` or in `BROKEN`. The input is `open` (a mail), `closed` or a file."""
    if "full" in (stdout, stderr) and not os.path.exists("/dev/full"):
        pytest.skip("there is no /dev/full")
    with ExitStack() as stack:

        def output(state):
            if state == "dead":
                reading, writing = os.pipe()
                os.close(reading)
                return stack.enter_context(open(writing, "wb"))
            if state == "full":
                return stack.enter_context(open("/dev/full", "wb"))
            return subprocess.PIPE

        states = enumerate((stdin, stdout, stderr))
        closing = " ".join(f"{number}>&-" for number, state in states if state == "closed")
        given = {"input": MAIL} if isinstance(stdin, str) else {"stdin": stdin}
        return subprocess.run(
            ["sh", "-c", f'exec "$0" {command} {closing}', EXECUTABLE],
            **given,
            stdout=output(stdout),
            stderr=output(stderr),
            cwd=dgm.folder,
            env=clean_environment(),
            timeout=120,
        )


@pytest.fixture(scope="module")
def trained(dgm_in):
    """A spam model, its mail, and `swapped.tsv`, on which it is always wrong. Read only."""
    dgm = dgm_in("streams")
    for label in ("ham", "spam"):
        folder = Maildir(dgm.folder / label).create()
        for _ in range(100):
            folder.deliver(mail(label), "S")
    dgm.write("swapped.tsv", "ham\tjackpot casino pills\nspam\tagenda minutes lunch\n")
    dgm("tokenize", "ham=ham", "spam=spam")
    dgm("train-nb")
    return dgm


@pytest.fixture
def copy(dgm, trained):
    shutil.copytree(trained.folder, dgm.folder, dirs_exist_ok=True)
    return dgm


@pytest.mark.parametrize("state", BROKEN)
def test_jobs_are_done_though_nothing_can_be_said(dgm, state):
    rows = "".join(f'{{"label": "{"ab"[n % 2]}", "text": "w{n % 2} x{n}"}}\n' for n in range(8))
    dgm.write("rows.jsonl", rows + "{skipped with a warning\n")
    for command in ("tokenize rows.jsonl", "train-nb --tune-time 0", "store export out.jsonl"):
        assert run(dgm, command, "closed", state, state).returncode == 0
    assert dgm("predict", stdin="w1\n").rows[0][1] == "b"
    assert len((dgm.folder / "out.jsonl").read_text().splitlines()) > 8
    dgm("store", "check")


@pytest.mark.parametrize("state", BROKEN)
def test_results_arrive_whole_without_stderr(trained, state):
    result = run(trained, "lm-next cheap", stderr=state)
    assert (result.returncode, result.stdout) == (0, trained("lm-next", "cheap").raw)


@pytest.mark.parametrize(("stdout", "stderr"), [("dead", "dead"), ("open", "full")])
def test_checks_fail_though_nobody_listens(copy, stdout, stderr):
    def code(command):
        return run(copy, command, stdout=stdout, stderr=stderr).returncode

    assert code("evaluate swapped.tsv --min-accuracy 50% --format table") == 1
    assert code("predict absent") == 66
    copy("tokenize", "swapped.tsv")
    assert code("evaluate --cv 2 --min-accuracy 100%") == 1
    assert code("train-nb --min-accuracy 100%") == 1
    max((copy.store / "segments").iterdir(), key=os.path.getsize).write_bytes(b"damaged")
    assert code("store check") == 1


@pytest.mark.parametrize(
    "command", ["lm-next --save kept", "lm-score ham --save kept", "evaluate --cv 2 --report kept"]
)
def test_files_are_saved_though_nobody_listens(copy, command):
    assert run(copy, command, stdout="dead", stderr="dead").returncode == 0
    assert (copy.folder / "kept").stat().st_size


@pytest.mark.parametrize(("state", "code"), [("dead", 0), ("closed", 74), ("full", 74)])
def test_mail_is_moved_and_put_back_whatever_becomes_of_the_list(copy, state, code):
    inbox = Maildir(copy.folder / "inbox").create()
    inbox.deliver(MAIL)
    assert run(copy, "sort inbox", "closed", state, state).returncode == code
    assert (inbox.contents(), (inbox / ".Junk").contents()) == ([], [MAIL])
    assert run(copy, "undo inbox", "closed", state, state).returncode == code
    assert inbox.contents() == [MAIL]


PRINTING = [
    "--help",
    "--version",
    "compare",
    "evaluate swapped.tsv",
    "inspect --format table",
    "lm-next",
    "lm-score ham --each",
    "predict ham --print0",
    "rank-features",
    "store info",
    "store export",
    "store export --as npz",
    "tokenize --print ham",
]


@pytest.mark.parametrize("command", PRINTING)
def test_lost_results_are_a_failure_unless_their_reader_left(trained, command):
    command += " -q" * (not command.startswith("-"))
    for state, reason in [("closed", b"it is closed"), ("full", b"No space left")]:
        result = run(trained, command, stdout=state)
        assert result.returncode == 74
        (line,) = result.stderr.splitlines()
        assert line.startswith(b"dgm: cannot write to standard output: " + reason)
    result = run(trained, command, stdout="dead")
    assert (result.returncode, result.stderr) == (0, b"")


def test_an_export_that_was_cut_short_is_not_announced(trained):
    assert run(trained, "store export", stdout="dead").stderr == b""


@pytest.mark.parametrize(
    "command", ["predict", "predict --ids", "predict --explain --format table", "lm-next -"]
)
def test_an_endless_stream_stops_when_its_reader_leaves(trained, command):
    with subprocess.Popen(["yes", "cheap pills " * 200], stdout=subprocess.PIPE) as endless:
        assert run(trained, command, endless.stdout, "dead").returncode == 0


@pytest.mark.parametrize(
    "command",
    [
        "evaluate",
        "forget -",
        "lm-next -",
        "lm-score",
        "predict",
        "predict --files-from -",
        "store import",
        "tokenize spam=- --append",
        "tokenize spam=- --sync --force",
    ],
)
def test_a_closed_input_is_not_an_empty_one_nor_a_file_of_ours(copy, command):
    before = copy("store", "export").raw
    result = run(copy, f"{command} -q", "closed")
    assert (result.returncode, result.stdout) == (74, b"")
    assert result.stderr.startswith(b"dgm: cannot read standard input: it is closed.")
    assert copy("store", "export").raw == before


def test_a_closed_input_is_not_empty_under_its_file_name_either(copy):
    assert run(copy, "tokenize spam=/dev/stdin", "closed").returncode == 74


@pytest.mark.parametrize(
    ("stdin", "stdout"), list(itertools.product(["open", "closed"], ["open", *BROKEN]))[1:]
)
def test_filter_fails_unless_it_handed_the_mail_on(trained, stdin, stdout):
    result = run(trained, "filter", stdin, stdout)
    assert (result.returncode, result.stdout or b"") == (75, b"")
    assert (b"standard input" if stdin == "closed" else b"standard output") in result.stderr
    assert run(trained, "filter --exit-code", stdin, stdout, "closed").returncode == 3


@pytest.mark.parametrize("state", BROKEN)
def test_filter_needs_no_stderr(trained, state):
    result = run(trained, "filter", stderr=state)
    assert (result.returncode, result.stdout) == (0, trained("filter", stdin=MAIL).raw)
    result = run(trained, "filter -m absent", stderr=state)
    assert (result.returncode, result.stdout) == (75, MAIL)


@pytest.mark.parametrize("command", [("filter",), ("predict", "--with-text")])
def test_a_slow_reader_of_a_non_blocking_pipe_gets_everything(trained, tmp_path, command):
    (path := tmp_path / "long").write_bytes(MAIL + b"cheap pills\n" * 30_000)
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETFL, os.O_NONBLOCK)
    with path.open("rb") as given, trained.start(*command, stdin=given, stdout=writing) as process:
        wait_until(lambda: not select.select([], [writing], [], 0)[1])  # the pipe is full
        os.close(writing)
        with open(reading, "rb") as pipe:
            received = pipe.read()
    assert (process.returncode, received) == (0, trained(*command, stdin=path.read_bytes()).raw)
