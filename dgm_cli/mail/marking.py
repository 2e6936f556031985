"""Writing a verdict into a mail's header, and changing no other byte."""

import binascii
import re
from collections.abc import Callable, Mapping

from dgm_cli.compression import is_compressed
from dgm_cli.errors import DataError, UsageError
from dgm_cli.mime.headers import FIELD_NAME, field_spans, header_block, line_ending
from dgm_cli.model.predict import DocumentPrediction
from dgm_cli.records import STDIN, Document, SourceFile, Unreadable
from dgm_cli.sources.mail import read_mail

_STANDARD_NAME = (
    r"(?i)from|to|b?cc|sender|subject|date|received|return-path|references|message-id|comments"
    r"|keywords|status|mime-version|(in-)?reply-to|delivered-to|(content|resent|list|dkim)-.*"
)
_CHARACTERS_PER_WORD = 11  # four bytes each still fit the 75 columns of an encoded word


def check_header_name(name: str) -> None:
    """Fields of this name get removed, so it must not be one that mail needs."""
    if not re.fullmatch(FIELD_NAME, name):
        raise UsageError(f"{name!r} cannot name a header. Use letters and dashes, as in X-Verdict.")
    if re.fullmatch(_STANDARD_NAME, name):
        raise UsageError(f"the verdict would replace each mail's {name}. Try X-Verdict instead.")


def read_to_mark(raw: bytes) -> Document:
    """The mail to judge. Raises `DataError` if it is past a limit, or cannot take a header."""
    if is_compressed(raw):
        raise DataError("the mail is compressed, so it cannot take a header. Unpack it first.")
    document = read_mail(raw, STDIN, SourceFile.standard_input(), None, identify=False)
    if isinstance(document, Unreadable):
        raise DataError(document.reason)
    return document


def verdict_value(prediction: DocumentPrediction) -> str:
    """What the verdict's header says. A spam model always gives the probability of spam."""
    verdict, probability = prediction.verdict, prediction.probability
    if prediction.spam_probability is not None:
        verdict, probability = verdict.capitalize(), prediction.spam_probability
    return f"{_header_safe(verdict)}, probability={probability:.4f}"


def with_fields(
    raw: bytes, fields: Mapping[str, str], is_forged: Callable[[str], bool] = lambda name: False
) -> list[bytes | memoryview]:
    """The message, in pieces, with these as its last header fields.

    It loses its own fields of those names, and any whose lower-cased name `is_forged`.
    """
    block, replaced = header_block(raw), set(map(str.lower, fields))
    pieces, position = [], 0
    for field in field_spans(raw, block):
        if field.name in replaced or is_forged(field.name):
            pieces.append(raw[position : field.start])
            position = field.end
    head = b"".join([*pieces, raw[position : block.end]])
    ending = line_ending(raw)
    lines = b"".join(f"{name}: {value}".encode() + ending for name, value in fields.items())
    offset = _insertion_point(head, block.start, ending)
    if offset is None:
        return [head, ending, lines]
    return [head[:offset], lines, head[offset:], memoryview(raw)[block.end :]]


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
