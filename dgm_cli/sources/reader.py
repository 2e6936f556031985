"""Running a task over the documents of some sources, here or on workers, in input order.

The files are listed, then cut into batches of about 4 MB. A worker parses a batch into documents
and runs the task on them. It opens small files itself; large ones are read here and sent to it.
"""

import gc
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, filterfalse, groupby
from typing import NamedTuple, TypeVar, cast

from dgm_cli.compression import COMPRESSED_SUFFIXES
from dgm_cli.errors import DataError, UsageError
from dgm_cli.parallel.workers import ALONE, NotHereError, Workers
from dgm_cli.records import (
    READING,
    Document,
    Form,
    Notice,
    Record,
    Reporter,
    SourceFile,
    Unreadable,
)
from dgm_cli.sources.batches import BATCH_RECORDS, Batch, Caution, ready, summed_up
from dgm_cli.sources.faults import out_of_memory
from dgm_cli.sources.limits import LARGE_DOCUMENT, MIB, OUT_OF_MEMORY
from dgm_cli.sources.listing import FileList, Listed, Member
from dgm_cli.sources.options import Inputs, ReadOptions, lacks_attributes
from dgm_cli.sources.read_file import read_file, read_whole_files
from dgm_cli.sources.streams import BLOCK
from dgm_cli.sources.survey import files_of

Result = TypeVar("Result")
Task = Callable[[list[Document]], Result]
# The bytes read, the remarks, the results, and the formats that the documents came in.
_Outcome = tuple[int, list[Unreadable | Notice], list[Result], set[str]]

# Starting workers takes about as long as reading this many bytes. Opening a file counts as bytes.
_WORTH_WORKERS = 40_000_000
_BYTES_PER_FILE = 10_000
_LARGE_FILE = 1 << 20
_MOST_NOTICES = 20
_TASK_CHARACTERS = 8 << 20  # for one call of the task; only a compressed batch holds more
_FULL_BYTES = 4 * MIB
_LEAST_RECORD_BYTES = _FULL_BYTES // BATCH_RECORDS  # a record counts this much, however short
_SMALL_FILE = 256 << 10
_COMPRESSION_RATIO = 16  # few files unpack to more than this many times their size
_COMPRESSED = (*COMPRESSED_SUFFIXES, ".xlsx", ".xlsm", ".parquet", ".pq", ".zip")


class Reader:
    """Reads the inputs. It warns of each record that it skips, and keeps those in `skipped`."""

    def __init__(self, inputs: Inputs, workers: Workers, reporter: Reporter) -> None:
        self._inputs = inputs
        self._workers = workers
        self._reporter = reporter
        self._noticed: set[str] = set()
        self._has_warned = False
        self._listed = 0  # files outside Maildirs
        self.skipped: list[Unreadable] = []

    def files(self) -> Iterator[Listed]:
        for source in self._inputs.sources:
            for file in files_of(source, self._inputs.options, self._notice):
                self._listed += _is_outside_maildir(file)
                yield file

    def run(self, task: Task[Result], files: Iterable[Listed] | None = None) -> Iterator[Result]:
        """The task's result for each batch of documents. The task must be picklable."""
        listed = FileList(self.files() if files is None else files)
        formats: set[str] = set()
        workers = self._workers_for(listed)
        batches = worker_batches(
            _with_base(listed) if workers.cluster else listed, self._inputs.options
        )
        process = partial(_or_hand_back, _process_on_cluster if workers.cluster else _process, task)
        # Batches of large files carry their text; those of small ones carry only paths.
        bulky = (listed.size or 0) > _LARGE_FILE * listed.count
        with self._summing_up(), self._reporter.progress(READING, listed.size) as advance:
            for outcome in workers.map(process, batches, bulky=bulky):
                if isinstance(outcome, _HandedBack):
                    self._warn_not_shared(outcome.missing)
                    outcome = _process(task, outcome.batch)
                size, remarks, results, found = outcome
                formats |= found
                self._report(remarks)
                advance(size)
                yield from results
        if lacking := self._inputs.options.attributes_lacking_in(formats):
            self._reporter.warn(f"{lacks_attributes(lacking)} In a pipe, add --input-format.")
        unused = self._inputs.options.unused_by(formats) if formats else []
        # A file that the caller left out, such as an unchanged sheet, may well use them.
        if unused and self._listed == sum(map(_is_outside_maildir, listed)):
            for flag in unused:
                read_as = " or ".join(sorted(formats))
                complaint = f"{flag} has no effect on {read_as} input. Leave it out."
                if flag == "--attribute-column":  # released options may only warn
                    raise UsageError(complaint)
                self._reporter.warn(complaint)

    def _workers_for(self, files: FileList) -> Workers:
        if files.size is None:  # reading a pipe ahead for workers would hold its answers back
            return ALONE
        is_large = files.size + _BYTES_PER_FILE * files.count > _WORTH_WORKERS
        return self._workers if is_large or self._workers.cluster else ALONE

    def _warn_not_shared(self, missing: str) -> None:
        if self._workers.cluster and not self._has_warned:
            self._has_warned = True
            self._reporter.warn(
                f"a worker does not see {missing} as it is here, so this machine does such work "
                "itself. Share the sources and the model with the workers, at the same paths."
            )

    def _notice(self, message: str) -> None:
        """Show only the first few, since each of ten thousand files may have one."""
        if message not in self._noticed and len(self._noticed) <= _MOST_NOTICES:
            self._noticed.add(message)
            is_last = len(self._noticed) > _MOST_NOTICES
            self._reporter.note("Further notes on files are not shown." if is_last else message)

    def _report(self, remarks: Iterable[Unreadable | Notice]) -> None:
        for remark in remarks:
            if isinstance(remark, Caution):
                self._reporter.warn(remark.message)
            elif isinstance(remark, Notice):
                self._notice(remark.message)
            elif self._inputs.strict:
                raise DataError(f"{remark.id}: {remark.reason} Without --strict it is skipped.")
            else:
                if not remark.is_summed_up:
                    self._reporter.warn(f"skipped {remark.id}: {remark.reason}")
                self.skipped.append(remark)

    @contextmanager
    def _summing_up(self) -> Iterator[None]:
        """Also when the run ends early, as the skipped rows may be the reason that it does."""
        earlier = len(self.skipped)
        try:
            yield
        finally:
            for warning in summed_up(r for r in self.skipped[earlier:] if r.is_summed_up):
                self._reporter.warn(warning)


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
    if isinstance(file, Unreadable) or file.size is None or isinstance(file.source, Member):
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
    reported = 0
    content = min(_COMPRESSION_RATIO * size, BLOCK)  # the first batch may be the whole file
    for batch, taken in read_file(file, options):
        step = max(0, min(taken, size) - reported)
        reported += step
        yield WorkerBatch([batch], step, content if batch.length else 0)
        if batch.length:
            content = BLOCK
    yield WorkerBatch([ready()], size - reported)


