"""Reading one file: detect its format, hand it to that format's reader, and report its faults."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from itertools import chain, islice

from dgm_cli.errors import DataError, StorageError, UsageError
from dgm_cli.records import Document, Form, Record, SourceFile, Unreadable
from dgm_cli.sources.batches import Batch, notice, ready, text_digest
from dgm_cli.sources.decoding import Note, decode, refuse_binary
from dgm_cli.sources.detection import (
    answers_each_line,
    format_of_bytes,
    format_of_text,
    is_label_tab_text,
)
from dgm_cli.sources.label_cells import with_labels_read
from dgm_cli.sources.limits import MIB, OUT_OF_MEMORY, RECORD_LIMIT, FileFault, NotTextFault
from dgm_cli.sources.listing import find_renamed, is_named
from dgm_cli.sources.options import InputFormat, ReadOptions
from dgm_cli.sources.streams import BLOCK, ByteStream, opened

_MOST_BATCHES_OF_A_SMALL_FILE = 100
_MOST_TEXT_OF_A_SMALL_FILE = 128 * MIB
_SAMPLE_DOCUMENTS = 1_000
_SAMPLE_BATCHES = 3  # the first may hold only a header
# Seconds to wait for more of a pipe before detecting its format, by whether labels are needed.
# Someone may be waiting for a prediction, so that gets little.
_PATIENCE = {False: 0.05, True: 2.0}


def read_file(file: SourceFile, options: ReadOptions) -> Iterator[tuple[Batch, int]]:
    """Each batch, with how many bytes have been taken from the file so far."""
    notes: dict[str, bool] = {}  # whether each has been passed on
    try:
        with opened(file) as handle:
            stream = handle.stream(_PATIENCE[options.needs_labels])
            if file.choose_settings:
                file = file._replace(
                    settings=file.choose_settings(stream.head), choose_settings=None
                )
            options = options.completed_by(file.settings)
            batches = _read_stream(stream, file, options, partial(_add_note, notes))
            for batch in chain(batches, [ready()]):
                for message in [message for message, told in notes.items() if not told]:
                    notes[message] = True
                    yield ready(notice(file, message)), handle.taken
                yield Batch(partial(_finish, batch, file, options), batch.length), handle.taken
    except FileNotFoundError as error:
        if file.maildir is None:
            yield ready(_skipped(error, file)), 0
        elif renamed := find_renamed(file.path, file.maildir):
            yield from read_file(file._replace(path=renamed[0]), options)
    except (FileFault, OSError) as error:
        yield Batch(partial(_fail, error, file), 1), 0
    except MemoryError:
        yield Batch(partial(out_of_memory, file), 1), 0


def read_whole_files(files: Sequence[SourceFile], options: ReadOptions) -> Iterator[Record]:
    """One file at a time, since each may unpack to far more than its size."""
    if options.input_format or not any(file.maildir for file in files):
        for file in files:
            yield from _read_whole_file(file, options)
        return
    from dgm_cli.sources.mail_files import read_maildir_file

    for file in files:
        mail = read_maildir_file(file, options.identifies) if file.maildir else None
        yield from [mail] if mail else _read_whole_file(file, options)


def out_of_memory(file: SourceFile) -> list[Unreadable]:
    """As with other faults, a file in a folder is skipped, and one that was named is an error."""
    if is_named(file) and not file.maildir:
        raise StorageError(f"{file.path}: {OUT_OF_MEMORY}")
    return [Unreadable(file.path, OUT_OF_MEMORY, file)]


def _read_whole_file(file: SourceFile, options: ReadOptions) -> list[Record]:
    """For a file that is small on disk, though it may be compressed without saying so."""
    records: list[Record] = []
    characters = 0
    for count, (batch, _) in enumerate(read_file(file, options)):
        if count > _MOST_BATCHES_OF_A_SMALL_FILE or characters > _MOST_TEXT_OF_A_SMALL_FILE:
            fault = FileFault(
                "unpacks to a great deal. End its name in .gz, .bz2, .xz or .zst to read it."
            )
            return [_skipped(fault, file)]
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
        return [_skipped(fault, file)]
    except MemoryError:
        return [*out_of_memory(file)]


def _fail(error: FileFault | OSError, file: SourceFile) -> list[Record]:
    """Fail in a batch of its own, so that the records before the fault still arrive."""
    return [_skipped(error, file)]


def _skipped(error: FileFault | OSError, file: SourceFile) -> Unreadable:
    """A file in a folder or a list is skipped. One that the user named stops the command."""
    if isinstance(error, OSError):
        reason = f"cannot be read: {error.strerror or error}. Check it and its permissions."
        if is_named(file) and not file.maildir:
            raise StorageError(f"{file.path} {reason}") from error
        return Unreadable(file.path, reason, file)
    place = file.path if error.line is None else f"{file.path}:{error.line}"
    if is_named(file) and not file.maildir and not isinstance(error, NotTextFault):
        raise DataError(f"{place}: {error}") from error
    return Unreadable(place, str(error), file)


def _read_stream(
    stream: ByteStream, file: SourceFile, options: ReadOptions, note: Note
) -> Iterator[Batch]:
    input_format = format_of_bytes(file, stream.head, options)
    if input_format is InputFormat.MAIL:
        from dgm_cli.sources.mail_files import read_mail_file

        yield from read_mail_file(stream, file, options, note)
    elif input_format is InputFormat.MBOX:
        from dgm_cli.sources.mail_files import read_mbox

        yield from read_mbox(stream, file, options, note)
    elif input_format is InputFormat.XLSX:
        from dgm_cli.sources.workbook import read_workbook

        yield from read_workbook(stream, file._replace(input_format=input_format), options, note)
    elif input_format is InputFormat.PARQUET:
        _require_pyarrow(file)
        from dgm_cli.sources.parquet import read_parquet

        yield from read_parquet(stream, file._replace(input_format=input_format), options, note)
    else:
        aligned = answers_each_line(file, options)
        if options.encoding is None and not aligned:
            refuse_binary(stream.head)
        pieces = decode(stream, options.encoding, note, prefer_feeds=aligned)
        first = next(pieces, "")
        input_format = input_format or format_of_text(file, first, options)
        file = file._replace(input_format=input_format)
        yield from _read_text(chain([first], pieces), input_format, file, options, note)


def _require_pyarrow(file: SourceFile) -> None:
    try:
        import_module("pyarrow.parquet")
    except ImportError as error:
        raise UsageError(
            f"{file.path}: Parquet needs pyarrow ({error}). "
            "In dgm's clone, run `pip install '.[parquet]'`, or the same with pipx or uv."
        ) from None


def _read_text(
    pieces: Iterator[str],
    input_format: InputFormat,
    file: SourceFile,
    options: ReadOptions,
    note: Note,
) -> Iterator[Batch]:
    if input_format in (InputFormat.CSV, InputFormat.TSV):
        from dgm_cli.sources.delimited import read_delimited

        return read_delimited(
            pieces, "\t" if input_format is InputFormat.TSV else ",", file, options, note
        )
    if input_format in (InputFormat.JSON, InputFormat.JSONL):
        from dgm_cli.sources.json_rows import read_json

        return read_json(pieces, file, options, note)
    if input_format is InputFormat.TEXT and not options.lines:
        return _read_document(pieces, file, options, note)
    from dgm_cli.sources.lines import read_lines

    return read_lines(pieces, input_format, file, options)


def _read_document(
    pieces: Iterator[str], file: SourceFile, options: ReadOptions, note: Note
) -> Iterator[Batch]:
    parts, size = [], 0
    for piece in pieces:
        parts.append(piece)
        size += len(piece)
        if size > RECORD_LIMIT:
            raise FileFault(
                f"is over the limit of {RECORD_LIMIT // MIB} MiB for one document. "
                "Split it, or add --lines."
            )
    text = "".join(parts)
    if options.needs_labels and file.label is None and is_named(file) and not options.input_format:
        lines = text[:BLOCK].splitlines()
        if len(lines) > 1 and is_label_tab_text(lines):
            note("read as one document. If each line is LABEL<TAB>TEXT, add --input-format tsv.")
    yield ready(Document(file.path, Form.FILE, file, text_digest(text), file.label, text))


def first_documents(file: SourceFile, options: ReadOptions, head: bytes | None) -> list[Document]:
    """A sample, to see whether these options suit the file. Empty if they cannot read it."""
    with suppress(FileFault, OSError), _start_of(file, head) as stream:
        for batch in islice(
            _read_stream(stream, file, options, lambda note: None), _SAMPLE_BATCHES
        ):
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
