"""The features of a table model, and the one way that rows become them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import Array, offsets_of, require
from dgm_cli.features.blocks import Counter
from dgm_cli.features.cells import Cells

_FARTHEST = 1e15  # a scaled value past this could overflow float32 when squared


class NotANumberError(ValueError):
    """Only the caller knows what the row is called."""

    def __init__(self, row: int, column: str, value: str) -> None:
        super().__init__(f"{value!r} in the numeric column {column!r} is not a number")
        self.row, self.column = row, column


@dataclass(frozen=True, eq=False)
class Categories:
    """One feature for each value that training saw."""

    name: str
    values: Strings

    @property
    def width(self) -> int:
        return len(self.values)

    def feature_names(self) -> list[str]:
        return [f"{self.name}={value}" for value in self.values]

    def encode(self, cells: Cells, terms: Array) -> Array:
        position = {value: number for number, value in enumerate(self.values)}
        distinct, inverse = np.unique(terms, return_inverse=True)
        found = [position.get(cells.values[t], -1) if t >= 0 else -1 for t in distinct.tolist()]
        return np.array(found, np.int32)[inverse]


@dataclass(frozen=True, eq=False)
class Intervals:
    """One feature for each interval, which holds its upper edge."""

    name: str
    edges: tuple[float, ...]

    @property
    def width(self) -> int:
        return len(self.edges) + 1

    def feature_names(self) -> list[str]:
        ends = pairwise(["-inf", *(f"{edge:g}" for edge in self.edges), "inf"])
        return [f"{self.name}=({low}, {high}]" for low, high in ends]

    def encode(self, numbers: Array) -> Array:
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.edges, numbers))


@dataclass(frozen=True, eq=False)
class Measure:
    """One feature, (x − centre) / radius."""

    name: str
    centre: float
    radius: float
    mean: float  # stands in for a missing value

    width = 1

    def feature_names(self) -> list[str]:
        return [self.name]

    def encode(self, numbers: Array) -> Array:
        scaled = (np.where(np.isnan(numbers), self.mean, numbers) - self.centre) / self.radius
        return scaled.clip(-_FARTHEST, _FARTHEST)


Attribute = Categories | Intervals | Measure


@dataclass(frozen=True, eq=False)
class TableSpace:
    attributes: tuple[Attribute, ...]
    absent_is_zero: bool  # as in LIBSVM files; else it is missing

    @property
    def width(self) -> int:
        return sum(attribute.width for attribute in self.attributes)

    @property
    def offsets(self) -> Array:
        """Where each attribute's features start."""
        return offsets_of(np.array([attribute.width for attribute in self.attributes], int))

    def check(self) -> None:
        for attribute in self.attributes:
            if isinstance(attribute, Categories):
                attribute.values.check()
            elif isinstance(attribute, Measure):
                require(attribute.radius > 0, "a column has no scale")

    def encode(self, counter: Counter, rows: Array) -> Rows:
        """A missing or unseen value sets no feature. Raises `NotANumberError`."""
        cells = counter.cells
        grid = cells.grid([attribute.name for attribute in self.attributes])[rows]
        features = np.zeros(grid.shape, np.int32)
        values = np.ones(grid.shape, np.float32)
        for place, (attribute, terms) in enumerate(zip(self.attributes, grid.T, strict=True)):
            if isinstance(attribute, Categories):
                features[:, place] = attribute.encode(cells, terms)
                continue
            refuse_text(cells, terms, rows, attribute.name)
            encoded = attribute.encode(numbers_of(cells, terms, self.absent_is_zero))
            (values if isinstance(attribute, Measure) else features)[:, place] = encoded
        is_set = (features >= 0) & (values != 0)
        indices = (features + self.offsets[:-1]).astype(np.int32)[is_set]
        return Rows(offsets_of(is_set.sum(axis=1)), indices, values[is_set], self.width)

    def names(self, counter: Counter, columns: Array) -> dict[int, str]:
        names = [name for attribute in self.attributes for name in attribute.feature_names()]
        return {column: names[column] for column in columns.tolist()}

    def credit(self, counter: Counter, amounts: dict[int, float]) -> dict[str, float]:
        names = self.names(counter, np.array(list(amounts), int))
        return {names[column]: amount for column, amount in amounts.items()}


def numbers_of(cells: Cells, terms: Array, absent_is_zero: bool) -> Array:
    numbers: Array = np.append(cells.numbers, 0.0 if absent_is_zero else np.nan)[terms]
    return numbers


def refuse_text(cells: Cells, terms: Array, rows: Array, column: str) -> None:
    if len(wrong := np.flatnonzero(np.append(cells.is_text, False)[terms])):
        raise NotANumberError(int(rows[wrong[0]]), column, cells.values[terms[wrong[0]]])
