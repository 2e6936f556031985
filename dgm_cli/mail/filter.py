"""`dgm filter`: passing one mail through with a verdict header, or unchanged on any failure."""

import binascii
import re
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from dgm_cli.compression import is_compressed
from dgm_cli.errors import DataError, UsageError
from dgm_cli.mime.headers import FIELD_NAME, field_spans, header_block, line_ending
from dgm_cli.mime.limits import MAX_MESSAGE_BYTES
from dgm_cli.model.decisions import check_min_probability
from dgm_cli.model.model import Model, load_single_label_model
from dgm_cli.model.predict import PredictOptions, predict_documents, senders_for
from dgm_cli.records import STDIN, Reporter, SourceFile, Unreadable
from dgm_cli.sources.mail import read_mail

_BLOCK = 1 << 20
_STANDARD_NAME = (
    r"(?i)from|to|b?cc|sender|subject|date|received|return-path|references|message-id|comments"
    r"|keywords|status|mime-version|(in-)?reply-to|delivered-to|(content|resent|list|dkim)-.*"
)
_CHARACTERS_PER_WORD = 11  # four bytes each still fit the 75 columns of an encoded word


def filter_mail(
    source: BinaryIO,
    sink: BinaryIO,
    model_path: Path,
    senders_store: Path,
    header_name: str,
    min_probability: float | None,
    reporter: Reporter,
) -> str:
    """Return the verdict. On failure, first write out unchanged what was read from `source`."""
    _check_header_name(header_name)
    model = load_single_label_model(model_path, "filter", reporter)
    check_min_probability(model, min_probability, reporter)
    options = PredictOptions(min_probability, senders=senders_for(model, senders_store))
    received = BytesIO()
    try:
        while received.tell() <= MAX_MESSAGE_BYTES and (block := source.read(_BLOCK)):
            received.write(block)
        verdict, pieces = mark_mail(model, received.getvalue(), header_name, options)
    except BaseException:
        sink.write(received.getvalue())
        raise
    sink.writelines(pieces)
    return verdict


def mark_mail(
    model: Model, raw: bytes, header_name: str, options: PredictOptions
) -> tuple[str, list[bytes | memoryview]]:
    """The verdict, and the pieces of the message that carries it."""
    if is_compressed(raw):
        raise DataError("the mail is compressed, so it cannot take a header. Unpack it first.")
    document = read_mail(raw, STDIN, SourceFile.standard_input(), None)
    if isinstance(document, Unreadable):
        raise DataError(document.reason)
    (prediction,) = predict_documents(model, [document], options)
    verdict, probability = prediction.verdict, prediction.spam_probability
    if probability is None:
        return verdict, with_verdict(raw, header_name, verdict, prediction.probability)
    return verdict, with_verdict(raw, header_name, verdict.capitalize(), probability)


def _check_header_name(name: str) -> None:
    """Fields of this name get removed, so it must not be one that mail needs."""
    if not re.fullmatch(FIELD_NAME, name):
        raise UsageError(f"{name!r} cannot name a header. Use letters and dashes, as in X-Verdict.")
    if re.fullmatch(_STANDARD_NAME, name):
        raise UsageError(f"the verdict would replace each mail's {name}. Try X-Verdict instead.")


def with_verdict(
    raw: bytes, name: str, verdict: str, probability: float
) -> list[bytes | memoryview]:
    """The message, in pieces, with the verdict as its last header and no other of that name."""
    block = header_block(raw)
    pieces, position = [], 0
    for field in field_spans(raw, block):
        if field.name == name.lower():
            pieces.append(raw[position : field.start])
            position = field.end
    head = b"".join([*pieces, raw[position : block.end]])
    ending = line_ending(raw)
    line = f"{name}: {_header_safe(verdict)}, probability={probability:.4f}".encode() + ending
    offset = _insertion_point(head, block.start, ending)
    if offset is None:
        return [head, ending, line]
    return [head[:offset], line, head[offset:], memoryview(raw)[block.end :]]


def _insertion_point(head: bytes, start: int, ending: bytes) -> int | None:
    """The last offset where a field can start: before the last field, if that is cut short."""
    text = head.replace(b"\r", b"\n") if ending == b"\r" else head
    offset = len(text)
    while offset >= start:
        opens_line = (
            offset == 0 or text[offset - 1] == ord("\n") or text[:offset] == b"\xef\xbb\xbf"
        )
        if opens_line and not text.startswith((b" ", b"\t"), offset):
            return offset
        if offset == start:
            break
        offset = max(start, text.rfind(b"\n", 0, offset - 1) + 1)
    return None


def _header_safe(verdict: str) -> str:
    """A label may hold anything, so all but plain ASCII becomes encoded words (RFC 2047)."""
    if verdict.isascii() and verdict.isprintable() and "=?" not in verdict:
        return verdict
    chunks = (
        verdict[start : start + _CHARACTERS_PER_WORD].encode(errors="replace")
        for start in range(0, len(verdict), _CHARACTERS_PER_WORD)
    )
    return " ".join(
        f"=?utf-8?b?{binascii.b2a_base64(chunk, newline=False).decode()}?=" for chunk in chunks
    )
