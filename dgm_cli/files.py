"""Durable writes and locks. A *draft* is a temporary file that is renamed into place."""

import errno
import fcntl
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dgm_cli.errors import BusyError, StorageError, UsageError

PathName = str | os.PathLike[str]

DRAFT_SUFFIX = ".dgm-draft"
_LOCK_TIMEOUT = 60.0
_LOCK_POLL = 0.02


def user_path(name: PathName) -> Path:
    """With `~` expanded, as no shell does that in `--store=~/x`, under cron or in Python."""
    return Path(os.path.expanduser(name))


@contextmanager
def replacing(path: Path, like: Path | None = None) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` whole and synced, or not at all.

    A new file is private to its owner, since it may quote mail; a replaced one keeps its mode
    and group. A new one takes those of the file `like` instead, if that is given.
    The stream's descriptor is open for reading too, so that the draft can be checked.
    """
    target = Path(os.path.realpath(path))  # write through a symlink, not over it
    draft = target.with_name(f".{target.name}{DRAFT_SUFFIX}")
    try:
        if target.exists() and not target.is_file():
            raise UsageError(f"{path} is not a regular file. Name a file to write.")
        with _claim_draft(draft) as stream:
            try:
                _inherit_access(stream.fileno(), target if target.exists() else like or target)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
                os.replace(draft, target)
            except BaseException:
                draft.unlink(missing_ok=True)
                raise
        sync_directory(target.parent)
    except OSError as error:
        raise write_failure(path, error) from error


def refuse_foreign(path: Path, kind: str, is_of_kind: Callable[[BinaryIO], bool]) -> None:
    """Refuse to overwrite a file of another kind, which the user probably named by mistake."""
    if os.path.isfile(path) and os.path.getsize(path):
        with path.open("rb") as stream:
            if not is_of_kind(stream):
                raise UsageError(
                    f"{path} exists and is not {kind}, so it is not replaced. "
                    "Name another file, or delete it first."
                )


def make_private_directory(path: Path) -> None:
    """Make the directory if need be, and close it to everyone but its owner."""
    try:
        path.mkdir(0o700, parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            if not os.listdir(descriptor):  # one that is in use keeps the mode its owner gave it
                with suppress(PermissionError):  # it may be somebody else's
                    os.fchmod(descriptor, 0o700)
                _adopt_owner(descriptor, path.resolve().parent)
                sync_directory(path.resolve().parent)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise write_failure(path, error) from error


def write_failure(path: Path, error: OSError) -> StorageError:
    return StorageError(
        f"cannot write {path}: {error.strerror or error}. "
        "Check the folder, its permissions and its free space, then run the command again."
    )


def sync_directory(path: Path) -> None:
    """Make the names in a directory survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # not every file system can
            raise
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path, what: str) -> Iterator[None]:
    """Hold an exclusive lock on the file `path`, which the system frees if we die.

    Waits `$DGM_LOCK_TIMEOUT` seconds for it, then says who holds `what`.
    """
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    except OSError as error:
        raise write_failure(path, error) from error
    try:
        _adopt_owner(descriptor, path.parent)
        if not _wait_for_lock(descriptor):
            holder = os.pread(descriptor, 200, 0).decode(errors="replace").strip()
            raise BusyError(
                f"{what} is in use by {holder or 'another process'}. "
                "Try again later, or set DGM_LOCK_TIMEOUT to wait more seconds."
            )
        with suppress(OSError):  # this only serves the message above
            command = " ".join([Path(sys.argv[0]).name, *sys.argv[1:2]])
            os.ftruncate(descriptor, 0)
            os.pwrite(descriptor, os.fsencode(f"process {os.getpid()} ({command})\n"), 0)
        yield
    finally:
        os.close(descriptor)


def _wait_for_lock(descriptor: int) -> bool:
    try:
        deadline = time.monotonic() + float(os.environ.get("DGM_LOCK_TIMEOUT") or _LOCK_TIMEOUT)
    except ValueError:
        raise UsageError("DGM_LOCK_TIMEOUT is not a number. Set it to seconds.") from None
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(_LOCK_POLL)
        else:
            return True


@contextmanager
def _claim_draft(draft: Path) -> Iterator[BinaryIO]:
    """Create and lock a draft. Its name is fixed, so the next write removes a crash's leftover."""
    while True:
        try:
            descriptor = os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError:
            _clear_draft(draft)
            continue
        with open(descriptor, "wb") as stream:
            if _lock_draft(descriptor, draft):
                yield stream
                return


def _clear_draft(draft: Path) -> None:
    """Wait for its writer, if any, and remove it. It is not reused, as others may have it open."""
    access = os.O_RDWR if os.access(draft, os.W_OK) else os.O_RDONLY  # NFS locks need O_RDWR
    with suppress(FileNotFoundError):
        descriptor = os.open(draft, access | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            if _lock_draft(descriptor, draft):
                draft.unlink()
        finally:
            os.close(descriptor)


def _lock_draft(descriptor: int, draft: Path) -> bool:
    """False if the process that we waited for has renamed or removed the file."""
    if not _wait_for_lock(descriptor):
        raise BusyError(f"another process is writing {draft}. Try again later.")
    try:
        return os.path.samestat(os.fstat(descriptor), draft.stat())
    except FileNotFoundError:
        return False


def _inherit_access(descriptor: int, target: Path) -> None:
    if target.exists():
        status = target.stat()
        with suppress(OSError):  # a group that we are not in, or that a container does not map
            os.fchown(descriptor, -1, status.st_gid)
        with suppress(PermissionError):  # a file system without modes
            os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
        _adopt_owner(descriptor, target)
    else:
        _adopt_owner(descriptor, target.parent)


def _adopt_owner(descriptor: int, like: Path) -> None:
    """What root's cron job writes among a user's files must stay readable to that user."""
    if os.geteuid() == 0:
        owner = like.stat()
        if os.fstat(descriptor).st_uid != 0:
            return
        with suppress(PermissionError):  # some network and removable file systems
            os.fchown(descriptor, owner.st_uid, owner.st_gid)
