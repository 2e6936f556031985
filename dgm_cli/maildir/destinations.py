"""Which folder a name means, such as the one after `sort --to`."""

import base64
import os
import re
import shlex
from pathlib import Path

from dgm_cli.errors import MissingError, UsageError
from dgm_cli.maildir.folders import FOLDER_MARK, MAILDIR_PARTS, is_maildir
from dgm_cli.maildir.roles import Role, name_key, readable_name, role_of
from dgm_cli.maildir.siblings import (
    folders_in,
    has_mbsync_files,
    is_synchronised,
    sibling_account,
    subfolders,
)

_JUNK = ".Junk"


def junk_folder_name(maildir: Path) -> str:
    """Where spam goes unless the user says: `.Junk`, or else the account's one junk folder."""
    root = _root_of(maildir)
    account = sibling_account(maildir)
    if is_maildir(_folder_named(root, _JUNK, account)):
        return _JUNK
    real = Path(os.path.realpath(root))
    found = _junk_among([*folders_in(account), *folders_in(real)] if account else subfolders(real))
    return str(found[0]) if len(found) == 1 else _JUNK


def find_folder(maildir: Path, name: str) -> Path:
    """The real path of the folder that the user calls `name`, which may not exist yet."""
    path = os.path.expanduser(name).rstrip("/")
    if not name.isprintable() or not path.strip(". "):
        raise UsageError(f"{name!r} cannot name a folder. Use a name such as .Junk.")
    root = _root_of(maildir)
    account = sibling_account(root)
    look_up = _folder_at_path if "/" in path else _folder_named
    folder = Path(os.path.realpath(look_up(root, path, account)))
    inbox = Path(os.path.realpath(maildir))
    if folder == inbox and root != maildir:
        raise UsageError(
            f"{name} is the folder being sorted. Sort {root} instead, "
            "or name another folder, as in --route ham=INBOX."
        )
    if folder == inbox or any(folder.is_relative_to(inbox / part) for part in MAILDIR_PARTS):
        raise UsageError(f"{name} is the inbox being sorted. Name another folder, such as .Junk.")
    if os.path.exists(folder) and not is_maildir(folder) and not _is_empty_folder(folder):
        raise UsageError(f"{folder} exists and is not a Maildir. Name another folder.")
    if not os.path.isdir(folder.parent):
        raise MissingError(f"{folder.parent} does not exist. Create it, or name another folder.")
    if account and _is_subfolder(folder, root) and not os.path.exists(folder):
        raise _never_synced(folder, account)
    return folder


def doubt_about(folder: Path, maildir: Path) -> str | None:
    """Why the user may not find the mail that is about to be moved into this folder."""
    root = _root_of(maildir)
    if not _is_subfolder(folder, root):
        return None
    if os.path.exists(folder):
        is_left_out = (
            bool(sibling_account(root)) and is_synchronised(root) and not is_synchronised(folder)
        )
    elif role_of(folder.name) is Role.JUNK and (others := _junk_among(subfolders(root))):
        other = shlex.quote(others[0].name)
        return (
            f"{folder} is new, though {root} has the junk folder {other}. If your mail "
            f"program uses that one, run `dgm undo`, and sort with --to {other}."
        )
    else:  # mbsync can keep the inbox far from the other folders, and then nothing shows them
        is_left_out = has_mbsync_files(root) and not any(map(has_mbsync_files, subfolders(root)))
    if is_left_out:
        return (
            f"{folder} does not seem to be synced, so the next sync may delete its mail from the "
            "server. Have it synced, or move its mail to a folder that is, and remove it."
        )
    return None


def _is_subfolder(folder: Path, maildir: Path) -> bool:
    return folder.name.startswith(".") and str(folder.parent) == os.path.realpath(maildir)


def _junk_among(folders: list[Path]) -> list[Path]:
    return [folder for folder in dict.fromkeys(folders) if role_of(folder.name) is Role.JUNK]


