"""Running a task over the documents of some sources, here or on workers, in input order."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, filterfalse
from typing import NamedTuple, TypeVar

from dgm_cli.errors import DataError
from dgm_cli.parallel import ALONE, NotHereError, Workers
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
from dgm_cli.sources.batches import placeholder
from dgm_cli.sources.file_list import FileList, Listed
from dgm_cli.sources.inputs import Inputs
from dgm_cli.sources.limits import LARGE_DOCUMENT, OUT_OF_MEMORY
from dgm_cli.sources.listing import list_files
from dgm_cli.sources.parcels import Parcel, parcels
from dgm_cli.sources.reading import out_of_memory

Result = TypeVar("Result")
Task = Callable[[list[Document]], Result]
_Done = tuple[int, list[Unreadable | Notice], list[Result]]  # bytes read, remarks, results

# Starting workers takes about as long as reading this many bytes, where a file counts extra.
_WORTH_WORKERS = 40_000_000
_BYTES_PER_FILE = 10_000
_LARGE_FILE = 1 << 20
_MOST_NOTICES = 20
_BATCH_CHARACTERS = 8 << 20  # more than a parcel holds, unless its files were compressed


class Reader:
    """Names the records that it has to skip, and keeps them in `skipped`."""

    def __init__(self, inputs: Inputs, workers: Workers, reporter: Reporter) -> None:
        self._inputs = inputs
        self._workers = workers
        self._reporter = reporter
        self._noticed: set[str] = set()
        self._has_warned = False
        self.skipped: list[Unreadable] = []

    def files(self) -> Iterator[Listed]:
        return chain.from_iterable(map(list_files, self._inputs.sources))

    def run(self, task: Task[Result], files: Iterable[Listed] | None = None) -> Iterator[Result]:
        """The task's result for each batch of documents. It must survive pickling."""
        listed = FileList(self.files() if files is None else files)
        workers = self._workers_for(listed)
        work = parcels(_located(listed) if workers.cluster else listed, self._inputs.options)
        process = _process_elsewhere if workers.cluster else _process
        # The parcels of large files carry their text; those of small ones only name them.
        bulky = (listed.size or 0) > _LARGE_FILE * listed.count
        with self._reporter.progress(READING, listed.size) as advance:
            for outcome in workers.map(partial(_or_decline, process, task), work, bulky=bulky):
                if isinstance(outcome, _Declined):
                    self._report_declined(outcome.lacking)
                    outcome = _process(task, outcome.parcel)
                size, remarks, results = outcome
                self._report(remarks)
                advance(size)
                yield from results

    def _workers_for(self, files: FileList) -> Workers:
        if files.size is None:  # reading a pipe ahead for workers would hold its answers back
            return ALONE
        is_large = files.size + _BYTES_PER_FILE * files.count > _WORTH_WORKERS
        return self._workers if is_large or self._workers.cluster else ALONE

    def _report_declined(self, lacking: str) -> None:
        if self._workers.cluster and not self._has_warned:
            self._has_warned = True
            self._reporter.warn(
                f"a worker does not see {lacking} as it is here, so this machine does such work "
                "itself. Share the sources and the model with the workers, at the same paths."
            )

    def _notice(self, message: str) -> None:
        """A folder of ten thousand files in one legacy encoding has a notice for each."""
        if message not in self._noticed and len(self._noticed) <= _MOST_NOTICES:
            self._noticed.add(message)
            is_enough = len(self._noticed) > _MOST_NOTICES
            self._reporter.note("Further notes on files are not shown." if is_enough else message)

    def _report(self, remarks: Iterable[Unreadable | Notice]) -> None:
        for remark in remarks:
            if isinstance(remark, Notice):
                self._notice(remark.message)
            elif self._inputs.strict:
                raise DataError(f"{remark.id}: {remark.reason} Without --strict it is skipped.")
            else:
                self._reporter.warn(f"skipped {remark.id}: {remark.reason}")
                self.skipped.append(remark)


class _Declined(NamedTuple):
    parcel: Parcel
    lacking: str


def _located(files: Iterable[Listed]) -> Iterator[Listed]:
    base = os.path.join(os.getcwd(), "")
    return (file._replace(base=base) if isinstance(file, SourceFile) else file for file in files)


def _or_decline(
    process: Callable[[Task[Result], Parcel], _Done[Result]], task: Task[Result], parcel: Parcel
) -> _Done[Result] | _Declined:
    try:
        return process(task, parcel)
    except NotHereError as error:
        return _Declined(parcel, str(error))


def _process(task: Task[Result], parcel: Parcel) -> _Done[Result]:
    with _collector_paused():
        return _apply(task, parcel.records(), parcel.size)


def _process_elsewhere(task: Task[Result], parcel: Parcel) -> _Done[Result]:
    """Only the sender can tell a file that has changed or gone from one that is not shared."""
    if other := next(filterfalse(_is_as_listed, parcel.unread), None):
        raise NotHereError(other.location)
    records = list(parcel.records())
    # A mail that is gone leaves no record, as mail clients move them all the time.
    read = {record.origin for record in records if not isinstance(record, Notice)}
    if gone := next((file for file in parcel.unread if file.maildir and file not in read), None):
        raise NotHereError(gone.location)
    return _apply(task, records, parcel.size)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A parcel makes many containers but no cycles, and looking for them is a tenth of its time."""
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


def _apply(task: Task[Result], records: Iterable[Record], size: int) -> _Done[Result]:
    """A large document is a batch of its own, so that running out of memory costs only itself."""
    remarks: list[Unreadable | Notice] = []
    results: list[Result] = []
    batch: list[Document] = []
    characters = 0
    for record in records:
        if not isinstance(record, Document):
            remarks.append(record)
            continue
        length = len(record.text) + len(record.subject)
        if batch and (length >= LARGE_DOCUMENT or characters >= _BATCH_CHARACTERS):
            results.append(task(batch))
            batch, characters = [], 0
        if length < LARGE_DOCUMENT:
            batch.append(record)
            characters += length
            continue
        try:
            results.append(task([record]))
        except MemoryError:
            if record.form is Form.FILE:
                remarks += out_of_memory(record.origin)
            else:
                remarks.append(Unreadable(record.id, OUT_OF_MEMORY, record.origin))
            if row := record.original:
                batch.append(placeholder(record.origin, record.form, row.header, row.cells))
    if batch or not results:
        results.append(task(batch))
    return size, remarks, results
