"""A piece of a file that any process can turn into records, and the digests of documents."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from dgm_cli.records import (
    Document,
    Form,
    Notice,
    Original,
    Record,
    SourceFile,
    Unreadable,
    counted,
    digest,
)
from dgm_cli.unicode import composed

BATCH_RECORDS = 10_000
BATCH_CELLS = 8_000_000  # a row has a cell for every column, however short it is in the file

Item = TypeVar("Item")


class Batch(NamedTuple):
    finish: Callable[[], Iterable[Record]]  # picklable
    length: int  # about how many records it holds


class Caution(Notice):
    """A notice that the results may be wrong, so `--quiet` does not hide it."""

    __slots__ = ()


def ready(*records: Record) -> Batch:
    """A batch of records that need no more work."""
    return Batch(partial(list, records), len(records))


def joined(batches: Sequence[Batch]) -> Batch:
    return Batch(partial(_finish_all, batches), sum(batch.length for batch in batches))


def _finish_all(batches: Sequence[Batch]) -> Iterator[Record]:
    return (record for batch in batches for record in batch.finish())


def notice(file: SourceFile, message: str) -> Notice:
    return Notice(f"{file.path}: {message}")


def summed_up(skipped: Iterable[Unreadable]) -> Iterator[str]:
    """One warning for all the records that were skipped for each reason."""
    ids: defaultdict[str, list[str]] = defaultdict(list)
    for record in skipped:
        ids[record.reason].append(record.id)
    for reason, (first, *others) in ids.items():
        more = f" and {counted(len(others), 'row')} like it" if others else ""
        yield f"skipped {first}{more}: {reason}"


def placeholder(
    file: SourceFile, form: Form, header: Sequence[str], cells: Sequence[str]
) -> Document:
    """An empty document that takes an unreadable row, or a lone header, through to the output."""
    original = Original(header, cells, file.path, is_read=False)
    return Document(file.path, form, file, 0, original=original)


def slices(items: Sequence[Item], cells_each: int = 1) -> Iterator[Sequence[Item]]:
    step = min(BATCH_RECORDS, BATCH_CELLS // cells_each)
    for start in range(0, len(items), step):
        yield items[start : start + step]


def text_digest(text: str) -> int:
    """The same whatever the padding, the line ends and the way accents are stored."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return digest(composed(text.strip()).encode())


def cells_digest(cells: Sequence[tuple[str, str]]) -> int:
    # The first byte is not UTF-8, so no text has the digest of a row of cells.
    return digest(b"\xff", "\x1e".join(map("\x1f".join, sorted(cells))).encode())
