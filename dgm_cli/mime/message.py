"""A whole message, read part by part. Parts are offsets, so an attachment is never copied."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from dgm_cli.encoding_guess import WESTERN
from dgm_cli.mime import limits
from dgm_cli.mime.charsets import TextDecoder, codec_for
from dgm_cli.mime.headers import Headers, read_headers, skip_envelope, with_line_feeds
from dgm_cli.mime.limits import MAX_DEPTH, MAX_MESSAGE_BYTES, MailLimitError, Usage
from dgm_cli.mime.markup import declared_charset, link_hosts, read_html
from dgm_cli.mime.transfer import decode_transfer, unflow
from dgm_cli.mime.values import decode_header, media_type, parameters
from dgm_cli.unicode import visible

_LARGEST_INLINE_FILE = 1 << 20  # some mailers mark every text file as inline
_LIGATURE_GROWTH = 30  # bytes
_FORWARDED = ("message/rfc822", "message/global", "message/news")
_DELIMITER_END = re.compile(rb"(--)?[ \t\r]*+(?:\n|\Z)")


class PartHeaders(NamedTuple):
    """What the headers of a MIME part say about it."""

    media_type: str
    charset: str
    transfer_encoding: str
    filename: str


@dataclass(slots=True)
class Message:
    headers: Headers
    texts: list[str] = field(default_factory=list)  # of each readable part, in order
    parts: list[PartHeaders] = field(default_factory=list)  # containers and attachments too
    hosts: list[str] = field(default_factory=list)  # of links
    tags: list[str] = field(default_factory=list)  # of HTML
    decoder: TextDecoder = field(default_factory=TextDecoder)

    @property
    def text(self) -> str:
        return "\n".join(self.texts)

    def header_text(self, name: str) -> str:
        """The first field of this lower-cased name, as a person would see it."""
        return _visible_text(decode_header(self.headers.first(name), self.decoder))


def read_message(raw: bytes) -> Message:
    """Read any bytes as a message. No content raises anything but `MailLimitError`."""
    if len(raw) > MAX_MESSAGE_BYTES:
        raise MailLimitError(limits.TOO_LARGE)
    raw, usage = with_line_feeds(raw), Usage(len(raw))
    message = Message(read_headers(raw, skip_envelope(raw, 0, len(raw)), len(raw), usage))
    _PartReader(message, raw, usage).read_part(message.headers, len(raw), "text/plain", 0)
    return message


def _visible_text(text: str) -> str:
    return visible(text.replace("\0", ""))


@dataclass(slots=True)
class _PartReader:
    """Adds the parts that lie in `raw` to `message`."""

    message: Message
    raw: bytes
    usage: Usage
    is_copy: bool = False

    def read_part(self, headers: Headers, stop: int, default_type: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise MailLimitError(limits.TOO_DEEP)
        content_type = headers.first("content-type")
        disposition = headers.first("content-disposition")
        decoder = self.message.decoder
        options = parameters(content_type, decoder)
        filename = disposition and parameters(disposition, decoder).get("filename")
        filename = filename or options.get("name")
        part = PartHeaders(
            media_type(content_type) or default_type,
            options.get("charset", "").partition(" ")[0].lower(),
            headers.first("content-transfer-encoding").strip().lower(),
            _visible_text(decode_header(filename, decoder)) if filename else "",
        )
        self.message.parts.append(part)
        if headers.stray_text:
            self._add_text(decoder.decode(headers.stray_text.encode("latin-1"), None))

        is_attached = disposition.lstrip().lower().startswith("attachment") or (
            part.filename != "" and stop - headers.body > _LARGEST_INLINE_FILE
        )
        if part.media_type.startswith("multipart/"):
            spans = self._split(options.get("boundary", ""), headers.body, stop)
            inner = "message/rfc822" if part.media_type == "multipart/digest" else "text/plain"
            for start, end in spans:
                self.read_part(
                    read_headers(self.raw, start, end, self.usage), end, inner, depth + 1
                )
            if not spans:
                self._read_text(part, options, headers.body, stop)
        elif part.media_type in _FORWARDED:
            self._read_forwarded(part, headers.body, stop, depth + 1)
        elif part.media_type.startswith("text/") and not is_attached:
            self._read_text(part, options, headers.body, stop)

    def _split(self, boundary: str, start: int, stop: int) -> list[tuple[int, int]]:
        """The spans between the lines that hold nothing but the delimiter."""
        raw, delimiter = self.raw, b"\n--" + boundary.rstrip().encode("latin-1")
        spans: list[tuple[int, int]] = []
        opened = None
        self.usage.add(limits.NESTED_BYTES, stop - start)
        at = raw.find(delimiter, max(start - 1, 0), stop) if boundary else -1
        while at >= 0:
            after = at + len(delimiter)
            if ending := _DELIMITER_END.match(raw, after, stop):
                if opened is not None:
                    spans.append((opened, max(opened, at - (raw[at - 1] == ord("\r")))))
                if ending[1]:
                    return spans
                opened = ending.end()
            self.usage.add(limits.PARTS, 1)  # a line that only starts like the delimiter costs too
            at = raw.find(delimiter, after, stop)
        if opened is not None:
            spans.append((opened, stop))
        return spans

    def _read_forwarded(self, part: PartHeaders, start: int, stop: int, depth: int) -> None:
        reader = self
        if part.transfer_encoding in ("base64", "quoted-printable"):
            if self.is_copy:  # a copy at every level would multiply the memory
                return
            decoded = self._decoded(part, start, stop)
            reader = _PartReader(self.message, with_line_feeds(decoded), self.usage, is_copy=True)
            start, stop = 0, len(decoded)
        self.usage.add(limits.PARTS, 1)
        headers = read_headers(reader.raw, skip_envelope(reader.raw, start, stop), stop, self.usage)
        if subject := headers.first("subject"):
            self._add_text(decode_header(subject, self.message.decoder))
        reader.read_part(headers, stop, "text/plain", depth)

    def _read_text(self, part: PartHeaders, options: dict[str, str], start: int, stop: int) -> None:
        data = self._decoded(part, start, stop)
        is_html = part.media_type == "text/html"
        codec = codec_for(part.charset)
        if is_html and codec in (None, WESTERN) and not data.isascii():
            codec = codec_for(declared_charset(data)) or codec
        text = self.message.decoder.decode(data, codec, is_body=True)
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if self.usage.is_worth_counting:
            encoded_lines = text.count("\n") - self.raw.count(b"\n", start, stop)
            self.usage.add(limits.LINES, max(0, encoded_lines))
            self.usage.add(limits.LINKS, text.count("//"))
            self.usage.add(limits.TAGS, text.count("<") + text.count("&") if is_html else 0)
        if is_html:
            text, hosts, tags = read_html(text)
            self.message.hosts += hosts
            self.message.tags += tags
        elif options.get("format", "").lower() == "flowed":
            text = unflow(text, delete_space=options.get("delsp", "").lower() == "yes")
        self._add_text(text)

    def _decoded(self, part: PartHeaders, start: int, stop: int) -> bytes:
        self.usage.add(limits.TEXT_BYTES, stop - start)
        if self.usage.is_worth_counting:
            self.usage.add(limits.LINES, self.raw.count(b"\n", start, stop))
        return decode_transfer(self.raw[start:stop], part.transfer_encoding)

    def _add_text(self, text: str) -> None:
        # Normalising turns this one Arabic ligature into four words.
        self.usage.add(limits.TEXT_BYTES, _LIGATURE_GROWTH * text.count("\ufdfa"))
        text = _visible_text(text)
        self.message.texts.append(text)
        self.message.hosts += link_hosts(text)
