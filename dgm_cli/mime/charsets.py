"""From bytes and a charset label, which may be missing or wrong, to text."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from functools import cache, lru_cache

# Python's codec for each group of labels, written without punctuation. The groups are those of
# the WHATWG Encoding Standard, plus the 7-bit encodings that only mail uses. Labels of ASCII and
# Latin-1 are left out: mailers write them by default, so they say no more than no label does.
_LABELS = {
    "utf-8": "utf8 unicode11utf8 unicode20utf8 xunicode20utf8",
    "utf-7": "utf7 unicode11utf7",
    "utf-16-le": "utf16 utf16le ucs2 unicode csunicode iso10646ucs2 unicodefeff",
    "utf-16-be": "utf16be unicodefffe",
    "gb18030": "gb18030 gb2312 gb231280 gbk xgbk chinese csgb2312 csiso58gb231280 isoir58 cp936"
    " euccn",
    "hz": "hzgb2312",
    "big5hkscs": "big5 big5hkscs cnbig5 csbig5 xxbig5 cp950",
    "cp932": "shiftjis sjis xsjis csshiftjis ms932 mskanji windows31j cp932",
    "euc_jis_2004": "eucjp xeucjp cseucpkdfmtjapanese",
    "iso2022_jp_ext": "iso2022jp csiso2022jp",
    "cp949": "euckr cseuckr korean ksc5601 ksc56011987 ksc56011989 csksc56011987 isoir149"
    " windows949 cp949",
    "iso2022_kr": "iso2022kr csiso2022kr",
    "cp866": "866 cp866 ibm866 csibm866",
    "koi8-r": "koi koi8 koi8r cskoi8r",
    "koi8-u": "koi8u koi8ru",
    "mac-roman": "mac macintosh csmacintosh xmacroman",
    "mac-cyrillic": "xmaccyrillic xmacukrainian",
    "cp874": "windows874 dos874 tis620 iso885911 cp874",
    "cp1254": "iso88599 iso885991989 latin5 l5 csisolatin5 isoir148",
    "iso8859-2": "iso88592 iso885921987 latin2 l2 csisolatin2 isoir101",
    "iso8859-3": "iso88593 iso885931988 latin3 l3 csisolatin3 isoir109",
    "iso8859-4": "iso88594 iso885941988 latin4 l4 csisolatin4 isoir110",
    "iso8859-5": "iso88595 iso885951988 cyrillic csisolatincyrillic isoir144",
    "iso8859-6": "iso88596 iso885961987 iso88596e iso88596i csiso88596e csiso88596i arabic"
    " asmo708 ecma114 csisolatinarabic isoir127",
    "iso8859-7": "iso88597 iso885971987 greek greek8 ecma118 elot928 suneugreek csisolatingreek"
    " isoir126",
    "iso8859-8": "iso88598 iso885981988 iso88598e iso88598i csiso88598e csiso88598i hebrew visual"
    " logical csisolatinhebrew isoir138",
    "iso8859-10": "iso885910 latin6 l6 csisolatin6 isoir157",
    "iso8859-13": "iso885913",
    "iso8859-14": "iso885914",
    "iso8859-15": "iso885915 l9 latin9 csisolatin9",
    "iso8859-16": "iso885916",
}
_WINDOWS_PAGES = (1250, 1251, 1253, 1254, 1255, 1256, 1257, 1258)
_BOMS = {BOM_UTF8: "utf-8-sig", BOM_UTF16_LE: "utf-16", BOM_UTF16_BE: "utf-16"}
_NOT_ASCII_BASED = {"utf-7", "utf-16-le", "utf-16-be", "hz", "iso2022_jp_ext", "iso2022_kr"}
_DOUBLE_BYTE = {"gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"}

# Text read in the right encoding is full of its language's commonest characters.
_KANA = "のにはをたがでてとしれさいるかなすまっんらもりーン、。"
_RUSSIAN = "оеаинтср"
_COMMONEST = {
    "gb18030": "的一是不了在有人我你您他这中大为上个们来到时会请发和要以可，。！：",
    "big5hkscs": "的一是不了在有人我你您他這中大為上個們來到時會請發和要以可，。！：",
    "cp932": _KANA,
    "euc_jis_2004": _KANA,
    "cp949": "이다는의에을를하고가지한로기서사은니시요",
    "cp1251": _RUSSIAN,
    "koi8-r": _RUSSIAN,
}
_HIGH_RUN = re.compile(rb"[\x80-\xff]+")
_SAMPLE = 4096


@lru_cache(maxsize=256)
def codec_for(label: str) -> str | None:
    """The codec that a label names. Python's own lookup would accept `punycode` and `zlib`."""
    return _codecs().get("".join(filter(str.isalnum, label[:40].lower())))


