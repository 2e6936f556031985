"""TELL, through `spamc -L`."""

import signal

import pytest

from dgm_cli.files import locked
from tests.driver import wait_until
from tests.mail.maildirs import labels, mail, mail_from
from tests.mail.test_confirmed_labels import confirmed, only
from tests.spamd.servers import body_of, code_of, reply_of, request

DONE, ALREADY = b"Message successfully un/learned\n", b"Message was already un/learned\n"


def told(message, kind, *headers):
    return request("TELL", message, f"Message-class: {kind}", "Set: local", *headers)


def test_a_mail_is_stored_relabelled_and_forgotten(dgm, serve):
    server, message = serve("--allow-tell"), mail("spam") + b"\n" * 200_000
    marked = server.spamc(mail=message).stdout
    for kind, given, printed, ham, spam in [
        ("spam", message, DONE, 100, 101),
        ("spam", marked, ALREADY, 100, 101),
        ("ham", marked, DONE, 101, 100),
        ("forget", message, DONE, 100, 100),
        ("forget", message, ALREADY, 100, 100),
    ]:
        assert server.spamc("-L", kind, mail=given).stdout == printed
        assert labels(dgm) == {"ham": ham, "spam": spam}
    assert b"Unable to report" in server.spamc("-C", "report", mail=message).stdout
    assert labels(dgm) == {"ham": 100, "spam": 101}

    for data, code in [
        (told(mail("ham"), "eggs"), 76),
        (told(mail("ham"), "ham", "Remove: local"), 76),
        (told(b"\n", "ham"), 65),
        (told(b"Content-Type: message/rfc822\n\n" * 200, "ham"), 65),
        (request("TELL", mail("ham"), "Message-class: spam", "Set: remote"), 0),
    ]:
        assert code_of(server.ask(data)) == code
    assert labels(dgm) == {"ham": 100, "spam": 101}


def test_a_label_is_confirmed_and_a_rescue_holds_at_once(dgm, serve):
    server, message = serve("--allow-tell"), mail("spam")
    assert server.spamc("-L", "ham", mail=message).stdout == DONE
    assert confirmed(dgm.store) == only(message)

    rescued, later = (mail_from("shop@example.net", "spam") for _ in range(2))
    marked = body_of(server.ask(request("PROCESS", rescued)))
    assert b"DidSet: local" in server.ask(told(marked, "ham"))
    assert server.score(later) == -100


def test_a_user_teaches_only_a_store_of_their_own(dgm, serve, spam_store):
    sources = f"good={spam_store.parent}/ham", f"junk={spam_store.parent}/spam"
    dgm("tokenize", *sources, "--stem", "english", "-s", "shared")
    dgm("train-nb", "--positive", "junk", "-s", "shared")
    (dgm.folder / "users").mkdir()
    server, message = serve("--allow-tell", "--users", "users", "-s", "shared"), mail("spam")
    assert server.spamc("-L", "forget", "-u", "kim", mail=message).stdout == ALREADY
    assert server.spamc("-L", "spam", "-u", "kim", mail=message).stdout == DONE
    assert labels(dgm, "-s", "users/kim") == {"junk": 1}
    assert labels(dgm, "-s", "shared") == {"good": 100, "junk": 100}
    dgm("train-nb", "--positive", "junk", "-s", "users/kim", "--base", "shared")

    dgm.model.unlink()
    dgm.store.rename(dgm.folder / "users/lee")
    assert code_of(server.ask(told(message, "spam", "User: lee"))) == 65
    assert "has the labels ham, spam, and no 'junk'" in server.log


@pytest.mark.parametrize("outcome", ["freed", "killed"])
def test_waiting_for_the_store_holds_up_nobody(dgm, serve, outcome):
    server = serve("--allow-tell")
    with locked(dgm.store / "lock", "the store"):
        waiting = server.send(told(mail("spam"), "spam"))
        (child,) = wait_until(server.workers[0].children)
        assert server.score(mail("spam")) >= 5
        assert server.score(mail("spam") + b"\n" * 200_000) >= 5
        if outcome == "killed":
            child.send_signal(signal.SIGKILL)
    assert code_of(reply_of(waiting)) == (0 if outcome == "freed" else 75)
    assert labels(dgm)["spam"] == (101 if outcome == "freed" else 100)


@pytest.mark.parametrize(
    ("options", "env", "code"), [(["--timeout", "1s"], {}, 79), ([], {"DGM_LOCK_TIMEOUT": 0}, 75)]
)
def test_a_store_that_stays_busy_is_given_up(dgm, serve, options, env, code):
    server = serve("--allow-tell", *options, env=env)
    with locked(dgm.store / "lock", "the store"):
        assert code_of(server.ask(told(mail("spam"), "spam"))) == code
        assert server.workers[0].children() == []
