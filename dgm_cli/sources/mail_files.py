"""Mails from the files that hold them."""

import io
import os
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import BinaryIO, cast

from dgm_cli.mime.limits import MAX_MESSAGE_BYTES, TOO_LARGE
from dgm_cli.records import Record, SourceFile, Unreadable
from dgm_cli.sources.batches import Batch
from dgm_cli.sources.mail import read_mail
from dgm_cli.sources.mbox import split_mbox
from dgm_cli.sources.streams import BLOCK, ByteStream, is_compressed

_Messages = list[tuple[str, bytes | None]]  # ids, and bytes unless there are too many


def read_single(stream: ByteStream, file: SourceFile) -> Batch:
    return _batch([(file.path, stream.whole(MAX_MESSAGE_BYTES))], file)


def read_mbox(stream: ByteStream, file: SourceFile, surely_mbox: bool) -> Iterator[Batch]:
    messages = split_mbox(cast(BinaryIO, stream if stream.pipe else io.BufferedReader(stream)))
    opening = [] if surely_mbox or stream.pipe else list(islice(messages, 2))
    if len(opening) == 1:
        # Many tools leave the separator on a single mail, which is then still the whole file.
        yield _batch([(file.path, opening[0][1])], file)
        return
    held: _Messages = []
    size = 0
    for line, raw in chain(opening, messages):
        held.append((f"{file.path}:{line}", raw))
        size += len(raw or b"") + 100
        if size >= BLOCK or (stream.pipe and stream.pipe.is_idle(0)):
            yield _batch(held, file)
            held, size = [], 0
    yield _batch(held, file)


def read_ordinary(file: SourceFile, identify: bool) -> Record | None:
    """A shortcut for a Maildir's file. None if it is large, compressed, changed or out of reach."""
    if file.size is None or file.size > BLOCK:
        return None
    try:
        descriptor = os.open(file.location, os.O_RDONLY)
        try:
            raw = os.read(descriptor, file.size + 1)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    if len(raw) != file.size or is_compressed(raw):
        return None
    return read_mail(raw, file.path, file, file.label, identify)


def _batch(messages: _Messages, file: SourceFile) -> Batch:
    return Batch(partial(_records, messages, file), len(messages))


def _records(messages: _Messages, file: SourceFile) -> list[Record]:
    return [
        Unreadable(id, TOO_LARGE, file) if raw is None else read_mail(raw, id, file, file.label)
        for id, raw in messages
    ]
