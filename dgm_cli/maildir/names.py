"""What a Maildir file's name says: `UNIQUE[,FIELD=VALUE...][:2,FLAGS]`."""

import os
import re
import time

SEEN = "S"
TRASHED = "T"
MARKED = frozenset("FR")  # flagged, answered
DECIDED = frozenset("FRT")  # flagged, answered, trashed: the user has dealt with it

# Where a file system forbids `:`, clients write `;` or `!`.
_UNIQUE_END = re.compile(r"[,:;!]")
_INFO = re.compile(r"([:;!]2,)([A-Za-z]*)")
_SIZE_FIELD = re.compile(r",[SW]=\d+")
_SYNC_FIELD = re.compile(r",U=\d")


def unique_part(path: str) -> str:
    """What stays of a name while clients change the flags and synchronisers add their fields."""
    return _UNIQUE_END.split(_name(path), 1)[0]


def flags(path: str) -> str:
    """Upper-case letters are standard flags; lower-case ones index the folder's keywords."""
    info = _INFO.search(_name(path))
    return info[2] if info else ""


def is_synchronised(path: str) -> bool:
    """Whether mbsync or offlineimap keeps the file in step with a server."""
    return _SYNC_FIELD.search(_name(path)) is not None


def fresh_unique_part() -> str:
    seconds, microseconds = divmod(time.time_ns() // 1000, 1_000_000)
    return f"{seconds}.M{microseconds}P{os.getpid()}R{os.urandom(8).hex()}.dgm"


def renamed(path: str, unique: str, keywords: str) -> str:
    """A name for the file in another folder, with the lower-case flags `keywords`.

    Sizes stay, since Dovecot trusts them. Other fields go: a UID belongs to the old folder.
    """
    name = _name(path)
    sizes = "".join(_SIZE_FIELD.findall(name))
    info = _INFO.search(name)
    if not info and not keywords:
        return unique + sizes
    letters = sorted({*filter(str.isupper, flags(name)), *keywords})
    return unique + sizes + (info[1] if info else ":2,") + "".join(letters)


def _name(path: str) -> str:
    return path.rpartition("/")[2]
