import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cluster.dask_cluster import DaskCluster
from tests.driver import wait_until

pytestmark = pytest.mark.slow

PREDICT_ROWS = ("predict", "rows.tsv", "-s", "row-store")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start_scheduler()
        cluster.add_worker(threads=1)
        cluster.add_worker(threads=2)
        assert cluster.listening_hosts() == {"127.0.0.1"}
        yield cluster


@pytest.fixture
def spread(cluster):
    """Runs a command on the cluster, and checks that the workers did some of it."""

    def run(dgm, *arguments, **settings):
        before = sum(cluster.tasks_done().values())
        result = dgm(*arguments, "--cluster", cluster.address, fresh=True, **settings)
        assert sum(cluster.tasks_done().values()) > before
        return result

    return run


def exported(dgm, store):
    records = dgm("store", "export", "--as", "jsonl", "-s", store).records
    return [{key: value for key, value in each.items() if key != "date"} for each in records]


def start_on_frozen_worker(cluster, victim, dgm, *arguments):
    """The command's process, once the victim has a task of it that it will never finish."""
    for process in cluster.workers.values():  # else the others might take every task
        process.send_signal(signal.SIGSTOP)
    command = dgm.start(*arguments, "--cluster", cluster.address)
    try:
        wait_until(lambda: cluster.client.processing()[victim] or command.poll() is not None)
    except BaseException:
        cluster.workers[victim].kill()  # left frozen, it would fail the tests that follow
        command.kill()
        raise
    finally:
        for address in cluster.workers.keys() - {victim}:
            cluster.workers[address].send_signal(signal.SIGCONT)
    assert command.returncode is None, command.communicate()
    return command


def test_workers_apply_the_sender_rules(site, spread):
    site("senders", "block", "@example.org", "-s", "blocking")
    command = ("predict", "mail/ham", "-m", "mail-store/model.joblib", "-s", "blocking")
    rows = spread(site, *command).rows
    assert rows == site(*command).rows
    assert {(row[1], row[3]) for row in rows} == {("ham", "ham"), ("ham", "spam")}


def test_relative_paths_are_read_by_workers_in_another_directory(site, spread):
    spread(site, "tokenize", "ham=mail/ham", "spam=mail/spam", "-s", "spread-mail")
    assert exported(site, "spread-mail") == exported(site, "mail-store")
    assert " 0 added" in " " + site("tokenize", "ham=mail/ham", "-s", "spread-mail").stderr

    command = ("predict", "mail/inbox", "./mail/spam", "-s", "mail-store", "-q")
    result = spread(site, *command)
    assert (result.stdout, result.stderr) == (site(*command).stdout, "")
    assert result.rows[0][0].startswith("mail/inbox/new/")


def test_tuning_equals_a_local_run_and_sends_the_examples_once(site, spread, cluster):
    fixed = "--kind multinomial --ngrams 1 --no-char-ngrams --weighting counts --min-documents 2"
    tune = ("train-nb", *fixed.split(), "--tune", "--tune-time", "1h", "-s", "row-store", "-m", "t")
    sent = cluster.tasks_done().get("keep", 0)
    result = spread(site, *tune)
    assert cluster.tasks_done()["keep"] == sent + 1
    assert int(re.search(r"Tried (\d+) recipes", result.stderr)[1]) > 1
    assert result.stderr == site(*tune).stderr


def test_cross_validation_equals_a_local_run(site, spread):
    validate = ("evaluate", "--cv", 3, "--format", "jsonl", "-s", "mail-store")
    assert spread(site, *validate).records == site(*validate).records


