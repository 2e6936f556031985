"""The addresses in a mail's From, To and similar fields (RFC 5322, 3.4)."""

import re
from contextlib import suppress
from functools import lru_cache

from dgm_cli.mime.values import without_comments
from dgm_cli.records import HeaderValues

LONGEST_ADDRESS = 320
_LONGEST_FIELD = 100_000  # characters read
_QUOTED = re.compile(r'"(?:[^"\\]++|\\.)*+"(?!@)', re.DOTALL)
_IN_ANGLE_BRACKETS = re.compile(r"<([^<>]*+)>")
_ADDRESS = re.compile(r"(?<![^\s<>:])[^\s<>@:]++@[^\s<>@:]++")
_RECIPIENT_FIELDS = ("to", "cc", "bcc")
_DELIVERY_FIELDS = ("delivered-to", "x-original-to", "envelope-to")


def addresses_in(value: str) -> list[str]:
    """In lower case. A display name or a comment that looks like an address is not one."""
    return list(_parse(value[:_LONGEST_FIELD]))


@lru_cache(maxsize=128)  # the user's own addresses are in nearly every mail
def _parse(value: str) -> tuple[str, ...]:
    found = []
    for mailbox in _QUOTED.sub(" ", without_comments(value)).replace(";", ",").split(","):
        for candidate in _IN_ANGLE_BRACKETS.findall(mailbox) or [mailbox]:
            found += _ADDRESS.findall(candidate)
    return tuple(
        normal_address(address.encode("latin-1").decode(errors="replace"))
        for address in found
        if len(address) <= LONGEST_ADDRESS
    )


def normal_address(address: str) -> str:
    """In lower case, and with an international domain in ASCII, as mail mostly carries it."""
    mailbox, _, domain = address.lower().rstrip(".").rpartition("@")
    if not domain.isascii():
        with suppress(UnicodeError):
            domain = domain.encode("idna").decode()
    return f"{mailbox}@{domain}"


def senders_of(headers: HeaderValues) -> list[str]:
    """Ordinary mail has exactly one."""
    return [address for value in headers.get("from", ()) for address in addresses_in(value)]


def possible_correspondent(headers: HeaderValues) -> str:
    """The sender's address. Empty if there are several, or if it seems to be the user's own."""
    sender, *others = dict.fromkeys(senders_of(headers) or [""])
    # Most mail is spared the parsing of its recipients.
    values = (
        value for name in _RECIPIENT_FIELDS + _DELIVERY_FIELDS for value in headers.get(name, ())
    )
    is_mentioned = any(sender in value.lower() for value in values)
    is_own = is_mentioned and sender in recipients_of(headers) + delivered_to(headers)
    return "" if others or is_own else sender


def recipients_of(headers: HeaderValues) -> list[str]:
    values = (value for name in _RECIPIENT_FIELDS for value in headers.get(name, ()))
    return [address for value in values for address in addresses_in(value)]


def delivered_to(headers: HeaderValues) -> list[str]:
    """The addresses at which the last server took the mail, which are the user's own."""
    topmost = (headers[name][0] for name in _DELIVERY_FIELDS if name in headers)
    return [address for value in topmost for address in addresses_in(value)]
