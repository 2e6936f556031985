"""The installed program among other programs."""

import os
import signal
from pathlib import Path

import psutil
import pytest

from tests.driver import wait_until
from tests.training.data import drawn_texts, tsv

PATIENCE = 60  # seconds


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_stops_cleanly(process, stop, code):
    children = psutil.Process(process.pid).children(recursive=True)
    stop()
    errors = process.communicate(timeout=PATIENCE)[1]
    assert (process.returncode, errors.decode()) == (code, "")
    wait_until(lambda: all(map(has_ended, children)))


def assert_ctrl_c_stops(process):
    """A terminal sends it to the whole process group."""
    assert_stops_cleanly(process, lambda: os.killpg(process.pid, signal.SIGINT), 130)


def test_head_ends_it_quietly(topics, tmp_path):
    (tmp_path / "many.txt").write_text("a late goal\n" * 10_000)  # more than a pipe holds
    with topics.start("predict", tmp_path / "many.txt") as process:
        assert b"\tfootball\t" in process.stdout.readline()
        assert_stops_cleanly(process, process.stdout.close, 0)


def test_each_line_of_a_stream_is_answered_at_once_until_ctrl_c(topics):
    with topics.start("predict", process_group=0) as process:
        for line, label in ((b"a late goal\n", b"football"), (b"simmer the beans\n", b"cooking")):
            process.stdin.write(line)
            process.stdin.flush()
            assert process.stdout.readline().split()[1] == label
        os.killpg(process.pid, signal.SIGINT)
        assert (process.wait(PATIENCE), process.stderr.read()) == (130, b"")


def test_ctrl_c_while_workers_start_adds_nothing_to_the_store(dgm):
    large = dgm.write("large.tsv", f"football\t{'a late goal ' * 20}\n" * 180_000)
    with dgm.start("tokenize", large, "--jobs", 2, process_group=0) as process:
        wait_until(lambda: len(psutil.Process(process.pid).children()) > 2)
        assert_ctrl_c_stops(process)
    large.unlink()
    assert "empty" in dgm("rank-features", code=65).stderr


def test_ctrl_c_during_training_keeps_the_old_model(dgm):
    labels, texts = drawn_texts(["a", "b", "c"], 1_500)
    dgm("tokenize", dgm.write("train.tsv", tsv(labels[::-1], texts)))
    dgm("train-nb", "--kind", "bernoulli")
    old = dgm.model.read_bytes()
    endless = "train-svm", "-C", 1_000, "--tune-time", "1h", "--jobs", 2
    with dgm.start(*endless, process_group=0) as process:
        wait_until(lambda: psutil.Process(process.pid).num_threads() > 2)
        assert_ctrl_c_stops(process)
    assert dgm.model.read_bytes() == old


def test_the_c_locale_changes_nothing(dgm):
    env = {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    dgm.write("好.txt", "très bon\n")
    dgm("tokenize", "好评=好.txt", "差评=-", stdin="mauvais\n", env=env, fresh=True)
    dgm("train-nb", "--kind", "multinomial")
    result = dgm("predict", "好.txt", "--only", "好评", "--with-text", env=env, fresh=True)
    assert result == dgm("predict", "好.txt", "--only", "好评", "--with-text")
    assert result.rows[0][1] == "好评"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("command", ["predict", "--version"])
def test_a_full_disk_is_an_error(topics, command):
    with open("/dev/full", "w") as full, topics.start(command, stdout=full) as process:
        (line,) = process.communicate(b"a goal\n")[1].decode().splitlines()
    assert process.returncode == 74
    assert "No space left" in line
