"""Laying text out on a terminal: widths, columns, colours and bars."""

import os
import sys
from collections.abc import Iterator, Sequence

from dgm_cli.cli.escaping import printable

BOLD, FAINT, RED, CYAN = "1", "2", "31", "36"
_EIGHTHS = " ▏▎▍▌▋▊▉"


def display_width(text: str) -> int:
    """The columns that printable text takes. A Chinese character takes two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # slow to import, and piped output never needs it

    return cell_len(text)


def truncate(text: str, width: int) -> str:
    """Safe to print, and at most this wide."""
    from rich.cells import set_cell_size

    text = printable(text)
    if display_width(text) <= width:
        return text
    return set_cell_size(text, width - 1).rstrip() + "…"


def align_left(text: str, width: int) -> str:
    return text + " " * (width - display_width(text))


def align_right(text: str, width: int) -> str:
    return " " * (width - display_width(text)) + text


def align_columns(rows: Sequence[Sequence[str]], sides: str) -> Iterator[str]:
    """`sides` has `<` or `>` for each column."""
    align = {"<": align_left, ">": align_right}
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, sides, strict=True)
        padded = (align[side](text, width) for text, width, side in cells)
        yield "  ".join(padded).rstrip()


def has_colour() -> bool:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout.isatty() and not plain


def styled(text: str, attributes: str) -> str:
    """With these ANSI attributes, unless colour is off."""
    return f"\x1b[{attributes}m{text}\x1b[0m" if text and has_colour() else text


def bar(length: float) -> str:
    whole, eighths = divmod(round(length * 8), 8)
    return ("█" * whole + _EIGHTHS[eighths]).rstrip()
