"""The site that a host belongs to, and the site that a text claims to be."""

import re
from contextlib import suppress
from functools import lru_cache

# Below these, a country's registry sells third-level names. The Public Suffix List knows more, but
# takes 60 ms to load, and a wrong guess only makes two sites look like one.
_SECOND_LEVELS = ("ac", "co", "com", "edu", "go", "gob", "gov", "ne", "net", "or", "org")
_LONGEST_HOST = 253
_NAMED_HOST = re.compile(r"(?<![\w.-])(?:[\w-]{2,}+\.)++(?:[a-z]{2,24}+|COM|NET|ORG)(?![\w@-])")


def site_of(host: str) -> str:
    """`example.co.uk` for `www.example.co.uk`. An IP address is its own site."""
    return _site_of(host[-_LONGEST_HOST:])  # cut first, since the cache keeps its keys


@lru_cache(maxsize=16_384)
def _site_of(host: str) -> str:
    host = host.lower().strip(".")
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    labels = host.split(".")
    if labels[-1].isdigit():
        return host
    is_third_level = len(labels) > 2 and len(labels[-1]) == 2 and labels[-2] in _SECOND_LEVELS
    return ".".join(labels[-3 if is_third_level else -2 :])


def named_host(text: str) -> str:
    """The first thing in a text that reads as a host name; empty if nothing does."""
    found = _NAMED_HOST.search(text) if "." in text else None
    return found[0] if found else ""
