"""Rows that belong to the header, though they lie below it, and would otherwise become classes."""

import re
from collections import Counter
from collections.abc import Sequence

from dgm_cli.records import Layout
from dgm_cli.sources.headers import LABEL_NAMES, columns_under, holds_figures, is_heading
from dgm_cli.sources.names import column_name
from dgm_cli.sources.numbers import looks_numeric

_IMPORT_ID = r"""\s*\{\s*["']ImportId["']\s*:"""
_FEWEST_TO_JUDGE = 4  # rows below the one in question
_RARE = 0.02


def survey_header_rows(rows: Sequence[list[str]]) -> int:
    """How many of the first rows a survey tool has marked as its header; 0 if none."""
    for count, row in enumerate(rows[1:3], 2):
        if any(re.match(_IMPORT_ID, cell) for cell in row):  # Qualtrics: name, question, this
            return count
    below = rows[1] if len(rows) > 1 else []  # SurveyMonkey: question, kind of answer
    return (
        2 if "Open-Ended Response" in below or ("Response" in below and not any(below[:3])) else 0
    )


def opens_with_subheader(sample: Sequence[list[str]], names: list[str], layout: Layout) -> bool:
    """Whether the first row has a label of its own, and cells that describe their columns."""
    if len(sample) < 2 or layout.label_column is None:
        return False
    columns = dict(zip(names, columns_under(sample), strict=False))
    label, labels = columns.pop(layout.label_column, ("", []))
    if not label or label in labels:
        return False
    # `Start Date` below `StartDate`, or a translation such as `标签` below `label`.
    if any(_respells(cell, name) for name, (cell, _) in columns.items()):
        return True
    if column_name(label) in LABEL_NAMES[0]:
        return True
    if len(labels) < _FEWEST_TO_JUDGE or any(cell in rest for cell, rest in columns.values()):
        return False
    over_figures = [cell for cell, rest in columns.values() if holds_figures(rest)]
    if any(map(looks_numeric, over_figures)):
        return False
    return (
        (is_heading(label, labels) and not holds_figures(labels))
        or any(is_heading(cell, rest) for cell, rest in columns.values() if holds_figures(rest))
        or (len(over_figures) > 1 and not any(over_figures))
    )


def opens_with_units(sample: Sequence[list[str]], names: list[str], layout: Layout) -> bool:
    """Whether the first row has no label or text, and words over every column of numbers."""
    if len(sample) < 2 or not (layout.attribute_columns and layout.label_column):
        return False
    first, second = (dict(zip(names, map(str.strip, row), strict=False)) for row in sample[:2])
    return (
        all(
            first.get(name, "") in ("", "-") for name in (layout.label_column, *layout.text_columns)
        )
        and not any(map(looks_numeric, first.values()))
        and any(first.get(name) and looks_numeric(cell) for name, cell in second.items())
    )


def later_labels_recur(labels: Sequence[str]) -> bool:
    """Whether nearly all do. Any of the first three rows may be part of a header."""
    rows_by_label = Counter(filter(None, labels[1:]))
    lone = sum(rows_by_label[label] == 1 for label in labels[3:])
    return rows_by_label.total() >= _FEWEST_TO_JUDGE and lone <= _RARE * rows_by_label.total()


def _respells(cell: str, name: str) -> bool:
    cell = column_name(cell)
    return cell != name and cell.replace(" ", "") == name.replace("_", "") != ""
