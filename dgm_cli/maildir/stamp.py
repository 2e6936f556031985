"""Splicing a verdict header into a message, leaving every other byte as it is."""

import binascii
import re

from dgm_cli.errors import UsageError
from dgm_cli.kernels.fields import FIELD_NAME
from dgm_cli.mime.headers import field_spans, header_block, line_ending

_STANDARD_NAME = (
    r"(?i)from|to|b?cc|sender|subject|date|received|return-path|references|message-id|comments"
    r"|keywords|status|mime-version|(in-)?reply-to|delivered-to|(content|resent|list|dkim)-.*"
)
_CHARACTERS_PER_WORD = 11  # four bytes each still fit the 75 columns of an encoded word


def check_header_name(name: str) -> None:
    """Fields of this name get removed, so it must not be one that mail needs."""
    if not re.fullmatch(FIELD_NAME, name):
        raise UsageError(f"{name!r} cannot name a header. Use letters and dashes, as in X-Verdict.")
    if re.fullmatch(_STANDARD_NAME, name):
        raise UsageError(f"the verdict would replace each mail's {name}. Try X-Verdict instead.")


def stamped(raw: bytes, name: str, verdict: str, probability: float) -> list[bytes | memoryview]:
    """The pieces of the message with this verdict as its last header, and no other of the name."""
    block = header_block(raw)
    pieces, position = [], 0
    for field in field_spans(raw, block):
        if field.name == name.lower():
            pieces.append(raw[position : field.start])
            position = field.end
    head = b"".join([*pieces, raw[position : block.end]])
    ending = line_ending(raw)
    line = f"{name}: {_header_safe(verdict)}, probability={probability:.4f}".encode() + ending
    place = _last_opening(head, block.start, ending)
    if place is None:
        return [head, ending, line]
    return [head[:place], line, head[place:], memoryview(raw)[block.end :]]


def _last_opening(head: bytes, start: int, ending: bytes) -> int | None:
    """The last offset where a field can go in. If the mail breaks off in one, that is before it."""
    text = head.replace(b"\r", b"\n") if ending == b"\r" else head
    place = len(text)
    while place >= start:
        opens_line = place == 0 or text[place - 1] == ord("\n") or text[:place] == b"\xef\xbb\xbf"
        if opens_line and not text.startswith((b" ", b"\t"), place):
            return place
        if place == start:
            break
        place = max(start, text.rfind(b"\n", 0, place - 1) + 1)
    return None


def _header_safe(verdict: str) -> str:
    """A label may hold anything, so all but plain ASCII becomes encoded words (RFC 2047)."""
    if verdict.isascii() and verdict.isprintable() and "=?" not in verdict:
        return verdict
    chunks = (
        verdict[start : start + _CHARACTERS_PER_WORD].encode(errors="replace")
        for start in range(0, len(verdict), _CHARACTERS_PER_WORD)
    )
    return " ".join(
        f"=?utf-8?b?{binascii.b2a_base64(chunk, newline=False).decode()}?=" for chunk in chunks
    )
