"""Text that some program cut at its commas, so that a few rows run on into unnamed columns.

Kaggle's `spam.csv` is the best known case.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dgm_cli.records import Layout
from dgm_cli.sources.own_output import added_columns

_UNNAMED = re.compile(r"|unnamed: \d+")  # the second is pandas' name for such a column


def spare_columns(names: Sequence[str], sample: Sequence[list[str]]) -> slice | None:
    """The user's last columns, if they have no names and most rows leave them empty."""
    added = added_columns(names)
    start = stop = names.index(added[0]) if added else len(names)
    while start and _UNNAMED.fullmatch(names[start - 1]):
        start -= 1
    if start in (0, stop):
        return None
    filling = sum(_extent(row[start:stop]) > 0 for row in sample)
    return slice(start, stop) if 2 * filling <= len(sample) else None


class RunOn(NamedTuple):
    """The positions of the last text column, the spare ones, and a label between them."""

    text: int
    spare: slice
    label: int | None

    @staticmethod
    def find(names: list[str], sample: Sequence[list[str]], layout: Layout) -> "RunOn | None":
        spare = spare_columns(names, sample) if layout.text_columns else None
        if spare is None or {layout.label_column, layout.id_column} & set(names[spare]):
            return None
        text = max(map(names.index, layout.text_columns))
        label = names.index(layout.label_column) if layout.label_column else 0
        if text == spare.start - 1:
            return RunOn(text, spare, None)
        return RunOn(text, spare, label) if text < label < spare.start else None

    def joined(self, rows: Sequence[list[str]], delimiter: str) -> list[list[str]]:
        """Each row with its text in one cell; the same list if it is so already."""
        text, spare, label = self
        surpluses = [_extent(row[spare]) for row in rows]
        whole = (row for row, surplus in zip(rows, surpluses, strict=True) if not surplus)
        labels = {row[label].strip() for row in whole} if label else set()

        def join(row: list[str], surplus: int) -> list[str]:
            if not surplus or not row[text].strip():
                return row
            if label and (
                row[label].strip() in labels or row[label + surplus].strip() not in labels
            ):
                return row  # the label was not pushed along, so that is a note beside the row
            end = text + surplus + 1
            moved = [delimiter.join(row[text:end]), *row[end : spare.stop], *[""] * surplus]
            return [*row[:text], *moved, *row[spare.stop :]]

        return list(map(join, rows, surpluses))


def _extent(cells: list[str]) -> int:
    """How many cells there are up to the last filled one."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)
