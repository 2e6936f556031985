"""Normalising the numbers in a table, whatever decimal and thousands marks they have."""

import math
import re
from collections.abc import Iterable
from unicodedata import normalize

from dgm_cli.sources.options import DecimalMark

_SPELLING = r"[+-]?(?:[0-9]+(?:{0}[0-9]*)?|{0}[0-9]+)(?:[eE][+-]?[0-9]+)?"
# Indian grouping, 12,34,567, has pairs before the last three digits.
_GROUPS = r"(?:[ '’{1}][0-9]{{3}})+|(?:{1}[0-9]{{2}})+{1}[0-9]{{3}}"
_GROUPED = r"[+-]?[1-9][0-9]{{0,2}}(?:" + _GROUPS + r")(?:{0}[0-9]+)?"
_LONGEST = 64
_MOST_VOTES = 100  # cells that are a number under only one decimal mark
_GRAMMARS = {
    DecimalMark.POINT: re.compile(f"{_SPELLING}|{_GROUPED}".format(r"\.", ",")),
    DecimalMark.COMMA: re.compile(f"{_SPELLING}|{_GROUPED}".format(",", r"\.")),
}
_TO_PLAIN = {
    DecimalMark.POINT: str.maketrans("", "", " '’,"),
    DecimalMark.COMMA: str.maketrans(",", ".", " '’."),
}


def read_number(cell: str, mark: DecimalMark) -> str | None:
    """The number in the form `1234.5`, or None if the cell is not one under this decimal mark."""
    if not (match := _match(cell, mark)):
        return None
    plain = match[0].translate(_TO_PLAIN[mark]).removeprefix("+")
    if plain.lstrip("-").isdigit():
        return plain  # exact however long, and a postcode keeps its zeros
    number = float(plain)
    return format_number(number) if math.isfinite(number) else None


def _match(cell: str, mark: DecimalMark) -> re.Match[str] | None:
    if len(cell) > _LONGEST:
        return None
    if not cell.isascii():
        cell = normalize("NFKC", cell).replace("−", "-")
    return _GRAMMARS[mark].fullmatch(cell)


def format_number(number: float) -> str:
    return str(int(number)) if number.is_integer() and abs(number) < 1e16 else repr(number)


def looks_numeric(cell: str) -> bool:
    return any(read_number(cell, mark) for mark in DecimalMark)


def is_ambiguous(cell: str) -> bool:
    """Whether the cell is a different number under each decimal mark, as `1,234` is."""
    point, comma = (read_number(cell, mark) for mark in DecimalMark)
    return bool(point and comma) and point != comma


def detect_decimal_mark(cells: Iterable[str]) -> DecimalMark | None:
    """The decimal mark under which more of the cells are numbers, if there is one."""
    lead = seen = 0
    for cell in cells:
        if "," in cell or "." in cell:
            point = bool(_match(cell.strip(), DecimalMark.POINT))
            comma = bool(_match(cell.strip(), DecimalMark.COMMA))
            lead += point - comma
            seen += point != comma
            if seen == _MOST_VOTES or abs(lead) > _MOST_VOTES - seen:  # the rest cannot change it
                break
    return DecimalMark.POINT if lead > 0 else DecimalMark.COMMA if lead < 0 else None
