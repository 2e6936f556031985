"""Reading the start of a file, to see whether some options suit it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice

from dgm_cli.records import Document, SourceFile
from dgm_cli.sources.detection import format_of_bytes
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.options import InputFormat, ReadOptions
from dgm_cli.sources.reading import read_stream
from dgm_cli.sources.streams import ByteStream, opened

_SAMPLE = 1_000  # documents
_MOST_BATCHES = 3  # the first may hold only a header


def first_documents(file: SourceFile, options: ReadOptions, head: bytes | None) -> list[Document]:
    """Empty if the file cannot be read so. The real reading names the fault."""
    with suppress(FileFault, OSError), _start_of(file, head) as stream:
        for batch in islice(read_stream(stream, file, options, lambda note: None), _MOST_BATCHES):
            if documents := [record for record in batch.finish() if isinstance(record, Document)]:
                return documents[:_SAMPLE]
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
