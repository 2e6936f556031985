"""The files of a source, after a look inside: archives are opened, and folders are sampled."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice

from dgm_cli.records import Form, Source, SourceFile
from dgm_cli.sources.detection import is_archive
from dgm_cli.sources.faults import skipped
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.listing import Listed, is_named, list_files, split_at_archive
from dgm_cli.sources.options import InputFormat, ReadOptions
from dgm_cli.sources.streams import opened

_SURVEYED_FILES = 1_000
_SAMPLED_FILES = 5
_SAMPLED_BYTES = 1 << 16


def files_of(source: Source, options: ReadOptions, note: Callable[[str], None]) -> Iterator[Listed]:
    return with_strays_marked(_with_archive_opened(source, note), options)


def with_strays_marked(files: Iterator[Listed], options: ReadOptions) -> Iterator[Listed]:
    """If the files of one source are text, tell their readers that LIBSVM does not belong there."""
    first = list(islice(files, _SURVEYED_FILES))
    is_detected = not options.input_format and options.trained_form is not Form.VECTOR
    if is_detected and len(first) > 1 and _holds_text(first):
        return map(_among_text, chain(first, files))
    return chain(first, files)


def _with_archive_opened(source: Source, note: Callable[[str], None]) -> Iterator[Listed]:
    path, _ = split_at_archive(source.path)
    for file in list_files(source):
        if isinstance(file, SourceFile) and file.path == path and _may_be_archive(file):
            yield from _members(file, note)
        else:
            yield file


def _may_be_archive(file: SourceFile) -> bool:
    """A pipe cannot be looked into yet, and opening every file of a long list would be slow."""
    if file.size is None or file.maildir:
        return False
    if is_named(file) or file.path.lower().endswith(".zip"):
        with suppress(OSError), open(file.location, "rb", 0) as content:  # reading reports errors
            return is_archive(file, os.pread(content.fileno(), 16, 0))
    return False


def _members(archive: SourceFile, note: Callable[[str], None]) -> list[Listed]:
    from dgm_cli.sources.archives import members_of

    try:
        members = members_of(archive, archive.location, lambda why: note(f"{archive.path}: {why}"))
    except (FileFault, OSError) as error:
        return [skipped(error, archive)]
    return members or [archive]


def _holds_text(listed: list[Listed]) -> bool:
    """Whether most of a folder is not LIBSVM. If it has folders of classes, they alone decide."""
    files = [file for file in listed if isinstance(file, SourceFile) and file.size]
    files = [file for file in files if file.label != file.source.label] or files
    sample = files[:: len(files) // _SAMPLED_FILES or 1]
    return 2 * sum(map(_holds_vectors, sample)) < len(sample)


def _holds_vectors(file: SourceFile) -> bool:
    if file.maildir:
        return False
    from dgm_cli.sources.lines import is_libsvm

    with suppress(FileFault, OSError), opened(file) as handle:
        lines = handle.stream(patience=0.0).head[:_SAMPLED_BYTES].decode("utf-8-sig", "replace")
        return is_libsvm([line.rstrip(":") for line in lines.splitlines() if line.strip()])
    return False


def _among_text(file: Listed) -> Listed:
    if isinstance(file, SourceFile) and not file.maildir:
        return file._replace(input_format=InputFormat.TEXT)
    return file
