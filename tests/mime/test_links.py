"""Where links lead, and whether the parts of a mail agree on its site."""

from base64 import urlsafe_b64encode
from urllib.parse import quote

import pytest

from tests.mime.reading import Terms, mail

REAL = "https://my-prize.example.org/go?a=1"
ESCAPED = quote(REAL, safe="")
SAFE_LINK = f"https://safe.example.com/?url={ESCAPED}&data=05%7C02"
WRAPPED = [
    SAFE_LINK,
    f"https://gate.example.com/v1/url?u={ESCAPED}&k=x",
    "https://gate.example.com/v2/url?u=https-3A__my-2Dprize.example.org_go-3Fa-3D1&d=x",
    f"https://gate.example.com/v3/__{REAL}__;!!x$",
    "https://gate.example.com/v3/__https:/my-prize.example.org__;!!x$",
    f"https://gate.example.com/v3/__{SAFE_LINK.replace('%', '*')}__;JSUl!!x$",
    f"https://search.example.com/url?sa=D&q={REAL}",
    f"https://click.example.com/L0/https:{ESCAPED[8:]}/1/x",
    f"https://click.example.com/ck?u=a1{urlsafe_b64encode(REAL.encode()).decode()}&b=1",
    "https://click.example.com/r?url=my-prize.example.org",
    f"https://outer.example.com/?target={quote(SAFE_LINK, safe='')}",
]


@pytest.mark.parametrize("url", WRAPPED)
def test_a_wrapped_link_gives_both_hosts(dgm, url):
    page = f'<a href="{url.replace("&", "&amp;")}">here</a>'
    for raw in mail(f"See {url} now"), mail(page, "text/html"):
        terms = Terms(dgm, raw)
        hosts = {host for host in terms["link"] if host.endswith(".example.org")}
        assert hosts == {"my-prize.example.org"}
        assert url.split("/")[2] in terms["link"]
        assert terms["trick"] == ["wrapped-link"]


def test_links_side_by_side_are_not_wrapped(dgm):
    terms = Terms(dgm, mail("http://a.example/http-guide?url=b.html,http://b.example/"))
    assert terms["link"] == ["a.example", "example", "b.example", "example"]
    assert terms["trick"] == []


SENDER = "From: Shop <news@mail.shop.co.uk>\n"


@pytest.mark.parametrize(
    ("head", "page", "expected"),
    [
        (SENDER, "", ""),
        ('From: "help@bank.example" <x@evil.example>\n', "", "name=no"),
        ("From: =?utf-8?q?Bank.com_Support?= <x@evil.example>\n", "", "name=no"),
        ("From: Shop.com <x@mail.shop.com>\n", "", "name=yes"),
        ("From: ann.lee <ann.lee@example.org>\n", "", ""),
        ("From: J.R. Lee Jr. <lee@example.org>\n", "", ""),
        (SENDER + "Reply-To: help@shop.co.uk\n", "", "reply-to=yes"),
        (SENDER + 'Reply-To: "a@shop.co.uk" <a@other.co.uk>\n', "", "reply-to=no"),
        (SENDER + "Message-ID: <1@host.example>\n", "", "message-id=no"),
        (SENDER + "DKIM-Signature: v=1; bd=shop.co.uk;\n d=bulk.example\n", "", "signer=no"),
        (SENDER + "DKIM-Signature: d=a.example\nDKIM-Signature: d=Shop.co.uk\n", "", "signer=yes"),
        (SENDER, "<a href='http://www.shop.co.uk/a'>shop.co.uk</a>", "links=yes"),
        (SENDER, "<a href='http://a.example/b.pdf'>b.pdf</a>", "links=no"),
        (SENDER, f"<a href='{SAFE_LINK}'>{REAL}</a>", "links=no"),
        (SENDER, "<a href='http://a.example'><b>bank</b>.example</a>", "links=no link-text=no"),
        (SENDER, "<a href='http://192.0.2.1'>https://bank.example/</a>", "links=no link-text=no"),
        (SENDER, "<a href='http://go.shop.co.uk'>maker.example</a>", "links=yes link-text=sender"),
    ],
)
def test_agreement(dgm, head, page, expected):
    assert Terms(dgm, mail(page, "text/html", head))["agree"] == expected.split()
