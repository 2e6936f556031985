"""All the input, in order, as units of work for other processes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple, cast

from dgm_cli.records import Record, SourceFile, Unreadable
from dgm_cli.sources.batches import BATCH_RECORDS, Batch, ready
from dgm_cli.sources.limits import MIB
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.read_file import read_file, read_whole_files
from dgm_cli.sources.streams import BLOCK, COMPRESSED_SUFFIXES

_PARCEL_BYTES = 4 * MIB
_LEAST_RECORD_BYTES = _PARCEL_BYTES // BATCH_RECORDS  # a record weighs this much, however short
_SMALL_FILE = 256 << 10
_USUAL_COMPRESSION = 16  # at most
_EXPANDING = (*COMPRESSED_SUFFIXES, ".xlsx", ".xlsm")


@dataclass
class Parcel:
    """A picklable share of the input."""

    batches: list[Batch] = field(default_factory=list)
    size: int = 0  # bytes on disk that it accounts for
    unread: list[SourceFile] = field(default_factory=list)  # left for `records` to open

    def records(self) -> Iterator[Record]:
        """Do the work, a little at a time. Raises if a file that the user named cannot be used."""
        return chain.from_iterable(batch.finish() for batch in self.batches)


def parcels(files: Iterable[SourceFile | Unreadable], options: ReadOptions) -> Iterator[Parcel]:
    """Never holds a record back while it waits for a pipe."""
    parcel, weight = Parcel(), 0
    for share in _shares(files, options):
        parcel.batches.append(share.batch)
        parcel.size += share.size
        parcel.unread += share.unread
        weight += max(share.content, share.batch.length * _LEAST_RECORD_BYTES)
        if weight >= _PARCEL_BYTES or (share.urgent and weight):
            yield parcel
            parcel, weight = Parcel(), 0
    if weight or parcel.size:
        yield parcel


class _Share(NamedTuple):
    batch: Batch
    size: int = 0  # bytes on disk
    content: int = 0  # about how many bytes it holds, or will read
    urgent: bool = False
    unread: Sequence[SourceFile] = ()


def _shares(files: Iterable[SourceFile | Unreadable], options: ReadOptions) -> Iterator[_Share]:
    for small, run in groupby(files, _is_small):
        if small:
            yield from _named_only(cast(Iterator[SourceFile], run), options)
            continue
        for file in run:
            if isinstance(file, Unreadable):
                yield _Share(ready(file))
            elif file.size is None:
                yield from _piped(file, options)
            else:
                yield from _streamed(file, file.size, options)


def _is_small(file: SourceFile | Unreadable) -> bool:
    """Whether a worker can be left to open the file and read it all at once."""
    if isinstance(file, Unreadable) or file.size is None:
        return False
    return bool(file.maildir) or (
        file.size <= _SMALL_FILE and not file.path.lower().endswith(_EXPANDING)
    )


def _named_only(files: Iterator[SourceFile], options: ReadOptions) -> Iterator[_Share]:
    for first in files:
        group, size = [first], first.size or 0
        while size < BLOCK and len(group) < BATCH_RECORDS // 4 and (file := next(files, None)):
            group.append(file)
            size += file.size or 0
        batch = Batch(partial(read_whole_files, group, options), len(group))
        yield _Share(batch, size, size, unread=group)


def _streamed(file: SourceFile, size: int, options: ReadOptions) -> Iterator[_Share]:
    counted = 0
    content = min(_USUAL_COMPRESSION * size, BLOCK)
    for batch, taken in read_file(file, options):
        step = max(0, min(taken, size) - counted)
        counted += step
        yield _Share(batch, step, content if batch.length else 0)
        if batch.length:
            content = BLOCK
    yield _Share(ready(), size - counted)


def _piped(file: SourceFile, options: ReadOptions) -> Iterator[_Share]:
    yield _Share(ready(), urgent=True)  # what came before the pipe does not wait for it
    for batch, _ in read_file(file, options):
        yield _Share(batch, urgent=True)
