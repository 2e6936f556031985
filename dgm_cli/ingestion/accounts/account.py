"""The accounts that the user named, as sources to read, and what to tell the user about them."""

import os
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from dgm_cli.errors import DataError, DgmError, MissingError, UsageError
from dgm_cli.ingestion.accounts.folders import Folder, find_folders
from dgm_cli.ingestion.accounts.mail_sorter import MailSorter
from dgm_cli.ingestion.accounts.uses import (
    INBOX,
    SKIPPED,
    Use,
    gmail_name,
    use_of,
    use_of_gmail_labels,
)
from dgm_cli.ingestion.options import AccountOptions
from dgm_cli.labels import HAM, SPAM, UNSURE, label_key, listed
from dgm_cli.maildir.journal import Journal, State
from dgm_cli.maildir.roles import Role, role_of
from dgm_cli.records import MODEL_NAME, Reporter, Source, counted
from dgm_cli.sources.listing import AppleMailbox, is_maildir

# One mistaken `--to` must not have a folder of good mail learned as spam, so the user decides.
_SORTED_SPAM = Use(None, reason="`sort` puts spam there")


class Account:
    """Without `--account`, it has no folders and nothing to say."""

    def __init__(self, options: AccountOptions, given: Sequence[Source] = ()) -> None:
        """A folder that is among the `given` sources keeps the label that it has there."""
        self.options = options
        self.gmail_labels: Counter[tuple[str, ...]] = Counter()  # of each mail, as they are read
        self._uses: dict[Folder, Use] = {}
        self._takeouts: list[str] = []
        for path in map(os.path.expanduser, options.accounts):
            folders = _folders_of(path)
            self._takeouts += [folder.path for folder in folders if folder.is_takeout]
            self._uses |= _choose_uses([f for f in folders if not f.is_takeout], options, given)
        if not self._takeouts:
            self.check_names()

    @property
    def sources(self) -> tuple[Source, ...]:
        """Sent mail comes first, as it shows the user's addresses. See too `yields_to_topics`."""
        order = {Role.SENT: -1, Role.INBOX: 1, None: 0}
        uses = sorted(self._uses.items(), key=lambda pair: order.get(pair[1].role, 0))
        folders = [_source_of(folder, use.label) for folder, use in uses if use.is_read]
        return (*folders, *map(Source, self._takeouts))

    @property
    def sorter(self) -> MailSorter:
        return MailSorter(self.options, frozenset(self._takeouts), self.paths_of(Role.SENT))

    @property
    def takeout_options(self) -> object:
        """What decides the labels within Gmail's export, whose source has none to show a change."""
        return (self.options.named_folders(), self.options.by_folder) if self._takeouts else None

    def yields_to_topics(self, label: str | None) -> bool:
        """Gmail shows a mail both in the inbox and under its topic, which is no conflict."""
        return self.options.by_folder and label == INBOX

    def paths_of(self, role: Role) -> frozenset[str]:
        return frozenset(folder.path for folder, use in self._uses.items() if use.role is role)

    def report_folders(self, reporter: Reporter) -> None:
        uses = ((str(folder.name), use) for folder, use in self._uses.items())
        _report(f"The folders of {listed(self.options.accounts)}", uses, reporter)
        for name in (folder.name for folder, use in self._uses.items() if use is _SORTED_SPAM):
            reporter.warn(
                f"`sort` has put spam in {name}, so that folder is not learned. If it holds only "
                f"spam, give --junk-folder {shlex.quote(str(name))}, and otherwise --skip-folder."
            )

    def report_gmail_labels(self, reporter: Reporter) -> None:
        mails: Counter[tuple[str, Use]] = Counter()
        for labels, count in self.gmail_labels.items():
            mails[use_of_gmail_labels(labels, self.options)] += count
        uses = {f"{name}: {counted(n, 'mail')}": use for (name, use), n in mails.items()}
        _report(f"Gmail's labels in {listed(self._takeouts)}", sorted(uses.items()), reporter)

    def check_names(self) -> None:
        """A mistyped name would have spam learned as good mail."""
        if self._takeouts and not self.gmail_labels:
            return  # unchanged since a run with these options, which checked them
        folders = [folder.name for folder in self._uses]
        folders += map(gmail_name, {label for labels in self.gmail_labels for label in labels})
        for flag, name in self.options.named_folders():
            if not any(folder.is_called(name, or_inside=True) for folder in folders):
                raise UsageError(
                    f"{flag} {name}: the account has no such folder. "
                    f"Choose from: {listed(sorted(map(str, folders)))}."
                )

    def check_store(self, store: Path, stored_labels: Collection[str]) -> None:
        labels = {label_key(use.label) for use in self._uses.values() if use.label}
        if self.options.by_folder and HAM in set(map(label_key, stored_labels)) - labels:
            raise UsageError(
                f"the store {store} holds ham, and --by-folder would relabel that mail. "
                "Keep the topics in another store, as with --store topics."
            )
        is_of_topics = INBOX in stored_labels and HAM not in map(label_key, stored_labels)
        if self.options.accounts and not self.options.by_folder and is_of_topics:
            raise UsageError(
                f"the store {store} is labelled by folder, and this would relabel it as ham and "
                "spam. Add --by-folder, or name another store."
            )

    def warn_if_without_junk(
        self, store: Path, labels: Collection[str], reporter: Reporter
    ) -> None:
        wants_junk = self.options.accounts and not self.options.by_folder
        if wants_junk and SPAM not in map(label_key, labels) and not _leans_on_base(store):
            reporter.warn(self._advice_without_junk())

    def _advice_without_junk(self) -> str:
        for path in self.options.accounts:
            parent, name = os.path.split(os.path.abspath(os.path.expanduser(path)))
            if role_of(name) is Role.INBOX and Role.JUNK in map(role_of, os.listdir(parent)):
                return f"{path} is only the inbox, and has no junk. Give --account {parent}."
        junk = [str(folder.name) for folder, use in self._uses.items() if use.role is Role.JUNK]
        return (
            "there is no junk to learn from yet, and a filter needs some. To begin, move the spam "
            f"that you have into {junk[0] if junk else 'a folder called Junk'}, a few dozen mails "
            "if you can, and run this again. If it is in another folder, give --junk-folder NAME."
        )