def _of_pipe(file: SourceFile, options: ReadOptions) -> Iterator[WorkerBatch]:
    yield WorkerBatch([ready()], urgent=True)  # what came before the pipe does not wait for it
    for batch, _ in read_file(file, options):
        yield WorkerBatch([batch], urgent=True)


class _HandedBack(NamedTuple):
    """A batch that a worker could not do, because it does not see a source or the model."""

    batch: WorkerBatch
    missing: str


def _is_outside_maildir(file: Listed) -> bool:
    return isinstance(file, SourceFile) and not file.maildir


def _with_base(files: Iterable[Listed]) -> Iterator[Listed]:
    """A cluster's workers have other working directories, so tell them ours."""
    base = os.path.join(os.getcwd(), "")
    return (file._replace(base=base) if isinstance(file, SourceFile) else file for file in files)


def _or_hand_back(
    process: Callable[[Task[Result], WorkerBatch], _Outcome[Result]],
    task: Task[Result],
    batch: WorkerBatch,
) -> _Outcome[Result] | _HandedBack:
    try:
        return process(task, batch)
    except NotHereError as error:
        return _HandedBack(batch, str(error))


def _process(task: Task[Result], batch: WorkerBatch) -> _Outcome[Result]:
    with _collector_paused():
        return _apply(task, batch.records(), batch.size)


def _process_on_cluster(task: Task[Result], batch: WorkerBatch) -> _Outcome[Result]:
    """A file that differs here may have changed or may not be shared. Only the sender can tell."""
    if other := next(filterfalse(_is_as_listed, batch.unopened), None):
        raise NotHereError(other.location)
    records = list(batch.records())
    # A mail that has gone gives no record and no error, as mail clients move them all the time.
    read = {record.origin.path for record in records if not isinstance(record, Notice)}
    if gone := next((f for f in batch.unopened if f.maildir and f.path not in read), None):
        raise NotHereError(gone.location)
    return _apply(task, records, batch.size)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A batch makes many objects but no cycles, so searching for garbage would be wasted."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _is_as_listed(file: SourceFile) -> bool:
    try:
        status = os.stat(file.location)
    except OSError:
        return False
    is_same = status.st_size == file.size and int(status.st_mtime) == int(file.modified)
    return is_same and os.access(file.location, os.R_OK)


def _apply(task: Task[Result], records: Iterable[Record], size: int) -> _Outcome[Result]:
    """A large document goes to the task alone, so that running out of memory skips only it."""
    remarks: list[Unreadable | Notice] = []
    results: list[Result] = []
    documents: list[Document] = []
    formats: set[str] = set()
    characters = 0
    for record in records:
        if not isinstance(record, Document):
            remarks.append(record)
            continue
        formats.add(record.origin.input_format)
        length = len(record.text) + len(record.subject)
        if documents and (length >= LARGE_DOCUMENT or characters >= _TASK_CHARACTERS):
            results.append(task(documents))
            documents, characters = [], 0
        if length < LARGE_DOCUMENT:
            documents.append(record)
            characters += length
            continue
        try:
            results.append(task([record]))
        except MemoryError:
            if record.form is Form.FILE:
                remarks += out_of_memory(record.origin)
            else:
                remarks.append(Unreadable(record.id, OUT_OF_MEMORY, record.origin))
            if record.original:  # which keeps the row's place in the output
                row = record.original._replace(is_read=False)
                documents.append(Document(row.path, record.form, record.origin, 0, original=row))
    if documents or not results:
        results.append(task(documents))
    return size, remarks, results, formats
