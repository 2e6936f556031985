import gc
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from joblib.externals import loky

from dgm_cli.errors import DataError
from dgm_cli.features.table import NotANumberError
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import Source, SourceFile
from dgm_cli.sources.listing import FileList
from tests.driver import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def workers():
    return Workers(2)


@pytest.fixture(scope="module")
def large(site):
    """More batches than are sent ahead."""
    return site.write("large.tsv", f"a\t{'w1 w2 ' * 200}\n" * 60_000)


@contextmanager
def predicting(site, large):
    """The command and its workers, as soon as they exist. Afterwards none may be left."""

    def children(marker=""):
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process(command.pid).children()
            return [child for child in family if marker in " ".join(child.cmdline())]
        return []

    def have_ended():
        with suppress(psutil.NoSuchProcess):
            return all(p.status() == psutil.STATUS_ZOMBIE for p in family if p.is_running())

    with site.start("predict", large, "-s", "row-store", "-j", 2, process_group=0) as command:
        wait_until(lambda: len(children("LokyProcess")) == 2)
        family = children()
        yield command, children("LokyProcess")
    wait_until(have_ended)


def test_a_killed_worker_gives_a_clear_error(site, large):
    with predicting(site, large) as (command, processes):
        processes[0].kill()
        [complaint] = command.communicate()[1].decode().splitlines()
    assert command.returncode == 74
    assert "a worker process was killed" in complaint


@pytest.mark.parametrize("rows_awaited", [0, 1])
def test_ctrl_c_leaves_nothing_behind(site, large, rows_awaited):
    with predicting(site, large) as (command, _):
        for _ in range(rows_awaited):
            command.stdout.readline()
        os.killpg(command.pid, signal.SIGINT)  # as a terminal does
        assert command.communicate()[1] == b""
    assert command.returncode == 130


def test_a_closed_pipe_leaves_nothing_behind(site, large):
    with predicting(site, large) as (command, _):
        command.stdout.readline()
        command.stdout.close()
        assert command.stderr.read() == b""
    assert command.returncode == 0


@pytest.mark.parametrize("rows_awaited", [0, 1])
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "term"])
def test_workers_end_with_a_killed_parent(site, large, ending, rows_awaited):
    with predicting(site, large) as (command, workers):
        for _ in range(rows_awaited):
            command.stdout.readline()
        command.send_signal(ending)
        try:
            complaints = command.communicate(timeout=60)[1]  # until nobody holds the pipes
        except subprocess.TimeoutExpired:
            for worker in workers:
                worker.kill()
            raise
    assert command.returncode == -ending
    assert b"leaked" not in complaints


