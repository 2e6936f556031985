"""What a person sees of a calendar invitation (RFC 5545)."""

import re
from collections.abc import Iterator

_SHOWN = ("SUMMARY", "DESCRIPTION", "LOCATION", "COMMENT", "CONTACT", "URL", "X-ALT-DESC")
_UNSEEN_COMPONENTS = ("VALARM", "VTIMEZONE")
_PROPERTY = r'(?m)^([\w-]++)((?:[^":\n]++|"[^"\n]*+")*+):(.*)'
_COMMON_NAME = r'(?i);CN=(?:"([^"]*+)"|([^;]*+))'
_HTML_TAG = r"(?i)</(?:a|b|p|div|span|html)>|<br ?/?>"


def is_calendar(data: bytes) -> bool:
    return b"BEGIN:VCALENDAR" in data[:200].upper()


def unfolded(data: bytes) -> bytes:
    """Done before decoding, since a fold may cut a character in two."""
    for fold in (b"\r\n ", b"\r\n\t", b"\n ", b"\n\t"):
        data = data.replace(fold, b"\0")
    return data.replace(b"\0", b"")


def shown_values(calendar: str) -> Iterator[tuple[str, bool]]:
    """Each text of an unfolded calendar, and whether it is HTML."""
    is_unseen = False
    for found in re.finditer(_PROPERTY, calendar):
        name, options, value = found[1].upper(), found[2], found[3]
        if name in ("BEGIN", "END"):
            if value.strip().upper() in _UNSEEN_COMPONENTS:
                is_unseen = name == "BEGIN"
        elif is_unseen:
            continue
        elif name in _SHOWN or (name == "ATTACH" and value.startswith("http")):
            text = _unescaped(value)
            yield text, "text/html" in options.lower() or bool(re.search(_HTML_TAG, text))
        elif name == "ORGANIZER" and (organizer := re.search(_COMMON_NAME, options)):
            yield organizer[1] or organizer[2] or "", False


def _unescaped(value: str) -> str:
    value = value.replace("\\\\", "\0")  # so that the second backslash escapes nothing
    for escape, character in (("\\n", "\n"), ("\\N", "\n"), ("\\,", ","), ("\\;", ";")):
        value = value.replace(escape, character)
    return value.replace("\0", "\\")