def _leans_on_base(store: Path) -> bool:
    """Whether its model was trained with --base, which brings junk of its own."""
    from dgm_cli.model.model import load_model

    with suppress(DgmError):
        return load_model(store / MODEL_NAME).base is not None
    return False


def _folders_of(account: str) -> list[Folder]:
    if not os.path.exists(account):
        raise MissingError(f"--account {account} does not exist. Check the path.")
    folders = find_folders(account)
    if not any(folder.is_downloaded for folder in folders):
        raise DataError(
            f"no mail folder can be recognised in {account}. --account takes the top of a Maildir "
            "tree, Thunderbird's or Apple Mail's folder for the account, or Gmail's export once it "
            "is unpacked. Give other mail as ham=PATH spam=PATH."
        )
    is_one = [folder.path for folder in folders if not folder.is_takeout] == [account]
    role = role_of(os.path.basename(os.path.abspath(account)))
    if is_one and (role not in (None, Role.INBOX) or not is_maildir(account)):
        raise DataError(
            f"{account} is one folder, not an account. Give --account the directory that holds "
            "all of the folders, or label this one: ham=PATH or spam=PATH."
        )
    return folders


def _choose_uses(
    folders: list[Folder], options: AccountOptions, given: Sequence[Source]
) -> dict[Folder, Use]:
    verdicts, uses = _verdicts_sorted_into(folders), {}
    given_paths = {os.path.realpath(source.path) for source in given}
    for folder in folders:
        use, path = use_of(folder.name, options), os.path.realpath(folder.path)
        verdict = verdicts.get(path) if use.role is None and use is not SKIPPED else None
        if path in given_paths:
            use = Use(None, reason="read only as the source that you gave")
        elif not folder.is_downloaded:
            use = Use(None, reason="not downloaded; select it for offline use")
        elif verdict == SPAM:
            use = _SORTED_SPAM
        elif verdict == UNSURE:
            use = Use(None, reason="`sort` puts unsure mail there")
        uses[folder] = use
    return uses


def _verdicts_sorted_into(folders: list[Folder]) -> dict[str, str]:
    """By real path, the verdict of the mail that `sort` last moved into each folder."""
    journals = [Journal(Path(folder.path)) for folder in folders if is_maildir(folder.path)]
    return {
        str(journal.folder(entry)): entry.verdict
        for journal in journals
        for entry in journal.entries
        if entry.state is State.MOVED
    }


def _source_of(folder: Folder, label: str | None) -> Source:
    is_apple = os.path.isdir(folder.path) and not is_maildir(folder.path)
    return (AppleMailbox if is_apple else Source)(folder.path, label)


def _report(heading: str, uses: Iterable[tuple[str, Use]], reporter: Reporter) -> None:
    rows = [
        (use.label or ("sent" if use.is_read else "skipped"), name, use.reason)
        for name, use in uses
    ]
    if rows:
        reporter.note(f"{heading} are taken as:")
    width = max((len(taken_as) for taken_as, *_ in rows), default=0)
    for taken_as, name, reason in rows:
        reporter.note(f"  {taken_as:<{width}}  {name}" + (f" ({reason})" if reason else ""))
