"""Mails as documents: recognising one, and reading its bytes."""

import re

from dgm_cli.mime.headers import FIELD_NAME, Headers, header_block, with_line_feeds
from dgm_cli.mime.identity import mail_digest, verdict_in
from dgm_cli.mime.limits import MailLimitError
from dgm_cli.mime.message import read_message
from dgm_cli.mime.values import decode_header, parse_date
from dgm_cli.records import Document, Form, SourceFile, Unreadable
from dgm_cli.sources.emlx import emlx_mail_start
from dgm_cli.sources.header_names import EVERYDAY_NAMES, TECHNICAL_NAMES
from dgm_cli.sources.limits import LARGE_DOCUMENT, OUT_OF_MEMORY
from dgm_cli.sources.mail_fields import mail_fields
from dgm_cli.sources.mbox import opens_with_separator, separator_date

_FIELD_START = re.compile(rf"({FIELD_NAME})[ \t]*+:")
_SPAM_VERDICTS = ("spam", "ham", "unsure")
_HEAD = 1 << 16


def read_mail(
    raw: bytes, id: str, origin: SourceFile, label: str | None, identify: bool = True
) -> Document | Unreadable:
    """Any bytes give a document, unless they pass a limit or do not fit in memory."""
    try:
        return _document(raw, id, origin, label, identify)
    except MailLimitError as error:
        return Unreadable(id, str(error), origin)
    except MemoryError:
        if len(raw) < LARGE_DOCUMENT:
            raise
        return Unreadable(id, OUT_OF_MEMORY, origin)


def _document(
    raw: bytes, id: str, origin: SourceFile, label: str | None, identify: bool
) -> Document:
    message = read_message(raw)
    return Document(
        id,
        Form.MAIL,
        origin,
        mail_digest(raw) if identify else 0,
        label,
        text=message.text,
        subject=message.subject,
        sender=message.sender,
        headers=message.headers.values,
        fields=mail_fields(message),
        date=_arrival(raw, message.headers, origin, whole_file=id == origin.path),
        filtered_as=_filtered_as(message.headers) if identify and b"probability=" in raw else None,
    )


def looks_like_mail(head: bytes) -> bool:
    """Whether a file or a stream that opens with `head` is one mail, rather than lines of text.

    It must open with a field and show two different mail headers, or one and then a blank line.
    Lines of text that merely start with `From:` or `Date:` repeat that name, as mail does not,
    or hold a whole message each.
    """
    head = with_line_feeds(head[:_HEAD])
    start, end, body = header_block(head)
    lines = head[start:end].decode("latin-1").removesuffix("\n").split("\n")
    fields = [_FIELD_START.match(line) for line in lines if not line.startswith((" ", "\t"))]
    if not fields or not fields[0]:
        return False
    names = [field[1].lower() for field in fields if field]
    everyday = [name for name in names if name in EVERYDAY_NAMES]
    technical = TECHNICAL_NAMES.intersection(names)
    known = len(technical) + len(set(everyday))
    strays = len(fields) - len(names)
    if strays > len(names) // 2 + (body == end):  # the head may stop in the middle of a name
        return False
    if body == end and re.search(r"(?i) (from|subject): .* \S+: ", lines[0][:1000]):
        return False
    if technical and known >= 2:
        return True
    if any(everyday.count(name) > 1 for name in ("from", "subject", "date")):
        return False
    if known >= 2 or re.match(r"(?i)return-path: *<|received: from \S+\s+(\(|by )", lines[0]):
        return True
    return body > end and not strays and bool({"from", "subject", *technical}.intersection(names))


def looks_like_emlx(head: bytes) -> bool:
    start = emlx_mail_start(head)
    return start > 0 and looks_like_mail(head[start : start + _HEAD])


def _arrival(raw: bytes, headers: Headers, origin: SourceFile, whole_file: bool) -> float | None:
    is_file = origin.size is not None
    if not (whole_file and is_file) and opens_with_separator(raw):
        return separator_date(raw) or parse_date(headers.first("date"))
    return origin.modified if is_file else None


def _filtered_as(headers: Headers) -> str | None:
    """`filter` writes its header last, so the last one is ours even if the sender forged one."""
    for values in reversed(headers.values.values()):
        if (written := verdict_in(values[-1])) is not None:
            verdict = decode_header(written)
            return verdict.lower() if verdict.lower() in _SPAM_VERDICTS else verdict
    return None
