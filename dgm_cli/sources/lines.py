"""Formats with a document on each line: plain text, fastText and LIBSVM."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from dgm_cli.labels import NO_LABELS, label_set
from dgm_cli.records import STDIN, Document, Form, Notice, Original, Record, SourceFile, Unreadable
from dgm_cli.sources import fasttext
from dgm_cli.sources.batches import (
    Batch,
    Caution,
    cells_digest,
    notice,
    placeholder,
    ready,
    slices,
    text_digest,
)
from dgm_cli.sources.decoding import whole_lines
from dgm_cli.sources.names import label_name
from dgm_cli.sources.numbers import format_number
from dgm_cli.sources.options import InputFormat, ReadOptions

_NUMBER = r"[+-]?(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?"
_PAIRS = rf"(?:\s*+[0-9]{{1,18}}:{_NUMBER}(?![^\s#]))*+"
_LIBSVM = rf"\s*+(?:([^\s:#]++)(?!\S))?(?:\s*+qid:\S++)?({_PAIRS})\s*+(?:#.*)?"
_SAMPLE_LINES = 1_000

_LineReader = Callable[[str, str, SourceFile], Document | Unreadable]


def read_lines(
    pieces: Iterable[str], form: InputFormat, file: SourceFile, options: ReadOptions
) -> Iterator[Batch]:
    read: _LineReader = _plain
    if form is InputFormat.LIBSVM:
        read = partial(_libsvm, bool(options.multi_label))
    number = 1
    for lines in whole_lines(pieces):
        if form is InputFormat.FASTTEXT and number == 1:
            read, remark = _fasttext_reader(lines[:_SAMPLE_LINES], file, options)
            if remark:
                yield ready(remark)
        for part in slices(lines):
            yield Batch(partial(_records, read, form, number, part, file, options), len(part))
            number += len(part)


def is_fasttext(lines: Sequence[str]) -> bool:
    labelled = sum(map(fasttext.has_label, lines))
    return labelled * 2 > len(lines) or (labelled > 0 and lines[0].startswith(fasttext.PREFIX))


def is_libsvm(lines: Sequence[str]) -> bool:
    if not any(":" in line for line in lines):
        return False
    found = [re.fullmatch(_LIBSVM, line) for line in lines if not line.startswith("#")]
    sound = [m for m in found if m and m[1] and re.fullmatch(rf"{_NUMBER}(?:,{_NUMBER})*", m[1])]
    return len(sound) * 2 > len(found) and any(match[2] for match in sound)


def _records(
    read: _LineReader,
    input_format: InputFormat,
    first: int,
    lines: Sequence[str],
    file: SourceFile,
    options: ReadOptions,
) -> list[Record]:
    every_line = file.path == STDIN and not options.needs_labels
    is_libsvm = input_format is InputFormat.LIBSVM
    records: list[Record] = []
    for number, line in enumerate(lines, first):
        content = line.strip()
        if every_line or (content and not (is_libsvm and content[0] == "#")):
            record = read(line, f"{file.path}:{number}", file)
            if isinstance(record, Document):
                if options.keep_columns:
                    record.original = Original(("text",), (line,), file.path)
            elif options.keep_columns:
                form = Form.VECTOR if is_libsvm else Form.ROW
                records.append(placeholder(file, form, ("text",), (line,)))
            records.append(record)
    return records


def _plain(line: str, id: str, file: SourceFile) -> Document:
    return Document(id, Form.ROW, file, text_digest(line), file.label, line)


def _fasttext_reader(
    sample: Sequence[str], file: SourceFile, options: ReadOptions
) -> tuple[_LineReader, Notice | None]:
    """The reader that suits the first lines, and what the user should know of them."""
    # Either option says how the labels are to be read.
    if options.label_separator or options.multi_label is False:
        return partial(_fasttext, False), None
    if fasttext.has_glued_text(sample):
        message = "took each label to end at its comma or semicolon, where fastText wants a space."
        return partial(_fasttext, True), notice(file, message)
    is_learned = options.needs_labels and file.source.label is None
    doubt = fasttext.doubt_about_labels(sample) if is_learned else None
    return partial(_fasttext, False), Caution(f"{file.path}: {doubt}") if doubt else None


def _fasttext(is_glued: bool, line: str, id: str, file: SourceFile) -> Document:
    spaced = fasttext.spaced(line, after_labels=is_glued)
    text, labels = fasttext.text_and_labels(spaced)
    document = Document(id, Form.ROW, file, text_digest(text), text=text)
    if spaced != line:
        document.formerly = text_digest(fasttext.text_and_labels(line)[0]), None
    return _labelled(document, labels)


def _libsvm(is_multi_label: bool, line: str, id: str, file: SourceFile) -> Document | Unreadable:
    match = re.fullmatch(_LIBSVM, line)
    if match is None:
        return Unreadable(id, "is not LIBSVM. Write it as LABEL INDEX:VALUE INDEX:VALUE.", file)
    pairs = [pair.split(":") for pair in match[2].split()]
    values = {int(index): float(value) for index, value in pairs}
    if len(values) < len(pairs):
        return Unreadable(id, "gives an index twice. Keep one value for it.", file)
    if not all(map(math.isfinite, values.values())):
        return Unreadable(id, "holds a number too large to use. Scale it down.", file)
    cells = [(str(index), format_number(value)) for index, value in values.items() if value]
    labels = list(map(_libsvm_label, match[1].split(","))) if match[1] else []
    if is_multi_label and not (labels or file.label):  # which is how it says that none applies
        labels = [NO_LABELS]
    return _labelled(Document(id, Form.VECTOR, file, cells_digest(cells), cells=cells), labels)


def _libsvm_label(written: str) -> str:
    """Labels are numbers there, so `1`, `+1`, `1.0` and `1e0` are one."""
    if re.fullmatch(_NUMBER, written) and abs(number := float(written)) < 2**53:
        return format_number(number)
    return written.removeprefix("+")


def _labelled(document: Document, labels: Sequence[str]) -> Document:
    file = document.origin
    own = label_name(label_set(labels)) if labels else None
    document.label = file.source.label or own or file.label
    return document
