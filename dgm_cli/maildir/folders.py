"""Finding, listing and creating Maildir folders."""

import base64
import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from dgm_cli.errors import MissingError, StorageError, UsageError
from dgm_cli.files import replacing, sync_directory, write_failure
from dgm_cli.maildir.names import unique_part

_SUBFOLDERS = ("tmp", "new", "cur")
_FOLDER_MARK = "maildirfolder"
_SORTED_FROM = "dgm-sorted-from"


def is_maildir(path: Path) -> bool:
    return os.path.isdir(path / "cur") or os.path.isdir(path / "new")


def require_maildir(path: Path) -> None:
    if not os.path.exists(path):
        raise MissingError(f"{path} does not exist or is out of reach. Name a Maildir.")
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


def find_folder(maildir: Path, name: str) -> Path:
    """The real path of the folder that the user calls `name`, which may not exist yet."""
    path = os.path.expanduser(name).rstrip("/")
    if not name.isprintable() or not path.strip(". "):
        raise UsageError(f"{name!r} cannot name a folder. Use a name such as .Junk.")
    root = _root_of(maildir)
    folder = Path(
        os.path.realpath(_folder_at_path(root, path) if "/" in path else _folder_named(root, path))
    )
    inbox = Path(os.path.realpath(maildir))
    if folder == inbox and root != maildir:
        raise UsageError(
            f"{name} is the folder being sorted. Sort {root} instead, "
            "or name another folder, as in --route ham=INBOX."
        )
    if folder == inbox or any(folder.is_relative_to(inbox / part) for part in _SUBFOLDERS):
        raise UsageError(f"{name} is the inbox being sorted. Name another folder, such as .Junk.")
    if os.path.exists(folder) and not is_maildir(folder) and not _is_empty_folder(folder):
        raise UsageError(f"{folder} exists and is not a Maildir. Name another folder.")
    if not os.path.isdir(folder.parent):
        raise MissingError(f"{folder.parent} does not exist. Create it, or name another folder.")
    return folder


def _root_of(maildir: Path) -> Path:
    """The top of the Maildir++ tree, directly inside which all of its folders lie."""
    for folder in (Path(os.path.abspath(maildir)), Path(os.path.realpath(maildir))):
        parent = folder.parent
        # One sign is not enough: the home folder above ~/.maildir may have a new/ of its own.
        signs = sum(
            map(os.path.exists, [folder / _FOLDER_MARK, *(parent / p for p in _SUBFOLDERS)])
        )
        if folder.name.startswith(".") and is_maildir(parent) and signs > 1:
            return parent
    return maildir


def _folder_named(maildir: Path, name: str) -> Path:
    if name.upper() == "INBOX":
        return maildir
    dotted = name if name.startswith(".") else f".{name}"
    if "" in dotted.split(".")[1:]:
        raise UsageError(f"{name} has an empty part. Write a subfolder as .Lists.Python.")
    spellings = [maildir / spelling for spelling in (_modified_utf7(dotted), dotted, name)]
    return next(filter(is_maildir, spellings), spellings[0])


def _folder_at_path(maildir: Path, path: str) -> Path:
    """A relative path must not invent a folder where no mail client would look."""
    if os.path.isabs(path):
        return Path(path)
    if os.path.realpath(os.path.dirname(path)) == os.path.realpath(maildir):
        return _folder_named(maildir, os.path.basename(path))
    for folder in (Path(path), maildir / path):
        if is_maildir(folder):
            return folder
    raise UsageError(
        f"{path} is not an existing Maildir. Write a subfolder of {maildir} as .Lists.Python, "
        "and a new folder elsewhere as an absolute path."
    )


def _is_empty_folder(path: Path) -> bool:
    try:
        return set(os.listdir(path)) <= {"tmp", _FOLDER_MARK}
    except OSError:
        return False


def _modified_utf7(name: str) -> str:
    """A folder's name as IMAP spells it (RFC 3501, 5.1.3) and Dovecot stores it."""

    def encoded(run: re.Match[str]) -> str:
        digits = base64.b64encode(run[0].encode("utf-16-be"), altchars=b"+,")
        return f"&{digits.decode().rstrip('=')}-"

    return re.sub(r"[^ -~]+", encoded, name.replace("&", "&-"))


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
    except FileNotFoundError:
        return None
    except OSError as error:
        raise StorageError(
            f"cannot read {path}: {error.strerror}. "
            "It must be a plain file; run dgm as the owner of the Maildir."
        ) from error


def complete_folder(folder: Path) -> None:
    """Make any of tmp/, new/ and cur/ that is missing, as archives drop empty directories."""
    try:
        for part in _SUBFOLDERS:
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
        for part in _SUBFOLDERS:
            _make_directory(draft / part, like=draft)
        flags = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW
        _inherit(os.open(draft / _FOLDER_MARK, flags, 0o600), like=draft, mask=0o666)
        sync_directory(draft)
        draft.rename(folder)
        sync_directory(folder.parent)
    except OSError as error:
        raise write_failure(folder, error) from error


def _make_directory(path: Path, like: Path) -> None:
    path.mkdir(0o700, exist_ok=True)
    # Only a Maildir's mode says who may read mail; a folder anywhere else is private.
    mask = 0o2777 if path.name in _SUBFOLDERS or is_maildir(like) else 0o700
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
