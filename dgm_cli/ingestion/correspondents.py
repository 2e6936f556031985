"""Learning who the user's correspondents are: from sent mail, rescues and junked mail."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from dgm_cli.ingestion.accounts.account import Account
from dgm_cli.ingestion.corrections import LabelEvidence
from dgm_cli.ingestion.mail_rules import MailRules
from dgm_cli.labels import SPAM
from dgm_cli.maildir.roles import Role, is_junk_name
from dgm_cli.mime.addresses import delivered_to, possible_correspondent, recipients_of, senders_of
from dgm_cli.mime.authentication import failed_authentication
from dgm_cli.mime.values import parse_date
from dgm_cli.records import Document, SourceFile, Unreadable
from dgm_cli.sources.listing import Listed
from dgm_cli.store.identity import DocumentKey, sender_digest, source_digest
from dgm_cli.store.senders import Senders, change_senders, read_senders

_TIME_TO_JUNK = 7 * 86_400  # seconds; the user may first answer a mail, to ask for no more


class SentMail(NamedTuple):
    senders: list[str]
    recipients: list[str]
    date: float

    @staticmethod
    def of(mail: Document) -> "SentMail":
        headers, now = mail.headers or {}, time.time()
        # The header comes first, since copying a file may give it today's date.
        date = parse_date(headers.get("date", [""])[0]) or mail.date or now
        return SentMail(senders_of(headers), recipients_of(headers), min(date, now))


class ReceivedMail(NamedTuple):
    sender: str  # the `possible_correspondent`
    failed_authentication: bool
    delivered_to: list[str]

    @staticmethod
    def of(mail: Document) -> "ReceivedMail":
        headers = mail.headers or {}
        sender = possible_correspondent(headers)
        return ReceivedMail(sender, failed_authentication(headers), delivered_to(headers))

    @property
    def believed_sender(self) -> int:
        """For the store's `senders` column."""
        return sender_digest(self.sender) if self.sender and not self.failed_authentication else 0


class Correspondents:
    """Collects what a run finds, and then changes the store's senders."""

    def __init__(self, store: Path, rules: MailRules, account: Account) -> None:
        self._store, self._rules = store, rules
        self._sent_folders, self._views = account.paths_of(Role.SENT), account.paths_of(Role.VIEW)
        self._stored = read_senders(store) if self._sent_folders else Senders()
        self._written_to: dict[str, float] = {}  # when last
        self._own: set[str] = set()
        self._rescued: list[tuple[str, int]] = []
        self._junked: list[tuple[str, int, float]] = []
        self._sent_files: dict[str, set[str]] = defaultdict(set)  # as in `Senders`

    def without_known_sent_files(self, files: Iterable[Listed]) -> Iterator[Listed]:
        """The store does not hold sent mail, so the senders' file lists what has been read."""
        known = {folder: set(stamps.split()) for folder, stamps in self._stored.sent_files.items()}
        folders = self._sent_folders | self._views
        for file in files:
            if isinstance(file, SourceFile) and file.source.path in folders:
                folder, stamp = _folder_and_stamp(file)
                is_known = stamp in known.get(folder, ())
                if is_known or file.source.path in self._sent_folders:
                    self._sent_files[folder].add(stamp)
                if is_known:
                    continue
            yield file

    def is_sent_copy(self, mail: ReceivedMail, file: SourceFile) -> bool:
        """Whether it is the user's own mail in a view, such as Gmail's All Mail."""
        is_own = mail.sender in self._own or mail.sender in self._stored.own
        is_copy = is_own and file.source.path in self._views
        if is_copy and file.maildir:
            folder, stamp = _folder_and_stamp(file)
            self._sent_files[folder].add(stamp)
        return is_copy

    def see_sent(self, mails: Iterable[SentMail]) -> None:
        for senders, recipients, date in mails:
            self._own.update(senders)
            for address in recipients:
                self._written_to[address] = max(date, self._written_to.get(address, date))

    def see_received(
        self,
        mail: ReceivedMail,
        key: DocumentKey,
        *,
        old_label: str | None,
        is_new: bool,
        evidence: Collection[LabelEvidence],
    ) -> None:
        """Of a labelled mail. `old_label` is the one that it had in the store."""
        is_junk = is_junk_name(key.label or "")
        if not is_junk:
            self._own.update(mail.delivered_to)
        if not mail.sender or LabelEvidence.SORTED in evidence:
            return
        has_moved = old_label is not None and is_junk_name(old_label) != is_junk
        if not is_junk:
            if has_moved or self._rules.was_called_spam(key):
                self._rescued.append((mail.sender, key.digest))
        elif mail.failed_authentication:
            pass  # a forgery says nothing against the address that it bears
        elif has_moved or (is_new and LabelEvidence.CORRECTED in evidence):
            self._junked.append((mail.sender, key.digest, math.inf))
        elif is_new and not _is_as_delivered(key):
            self._junked.append((mail.sender, key.digest, (key.date or math.inf) + _TIME_TO_JUNK))

    def commit(self, unreadable: Iterable[Unreadable], *, believes_moves: bool) -> None:
        for record in unreadable:
            folder, stamp = _folder_and_stamp(record.origin)
            self._sent_files.get(folder, set()).discard(stamp)
        rescued, junked = (self._rescued, self._junked) if believes_moves else ([], [])
        if not (self._own or self._sent_files or self._written_to or rescued or junked):
            return
        with change_senders(self._store) as senders:
            senders.own |= self._own
            for address, date in self._written_to.items():
                senders.note_written_to(address, date)
            for address, digest, latest in junked:
                senders.note_junked(address, digest, latest)
            for address, digest in rescued:  # last, since losing good mail is the worse mistake
                senders.note_rescued(address, digest)
            for folder, stamps in self._sent_files.items():
                senders.sent_files[folder] = " ".join(sorted(stamps))


def _is_as_delivered(junk: DocumentKey) -> bool:
    """Whether a filter, and not the user, seems to have put this mail in the junk folder."""
    is_untouched = junk.origin.maildir is not None and Path(junk.id).parent.name == "new"
    return is_untouched or junk.filtered_as == SPAM


def _folder_and_stamp(file: SourceFile) -> tuple[str, str]:
    return f"{source_digest(file.source):x}", f"{file.stamp:x}"
