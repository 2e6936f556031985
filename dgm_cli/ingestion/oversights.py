"""What `LABEL=PATH` gets wrong in a mail account: it leaves out subfolders, or takes in junk."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from dgm_cli.errors import StorageError
from dgm_cli.ingestion.accounts.account import Account
from dgm_cli.ingestion.accounts.folders import find_folders
from dgm_cli.ingestion.accounts.gmail_labels import gmail_folders
from dgm_cli.labels import listed
from dgm_cli.maildir.folders import list_mail
from dgm_cli.maildir.roles import Role, role_of
from dgm_cli.records import Document, Form, Reporter, Source, counted
from dgm_cli.sources.listing import is_maildir


class MislabelledJunk(NamedTuple):
    source: Source
    where: str  # what shows it to be junk


def mislabelled_junk(documents: Iterable[Document]) -> Counter[MislabelledJunk]:
    """Count the junk among the mail of the sources that the user gave another label."""
    found: Counter[MislabelledJunk] = Counter()
    for document in documents:
        file, source = document.origin, document.origin.source
        if document.form is not Form.MAIL or not source.label or _is_junk(source.label):
            continue
        if any(map(_is_junk, gmail_folders(document.headers or {}))):
            found[MislabelledJunk(source, "that X-Gmail-Labels marks as spam")] += 1
        elif folder := _junk_folder_in((file.maildir or file.path).removeprefix(source.path)):
            found[MislabelledJunk(source, f"of the folder {folder}")] += 1
    return found


def warn_of_junk(found: Counter[MislabelledJunk], account: Account, reporter: Reporter) -> None:
    for (source, where), mails in found.items():
        if source in account.sources:
            continue  # the user has put it there since it left Gmail
        reporter.warn(
            f"{source.label}={source.path} gives that label to {counted(mails, 'mail')} {where}. "
            f"To label each by its folder, use `dgm tokenize --account {source.path}`."
        )


def note_unread_subfolders(sources: Sequence[Source], reporter: Reporter) -> None:
    """A Maildir, or a Thunderbird folder, is read without the folders below it."""
    given = {os.path.realpath(source.path) for source in sources}
    for source in sources:
        with suppress(StorageError):  # what cannot be listed was not asked for
            if unread := _unread_subfolders(source.path, given):
                reporter.note(
                    f"{source.path} has mail in {counted(len(unread), 'subfolder')} that "
                    f"this does not read: {listed(unread)}. --account reads a whole account."
                )


def _unread_subfolders(path: str, given: set[str]) -> list[str]:
    top = path if is_maildir(path) else f"{path}.sbd"
    return [
        str(folder.name)
        for folder in (find_folders(top) if os.path.isdir(top) else ())
        if os.path.realpath(folder.path) not in given and _has_mail(folder.path)
    ]


def _has_mail(folder: str) -> bool:
    return bool(os.path.getsize(folder) if os.path.isfile(folder) else list_mail(Path(folder)))


def _junk_folder_in(path: str) -> str | None:
    return next(filter(_is_junk, path.split("/")), None)


@lru_cache(maxsize=256)
def _is_junk(name: str) -> bool:
    return role_of(name) is Role.JUNK
