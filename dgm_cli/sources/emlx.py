"""Apple Mail's file for one message: a byte count, the mail, and a property list about it."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from dgm_cli.compression import DamagedError, read_plain
from dgm_cli.mime.limits import MAX_MESSAGE_BYTES

_COUNT = re.compile(rb"(?:\xef\xbb\xbf)?( {0,9}\d{1,10} {0,20})(?:\r\n?|\n)")
_COUNT_WIDTH = 10  # Mail pads it with spaces
_PLIST = re.compile(rb"\s{0,9}<(?:\?xml|!DOCTYPE plist|plist)")
_LARGEST_PLIST = 1 << 20
_READ, _DELETED, _ANSWERED, _FLAGGED = 1 << 0, 1 << 1, 1 << 2, 1 << 4
_YEAR_3000 = 32_503_680_000


class EmlxState(NamedTuple):
    """What Apple Mail knows of a message."""

    read: bool = False
    answered: bool = False
    flagged: bool = False
    deleted: bool = False
    received: float | None = None  # seconds since the epoch


def emlx_mail_start(head: bytes) -> int:
    """Where the mail starts if this opens an emlx file, else 0. Text may open with a number too."""
    count = _COUNT.match(head)
    if count and (len(count[1]) >= _COUNT_WIDTH or b"<plist" in head):
        return count.end()
    return 0


def split_emlx(content: bytes) -> tuple[bytes, EmlxState]:
    """The mail and its state. A file that is cut short gives as much of the mail as it has."""
    count = _COUNT.match(content)
    if not count:
        return content, EmlxState()
    start = count.end()
    end = start + int(count[1])
    if end != len(content) and not _PLIST.match(content, end):
        # The count is wrong, as when a copy was given other line ends.
        end = content.rfind(b"<?xml", start)
        if end < 0 or content.find(b"<plist", end) < 0:
            end = len(content)
    return content[start:end], _state(_properties(content[end : end + _LARGEST_PLIST].strip()))


def emlx_state(path: str) -> EmlxState | None:
    """None if the file cannot be read, or is no emlx file."""
    with suppress(OSError, DamagedError):
        if _COUNT.match(read_plain(path, 64)):
            return split_emlx(read_plain(path, MAX_MESSAGE_BYTES))[1]
    return None


def _properties(plist: bytes) -> dict[str, Any]:
    """Empty if the list is damaged, which is no reason to lose the mail."""
    import plistlib
    from xml.parsers.expat import ExpatError

    try:
        properties = plistlib.loads(plist, fmt=plistlib.FMT_XML)
    except (ExpatError, ValueError, LookupError, AttributeError):
        return {}
    return properties if isinstance(properties, dict) else {}


def _state(properties: dict[str, Any]) -> EmlxState:
    flags, date = properties.get("flags"), properties.get("date-received")
    flags = flags if isinstance(flags, int) else 0
    return EmlxState(
        read=bool(flags & _READ),
        answered=bool(flags & _ANSWERED),
        flagged=bool(flags & _FLAGGED),
        deleted=bool(flags & _DELETED),
        received=float(date) if isinstance(date, int | float) and 0 < date < _YEAR_3000 else None,
    )
