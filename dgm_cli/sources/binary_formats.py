"""Telling the user what a binary file is, and how to get its text out."""

import re
from collections.abc import Sequence

from dgm_cli.encoding_guess import media_type

_UNPACK = "Unpack it, and name the folder."
_EXPORT = "Export its rows as CSV, JSONL or Parquet."
_SAVE = "Save its text as a text file."
_SAVE_AS = "Save it as .xlsx, CSV or text."
_NO_TEXT = "Leave it out."
_OFFICE = "application/vnd.openxmlformats-officedocument"
_WORD = "a Word document (docx)", _SAVE
_POWERPOINT = "a PowerPoint presentation (pptx)", _SAVE
_EPUB = "an EPUB book", _SAVE
_OPEN_DOCUMENT = "an OpenDocument file", _SAVE_AS
_NUMPY = "a NumPy array file", _EXPORT

# Formats of data sets and models that chardet does not know.
_BY_SIGNATURE = {
    rb"\x80\x03\}q\0\(X\x06\0\0\0formatq\x01X.\0\0\0dgm-segment": (
        "part of a dgm store",
        "Name the store with --store.",
    ),
    rb"\x80\x03\}q\0\(X\x06\0\0\0formatq\x01X.\0\0\0dgm-language": (
        "a dgm language model",
        "Name it with --lm.",
    ),
    rb"\x80\x03\}q\0\(X\x06\0\0\0formatq\x01X.\0\0\0dgm-": ("a dgm model", "Name it with --model."),
    rb"\xba\x16\x4f\x2f": ("a fastText model", "Name the text that it was trained on."),
    rb"mmap lm ": ("a KenLM model", "Name its ARPA file with --lm."),
    rb"\x80[\x02-\x05]": ("a Python pickle", _EXPORT),
    rb"\x93NUMPY|PK\x03\x04.{26}[ -~]{1,200}?\.npy": _NUMPY,
    rb"ARROW1\0|FEA1\0|\xff{4}..\0\0.\0\0\0": ("an Arrow or Feather file", _EXPORT),
    rb"ORC.{0,16}[\0-\x08]": ("an ORC file", _EXPORT),
    rb"Obj\x01": ("an Avro file", _EXPORT),
    rb"PARE...\0": ("an encrypted Parquet file", "Write it again without encryption."),
    rb"\x89HDF": ("an HDF5 file", _EXPORT),
    rb".{8}DUCK.\0": ("a DuckDB database", _EXPORT),
    rb"\$FL[23]": ("an SPSS file", _EXPORT),
    rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\0": ("a Stata file", _EXPORT),
    rb"\0{12}\xc2\xea\x81\x60": ("a SAS file", _EXPORT),
    rb"(?:RDX[23]\n)?X\n\0\0\0[\x02\x03]": ("an R data file", _EXPORT),
    rb"\xd0\xcf\x11\xe0": ("an old or encrypted Office file", _SAVE_AS),
    rb"!BDN": ("an Outlook mailbox", "Convert it to mbox, as readpst does."),
    rb"\x04\x22\x4d\x18": ("an LZ4 file", "Unpack it, or pipe it in through lz4cat."),
}
_BY_MEDIA_TYPE = {  # by how it starts
    "application/x-tar": ("a tar archive", _UNPACK),
    "application/x-7z": ("a 7z archive", _UNPACK),
    "application/vnd.rar": ("a RAR archive", _UNPACK),
    "application/zip": ("a zip archive", "To read its files, name it as a source."),
    "application/x-sqlite3": ("an SQLite database", _EXPORT),
    "application/pdf": ("a PDF document", "Extract its text, as pdftotext does."),
    "application/epub": _EPUB,
    f"{_OFFICE}.word": _WORD,
    f"{_OFFICE}.presentation": _POWERPOINT,
    f"{_OFFICE}.spreadsheet": ("an Excel workbook", "End its name in .xlsx."),
    "application/vnd.oasis": _OPEN_DOCUMENT,
}
_BY_MEMBER = {  # of a zip archive
    r"word/document[0-9]*\.xml": _WORD,
    r"ppt/presentation\.xml": _POWERPOINT,
    r"xl/workbook\.bin|Index/Document\.iwa": ("an Excel or iWork file", _SAVE_AS),
    r"META-INF/container\.xml": _EPUB,
    r"META-INF/manifest\.xml": _OPEN_DOCUMENT,
    r"[^/]*/data/0": ("a PyTorch file", _NO_TEXT),
}
_MEDIA = {"image": "an image", "audio": "a sound file", "video": "a video", "font": "a font"}


def describe_binary(head: bytes) -> str | None:
    """What to say of a file that opens with these bytes. None if they are of no known format.

    Short signatures can open a text too, so ask only about bytes that do not look like one.
    """
    known = _name_and_advice(head)
    return _sentence(*known) if known else None


def describe_zipped_format(names: Sequence[str]) -> str | None:
    """The same from the names in a zip. None if it is an archive of ordinary files."""
    if names and all(name.endswith(".npy") for name in names):
        return _sentence(*_NUMPY)
    for member, known in _BY_MEMBER.items():
        if any(map(re.compile(member).fullmatch, names)):
            return _sentence(*known)
    return None


def _sentence(name: str, advice: str) -> str:
    return f"is {name}, a binary format that dgm does not read as documents. {advice}"


def _name_and_advice(head: bytes) -> tuple[str, str] | None:
    for signature, known in _BY_SIGNATURE.items():
        if re.match(signature, head, re.DOTALL):
            return known
    found = media_type(head)
    if found is None:
        return None
    kind, _, subtype = found.partition("/")
    if kind in _MEDIA:
        return f"{_MEDIA[kind]} ({subtype.upper()})", _NO_TEXT
    listed = (known for start, known in _BY_MEDIA_TYPE.items() if found.startswith(start))
    return next(listed, (f"of the type {found}", _NO_TEXT))
