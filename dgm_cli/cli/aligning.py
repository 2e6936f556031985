"""Fitting users' text into columns of a terminal, where a Chinese character takes two cells."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from dgm_cli.cli.escaping import printable


def clipped(text: str, width: int) -> str:
    """Safe to print, and at most this wide."""
    text = printable(text)
    return text if cell_len(text) <= width else set_cell_size(text, width - 1).rstrip() + "…"


def left(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def right(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


def lined_up(rows: Sequence[Sequence[str]], sides: str) -> Iterator[str]:
    """`sides` has `<` or `>` for each column."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, sides, strict=True)
        padded = ((left if side == "<" else right)(text, width) for text, width, side in cells)
        yield "  ".join(padded).rstrip()
