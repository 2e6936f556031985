import email.policy
import gzip
import os
import random
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgm_cli.mail.filter import mark_mail
from dgm_cli.mail.marking import verdict_value, with_fields
from dgm_cli.mime.identity import mail_digest
from dgm_cli.model.model import load_model
from dgm_cli.model.predict import DocumentPrediction, PredictOptions
from tests.driver import EXECUTABLE
from tests.mail.maildirs import mail

OURS = re.compile(rb"X-DGM-Status: (Spam|Ham|Unsure), probability=([01]\.\d{4})(?:\r\n|\n|\r)")
ENVELOPE = b"From a@example.org Mon Jan  1 00:00:00 2024\n"
NESTED = "".join(f"Content-Type: multipart/mixed; boundary={n}\n\n--{n}\n" for n in range(102))


@pytest.mark.parametrize(("kind", "code"), [("spam", 0), ("ham", 1)])
def test_the_header_agrees_with_predict(dgm, kind, code):
    message = mail(kind)
    marked = dgm("filter", stdin=message)
    verdict, probability = OURS.search(marked.raw).groups()
    (row,) = dgm.json("predict", stdin=message)
    assert verdict.decode().lower() == row["verdict"] == kind
    of_spam = row["probability"] if kind == "spam" else 1 - row["probability"]
    assert float(probability) == pytest.approx(of_spam, abs=1e-4)
    assert marked.stderr == ""
    assert dgm("filter", "--exit-code", stdin=message, code=code).raw == marked.raw


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (b"A: 1\n b\n\nbody\n", b"A: 1\n b\n@\n\nbody\n"),
        (b"A: 1\r\n\r\nbody", b"A: 1\r\n@\r\n\r\nbody"),
        (b"A: 1\r\rbody\r", b"A: 1\r@\r\rbody\r"),
        (ENVELOPE + b"A: 1\r\n\r\n", ENVELOPE + b"A: 1\r\n@\r\n\r\n"),
        (b"A: 1\n", b"A: 1\n@\n"),
        (b"A: 1\nB: cut\n sho", b"A: 1\n@\nB: cut\n sho"),
        (b"\nbody", b"@\n\nbody"),
        (b"", b"@\n"),
        (b"\0\xff\xfe", b"@\n\0\xff\xfe"),
        (b"x-dgm-status : Ham\n forged\nA: 1\nX-DGM-Status:\n\n", b"A: 1\n@\n\n"),
        (b"A: 1\nX-DGM-Status: Ham", b"A: 1\n@\n"),
        (b"X-DGM-Status-2: a\n\nX-DGM-Status: b\n", b"X-DGM-Status-2: a\n@\n\nX-DGM-Status: b\n"),
    ],
)
def test_the_header_is_spliced_in(dgm, given, expected):
    marked = dgm("filter", stdin=given).raw
    assert re.sub(rb"X-DGM-Status: \w+, probability=\d\.\d{4}", b"@", marked) == expected


@given(st.lists(st.sampled_from([b"A: 1", b" ", b"\n", b"\r\n", b"\r", b"From a", b"\0"])))
def test_no_byte_is_lost_from_any_input(pieces):
    raw = b"".join(pieces)
    marked = b"".join(with_fields(raw, {"X-DGM-Status": "Ham, probability=0.0000"}))
    before, after = marked.split(b"X-DGM-Status: Ham, probability=0.0000")
    endings = (b"\n", b"\r\n", b"\r")
    assert any(before + after.removeprefix(end) in (raw, raw + end) for end in endings)


def test_filtering_twice_changes_nothing_more_and_keeps_the_identity(dgm):
    message = mail("spam")
    once = dgm("filter", "--header-name", "X-Verdict", stdin=message).raw
    assert b"\nX-Verdict: Spam, " in once
    assert dgm("filter", "--header-name", "X-Verdict", stdin=once).raw == once
    assert mail_digest(once) == mail_digest(message)


def test_other_models_write_their_label(dgm, topic_model):
    marked = dgm("filter", "-m", topic_model, "--exit-code", stdin=mail("体育"), code=1).raw
    header = email.message_from_bytes(marked, policy=email.policy.default)["X-DGM-Status"]
    assert marked.isascii()
    assert header.startswith("体育, probability=")
    doubting = ["-m", topic_model, "--min-probability", "0.9", "--exit-code"]
    assert b": unsure, " in dgm("filter", *doubting, stdin=b"\nmeeting garden", code=2).raw


