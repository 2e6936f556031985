"""Deciding from training rows what each column of a table is."""

from collections.abc import Iterator

import numpy as np

from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import Array
from dgm_cli.errors import UsageError
from dgm_cli.features.cells import Cells
from dgm_cli.features.examples import Chunk
from dgm_cli.features.intervals import informative_edges, quantile_edges
from dgm_cli.features.recipe import FeatureRecipe
from dgm_cli.features.table_space import (
    Attribute,
    Categories,
    Intervals,
    Measure,
    numbers_of,
    refuse_text,
)
from dgm_cli.labels import listed, match_label

_MOSTLY = 0.8  # with this share of numbers, the rest of a column is taken to be slips
_FEW_WORDS, _MANY_NUMBERS = 3, 20  # distinct ones


def fit_attributes(
    chunk: Chunk, recipe: FeatureRecipe, absent_is_zero: bool
) -> Iterator[Attribute]:
    """Raises `NotANumberError`."""
    cells = chunk.counter.cells
    categorical = {_column(name, cells, "--categorical") for name in recipe.categorical}
    edges = {_column(given.column, cells, "--bins"): given.edges for given in recipe.edges}
    for name, every_term in zip(cells.columns, cells.grid(cells.columns).T, strict=True):
        terms = every_term[chunk.rows]
        # Its type is judged on all the rows, which needs no label, so that every fold agrees.
        if name in edges or (name not in categorical and _is_numeric(cells, every_term)):
            refuse_text(cells, every_term, np.arange(len(every_term)), name)
            numbers = numbers_of(cells, terms, absent_is_zero)
            known = ~np.isnan(numbers)
            if name in edges:
                yield Intervals(name, edges[name])
            elif known.sum() >= (recipe.min_documents or 1):
                yield _numeric(name, numbers[known], chunk.labels[known], recipe)
        else:
            seen, rows = np.unique(terms[terms >= 0], return_counts=True)
            kept = seen[rows >= (recipe.min_documents or 1)].tolist()
            if kept:
                yield Categories(name, Strings.of(sorted(cells.values[term] for term in kept)))


def _is_numeric(cells: Cells, terms: Array) -> bool:
    present = terms[terms >= 0]
    numbers, words = present[~np.isnan(cells.numbers[present])], present[cells.is_text[present]]
    if len(numbers) <= len(words):
        return False
    if len(numbers) >= _MOSTLY * (len(numbers) + len(words)):
        return True
    # Measurements with a word or two such as `unknown`, as against grades or serial numbers.
    seldom_repeat = len(np.unique(numbers)) > min(len(numbers) / 2, _MANY_NUMBERS)
    return seldom_repeat and len(np.unique(words)) <= _FEW_WORDS


def _numeric(name: str, numbers: Array, labels: Array, recipe: FeatureRecipe) -> Attribute:
    if recipe.intervals:
        edges = (
            quantile_edges(numbers, recipe.bins)
            if recipe.bins
            else informative_edges(numbers, labels)
        )
        return Intervals(name, tuple(edges.tolist()))
    low, high, mean = float(numbers.min()), float(numbers.max()), float(numbers.mean())
    if not recipe.scale:
        return Measure(name, 0.0, 1.0, mean)
    return Measure(name, (low + high) / 2, (high - low) / 2 or 1.0, mean)


def _column(name: str, cells: Cells, option: str) -> str:
    found = match_label(name, cells.columns)
    if found is None:
        raise UsageError(f"{option} names no column: {name!r} is not in {listed(cells.columns)}.")
    return found
