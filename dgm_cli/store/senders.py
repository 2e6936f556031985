"""Rules by sender, and the user's correspondents: the store's `senders.json`.

The file has its own lock, so that `sort` can record a rescue while `tokenize` holds the store's.
The fields of the dataclasses here are its JSON keys, so they cannot be renamed.
"""

import json
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from dgm_cli.errors import DataError, StorageError
from dgm_cli.files import locked, replacing
from dgm_cli.labels import HAM, SPAM
from dgm_cli.records import HeaderValues

SENDERS_NAME = "senders.json"
SENDERS_LOCK_NAME = "senders.lock"
_FORMAT, _VERSION = "dgm-senders", 1


class Rule(StrEnum):
    ALLOW = "allow"
    BLOCK = "block"


class Reason(StrEnum):
    """The last thing that the user did about an address."""

    WRITTEN_TO = "written to"
    RESCUED = "rescued"
    JUNKED = "junked"
    REMOVED = "removed"  # by `dgm senders remove`


class SenderRule(NamedTuple):
    """A row of `dgm senders list`."""

    sender: str  # an address, or `@` and a domain
    rule: Rule
    reason: str


class Ruling(NamedTuple):
    """What a rule says about one mail."""

    verdict: str | None  # None if an allowance does not hold, so that the model decides
    explanation: str


@dataclass
class Contact:
    """Somebody who is a correspondent, or has been one."""

    reason: Reason
    since: float
    # Where the user last moved each mail, by digest, so that a move counts only once.
    moves: dict[str, Reason] = field(default_factory=dict)

    @property
    def is_correspondent(self) -> bool:
        return self.reason in (Reason.WRITTEN_TO, Reason.RESCUED)


@dataclass
class Senders:
    rules: dict[str, Rule] = field(default_factory=dict)  # from `dgm senders allow` and `block`
    contacts: dict[str, Contact] = field(default_factory=dict)
    own: set[str] = field(default_factory=set)  # the user's addresses
    # The stamps of the files that `tokenize` has read in each sent folder, joined by spaces.
    sent_files: dict[str, str] = field(default_factory=dict)

    def in_force(self) -> list[SenderRule]:
        """One row for each sender. A correspondent that a rule covers has no row of its own."""
        found = map(self.rule_for, sorted(self.rules.keys() | self.contacts.keys()))
        return list(dict.fromkeys(filter(None, found)))

    def rule_for(self, address: str) -> SenderRule | None:
        """A rule for the address, else for its nearest domain, else for a correspondent."""
        labels = address.rpartition("@")[2].split(".")
        for sender in (address, *("@" + ".".join(labels[n:]) for n in range(len(labels)))):
            if sender in self.rules:
                return SenderRule(sender, self.rules[sender], "your rule")
        contact = self.contacts.get(address)
        if contact and contact.is_correspondent and address not in self.own:
            return SenderRule(address, Rule.ALLOW, contact.reason)
        return None

    def ruling(self, headers: HeaderValues) -> Ruling | None:
        """None if no rule covers the mail's sender."""
        if not (self.rules or self.contacts):
            return None
        from dgm_cli.mime.addresses import senders_of
        from dgm_cli.mime.authentication import failed_authentication

        addresses = senders_of(headers)
        found = list(filter(None, map(self.rule_for, addresses)))
        if blocked := next((each for each in found if each.rule is Rule.BLOCK), None):
            return Ruling(SPAM, f"{blocked.sender} is blocked")
        if not found:
            return None
        sender, _, reason = found[0]
        standing = "allowed" if sender in self.rules else f"a correspondent ({reason})"
        if len(set(addresses)) > 1:
            return Ruling(None, f"{sender} is {standing}, but the mail names other senders too")
        if failed_authentication(headers):
            return Ruling(None, f"{sender} is {standing}, but the mail failed authentication")
        return Ruling(HAM, f"{sender} is {standing}")

    def note_written_to(self, address: str, date: float) -> None:
        """Old sent mail does not bring back somebody who has been junked or removed since."""
        contact = self.contacts.setdefault(address, Contact(Reason.WRITTEN_TO, date))
        if date > contact.since:
            contact.reason, contact.since = Reason.WRITTEN_TO, date

    def note_rescued(self, address: str, digest: int) -> None:
        self.contacts.setdefault(address, Contact(Reason.RESCUED, time.time()))
        self._note_move(address, digest, Reason.RESCUED)

    def note_junked(self, address: str, digest: int, latest: float = math.inf) -> None:
        """`latest` is when it was junked at the latest. What the user did after that stands."""
        if address in self.contacts and self.contacts[address].since <= latest:
            self._note_move(address, digest, Reason.JUNKED)

    def _note_move(self, address: str, digest: int, move: Reason) -> None:
        contact, mail = self.contacts[address], f"{digest:016x}"
        if contact.moves.get(mail) is not move:
            contact.moves[mail] = contact.reason = move
            contact.since = time.time()

    def merge(self, other: "Senders") -> None:
        """Take the other's rules, and of two records of a contact the later."""
        self.rules |= other.rules
        self.own |= other.own
        for address, theirs in other.contacts.items():
            ours = self.contacts.get(address, theirs)
            earlier, later = sorted((ours, theirs), key=lambda contact: contact.since)
            self.contacts[address] = Contact(later.reason, later.since, earlier.moves | later.moves)

    def to_json(self) -> dict[str, Any]:
        contacts = {address: dict(vars(contact)) for address, contact in self.contacts.items()}
        return vars(self) | {"contacts": contacts, "own": sorted(self.own)}

    @staticmethod
    def from_json(content: Any) -> "Senders":
        """Raises `ValueError` unless it is what `to_json` gives."""
        try:
            return Senders(
                {sender: Rule(rule) for sender, rule in content["rules"].items()},
                {
                    address: Contact(
                        Reason(contact["reason"]),
                        float(contact["since"]),
                        {mail: Reason(move) for mail, move in contact["moves"].items()},
                    )
                    for address, contact in content["contacts"].items()
                },
                {address.lower() for address in content["own"]},
                {folder: str(stamps) for folder, stamps in content.get("sent_files", {}).items()},
            )
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError("a field is missing or of the wrong kind") from error


