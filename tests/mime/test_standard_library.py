"""On well-formed mail, our reader must agree with the standard library's parser."""

import email
import email.policy
import email.utils
from email.message import EmailMessage

from hypothesis import given
from hypothesis import strategies as st

from dgm_cli.mime.markup import read_html
from dgm_cli.mime.message import read_message
from dgm_cli.mime.values import parse_date

# No alphabet has both Latin and Cyrillic letters, since a word of both is read in one script.
ALPHABETS = {
    "utf-8": "abc =_?-.é€א季度😀",
    "iso-8859-1": "abc =_?-.éü",
    "koi8-r": "123 =.привет",
    "gb18030": "abc =.季度预算",
    "big5": "abc =.會議功",
    "shift_jis": "abc =.こんにちは表",
    "iso-2022-jp": "abc =.こんにちは",
}
PHRASES = st.lists(st.text("abcé季度😀;'%\"", min_size=1, max_size=12), min_size=1, max_size=9).map(
    " ".join
)


@st.composite
def leaves(draw):
    part = EmailMessage()
    if draw(st.booleans()):
        part.set_content(draw(st.binary()), "image", "png", filename=draw(PHRASES))
    else:
        charset = draw(st.sampled_from(sorted(ALPHABETS)))
        lines = draw(st.lists(st.text(ALPHABETS[charset], max_size=120), max_size=4))
        encoding = draw(st.sampled_from(["8bit", "base64", "quoted-printable"]))
        part.set_content("\n".join(lines), charset=charset, cte=encoding)
    return part


def multipart(children):
    whole = EmailMessage()
    whole.make_mixed()
    for child in children:
        whole.attach(child)
    return whole


def forwarded(child):
    wrapper = EmailMessage()
    wrapper.set_content(child)
    return wrapper


TREES = st.recursive(
    leaves(),
    lambda parts: st.lists(parts, min_size=1, max_size=3).map(multipart) | parts.map(forwarded),
    max_leaves=5,
)


@given(TREES, PHRASES, st.sampled_from([email.policy.default, email.policy.SMTP]))
def test_generated_mail(tree, subject, policy):
    tree["Subject"] = subject
    raw = tree.as_bytes(policy=policy)
    theirs, ours = email.message_from_bytes(raw, policy=policy), read_message(raw)

    assert ours.subject == " ".join(theirs["Subject"].split())
    assert [(part.media_type, part.filename) for part in ours.parts] == [
        (part.get_content_type(), stated_name(part)) for part in theirs.walk()
    ]
    assert ours.texts == [
        part.get_content().replace("\r\n", "\n")
        for part in theirs.walk()
        if part.get_content_maintype() == "text"
    ]


def stated_name(part):
    """`get_filename` would take a second pair of quotes off."""
    return part["Content-Disposition"].params["filename"] if part.is_attachment() else ""


@given(st.datetimes(timezones=st.timezones()).filter(lambda moment: moment.year > 1975))
def test_dates(moment):
    written = email.utils.format_datetime(moment)
    assert parse_date(written) == email.utils.parsedate_to_datetime(written).timestamp()


def words_by_the_standard_library(message):
    """None if the mail is faulty, or has what that parser does not read: flowed text, forwards,
    pages attached under another type.
    """
    words = []
    for part in message.walk():
        is_text = part.get_content_maintype() == "text"
        data = part.get_payload(decode=True) if is_text else b""
        if part.defects or part.get_param("format") or part.get_content_maintype() == "message":
            return None
        if not is_text and ".htm" in part.get_filename("").lower():
            return None
        is_page = part.get_content_subtype() == "html"
        if is_text and (is_page or part.get_content_disposition() != "attachment"):
            is_quoted = "quoted" in part.get("Content-Transfer-Encoding", "").lower()
            if not data.isascii() or b"\x1b" in data or b"\0" in data:
                return None
            if is_quoted and any(fault in part.get_payload() for fault in ("==", "= \n", "=\r")):
                return None
            text = data.decode().replace("\r\n", "\n").replace("\r", "\n")
            words += (read_html(text).text if is_page else text).split()
    return words


def test_public_mail(public_mail):
    compared = 0
    for path in sorted((public_mail / "mixed" / "train").glob("*/cur/*")):
        raw = path.read_bytes()
        theirs, ours = email.message_from_bytes(raw), read_message(raw)
        words = words_by_the_standard_library(theirs)
        if words is not None:
            compared += 1
            assert ours.text.split() == [word.replace("\xad", "") for word in words], path
            assert set(ours.headers.values) == {name.lower() for name in theirs}, path
    assert compared > 3000
