"""Which character separates the cells of some lines."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dgm_cli.sources.delimited import Dialect, RowSplitter
from dgm_cli.sources.headers import filled_rows, find_named_header
from dgm_cli.sources.options import InputFormat, ReadOptions

_DELIMITERS = "\t;|,"  # the less a character occurs in prose, the more its regularity means
_SAMPLE_LINES = 200
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[ ,;\t]*', re.IGNORECASE)


class Trial(NamedTuple):
    """How the first lines read in one dialect."""

    dialect: Dialect
    rows: list[list[str]]
    header: int | None  # the row that holds names we know
    known_names: int
    width: int
    regularity: float  # the share of rows that have that width


def excel_hint(line: str) -> str | None:
    """The delimiter that a `sep=;` line declares."""
    hint = _EXCEL_HINT.fullmatch(line)
    return hint[1] if hint and hint[1] != '"' else None


def is_label_comma_text(lines: Sequence[str]) -> bool:
    """Whether nearly every line opens with one of a few words, a comma and no space."""
    labels = [m[1] for line in lines if (m := re.match(r'"?([\w.+-]{1,40})"?[,;]\S', line))]
    few = len(set(labels)) <= max(2, len(labels) // 2)
    return few and len(labels) >= max(2, 0.9 * len(lines))


def sniff(lines: Sequence[str], options: ReadOptions, usual: str) -> Trial:
    """The dialect that best reads the lines. `usual` is the delimiter the file's name suggests."""
    sample = list(lines[:_SAMPLE_LINES])
    if declared := options.delimiter or excel_hint(sample[0]):
        return _try(sample[bool(excel_hint(sample[0])) :], declared, options)
    if options.input_format is InputFormat.TSV:
        return _try(sample, "\t", options)
    present = [d for d in _DELIMITERS if d == usual or any(d in line for line in sample)]

    # A .tsv without a tab is more often one column of prose than a misnamed CSV.
    only_tabs = usual == "\t" and not is_label_comma_text(list(filter(None, sample)))

    def merit(trial: Trial) -> tuple[bool, int, bool, float]:
        is_usual = trial.dialect.delimiter == usual
        splits = trial.width > 1 and trial.regularity > 0.5
        # Prose may hold `style, text, and`, but then the lines below are not as wide as that one.
        heads_rows = trial.regularity > 0.5 or (is_usual and trial.header == 0)
        return (
            is_usual and usual == "\t" and splits,
            trial.known_names * heads_rows,
            is_usual and only_tabs,
            trial.regularity if splits else is_usual / 2,
        )

    return max((_try(sample, delimiter, options) for delimiter in present), key=merit)


def _try(lines: list[str], delimiter: str, options: ReadOptions) -> Trial:
    dialect = Dialect(delimiter)
    if delimiter == "\t" and options.input_format is not InputFormat.CSV:
        dialect = Dialect(delimiter, _plain_width(lines, options))
    rows = filled_rows([row for batch in RowSplitter([lines], dialect) for row in batch])
    header, known_names = find_named_header(rows, options)
    widths = Counter(map(len, rows[header:]))
    width = (
        len(rows[header]) if header is not None else max(widths, key=widths.__getitem__, default=1)
    )
    return Trial(dialect, rows, header, known_names, width, widths[width] / (widths.total() or 1))


def _plain_width(lines: list[str], options: ReadOptions) -> int:
    rows = [line.split("\t", 1000) for line in lines]
    header, _ = find_named_header([[cell.strip('"') for cell in row] for row in rows], options)
    if header is not None:
        return max(2, lines[header].count("\t") + 1)
    widths = Counter(line.count("\t") + 1 for line in lines if "\t" in line)
    return max(widths, key=widths.__getitem__, default=2)
