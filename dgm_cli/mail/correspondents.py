"""Who becomes a correspondent, or stops being one, by the moves that `sort` sees the user make."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dgm_cli.errors import BusyError, MissingError, StorageError
from dgm_cli.labels import SPAM, listed
from dgm_cli.mail.mail_files import read_document
from dgm_cli.mail.plan import Judgement, SortPlan
from dgm_cli.maildir import names
from dgm_cli.maildir.folders import list_mail
from dgm_cli.maildir.journal import Job, State
from dgm_cli.maildir.whereabouts import CLOCK_SLACK, changed_at, junk_folders
from dgm_cli.mime.addresses import possible_correspondent
from dgm_cli.mime.authentication import failed_authentication
from dgm_cli.records import Document, Reporter
from dgm_cli.store.manifest import MANIFEST_NAME
from dgm_cli.store.senders import Reason, Rule, Senders, change_senders


class _UserMove(NamedTuple):
    sender: str
    digest: int
    is_rescue: bool  # or else the user junked it


def follow_user_moves(
    senders: Senders,
    store: Path,
    plan: SortPlan,
    judgements: Sequence[Judgement],
    reporter: Reporter,
) -> bool:
    """Update `senders` and, unless it is a dry run, the store. True if a rule has changed."""
    junk = junk_folders(plan.journal, plan.folders.get(SPAM))
    if plan.journal.maildir in junk:  # moving mail back to the junk folder vouches for nobody
        return False
    moves = [*_junkings(senders, plan, judgements), *_rescues(senders, plan, judgements, junk)]
    before = {move.sender: senders.rule_for(move.sender) for move in moves}
    _note(senders, moves)
    if moves and plan.journal.writable:
        _save(moves, store, reporter)
    gained = [s for s, rule in before.items() if not rule and senders.rule_for(s)]
    lost = [s for s, rule in before.items() if rule and not senders.rule_for(s)]
    if gained:
        reporter.note(f"Mail from {listed(gained)} now counts as good, since you moved some back.")
    if lost:
        reporter.note(f"Mail from {listed(lost)} no longer counts as good, since you junked some.")
    for sender in dict.fromkeys(move.sender for move in moves if move.is_rescue):
        if (found := senders.rule_for(sender)) and found.rule is Rule.BLOCK:
            reporter.warn(
                f"you moved back a mail from {sender}, but {found.sender} is still blocked. "
                f"To get such mail, give {sender} to `dgm senders allow`."
            )
    return bool(gained or lost)


def _note(senders: Senders, moves: Sequence[_UserMove]) -> None:
    for sender, digest, is_rescue in moves:
        (senders.note_rescued if is_rescue else senders.note_junked)(sender, digest)


def _save(moves: Sequence[_UserMove], store: Path, reporter: Reporter) -> None:
    try:
        if not (store / MANIFEST_NAME).exists():
            raise MissingError(f"there is no store at {store}. Name yours with --store.")
        with change_senders(store) as senders:
            _note(senders, moves)
    except (MissingError, StorageError, BusyError) as error:
        whose = listed(list(dict.fromkeys(move.sender for move in moves)))
        reporter.warn(f"later sorts will not know that you moved mail from {whose}: {error}")


def _rescues(
    senders: Senders, plan: SortPlan, judgements: Sequence[Judgement], junk: set[Path]
) -> Iterator[_UserMove]:
    """Of mail that has come back, whether `sort` had kept it from the inbox or the user had."""
    junked_by_user = {
        int(digest, 16)
        for contact in senders.contacts.values()
        for digest, move in contact.moves.items()
        if move is Reason.JUNKED
    }
    history = plan.history
    for path, entry in judgements:
        filed = (e for e in history.of(entry.digest) if e.state is State.MOVED)
        if entry.digest in plan.earlier_junk:
            is_back = True
        elif any(e.is_doubted or plan.journal.folder(e) in junk for e in filed):
            is_back = history.was_moved_back(path, entry.digest)
        else:
            is_new_file = not history.entries_of_file(path, entry.digest)
            is_back = is_new_file and entry.digest in junked_by_user
        mail = read_document(path) if is_back and not names.is_trashed(path) else None
        if mail and (sender := _sender_of(mail)) and sender not in senders.own:
            yield _UserMove(sender, entry.digest, is_rescue=True)


def _junkings(
    senders: Senders, plan: SortPlan, judgements: Sequence[Judgement]
) -> Iterator[_UserMove]:
    """Of correspondents' mail. Only what reached the junk folder since the last sort is read."""
    journal, folder = plan.journal, plan.folders.get(SPAM)
    if not (folder and senders.contacts and journal.entries):
        return
    last_sort = max((e.time for e in journal.entries if e.job is Job.SPAM), default=0)
    filed = {e.filed_name for e in journal.entries if e.state is State.MOVED}
    filed -= {e.name for e in journal.entries if e.state is State.RESCUED}
    inbox = {names.unique_part(p) for p in list_mail(journal.maildir) if not names.is_trashed(p)}
    arrivals = {judgement.entry.digest for judgement in judgements}
    for path in list_mail(folder):
        if names.unique_part(path) in filed or changed_at(path) < last_sort - CLOCK_SLACK:
            continue
        mail = None if names.is_trashed(path) else read_document(path)
        if not mail or (sender := _sender_of(mail)) not in senders.contacts:
            continue
        entries = plan.history.of(mail.digest)
        has_left = mail.digest not in arrivals and all(e.name not in inbox for e in entries)
        is_by_user = entries and not plan.history.is_where_sorted(path, folder, mail.digest)
        # Junking a forgery says nothing against the person whose address it bears.
        if has_left and is_by_user and not failed_authentication(mail.headers or {}):
            yield _UserMove(sender, mail.digest, is_rescue=False)


def _sender_of(mail: Document) -> str:
    return possible_correspondent(mail.headers or {})
