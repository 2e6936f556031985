"""Whether the parts of a mail agree on the site that it is from, as in `agree:reply-to=no`."""

import re
from collections.abc import Iterator

from dgm_cli.mime.links import links_in
from dgm_cli.mime.markup import Anchor
from dgm_cli.mime.message import Message
from dgm_cli.mime.sites import named_host, site_of

_LONGEST_VALUE = 400  # characters read of one header
_MOST_ITEMS = 40
_DOMAIN = re.compile(r"@([\w.-]++)")
_SIGNING_DOMAIN = re.compile(r"(?:\A|;)\s*+d\s*+=\s*+([\w.-]++)")  # RFC 6376, 3.5


def agreement(message: Message, sender: str) -> str:
    """`sender` is the From field as a person sees it. A part that names no site says nothing."""
    headers = message.headers
    name, _, address = sender.rpartition("<")
    own_hosts = _DOMAIN.findall(address)
    if not own_hosts:
        return ""
    own = site_of(own_hosts[0])
    named = named_host(name)
    signatures = headers.values.get("dkim-signature", [])[:_MOST_ITEMS]
    hosts = {
        # `ann.lee <ann.lee@example.org>` names no site.
        "name": [named] if named and named.lower() + "@" not in address.lower() else [],
        "reply-to": _DOMAIN.findall(headers.first("reply-to")[:_LONGEST_VALUE].rpartition("<")[2]),
        "message-id": _DOMAIN.findall(headers.first("message-id")[:_LONGEST_VALUE]),
        "signer": [found[1] for found in map(_SIGNING_DOMAIN.search, signatures) if found],
        "links": [link.target for link in message.links[:_MOST_ITEMS]],
    }
    words = [
        f"{part}={'yes' if own in map(site_of, found) else 'no'}"
        for part, found in hosts.items()
        if found
    ]
    if message.anchors:
        # A newsletter counts clicks on its own site, so that case is told apart.
        sites = _sites_behind_other_names(message.anchors[:_MOST_ITEMS])
        words += sorted({"link-text=sender" if site == own else "link-text=no" for site in sites})
    return " ".join(words)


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
