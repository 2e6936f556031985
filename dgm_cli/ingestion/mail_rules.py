"""Which mail `tokenize` may learn from, and what shows that its label is right.

A filter that learned from its own verdicts would reinforce its mistakes. So mail that is still
where `sort` or `filter` put it is learned only once the user has seen it, whereas mail that the
user has moved is a correction, and is learned at once. The verdict comes from a Maildir's journal,
or else from the header that `filter` wrote.
"""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import NamedTuple

from dgm_cli.ingestion.corrections import LabelEvidence
from dgm_cli.labels import SPAM
from dgm_cli.maildir import names
from dgm_cli.maildir.folders import sorted_from
from dgm_cli.maildir.history import History
from dgm_cli.maildir.journal import JOURNAL_NAME, Journal, State
from dgm_cli.maildir.roles import is_junk_name
from dgm_cli.mime.headers import header_block
from dgm_cli.mime.identity import mail_digest
from dgm_cli.records import SourceFile
from dgm_cli.sources.emlx import emlx_state
from dgm_cli.sources.mbox import opens_with_separator, separator_date, split_mbox
from dgm_cli.sources.mbox_marks import is_deleted
from dgm_cli.store.identity import DocumentKey

TRASHED = "trashed"
TOO_YOUNG = "too young"
NOT_YET_SEEN = "not yet seen"
_SPAM_VERDICTS = ("spam", "ham", "unsure")

_HEAD = 2048  # bytes
# Thunderbird keeps "read" in the lowest bit of a hexadecimal number.
_READ = rb"(?im)^(?:status:[ O]*R|x-mozilla-status: *[0-9a-f]{3}[13579bdf])"
_MOZILLA_STATUS = re.compile(rb"(?im)^x-mozilla-status: *([0-9a-f]{4})")
_MOZILLA_MARKS = 0x2 | 0x4  # answered, starred
_GMAIL_LABELS = re.compile(rb"From .*\nX-GM-THRID:.*\nX-Gmail-Labels:(.*(?:\n[ \t].*)*)")
_X_STATUS_MARK = re.compile(rb"(?m)^(?i:x-status):[ DT]*[AF]")


class MailState(NamedTuple):
    """From a Maildir file's name and date, or from the headers of a message in an mbox."""

    seen: bool
    arrived: float


_SEEN_LONG_AGO = MailState(seen=True, arrived=-float("inf"))  # for a pipe, or a file with no flags


class _Mbox(NamedTuple):
    states: dict[int, MailState]  # by digest
    marked: set[int]  # the digests of the answered and the flagged mail


