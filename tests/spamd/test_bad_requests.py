"""A bad request gets its code and a line in the log, and costs the other clients nothing."""

import gzip
import zlib

import psutil
import pytest

from tests.driver import wait_until
from tests.mail.maildirs import mail
from tests.spamd.servers import code_of, reply_of, request

MAIL = b"Subject: hello\n\nlunch\nagenda\n"
PACKED = zlib.compress(MAIL)
ZLIB = "Compress: zlib"
MIB = 1 << 20
BAD = {
    "another protocol": (b"GET / HTTP/1.1\r\n\r\n", 76, "is not a request"),
    "an unknown command": (request("LEARN", MAIL), 76, "is not a request"),
    "control characters": (b"\x1b[2J\xff\r\n", 76, r"\x1b[2J"),
    "no colon": (request("CHECK", MAIL, "User kim"), 76, "is not a header"),
    "no blank line": (b"CHECK SPAMC/1.5\r\nUser: kim\r\n", 76, "ended before"),
    "an endless line": (b"C" * MIB, 76, "over 16 KiB"),
    "endless headers": (request("CHECK", MAIL, *["A: 1"] * 10_000), 76, "over 16 KiB"),
    "a negative length": (request("CHECK", MAIL, length=-1), 76, "not a number"),
    "two lengths": (request("CHECK", MAIL, "Content-length: 3"), 76, "two values"),
    "too high a length": (request("PROCESS", MAIL, length=99), 76, "ended after 29 bytes"),
    "too low a length": (request("CHECK", MAIL, length=22), 76, "is longer"),
    "one byte too low": (request("PROCESS", MAIL, length=28), 76, "is longer"),
    "a length of 0": (request("PROCESS", MAIL, length=0), 76, "is longer"),
    "too large": (request("CHECK", MAIL, length=256 * MIB + 1), 65, "over 256 MiB"),
    "too deep": (request("CHECK", b"Content-Type: message/rfc822\n\n" * 200), 65, "100 levels"),
    "too many headers": (request("PROCESS", b"A: " + b"1" * 9 * MIB), 65, "8 MiB of headers"),
    "a gzip file": (request("PROCESS", gzip.compress(MAIL)), 65, "is compressed"),
    "another compression": (request("CHECK", MAIL, "Compress: lz4"), 76, "is not zlib"),
    "not zlib": (request("CHECK", MAIL, ZLIB), 65, "zlib stream"),
    "half a stream": (request("PROCESS", PACKED[:-4], ZLIB), 65, "zlib stream"),
    "two streams": (request("PROCESS", PACKED * 2, ZLIB), 65, "zlib stream"),
    "TELL": (request("TELL", MAIL, "Message-class: spam", "Set: local"), 69, "--allow-tell"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_request_is_refused_with_its_reason(server, name):
    data, code, reason = BAD[name]
    earlier = len(server.log)
    assert code_of(server.ask(data)) == code
    assert reason in server.log[earlier:]
    assert server.score(mail("spam")) >= 5


def test_spamc_keeps_a_mail_that_is_refused(server):
    message = b"Content-Type: message/rfc822\n\n" * 200
    assert server.spamc(mail=message).stdout == message
    strict = server.spamc("-x", mail=message)
    assert (strict.returncode, strict.stdout) == (74, b"")
    assert server.spamc("-L", "spam", mail=MAIL).returncode == 74


@pytest.mark.slow
def test_neither_a_zlib_bomb_nor_a_large_mail_takes_a_workers_memory(server):
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    opening = packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)
    more = packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)
    assert code_of(server.ask(request("CHECK", opening + more * 1000, ZLIB))) == 65
    assert "over 256 MiB" in server.log.splitlines()[-1]
    large = b"Content-Type: application/pdf\n\n" + b"A" * 100 * MIB
    assert server.ask(request("PROCESS", large)).endswith(large[-MIB:])
    for worker in server.workers if psutil.LINUX else ():
        with open(f"/proc/{worker.pid}/status") as status:
            assert int(status.read().partition("VmHWM:")[2].split()[0]) < 120_000  # KiB


def test_clients_that_stall_or_vanish_hold_up_nobody(server):
    whole = request("PROCESS", mail("ham") + b" " * MIB)
    stalled = [server.connect(whole[:size]) for size in (0, 5, 30, 100, 200_000) for _ in range(20)]
    not_reading = server.send(whole)
    server.send(whole).close()
    assert server.score(mail("spam")) >= 5
    assert server.score(mail("spam") + b" " * MIB) >= 5
    for client in stalled:
        client.close()
    assert code_of(reply_of(not_reading)) == 0
    wait_until(lambda: all(worker.num_fds() < 15 for worker in server.workers))
    assert "did not take its reply" in server.log


def test_more_clients_than_a_worker_holds_are_all_timed_out(serve):
    server = serve("--timeout", "0.3s", "-q")
    clients = [server.connect(request("CHECK", MAIL)[: number % 50]) for number in range(320)]
    assert {code_of(reply_of(client)) for client in clients} == {79}
    assert server.log.count("did not arrive whole within 0.3 s") >= 320


def test_a_full_temporary_folder_fails_only_large_mail(serve):
    server = serve()
    (worker,) = server.workers
    if not psutil.LINUX:
        pytest.skip("another process's limits cannot be set here")
    worker.rlimit(psutil.RLIMIT_FSIZE, (100_000, 100_000))
    assert code_of(server.ask(request("PROCESS", MAIL + b" " * MIB))) == 74
    assert "TMPDIR" in server.log
    assert server.score(mail("spam")) >= 5