def test_a_killed_worker_loses_and_doubles_nothing(site, cluster):
    victim = cluster.add_worker()
    arguments = ("tokenize", "rows.tsv", "-s", "spread-rows", "-q")
    with start_on_frozen_worker(cluster, victim, site, *arguments) as command:
        cluster.workers[victim].kill()
        assert command.communicate() == (b"", b"")
    assert command.returncode == 0
    assert exported(site, "spread-rows") == exported(site, "row-store")


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs Linux's /proc")
@pytest.mark.parametrize("unshared", ["mail/inbox", "mail-store/model.joblib"])
def test_what_workers_cannot_see_is_done_here_with_a_warning(site, spread, unshared):
    # This path leads somewhere else for each process, as a local disk does on each machine.
    private = f"/proc/self/cwd/{unshared}"
    command = ["predict", "mail/inbox", "-m", "mail-store/model.joblib", "-q"]
    command[command.index(unshared)] = private
    result = spread(site, *command)
    assert result.rows == site(*command).rows != []
    assert f"a worker does not see {private}" in result.stderr
    assert result.stderr.count("\n") == 1


def test_an_error_on_a_worker_comes_as_it_does_locally(site, spread):
    site.write("broken.jsonl", '{"text": "w1"}\n{"text": \n')
    command = (*PREDICT_ROWS[:2], "broken.jsonl", "--strict", *PREDICT_ROWS[2:])
    there, here = spread(site, *command, code=65), site(*command, code=65)
    assert (there.stdout, there.stderr) == (here.stdout, here.stderr)


def test_a_closed_pipe_ends_the_command_quietly(site, cluster):
    with site.start(*PREDICT_ROWS, "--cluster", cluster.address) as command:
        command.stdout.readline()
        command.stdout.close()
        assert command.stderr.read() == b""
    assert command.returncode == 0


def test_workers_with_another_version_are_refused(site, cluster):
    older = (
        "import dgm_cli.version; dgm_cli.version.__version__ = '0.1';"
        "from dgm_cli.cli.main import main; main()"
    )
    command = [sys.executable, "-c", older, *PREDICT_ROWS, "--cluster", cluster.address]
    result = subprocess.run(command, cwd=site.folder, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert "and this is dgm 0.1. Install the same version" in result.stderr


def test_a_worker_without_dgm_is_named(site, cluster):
    worker = min(cluster.client.nthreads())

    def hide_package():
        sys.modules["dgm_cli"], sys.modules["aside"] = None, sys.modules.get("dgm_cli")

    def restore_package():
        del sys.modules["dgm_cli"]
        if package := sys.modules.pop("aside"):
            sys.modules["dgm_cli"] = package

    cluster.client.run(hide_package, workers=[worker])
    try:
        result = site(*PREDICT_ROWS, "--cluster", cluster.address, code=2, fresh=True)
    finally:
        cluster.client.run(restore_package, workers=[worker])
    assert f"the worker {worker} has no dgm" in result.stderr


def test_a_cluster_without_workers_or_that_goes_away_says_try_later(site, tmp_path):
    arguments, before = ("tokenize", "rows.tsv", "-s", "mail-store"), exported(site, "mail-store")
    with DaskCluster(tmp_path) as cluster:
        cluster.start_scheduler()
        result = site(*arguments, "--cluster", cluster.address, code=75, fresh=True)
        assert "has no workers" in result.stderr
        with start_on_frozen_worker(cluster, cluster.add_worker(), site, *arguments) as command:
            cluster.scheduler.kill()
            [complaint] = command.communicate()[1].decode().splitlines()
    assert command.returncode == 75
    assert "has lost its scheduler" in complaint
    assert exported(site, "mail-store") == before


def test_an_unreachable_scheduler_says_try_later(site):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        result = site("train-nb", "-s", "row-store", "--cluster", address, code=75, fresh=True)
    [complaint] = result.stderr.splitlines()
    assert f"no Dask scheduler answers at {address}" in complaint


@pytest.mark.parametrize("address", ["", "127.0.0.1", "http://127.0.0.1:0", "127.0.0.1:99999"])
def test_a_malformed_address_is_a_usage_error(site, address):
    assert "tcp://HOST:8786" in site(*PREDICT_ROWS, "--cluster", address, code=2).stderr


def test_the_missing_extra_is_named(site, cluster, tmp_path):
    (tmp_path / "distributed.py").write_text("raise ModuleNotFoundError")
    arguments = (*PREDICT_ROWS, "--cluster", cluster.address)
    result = site(*arguments, code=2, fresh=True, env={"PYTHONPATH": tmp_path})
    assert "pip install '.[cluster]'" in result.stderr
