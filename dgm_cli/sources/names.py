"""Normalising texts, labels and column names, so that equal ones compare equal."""

import re
from contextlib import suppress

from dgm_cli.unicode import composed

_SURROGATE = re.compile("[\ud800-\udfff]")
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")
_PADDING = (  # all white space, and what else cannot be seen
    "\0\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
    + "".join(map(chr, range(0x2000, 0x200C)))
)


def valid_text(text: str) -> str:
    """Replace lone surrogates, which no encoding can write."""
    if not text.isascii():
        try:
            text.encode()  # several times faster than the search
        except UnicodeEncodeError:
            return _SURROGATE.sub("\ufffd", text)
    return text


def label_name(written: str) -> str | None:
    """A label without its padding; None for a blank one."""
    label = composed(_from_system(written)).strip(_PADDING)
    # A column of numbers that has gaps is often exported as floats.
    whole = _WHOLE_NUMBER.fullmatch(label)
    return whole[1] if whole else label or None


def column_name(written: str) -> str:
    """A column's name, the same whatever its case, width and padding."""
    if not written.isascii():
        written = composed(_from_system(written), "NFKC")
    return " ".join(written.casefold().split()).strip(_PADDING)


def _from_system(text: str) -> str:
    """Under an ASCII locale, the UTF-8 of arguments and file names arrives as escapes."""
    with suppress(UnicodeError):
        return text.encode(errors="surrogateescape").decode()
    return valid_text(text)
