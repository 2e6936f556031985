"""The awkward mails in tests/data/mail, in every kind of line ending."""

import json
from io import BytesIO
from pathlib import Path

import pytest

from dgm_cli.mime.message import read_message
from dgm_cli.sources.mail import looks_like_mail
from dgm_cli.sources.mbox import opens_with_separator, split_mbox

CASES = Path(__file__).parents[1] / "data" / "mail"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"], ids=["lf", "crlf", "cr"])
@pytest.mark.parametrize("name", EXPECTED)
def test_awkward_mail_is_read(name, ending):
    raw = (CASES / name).read_bytes().replace(b"\r\n", b"\n").replace(b"\n", ending)
    assert opens_with_separator(raw) == name.endswith(".mbox")
    assert looks_like_mail(raw)
    mails = [mail for _, mail in split_mbox(BytesIO(raw))] if name.endswith(".mbox") else [raw]
    messages = [read_message(mail) for mail in mails]
    text = "\n".join(f"{each.subject}\n{each.text}" for each in messages).lower()

    expected = EXPECTED[name]
    assert len(messages) == expected["messages"]
    assert [word for word in expected["has"] if word not in text] == []
    assert [word for word in expected["lacks"] if word in text] == []
