"""Which model answers: after it is replaced or damaged, and for each user."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.mail.maildirs import mail, mail_from
from tests.spamd.servers import code_of, request

LARGE = b"\n" * 200_000


def test_no_request_fails_while_the_model_is_replaced(dgm, serve, contrary_model):
    server, spam, original = serve(jobs=2), mail("spam"), dgm.model.read_bytes()
    first = server.score(spam)
    with ThreadPoolExecutor(4) as clients:
        scores = []
        for content in [original, contrary_model.read_bytes()] * 3:
            scores += (clients.submit(server.score, spam) for _ in range(20))
            scores[-10].result()
            dgm.write("draft", content).rename(dgm.model)
    last = server.score(spam)
    assert last < 0 < first
    assert {score.result() for score in scores} == {first, last}
    assert "warning" not in server.log


def test_a_model_that_is_overwritten_damaged_or_deleted(dgm, serve, contrary_model):
    server, spam, new = serve("-q"), mail("spam"), contrary_model.read_bytes()
    first = server.score(spam)
    assert server.log == ""
    with dgm.model.open("wb", buffering=0) as copy:  # as `cp` does it
        assert server.score(spam) == server.score(spam + LARGE) == first
        copy.write(new[:1000])
        assert server.score(spam) == server.score(spam) == first
        copy.write(new[1000:])
    assert server.score(spam) < 0
    empty, short = server.log.splitlines()
    assert "is damaged: it is empty" in empty
    assert "cut short" in short
    assert "the earlier version is used" in short

    dgm.model.unlink()
    assert code_of(server.ask(request("PROCESS", spam))) == 69
    assert "there is no model" in server.log
    dgm.model.write_bytes(new[:1000])
    assert code_of(server.ask(request("CHECK", spam))) == 69
    dgm("train-nb")
    assert server.score(spam) == first

    dgm("senders", "block", "@example.org")
    blocked = mail_from("kim@example.org", "ham")
    assert server.score(blocked) == 100
    (dgm.store / "senders.json").write_text("{")
    assert server.score(blocked) == 100
    assert "senders.json are damaged" in server.log


@pytest.fixture
def users(dgm, contrary_model):
    """Kim has the contrary model."""
    dgm.write("users/kim@example.org/model.joblib", contrary_model.read_bytes())
    return dgm.folder / "users"


def test_each_user_has_their_own_model_or_else_the_shared_one(dgm, serve, users):
    server, spam = serve("--users", users), mail("spam")
    shared = server.score(spam)
    assert server.score(spam, "kim@example.org") < 0 < shared == server.score(spam, "lee")
    assert server.spamc("-c", "-u", "kim@example.org", mail=spam).returncode == 0
    (users / "李").symlink_to("kim@example.org")
    assert server.score(spam, "李") == server.score(spam + LARGE, "李") < 0

    dgm("senders", "block", "@example.net")
    dgm("senders", "allow", "a@example.net", "-s", users / "lee")
    one, other = (mail_from(f"{name}@example.net", "spam") for name in "ab")
    assert (server.score(one, "lee"), server.score(other, "lee")) == (-100, 100)
    assert server.score(one, "max") == 100
    assert -100 < server.score(one, "kim@example.org") < 0

    dgm.write("users/damaged/model.joblib", "nonsense")
    (users / "pipe").mkdir()
    os.mkfifo(users / "pipe/model.joblib")
    for name in ("damaged", "pipe"):
        assert code_of(server.ask(request("CHECK", spam, f"User: {name}"))) == 69
        assert f"{name}/model.joblib is not a" in server.log
    (users / "kim@example.org/model.joblib").unlink()
    assert server.score(spam, "kim@example.org") == shared


def test_a_name_never_reaches_outside_the_folder(dgm, serve, users, contrary_model):
    for folder in (dgm.folder, dgm.folder / "outside", users):
        dgm.write(folder / "model.joblib", contrary_model.read_bytes())
    (users / "link").symlink_to("../outside")
    server, spam = serve("--users", users, "--allow-tell"), mail("spam")
    shared, before = server.score(spam), set(dgm.folder.rglob("*"))
    names = ["", ".", "..", "../outside", dgm.folder / "outside", "kim@example.org/../..", "link"]
    for name in [*names, "a\0b", "\udcff", "k" * 300]:
        assert server.score(spam, name) == shared
        told = request("TELL", spam, f"User: {name}", "Message-class: spam", "Set: local")
        assert code_of(server.ask(told)) == 67
    assert set(dgm.folder.rglob("*")) == before
    assert "link leads out of" in server.log


def test_only_so_many_models_stay_in_memory(dgm, serve, users):
    size, count = dgm.model.stat().st_size, 300
    for number in range(count):
        (users / str(number)).mkdir()
        (users / str(number) / "model.joblib").hardlink_to(dgm.model)
    dgm.model.unlink()
    server, spam = serve("--users", users, "--user-cache", 1), mail("spam")
    assert "only users with a model of their own" in server.log
    assert code_of(server.ask(request("CHECK", spam))) == 69
    filling, later = range(100), range(100, count)  # the first hundred fill the cache
    assert all(server.score(spam, number) >= 5 for number in filling)
    (worker,) = server.workers
    before = worker.memory_info().rss
    assert all(server.score(spam, number) >= 5 for number in later)
    assert worker.memory_info().rss - before < size * len(later) / 3
