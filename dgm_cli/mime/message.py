"""A whole message, read part by part. Parts are offsets, so an attachment is never copied."""

from dgm_cli.encoding_guess import WESTERN
from dgm_cli.mime import calendar, limits
from dgm_cli.mime.charsets import TextDecoder, codec_for
from dgm_cli.mime.disguises import undisguised
from dgm_cli.mime.filter_tags import restore_tagged_fields, without_filter_tags
from dgm_cli.mime.headers import Headers, read_headers, skip_envelope, with_line_feeds
from dgm_cli.mime.limits import MAX_DEPTH, MAX_MESSAGE_BYTES, MailLimitError, Usage
from dgm_cli.mime.links import Link, links_in
from dgm_cli.mime.markup import Anchor, declared_charset, read_html
from dgm_cli.mime.multipart import part_spans
from dgm_cli.mime.transfer import decode_transfer, unflow
from dgm_cli.mime.tricks import Trick
from dgm_cli.mime.values import decode_header, media_type, parameters, without_comments
from dgm_cli.mime.wrapper import open_wrapper, unexplained_words
from dgm_cli.unicode import visible

_LARGEST_INLINE_FILE = 1 << 20  # some mailers mark every text file as inline
_MOST_ATTACHED_BYTES = 1 << 20  # read of a mail's attached pages and calendars together
_MOST_STYLED = 100_000  # tags and CSS rules in a mail; working out more would take minutes
_MOST_WRAPPERS = 3
_LIGATURE_GROWTH = 30  # bytes
_FORWARDED = ("message/rfc822", "message/global", "message/news")
_HTML, _CALENDAR = "text/html", "text/calendar"
# The attachments that are read, by media type or by the file name's extension.
_READABLE = {
    **dict.fromkeys((_HTML, "application/xhtml+xml", ".html", ".htm", ".shtml", ".xhtml"), _HTML),
    **dict.fromkeys((_CALENDAR, "text/x-vcalendar", "application/ics", ".ics"), _CALENDAR),
}


class PartHeaders:
    """What the headers of a MIME part say about it."""

    def __init__(self, headers: Headers, default_type: str, decoder: TextDecoder) -> None:
        content_type = _structured(headers, "content-type")
        disposition = _structured(headers, "content-disposition")
        self.media_type = media_type(content_type) or default_type
        self.parameters = parameters(content_type, decoder)
        self.charset = self.parameters.get("charset", "").partition(" ")[0].lower()
        self.transfer_encoding = _structured(headers, "content-transfer-encoding").strip().lower()
        self.is_attachment = disposition.lstrip().lower().startswith("attachment")
        filename = disposition and parameters(disposition, decoder).get("filename")
        filename = filename or self.parameters.get("name")
        self.filename = _visible_text(decode_header(filename, decoder)) if filename else ""


class Message:
    def __init__(self, headers: Headers) -> None:
        self.headers = headers
        self.subject = ""  # without other filters' tags, and undisguised like the texts
        self.sender = ""  # the From field, as a person would see it
        self.texts: list[str] = []  # of each readable part, in order
        self.parts: list[PartHeaders] = []  # containers and attachments too
        self.links: list[Link] = []
        self.tags: list[str] = []  # of HTML
        self.anchors: list[Anchor] = []  # of HTML
        self.tricks: set[Trick] = set()
        self.decoder = TextDecoder()

    @property
    def text(self) -> str:
        return "\n".join(self.texts)


def read_message(raw: bytes) -> Message:
    """Read any bytes as a message. No content raises anything but `MailLimitError`."""
    if len(raw) > MAX_MESSAGE_BYTES:
        raise MailLimitError(limits.TOO_LARGE)
    raw, usage = with_line_feeds(raw), Usage(len(raw))
    headers = read_headers(raw, skip_envelope(raw, 0, len(raw)), len(raw), usage)
    reports: list[str] = []
    while len(reports) < _MOST_WRAPPERS and (wrapper := open_wrapper(raw, headers, usage)):
        raw, headers = wrapper.original, wrapper.headers
        reports.append(wrapper.doubtful_report)
    restore_tagged_fields(headers)

    message = Message(headers)
    reader = _PartReader(message, raw, usage)
    reader.read_part(headers, len(raw), "text/plain", 0)
    for report in reports:
        if report:
            message.links += links_in(report)
            reader.add_text(unexplained_words(visible(report), message.text))
    # These come last, since without a charset of their own they take the body's.
    subject = decode_header(headers.first("subject"), message.decoder).replace("\0", "")
    message.subject = undisguised(without_filter_tags(subject), message.tricks)
    message.sender = _visible_text(decode_header(headers.first("from"), message.decoder))
    return message


def _structured(headers: Headers, name: str) -> str:
    return without_comments(headers.first(name))


def _visible_text(text: str) -> str:
    return visible(text.replace("\0", ""))


