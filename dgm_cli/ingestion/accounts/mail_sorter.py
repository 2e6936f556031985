"""Setting an account's sent mail apart, and labelling Gmail's export mail by mail."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache

from dgm_cli.ingestion.accounts.gmail_labels import gmail_folders
from dgm_cli.ingestion.accounts.uses import use_of_gmail_labels
from dgm_cli.ingestion.options import AccountOptions
from dgm_cli.maildir.roles import Role
from dgm_cli.records import Document, Form

_use_of_gmail_labels = lru_cache(maxsize=1024)(use_of_gmail_labels)


@dataclass
class SortedMail:
    to_learn: list[Document] = field(default_factory=list)
    sent: list[Document] = field(default_factory=list)
    gmail_labels: Counter[tuple[str, ...]] = field(default_factory=Counter)  # of every mail


@dataclass(frozen=True)
class MailSorter:
    """The part of an `Account` that the workers need."""

    options: AccountOptions
    takeouts: frozenset[str]  # the paths of such sources
    sent_folders: frozenset[str]

    def sort(self, documents: list[Document]) -> SortedMail:
        found = SortedMail()
        for document in documents:
            source = document.origin.source.path
            if source in self.sent_folders:
                found.sent += [document] if document.form is Form.MAIL else []
            elif source not in self.takeouts:
                found.to_learn.append(document)
            else:
                labels = gmail_folders(document.headers or {})
                found.gmail_labels[labels] += 1
                _, use = _use_of_gmail_labels(labels, self.options)
                if use.role is Role.SENT:
                    found.sent.append(document)
                elif use.label is not None:
                    found.to_learn.append(replace(document, label=use.label))
        return found
