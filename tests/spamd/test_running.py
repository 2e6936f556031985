"""Starting and stopping: sockets, signals, dying workers and wrong options."""

import os
import re
import shlex
import signal
import socket
import stat

import pytest

from dgm_cli.spamd.options import ServeOptions
from tests.driver import ROOT, wait_until
from tests.mail.maildirs import mail
from tests.spamd.servers import PATIENCE, code_of, reply_of, request, socket_folder, started


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_a_signal_to_all_processes_lets_requests_in_hand_finish(serve, stop, code):
    server, data = serve("-q", jobs=2), request("PROCESS", mail("spam") + b"\n" * 200_000)
    os.killpg(server.process.pid, signal.SIGHUP)
    expected, workers = server.ask(data), server.workers
    half_way = server.connect(data[:100])
    for worker in workers:
        worker.suspend()
    queued = [server.send(request("CHECK", mail("spam"))) for _ in range(20)]
    os.killpg(server.process.pid, stop)
    wait_until(lambda: not server.socket.exists())
    for worker in workers:
        worker.resume()
    half_way.sendall(data[100:])
    assert reply_of(half_way) == expected
    assert {code_of(reply_of(client)) for client in queued} == {0}
    assert (server.process.wait(PATIENCE), server.log) == (code, "")
    assert not any(worker.is_running() for worker in workers)


def test_a_dead_worker_is_replaced_and_so_is_a_dead_servers_socket(dgm, serve):
    server = serve()
    assert stat.S_IMODE(server.socket.stat().st_mode) == 0o660
    server.workers[0].kill()
    wait_until(lambda: "a worker was killed" in server.log)
    assert server.score(mail("spam")) >= 5

    server.process.kill()
    assert server.process.stdout.read() == b""  # which ends when the worker has gone too
    assert server.socket.is_socket()
    with started(dgm, server.socket, "serve", "--socket", server.socket) as second:
        assert second.score(mail("spam")) >= 5


def test_a_second_server_leaves_the_first_alone(dgm, server):
    address = re.search(r"127\.0\.0\.1:\d+", server.log)[0]
    for options in (["--socket", server.socket], ["--listen", address]):
        assert "another server is listening" in dgm("serve", *options, code=75).stderr
    assert server.score(mail("spam")) >= 5


def test_the_default_address_is_where_clients_look():
    assert ServeOptions().address == ("localhost", 783)


def test_the_example_in_the_help(dgm):
    (example,) = re.findall(r"(?m)^dgm (serve .*)", (ROOT / "docs/commands.md").read_text("utf-8"))
    with socket_folder() as home:
        (home / ".dgm").symlink_to(dgm.store)
        with started(dgm, home / "dgm.sock", *shlex.split(example), env={"HOME": home}) as server:
            assert server.score(mail("spam")) >= 5
            listeners = server.workers[0].net_connections("all")
            assert {each.family for each in listeners} == {socket.AF_UNIX}


@pytest.mark.parametrize(
    ("options", "code", "advice"),
    [
        ("--listen 783", 2, "127.0.0.1:783"),
        ("--listen :783", 2, "127.0.0.1:783"),
        ("--listen 127.0.0.1:70000", 2, "127.0.0.1:783"),
        ("--listen 127.0.0.1:0 --socket-mode 600", 2, "Add --socket"),
        ("--socket s --socket-mode rw", 2, "like 660"),
        ("--socket s --user-cache 9", 2, "Add --users"),
        ("--socket s --timeout 0", 2, "such as 30s"),
        ("--socket s --header-name Subject", 2, "X-Verdict"),
        ("--socket s --header-name X-Spam-Status", 2, "X-Verdict"),
        ("--socket notes.txt", 2, "is not a socket"),
        ("--socket absent/s", 74, "its folder exists"),
        (f"--socket {'s' * 200}", 74, "is short"),
        ("--socket s --users absent", 66, "no folder absent"),
        ("--socket s -m absent", 66, "there is no model"),
        ("--socket s -m notes.txt", 65, "is not a dgm model"),
        ("--socket s -s absent -m dgm-store/model.joblib --allow-tell", 2, "with --store"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_wrong_setup_does_not_start(dgm, options, code, advice):
    notes = dgm.write("notes.txt", "keep this")
    assert advice in dgm("serve", *options.split(), code=code).stderr
    assert sorted(dgm.folder.iterdir()) == [dgm.store, notes]
    assert notes.read_text() == "keep this"


def test_a_model_of_topics_is_refused(dgm):
    dgm("tokenize", dgm.write("a.tsv", "sport\tgoal\nfood\tsoup\n" * 3), "-s", "topics")
    dgm("train-nb", "-s", "topics")
    assert "not a spam model" in dgm("serve", "--socket", "s", "-s", "topics", code=65).stderr
