"""SpamAssassin's wrapper (`report_safe` 1 and 2): a report, with the original mail attached.

A spammer can write one too, with the spam as the report and an innocent mail inside. What no sender
can do is keep the receiving server from noting, above all else, that the mail came from outside.
"""

import re
from itertools import takewhile
from typing import NamedTuple

from dgm_cli.mime.charsets import TextDecoder
from dgm_cli.mime.filter_tags import is_tagged_copy, without_filter_tags
from dgm_cli.mime.headers import Headers, read_headers, skip_envelope, with_line_feeds
from dgm_cli.mime.limits import Usage
from dgm_cli.mime.multipart import part_spans
from dgm_cli.mime.transfer import decode_transfer
from dgm_cli.mime.values import media_type, parameters

_MARK = b"x-spam-type"
_LONGEST_REPORT = 32 << 10  # bytes
_MOST_RELAYS = 40
_WRAPPER_FIELDS = ("from", "to", "cc", "subject", "date", "message-id", "received", "mime-version")
_OWN_RELAY = r"from localhost by \S++\s++with SpamAssassin \([^()]*+\);[^;()]*+"
_HANDED_ON = r"(?i)\swith\s++(?:lmtp|pop3|imap|local)"
_IP_ADDRESS = r"(?i)(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?![\w.])|(?<=\[)(?:ipv6:)?[\da-f:]++(?=\])"
_PRIVATE_ADDRESS = (
    r"(?i)(?:ipv6:)?(?:127\.|10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|::1\Z|f[cde]..:)"
)
# A score and a rule's name, and the lines that go on with its description.
_RULE_ROW = r"(?m)^ ?-?\d{1,4}(?:\.\d)? [A-Z][A-Z\d_]{3,}+\b.*+(?:\n {20}.*+)*+"
_WORD = r"[^\W_]++"
# The words of the report's default template.
_STOCK_WORDS = (
    "a address administrator an analysis and any as attached be been can clients completely confirm"
    " contact contain content description details detection editor email file for future has have"
    " identified if in incoming is isn it label may message name not of on open or original"
    " particular plain points possible preview pts questions receive required rule running safer"
    " save see similar so software some spam system t text that the this to unsafe view virus was"
    " wish with you your"
)


class Wrapper(NamedTuple):
    original: bytes
    headers: Headers  # to read the original by
    doubtful_report: str  # empty if the user's own system made the wrapper


def open_wrapper(raw: bytes, outer: Headers, usage: Usage) -> Wrapper | None:
    """None unless the mail is built as SpamAssassin builds its wrapper."""
    parts = _report_and_original(raw, outer, usage)
    if not parts:
        return None
    report, original = parts
    inner = read_headers(original, skip_envelope(original, 0, len(original)), len(original), usage)
    relays = [relay[:1000] for relay in outer.values.get("received", [])[:_MOST_RELAYS]]
    later_relays = list(takewhile(lambda relay: not re.fullmatch(_OWN_RELAY, relay), relays))
    has_own_relay = len(later_relays) < len(relays)
    checks = outer.values.get("authentication-results")
    is_local = (
        len(later_relays) < _MOST_RELAYS
        and all(map(_is_within_the_system, later_relays))
        and checks in (None, inner.values.get("authentication-results"))
    )
    subjects = (without_filter_tags(each.first("subject")) for each in (outer, inner))
    if not (
        (has_own_relay or re.search(_RULE_ROW, report))
        and is_tagged_copy("from", outer.first("from"), inner.first("from"))
        and ((has_own_relay and is_local) or is_tagged_copy("subject", *subjects))
    ):
        return None
    if is_local:
        # What was added on delivery, such as Delivered-To or a mail client's flags, still holds.
        added = _fields(outer, content=False).items()
        values = inner.values | {name: own for name, own in added if name not in _WRAPPER_FIELDS}
        return Wrapper(original, inner.with_values(values), "")
    values = _fields(outer, content=False) | _fields(inner, content=True)
    values["subject"] = [inner.first("subject")]
    return Wrapper(original, inner.with_values(values), outer.stray_text + report)


def unexplained_words(report: str, original_text: str) -> str:
    """What a report says that is neither SpamAssassin's usual text nor quoted from the original."""
    known = {*_STOCK_WORDS.split(), *re.findall(_WORD, original_text[:_LONGEST_REPORT].lower())}
    prose = re.sub(r'system "[\w.-]++"', "", re.sub(_RULE_ROW, "", report))
    words = re.findall(_WORD, prose)
    return " ".join(word for word in words if word.lower() not in known and not word.isdigit())


def _report_and_original(raw: bytes, outer: Headers, usage: Usage) -> tuple[str, bytes] | None:
    content_type = outer.first("content-type")
    if media_type(content_type) != "multipart/mixed":
        return None
    if raw.find(_MARK, outer.body, outer.body + _LONGEST_REPORT) < 0:
        return None
    decoder = TextDecoder()
    boundary = parameters(content_type, decoder).get("boundary", "")
    spans = part_spans(raw, boundary, outer.body, len(raw), usage)
    if len(spans) != 2 or spans[1][0] - outer.body > _LONGEST_REPORT:
        return None
    first, second = (read_headers(raw, start, end, usage) for start, end in spans)
    if (
        media_type(first.first("content-type")) != "text/plain"
        or parameters(second.first("content-type"), decoder).get(_MARK.decode()) != "original"
    ):
        return None
    report, original = (
        decode_transfer(raw[part.body : end], part.first("content-transfer-encoding").lower())
        for part, (_, end) in zip((first, second), spans, strict=True)
    )
    return decoder.decode(report, None).replace("\r", ""), with_line_feeds(original)


def _is_within_the_system(relay: str) -> bool:
    """Whether a Received field tells of a step that a stranger's mail cannot enter by."""
    if not relay.lower().startswith("from"):
        return "smtp" not in relay.lower()
    if re.search(_HANDED_ON, relay) and not re.search(r"(?i)\swith\s++\w*smtp", relay):
        return True
    addresses = re.findall(_IP_ADDRESS, relay)
    return bool(addresses) and all(re.match(_PRIVATE_ADDRESS, each) for each in addresses)


def _fields(headers: Headers, *, content: bool) -> dict[str, list[str]]:
    """The Content-* fields, or all the others."""
    fields = headers.values.items()
    return {name: values for name, values in fields if name.startswith("content-") == content}
