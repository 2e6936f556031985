"""Reading the file of `--features`: what `rank-features` wrote, perhaps saved again since."""

import csv
import json
import re
from pathlib import Path

from dgm_cli.analysis.normalise import normalise
from dgm_cli.analysis.word_lists import read_word_list
from dgm_cli.errors import DataError
from dgm_cli.features.recipe import FeatureList
from dgm_cli.records import Analysis
from dgm_cli.sources.numbers import looks_numeric

_FORMULA_GUARD = "^'(?=[-=+@＝＋－＠])"  # which CSV output puts before what looks like a formula
_TSV_ESCAPE = r"\\(?:[\\tnr]|x[0-9a-f]{2}|u[0-9a-f]{4})"


def read_feature_list(path: Path, analysis: Analysis) -> FeatureList:
    """The output of `rank-features` in any format, or one feature on each line."""
    lines = [line for line in read_word_list(path).split("\n") if line.strip()]
    try:
        if lines and lines[0].startswith('{"'):
            names = [str(json.loads(line)["feature"]) for line in lines]
        elif (first_cells := _first_cells(lines)) is not None:
            names = first_cells
        elif lines and re.match("feature +score", lines[0]):
            names = [line.split("  ")[0] for line in lines[1:]]
        else:
            rows_of_tsv = lines[bool(lines) and lines[0].startswith("feature\tscore") :]
            names = [_unescaped(line.split("\t")[0].strip()) for line in rows_of_tsv]
    except (ValueError, KeyError, TypeError, csv.Error):
        names = []
    if not names:
        raise DataError(f"{path} lists no feature. Write it with `dgm rank-features > {path}`.")
    folded = [] if analysis.pretokenized else [normalise(name) for name in names]
    return FeatureList(str(path), frozenset(names + folded))


def _first_cells(lines: list[str]) -> list[str] | None:
    """The features of a ranking as a spreadsheet saves it; None if the lines are not one."""
    # In our own TSV a quote is part of the feature.
    has_quoting = all(line[0] == '"' for line in lines) or any('"""' in line for line in lines)
    for delimiter in "\t;," if has_quoting else ";,":
        try:
            rows = list(csv.reader(lines, delimiter=delimiter, strict=True))
        except csv.Error:
            continue
        if not rows or (delimiter == "\t" and len(rows) < len(lines)):  # a bare quote is a feature
            continue
        has_header = rows[0][0] == "feature" and len(rows[0]) > 1 and not looks_numeric(rows[0][1])
        # `1,000` alone on a line is one feature, not a feature and its score.
        is_ranking = all(len(row) > 1 and looks_numeric(row[1]) for row in rows) and any(
            not cell.isdecimal() for row in rows for cell in row[:2]
        )
        is_quoted_list = all(re.fullmatch('"(?:[^"]|"")+"', line) for line in lines)
        if has_header or is_ranking or is_quoted_list:
            cells = [row[0] for row in rows[has_header:]]
            if delimiter == "\t":
                return list(map(_unescaped, cells))
            return [re.sub(_FORMULA_GUARD, "", cell) for cell in cells]
    return None


def _unescaped(cell: str) -> str:
    return re.sub(_TSV_ESCAPE, lambda escape: escape[0].encode().decode("unicode_escape"), cell)
