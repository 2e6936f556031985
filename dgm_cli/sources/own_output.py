"""Reading back a sheet that dgm wrote: its added columns, and its guard against formulas."""

import re
from collections.abc import Sequence

# What a spreadsheet would run as a formula. Signed numbers, and ids like `-:12`, are harmless.
FORMULA = r"[\t\r]|\s*(?![-+][\d.,]*(?:[eE][-+]?\d+|%)?\Z|-:\d+\Z)[-=+@＝＋－＠]"

SUGGESTED_COLUMNS = ("id", "label", "probability", "text")  # what `dgm suggest` writes
_PREDICTED = ("predicted_label", "predicted_probability", "predicted_verdict")
_LANGUAGE_SCORES = ("tokens", "unknown", "cross_entropy", "perplexity", "adjusted_perplexity")
_AFTER_PREDICTED = (
    r"(?:predicted_)?(?:(?:label|probability)_\d+|labels|explanations?|bias|scores(?:\..+)?"
    r"|(?:functional|geometric)_margin|text)(?: \(\d+\))?"
)
# Each of these marks a header as ours. They are short, since users delete columns.
_SIGNATURES = (
    {"predicted_verdict"},
    {"adjusted_perplexity"},
    {"predicted_label", "predicted_probability"},
    {"id", "label", "probability", "verdict"},
    set(SUGGESTED_COLUMNS),
)


def is_own_header(cells: Sequence[str]) -> bool:
    return any(signature.issubset(cells) for signature in _SIGNATURES)


def is_suggested_header(names: Sequence[str]) -> bool:
    return set(SUGGESTED_COLUMNS) <= set(names) and "verdict" not in names


def is_bare_suggestion(cells: Sequence[str]) -> bool:
    """Whether the row may be from `dgm suggest` in a pipe, which prints no header."""
    is_whole = len(cells) == len(SUGGESTED_COLUMNS) and bool(cells[0] and cells[3])
    return is_whole and re.fullmatch(r"|[01]|[01]\.\d+", cells[2]) is not None


def added_columns(names: Sequence[str]) -> list[str]:
    """The columns that `--keep-columns` put beside the user's own."""
    ours = {*_PREDICTED, *(_LANGUAGE_SCORES if "adjusted_perplexity" in names else ())}
    first = next((index for index, name in enumerate(names) if name in ours), len(names))
    return [n for n in names[first:] if n in ours or re.fullmatch(_AFTER_PREDICTED, n)]


def unguarded(cells: Sequence[str]) -> list[str]:
    """The cells without the apostrophe that CSV output puts before what looks like a formula."""
    return [cell[1:] if cell[:1] == "'" and re.match(FORMULA, cell[1:]) else cell for cell in cells]
