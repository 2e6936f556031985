"""Escaping users' text for a terminal, TSV, JSON and spreadsheets."""

import re

from dgm_cli.sources.own_output import FORMULA
from dgm_cli.unicode import UNSAFE_TO_SHOW

_NAMED = {"\t": r"\t", "\n": r"\n", "\r": r"\r", "\\": r"\\"}


def printable(text: str) -> str:
    """The text on one line, with its control characters escaped."""
    if text.isprintable():
        return text
    return re.sub(rf"[{UNSAFE_TO_SHOW}\ud800-\udfff]", _escape, text)


def tsv_text(text: str) -> str:
    if text.isprintable() and "\\" not in text:
        return text
    return re.sub(rf"[{UNSAFE_TO_SHOW}\\]", _escape, text)


def json_line(encoded: str) -> str:
    """Escape what JSON allows raw, but which would break the line or make it invalid UTF-8."""
    if encoded.isprintable():
        return encoded
    return re.sub(rf"[{UNSAFE_TO_SHOW}\ud800-\udfff]", lambda m: rf"\u{ord(m[0]):04x}", encoded)


def spreadsheet_text(text: str) -> str:
    return "'" + text if re.match(FORMULA, text) else text


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:  # a byte of a file name that is not UTF-8
        code -= 0xDC00
    return _NAMED.get(match[0]) or (rf"\x{code:02x}" if code < 0x100 else rf"\u{code:04x}")
