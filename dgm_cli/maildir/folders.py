"""Recognising, listing and creating Maildir folders."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from dgm_cli.errors import MissingError, StorageError, UsageError
from dgm_cli.files import replacing, sync_directory, write_failure
from dgm_cli.maildir.names import unique_part

MAILDIR_PARTS = ("tmp", "new", "cur")
FOLDER_MARK = "maildirfolder"
_SORTED_FROM = "dgm-sorted-from"


def is_maildir(path: Path) -> bool:
    return os.path.isdir(path / "cur") or os.path.isdir(path / "new")


def require_maildir(path: Path) -> None:
    if not os.path.exists(path):
        raise MissingError(f"{path} does not exist or is out of reach. Name a Maildir.")
    if not is_maildir(path) and is_maildir(path / "INBOX"):
        raise UsageError(f"{path} is not a Maildir, but holds some. Name {path / 'INBOX'}.")
    if not is_maildir(path):
        raise UsageError(
            f"{path} is not a Maildir: no cur/ or new/ can be found in it. "
            "Only Maildirs are sorted; `dgm predict` reads any mail without moving it."
        )


def list_mail(folder: Path) -> list[str]:
    """The paths in new/ and then in cur/. Clients move mail that way, so none is missed."""
    paths = []
    for directory in (folder / "new", folder / "cur"):
        try:
            names = os.listdir(directory)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            raise StorageError(
                f"cannot list {directory}: {error.strerror}. Run dgm as the owner of the Maildir."
            ) from error
        prefix = f"{directory}/"
        paths += [prefix + name for name in sorted(names) if name[0] != "."]
    return paths


class Listings(dict[Path, dict[str, str]]):
    """Each folder's mail paths, by the unique part of the name. A folder is listed on first use."""

    def __missing__(self, folder: Path) -> dict[str, str]:
        # Twice, since one pass over a directory can miss a file that is being renamed.
        self[folder] = {unique_part(path): path for path in list_mail(folder) + list_mail(folder)}
        return self[folder]


def prepare_folder(folder: Path, maildir: Path) -> bool:
    """Create or complete `folder`, and record in it where its mail comes from. True if created."""
    created = not os.path.exists(folder)
    if created:
        _create_folder(folder)
    else:
        complete_folder(folder)
    known = sorted_from(folder)
    if maildir not in known:
        with replacing(folder / _SORTED_FROM) as stream:
            for origin in [*known[1:], maildir]:
                stream.write(os.fsencode(os.path.relpath(origin, folder)) + b"\n")
    return created


def sorted_from(folder: Path) -> list[Path]:
    """The directories whose journals may have sent mail here, the folder's parent first."""
    lines = (read_dgm_file(folder / _SORTED_FROM) or b"").splitlines()
    return [folder.parent, *(Path(os.path.normpath(folder / os.fsdecode(line))) for line in lines)]


def read_dgm_file(path: Path) -> bytes | None:
    """Read a file that dgm keeps in a Maildir, never through a link. None if it is not there."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as stream:
            return stream.read()
    except (FileNotFoundError, NotADirectoryError):  # the second for a Maildir in a zip
        return None
    except OSError as error:
        raise StorageError(
            f"cannot read {path}: {error.strerror}. "
            "It must be a plain file; run dgm as the owner of the Maildir."
        ) from error


def complete_folder(folder: Path) -> None:
    """Make any of tmp/, new/ and cur/ that is missing, as archives drop empty directories."""
    try:
        for part in MAILDIR_PARTS:
            if not os.path.isdir(folder / part):
                _make_directory(folder / part, like=folder)
                sync_directory(folder)
    except OSError as error:
        raise write_failure(folder, error) from error


def _create_folder(folder: Path) -> None:
    """Build it under another name, so that no client sees it incomplete or owned by root."""
    draft = folder.with_name(f"dgm-draft{folder.name}")
    try:
        _make_directory(draft, like=folder.parent)
        for part in MAILDIR_PARTS:
            _make_directory(draft / part, like=draft)
        flags = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW
        _inherit(os.open(draft / FOLDER_MARK, flags, 0o600), like=draft, mask=0o666)
        sync_directory(draft)
        draft.rename(folder)
        sync_directory(folder.parent)
    except OSError as error:
        raise write_failure(folder, error) from error


def _make_directory(path: Path, like: Path) -> None:
    path.mkdir(0o700, exist_ok=True)
    # Only a Maildir's mode says who may read mail; a folder anywhere else is private.
    mask = 0o2777 if path.name in MAILDIR_PARTS or is_maildir(like) else 0o700
    _inherit(os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW), like, mask)


def _inherit(descriptor: int, like: Path, mask: int) -> None:
    """Give an open file the owner of `like` and the `mask` bits of its mode, and close it."""
    try:
        status = like.stat()
        with suppress(PermissionError):  # only root can give a file away
            os.fchown(descriptor, status.st_uid, status.st_gid)
        with suppress(PermissionError):
            os.fchmod(descriptor, stat.S_IMODE(status.st_mode) & mask)
    finally:
        os.close(descriptor)
