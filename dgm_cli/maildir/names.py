"""Maildir file names, `UNIQUE[,FIELD=VALUE...][:2,FLAGS]`, and what their flags mean."""

import os
import re
import time
from pathlib import Path
from string import ascii_lowercase

SEEN = "S"
TRASHED = "T"
MARKED = frozenset("FR")  # flagged, answered
HANDLED = frozenset("FRT")  # flagged, answered, trashed: the user has dealt with it

# Where a file system forbids `:`, clients write `;` or `!`.
_UNIQUE_END = re.compile(r"[,:;!]")
_INFO = re.compile(r"([:;!]2,)([A-Za-z]*)")
_SIZE_FIELD = re.compile(r",[SW]=\d+")
_SYNC_FIELD = re.compile(r",U=\d")


def unique_part(path: str) -> str:
    """The part of a name that survives when clients change flags and synchronisers add fields."""
    return _UNIQUE_END.split(_name(path), 1)[0]


def flags(path: str) -> str:
    """Upper-case letters are standard flags; lower-case ones index the folder's keywords."""
    info = _INFO.search(_name(path))
    return info[2] if info else ""


def is_trashed(path: str) -> bool:
    return TRASHED in flags(path)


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


class Keywords(dict[Path, dict[str, bytes]]):
    """Each folder's IMAP keywords by flag, read on first use.

    Dovecot writes a keyword as a lower-case flag, which indexes a list that each folder has.
    """

    def __missing__(self, folder: Path) -> dict[str, bytes]:
        try:
            content = (folder / "dovecot-keywords").read_bytes()
        except OSError:
            content = b""
        self[folder] = {
            ascii_lowercase[int(index)]: keyword.lower()
            for index, keyword in re.findall(rb"(?m)^(\d\d?) (\S+)", content)
            if int(index) < len(ascii_lowercase)
        }
        return self[folder]

    def translate(self, flags: str, source: Path, target: Path) -> tuple[str, str]:
        """The letters that `target` has for the keywords among `flags`, and the flags it lacks.

        The list is never added to: only Dovecot may write it, under a lock of its own.
        """
        kept = lost = ""
        for flag in filter(str.islower, flags):
            letters = {keyword: letter for letter, keyword in self[target].items()}
            if letter := letters.get(self[source].get(flag, b"")):
                kept += letter
            else:
                lost += flag
        return kept, lost