def decode_text(data: bytes, codec: str | None) -> str:
    """Believe the bytes first, then the label, then the likeliest language. Never raises."""
    if data.isascii() and codec not in _NOT_ASCII_BASED:
        return data.decode("iso2022_jp_ext" if b"\x1b$B" in data else "ascii", "replace")
    for mark, marked_codec in _BOMS.items():
        if data.startswith(mark):
            return data.decode(marked_codec, "replace")
    if codec and codec.startswith("utf-16") and b"\0" in data:
        return data.decode(codec, "replace")
    if data.isascii():
        return data.decode("ascii" if not codec or "16" in codec else codec, "replace")

    text = _strictly(data, "utf-8")
    # A character or two of GBK can be valid UTF-8 by chance; more cannot.
    if text is not None and codec in _DOUBLE_BYTE and len(data) - len(text) < 6:
        return _strictly(data, codec) or text
    return text or _mostly(data, codec) or _mostly(data, "utf-8") or _guess(data)


@cache
def _codecs() -> dict[str, str]:
    codecs = {label: codec for codec, labels in _LABELS.items() for label in labels.split()}
    for page in _WINDOWS_PAGES:
        codecs |= {f"{prefix}{page}": f"cp{page}" for prefix in ("windows", "cp", "xcp")}
    return codecs


def _strictly(data: bytes, codec: str) -> str | None:
    try:
        return data.decode(codec)
    except UnicodeDecodeError:
        return None


def _mostly(data: bytes, codec: str | None) -> str | None:
    """The text, unless so much is damaged that the codec must be the wrong one."""
    if codec is None:
        return None
    text = data.decode(codec, "replace")
    foreign = len(text) - len(text.encode("ascii", "ignore"))
    return text if 4 * text.count("\ufffd") <= foreign else None


def _guess(data: bytes) -> str:
    first = _HIGH_RUN.search(data)
    sample = data[first.start() : first.start() + _SAMPLE] if first else b""
    runs = _HIGH_RUN.findall(sample)
    high = sum(map(len, runs))
    # Accented Latin letters come singly. Big5 has short runs, as a second byte may be ASCII.
    if high >= max(4, 1.5 * len(runs)):
        long_runs = high >= 2.5 * len(runs)
        likely = [codec for codec in _COMMONEST if long_runs or codec in _DOUBLE_BYTE]
        shares = {codec: _common_share(sample, codec, high) for codec in likely}
        best = max(shares, key=shares.__getitem__)
        if shares[best] > 0.05:
            return data.decode(best, "replace")
        if long_runs and len(set(b"".join(runs))) > 3 and (chinese := _strictly(data, "gb2312")):
            return chinese
    return data.decode("cp1252", "ignore")


def _common_share(sample: bytes, codec: str, high: int) -> float:
    """How much of the sample is common characters, beyond what chance would give."""
    text = sample.decode(codec, "replace")
    common = sum(map(text.count, _COMMONEST[codec]))
    if codec in _DOUBLE_BYTE:
        return 2 * (common - text.count("\ufffd")) / high
    return common / high - 0.35  # of 64 letters, any eight are often hit
