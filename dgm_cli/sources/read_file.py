"""Reading one file: open it, cut it into batches, and report its notes and faults."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice

from dgm_cli.records import Document, Record, SourceFile, Unreadable
from dgm_cli.sources.batches import BATCH_RECORDS, Batch, joined, notice, ready
from dgm_cli.sources.detection import format_of_bytes, is_archive, is_named_as_sheet
from dgm_cli.sources.faults import out_of_memory, skipped
from dgm_cli.sources.formats import read_stream
from dgm_cli.sources.label_cells import with_labels_read
from dgm_cli.sources.limits import MIB, FileFault
from dgm_cli.sources.listing import Listed, find_renamed, is_named
from dgm_cli.sources.maildir_files import with_mail_bytes
from dgm_cli.sources.options import InputFormat, ReadOptions
from dgm_cli.sources.streams import BLOCK, ByteStream, opened
from dgm_cli.sources.survey import with_strays_marked

_MOST_BATCHES_OF_A_SMALL_FILE = 100
_MOST_TEXT_OF_A_SMALL_FILE = 128 * MIB
_SAMPLE_DOCUMENTS = 1_000
_SAMPLE_BATCHES = 3  # the first may hold only a header
# Seconds to wait for more of a pipe before detecting its format, by whether labels are needed.
# Someone may be waiting for a prediction, so that gets little.
_PATIENCE = {False: 0.05, True: 2.0}


def read_file(file: SourceFile, options: ReadOptions) -> Iterator[tuple[Batch, int]]:
    """Each batch, with how many bytes have been taken from the file so far."""
    try:
        with opened(file) as handle:
            stream = handle.stream(_PATIENCE[options.needs_labels])
            read = _read_zip if is_named(file) and is_archive(file, stream.head) else _read_opened
            for batch in read(stream, file, options):
                yield batch, handle.taken
    except FileNotFoundError as error:
        if file.maildir is None:
            yield ready(skipped(error, file)), 0
        elif renamed := find_renamed(file.path, file.maildir):
            yield from read_file(file._replace(path=renamed[0]), options)
    except (FileFault, OSError) as error:
        yield Batch(partial(_fail, error, _picklable(file)), 1), 0
    except MemoryError:
        yield Batch(partial(out_of_memory, _picklable(file)), 1), 0


def _read_opened(stream: ByteStream, file: SourceFile, options: ReadOptions) -> Iterator[Batch]:
    if file.choose_settings:
        file = file._replace(settings=file.choose_settings(stream.head), choose_settings=None)
    options = options.completed_by(file.settings)
    notes: dict[str, bool] = {}  # whether each has been passed on
    for batch in chain(read_stream(stream, file, options, partial(_add_note, notes)), [ready()]):
        for message in [message for message, told in notes.items() if not told]:
            notes[message] = True
            yield ready(notice(file, message))
        yield Batch(partial(_finish, batch, file, options), batch.length)


def _read_zip(stream: ByteStream, file: SourceFile, options: ReadOptions) -> Iterator[Batch]:
    """A zip that listing could not look into, such as one in a pipe, or a workbook."""
    from dgm_cli.sources.archives import members_of
    from dgm_cli.sources.zip_files import close_archive

    notes: list[str] = []
    with stream.whole_file() as content:
        try:
            members = members_of(file, f"/dev/fd/{content.fileno()}", notes.append)
            if members is None:
                yield from _read_opened(ByteStream.of_file(content), file, options)
            else:
                yield ready(*(notice(file, message) for message in notes))
                yield from _read_members(with_strays_marked(iter(members), options), file, options)
        finally:
            close_archive()


def _read_members(
    members: Iterable[Listed], archive: SourceFile, options: ReadOptions
) -> Iterator[Batch]:
    """Small files share a batch, since each batch of a pipe is processed on its own."""
    held: list[Batch] = []
    size = 0
    for member in members:
        if isinstance(member, Unreadable):
            held.append(ready(member))
            continue
        if is_named(member) or is_named_as_sheet(member.path):
            member = member._replace(choose_settings=archive.choose_settings)
        size += member.size or 0
        for batch, _ in read_file(member._replace(settings=archive.settings), options):
            held.append(batch)
            if batch.length > 1 or size >= BLOCK or len(held) >= BATCH_RECORDS // 4:
                yield joined(held)
                held, size = [], 0
    yield joined(held)


def _picklable(file: SourceFile) -> SourceFile:
    return file._replace(choose_settings=None)


def read_whole_files(files: Sequence[SourceFile], options: ReadOptions) -> Iterator[Record]:
    """One file at a time, since each may unpack to far more than its size."""
    if options.input_format or not any(file.maildir for file in files):
        for file in files:
            yield from _read_whole_file(file, options)
        return
    from dgm_cli.sources.mail import read_mail

    for file, raw in with_mail_bytes(files):
        if raw is None:
            yield from _read_whole_file(file, options)
        else:
            yield read_mail(raw, file.path, file, file.label, options.identifies)


def _read_whole_file(file: SourceFile, options: ReadOptions) -> list[Record]:
    """For a file that is small on disk, though it may be compressed without saying so."""
    records: list[Record] = []
    characters = 0
    for count, (batch, _) in enumerate(read_file(file, options)):
        if count > _MOST_BATCHES_OF_A_SMALL_FILE or characters > _MOST_TEXT_OF_A_SMALL_FILE:
            fault = FileFault(
                "unpacks to a great deal. End its name in .gz, .bz2, .xz or .zst to read it."
            )
            return [skipped(fault, file)]
        for record in batch.finish():
            records.append(record)
            characters += len(record.text) if isinstance(record, Document) else 0
    return records


def _add_note(notes: dict[str, bool], message: str) -> None:
    notes.setdefault(message, False)


def _finish(batch: Batch, file: SourceFile, options: ReadOptions) -> list[Record]:
    try:
        return with_labels_read(list(batch.finish()), options)
    except FileFault as fault:
        return [skipped(fault, file)]
    except MemoryError:
        return [*out_of_memory(file)]


def _fail(error: FileFault | OSError, file: SourceFile) -> list[Record]:
    """Fail in a batch of its own, so that the records before the fault still arrive."""
    return [skipped(error, file)]


def first_documents(file: SourceFile, options: ReadOptions, head: bytes | None) -> list[Document]:
    """A sample, to see whether these options suit the file. Empty if they cannot read it."""
    with suppress(FileFault, OSError), _start_of(file, head) as stream:
        for batch in islice(read_stream(stream, file, options, lambda note: None), _SAMPLE_BATCHES):
            if documents := [record for record in batch.finish() if isinstance(record, Document)]:
                return documents[:_SAMPLE_DOCUMENTS]
    return []


def holds_mail(file: SourceFile, options: ReadOptions, head: bytes | None) -> bool:
    with suppress(FileFault, OSError), _start_of(file, head) as stream:
        return format_of_bytes(file, stream.head, options) in (InputFormat.MAIL, InputFormat.MBOX)
    return False


@contextmanager
def _start_of(file: SourceFile, head: bytes | None) -> Iterator[ByteStream]:
    """A pipe can be read only once, so its `head` stands in for it."""
    if head is not None:
        yield ByteStream(head, bytes)
    else:
        with opened(file) as handle:
            yield handle.stream(patience=0.0)
