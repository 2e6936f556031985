"""`dgm senders`: giving, removing and listing rules by sender."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

from dgm_cli.errors import UsageError
from dgm_cli.labels import listed
from dgm_cli.mime.addresses import LONGEST_ADDRESS, normal_address
from dgm_cli.records import Reporter
from dgm_cli.store.manifest import MANIFEST_NAME, read_manifest
from dgm_cli.store.senders import Reason, Senders, change_senders, read_senders
from dgm_cli.store.senders import Rule as Rule
from dgm_cli.store.senders import SenderRule as SenderRule
from dgm_cli.store.transaction import change_store

_LABEL = r"[^\W_](?:[\w-]{0,61}[^\W_])?"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]++"
_SENDER = re.compile(rf"((?:{_ATOM}\.*+)*+)@({_LABEL}(?:\.{_LABEL})*)\.?")
_NAMED = re.compile(r"[^<>@]*+<([^<>]++)>")  # as a mail client copies it


def set_rules(store: Path, typed: Sequence[str], rule: Rule, reporter: Reporter) -> None:
    """Set all of the rules or none. The store is made if there is none yet."""
    wanted = _parse_senders(typed)
    if not (store / MANIFEST_NAME).exists():
        with change_store(store, create=True):
            reporter.note(f"Made a new store, {store.absolute()}.")
    with change_senders(store) as senders:
        allowed = [row.sender for row in senders.in_force() if row.sender not in senders.rules]
        senders.rules |= dict.fromkeys(wanted, rule)
    if covered := [each for each in allowed if each not in wanted and _is_blocked(senders, each)]:
        reporter.warn(
            f"this also blocks your correspondents {listed(covered)}. "
            "To keep one, give its address to `dgm senders allow`."
        )
    own_senders = senders.own | {address[address.rfind("@") :] for address in senders.own}
    own = [each for each in wanted if each in own_senders]
    if own and rule is Rule.ALLOW:
        reporter.warn(f"{listed(own)} covers an address of your own, which spam often bears.")
    reporter.note(f"{'Allowed' if rule is Rule.ALLOW else 'Blocked'} {listed(wanted)}.")


def remove_rules(store: Path, typed: Sequence[str], reporter: Reporter) -> None:
    """A removed correspondent comes back only if the user writes to them or rescues them again."""
    read_manifest(store)
    with change_senders(store) as senders:
        # A correspondent's address is whatever a mail had, so it need not be well-formed.
        wanted = [each if each in senders.contacts else _parse_sender(each) for each in typed]
        removed = [sender for sender in dict.fromkeys(wanted) if _remove(senders, sender)]
    for sender in dict.fromkeys(wanted):
        if wider := senders.rule_for(sender):
            reporter.warn(f"the rule for {wider.sender} still covers {sender}.")
        elif sender not in removed:
            reporter.warn(f"there is no rule for {sender}. `dgm senders list` shows the rules.")
    if removed:
        reporter.note(f"Removed {listed(removed)}.")


def list_rules(store: Path) -> list[SenderRule]:
    read_manifest(store)  # or a mistyped store would look like one without rules
    return read_senders(store).in_force()


def _remove(senders: Senders, sender: str) -> bool:
    had_rule = senders.rules.pop(sender, None) is not None
    contact = senders.contacts.get(sender)
    if contact and contact.is_correspondent:
        contact.reason, contact.since = Reason.REMOVED, time.time()
        return True
    return had_rule


def _is_blocked(senders: Senders, address: str) -> bool:
    found = senders.rule_for(address)
    return found is not None and found.rule is Rule.BLOCK


def _parse_senders(typed: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(_parse_sender, typed)))


def _parse_sender(typed: str) -> str:
    sender = typed.strip()
    if named := _NAMED.fullmatch(sender):
        sender = named[1]
    found = _SENDER.fullmatch(sender) if len(sender) <= LONGEST_ADDRESS else None
    if not found or "*" in found[1]:  # legal in an address, but surely meant as a wildcard
        raise UsageError(
            f"{typed[:80]!r} is not an address or a domain, so no rule was changed. "
            "Write kim@example.org, or @example.org for a whole domain."
        )
    return normal_address(sender)