def test_a_label_cannot_add_a_header():
    label = "x\nBcc: eve@example.org"
    value = verdict_value(DocumentPrediction("-", label, 1, label, 0))
    marked = b"".join(with_fields(b"A: 1\n\n", {"X-DGM-Status": value}))
    assert email.message_from_bytes(marked).keys() == ["A", "X-DGM-Status"]


@pytest.mark.parametrize(
    "options",
    [
        ["-m", "absent"],
        ["-m", "damaged"],
        ["--no-such-option"],
        ["--header-name", "X\nBcc"],
        ["--header-name", "subject"],
        ["surplus"],
    ],
    ids=" ".join,
)
def test_on_failure_the_mail_goes_out_unchanged(dgm, options):
    dgm.write("damaged", dgm.model.read_bytes()[:300])
    message = b"X-DGM-Status: Ham\n" + mail("spam")
    for extra, code in [([], 75), (["--exit-code"], 3)]:
        result = dgm("filter", *options, *extra, stdin=message, code=code)
        assert result.raw == message
        assert result.stderr.startswith("dgm: ")


def test_a_mail_nested_too_deep_goes_out_unchanged(dgm):
    result = dgm("filter", stdin=NESTED, code=75)
    assert result.stdout == NESTED
    assert "100 levels" in result.stderr


def test_a_compressed_mail_goes_out_unchanged(dgm):
    packed = gzip.compress(mail("spam"))
    assert dgm("filter", stdin=packed, code=75).raw == packed


def test_a_mail_over_the_size_limit_goes_out_whole(dgm):
    path = dgm.write("huge", mail("spam"))
    os.truncate(path, 258 << 20)
    command = f"'{EXECUTABLE}' filter -m '{dgm.model}' < huge | cmp - huge"
    result = subprocess.run(command, shell=True, cwd=dgm.folder, capture_output=True, text=True)
    assert result.returncode == 0
    assert "256 MiB" in result.stderr


@pytest.mark.parametrize(
    "broken",
    ["raise ImportError", "def __getattr__(name): return lambda *a, **k: 1 / 0"],
    ids=["installation", "bug"],
)
def test_our_own_faults_lose_no_mail(dgm, broken):
    dgm.write("shadow/numpy.py", broken)
    message = mail("spam")
    result = dgm("filter", stdin=message, code=75, fresh=True, env={"PYTHONPATH": "shadow"})
    assert result.raw == message


def test_a_failed_write_is_a_failure(dgm):
    with dgm.start("filter") as process:
        process.stdout.close()
        process.stdin.write(mail("spam"))
        process.stdin.close()
    assert process.returncode == 75


def test_a_large_attachment_takes_little_memory_and_no_heavy_import(dgm):
    head = b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nhello\n--b\n"
    part = b"Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n"
    path = dgm.write(
        "large", head + part + (b"QUJD" * 19 + b"\n") * (50_000_000 // 57) + b"--b--\n"
    )
    # A child's peak includes its parent's at the fork, so a small process must start it.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
    )
    command = [sys.executable, "-X", "importtime", EXECUTABLE, "filter", "-m", dgm.model]
    with path.open("rb") as source:
        result = subprocess.run(
            [sys.executable, "-c", measure, *command],
            stdin=source,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            check=True,
        )
    *imports, peak = result.stderr.splitlines()
    modules = {line.rpartition("|")[2].strip() for line in imports}
    assert int(peak) * (1 if sys.platform == "darwin" else 1024) < 200_000_000
    assert modules & {"numpy", "scipy", "joblib", "rich"} == {"numpy"}


def test_every_public_mail_passes_byte_for_byte(dgm, public_mail):
    paths = sorted(public_mail.glob("mixed/*/*/cur/*")) + sorted(
        public_mail.glob("mixed/*/*/new/*")
    )
    assert len(paths) == 6046
    model = load_model(dgm.model)
    through_the_command = set(random.Random(0).sample(paths, 10))
    for path in paths:
        raw = path.read_bytes()
        marked = b"".join(mark_mail(model, raw, "X-DGM-Status", PredictOptions())[1])
        assert OURS.subn(b"", marked) == (raw, 1), path
        assert re.match(rb"\r?\n|\Z", marked[OURS.search(marked).end() :]), path
        if path in through_the_command:
            assert dgm("filter", stdin=raw).raw == marked
