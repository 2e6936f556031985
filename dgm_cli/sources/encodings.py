"""Which encoding some bytes are in, when nothing says."""

import codecs
import re
from collections.abc import Sequence

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# For each, the codes of its punctuation and of its first level, the characters in daily use.
# A wrong reading lands outside them about half the time, so a few words are enough to tell.
_DAILY_USE = {
    "gb18030": ((0xA1A1, 0xA3FE, 0xA1), (0xB0A1, 0xD7F9, 0xA1)),
    "cp950": ((0xA140, 0xA3BF, 0x40), (0xA440, 0xC67E, 0x40)),
    "cp932": ((0x8140, 0x8396, 0x40), (0x889F, 0x9872, 0x40)),
    "cp949": ((0xA1A1, 0xA3FE, 0xA1), (0xB0A1, 0xC8FE, 0xA1)),
    "euc_jp": ((0xA1A1, 0xA5F6, 0xA1), (0xB0A1, 0xCFD3, 0xA1)),
}
_OTHERS = ["cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874"]
_CONVINCING_SHARE = 0.75
_SAMPLE = 1 << 11
_FOREIGN_STRETCH = rb".?[\x80-\xff](?:.{0,8}[\x80-\xff])*+.{0,2}"
# One character stuck to a Latin word is an accent or an apostrophe that swallowed a letter.
_STUCK_TO_LATIN = r"(?<=[A-Za-z])[^\0-\x7f](?![^\0-\x7f])|(?<![^\0-\x7f])[^\0-\x7f](?=[A-Za-z])"


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, by its byte-order mark or by where its zero bytes fall."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    sample = head[:4096]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) < max(2, len(sample) // 50) or min(even, odd) * 3 > max(even, odd):
        return None
    encoding = "utf-16-le" if odd > even else "utf-16-be"
    mostly_ascii = max(even, odd) * 4 > len(sample)
    text = sample.decode(encoding, "replace")
    # UTF-8 with a stray zero also decodes, but its line ends do not survive.
    plausible = (mostly_ascii or text.count("\n") > 1) and "".join(text.split())[:-1].isprintable()
    return encoding if plausible else None


def is_mostly_utf8(data: bytes, least: int = 0) -> bool:
    """Whether these bytes are UTF-8, perhaps damaged, with `least` characters beyond ASCII."""
    text = data.decode(errors="replace")
    broken = text.count("\ufffd") - data.count("\ufffd".encode())
    sound = len(text) - len(text.encode("ascii", "ignore")) - broken
    return sound >= max(2 * broken, least)


def guess_legacy(lines: Sequence[bytes]) -> str:
    """The likeliest encoding of some lines that are not UTF-8."""
    data = b"\n".join(lines)
    sample = b"\n".join(re.findall(_FOREIGN_STRETCH, data))[:_SAMPLE]
    shares = {name: _daily_share(sample, name) for name in _DAILY_USE}
    # These two share their codes with Chinese, but Korean has spaces, and Japanese has kana.
    spaces = len(re.findall(rb"[\xa1-\xfe] [\xb0-\xc8]", sample))
    if (
        spaces > 1
        and spaces * 32 > len(sample)
        and shares["cp949"] >= max(*shares.values(), _CONVINCING_SHARE)
    ):
        return "cp949"
    del shares["cp949"]
    if not re.search("[ぁ-ん]", sample.decode("euc_jp", "ignore")):
        del shares["euc_jp"]
    best = max(shares, key=shares.__getitem__)
    if shares[best] >= _CONVINCING_SHARE:
        return best
    # Accents and curly quotes come in ones and twos; other scripts fill whole words.
    runs = re.findall(rb"[\x80-\xff]+", sample)
    in_words = sum(len(run) for run in runs if len(run) >= 4 and len(set(run)) > 1)
    if in_words * 3 < sum(map(len, runs)):
        return "cp1252"
    from charset_normalizer import from_bytes

    whole_words = data if len(data) <= _SAMPLE else data[:_SAMPLE].rpartition(b" ")[0] or lines[0]
    match = from_bytes(whole_words, cp_isolation=[*shares, *_OTHERS]).best()
    return match.encoding if match else best if shares[best] else "cp1252"


def _daily_share(sample: bytes, encoding: str) -> float:
    text = sample.decode(encoding, "replace")
    total = len(text) - len(text.encode("ascii", "ignore"))
    text = re.sub(_STUCK_TO_LATIN, "", text)
    daily = 0
    for character in re.findall(r"[^\0-\x7f\ufffd]", text):
        code = int.from_bytes(character.encode(encoding, "replace"))
        daily += any(
            first <= code <= last and code & 0xFF >= lowest_trail
            for first, last, lowest_trail in _DAILY_USE[encoding]
        )
    return daily / max(total, 1)
