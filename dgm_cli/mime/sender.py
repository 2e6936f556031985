"""A mail's sender, written for people."""

import re

from dgm_cli.mime.addresses import senders_of
from dgm_cli.records import Document

_LONGEST_NAME = 1_000
_WORD = re.compile(r"[^\s<>]++")


def sender_with_address(mail: Document) -> str:
    """`Name <address>`, or the address alone.

    Once decoded, a name can look like an address or hide one in a comment. So the address is
    taken from the raw field, and always comes last.
    """
    addresses = dict.fromkeys(senders_of(mail.headers or {}))
    words = _WORD.findall(mail.sender[:_LONGEST_NAME])
    name = " ".join([word for word in words if word.lower().rstrip(",") not in addresses])
    name = name[1:-1] if name[:1] + name[-1:] in ('""', "()") else name
    return f"{name} <{', '.join(addresses)}>" if name else ", ".join(addresses)
