"""Each kind of fault that mail has, and the limits of the reader."""

import base64
import tracemalloc
from pathlib import Path

import pytest
import webencodings
from hypothesis import given, settings
from hypothesis import strategies as st

from dgm_cli.mime.charsets import TextDecoder, codec_for
from dgm_cli.mime.headers import field_spans, header_block, line_ending
from dgm_cli.mime.limits import MAX_DEPTH, MAX_MESSAGE_BYTES
from dgm_cli.mime.markup import read_html
from dgm_cli.mime.message import read_message
from dgm_cli.mime.values import decode_header, parameters
from dgm_cli.records import Document, Source, SourceFile, Unreadable
from dgm_cli.sources.mail import read_mail

ORIGIN = SourceFile("mail", Source("mail"), None, 1, 0.0, 1)
CASES = [path.read_bytes() for path in sorted(Path(__file__).parents[1].glob("data/mail*/*.eml"))]
HTML = b"Content-Type: text/html\n\n"
MULTIPART = b"Content-Type: multipart/mixed; boundary=b\n\n"


def decode_text(data, codec):
    return TextDecoder().decode(data, codec)


def read(raw):
    return read_mail(raw, "mail", ORIGIN, None)


@pytest.mark.parametrize("label", ["", "iso-8859-1", "utf-8", "punycode"])
@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("您好，我们公司有发票可以优惠代开。", "gbk"),
        ("账户验证", "gbk"),
        ("您好，這是我們的會議通知，請準時出席。", "big5"),
        ("こんにちは、会議は明日の朝です。", "shift_jis"),
        ("こんにちは、会議は明日の朝です。", "euc_jp"),
        ("こんにちは", "iso2022_jp"),
        ("안녕하세요, 회의는 내일 아침에 있습니다.", "euc_kr"),
        ("Здравствуйте, встреча состоится завтра утром.", "cp1251"),
        ("Здравствуйте, встреча состоится завтра утром.", "koi8_r"),
        ("Voilà: l’été à Nîmes, Größe, päivää", "cp1252"),
        ("季度 café", "utf-8"),
        ("季度 café", "utf-16"),
    ],
)
def test_a_missing_or_wrong_charset_falls_back(text, codec, label):
    assert decode_text(text.encode(codec), codec_for(label)) == text


def test_the_label_decides_where_the_bytes_cannot():
    assert decode_text("模式".encode("gbk"), codec_for("GB_2312-80")) == "模式"  # also valid UTF-8
    assert decode_text("季度预算".encode(), codec_for("gb2312")) == "季度预算"
    assert decode_text("季度预算报告".encode()[:-1], codec_for("UTF8")) == "季度预算报\ufffd"
    assert decode_text("żółć".encode("iso8859-2"), codec_for("latin2")) == "żółć"
    assert decode_text(b"plain", codec_for("utf-16")) == "plain"


@given(st.binary() | st.text("\x1b$(B)CNJI~{}+-\x0e\x0fa").map(str.encode))
def test_no_codec_raises(data):
    for codec in set(map(codec_for, [*webencodings.LABELS, "utf-7"])):
        assert isinstance(decode_text(data, codec), str)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("=?ISO-8859-1?Q?a?= b", "a b"),
        ("=?ISO-8859-1?Q?a?=\r\n  =?ISO-8859-2?Q?_b?=", "a b"),
        ("=?US-ASCII*EN?Q?caf=C3=A9?=", "café"),
        ("re:=?utf-8?q?two words?=!", "re:two words!"),
        ("=?utf-8?b?Y3V0IG9mZg", "cut off"),
        ("2+2=? who knows?", "2+2=? who knows?"),
    ],
)
def test_encoded_words(value, text):
    assert decode_header(value) == text


def test_parameters():
    found = parameters(
        "a/b; NAME*1*=%B6%C8; name*0*=gbk'zh'%BC%BE; name*2=\"%41.pdf\"; name=old;"
        ' boundary="x;\\"y" charset = utf-8',
        TextDecoder(),
    )
    assert decode_header(found.pop("name")) == "季度%41.pdf"
    assert found == {"boundary": 'x;"y', "charset": "utf-8"}


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("a<![ endif ]>b<?xml x?>c<!-->d<!-- > -->e", "abcde"),
        ("1 < 2 <3 &amp; &lt;b&gt;", "1 < 2 <3 & <b>"),
        ('<a title=\'>\' alt=">">a</a> <i title="open>b', "a b"),
        ("<TITLE>t</TITLE><STYLE a>p{}</Style >a\nb<P>c<td>d<scripted>e", "a b\nc de"),
        ("a<script>never closed", "a"),
        ("vi<b style='display: none'>x<b>y</b>z</b>sible<p hidden>w</p>", "visible"),
        ("<div style='display:none'>never closed", "never closed"),
        ("<p style='overflow:hidden' class='not hidden'>shown</p>", "shown"),
        ("&#" + "0" * 5000 + "65; &#" + "9" * 5000 + ";", "A \ufffd"),
    ],
    ids=range(9),
)
def test_html_gives_what_a_person_sees(markup, text):
    assert read_html(markup).text == text


