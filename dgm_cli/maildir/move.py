"""Moving one file so that a crash leaves it in one place, or at worst in two."""

import ctypes
import errno
import os
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from dgm_cli.files import sync_directory

_AT_FDCWD = -100
_RENAME_NOREPLACE = 1


def move_file(source: str, target: str, draft: Path) -> None:
    """Give `source` the unused name `target`; across file systems, by way of a copy at `draft`.

    If this raises, `source` was not removed, but a whole copy may be at `target`.
    """
    try:
        rename_new(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        try:
            _copy(source, draft)
            rename_new(str(draft), target)
        finally:
            draft.unlink(missing_ok=True)
        sync_directory(Path(target).parent)
        os.unlink(source)


def rename_new(source: str, target: str) -> None:
    """One atomic rename, which fails rather than replace a file."""
    if renameat2 := _renameat2():
        names = _AT_FDCWD, os.fsencode(source), _AT_FDCWD, os.fsencode(target)
        if renameat2(*names, _RENAME_NOREPLACE) == 0:
            return
        if (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS):
            raise OSError(code, os.strerror(code), source)
    # NFS and other systems lack the flag. Nobody can take our names meanwhile: they are random.
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target)
    os.rename(source, target)


@cache
def _renameat2() -> Callable[..., int] | None:
    return getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)


def _copy(source: str, draft: Path) -> None:
    with (
        open(os.open(source, os.O_RDONLY | os.O_NOFOLLOW), "rb") as original,
        open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as copy,
    ):
        status = os.fstat(original.fileno())
        shutil.copyfileobj(original, copy)
        copy.flush()
        with suppress(PermissionError):  # only root can give a file away
            os.fchown(copy.fileno(), status.st_uid, status.st_gid)
        os.fchmod(copy.fileno(), stat.S_IMODE(status.st_mode))
        os.utime(copy.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
        os.fsync(copy.fileno())
