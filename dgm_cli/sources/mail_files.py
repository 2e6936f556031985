"""The mails in a file: a file of their own, an emlx file or an mbox.

Mail that is marked as deleted is left out wherever labels are read. It still gets a prediction,
since a sender can write such a mark too.
"""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import BinaryIO, NamedTuple, cast

from dgm_cli.mime.limits import MAX_MESSAGE_BYTES, TOO_LARGE
from dgm_cli.records import Document, Record, SourceFile, Unreadable, counted
from dgm_cli.sources.batches import Batch
from dgm_cli.sources.decoding import Note
from dgm_cli.sources.detection import suffix
from dgm_cli.sources.emlx import split_emlx
from dgm_cli.sources.mail import looks_like_emlx, read_mail
from dgm_cli.sources.mbox import split_mbox
from dgm_cli.sources.mbox_marks import is_bookkeeping, is_deleted
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.streams import BLOCK, ByteStream


class _Mail(NamedTuple):
    id: str
    raw: bytes | None  # None if it is too large
    received: float | None = None  # if the file says so outside the mail


def read_mail_file(
    stream: ByteStream, file: SourceFile, options: ReadOptions, note: Note
) -> Iterator[Batch]:
    raw, received = stream.whole(MAX_MESSAGE_BYTES), None
    if raw and not file.maildir and (suffix(file.path) == ".emlx" or looks_like_emlx(stream.head)):
        raw, state = split_emlx(raw)
        received = state.received
        if state.deleted and options.needs_labels:
            note(_passed_over(1))
            return
    yield _batch([_Mail(file.path, raw, received)], file)


def read_mbox(
    stream: ByteStream, file: SourceFile, options: ReadOptions, note: Note
) -> Iterator[Batch]:
    messages = split_mbox(cast(BinaryIO, stream if stream.pipe else io.BufferedReader(stream)))
    surely_mbox = options.input_format or suffix(file.path) == ".mbox"
    opening = [] if surely_mbox or stream.pipe else list(islice(messages, 2))
    # Many tools leave the separator on a single mail, which is then still the whole file.
    is_single = len(opening) == 1
    mails = (
        _Mail(file.path if is_single else f"{file.path}:{line}", raw)
        for line, raw in chain(opening, messages)
    )
    held: list[_Mail] = []
    size = 0
    for mail in _without_marked(mails, file, options, note):
        held.append(mail)
        size += len(mail.raw or b"") + 100
        if size >= BLOCK or (stream.pipe and stream.pipe.is_idle(0)):
            yield _batch(held, file)
            held, size = [], 0
    yield _batch(held, file)


def _without_marked(
    mails: Iterable[_Mail], file: SourceFile, options: ReadOptions, note: Note
) -> Iterator[_Mail]:
    """The mails of an mbox, less the server's bookkeeping and what the user has deleted."""
    number = deleted = 0
    left_out = None
    for number, mail in enumerate(mails, 1):
        if mail.raw and number == 1 and is_bookkeeping(mail.raw):
            left_out = mail
        elif mail.raw and options.needs_labels and is_deleted(mail.raw):
            left_out, deleted = mail, deleted + 1
        else:
            yield mail
    # One mail that was piped in or saved is in no mail program's folder, so its marks are void.
    if left_out and number == 1 and (file.size is None or suffix(file.path) == ".eml"):
        yield left_out
    elif deleted:
        note(_passed_over(deleted))


def _passed_over(deleted: int) -> str:
    return f"passed over {counted(deleted, 'mail')} marked as deleted."


def _batch(mails: list[_Mail], file: SourceFile) -> Batch:
    return Batch(partial(_records, mails, file), len(mails))


def _records(mails: list[_Mail], file: SourceFile) -> list[Record]:
    return [_record(mail, file) for mail in mails]


def _record(mail: _Mail, file: SourceFile) -> Record:
    if mail.raw is None:
        return Unreadable(mail.id, TOO_LARGE, file)
    record = read_mail(mail.raw, mail.id, file, file.label)
    if mail.received and isinstance(record, Document):
        record.date = mail.received
    return record
