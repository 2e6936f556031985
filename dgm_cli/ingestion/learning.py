"""Which mail `tokenize` may learn from: the user's decisions, and never our own guesses."""

import os
import re
import time
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from dgm_cli.ingestion.mail_state import MailState, mbox_marked, mbox_standings
from dgm_cli.maildir import names
from dgm_cli.maildir.folders import sorted_from
from dgm_cli.maildir.history import History
from dgm_cli.maildir.journal import JOURNAL_NAME, Journal, State
from dgm_cli.records import SourceFile
from dgm_cli.store.identity import DocumentKey
from dgm_cli.store.vouches import Evidence

TRASHED = "trashed"
TOO_YOUNG = "too young"
NOT_YET_SEEN = "not yet seen"
_HANDED_OVER = MailState(seen=True, arrived=-float("inf"))  # a pipe, or a file with no flags
_SPAM_VERDICTS = ("spam", "ham", "unsure")
_JUNK_NAME = re.compile(r"(?i)(?:.*[. ])?(?:junk|spam|垃圾[邮郵]件)(?: ?e?-?mail)?(?:\.mbox)?")


class LearningRules:
    """Gives the reason to skip a file or a mail, or None to learn from it.

    `min_age` is in seconds. `labels` are those the run gives its sources: once one of them is
    `spam`, the others are known to be good mail, whatever they are called.
    """

    def __init__(self, min_age: float | None = None, labels: Iterable[str | None] = ()) -> None:
        self._born_by = time.time() - min_age if min_age else float("inf")
        self._has_spam_label = any(label and label.lower() == "spam" for label in labels)
        self._folders: dict[str, tuple[Path, list[History]]] = {}
        self._histories: dict[tuple[Path, int, int], History] = {}
        self._mboxes: dict[str, dict[int, MailState]] = {}
        self._marked: dict[str, set[int]] = {}

    def skip_file(self, file: SourceFile) -> str | None:
        """Judge by name and date. Young mail in a folder passes, as it may be a correction."""
        if file.maildir is not None:
            return TRASHED if names.TRASHED in names.flags(file.path) else None
        if file.size is None or file.modified <= self._born_by or self._mbox(file):
            return None
        return TOO_YOUNG

    def skip_mail(
        self, file: SourceFile, digest: int, label: str | None, filtered_as: str | None
    ) -> str | None:
        """Judge a mail whose file has passed `skip_file`."""
        seen, arrived = self._standing(file, digest, filtered_as)
        young = arrived > self._born_by
        if seen and not young:
            return None
        folder, histories = self._histories_of(file.maildir) if file.maildir else (Path(), [])
        judges = [history for history in histories if history.of(digest)]
        if judges:  # a sender can forge a header, but not the journal
            guessed = _is_our_guess(judges, file, folder, digest)
            corrected = not guessed
        elif filtered_as:
            guessed = not self._contradicts(label, filtered_as)
            corrected = not guessed and not histories
        else:
            guessed = corrected = False
        if guessed and not seen:
            return NOT_YET_SEEN
        return TOO_YOUNG if young and not corrected else None

    def evidence(self, mail: DocumentKey, label: str) -> list[Evidence]:
        """What the user has done to show that this label is right."""
        file = mail.origin
        if file.maildir is not None:
            marked = not names.MARKED.isdisjoint(names.flags(file.path))
        elif file.size is not None and mail.id != file.path:  # one of the messages of an mbox
            if file.path not in self._marked:
                self._marked[file.path] = mbox_marked(file)
            marked = mail.digest in self._marked[file.path]
        else:
            return []  # no mail client keeps its marks here, so the sender wrote any that it has
        # A mark says that a mail matters, which is no reason to believe that it is spam.
        marked = marked and not _is_junk(label, file.maildir or file.path)
        found = [Evidence.MARKED if marked else Evidence.UNMARKED]
        return [*found, placed] if (placed := self._who_placed(mail, label)) else found

    def _who_placed(self, mail: DocumentKey, label: str) -> Evidence | None:
        file, digest = mail.origin, mail.digest
        folder, histories = self._histories_of(file.maildir) if file.maildir else (Path(), [])
        if judges := [history for history in histories if history.of(digest)]:
            if _is_our_guess(judges, file, folder, digest):
                return Evidence.SORTED
            # Filing good mail in an archive is a move too, but it overrules nothing.
            overruled = any(
                self._overrules(label, entry.verdict)
                or (entry.state is State.RESCUED and not _is_junk(label, str(folder)))
                or (entry.state is State.MOVED and entry.verdict == "unsure")
                for judge in judges
                for entry in judge.of(digest)
            )
        elif mail.filtered_as and not histories:
            overruled = self._overrules(label, mail.filtered_as) and (
                file.maildir is not None or digest in self._mbox(file)
            )
        else:
            overruled = False
        return Evidence.CORRECTED if overruled else None

    def _overrules(self, label: str, verdict: str) -> bool:
        """A topic differs from `ham` and from `spam` without anyone having moved the mail."""
        comparable = verdict.lower() in _SPAM_VERDICTS or label.lower() not in _SPAM_VERDICTS
        return comparable and self._contradicts(label, verdict)

    def _standing(self, file: SourceFile, digest: int, filtered_as: str | None) -> MailState:
        if file.maildir is not None:
            return MailState(names.SEEN in names.flags(file.path), file.modified)
        if file.size is not None and (filtered_as or file.modified > self._born_by):
            return self._mbox(file).get(digest, _HANDED_OVER)
        return _HANDED_OVER

    def _mbox(self, file: SourceFile) -> dict[int, MailState]:
        if file.path not in self._mboxes:
            self._mboxes[file.path] = mbox_standings(file)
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

    def _histories_of(self, maildir: str) -> tuple[Path, list[History]]:
        """Asked after the folder was listed, so a `sort` running now has journalled its moves."""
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


def _is_our_guess(judges: list[History], file: SourceFile, folder: Path, digest: int) -> bool:
    if any(judge.lies_where_put(file.path, folder, digest) for judge in judges):
        return True
    # A sort may have moved it since it was read, and then it only looks moved back.
    return not os.path.lexists(file.path)


@lru_cache(maxsize=64)
def _is_junk(label: str, folder: str) -> bool:
    return any(map(_JUNK_NAME.fullmatch, (label, os.path.basename(os.path.abspath(folder)))))
