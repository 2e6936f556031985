"""The hosts that a mail names, and the route that its Received fields tell of."""

import re
from functools import lru_cache

from dgm_cli.kernels.characters import CharacterClass

_LONGEST_VALUE = 400  # characters read of one field or host
_MOST_RELAYS = 40  # so that padding cannot drown the rest
_FROM_CLAUSE_END = re.compile(r"by(?<!\wby)\s")
MARKS = "\"'(),:;<=>[]@/\\"  # they part the words of a field, as spaces do
_IN_WORD = CharacterClass(rf"[^\s{re.escape(MARKS)}]")
_BEFORE_DOT = CharacterClass(rf"[^\s{re.escape(MARKS)}.]")
_LETTER = CharacterClass("[A-Za-z]")


def domains(host: str) -> str:
    """A host and its parent domains, or an IP address's networks, which change less often."""
    return _domains(host[-_LONGEST_VALUE:])  # cut first, since the cache keeps its keys


@lru_cache(maxsize=16_384)
def _domains(host: str) -> str:
    labels = host.lower().strip(".").split(".")
    if labels[-1].isdigit():
        return f"ip {'.'.join(labels[:2])} {'.'.join(labels[:3])}" if len(labels) == 4 else ""
    return " ".join({".".join(labels[-count:]): None for count in (len(labels), 3, 2, 1)})


def origin(relays: list[str]) -> str:
    """Where the earliest relay, which stands last, had the mail from."""
    if not relays:
        return ""
    clause_end = _FROM_CLAUSE_END.search(relays[-1])
    return route([relays[-1][: clause_end.start()] if clause_end else relays[-1]])


def route(relays: list[str]) -> str:
    """The hosts and the words of the Received fields, without their dates and queue numbers."""
    hosts: dict[str, None] = {}
    words: dict[str, None] = {}
    for relay in relays[:_MOST_RELAYS]:
        text = _before_date(relay)
        start = _IN_WORD.run_start(text, 0)
        while start < len(text):
            letters_end = _LETTER.run_end(text, start)
            dot = _BEFORE_DOT.run_end(text, letters_end)
            end = _IN_WORD.run_end(text, dot)
            if dot < end:
                hosts[text[start:end]] = None
            elif letters_end == end:
                words[text[start:end]] = None
            start = _IN_WORD.run_start(text, end)
    return " ".join([*map(_domains, hosts), *words])


def _before_date(relay: str) -> str:
    """And without what is not ASCII."""
    semicolon = relay.rfind(";", 0, _LONGEST_VALUE)
    text = relay[: semicolon if semicolon >= 0 else _LONGEST_VALUE]
    return text if text.isascii() else text.encode("ascii", "ignore").decode()
