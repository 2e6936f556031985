"""Apple Mail's files. The standard library writes their property lists."""

import gzip
import plistlib

import pytest

from dgm_cli.sources.emlx import EmlxState, emlx_state
from tests.sources.reading import Reading, write

MAIL = "From: a@example.org\nSubject: Picnic\nMessage-ID: <1@x>\n\nBring crêpes\n".encode()
READ, DELETED, ANSWERED, FLAGGED, DRAFT = 1, 2, 4, 16, 64
RECEIVED = 1_600_000_000


def emlx(mail=MAIL, count=b"%-10d\n", **properties):
    properties = {name.replace("_", "-"): value for name, value in properties.items()}
    return count % len(mail) + mail + plistlib.dumps(properties)


@pytest.mark.parametrize("name", ["1.emlx", "1.partial.emlx", "1.EMLX", "renamed", "renamed.eml"])
@pytest.mark.parametrize(
    "content",
    [
        emlx(flags=READ + (1 << 33)),
        emlx(count=b"%d\n"),
        emlx(MAIL.rstrip()),
        emlx().replace(b"\n", b"\r\n"),
        emlx().replace(b"\n", b"\r"),
        emlx().replace(b"<?xml ", b"<?xml\xa0"),
        emlx().replace(b"%d" % len(MAIL), b"99", 1),
        emlx()[:-20],
        emlx(flags="many", date_received=[]),
        b"%-10d\n%b" % (len(MAIL), MAIL),
        gzip.compress(emlx()),
    ],
    ids=lambda content: "",
)
def test_it_is_the_mail_inside(tmp_path, name, content):
    (plain,) = Reading(write(tmp_path / "plain.eml", MAIL)).documents
    (found,) = Reading(write(tmp_path / name, content)).documents
    assert (found.digest, found.subject) == (plain.digest, "Picnic")
    assert found.text.split() == ["Bring", "crêpes"]


def test_it_is_known_on_a_pipe_and_beyond_the_first_block(dgm):
    large = MAIL + b"and more\n" * 150_000
    dgm("tokenize", "ham=-", stdin=large)
    assert "1 known" in dgm("tokenize", "ham=-", stdin=emlx(large)).stderr


def test_text_that_opens_with_a_number_is_not_one(tmp_path):
    text = "2024\nFrom: the chair\nSubject: minutes\n\nAll agreed.\n"
    assert Reading(write(tmp_path / "notes", text)).pairs == [(None, text)]


def test_deleted_mail_is_not_learned_but_gets_a_prediction(tmp_path):
    path = write(tmp_path / "1.emlx", emlx(flags=READ | DELETED))
    reading = Reading(path)
    assert (reading.documents, reading.notes) == (
        [],
        f"{path}: passed over 1 mail marked as deleted.",
    )
    assert len(Reading(path, needs_labels=False).documents) == 1


@pytest.mark.parametrize("own_list", [plistlib.dumps({"flags": READ}), b""])
def test_a_property_list_in_the_mail_is_the_senders(tmp_path, own_list):
    mail = MAIL + plistlib.dumps({"flags": DELETED})
    path = write(tmp_path / "1.emlx", b"%-10d\n%b%b" % (len(mail), mail, own_list))
    assert "</plist>" in Reading(path).documents[0].text


def test_its_age_is_that_of_the_mail_not_of_the_file(dgm):
    dgm.write("box/1.emlx", emlx(date_received=RECEIVED))
    dgm.write("box/2.emlx", emlx(MAIL + b"again\n"))
    dgm("tokenize", "ham=box")
    assert dgm("forget", "--older-than", "30d").stderr.startswith("1 forgotten")


@pytest.mark.parametrize(
    ("content", "state"),
    [
        (emlx(flags=READ | DRAFT, date_received=RECEIVED), EmlxState(True, received=RECEIVED)),
        (emlx(flags=ANSWERED, date_received=float("inf")), EmlxState(answered=True)),
        (emlx(flags=FLAGGED | DELETED), EmlxState(flagged=True, deleted=True)),
        (MAIL, None),
    ],
)
def test_its_state(tmp_path, content, state):
    assert emlx_state(str(write(tmp_path / "1.emlx", content))) == state
