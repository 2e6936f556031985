"""Which format a file is in, from its name and its first bytes."""

import os
import re
from collections.abc import Sequence

from dgm_cli.compression import COMPRESSED_SUFFIXES, is_compressed
from dgm_cli.records import STDIN, Form, SourceFile
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.listing import Member, is_named
from dgm_cli.sources.options import InputFormat, ReadOptions

_BY_SUFFIX = {
    ".csv": InputFormat.CSV,
    ".psv": InputFormat.CSV,
    ".tsv": InputFormat.TSV,
    ".tab": InputFormat.TSV,
    ".jsonl": InputFormat.JSONL,
    ".ndjson": InputFormat.JSONL,
    ".json": InputFormat.JSON,
    ".xlsx": InputFormat.XLSX,
    ".xlsm": InputFormat.XLSX,
    ".parquet": InputFormat.PARQUET,
    ".pq": InputFormat.PARQUET,
    ".libsvm": InputFormat.LIBSVM,
    ".eml": InputFormat.MAIL,
    ".emlx": InputFormat.MAIL,
    ".mbox": InputFormat.MBOX,
}
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_PARQUET = re.compile(rb"(?s)PAR1.{0,7}[\0-\x08\x15]")  # a text may open with PAR1 too
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")  # the second has no members
_SAMPLE_LINES = 200
_CELL_ENDS = str.maketrans(dict.fromkeys('\t,;|"', "\n"))


def suffix(path: str) -> str:
    """The last suffix that is not a compressor's."""
    stem, last = os.path.splitext(path.lower())
    return os.path.splitext(stem)[1] if last in COMPRESSED_SUFFIXES else last


def is_named_as_sheet(path: str) -> bool:
    without_columns = (None, InputFormat.MAIL, InputFormat.MBOX, InputFormat.LIBSVM)
    return _BY_SUFFIX.get(suffix(path)) not in without_columns


def is_archive(file: SourceFile, head: bytes) -> bool:
    """Whether it is a zip, or is named as one, and is not named as a workbook."""
    if file.maildir or isinstance(file.source, Member):  # a zip can be made to hold itself
        return False
    ending = suffix(file.path)
    if ending in _OTHER_WORKBOOKS or _BY_SUFFIX.get(ending) is InputFormat.XLSX:
        return False
    return head.startswith(_ZIP) or (ending == ".zip" and not is_compressed(head))


def answers_each_line(file: SourceFile, options: ReadOptions) -> bool:
    """Whether each input line must get one output line, as when `predict` reads a pipe."""
    return file.path == STDIN and not (options.needs_labels or options.describes_sheet)


def format_of_bytes(file: SourceFile, head: bytes, options: ReadOptions) -> InputFormat | None:
    """The format, unless it takes the decoded text to tell."""
    if options.input_format:
        return options.input_format
    if file.maildir:
        return InputFormat.MAIL
    if _PARQUET.match(head):
        return InputFormat.PARQUET
    ending = suffix(file.path)
    if ending in _OTHER_WORKBOOKS and head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise FileFault("is a kind of workbook that dgm does not read. Save it as .xlsx or CSV.")
    if head.startswith(b"PK\x03\x04") and is_named(file) and not isinstance(file.source, Member):
        return InputFormat.XLSX  # any other zip has been opened as an archive by now
    named = _BY_SUFFIX.get(ending)
    if b":" in head[:4096]:  # all mail has one, and other text is spared these imports
        from dgm_cli.sources.mail import looks_like_emlx, looks_like_mail
        from dgm_cli.sources.mbox import opens_with_separator

        if opens_with_separator(head):
            return InputFormat.MBOX
        if looks_like_emlx(head):
            return InputFormat.MAIL
        # A sheet of mails may start `Subject: hello,spam`, but then no other header follows.
        if looks_like_mail(head) and (named is None or _opens_with_two_headers(head)):
            return InputFormat.MAIL
    return InputFormat.MAIL if named is InputFormat.MBOX and head else named


def format_of_text(file: SourceFile, text: str, options: ReadOptions) -> InputFormat:
    """The format of a file whose name does not tell, from its first piece of text."""
    if options.trained_form is Form.VECTOR and is_named(file):
        return InputFormat.LIBSVM
    if answers_each_line(file, options):
        if options.keep_columns and options.lines is None and _opens_with_header(text, options):
            return InputFormat.CSV
        return InputFormat.TEXT if options.lines is False else InputFormat.LINES
    lines = text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    filled = [line for line in lines if line.strip()]
    if filled and (found := _labelled_format(file, text, lines, filled, options)):
        return found
    if options.lines is None:
        by_line = file.path == STDIN or (is_named(file) and options.trained_form is Form.ROW)
    else:
        by_line = options.lines
    return InputFormat.LINES if by_line else InputFormat.TEXT


