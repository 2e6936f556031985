"""The features of a mail other than its words: its sender, mailer, route, links and structure.

Nothing here knows any sender, host or phrase. What each feature means is learned from the user's
own mail. Only the headers named here are read, so no verdict or mail-store header is a feature.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from string import ascii_letters, digits

from dgm_cli.mime.authentication import check_results
from dgm_cli.mime.disguises import undisguised
from dgm_cli.mime.headers import Headers
from dgm_cli.mime.message import Message
from dgm_cli.mime.tricks import Trick
from dgm_cli.sources.mail_agreement import agreement

_LONGEST_VALUE = 400  # characters read of one header
_MOST_ITEMS = 40  # relays, links, tags or parts read, so that padding cannot drown the rest

# Having one of these is a feature. Others come in groups: a mailing list would count many times.
_NOTED_HEADERS = ("in-reply-to", "references", "reply-to", "list-unsubscribe")

_ADDRESS = re.compile(r"(?<![\w.+=-])[\w.+=-]++@([\w.-]++)")
_FROM_CLAUSE_END = re.compile(r"\bby\s")
_SENDER_CHECKS = ("spf", "dkim", "dmarc")
_MARKS = b"\"'(),:;<=>[]@/\\"
_MARKS_TO_SPACES = bytes.maketrans(_MARKS, b" " * len(_MARKS))
_TO_PATTERN = bytes.maketrans(
    f"{ascii_letters}{digits} ".encode(), b"a" * len(ascii_letters) + b"9" * len(digits) + b"_"
)
_ALPHANUMERIC = f"{ascii_letters}{digits}".encode()
_ALL_BUT_ADDRESS_MARKS = bytes(byte for byte in range(256) if byte not in b'"<>()@')


def mail_fields(message: Message) -> list[tuple[str, str]]:
    """Pairs of a name and a value; each word of the value becomes the term `name:word`."""
    headers = message.headers
    parts = message.parts[:_MOST_ITEMS]
    relays = headers.values.get("received", [])  # the latest first
    files = [part.filename[-_LONGEST_VALUE:] for part in parts if part.filename]
    hosts = (host for link in message.links for host in (link.host, *link.wrapped))
    sender = message.header_text("from")[:_LONGEST_VALUE]
    fields = (
        ("from", _sender(sender, message.tricks)),
        ("to", _addresses(_value(headers, "to"))),
        ("list", _list_name(_value(headers, "list-id"))),
        ("mailer", _value(headers, "x-mailer") or _value(headers, "user-agent")),
        ("origin", _route(_FROM_CLAUSE_END.split(relays[-1], 1)[:1]) if relays else ""),
        ("received", _route(relays)),
        ("auth", _authentication(headers)),
        ("header", " ".join([name for name in _NOTED_HEADERS if name in headers.values])),
        ("form", _header_shapes(headers)),
        ("link", " ".join(map(_domains, _first_distinct(hosts)))),
        ("html", " ".join(_first_distinct(message.tags))),
        ("type", " ".join({part.media_type: None for part in parts})),
        ("charset", " ".join({part.charset[:40]: None for part in parts})),
        ("encoding", " ".join({part.transfer_encoding[:40]: None for part in parts})),
        ("file", " ".join([f"{name} .{name.rpartition('.')[2]}" for name in files])),
        ("agree", agreement(message, sender)),
        ("trick", _tricks(message)),
    )
    return [field for field in fields if field[1]]


def _value(headers: Headers, name: str) -> str:
    return headers.first(name)[:_LONGEST_VALUE]


def _first_distinct(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))[:_MOST_ITEMS]


def _sender(text: str, tricks: set[Trick]) -> str:
    name = _ADDRESS.sub(" ", text).encode().translate(_MARKS_TO_SPACES).decode()
    return f"{_addresses(text)} {undisguised(name, tricks)}".strip()


def _addresses(text: str) -> str:
    return " ".join([f"{found[0]} {_domains(found[1])}" for found in _ADDRESS.finditer(text)])


def _list_name(value: str) -> str:
    return value.rpartition("<")[2].partition(">")[0]


def _authentication(headers: Headers) -> str:
    if "authentication-results" not in headers.values:
        return ""
    results = (each for each in check_results(headers.values) if each.method in _SENDER_CHECKS)
    return " ".join(_first_distinct(f"{each.method}={each.result}" for each in results))


def _tricks(message: Message) -> str:
    is_wrapped = any(link.wrapped for link in message.links)
    return " ".join(sorted(message.tricks | ({Trick.WRAPPED_LINK} if is_wrapped else set())))


@lru_cache(maxsize=16_384)
def _domains(host: str) -> str:
    """A host and its parent domains, or an IP address's networks, which change less often."""
    labels = host[-_LONGEST_VALUE:].lower().strip(".").split(".")
    if labels[-1].isdigit():
        return f"ip {'.'.join(labels[:2])} {'.'.join(labels[:3])}" if len(labels) == 4 else ""
    return " ".join({".".join(labels[-count:]): None for count in (len(labels), 3, 2, 1)})


def _route(relays: list[str]) -> str:
    """The hosts and the words of the Received fields, without their dates and queue numbers."""
    text = " ".join([relay[:_LONGEST_VALUE].rsplit(";", 1)[0] for relay in relays[:_MOST_ITEMS]])
    words = dict.fromkeys(
        text.encode("ascii", "ignore").translate(_MARKS_TO_SPACES).decode().split()
    )
    hosts = [_domains(word) for word in words if "." in word]
    return " ".join([*hosts, *filter(str.isalpha, words)])


def _header_shapes(headers: Headers) -> str:
    """How the standard fields are written, which shows what program wrote them."""
    date, identifier, sender, recipient = (
        _value(headers, name).encode("latin-1") for name in ("date", "message-id", "from", "to")
    )
    recipients = headers.first("to").count("@") + headers.first("cc").count("@")
    return (
        b"date=%b zone=%b id=%b from=%b to=%b recipients=%d"
        % (
            date[:45].translate(_TO_PATTERN),
            b"".join(date.split()[5:6]),
            identifier.partition(b"@")[0].translate(None, _ALPHANUMERIC)[:10],
            sender.translate(None, _ALL_BUT_ADDRESS_MARKS)[:6],
            recipient.translate(None, _ALL_BUT_ADDRESS_MARKS)[:6],
            1 << recipients.bit_length() >> 1,  # rounded down to a power of two
        )
    ).decode("latin-1")
