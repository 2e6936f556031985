"""Where the parts of a multipart lie (RFC 2046, 5.1)."""

import re

from dgm_cli.mime.limits import NESTED_BYTES, PARTS, Usage

_DELIMITER_END = re.compile(rb"(--)?[ \t\r]*+(?:\n|\Z)")


def part_spans(
    raw: bytes, boundary: str, start: int, stop: int, usage: Usage
) -> list[tuple[int, int]]:
    """The spans between the lines that hold nothing but the delimiter."""
    delimiter = b"\n--" + boundary.rstrip().encode("latin-1")
    spans: list[tuple[int, int]] = []
    opened = None
    usage.add(NESTED_BYTES, stop - start)
    at = raw.find(delimiter, max(start - 1, 0), stop) if boundary else -1
    while at >= 0:
        after = at + len(delimiter)
        if ending := _DELIMITER_END.match(raw, after, stop):
            if opened is not None:
                spans.append((opened, max(opened, at - (raw[at - 1] == ord("\r")))))
            if ending[1]:
                return spans
            opened = ending.end()
        usage.add(PARTS, 1)  # a line that only starts like the delimiter costs too
        at = raw.find(delimiter, after, stop)
    if opened is not None:
        spans.append((opened, stop))
    return spans