class MailRules:
    """The `skip_` methods give the reason to skip a file or a mail, or None to learn from it.

    `min_age` is in seconds. `labels` are those the run gives its sources: once one of them is
    `spam`, the others are known to be good mail, whatever they are called. With `confirmed`, the
    user has chosen each mail's label, so it counts as a correction.
    """

    def __init__(
        self,
        min_age: float | None = None,
        labels: Iterable[str | None] = (),
        confirmed: bool = False,
    ) -> None:
        self._is_confirmed = confirmed
        self._cutoff = time.time() - min_age if min_age else float("inf")
        self._has_spam_label = any(label and label.lower() == "spam" for label in labels)
        self._folders: dict[str, tuple[Path, list[History]]] = {}
        self._histories: dict[tuple[Path, int, int], History] = {}
        self._mboxes: dict[str, _Mbox] = {}

    def skip_file(self, file: SourceFile) -> str | None:
        """Decide by name and date. A young Maildir file or mbox may hold a correction."""
        if file.maildir is not None:
            return TRASHED if names.TRASHED in names.flags(file.path) else None
        if file.size is None or file.modified <= self._cutoff or self._mbox(file).states:
            return None
        return TOO_YOUNG

    def skip_mail(
        self, file: SourceFile, digest: int, label: str | None, filtered_as: str | None
    ) -> str | None:
        """Decide on a mail whose file has passed `skip_file`."""
        seen, arrived = self._state(file, digest, filtered_as)
        is_young = arrived > self._cutoff
        if seen and not is_young:
            return None
        folder, histories = self._histories_of(file.maildir)
        # The journal comes first, since a sender can forge a header.
        if journals := [history for history in histories if history.of(digest)]:
            is_our_verdict = _is_where_sorted(journals, file, folder, digest)
            is_correction = not is_our_verdict
        elif filtered_as:
            is_our_verdict = not self._contradicts(label, filtered_as)
            is_correction = not is_our_verdict and not histories
        else:
            is_our_verdict = is_correction = False
        if is_our_verdict and not seen:
            return NOT_YET_SEEN
        return TOO_YOUNG if is_young and not is_correction else None

    def evidence(self, mail: DocumentKey, label: str) -> list[LabelEvidence]:
        """What the user has done to show that this label is right."""
        if self._is_confirmed:
            return [LabelEvidence.CORRECTED]
        file = mail.origin
        if file.maildir is not None:
            marked = not names.MARKED.isdisjoint(names.flags(file.path))
        elif file.size is not None and mail.id != file.path:  # one of the messages of an mbox
            marked = mail.digest in self._mbox(file).marked
        elif file.path.endswith(".emlx") and (state := emlx_state(file.path)):
            marked = state.answered or state.flagged
        else:
            return []  # no mail client keeps its marks here, so the sender wrote any that it has
        # A mark says that a mail matters, which is no reason to believe that it is spam.
        marked = marked and not _is_junk(label, file.maildir or file.path)
        found = [LabelEvidence.MARKED if marked else LabelEvidence.UNMARKED]
        return [*found, moved] if (moved := self._evidence_of_move(mail, label)) else found

    def was_called_spam(self, mail: DocumentKey) -> bool:
        """Whether dgm kept this mail, now under a good label, from the inbox."""
        file, digest = mail.origin, mail.digest
        _, histories = self._histories_of(file.maildir)
        if histories:
            entries = (entry for history in histories for entry in history.of(digest))
            return any(entry.folder and entry.is_doubted for entry in entries)
        if mail.filtered_as != SPAM:
            return False
        # Where `filter` does not run, a sender can forge its header. So the user must have looked
        # at the mail and left it there, or have handed it over singly, as imapsieve does.
        if file.size is None:
            return mail.id == file.path
        is_in_mailbox = file.maildir is not None or digest in self._mbox(file).states
        return is_in_mailbox and self._state(file, digest, SPAM).seen

    def _evidence_of_move(self, mail: DocumentKey, label: str) -> LabelEvidence | None:
        """Whether the mail is where its verdict put it, or the user has overruled that."""
        file, digest = mail.origin, mail.digest
        folder, histories = self._histories_of(file.maildir)
        if journals := [history for history in histories if history.of(digest)]:
            if _is_where_sorted(journals, file, folder, digest):
                return LabelEvidence.SORTED
            # Filing good mail in an archive is a move too, but it overrules nothing.
            overruled = any(
                self._overrules(label, entry.verdict)
                or (entry.state is State.RESCUED and not _is_junk(label, str(folder)))
                or (entry.state is State.MOVED and entry.verdict == "unsure")
                for history in journals
                for entry in history.of(digest)
            )
        elif mail.filtered_as and not histories:
            overruled = self._overrules(label, mail.filtered_as) and (
                file.maildir is not None or digest in self._mbox(file).states
            )
        else:
            overruled = False
        return LabelEvidence.CORRECTED if overruled else None

    def _overrules(self, label: str, verdict: str) -> bool:
        """A topic model's verdict says nothing for or against the labels `ham` and `spam`."""
        comparable = verdict.lower() in _SPAM_VERDICTS or label.lower() not in _SPAM_VERDICTS
        return comparable and self._contradicts(label, verdict)

    def _state(self, file: SourceFile, digest: int, filtered_as: str | None) -> MailState:
        if file.maildir is not None:
            return MailState(names.SEEN in names.flags(file.path), file.modified)
        if file.size is not None and (filtered_as or file.modified > self._cutoff):
            return self._mbox(file).states.get(digest, _SEEN_LONG_AGO)
        return _SEEN_LONG_AGO

    def _mbox(self, file: SourceFile) -> _Mbox:
        if file.path not in self._mboxes:
            self._mboxes[file.path] = _read_mbox(file, file.modified > self._cutoff)
        return self._mboxes[file.path]

    def _contradicts(self, label: str | None, verdict: str) -> bool:
        """Whether only the user can have put mail with this verdict under this label."""
        if label is None:
            return False
        label, verdict = label.lower(), verdict.lower()
        if verdict not in _SPAM_VERDICTS:
            return label != verdict
        if label == "spam":
            return verdict != "spam"
        return verdict == "spam" and (label == "ham" or self._has_spam_label)

    def _histories_of(self, maildir: str | None) -> tuple[Path, list[History]]:
        """The folder's real path, and the journals of the sorts that may have put mail in it.

        They are read after the folder was listed, so they hold the moves of a `sort` running now.
        """
        if not maildir:
            return Path(), []
        if maildir not in self._folders:
            folder = Path(os.path.realpath(maildir))
            histories = map(self._history, [folder, *sorted_from(folder)])
            self._folders[maildir] = folder, [history for history in histories if history]
        return self._folders[maildir]

    def _history(self, maildir: Path) -> History | None:
        try:
            status = os.stat(maildir / JOURNAL_NAME)
        except OSError:
            return None
        version = maildir, status.st_size, status.st_mtime_ns
        if version not in self._histories:
            self._histories[version] = History(Journal(maildir))
        return self._histories[version]


