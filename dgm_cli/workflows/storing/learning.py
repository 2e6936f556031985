"""Which mail `tokenize` may learn from: the user's decisions, and never our own guesses."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from dgm_cli.mailbox import names
from dgm_cli.mailbox.folders import sorted_from
from dgm_cli.mailbox.history import History
from dgm_cli.mailbox.journal import JOURNAL_NAME, Journal
from dgm_cli.records import SourceFile
from dgm_cli.workflows.storing.standing import Standing, mbox_standings

TRASHED = "trashed"
TOO_YOUNG = "too young"
NOT_YET_SEEN = "not yet seen"
_HANDED_OVER = Standing(seen=True, arrived=-float("inf"))  # a pipe, or a file with no flags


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
        self._mboxes: dict[str, dict[int, Standing]] = {}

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
            guessed = any(judge.lies_where_put(file.path, folder, digest) for judge in judges)
            # A sort may have moved it since it was read, and then it only looks moved back.
            guessed = guessed or not os.path.lexists(file.path)
            corrected = not guessed
        elif filtered_as:
            guessed = not self._contradicts(label, filtered_as)
            corrected = not guessed and not histories
        else:
            guessed = corrected = False
        if guessed and not seen:
            return NOT_YET_SEEN
        return TOO_YOUNG if young and not corrected else None

    def _standing(self, file: SourceFile, digest: int, filtered_as: str | None) -> Standing:
        if file.maildir is not None:
            return Standing(names.SEEN in names.flags(file.path), file.modified)
        if file.size is not None and (filtered_as or file.modified > self._born_by):
            return self._mbox(file).get(digest, _HANDED_OVER)
        return _HANDED_OVER

    def _mbox(self, file: SourceFile) -> dict[int, Standing]:
        if file.path not in self._mboxes:
            self._mboxes[file.path] = mbox_standings(file)
        return self._mboxes[file.path]

    def _contradicts(self, label: str | None, verdict: str) -> bool:
        """Whether only the user can have put mail with this verdict under this label."""
        if label is None:
            return False
        label, verdict = label.lower(), verdict.lower()
        if verdict not in ("spam", "ham", "unsure"):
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