class _PartReader:
    """Adds the parts that lie in `raw` to `message`."""

    def __init__(self, message: Message, raw: bytes, usage: Usage, is_copy: bool = False) -> None:
        self.message, self.raw, self.usage, self.is_copy = message, raw, usage, is_copy

    def read_part(self, headers: Headers, stop: int, default_type: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise MailLimitError(limits.TOO_DEEP)
        part = PartHeaders(headers, default_type, self.message.decoder)
        self.message.parts.append(part)
        if headers.stray_text:
            self.add_text(self.message.decoder.decode(headers.stray_text.encode("latin-1"), None))

        is_attached = part.is_attachment or (
            part.filename != "" and stop - headers.body > _LARGEST_INLINE_FILE
        )
        if part.media_type.startswith("multipart/"):
            spans = self._split(part, headers, stop)
            inner = "message/rfc822" if part.media_type == "multipart/digest" else "text/plain"
            for start, end in spans:
                self.read_part(
                    read_headers(self.raw, start, end, self.usage), end, inner, depth + 1
                )
            if not spans:
                self._read_text(part, part.media_type, headers.body, stop)
        elif part.media_type in _FORWARDED:
            self._read_forwarded(part, headers.body, stop, depth + 1)
        elif part.media_type.startswith("text/") and not is_attached:
            self._read_text(part, part.media_type, headers.body, stop)
        else:
            self._read_attachment(part, headers.body, stop)

    def _split(self, part: PartHeaders, headers: Headers, stop: int) -> list[tuple[int, int]]:
        boundary = part.parameters.get("boundary", "")
        spans = part_spans(self.raw, boundary, headers.body, stop, self.usage)
        if spans or "(" not in (content_type := headers.first("content-type")):
            return spans
        # Some mailers leave a boundary unquoted, so that a piece of it looks like a comment.
        boundary = parameters(content_type, self.message.decoder).get("boundary", "")
        return part_spans(self.raw, boundary, headers.body, stop, self.usage)

    def _read_attachment(self, part: PartHeaders, start: int, stop: int) -> None:
        extension = "." + part.filename.rpartition(".")[2].lower()
        kind = _READABLE.get(part.media_type) or _READABLE.get(extension)
        if kind == _HTML:
            self.message.tricks.add(Trick.ATTACHED_HTML)
        if kind and (size := min(stop - start, _MOST_ATTACHED_BYTES - self.usage.attached_bytes)):
            self.usage.attached_bytes += size
            self._read_text(part, kind, start, start + size)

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
            self.add_text(decode_header(subject, self.message.decoder))
        reader.read_part(headers, stop, "text/plain", depth)

    def _read_text(self, part: PartHeaders, kind: str, start: int, stop: int) -> None:
        data = self._decoded(part, start, stop)
        is_html = kind == _HTML
        is_calendar = _READABLE.get(kind) == _CALENDAR and calendar.is_calendar(data)
        if is_calendar:
            data = calendar.unfolded(data)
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
            has_tags = is_html or is_calendar
            self.usage.add(limits.TAGS, text.count("<") + text.count("&") if has_tags else 0)
        if is_html:
            text = self._read_page(text)
        elif is_calendar:
            shown = calendar.shown_values(text)
            text = "\n".join(
                [self._read_page(each) if is_page else each for each, is_page in shown]
            )
        elif part.parameters.get("format", "").lower() == "flowed":
            text = unflow(text, delete_space=part.parameters.get("delsp", "").lower() == "yes")
        self.add_text(text)

    def _read_page(self, markup: str) -> str:
        """Its text. All else is added to the message."""
        if self.usage.is_worth_counting:
            self.usage.styled += markup.count("<") + markup.count("{")
        page = read_html(markup, with_styles=self.usage.styled <= _MOST_STYLED)
        self.message.links += page.links
        self.message.tags += page.tags
        self.message.anchors += page.anchors
        if page.has_hidden_text:
            self.message.tricks.add(Trick.HIDDEN_TEXT)
        return page.text

    def _decoded(self, part: PartHeaders, start: int, stop: int) -> bytes:
        self.usage.add(limits.TEXT_BYTES, stop - start)
        if self.usage.is_worth_counting:
            self.usage.add(limits.LINES, self.raw.count(b"\n", start, stop))
        return decode_transfer(self.raw[start:stop], part.transfer_encoding)

    def add_text(self, text: str) -> None:
        # Normalising turns this one Arabic ligature into four words.
        self.usage.add(limits.TEXT_BYTES, _LIGATURE_GROWTH * text.count("\ufdfa"))
        text = text.replace("\0", "")
        self.message.texts.append(read := undisguised(text, self.message.tricks))
        # A host that only looks like another is not that host, so its letters are not folded.
        self.message.links += links_in(text if read == text else visible(text))
