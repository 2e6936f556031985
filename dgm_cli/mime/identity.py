"""What makes two copies of a mail the same mail, wherever each has been kept."""

import hashlib
import re

from dgm_cli.mime.headers import FIELD_NAME, FIELD_VALUE, header_block, with_line_feeds
from dgm_cli.mime.limits import HEADER_BYTES
from dgm_cli.records import digest

# Mail stores, clients and filters write these after the mail was sent.
_ADDED_NAME = (
    "content-length|lines|status|x-(?:bogosity|dgm-status|evolution(?:-source)?|gm-thrid"
    f"|gmail-labels|imap(?:base)?|keywords|label|mozilla-{FIELD_NAME}|offlineimap"
    f"|spam-{FIELD_NAME}|status|tuid|uidl?)"
)
_ADDED_FIELD = re.compile(rf"\n(?=[CLSXclsx])(?i:{_ADDED_NAME})[ \t]*+:{FIELD_VALUE}".encode())
_FIELD = re.compile(rf"\n{FIELD_NAME}[ \t]*+:({FIELD_VALUE})".encode())
_VERDICT = re.compile(r",\s++probability=[01]\.\d++\s*+\Z")
_QUOTED_FROM = re.compile(rb"\n>++From ")
_CHUNK = 1 << 20


def mail_digest(raw: bytes) -> int:
    """Equal for copies that differ in line endings, mbox framing, or headers added on arrival."""
    raw = with_line_feeds(raw)
    start, end, body = header_block(raw)
    if end - start > HEADER_BYTES.most:  # never read, so there is no copy to match
        return digest(raw)
    head = _ADDED_FIELD.sub(b"", b"\n" + raw[start:end].replace(b"\r", b""))
    if b"probability=" in head:
        head = _FIELD.sub(_unless_verdict, head)
    content = hashlib.sha256(_unquoted(head).rstrip(b"\n") + b"\n")

    # In chunks that each open with a line feed, so that a large mail is never copied whole.
    position, stop = body - 1, _end_of_content(raw)
    while body < stop and position < stop:
        cut = raw.find(b"\n", position + _CHUNK, stop)
        cut = stop if cut < 0 else cut
        content.update(_unquoted(raw[position:cut].replace(b"\r", b"")))
        position = cut
    return digest(content.digest())


def verdict_in(value: str) -> str | None:
    """The verdict, if this is a value that `dgm filter` wrote, under whatever header name."""
    ending = _VERDICT.search(value) if "probability=" in value else None
    return value[: ending.start()].strip() if ending else None


def _unless_verdict(field: re.Match[bytes]) -> bytes:
    return field[0] if verdict_in(field[1].decode("latin-1")) is None else b""


def _unquoted(lines: bytes) -> bytes:
    """Drop every level of quoting, as writers of mboxes disagree on how many to add."""
    return _QUOTED_FROM.sub(b"\nFrom ", lines) if b">From " in lines else lines


def _end_of_content(raw: bytes) -> int:
    stop = len(raw)
    while stop:
        start = max(0, stop - 256)
        if kept := len(raw[start:stop].rstrip(b"\r\n")):
            return start + kept
        stop = start
    return 0
