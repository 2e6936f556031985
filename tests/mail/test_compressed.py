"""Maildirs whose files Dovecot has compressed."""

import base64
import bz2
import gzip
import lzma
import random
from pathlib import Path

import lz4.block
import pytest

from tests.driver import ROOT
from tests.mail.maildirs import labels, mail

MIB = 1 << 20
SIGNATURES = {"gz": b"\x1f\x8b", "bz2": b"BZh", "zstd": b"\x28\xb5", "lz4": b"Dovecot-LZ4"}
LZ4_HEADER = b"Dovecot-LZ4\x0d\x2a\x9b\xc5" + MIB.to_bytes(4)


def with_attachment(message):
    """Several of LZ4's chunks, which are 64 KiB each, and more than one of dgm's blocks."""
    head, body = message.split(b"\n\n")
    attachment = base64.encodebytes(random.Random(0).randbytes(MIB))
    return (
        b"%b\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\n%b\n--b\n"
        b"Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n%b--b--\n"
    ) % (head, body, attachment)


@pytest.mark.parametrize("method", SIGNATURES)
def test_they_are_learned_sorted_and_put_back_unchanged(dgm, dovecot, method):
    inbox, junk = dovecot.inbox, dovecot.inbox / ".Junk"
    plain = [mail("ham"), mail("spam"), with_attachment(mail("spam"))]
    dovecot.compress_with(method)
    dovecot.hand_over()
    dovecot.run(*(rf"APPEND INBOX (\Seen) {{{len(m)}+}}" + f"\r\n{m.decode()}" for m in plain))
    stored = inbox.contents()
    assert [content.startswith(SIGNATURES[method]) for content in stored] == [True] * 3
    ham, *spams = dovecot.view("INBOX")

    assert dgm("sort", "-q", inbox).stderr == ""
    assert (dovecot.view("INBOX"), dovecot.view("Junk")) == ([ham], spams)
    assert sorted(inbox.contents() + junk.contents()) == stored

    dgm("tokenize", "-s", "new", f"ham={inbox}", f"spam={junk}")
    assert labels(dgm, "-s", "new") == {"ham": 1, "spam": 2}
    copies = [dgm.write(f"{number}.eml", content) for number, content in enumerate(plain)]
    assert "0 added, 0 relabelled, 3 known" in dgm("tokenize", "-s", "new", *copies).stderr

    for content in junk.contents():  # under a new name, only its content tells which mail it is
        junk.move(content, junk, "S")
    dgm("undo", inbox)
    assert (inbox.contents(), dovecot.view("INBOX")) == (stored, [ham, *spams])


def saved_by_dovecot(method):
    (path,) = Path(ROOT, f"tests/data/mail-field/compressed-{method}/new").iterdir()
    return path.read_bytes()


def lz4_chunk(content):
    block = lz4.block.compress(content, store_size=False)
    return len(block).to_bytes(4) + block


def zstd_run(size):
    """A frame of one repeated byte, in blocks of 128 KiB (RFC 8878, 3.1.1.2)."""
    block = (128 << 10 << 3 | 0b010).to_bytes(3, "little") + b"a"
    return b"\x28\xb5\x2f\xfd\x00\x38" + block * (size >> 17) + b"\x01\x00\x00"


def damaged_files():
    spam = mail("spam")
    packed = [compress(spam) for compress in (gzip.compress, bz2.compress, lzma.compress)]
    for content in [*packed, saved_by_dovecot("zstd"), saved_by_dovecot("lz4")]:
        yield content[:-10]
        yield content[:24] + b"\xff" * (len(content) - 24)
    yield LZ4_HEADER[:-2]
    yield LZ4_HEADER[:-4] + b"\xff" * 4 + lz4_chunk(spam)
    yield LZ4_HEADER + lz4_chunk(spam) + b"\xff" * 4
    yield LZ4_HEADER + lz4_chunk(bytes(2 * MIB))


def bombs():
    yield gzip.compress(mail("spam")) + gzip.compress(b"a" * MIB) * 4000
    yield zstd_run(100_000 * MIB)
    yield LZ4_HEADER + lz4_chunk(mail("spam")) + lz4_chunk(b"a" * MIB) * 1000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "reason"), [(damaged_files, "damaged or cut short"), (bombs, "is over 256 MiB")]
)
def test_a_bad_one_is_named_and_stays_while_the_rest_is_sorted(dgm, inbox, junk, files, reason):
    bad = sorted(files())
    paths = [inbox.deliver(content) for content in bad]
    inbox.deliver(spam := gzip.compress(mail("spam")))
    warnings = dgm("sort", "-q", inbox).stderr.splitlines()
    assert len(warnings) == len(paths)
    assert all(str(p) in line and reason in line for p, line in zip(paths, warnings, strict=True))
    assert (inbox.contents(), junk.contents()) == (bad, [spam])

    assert dgm("tokenize", f"ham={inbox}").stderr.count(reason) == len(bad)
    assert labels(dgm) == {"ham": 100, "spam": 100}
