"""Reading the terms of a table back as columns and values."""

import math
from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.types import Array
from dgm_cli.arrays.vocabulary import CELL_SEPARATOR

# Among numbers these mean "missing"; among categories they are categories.
_NO_NUMBER = frozenset({"?", "-", "--", ".", "na", "n/a", "#n/a", "nan", "null", "none", "missing"})
_LARGEST = 1e30  # features are float32


@dataclass(frozen=True, eq=False)
class Cells:
    corpus: Corpus
    columns: list[str]  # sorted
    # For each term:
    column_numbers: Array
    values: list[str]
    # These have one more entry, for an absent cell, whose term number is −1:
    numbers: Array  # float64; NaN where the value is no number
    is_text: Array  # neither a number nor a way to write that one is missing

    @staticmethod
    def of(corpus: Corpus) -> "Cells":
        pairs = [term.partition(CELL_SEPARATOR)[::2] for term in corpus.vocabulary.terms]
        columns = sorted({column for column, _ in pairs})
        position = {column: number for number, column in enumerate(columns)}
        values = [value for _, value in pairs]
        numbers = np.array([*map(_number, values), math.nan])
        is_text = np.isnan(numbers) & ~np.array([*map(_NO_NUMBER.__contains__, values), True])
        column_numbers = np.array([position[column] for column, _ in pairs], np.int32)
        return Cells(corpus, columns, column_numbers, values, numbers, is_text)

    def grid(self, columns: list[str]) -> Array:
        """(rows, columns) of term numbers, -1 where a row has no such cell."""
        position = {column: number for number, column in enumerate(columns)}
        wanted = np.array([position.get(column, -1) for column in self.columns], np.int32)
        places = wanted[self.column_numbers][self.corpus.sequence]
        rows = np.repeat(np.arange(len(self.corpus)), np.diff(self.corpus.offsets))
        grid = np.full((len(self.corpus), len(columns) + 1), -1, np.int32, order="F")
        grid[rows, places] = self.corpus.sequence
        return grid[:, :-1]


def _number(value: str) -> float:
    try:
        number = math.nan if "_" in value else float(value)
    except ValueError:
        return math.nan
    return number if abs(number) <= _LARGEST else math.nan
