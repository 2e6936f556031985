"""From training options as users write them to the values that a recipe holds.

Files are read into the recipe, so that a model needs none of them.
"""

import csv
import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dgm_cli.analysis.normalise import normalise
from dgm_cli.analysis.word_lists import read_word_alphas, read_word_list
from dgm_cli.choices import BayesKind
from dgm_cli.errors import DataError, UsageError
from dgm_cli.features.recipe import ColumnEdges, FeatureList
from dgm_cli.files import user_path
from dgm_cli.labels import find_label, listed, match_label
from dgm_cli.model.judging import SPAM
from dgm_cli.model.recipe import WordAlphas
from dgm_cli.records import Analysis
from dgm_cli.sources.numbers import looks_numeric
from dgm_cli.training.defaults import Options

_MOST_BINS = 10_000
_FORMULA_GUARD = "^'(?=[-=+@＝＋－＠])"  # which CSV output puts before what looks like a formula
_TSV_ESCAPE = r"\\(?:[\\tnr]|x[0-9a-f]{2}|u[0-9a-f]{4})"


def recipe_options(given: Options, analysis: Analysis, labels: tuple[str, ...]) -> Options:
    """`given` has passed the checks in `trainers.py`, which also give each value its type."""
    options = dict(given)
    if options.get("kind") is BayesKind.AUTO:
        del options["kind"]
    if "features" in options:
        options["only"] = _feature_list(user_path(options.pop("features")), analysis)
    if options.get("alpha") == "auto":
        options["auto_alpha"] = options.pop("alpha")
    elif "alpha" in options:
        options["alpha"] = _alpha(options["alpha"], analysis)
    if positive := _positive(options.get("positive"), labels):
        options["positive"] = positive
    bins = options.pop("bins", ())
    return options | bin_options(bins)


def bin_options(choices: Sequence[str]) -> dict[str, Any]:
    """From `N` and `COLUMN=A,B`."""
    options: dict[str, Any] = {}
    for choice in choices:
        column, _, written = choice.rpartition("=")
        try:
            if column:
                edges = tuple(sorted({float(edge) for edge in written.split(",")}))
                options["edges"] = (*options.get("edges", ()), ColumnEdges(column, edges))
            else:
                options["bins"] = int(written)
            is_sound = all(map(math.isfinite, edges)) if column else 1 < int(written) <= _MOST_BINS
        except ValueError:
            is_sound = False
        if not is_sound:
            raise UsageError(
                f"--bins {choice} is neither a number of intervals, 2 or more, nor a column's "
                "edges. Write it like --bins 5 or --bins age=18,65."
            )
    return options


def _positive(given: str | None, labels: tuple[str, ...]) -> str | None:
    if given is None:
        return match_label(SPAM, labels) if len(labels) == 2 else None
    if len(labels) != 2:
        raise UsageError(f"--positive needs two labels, and the store has {listed(labels)}.")
    return find_label(given, labels, "the store")


def _alpha(given: float | Path | str, analysis: Analysis) -> float | WordAlphas:
    if isinstance(given, Path):
        alphas = read_word_alphas(given, analysis)
        return WordAlphas(str(given), tuple(alphas), tuple(alphas.values()), others=1.0)
    return float(given)


def _feature_list(path: Path, analysis: Analysis) -> FeatureList:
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
