"""What a folder is taken for, going by its name and by the user's options."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dgm_cli.ingestion.options import AccountOptions
from dgm_cli.labels import HAM, SPAM, label_key
from dgm_cli.maildir.roles import Role, name_key, readable_name, role_of

INBOX = "INBOX"
_PROVIDER = re.compile(r"\[.*\]")  # as in `[Gmail]/All Mail`
# The ending of `Trash-1` and of `sent-mail-jan-2019`.
_SERIAL = re.compile(r"(?<=\D)[ _-](?:[a-z]{3}-)?\d[\d-]*\Z")
# Names that speak of spam without being the junk folder's: `Not spam`, and `Old spam`.
_NOT_JUNK = re.compile(r"(?:learn|is)?ham|(?:no[nt]?|kein)(?:spam|junk)|falsepositives?")
_MAYBE_JUNK = re.compile(
    r"(?i:spam(?:bucket|trap)?|junk|unsure|quarantine|phishing|virus)(?![^\W\d_])"
)
# A mail with several of Gmail's labels takes the first of these roles that it has.
_PRECEDENCE = (Role.JUNK, Role.TRASH, Role.DRAFTS, Role.SENT)
_LEAVE_THE_INBOX = (Role.JUNK, Role.TRASH, Role.DRAFTS)
_GMAILS_OWN = ("Spam", "Trash", "Drafts", "Chat")


class Use(NamedTuple):
    """What is done with the mail of a folder."""

    label: str | None  # None if it is not learned
    role: Role | None = None
    reason: str = ""

    @property
    def is_read(self) -> bool:
        return self.label is not None or self.role is Role.SENT


SENT = Use(None, Role.SENT, "not learned; its recipients are your correspondents")
_NAMED = "--junk-folder"
SKIPPED = Use(None, reason="--skip-folder")
_UNCLEAR = Use(None, reason="may hold spam; if it does, give --junk-folder")


@dataclass(frozen=True)
class FolderName:
    parts: tuple[str, ...]
    separator: str = "/"
    above_account: int = 0  # how many parts lead down to the account, where there are several
    is_gmail_label: bool = False

    def __str__(self) -> str:
        return self.separator.join(self.parts)

    @cached_property
    def top(self) -> int:
        """The part that tells the role. Some servers keep every folder in `INBOX` or `[Gmail]`."""
        top = self.above_account
        while top + 1 < len(self.parts) and (
            role_of(self.parts[top]) is Role.INBOX or _PROVIDER.fullmatch(self.parts[top])
        ):
            top += 1
        return top

    @cached_property
    def role(self) -> Role | None:
        """A folder has the role of the one that it lies in. `Archive/Sent` is sent mail too."""
        role = role_of(_SERIAL.sub("", self.parts[self.top]))
        if role is Role.VIEW and not (self.is_gmail_label or self.top > self.above_account):
            role = None  # the user's own folder called `Important`
        return Role.SENT if role is None and role_of(self.parts[-1]) is Role.SENT else role

    def is_called(self, name: str, *, or_inside: bool = False) -> bool:
        """`.Lists.Python` and `lists/python` are one name, and `[Gmail]/` may be left off."""
        wanted = _words(name.removesuffix(".mbox"))
        spellings = (_words("/".join(self.parts[start:])) for start in range(self.top + 1))
        return bool(wanted) and any(
            (words[: len(wanted)] if or_inside else words) == wanted for words in spellings
        )


def use_of(folder: FolderName, options: AccountOptions) -> Use:
    role, last = folder.role, folder.parts[-1]
    if any(map(folder.is_called, options.junk_folders)):
        return _as_junk(folder, options, _NAMED)
    if any(folder.is_called(name, or_inside=True) for name in options.skip_folders):
        return SKIPPED
    if any(folder.is_called(name, or_inside=True) for name in options.junk_folders):
        return _as_junk(folder, options, _NAMED)
    if role is Role.SENT:
        return SENT
    if role in (Role.TRASH, Role.DRAFTS) or (role is Role.VIEW and options.by_folder):
        return Use(None, role, role)
    if _NOT_JUNK.fullmatch(name_key(last)):
        role = None
    elif role is Role.JUNK:
        return _as_junk(folder, options)
    elif role_of(last) is Role.JUNK or _MAYBE_JUNK.search(folder.parts[folder.top]):
        return _UNCLEAR
    if not options.by_folder:
        return Use(HAM, role)
    return Use(INBOX if role is Role.INBOX else str(folder), role)


def _as_junk(folder: FolderName, options: AccountOptions, reason: str = "") -> Use:
    return Use(str(folder) if options.by_folder else SPAM, Role.JUNK, reason)


def gmail_name(label: str) -> FolderName:
    return FolderName(tuple(label.split("/")), is_gmail_label=True)


def use_of_gmail_labels(labels: Sequence[str], options: AccountOptions) -> tuple[str, Use]:
    """The label that decides about a mail, and its use. Archived mail counts with the inbox."""
    uses = {label: use_of(gmail_name(label), options) for label in labels}
    if any(use.role is Role.INBOX for use in uses.values()):
        # Gmail's own Spam and Trash take a mail out of the inbox, so `Bulk` is the user's label.
        for label, use in uses.items():
            if use.role in _LEAVE_THE_INBOX and label not in _GMAILS_OWN and use.reason != _NAMED:
                uses[label] = Use(label if options.by_folder else HAM)
    for role in _PRECEDENCE:
        for label, use in uses.items():
            if use.role is role:
                return label, use
    for label, use in uses.items():
        if use.role is None and not use.is_read:
            return label, use
    topics = [label for label, use in uses.items() if use.role is None]
    if len(topics) > 1 and options.by_folder:
        return "several labels", Use(None, reason="a document takes one")
    if topics:
        return topics[0], uses[topics[0]]
    return INBOX, Use(INBOX if options.by_folder else HAM, Role.INBOX)


def _words(name: str) -> list[str]:
    return [label_key(word) for word in re.split("[./]", readable_name(name)) if word]
