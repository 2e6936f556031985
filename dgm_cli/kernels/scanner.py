"""Cutting normalised text into terms.

Every store and model depends on these rules and on `term_key`, so changing either means a new
analysis version.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dgm_cli.kernels import compiled_twin

# How a piece of text is cut.
BY_WORD, BY_SPACE, WHOLE = range(3)
# What kind of term comes out. A piece with a prefix gives fields.
WORD, PUNCTUATION, FIELD, CELL = range(4)

LONGEST_TOKEN = 48  # past this, a run of letters is an encoded blob rather than a word
KEY_SEED = 0x243F6A8885A308D3
KEY_MULTIPLIER = 0x9E3779B97F4A7C15

_HAN = ((0x3005, 0x3007), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF))
_KATAKANA = ((0x30A1, 0x30FF), (0x31F0, 0x31FF))
# Thai, Lao, Tibetan, Myanmar, Khmer and hiragana put no spaces between words.
_UNSPACED = ((0x0E00, 0x109F), (0x1780, 0x17FF), (0x3041, 0x309F))
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_TOKEN = r"[LD](?:[LDM]|(?<=[LM])'(?=L)|(?<=D),(?=D))*|H[HM]*|K[KM]*|SM*|(?P<marks>[P',]+)"


@cache
def character_class(character: str) -> str:
    """Letter, Digit, Mark, Han, Katakana, Single-character word, Punctuation, `'`, `,` or space."""
    code = ord(character)
    category = unicodedata.category(character)
    if character in "'.,":
        return "'" if character == "'" else ","
    if category[0] == "M" or code in _SKIN_TONES:
        return "M"
    if category == "Nd":
        return "D"
    if category[0] in "LN":
        scripts = {"H": _HAN, "K": _KATAKANA, "S": _UNSPACED}
        for name, blocks in scripts.items():
            if any(first <= code <= last for first, last in blocks):
                return name
        return "L"
    # The emoji planes count whole, so that an emoji newer than this Python is a word too.
    if 0x1F000 <= code <= 0x1FAFF or 0x2600 <= code <= 0x27BF or 0x2B00 <= code <= 0x2BFF:
        return "S"
    return "P" if category[0] in "PS" else " "


def term_key(term: str, kind: int) -> int:
    """The 64 bits that stand for a term everywhere."""
    key = KEY_SEED + (kind << 32)
    for character in term:
        key = (key ^ ord(character)) * KEY_MULTIPLIER % 2**64
        key ^= key >> 32
    return key


@compiled_twin
def scan(pieces: Sequence[tuple[int, str, str]]) -> tuple[NDArray[Any], ...]:
    """Cut each (method, prefix, text) into terms, numbered in order of first appearance.

    Returns the tokens' numbers and each piece's offset into them; then, for the terms, their
    keys, their kinds, their joined UTF-8 and each one's offset into it.
    """
    numbers: dict[tuple[str, int], int] = {}
    sequence: list[int] = []
    offsets = [0]
    for piece in pieces:
        sequence.extend(numbers.setdefault(term, len(numbers)) for term in _terms(*piece))
        offsets.append(len(sequence))
    spellings = [term.encode(errors="surrogatepass") for term, _ in numbers]
    return (
        np.array(sequence, np.int32),
        np.array(offsets, np.int64),
        np.array([term_key(*term) for term in numbers], np.uint64),
        np.array([kind for _, kind in numbers], np.uint8),
        np.frombuffer(b"".join(spellings), np.uint8),
        np.cumsum([0, *map(len, spellings)], dtype=np.int64),
    )


def _terms(method: int, prefix: str, text: str) -> Iterator[tuple[str, int]]:
    if method == WHOLE:
        yield prefix + text, CELL
    elif method == BY_SPACE:
        for token in text.split():
            yield (prefix + token[:LONGEST_TOKEN], FIELD) if prefix else (token, WORD)
    else:
        for match in re.finditer(_TOKEN, "".join(map(character_class, text))):
            token = text[match.start() : match.end()]
            if not match["marks"]:
                yield prefix + token[:LONGEST_TOKEN], FIELD if prefix else WORD
            elif not prefix:
                # `!!` stands for any longer run, so that a ruled line is one token.
                yield from (("".join(run)[:2], PUNCTUATION) for _, run in groupby(token))