def test_links_name_the_host_that_they_go_to():
    message = read_message(
        HTML
        + b'<html xmlns="http://w3.org/x"><a href="http://bank.com@evil.test:81/">http://b.org.'
        b"</a><IMG src=//cdn.test/a//b.png><a href='https://&#101;x.test'>"
    )
    assert [link.host for link in message.links] == ["evil.test", "cdn.test", "ex.test", "b.org"]
    assert message.tags == ["html", "a", "img"]


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (b"", ""),
        (b"no headers\nat all", "no headers\nat all"),
        (b"Subject: a\r\nno blank line\r\n\r\nmore", "no blank line\n\nmore"),
        (b"Subject: a\r\r\n\r\r\nconverted twice", "converted twice"),
        (b"Content-Type: multipart/mixed;\nboundary=b\n\nskip\n--b\nbare\n--b--\nskip", "bare"),
        (b"Content-Type: text\n\nno subtype", "no subtype"),
        (b"Content-Transfer-Encoding: base64\n\nnot base64 at all", "\nnot base64 at all"),
        (b"Content-Transfer-Encoding: Quoted-Printable\n\na= \r\nb == =e9=zz=", "ab == é=zz"),
        (b"Content-Type: text/plain; format=flowed\n\n> a \n> b \nc\n-- \nd", "> a b \nc\n-- \nd"),
        (b"Content-Type: text/plain; charset=utf-7\n\na+2AA-b", "ab"),
        (MULTIPART + b"--b\nContent-Disposition: attachment\n\nfile\n--b \n\nbody", "body"),
        (b"Content-Type: multipart/digest; boundary=b\n\n--b\n\nSubject: a\n\nb\n--b--", "a\nb"),
        (
            b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
            + base64.encodebytes(b"Subject: a\n\nb"),
            "a\nb",
        ),
    ],
)
def test_broken_structure(raw, text):
    assert read(raw).text == text


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_spans_cover_the_fields(ending):
    fields = [b"A: 1" + ending + b" folded" + ending, b"b : 2" + ending]
    raw = b"From a Tue Mar  3 10:00:00 2020\n" + b"".join(fields) + ending + b"C: body" + ending
    block = header_block(raw)
    spans = [(span.name, raw[span.start : span.end]) for span in field_spans(raw, block)]
    assert spans == [("a", fields[0]), ("b", fields[1])]
    assert raw[block.end : block.body] == line_ending(raw) == ending


SPLINTERS = st.binary(max_size=4) | st.sampled_from(
    [b"\n", b"\r", b"\n\n", b"\n--b1\n", b"=?", b"?=", b"<", b'"', b";", b"*0*=", b"&#", b"\xff"]
)


@settings(max_examples=300)
@given(
    st.sampled_from(CASES), st.lists(st.tuples(st.integers(0, 600), st.integers(0, 9), SPLINTERS))
)
def test_any_bytes_give_a_document(raw, edits):
    for place, removed, inserted in edits:
        raw = raw[:place] + inserted + raw[place + removed :]
    document = read(raw)
    assert isinstance(document, Document)
    assert (document.full_text + repr(document.fields)).encode()  # no lone surrogate


# Each would take hours if the reader went back over what it had read.
@pytest.mark.parametrize(
    ("opening", "repeated"),
    [
        *((HTML, piece) for piece in (b"<div>", b"<a ", b"<a b='", b"<!--", b"<title>", b"&#1")),
        (HTML + b"<i hidden>" * 50_000, b"</i>"),
        (HTML + b"<i hidden></i><table>" + b"<b>" * 50_000, b"</u></html>"),
        *(
            (HTML + b"<style>", piece)
            for piece in (b"{", b"a{color:red}", b"/*", b"<style ", b"a ")
        ),
        *((HTML, piece) for piece in (b"<a>.", b"<p style='color:#fff'>")),
        *((b"\n", piece.encode()) for piece in ("\u0430a", "ғ", "a\u0336", "\u0336", "\u200b")),
        (b"\nhttp://a/", b"?u=https%3A%2F%2Fa"),
        (b"Content-Type: text/calendar\n\nBEGIN:VCALENDAR\nSUMMARY", b';a="'),
        (b"Content-Type: a/b", b"("),
        *((b"Subject: [spam", piece) for piece in (b" ", b"] [spam", b"{1")),
        (b"", b"X-Note: a\n"),
        (b"To: a\n", b"stray;=\n"),
        (b"\n", b"a" * 100),
        (b"\n", b"://a"),
        (b"", b"\r"),
        (b"Subject: ", b"=?a?q?b"),
        (b"From: ", b"=?a?b?YQ?= "),
        (b"Content-Type: a/b", b"; a*1"),
        (b"Content-Type: a/b; a", b"   "),
        (b"Content-Transfer-Encoding: base64\n\n", b"YQ="),
        (b"Content-Transfer-Encoding: quoted-printable\n\n=", b"   "),
        (MULTIPART, b"--b\n\na\n"),
    ],
    ids=lambda piece: repr(piece[-12:]),
)
def test_a_hundred_thousand_of_anything(opening, repeated):
    assert isinstance(read(opening + repeated * 100_000), Document)


def test_limits():
    forward = b"Content-Type: message/rfc822\n\n"
    assert read(forward * MAX_DEPTH + b"\ncore").text == "core"
    too_deep = read(forward * (MAX_DEPTH + 1) + b"\ncore")
    too_large = read(bytes(MAX_MESSAGE_BYTES + 1))
    assert isinstance(too_deep, Unreadable)
    assert "100 levels" in too_deep.reason
    assert "256 MiB" in too_large.reason


@pytest.mark.parametrize("kind", [b"application/pdf", b"text/csv"])
def test_an_attachment_is_never_copied(kind):
    raw = MULTIPART + b"--b\n\nhello\n--b\nContent-Type: %b; name=big\n\n" % kind
    raw += (b"A" * 76 + b"\r\n") * 400_000
    tracemalloc.start()
    document = read(raw)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert document.text == "hello"
    assert peak < len(raw) / 5
