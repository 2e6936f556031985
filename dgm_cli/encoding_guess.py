"""Which encoding or binary format some bytes are in when nothing says so."""

import re
from collections.abc import Iterable, Sequence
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
    return _guess(_CELL_END.sub(b"P", sample), (*_SINGLE_BYTE, *DOUBLE_BYTE, *UTF_16), WESTERN)


def guess_names_encoding(paths: Iterable[bytes]) -> str:
    """The same for the paths in a zip archive, which Windows writes in the code pages of DOS."""
    names = dict.fromkeys(name for path in paths for name in path.split(b"/") if not name.isascii())
    sample = b" ".join(name.rpartition(b".")[0] or name for name in names)[:_SAMPLE_BYTES]
    return _guess(sample, ("cp850", "cp866", *DOUBLE_BYTE), "cp850").encoding


def media_type(head: bytes) -> str | None:
    """The binary format that these bytes open, such as `image/png`, if chardet knows it."""
    import chardet

    found = chardet.detect(head[:4096])["mime_type"] or "text/plain"
    return None if found.startswith("text/") or found == "application/octet-stream" else found


def _guess(sample: bytes, encodings: Sequence[str], western: str) -> Guess:
    # Given only a `£` or an `à`, chardet often answers Cyrillic. Zero bytes may be UTF-16.
    if len({byte for byte in sample if byte > 127}) < _FEWEST_DISTINCT_BYTES and 0 not in sample:
        return Guess(western, is_sure=False)

    import chardet  # slow to load, and UTF-8 never needs it

    found = chardet.detect(
        sample,
        include_encodings=encodings,
        no_match_encoding=western,
        compat_names=False,
    )
    return Guess(found["encoding"] or western, found["confidence"] >= chardet.MINIMUM_THRESHOLD)


def is_mostly_utf8(data: bytes, least: int = 0) -> bool:
    """Whether these bytes are UTF-8, perhaps damaged, with `least` characters beyond ASCII.

    chardet cannot be asked: it rules UTF-8 out for one damaged byte.
    """
    text = data.decode(errors="replace")
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    sound = len(text) - len(text.encode("ascii", "ignore")) - damaged
    return sound >= max(2 * damaged, least)