def read_senders(store: Path) -> Senders:
    """Empty if the store has none, or if there is no store."""
    path = store / SENDERS_NAME
    try:
        content = json.loads(path.read_bytes())
        if not isinstance(content, dict) or content.get("format") != _FORMAT:
            raise ValueError("it is not dgm's")
        if content.get("version") != _VERSION:
            raise DataError(f"{path} was written by a newer dgm. Upgrade dgm.")
        return Senders.from_json(content)
    except (FileNotFoundError, NotADirectoryError):
        return Senders()
    except OSError as error:
        raise StorageError(
            f"cannot read the sender rules in {path}: {error.strerror}. Check its permissions."
        ) from error
    except (ValueError, RecursionError) as error:
        # Going on without the rules could junk a correspondent's mail.
        raise DataError(
            f"the sender rules in {path} are damaged: {error}. Restore the file from a backup, "
            "or delete it and give the rules again with `dgm senders`."
        ) from error


@contextmanager
def change_senders(store: Path) -> Iterator[Senders]:
    """The senders of an existing store, locked, and saved afterwards if they have changed."""
    from dgm_cli.store.manifest import MANIFEST_NAME  # which loads numpy

    with locked(store / SENDERS_LOCK_NAME, f"the senders of the store {store}"):
        senders = read_senders(store)
        before = _serialised(senders)
        yield senders
        if (after := _serialised(senders)) != before:
            with replacing(store / SENDERS_NAME, like=store / MANIFEST_NAME) as stream:
                stream.write(after)


def _serialised(senders: Senders) -> bytes:
    content = {"format": _FORMAT, "version": _VERSION, **senders.to_json()}
    return json.dumps(content, indent=1).encode() + b"\n"
