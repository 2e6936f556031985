"""From the bytes of a mail and a charset label, which may be missing or wrong, to text."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from functools import cache, lru_cache

import webencodings

from dgm_cli.encoding_guess import DOUBLE_BYTE, UTF_16, WESTERN, guess_encoding, is_mostly_utf8
from dgm_cli.mime.japanese import EUC_JP, ISO_2022_JP, decode_japanese

# Labels that mail has and the web's standard lacks or refuses, without their punctuation.
_MAIL_LABELS = {
    **dict.fromkeys(("utf7", "unicode11utf7"), "utf-7"),
    **dict.fromkeys(("iso2022kr", "csiso2022kr"), "iso2022_kr"),
    **dict.fromkeys(("cp936", "euccn"), "gb18030"),
    **{page: page for page in ("cp874", "cp932", "cp949")},
    "cp950": "big5hkscs",
    **dict.fromkeys(("cp50220", "cp50221", "iso2022jpms", "iso2022jp1"), ISO_2022_JP),
    **dict.fromkeys(("cp51932", "eucjpms", "eucjpwin"), EUC_JP),
    "hzgb2312": "hz",
    "latin9": "iso8859-15",
}
# Mailers write characters of the larger set under the label of the smaller.
_SUPERSETS = {"gbk": "gb18030", "euc_jp": EUC_JP, "iso2022_jp": ISO_2022_JP}
_SEVEN_BIT = ("utf-7", "hz", ISO_2022_JP, "iso2022_kr")
# Accents and curly quotes come in ones and twos, whereas other scripts fill whole words.
_NON_LATIN_WORD = re.compile(rb"([\x80-\xff])(?!\1)[\x80-\xff](?!\1)[\x80-\xff]{2}")
_ESCAPE = 0x1B
_MOST_GUESSES = 50  # each takes milliseconds, and a message may have 100,000 parts


def codec_for(label: str) -> str | None:
    """The codec that a label names. Python's own lookup would accept `punycode` and `zlib`."""
    return _codec_for(label[:40])  # cut first, since the cache keeps its keys


@lru_cache(maxsize=256)
def _codec_for(label: str) -> str | None:
    bare = _without_punctuation(label.lower())
    if bare in _MAIL_LABELS:
        return _MAIL_LABELS[bare]
    encoding = webencodings.lookup(_web_labels().get(bare, ""))
    # Mailers write `us-ascii` by default, so it says nothing about other bytes.
    if encoding is None or encoding.name in ("replacement", "x-user-defined") or "ascii" in bare:
        return None
    codec: str = encoding.codec_info.name
    return _SUPERSETS.get(codec, codec)


class TextDecoder:
    """Decodes the texts of one message. No bytes make it raise."""

    def __init__(self) -> None:
        self.body_codec: str | None = None  # also serves for headers that have no label
        self._guesses: list[str] = []

    def decode(self, data: bytes, codec: str | None, *, is_body: bool = False) -> str:
        """Believe the bytes first, then the label's codec, then a guess."""
        text = _decode_unicode_or_ascii(data, codec)
        if text is None:
            # Mailers write `iso-8859-1` by default, whatever the script.
            if codec == WESTERN and _is_other_script(data, is_body):
                codec = None if is_body else self.body_codec
            codec = self._choose_codec(data, codec)
            text = _decode(data, codec)
        if is_body and codec != WESTERN:
            self.body_codec = self.body_codec or codec
        return text

    def _choose_codec(self, data: bytes, labelled: str | None) -> str:
        if labelled and labelled != WESTERN and _fits(data, labelled):
            return labelled
        if is_mostly_utf8(data):
            return "utf-8"
        if labelled == WESTERN:
            return WESTERN
        if len(self._guesses) < _MOST_GUESSES:
            self._guesses.append(guess_encoding(data).encoding)
        return self._guesses[-1]


def _decode_unicode_or_ascii(data: bytes, codec: str | None) -> str | None:
    """The text, if the bytes are ASCII or valid UTF-8, or show that they are UTF-16."""
    if data.startswith(BOM_UTF8):
        return data.decode("utf-8-sig", "replace")
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if codec in UTF_16 and b"\0" in data:
        return data.decode(codec, "replace")
    if data.isascii():
        if codec in _SEVEN_BIT:
            return _decode(data, codec)
        is_japanese = _ESCAPE in data and b"\x1b$B" in data  # one byte is quicker to look for
        return _decode(data, ISO_2022_JP) if is_japanese else data.decode("ascii")
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return None
    # A character or two of GBK can be valid UTF-8 by chance; more cannot.
    if codec in DOUBLE_BYTE and len(data) - len(text) < 6:
        with suppress(UnicodeDecodeError):
            return data.decode(codec)
    return text


def _is_other_script(data: bytes, is_body: bool) -> bool:
    """Whether text labelled as Western is not. A header is too short for one word to prove it."""
    if not _NON_LATIN_WORD.search(data):
        return False
    sample = data[:1000]
    return is_body or sum(byte > 127 for byte in sample) > len(re.findall(rb"[a-z]", sample))


def _decode(data: bytes, codec: str) -> str:
    if codec in (ISO_2022_JP, EUC_JP):
        return decode_japanese(data, codec)
    return data.decode(codec, "ignore" if codec == WESTERN else "replace")


def _fits(data: bytes, codec: str) -> bool:
    """False if so many characters come out damaged that the label must be wrong."""
    text = _decode(data, codec)
    return 4 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))


@cache
def _web_labels() -> dict[str, str]:
    """Mailers vary the punctuation of a label, as in `ISO8859_2`."""
    return {_without_punctuation(label): label for label in webencodings.LABELS}


def _without_punctuation(label: str) -> str:
    return "".join(filter(str.isalnum, label))
