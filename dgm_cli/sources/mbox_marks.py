"""What the program that keeps an mbox has written into it, to say that a message is not there.

Anywhere but in an mbox, these headers are the sender's and mean nothing.
"""

import re

from dgm_cli.mime.headers import header_block

# Each pattern is for a header block in lower case.
_MOZILLA_STATUS = re.compile(rb"\nx-mozilla-status:[ \t]*+([0-9a-f]{4})\s")
_MOZILLA_STATUS_2 = re.compile(rb"\nx-mozilla-status2:[ \t]*+([0-9a-f]{8})\s")
_EVOLUTION_FLAGS = re.compile(rb"\nx-evolution:[ \t]*+[0-9a-f]{8}-([0-9a-f]{4})\b")
_X_STATUS = re.compile(rb"\nx-status:([ \tadft]*+)(?=[\r\n])")  # Dovecot, UW IMAP and Alpine
_X_IMAP = re.compile(rb"\nx-imap:[ \t]*+\d++[ \t]++\d")
_MAILER_DAEMON = re.compile(rb"mailer[-_]daemon")

_MOZILLA_EXPUNGED = 0x0008
_MOZILLA_DELETED_ON_SERVER = 0x0020_0000
_EVOLUTION_DELETED = 0x0002


def is_deleted(message: bytes) -> bool:
    """Whether the user has deleted or moved it, so that it only waits to be compacted away."""
    head = _lower_case_head(message)
    # Thunderbird writes its headers first, and leaves in whatever the sender wrote.
    if _MOZILLA_STATUS.search(head):
        return _has_flag(head, _MOZILLA_STATUS, _MOZILLA_EXPUNGED) or _has_flag(
            head, _MOZILLA_STATUS_2, _MOZILLA_DELETED_ON_SERVER
        )
    if _EVOLUTION_FLAGS.search(head):
        return _has_flag(head, _EVOLUTION_FLAGS, _EVOLUTION_DELETED)
    statuses = _X_STATUS.findall(head)  # the others write theirs last
    return bool(statuses) and b"d" in statuses[-1]


def is_bookkeeping(first_message: bytes) -> bool:
    """Whether an IMAP server keeps the folder's counters in it. It was never delivered."""
    head = _lower_case_head(first_message)
    return bool(_X_IMAP.search(head) and _MAILER_DAEMON.search(head) and b"\nreceived:" not in head)


def _lower_case_head(message: bytes) -> bytes:
    return message[: header_block(message).end].lower()


def _has_flag(head: bytes, header: re.Pattern[bytes], flag: int) -> bool:
    found = header.search(head)
    return found is not None and bool(int(found[1], 16) & flag)
