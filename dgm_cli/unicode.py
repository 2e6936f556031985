"""Unicode normalisation, and the characters that are invisible or unsafe to print."""

import re
from collections.abc import Iterator
from typing import Literal
from unicodedata import normalize

from dgm_cli.kernels.characters import CharacterClass

# Control characters, Unicode's line separators, and marks that change the text's direction.
UNSAFE_TO_SHOW = r"\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
# Unicode's default-ignorable characters, and lone surrogates.
_INVISIBLE = CharacterClass(
    "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff]"
)
# No other character combines with the one before it, so a text can be split before any other.
_MAY_COMBINE = CharacterClass("[^\0-\u02ff\u3400-\u9fff\uac00-\ud7a3]")
_SHORTEST_PART, _LONGEST_PART = 256, 2048  # characters


def visible(text: str) -> str:
    """The text without zero-width characters, which could split a word unseen."""
    if text.isascii() or not _INVISIBLE.occurs_in(text):
        return text
    return re.sub(_INVISIBLE.pattern, "", text)


def composed(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """Python takes quadratic time over a run of accents, so a long text is normalised in parts."""
    if len(text) <= _LONGEST_PART or text.isascii():
        return normalize(form, text)
    return "".join([normalize(form, part) for part in independent_parts(text)])


def independent_parts(text: str) -> Iterator[str]:
    """Short pieces that can be normalised one by one."""
    start = 0
    while start < len(text):
        stop = _MAY_COMBINE.run_end(text, start + _SHORTEST_PART, start + _LONGEST_PART)
        yield text[start:stop]
        start = stop
