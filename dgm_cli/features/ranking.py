"""How well each word, or each column of a table, tells the classes apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.features.examples import Chunk
from dgm_cli.features.recipe import FeatureRecipe
from dgm_cli.features.table_fit import fit_attributes
from dgm_cli.features.table_space import TableSpace

_DIGITS = 12  # scores that are equal on paper may differ past this


class Contingency(NamedTuple):
    column: str
    joint: Array  # rows by (value, class); a missing value is not counted


def contingencies(
    chunk: Chunk, classes: int, recipe: FeatureRecipe, absent_is_zero: bool
) -> Iterator[Contingency]:
    """Numeric columns are cut into intervals."""
    attributes = tuple(fit_attributes(chunk, replace(recipe, intervals=True), absent_is_zero))
    space = TableSpace(attributes, absent_is_zero)
    totals = space.encode(chunk.counter, chunk.rows).sum_by(chunk.labels, classes).transposed()
    for attribute, start in zip(attributes, space.offsets.tolist(), strict=False):
        yield Contingency(attribute.name, totals.slice(start, start + attribute.width).to_dense())


def best(scores: Array, count: int, tiebreaks: Sequence[Array] = ()) -> Array:
    """The positions of the highest scores, best first; equal ones go by `tiebreaks`, ascending."""
    rounded = scores.round(_DIGITS)
    contenders = contenders_for(rounded, count)
    keys = [*(tiebreak[contenders] for tiebreak in reversed(tiebreaks)), -rounded[contenders]]
    return contenders[np.lexsort(keys)[:count]]


def contenders_for(scores: Array, count: int) -> Array:
    """The positions of the highest scores, and of all that tie with the last of them."""
    if not 0 < count < len(scores):
        return np.arange(min(count, len(scores)))
    rounded = scores.round(_DIGITS)
    return np.flatnonzero(rounded >= np.partition(rounded, -count)[-count])
