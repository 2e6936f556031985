"""The features of a table: what kind each column is, and how its cells become numbers."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import Array, offsets_of, require
from dgm_cli.errors import UsageError
from dgm_cli.features.block import EncodedDataset, FeatureBlock, Totals, highest
from dgm_cli.features.cells import Cells
from dgm_cli.features.counter import CELLS, FeatureCounter
from dgm_cli.features.dataset import Dataset
from dgm_cli.features.recipe import FeatureRecipe
from dgm_cli.labels import listed, match_label
from dgm_cli.records import Form, Layout
from dgm_cli.solvers.information import mutual_information

_FARTHEST = 1e15  # a scaled value past this could overflow float32 when squared
_MOSTLY = 0.8  # with this share of numbers, the rest of a column is taken for typing mistakes
_FEW_WORDS, _MANY_NUMBERS = 3, 20  # distinct ones
_FEW_VALUES = 20  # a column with no more than this is a rating or a code, and keeps them all
_MOST_CANDIDATES = 256
_BINS_BESIDE_TEXT = 3


class NotANumberError(ValueError):
    """It gives the row's number, since only the caller knows the row's id."""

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

    def facts(self) -> dict[str, Any]:
        return {"categories": self.width}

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

    def facts(self) -> dict[str, Any]:
        return {"edges": list(self.edges)}

    def encode(self, numbers: Array) -> Array:
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.edges, numbers))


@dataclass(frozen=True, eq=False)
class ScaledNumber:
    """One feature, (x − centre) / radius."""

    name: str
    centre: float
    radius: float
    mean: float  # stands in for a missing value

    width = 1

    def feature_names(self) -> list[str]:
        return [self.name]

    def facts(self) -> dict[str, Any]:
        return {"centre": self.centre, "radius": self.radius}

    def encode(self, numbers: Array) -> Array:
        scaled = (np.where(np.isnan(numbers), self.mean, numbers) - self.centre) / self.radius
        return scaled.clip(-_FARTHEST, _FARTHEST)


Attribute = Categories | Intervals | ScaledNumber


@dataclass(frozen=True, eq=False)
class TableBlock(FeatureBlock):
    attributes: tuple[Attribute, ...]
    absent_is_zero: bool  # as in LIBSVM files; else an absent cell is missing

    is_table = True

    @classmethod
    def fit(cls, recipe: FeatureRecipe, dataset: Dataset) -> EncodedDataset:
        attributes = list(_fit_attributes(recipe, dataset))
        if recipe.only is not None:
            attributes = [each for each in attributes if each.name in recipe.only.names]
        if recipe.select:
            tables = contingency_tables(recipe, dataset)
            scores = np.array([sum(map(mutual_information, tables[a.name])) for a in attributes])
            attributes = [attributes[number] for number in np.sort(highest(scores, recipe.select))]
        block = cls(tuple(attributes), absent_is_zero=dataset.form is Form.VECTOR)
        (chunk,) = dataset.chunks()
        totals = chunk.class_totals(block.transform(chunk.counter, chunk.documents), presence=True)
        return EncodedDataset.fitted(dataset, block, Totals.of(totals, dataset))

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
            elif isinstance(attribute, ScaledNumber):
                require(attribute.radius > 0, "a column has no scale")

    def transform(self, counter: FeatureCounter, documents: Array) -> Rows:
        """A missing or unseen value sets no feature. Raises `NotANumberError`."""
        cells = counter.cells
        grid = cells.grid([attribute.name for attribute in self.attributes])[documents]
        features = np.zeros(grid.shape, np.int32)
        values = np.ones(grid.shape, np.float32)
        for place, (attribute, terms) in enumerate(zip(self.attributes, grid.T, strict=True)):
            if isinstance(attribute, Categories):
                features[:, place] = attribute.encode(cells, terms)
                continue
            _refuse_text(cells, terms, documents, attribute.name)
            encoded = attribute.encode(_numbers_of(cells, terms, self.absent_is_zero))
            (values if isinstance(attribute, ScaledNumber) else features)[:, place] = encoded
        is_set = (features >= 0) & (values != 0)
        indices = (features + self.offsets[:-1]).astype(np.int32)[is_set]
        return Rows(offsets_of(is_set.sum(axis=1)), indices, values[is_set], self.width)

    def names(self, counter: FeatureCounter, columns: Array) -> dict[int, str]:
        names = [name for attribute in self.attributes for name in attribute.feature_names()]
        return {column: names[column] for column in columns.tolist()}

    def of_kinds(self, kinds: Container[str]) -> Array:
        return np.full(self.width, CELLS in kinds)

    def needed_layout(self, layout: Layout) -> Layout:
        return replace(layout, attribute_columns=tuple(each.name for each in self.attributes))

    def facts(self) -> dict[str, Any]:
        return {"columns": {attribute.name: attribute.facts() for attribute in self.attributes}}


def contingency_tables(recipe: FeatureRecipe, dataset: Dataset) -> dict[str, list[Array]]:
    """For each column, how many rows have each (value, class). Numbers are cut into intervals.

    That is one table, or with several labels one for each, of the rows without it and with it.
    """
    attributes = tuple(_fit_attributes(replace(recipe, intervals=True), dataset))
    block = TableBlock(attributes, absent_is_zero=dataset.form is Form.VECTOR)
    (chunk,) = dataset.chunks()
    totals = chunk.class_totals(block.transform(chunk.counter, chunk.documents)).transposed()
    tables = {}
    for attribute, start in zip(attributes, block.offsets.tolist(), strict=False):
        table = totals.slice(start, start + attribute.width).to_dense()
        tables[attribute.name] = [table]
        if dataset.is_multi_label:
            *by_label, whole = table.T
            tables[attribute.name] = [np.column_stack([whole - own, own]) for own in by_label]
    return tables


def _fit_attributes(recipe: FeatureRecipe, dataset: Dataset) -> Iterator[Attribute]:
    """Raises `NotANumberError`."""
    (chunk,) = dataset.chunks()
    cells = chunk.counter.cells
    categorical = {_column(name, cells, "--categorical") for name in recipe.categorical}
    edges = {_column(given.column, cells, "--bins"): given.edges for given in recipe.edges}
    for name, every_term in zip(cells.columns, cells.grid(cells.columns).T, strict=True):
        terms = every_term[chunk.documents]
        # Its type is judged on all the rows, which needs no label, so that every fold agrees.
        if name in edges or (name not in categorical and _is_numeric(cells, every_term)):
            _refuse_text(cells, every_term, np.arange(len(every_term)), name)
            numbers = _numbers_of(cells, terms, absent_is_zero=dataset.form is Form.VECTOR)
            known = ~np.isnan(numbers)
            if name in edges:
                yield Intervals(name, edges[name])
            elif known.sum() >= (recipe.min_documents or 1):
                yield _numeric(name, numbers[known], dataset.labels[known], recipe, dataset.form)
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


def _numeric(
    name: str, numbers: Array, labels: Array, recipe: FeatureRecipe, form: Form
) -> Attribute:
    if recipe.intervals:
        edges = (
            quantile_edges(numbers, recipe.bins)
            if recipe.bins
            else informative_edges(numbers, labels)
        )
        if not (len(edges) or form.is_tabular):  # a few labels seldom pay for a cut
            edges = quantile_edges(numbers, _BINS_BESIDE_TEXT)
        return Intervals(name, tuple(edges.tolist()))
    low, high, mean = float(numbers.min()), float(numbers.max()), float(numbers.mean())
    if not recipe.scale:
        return ScaledNumber(name, 0.0, 1.0, mean)
    return ScaledNumber(name, (low + high) / 2, (high - low) / 2 or 1.0, mean)


def _column(name: str, cells: Cells, option: str) -> str:
    found = match_label(name, cells.columns)
    if found is None:
        raise UsageError(f"{option} names no column: {name!r} is not in {listed(cells.columns)}.")
    return found


def _numbers_of(cells: Cells, terms: Array, absent_is_zero: bool) -> Array:
    return np.where(absent_is_zero & (terms < 0), 0.0, cells.numbers[terms])


def _refuse_text(cells: Cells, terms: Array, rows: Array, column: str) -> None:
    if len(wrong := np.flatnonzero(cells.is_text[terms])):
        raise NotANumberError(int(rows[wrong[0]]), column, cells.values[terms[wrong[0]]])


def quantile_edges(numbers: Array, bins: int) -> Array:
    """Intervals that hold about as many rows each."""
    # As `np.quantile`, which partitions once for each edge and takes ten times as long.
    ranks = np.arange(1, bins) / bins * (len(numbers) - 1)
    edges = np.unique(np.interp(ranks, np.arange(len(numbers)), np.sort(numbers)))
    return edges.compress(edges < numbers.max())


def informative_edges(numbers: Array, labels: Array) -> Array:
    """Cut where it gains most information, while that pays for itself (Fayyad and Irani 1993)."""
    distinct = np.unique(numbers)
    candidates: Array = (distinct[:-1] + distinct[1:]) / 2
    if len(distinct) <= _FEW_VALUES:
        return candidates
    if len(candidates) > _MOST_CANDIDATES:
        near = np.searchsorted(candidates, quantile_edges(numbers, _MOST_CANDIDATES))
        candidates = candidates[np.unique(near.clip(max=len(candidates) - 1))]
    table = np.zeros((len(candidates) + 1, labels.max() + 1))
    np.add.at(table, (np.searchsorted(candidates, numbers), labels), 1)
    return candidates.take(np.array(_cuts(table), int))


def _cuts(table: Array) -> list[int]:
    """After which rows of a (stretches, classes) table of counts to cut."""
    if len(table) < 2:
        return []
    whole = table.sum(axis=0)
    below = table.cumsum(axis=0)[:-1]
    cut = int((_bits(below) + _bits(whole - below)).argmin())
    sides = np.array([whole, below[cut], whole - below[cut]])
    bits, rows, classes = _bits(sides), sides.sum(axis=1), np.count_nonzero(sides, axis=1)
    if not rows.all():
        return []
    description = np.log2(rows[0] - 1) + np.log2(3.0 ** min(classes[0], 600) - 2)
    description -= (classes * bits / rows) @ [1, -1, -1]
    if bits @ [1, -1, -1] <= description:
        return []
    return [*_cuts(table[: cut + 1]), cut, *(cut + 1 + n for n in _cuts(table[cut + 1 :]))]


def _bits(counts: Array) -> Array:
    """Each row's total times its entropy."""
    totals = counts.sum(axis=-1)
    spread = (counts * np.log2(counts.clip(1))).sum(axis=-1)
    return np.asarray(totals * np.log2(totals.clip(1)) - spread)
