"""JSON as it was written, for `--keep-columns`.

Parsing a record and encoding it again would respell its numbers, and merge its repeated keys.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_SEPARATORS = re.compile(r"[\s,:]*+")
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_STRING_OR_GAP = re.compile(rf"({_STRING})|[ \t\r\n]++", re.DOTALL)


class Number(str):
    """A JSON number as it is spelled."""

    __slots__ = ()


# pandas writes NaN for a missing value.
_DECODER = json.JSONDecoder(
    parse_float=Number,
    parse_int=Number,
    parse_constant=lambda word: None if word == "NaN" else Number(word),
    strict=False,
)


class JsonRecord(NamedTuple):
    """The `Original.record` of a JSON object."""

    text: str
    keys: tuple[str, ...]

    def values(self) -> dict[str, Any]:
        """Each number is a `Number`."""
        values: dict[str, Any] = _DECODER.decode(self.text)
        return values


def items(text: str) -> Iterator[tuple[Any, slice]]:
    """The items of a valid array, or an object's keys and values in turn, and where each lies."""
    end = 1
    while (gap := _SEPARATORS.match(text, end)) and gap.end() < len(text) - 1:
        value, end = _DECODER.raw_decode(text, gap.end())
        yield value, slice(gap.end(), end)


def members(text: str) -> Iterator[tuple[str, str, str]]:
    """Each key of a valid object, with the text of its value and that of the whole member."""
    supply = items(text)
    for (key, at), (_, value) in zip(supply, supply, strict=True):
        yield key, text[value], text[at.start : value.stop]


def without_gaps(text: str) -> str:
    return _STRING_OR_GAP.sub(lambda found: found[1] or "", text)


def json_text(value: Any) -> str:
    """Like `json.dumps`, but a `Number` keeps its spelling."""
    if isinstance(value, dict):
        inner = [f"{json_text(key)}: {json_text(item)}" for key, item in value.items()]
        return "{" + ", ".join(inner) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(json_text, value)) + "]"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)
