"""Joining the small batches that files are read in, into ones worth sending to a worker."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby
from typing import cast

from dgm_cli.records import Record, SourceFile, Unreadable
from dgm_cli.sources.batches import BATCH_RECORDS, Batch, ready
from dgm_cli.sources.limits import MIB
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.read_file import read_file, read_whole_files
from dgm_cli.sources.streams import BLOCK, COMPRESSED_SUFFIXES

_FULL_BYTES = 4 * MIB
_LEAST_RECORD_BYTES = _FULL_BYTES // BATCH_RECORDS  # a record counts this much, however short
_SMALL_FILE = 256 << 10
_COMPRESSION_RATIO = 16  # few files unpack to more than this many times their size
_COMPRESSED = (*COMPRESSED_SUFFIXES, ".xlsx", ".xlsm")


@dataclass
class WorkerBatch:
    """Consecutive batches that go to a worker together. It can be pickled."""

    batches: list[Batch] = field(default_factory=list)
    size: int = 0  # bytes on disk, for the progress bar
    content: int = 0  # about how many bytes it holds or will read
    unopened: list[SourceFile] = field(default_factory=list)  # files that the worker will open
    urgent: bool = False  # whether to send it at once, because more input may be long in coming

    def records(self) -> Iterator[Record]:
        """Parse the batches one by one. Raises if a file that the user named cannot be used."""
        return chain.from_iterable(batch.finish() for batch in self.batches)


def worker_batches(
    files: Iterable[SourceFile | Unreadable], options: ReadOptions
) -> Iterator[WorkerBatch]:
    """All the input, in order. No record is held back while we wait for a pipe."""
    joined = WorkerBatch()
    for single in _single_batches(files, options):
        joined.batches += single.batches
        joined.size += single.size
        joined.content += max(single.content, single.batches[0].length * _LEAST_RECORD_BYTES)
        joined.unopened += single.unopened
        if joined.content >= _FULL_BYTES or (single.urgent and joined.content):
            yield joined
            joined = WorkerBatch()
    if joined.content or joined.size:
        yield joined


def _single_batches(
    files: Iterable[SourceFile | Unreadable], options: ReadOptions
) -> Iterator[WorkerBatch]:
    for small, run in groupby(files, _is_small):
        if small:
            yield from _of_small_files(cast(Iterator[SourceFile], run), options)
            continue
        for file in run:
            if isinstance(file, Unreadable):
                yield WorkerBatch([ready(file)])
            elif file.size is None:
                yield from _of_pipe(file, options)
            else:
                yield from _of_large_file(file, file.size, options)


def _is_small(file: SourceFile | Unreadable) -> bool:
    """Whether a worker can be left to open the file and read it all at once."""
    if isinstance(file, Unreadable) or file.size is None:
        return False
    return bool(file.maildir) or (
        file.size <= _SMALL_FILE and not file.path.lower().endswith(_COMPRESSED)
    )


def _of_small_files(files: Iterator[SourceFile], options: ReadOptions) -> Iterator[WorkerBatch]:
    for first in files:
        group, size = [first], first.size or 0
        while size < BLOCK and len(group) < BATCH_RECORDS // 4 and (file := next(files, None)):
            group.append(file)
            size += file.size or 0
        batch = Batch(partial(read_whole_files, group, options), len(group))
        yield WorkerBatch([batch], size, content=size, unopened=group)


def _of_large_file(file: SourceFile, size: int, options: ReadOptions) -> Iterator[WorkerBatch]:
    counted = 0
    content = min(_COMPRESSION_RATIO * size, BLOCK)  # the first batch may be the whole file
    for batch, taken in read_file(file, options):
        step = max(0, min(taken, size) - counted)
        counted += step
        yield WorkerBatch([batch], step, content if batch.length else 0)
        if batch.length:
            content = BLOCK
    yield WorkerBatch([ready()], size - counted)


def _of_pipe(file: SourceFile, options: ReadOptions) -> Iterator[WorkerBatch]:
    yield WorkerBatch([ready()], urgent=True)  # what came before the pipe does not wait for it
    for batch, _ in read_file(file, options):
        yield WorkerBatch([batch], urgent=True)
