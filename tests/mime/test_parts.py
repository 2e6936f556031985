"""Comments, charsets, attached pages and invitations."""

import base64

import pytest

from tests.mime.reading import HEAD, Terms, mail, multipart

PAGE = "<p>Sign in</p><form action='https://login.example/'>"
INVITATION = """BEGIN:VCALENDAR
PRODID:-//Maker//Planner//EN
BEGIN:VEVENT
DTSTART;TZID=Europe/Paris:20260304T100000
ORGANIZER;CN="Billing: Desk":mailto:desk@example.org
summary;LANGUAGE=en:Your rene
\twal
DESCRIPTION;ALTREP="cid:part":Call\\Nus\\, or see c\\\\new
LOCATION:<a href="https://pay.example/">online</a>
BEGIN:VALARM
DESCRIPTION:Reminder
END:VALARM
END:VEVENT
END:VCALENDAR"""


def attached(content, media_type, name):
    return (
        f"Content-Type: {media_type}\nContent-Disposition: attachment; filename={name}\n"
        f"Content-Transfer-Encoding: base64\n\n{base64.encodebytes(content.encode()).decode()}"
    )


@pytest.mark.parametrize(
    "raw",
    [
        "Content-Type: (a (nested) one) text/html (b); charset=utf-8 (c)\n\n<b>secret</b>",
        "Content-Transfer-Encoding: (not quoted) base64\n\nc2VjcmV0",
        "Content-Transfer-Encoding: 7bit (was base64)\n\nsecret",
        "Content-Type: multipart/mixed (boundary=x); boundary=b (c)\n\nno\n--b\n\nsecret\n--b--",
        'Content-Type: multipart/mixed; boundary="b (c)"\n\nno\n--b (c)\n\nsecret\n--b (c)--',
        "Content-Type: multipart/mixed; boundary=b(c)\n\nno\n--b(c)\n\nsecret\n--b(c)--",
        multipart("\nsecret", "Content-Disposition: (a) attachment\n\nfile", head=""),
    ],
)
def test_comments_in_content_fields(dgm, raw):
    assert Terms(dgm, HEAD + raw).text == "secret"


def test_only_the_receiving_servers_results_count(dgm):
    fields = (
        "mx.example; spf=fail (dkim=pass)",
        'mx.example; DKIM = fail reason="a; dmarc=pass"',
        "forged.example; dmarc=pass",
        "mx.example; spf=pass",
    )
    head = HEAD + "".join(f"Authentication-Results: {field}\n" for field in fields)
    assert Terms(dgm, mail("", head=head))["auth"] == ["spf=fail", "dkim=fail"]


# ㈱ is in NEC's row 13 and 髙 in row 92, among IBM's kanji. 会議 is in JIS X 0208 itself.
@pytest.mark.parametrize(
    ("label", "data"),
    [
        ("iso-2022-jp", b"\x1b$B-j2q5D\x1b(B \x1b$B|b\x1b(B"),
        ("us-ascii", b"\x1b$B-j2q5D\x1b(B \x1b$B|b\x1b(B"),
        ("euc-jp", b"\xad\xea\xb2\xf1\xb5\xc4 \xfc\xe2"),
        ("shift_jis", b"\x87\x8a\x89\xef\x8b\x63 \xfb\xfc"),
    ],
)
def test_windows_characters_in_japanese_mail(dgm, label, data):
    subject = f"Subject: =?{label}?b?{base64.b64encode(data).decode()}?=\n"
    head = f"{HEAD}{subject}Content-Type: text/plain; charset={label}\n\n"
    terms = Terms(dgm, head.encode() + data)
    assert (terms.text, terms["subject"]) == ("( 株 ) 会議 髙", ["株", "会議", "髙"])


@pytest.mark.parametrize(("label", "body"), [("windows-1251", "привет"), ("big5", "會議")])
def test_a_header_keeps_its_own_charset(dgm, label, body):
    head = f"{HEAD}Subject: =?iso-8859-1?q?Die_Tasten_=E4=F6=FC=E9?=\n"
    named = "Content-Type: image/png; name*=utf-8''%C3%A9.png\n\n"
    raw = multipart(f"Content-Type: text/plain; charset={label}\n\n{body}", named, head=head)
    terms = Terms(dgm, raw.encode(label))
    assert (terms["subject"], terms["file"]) == (["die", "tasten", "äöüé"], ["é.png", ".png"])


@pytest.mark.parametrize(
    ("media_type", "name"),
    [("text/html", "a"), ("application/octet-stream", "a.HTM"), ("text/plain", "a.shtml")],
)
def test_an_attached_page_is_read(dgm, media_type, name):
    terms = Terms(dgm, multipart("\nsee", attached(PAGE, media_type, name)))
    assert (terms.text, terms["trick"]) == ("see sign in", ["attached-html"])
    assert "login.example" in terms["link"]


def test_attached_pages_never_take_a_mail_past_a_limit(dgm):
    page = "Content-Type: text/html; name=a.html\n\nopening" + "<b>" * 400_000 + "end"
    assert Terms(dgm, multipart("\nsee", *[page] * 6)).text == "see opening"


@pytest.mark.parametrize(
    "part",
    [
        f"Content-Type: text/calendar; method=REQUEST\n\n{INVITATION}",
        attached(INVITATION.replace("\n", "\r\n"), "application/octet-stream", "invite.ics"),
    ],
    ids=["inline", "attached"],
)
def test_an_invitation_gives_what_a_person_sees(dgm, part):
    terms = Terms(dgm, multipart(part))
    assert (
        terms.text == "billing desk your renewal call us , or see c \\\\ new online"
    )  # TSV doubles it
    assert "pay.example" in terms["link"]


def test_a_fold_in_an_invitation_may_cut_a_character(dgm):
    raw = mail("BEGIN:VCALENDAR\nSUMMARY:café", "text/calendar").encode()
    assert Terms(dgm, raw.replace(b"\xc3", b"\xc3\n ")).text == "café"


def test_text_that_only_claims_to_be_an_invitation_is_read(dgm):
    assert Terms(dgm, mail("cheap pills", "text/calendar")).text == "cheap pills"
