"""What an mbox says in its messages, where a Maildir has file names and dates."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from dgm_cli.mime.headers import header_block
from dgm_cli.mime.identity import mail_digest
from dgm_cli.records import SourceFile
from dgm_cli.sources.mbox import opens_with_separator, separator_date, split_mbox

_HEAD = 2048
# Thunderbird keeps "read" in the lowest bit of a hexadecimal number.
_READ = rb"(?im)^(?:status:[ O]*R|x-mozilla-status: *[0-9a-f]{3}[13579bdf])"
_MOZILLA_STATUS = re.compile(rb"(?im)^x-mozilla-status: *([0-9a-f]{4})")
_MOZILLA_MARKS = 0x2 | 0x4  # answered, starred
_X_STATUS_MARK = re.compile(rb"(?m)^(?i:x-status):[ DT]*[AF]")


class MailState(NamedTuple):
    seen: bool
    arrived: float


def mbox_standings(file: SourceFile) -> dict[int, MailState]:
    """By digest."""
    return {
        mail_digest(raw): MailState(
            seen=re.search(_READ, raw[: header_block(raw).end]) is not None,
            arrived=separator_date(raw) or file.modified,
        )
        for raw in _live_messages(file)
    }


def mbox_marked(file: SourceFile) -> set[int]:
    """The digests of the answered and the flagged mail."""
    return {mail_digest(raw) for raw in _live_messages(file) if _is_marked(raw)}


def _is_marked(raw: bytes) -> bool:
    head = raw[: header_block(raw).end]
    if b"-status:" not in head.lower():  # several times quicker than the searches
        return False
    # Thunderbird writes its header first, and leaves in whatever the sender wrote.
    if status := _MOZILLA_STATUS.search(head):
        return bool(int(status[1], 16) & _MOZILLA_MARKS)
    return _X_STATUS_MARK.search(head) is not None


def _live_messages(file: SourceFile) -> Iterator[bytes]:
    """None unless the file is a live mbox: uncompressed, and more than one mail."""
    with suppress(OSError), open(file.path, "rb") as stream:  # the reader names a failure
        if opens_with_separator(stream.read(_HEAD)):
            stream.seek(0)
            messages = (raw for _, raw in split_mbox(stream) if raw is not None)
            opening = list(islice(messages, 2))
            if len(opening) > 1:
                yield from chain(opening, messages)