def opens_with_json_object(text: str) -> bool:
    if not text[:1024].lstrip().startswith(("{", "[")):
        return False
    from dgm_cli.sources.json_rows import first_keys

    return bool(first_keys(text))


def is_label_tab_text(lines: Sequence[str]) -> bool:
    """Whether nearly every line is a short label, a tab and more."""
    labels = [label for label, tab, _ in (line.partition("\t") for line in lines) if tab]
    short = [label for label in labels if len(label) <= 60 and label.count(" ") <= 3]
    return len(short) >= 0.9 * len(lines) and any(map(str.strip, short))


def _labelled_format(
    file: SourceFile, text: str, lines: list[str], filled: list[str], options: ReadOptions
) -> InputFormat | None:
    from dgm_cli.sources.delimited import is_label_comma_text
    from dgm_cli.sources.lines import is_fasttext, is_libsvm

    if is_fasttext(filled):
        return InputFormat.FASTTEXT
    if is_libsvm(filled):
        return InputFormat.LIBSVM
    said_to_be_sheet = is_named(file) and options.describes_sheet
    if filled[0].lstrip().startswith(("{", "[")):
        from dgm_cli.sources.headers import text_names
        from dgm_cli.sources.json_rows import first_keys

        keys = first_keys(text)
        if keys and (said_to_be_sheet or not text_names(options).isdisjoint(keys)):
            return InputFormat.JSONL
    if said_to_be_sheet or _has_text_header(file, lines, options):
        return InputFormat.CSV
    if _may_lack_header(file, options):
        if is_label_tab_text(filled):
            return InputFormat.TSV
        if (options.needs_labels or _trained_without_header(options)) and is_label_comma_text(
            filled
        ):
            return InputFormat.CSV
    return None


def _has_text_header(file: SourceFile, lines: list[str], options: ReadOptions) -> bool:
    """Whether a file whose name does not tell is a sheet with a header, rather than prose."""
    from dgm_cli.sources.delimited import sniff
    from dgm_cli.sources.headers import STANDARD_NAMES, TEXT_NAMES, text_names
    from dgm_cli.sources.names import column_name

    wanted = text_names(options)
    # Sniffing every file of a large folder would be slow, and few have a cell with such a name.
    cells = "\n".join([line[:2000] for line in lines[:30]]).translate(_CELL_ENDS).split("\n")
    if wanted.isdisjoint([column_name(cell) for cell in cells if len(cell) < 100]):
        return False
    sample = sniff(lines, options, ",")
    if sample.header is None:
        return False
    header, *body = sample.rows[sample.header :]
    names = set(map(column_name, header))
    if sample.width == 1:
        trained = options.trained_layout.text_columns if options.trained_layout else ()
        return is_named(file) and sample.header == 0 and names == set(trained)
    if names.isdisjoint(wanted) or sample.regularity <= 0.5:
        return False
    if not is_named(file) and (not body or sample.regularity < 0.9 or sample.header > 3):
        return False
    is_spaced = any(cell.startswith(" ") for cell in header)  # as in prose: `Comment, please`
    if sample.known_names > 1 and names & STANDARD_NAMES and not (is_spaced and sample.header):
        return True
    if is_spaced:
        return False
    # One known name is weak evidence: many documents open with a line like `Title<TAB>A study`.
    return sample.known_names > 1 or (
        sample.header == 0
        and ("text" in names or (is_named(file) and names.isdisjoint(TEXT_NAMES[-1])))
    )


def _opens_with_header(text: str, options: ReadOptions) -> bool:
    """Whether the first line names a text column. With --keep-columns, that makes it a sheet."""
    from dgm_cli.sources.delimited import sniff
    from dgm_cli.sources.headers import text_names
    from dgm_cli.sources.names import column_name

    sample = sniff(text.split("\n", _SAMPLE_LINES), options, ",")
    if sample.header != 0 or text_names(options).isdisjoint(map(column_name, sample.rows[0])):
        return False
    return sample.known_names > 1 or not any(cell.startswith(" ") for cell in sample.rows[0])


def _may_lack_header(file: SourceFile, options: ReadOptions) -> bool:
    """Lines without a header are split into label and text only where labels are expected."""
    if not is_named(file) or options.lines is not None:
        return False
    if _trained_without_header(options):
        return True
    expected = file.label is None if options.needs_labels else options.trained_form is Form.ROW
    return expected and suffix(file.path) != ".txt"


def _trained_without_header(options: ReadOptions) -> bool:
    return options.trained_layout is not None and options.trained_layout.label_column == "1"


def _opens_with_two_headers(head: bytes) -> bool:
    block = re.split(rb"\r?\n\r?\n", head[:8192], maxsplit=1)[0]
    return len(set(re.findall(rb"(?m)^([\w-]+):", block))) > 1
