"""Unicode normalisation, and the characters that are invisible or unsafe to print."""

import re
from typing import Literal
from unicodedata import normalize

# Control characters, Unicode's line separators, and marks that change the text's direction.
UNSAFE_TO_SHOW = r"\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
# Unicode's default-ignorable characters, and lone surrogates.
_INVISIBLE = (
    "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff]"
)
# These never combine with the character before them, so a text can be split there.
_SAFE_SPLIT = "[\0-\u02ff\u3400-\u9fff\uac00-\ud7a3]"
_PART = 1024  # characters


def is_latin1(text: str) -> bool:
    """Far quicker than searching the text for characters outside Latin-1."""
    try:
        return text.isascii() or bool(text.encode("latin-1"))
    except UnicodeEncodeError:
        return False


def visible(text: str) -> str:
    """The text without zero-width characters, which could split a word unseen."""
    return text.replace("\xad", "") if is_latin1(text) else re.sub(_INVISIBLE, "", text)


def composed(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """Python takes quadratic time over a run of accents, so a long text is normalised in parts."""
    if len(text) <= 2 * _PART or text.isascii():
        return normalize(form, text)
    parts, start, safe_split = [], 0, re.compile(_SAFE_SPLIT)
    while start < len(text):
        split = safe_split.search(text, start + _PART, start + 2 * _PART)
        stop = split.start() if split else start + 2 * _PART
        parts.append(normalize(form, text[start:stop]))
        start = stop
    return "".join(parts)
