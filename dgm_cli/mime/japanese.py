"""The characters that NEC and IBM added to JIS X 0208, such as ① and 髙.

Windows writes them under every Japanese label, but Python knows them only in cp932.
"""

import codecs
from contextlib import suppress
from functools import lru_cache

ISO_2022_JP, EUC_JP = "iso2022_jp_ext", "euc_jis_2004"
_ERROR_HANDLER = "dgm-windows-japanese"


def decode_japanese(data: bytes, codec: str) -> str:
    """`codec` is `ISO_2022_JP` or `EUC_JP`. What it cannot decode is replaced."""
    # JIS X 0213 has other characters in IBM's rows, so it is tried only after those.
    return data.decode("euc_jp" if codec == EUC_JP else codec, _ERROR_HANDLER)


def _windows_character(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    pair = error.object[error.start : error.start + 2]
    character = _character(pair, error.encoding == "euc_jp")
    return (character, error.start + 2) if character else ("\ufffd", error.end)


@lru_cache(maxsize=4096)
def _character(pair: bytes, is_euc: bool) -> str | None:
    """None if the bytes are not a row and a cell."""
    numbers = [byte - (0xA1 if is_euc else 0x21) for byte in pair]
    if len(pair) < 2 or not all(0 <= number < 94 for number in numbers):
        return None
    with suppress(UnicodeDecodeError):
        return _shift_jis(*numbers).decode("cp932")
    return pair.decode(EUC_JP, "replace")[0] if is_euc else "\ufffd"


def _shift_jis(row: int, cell: int) -> bytes:
    """Both are counted from 0. Shift JIS gives each first byte two rows."""
    first, second = divmod(94 * row + cell, 188)
    return bytes([first + (0x81 if first < 31 else 0xC1), second + (0x40 if second < 63 else 0x41)])


codecs.register_error(_ERROR_HANDLER, _windows_character)
