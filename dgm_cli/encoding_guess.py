"""Which encoding some bytes are in when nothing says so, for files and mail alike."""

import re
from typing import NamedTuple

WESTERN = "cp1252"
DOUBLE_BYTE = ("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949")
UTF_16 = ("utf-16-le", "utf-16-be")
_SINGLE_BYTE = (*(f"cp{page}" for page in range(1250, 1257)), "koi8-r", "cp866", "cp874")

_SAMPLE_BYTES = 2048
_LONG_ASCII = re.compile(rb"(?<![\t-\r -~])([\t-\r -~]{16})[\t-\r -~]+([\t-\r -~]{16})")
_CELL_END = re.compile(rb'(?<=[\x80-\xff])[\n\r\t,;"]')
_FEWEST_DISTINCT_BYTES = 4


class Guess(NamedTuple):
    encoding: str
    is_sure: bool


def guess_encoding(data: bytes) -> Guess:
    """The likeliest encoding of bytes that are not UTF-8."""
    # The sample is the start of the text, with every long stretch of ASCII cut down to its ends.
    sample = _LONG_ASCII.sub(rb"\1 \2", data)[:_SAMPLE_BYTES]
    # A cell that was cut to length may end in half a character, and chardet would rule its
    # encoding out. `P` is a valid second half in the double-byte encodings.
    sample = _CELL_END.sub(b"P", sample)
    # Given only a `£` or an `à`, chardet often answers Cyrillic. Zero bytes may be UTF-16.
    if len({byte for byte in sample if byte > 127}) < _FEWEST_DISTINCT_BYTES and 0 not in sample:
        return Guess(WESTERN, is_sure=False)

    import chardet  # slow to load, and UTF-8 never needs it

    found = chardet.detect(
        sample,
        include_encodings=(*_SINGLE_BYTE, *DOUBLE_BYTE, *UTF_16),
        no_match_encoding=WESTERN,
        compat_names=False,
    )
    return Guess(found["encoding"] or WESTERN, found["confidence"] >= chardet.MINIMUM_THRESHOLD)


def is_mostly_utf8(data: bytes, least: int = 0) -> bool:
    """Whether these bytes are UTF-8, perhaps damaged, with `least` characters beyond ASCII.

    chardet cannot be asked: it rules UTF-8 out for one damaged byte.
    """
    text = data.decode(errors="replace")
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    sound = len(text) - len(text.encode("ascii", "ignore")) - damaged
    return sound >= max(2 * damaged, least)
