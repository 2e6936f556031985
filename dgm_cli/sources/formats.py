"""Handing a stream of bytes to the reader of its format. Each reader is imported on use."""

from collections.abc import Iterator
from itertools import chain

from dgm_cli.errors import require_extra
from dgm_cli.records import STDIN, Document, Form, SourceFile
from dgm_cli.sources.batches import Batch, Caution, ready, text_digest
from dgm_cli.sources.decoding import Note, decode, refuse_binary, refuse_known_binary
from dgm_cli.sources.detection import (
    answers_each_line,
    format_of_bytes,
    format_of_text,
    is_label_tab_text,
    opens_with_json_object,
)
from dgm_cli.sources.limits import MIB, RECORD_LIMIT, FileFault
from dgm_cli.sources.listing import is_named
from dgm_cli.sources.options import InputFormat, ReadOptions
from dgm_cli.sources.streams import BLOCK, ByteStream

_JSON_AS_LINES = (
    "{} looks like JSON, but each line is read as plain text, keys and all. "
    "Add --input-format jsonl to read its records, or --input-format lines if this is meant."
)


def read_stream(
    stream: ByteStream, file: SourceFile, options: ReadOptions, note: Note
) -> Iterator[Batch]:
    input_format = format_of_bytes(file, stream.head, options)
    is_among_text = file.input_format == InputFormat.TEXT
    if input_format in (InputFormat.MAIL, InputFormat.MBOX):
        file = file._replace(input_format="mail")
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
        if not stream.head.startswith(b"PAR1"):
            refuse_known_binary(stream.head)
        require_extra("pyarrow.parquet", "parquet", f"{file.path}: Parquet needs pyarrow")
        from dgm_cli.sources.parquet import read_parquet

        yield from read_parquet(stream, file._replace(input_format=input_format), options, note)
    else:
        aligned = answers_each_line(file, options)
        if options.encoding is None and not aligned:
            refuse_binary(stream.head)
        else:
            refuse_known_binary(stream.head)
        pieces = decode(stream, options.encoding, note, prefer_feeds=aligned)
        first = next(pieces, "")
        input_format = input_format or format_of_text(file, first, options)
        if is_among_text and input_format is InputFormat.LIBSVM:
            raise FileFault(
                "holds LIBSVM vectors, in a folder of text. To use them, name it alone."
            )
        is_guess = options.lines is None and not options.input_format
        if is_guess and input_format is InputFormat.LINES and opens_with_json_object(first):
            yield ready(Caution(_JSON_AS_LINES.format(_name(file))))
        file = file._replace(input_format=input_format)
        yield from _read_text(chain([first], pieces), input_format, file, options, note)


def _name(file: SourceFile) -> str:
    return "standard input" if file.path == STDIN else file.path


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