def test_a_worker_that_never_had_a_task_ends_too():
    script = (
        "import os; from dgm_cli.parallel.workers import Workers;"
        "list(Workers(3).map(abs, [1])); os.kill(os.getpid(), 9)"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert ended.returncode == -signal.SIGKILL


def test_a_broken_pipe_to_a_worker_is_not_a_reader_that_left(site, large):
    """A worker cannot be killed at the very moment that it is written to, so loky pretends."""
    site.write(
        "shadow/sitecustomize.py",
        "from joblib.externals import loky\n"
        "def send(*arguments): raise BrokenPipeError(32, 'Broken pipe')\n"
        "loky.ProcessPoolExecutor.submit = send\n",
    )
    command = "predict", large, "-s", "row-store", "-j", 2
    result = site(*command, env={"PYTHONPATH": "shadow"}, fresh=True, code=74)
    assert "a worker process was killed" in result.stderr


@pytest.mark.parametrize(
    "make_error",
    [
        lambda: DataError("bad"),
        lambda: NotANumberError(3, "age", "old"),
        lambda: PermissionError(13, "Permission denied", "inbox"),
    ],
)
def test_an_error_arrives_as_itself_after_the_results_before_it(workers, make_error):
    def task(number):
        if number == 17:
            raise make_error()
        return number

    results, expected = workers.map(task, range(40)), make_error()
    assert [next(results) for _ in range(17)] == list(range(17))
    with pytest.raises(type(expected)) as caught:
        next(results)
    assert str(caught.value) == str(expected)
    assert vars(caught.value).items() >= vars(expected).items()


def test_an_error_in_reading_comes_after_the_results_before_it(workers):
    def items():
        yield from range(-15, 0)
        raise DataError("truncated")

    results = workers.map(abs, items())
    assert [next(results) for _ in range(15)] == list(range(15, 0, -1))
    with pytest.raises(DataError, match="truncated"):
        next(results)


@pytest.mark.parametrize(("bulky", "ahead"), [(False, 8), (True, 4)])
def test_only_a_few_items_are_read_ahead(workers, bulky, ahead):
    items = iter(range(100))
    results = workers.map(abs, items, bulky=bulky)
    assert [next(results) for _ in range(20)] == list(range(20))
    assert next(items) == 20 + ahead


SCRIPTS = {
    "has no main guard": "print(total())",
    "leaves results unread": "left = Workers(2).map(abs, range(99)); next(left); print(total())",
    "calls from a thread": "print(ThreadPool(1).apply(total))",
    "calls from a daemon process": (
        "import warnings; warnings.filterwarnings('ignore', '.*setting n_jobs=1');"
        "print(get_context('fork').Pool(1).apply(total))"
    ),
    "also uses joblib, with arrays large enough to be shared": (
        "import joblib, numpy; print(total());"
        "joblib.Parallel(2)([joblib.delayed(len)(numpy.ones(10**6))] * 4)"
    ),
}


@pytest.mark.parametrize("ending", SCRIPTS.values(), ids=SCRIPTS)
def test_any_script_can_use_workers(dgm, ending):
    script = dgm.write(
        "script.py",
        "from multiprocessing import get_context\n"
        "from multiprocessing.pool import ThreadPool\n"
        "from dgm_cli.parallel.workers import Workers\n"
        f"def total(): return sum(Workers(2).map(abs, [-1, -2]))\n{ending}\n",
    )
    ended = subprocess.run([sys.executable, script], capture_output=True, timeout=60)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, b"3\n", b"")


def test_ctrl_c_while_items_wait_for_busy_workers_prints_nothing(dgm):
    script = dgm.write(
        "script.py",
        "import os, time\n"
        "from dgm_cli.cli.tuning import tune_process\n"
        "from dgm_cli.parallel.workers import Workers\n"
        "tune_process()  # as the command does, since loky's tracker may be left a lock to free\n"
        "def task(number): os.mkdir(f'started{number}'); time.sleep(1)\n"
        "def items():\n"
        "    yield from range(8)\n"
        "    while not os.path.exists('started1'): time.sleep(0.01)\n"
        "    raise KeyboardInterrupt\n"
        "try: list(Workers(2).map(task, items()))\n"
        "except KeyboardInterrupt: pass\n",
    )
    ended = subprocess.run([sys.executable, script], cwd=dgm.folder, capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_workers_follow_a_change_of_directory(workers, tmp_path, monkeypatch):
    list(workers.map(abs, range(4)))
    monkeypatch.chdir(tmp_path)
    assert list(workers.map(os.path.abspath, "ab")) == [str(tmp_path / name) for name in "ab"]


def test_a_long_list_of_files_comes_back_whole():
    source = Source("inbox", "ham")
    files = [SourceFile(f"inbox/{n}", source, "ham", 3, 0.5, n) for n in range(115_000)]
    listed = FileList(files)
    assert (list(listed), listed.count, listed.size) == (files, 115_000, 345_000)
    assert FileList([files[0]._replace(size=None), *files]).size is None


def test_ctrl_c_just_as_tasks_are_sent_ends_them_quietly(monkeypatch, recwarn):
    send = loky.ProcessPoolExecutor.submit

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return send(*arguments)

    monkeypatch.setattr(loky.ProcessPoolExecutor, "submit", interrupted)
    with pytest.raises(KeyboardInterrupt):
        list(Workers(jobs=2).map(time.sleep, [60] * 4))
    gc.collect()
    assert [str(warning.message) for warning in recwarn] == []