def _never_synced(folder: Path, account: Path) -> UsageError:
    siblings = folders_in(account)
    wanted = name_key(readable_name(folder.name))
    meant = [other for other in siblings if name_key(readable_name(other.name)) == wanted]
    if not meant and role_of(folder.name) is Role.JUNK:
        meant = _junk_among(siblings)
    if meant:
        paths = [shlex.quote(os.path.relpath(other, folder.parent)) for other in meant]
        advice = f"Name {' or '.join(paths)} instead."
    else:
        sibling = os.path.relpath(account / folder.name.removeprefix("."), folder.parent)
        advice = (
            f"Create the folder on the server and sync, so that {sibling} exists. "
            f"If this is Maildir++ after all, run `mkdir {shlex.quote(str(folder))}`."
        )
    return UsageError(
        f"the folders of {account} lie side by side, so a new {folder} would never be synced, "
        f"and mail moved there would be deleted from the server. {advice}"
    )


def _root_of(maildir: Path) -> Path:
    """The top of the Maildir++ tree, directly inside which all of its folders lie."""
    for folder in (Path(os.path.abspath(maildir)), Path(os.path.realpath(maildir))):
        parent = folder.parent
        # One sign is not enough: the home folder above ~/.maildir may have a new/ of its own.
        signs = sum(
            map(os.path.exists, [folder / FOLDER_MARK, *(parent / p for p in MAILDIR_PARTS)])
        )
        if folder.name.startswith(".") and is_maildir(parent) and signs > 1:
            return parent
    return maildir


def _folder_named(maildir: Path, name: str, account: Path | None) -> Path:
    """The first that exists of a subfolder and a sibling, or else a new subfolder."""
    if name.upper() == "INBOX":
        return account / "INBOX" if account and is_maildir(account / "INBOX") else maildir
    dotted = name if name.startswith(".") else f".{name}"
    if "" in dotted.split(".")[1:]:
        raise UsageError(f"{name} has an empty part. Write a subfolder as .Lists.Python.")
    spellings = [maildir / spelling for spelling in (_modified_utf7(dotted), dotted, name)]
    if account:
        # OfflineIMAP joins the parts of a name with dots, and mbsync nests them.
        for plain in (dotted[1:], dotted[1:].replace(".", "/")):
            spellings += [account / plain, account / _modified_utf7(plain)]
    return next(filter(is_maildir, spellings), spellings[0])


def _folder_at_path(maildir: Path, path: str, account: Path | None) -> Path:
    """A relative path must not invent a folder where no mail client would look."""
    if os.path.isabs(path):
        return Path(path)
    if os.path.realpath(os.path.dirname(path)) == os.path.realpath(maildir):
        return _folder_named(maildir, os.path.basename(path), account)
    in_account = [account / path] if account and not path.startswith("..") else []
    for folder in (Path(path), maildir / path, *in_account):
        if is_maildir(folder):
            return folder
    if account:
        raise UsageError(
            f"{path} is not an existing Maildir. Create the folder on the server and sync, "
            f"or name one of the folders in {account}."
        )
    raise UsageError(
        f"{path} is not an existing Maildir. Write a subfolder of {maildir} as .Lists.Python, "
        "and a new folder elsewhere as an absolute path."
    )


def _is_empty_folder(path: Path) -> bool:
    try:
        return set(os.listdir(path)) <= {"tmp", FOLDER_MARK}
    except OSError:
        return False


def _modified_utf7(name: str) -> str:
    """A folder's name as IMAP spells it (RFC 3501, 5.1.3) and Dovecot stores it."""

    def encoded(run: re.Match[str]) -> str:
        digits = base64.b64encode(run[0].encode("utf-16-be"), altchars=b"+,")
        return f"&{digits.decode().rstrip('=')}-"

    return re.sub(r"[^ -~]+", encoded, name.replace("&", "&-"))
