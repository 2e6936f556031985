"""How much the readers take, and what they raise when a file is beyond them."""

MIB = 1 << 20
RECORD_LIMIT = 64 * MIB  # a line, a row, a JSON value or a text file
COLUMN_LIMIT = 100_000
WORKBOOK_LIMIT = 1024 * MIB  # the file, what it unpacks to, and the shared text of a sheet
SPOOL_LIMIT = 8192 * MIB  # Parquet or a zip that must first be copied out of a pipe or unpacked
# A zip may unpack to this many bytes, or to this many times its size. Text packs about 3 to 1.
ARCHIVE_WITHOUT_RATIO, ARCHIVE_RATIO = 1024 * MIB, 200
# Bytes or characters. If memory runs out on a smaller document, that is not the document's fault.
LARGE_DOCUMENT = MIB // 4
OUT_OF_MEMORY = "is too large for the memory that dgm may use. Allow it more, or leave this out."


class FileFault(Exception):  # noqa: N818
    """Why the rest of a file cannot be read, and what to do. The caller adds the file's name."""

    def __init__(self, reason: str, line: int | str | None = None) -> None:
        super().__init__(reason)
        self.line = line


class NotTextFault(FileFault):
    """A binary file. It is skipped even if the user named it."""


class ArchiveFault(FileFault):
    """A fault of a zip archive. If the user named that, it is an error in whichever member."""


def oversized(what: str, line: int | None = None) -> FileFault:
    return FileFault(
        f"{what} is over the limit of {RECORD_LIMIT // MIB} MiB. Split it into smaller ones.", line
    )
