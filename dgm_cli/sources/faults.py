"""Whether a file that cannot be read is skipped, or stops the command."""

from dgm_cli.errors import DataError, StorageError
from dgm_cli.records import SourceFile, Unreadable
from dgm_cli.sources.limits import OUT_OF_MEMORY, ArchiveFault, FileFault, NotTextFault
from dgm_cli.sources.listing import Member, is_named


def skipped(error: FileFault | OSError, file: SourceFile) -> Unreadable:
    """A file in a folder or a list is skipped. One that the user named stops the command."""
    if isinstance(error, OSError):
        reason = f"cannot be read: {error.strerror or error}. Check it and its permissions."
        if is_named(file) and not file.maildir:
            raise StorageError(f"{file.path} {reason}") from error
        return Unreadable(file.path, reason, file)
    place = file.path if error.line is None else f"{file.path}:{error.line}"
    if isinstance(error, ArchiveFault) and isinstance(file.source, Member):
        is_fatal = file.source.is_archive_named
    else:
        is_fatal = is_named(file) and not file.maildir and not isinstance(error, NotTextFault)
    if is_fatal:
        raise DataError(f"{place}: {error}") from error
    return Unreadable(place, str(error), file)


def out_of_memory(file: SourceFile) -> list[Unreadable]:
    """As with other faults, a file in a folder is skipped, and one that was named is an error."""
    if is_named(file) and not file.maildir:
        raise StorageError(f"{file.path}: {OUT_OF_MEMORY}")
    return [Unreadable(file.path, OUT_OF_MEMORY, file)]
