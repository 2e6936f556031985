"""Requests and replies, as `spamd/PROTOCOL` in SpamAssassin's source specifies them.

CHECK SPAMC/1.5             SPAMD/1.1 0 EX_OK
User: kim                   Spam: True ; 12.3 / 5.0
Content-length: 3493

(the mail)
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple

from dgm_cli.errors import DgmError

THRESHOLD = 5.0
PONG = b"SPAMD/1.5 0 PONG\r\n"
_OK = "SPAMD/1.1 0 EX_OK"
_REQUEST_LINE = re.compile(r"([A-Z_]+) SPAMC/([0-9]{1,3})\.([0-9]{1,3})")
_LENGTH = re.compile("[0-9]{1,18}")
_QUOTED = 60  # characters of a client's text


class Command(StrEnum):
    PING = "PING"
    SKIP = "SKIP"
    CHECK = "CHECK"
    SYMBOLS = "SYMBOLS"
    REPORT = "REPORT"
    REPORT_IFSPAM = "REPORT_IFSPAM"
    PROCESS = "PROCESS"
    HEADERS = "HEADERS"
    TELL = "TELL"


class Status(IntEnum):
    """The codes of `sysexits.h`, and one that spamd adds."""

    EX_DATAERR = 65
    EX_NOUSER = 67
    EX_UNAVAILABLE = 69
    EX_SOFTWARE = 70
    EX_IOERR = 74
    EX_TEMPFAIL = 75
    EX_PROTOCOL = 76
    EX_TIMEOUT = 79


class RequestError(DgmError):
    """Why a request is refused, and the code that its client gets."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Score(NamedTuple):
    points: float  # to one decimal, as it is printed

    @property
    def is_spam(self) -> bool:
        return self.points >= THRESHOLD


@dataclass(frozen=True)
class Request:
    """All that comes before the mail."""

    command: Command
    version: tuple[int, int]
    headers: dict[str, str] = field(default_factory=dict)  # by lower-cased name

    @staticmethod
    def opened_by(line: str) -> "Request":
        found = _REQUEST_LINE.fullmatch(line)
        if not found or found[1] not in Command.__members__:
            raise malformed(f"{line[:_QUOTED]!a} is not a request of the spamd protocol")
        return Request(Command(found[1]), (int(found[2]), int(found[3])))

    def add_header(self, line: str) -> None:
        name, colon, value = line.partition(":")
        name, value = name.lower(), value.strip(" \t")
        if not colon:
            raise malformed(f"{line[:_QUOTED]!a} is not a header")
        if name == "content-length" and not _LENGTH.fullmatch(value):
            raise malformed(f"the Content-length {value[:_QUOTED]!a} is not a number of bytes")
        if name == "content-length" and self.length not in (None, int(value)):
            raise malformed("the request has two values of Content-length")
        if name == "compress" and value.lower() != "zlib":
            raise malformed(f"the compression {value[:_QUOTED]!a} is not zlib")
        self.headers[name] = value

    @property
    def has_headers(self) -> bool:
        is_bare = self.command in (Command.PING, Command.SKIP)
        return self.version >= ((1, 5) if is_bare else (1, 1))

    @property
    def keeps_mail(self) -> bool:
        """Whether the mail is given back or stored, rather than only judged."""
        return self.command in (Command.PROCESS, Command.HEADERS, Command.TELL)

    @property
    def length(self) -> int | None:
        """Of the mail as it is sent. Without one, it ends when the client shuts down its side."""
        return int(self.headers["content-length"]) if "content-length" in self.headers else None

    @property
    def is_compressed(self) -> bool:
        return "compress" in self.headers

    @property
    def user(self) -> str:
        return self.headers.get("user", "")

    def __str__(self) -> str:
        return f"{self.command} for {self.user[:_QUOTED]!r}" if self.user else self.command


def malformed(problem: str) -> RequestError:
    return RequestError(Status.EX_PROTOCOL, f"{problem}. Check the client.")


def verdict_reply(request: Request, score: Score, body: bytes = b"") -> bytes:
    """Before version 1.3 a reply has one header at most, and Exim can parse no other."""
    spam = {"Spam": f"{score.is_spam} ; {score.points:.1f} / {THRESHOLD:.1f}"}
    length = {"Content-length": str(len(body))}
    if request.version >= (1, 3) and request.command is not Command.CHECK:
        return success_reply(length | spam, body)
    if not request.keeps_mail:
        return success_reply(spam, body)
    if request.version >= (1, 2):
        return success_reply(length, body)
    return f"{_OK}\r\n".encode() + body


def success_reply(headers: Mapping[str, str], body: bytes = b"") -> bytes:
    lines = [_OK, *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    return "\r\n".join(lines).encode() + body


def error_reply(status: Status) -> bytes:
    """One line and no more. spamc ignores the code, and would take a blank line for success."""
    return f"SPAMD/1.1 {status.value} {status.name}\r\n".encode()