def _is_where_sorted(journals: list[History], file: SourceFile, folder: Path, digest: int) -> bool:
    if any(history.is_where_sorted(file.path, folder, digest) for history in journals):
        return True
    # A sort may have moved it since it was read, and then it only looks moved back.
    return not os.path.lexists(file.path)


@lru_cache(maxsize=64)
def _is_junk(label: str, folder: str) -> bool:
    return is_junk_name(label) or is_junk_name(os.path.basename(os.path.abspath(folder)))


def _read_mbox(file: SourceFile, is_young: bool) -> _Mbox:
    """Digests are slow, so states are kept only where needed: in a young or filtered mbox."""
    mbox, needs_states = _Mbox({}, set()), is_young
    for raw in filterfalse(is_deleted, _mbox_messages(file)):
        head = raw[: header_block(raw).end]
        # From the first verdict header on, since a later copy of that mail may lack the header.
        needs_states = needs_states or b"probability=" in head
        if needs_states:
            seen = re.search(_READ, head) is not None
            mbox.states[mail_digest(raw)] = MailState(seen, separator_date(raw) or file.modified)
        if _is_marked(head):
            mbox.marked.add(mail_digest(raw))
    return mbox


def _is_marked(head: bytes) -> bool:
    if labels := _GMAIL_LABELS.match(head):
        return b"Starred" in b"".join(labels[1].split()).split(b",")
    if b"-status:" not in head.lower():  # several times quicker than the searches
        return False
    # Thunderbird writes its header first, and leaves in whatever the sender wrote.
    if status := _MOZILLA_STATUS.search(head):
        return bool(int(status[1], 16) & _MOZILLA_MARKS)
    return _X_STATUS_MARK.search(head) is not None


def _mbox_messages(file: SourceFile) -> Iterator[bytes]:
    """Nothing unless a mail client could be using the file: uncompressed, with several mails."""
    with suppress(OSError), open(file.path, "rb") as stream:  # the reader reports a failure
        if opens_with_separator(stream.read(_HEAD)):
            stream.seek(0)
            messages = (raw for _, raw in split_mbox(stream) if raw is not None)
            opening = list(islice(messages, 2))
            if len(opening) > 1:
                yield from chain(opening, messages)
