"""The contents of header fields: encoded words, parameters and dates."""

import binascii
import re
from datetime import UTC, datetime

from dgm_cli.kernels.tags import collapse_spaces
from dgm_cli.mime.charsets import TextDecoder, codec_for
from dgm_cli.mime.transfer import decode_base64

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_ENCODED_WORD = re.compile(r"=\?([^?\s]*+)\?([BbQq])\?([^?]*+)(?:\?=|\??\Z)")
_PARAMETER = re.compile(
    r"""[;\s]([^\s;="*]++)(\*\d{1,4})?(\*?)\s*+=\s*+(?:"((?:[^"\\]++|\\.)*+)"?|([^;\r\n]*+))""",
    re.ASCII,
)
_COMMENT_TOKEN = re.compile(r'[^"()\\]++|\\?.', re.DOTALL)
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,60}/[\w.+-]{1,100}", re.ASCII)
_ZONES = {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}


def decode_header(value: str, decoder: TextDecoder | None = None) -> str:
    """A field's text on one line. `decoder` is that of the field's message."""
    decoder = decoder or TextDecoder()
    codec = decoder.body_codec
    if "=?" not in value:
        return _on_one_line(_decode_raw(value, decoder))

    # Neighbouring words are joined as bytes, since mailers cut characters in two.
    runs: list[tuple[str | None, list[bytes]]] = []
    pieces = _ENCODED_WORD.split(value)
    for at in range(0, len(pieces) - 1, 4):
        between, label, scheme, payload = pieces[at : at + 4]
        word_codec = codec_for(label.partition("*")[0]) or codec
        if apart := between.strip(" \t\r\n"):
            runs.append((codec, [between.encode("latin-1")]))
        if apart or not runs or runs[-1][0] != word_codec:
            runs.append((word_codec, []))
        data = payload.encode("latin-1")
        runs[-1][1].append(
            decode_base64(data) if scheme in "Bb" else binascii.a2b_qp(data, header=True)
        )
    text = "".join(decoder.decode(b"".join(parts), run_codec) for run_codec, parts in runs)
    return _on_one_line(text + _decode_raw(pieces[-1], decoder))


def _on_one_line(text: str) -> str:
    return collapse_spaces(text.replace("\n", " "))


def without_comments(value: str) -> str:
    """A structured field with a space for each (comment). Comments nest; quotes hold none."""
    if "(" not in value:
        return value
    kept, depth, is_quoted = [], 0, False
    for token in _COMMENT_TOKEN.findall(value):
        if depth:
            depth += {"(": 1, ")": -1}.get(token, 0)
        elif token == "(" and not is_quoted:
            depth = 1
            kept.append(" ")
        else:
            is_quoted ^= token == '"'
            kept.append(token)
    return "".join(kept)


def media_type(value: str) -> str | None:
    """The `type/subtype` that opens a Content-Type, in lower case."""
    found = _MEDIA_TYPE.match(value.lstrip(' \t\r\n"'))
    return found[0].lower() if found else None


def parameters(value: str, decoder: TextDecoder) -> dict[str, str]:
    """A field's parameters, with RFC 2231's pieces joined, as input for `decode_header`."""
    plain: dict[str, str] = {}
    extended: dict[str, dict[int, tuple[str, bool]]] = {}
    for name, number, star, quoted, bare in _PARAMETER.findall(value):
        text = re.sub(r'\\(["\\])', r"\1", quoted) if "\\" in quoted else quoted or bare.strip()
        if number or star:
            extended.setdefault(name.lower(), {})[int(number[1:] or 0)] = (text, bool(star))
        else:
            plain.setdefault(name.lower(), text)
    for name, pieces in extended.items():
        plain[name] = _join_pieces([pieces[number] for number in sorted(pieces)], decoder)
    return plain


def parse_date(value: str) -> float | None:
    """Seconds since the epoch of a Date field or an mbox separator's date; UTC if it names none."""
    value = value[:200].lower()
    clock = re.search(r"(\d\d?):(\d\d)(?::(\d\d))?", value)
    if not clock:
        return None
    words = re.findall(r"(?<!\S)[+-]\d{4}|\d+|[a-z]+", value.replace(clock[0], " ", 1))
    months = [MONTHS.index(word[:3]) + 1 for word in words if word[:3] in MONTHS]
    numbers = [int(word) for word in words if word.isdecimal()]
    if not months or len(numbers) < 2:
        return None
    day, year = numbers[:2]
    if year < 1000:
        year += 2000 if year < 50 else 1900
    hour, minute, second = map(int, clock.groups("0"))
    try:
        moment = datetime(year, months[0], day, hour, minute, min(second, 59), tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return moment.timestamp() - _zone_offset(words)


def _decode_raw(value: str, decoder: TextDecoder) -> str:
    if value.isascii() and "\x1b" not in value:
        return value
    return decoder.decode(value.encode("latin-1"), decoder.body_codec)


def _join_pieces(pieces: list[tuple[str, bool]], decoder: TextDecoder) -> str:
    label = ""
    first, escaped = pieces[0]
    if escaped and first.count("'") >= 2:
        label, _, first = first.split("'", 2)
        pieces[0] = (first, escaped)
    joined = "".join(
        re.sub("%([0-9A-Fa-f]{2})", lambda code: chr(int(code[1], 16)), text) if escaped else text
        for text, escaped in pieces
    )
    text = decoder.decode(joined.encode("latin-1"), codec_for(label))
    if text.isascii():
        return text
    # As an encoded word, it cannot be taken for text in the body's charset.
    encoded = binascii.b2a_base64(text.encode(errors="replace"), newline=False)
    return f"=?utf-8?b?{encoded.decode()}?="


def _zone_offset(words: list[str]) -> int:
    for word in words:
        if word[0] in "+-":
            return int(word[:3]) * 3600 + int(word[0] + word[3:]) * 60
        if word in _ZONES:
            return _ZONES[word] * 3600
    return 0
