"""Whether the parts of a mail agree on the site that it is from, as in `agree:reply-to=no`."""

import re
from collections.abc import Iterator

from dgm_cli.kernels.characters import CharacterClass
from dgm_cli.mime.links import links_in
from dgm_cli.mime.markup import Anchor
from dgm_cli.mime.message import Message
from dgm_cli.mime.sites import named_host, site_of

_LONGEST_VALUE = 400  # characters read of one header
_MOST_ITEMS = 40
_DOMAIN = CharacterClass(r"[\w.-]")
_SIGNING_DOMAIN = re.compile(r"(?:\A|;)\s*+d\s*+=\s*+([\w.-]++)")  # RFC 6376, 3.5


def agreement(message: Message, sender: str) -> str:
    """`sender` is the From field as a person sees it. A part that names no site says nothing."""
    headers = message.headers
    bracket = sender.rfind("<")
    name, address = sender[: max(bracket, 0)], sender[bracket + 1 :]
    own_hosts = _domains_in(address)
    if not own_hosts:
        return ""
    own = site_of(own_hosts[0])
    named = named_host(name)
    # `ann.lee <ann.lee@example.org>` names no site.
    names_site = named and named.lower() + "@" not in address.lower()
    reply_to = headers.first("reply-to")[:_LONGEST_VALUE]
    hosts = [
        ("name", [named] if names_site else []),
        ("reply-to", _domains_in(reply_to[reply_to.rfind("<") + 1 :])),
        ("message-id", _domains_in(headers.first("message-id")[:_LONGEST_VALUE])),
        ("signer", _signers(headers.values.get("dkim-signature", []))),
        ("links", [link.target for link in message.links[:_MOST_ITEMS]]),
    ]
    words = [f"{part}={_answer(own, found)}" for part, found in hosts if found]
    if message.anchors:
        # A newsletter counts clicks on its own site, so that case is told apart.
        sites = _sites_behind_other_names(message.anchors[:_MOST_ITEMS])
        words += sorted({"link-text=sender" if site == own else "link-text=no" for site in sites})
    return " ".join(words)


def _domains_in(text: str) -> list[str]:
    found = []
    sign = text.find("@")
    while sign >= 0:
        end = _DOMAIN.run_end(text, sign + 1)
        if end > sign + 1:
            found.append(text[sign + 1 : end])
        sign = text.find("@", end)
    return found


def _signers(signatures: list[str]) -> list[str]:
    matches = [_SIGNING_DOMAIN.search(signature) for signature in signatures[:_MOST_ITEMS]]
    return [found[1] for found in matches if found]


def _answer(site: str, hosts: list[str]) -> str:
    """Whether any of the hosts is on this site."""
    for host in hosts:
        if site_of(host) == site:
            return "yes"
    return "no"


def _sites_behind_other_names(anchors: list[Anchor]) -> Iterator[str]:
    """Where the links lead whose whole text is an address on another site."""
    for text, attributes in anchors:
        text = text.strip()[:_LONGEST_VALUE]
        if " " in text or not (links := links_in(attributes)):
            continue
        if shown := links_in(text):
            named = shown[0].target
        elif f"/{text}" in attributes and not text.startswith("www."):  # such as `report.pdf`
            continue
        else:
            named = named_host(text)
        if named and site_of(named) != (site := site_of(links[0].target)):
            yield site
