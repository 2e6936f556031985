"""Words, and beside them a sheet's attribute columns, a sentence encoder's vectors, or both."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, check_magnitude
from dgm_cli.features.block import EncodedDataset, FeatureBlock, Totals
from dgm_cli.features.counter import FeatureCounter
from dgm_cli.features.dataset import Dataset
from dgm_cli.features.recipe import FeatureRecipe
from dgm_cli.features.table import TableBlock
from dgm_cli.features.text import TextBlock
from dgm_cli.features.vectors import VectorBlock
from dgm_cli.records import Layout


class _Part(NamedTuple):
    block: FeatureBlock
    weight: float
    start: int  # its first column

    def own(self, columns: Array) -> Array:
        """Those of the joined columns that are its own, as it numbers them."""
        places = columns - self.start
        return places.compress((places >= 0) & (places < self.block.width))


@dataclass(frozen=True, eq=False)
class JoinedBlock(FeatureBlock):
    """Each block's columns times its weight, in this order. The words have the weight 1."""

    words: TextBlock
    attributes: TableBlock | None
    attribute_weight: float
    vectors: VectorBlock | None
    vector_weight: float

    @classmethod
    def fit(cls, recipe: FeatureRecipe, dataset: Dataset) -> EncodedDataset:
        words = TextBlock.fit(recipe, dataset)
        attributes = _fit_attributes(recipe, dataset) if recipe.attribute_weight else None
        vectors = VectorBlock.fit(recipe, dataset) if recipe.encoder_weight else None
        block = cls(
            words.block(TextBlock),
            None if attributes is None else attributes.block(TableBlock),
            recipe.attribute_weight or 0.0,
            None if vectors is None else vectors.block(VectorBlock),
            recipe.encoder_weight or 0.0,
        )
        totals = [each.presence for each in (words, attributes, vectors) if each is not None]
        presence = Totals(
            Rows.side_by_side([each.by_class for each in totals]),
            Rows.side_by_side([each.by_part for each in totals]),
        )
        return EncodedDataset.fitted(dataset, block, presence, words.log_ratios)

    def transform(self, counter: FeatureCounter, documents: Array) -> Rows:
        parts = [(each.block.transform(counter, documents), each.weight) for each in self._parts()]
        for rows, weight in parts[1:]:
            np.multiply(rows.data, weight, out=rows.data)
        return Rows.side_by_side([rows for rows, _ in parts])

    @property
    def width(self) -> int:
        return sum(part.block.width for part in self._parts())

    @property
    def dimensions(self) -> int:
        return self.vectors.width if self.vectors else 0

    def check(self) -> None:
        check_magnitude(np.array([self.attribute_weight, self.vector_weight]))
        for part in self._parts():
            part.block.check()

    def names(self, counter: FeatureCounter, columns: Array) -> dict[int, str]:
        return {
            part.start + column: name
            for part in self._parts()
            for column, name in part.block.names(counter, part.own(columns)).items()
        }

    def credit(self, counter: FeatureCounter, amounts: dict[int, float]) -> dict[str, float]:
        credits: dict[str, float] = {}
        for part in self._parts():
            own = part.own(np.array(list(amounts), int)).tolist()
            credits |= part.block.credit(counter, {n: amounts[part.start + n] for n in own})
        return credits

    def of_kinds(self, kinds: Container[str]) -> Array:
        return np.concatenate([part.block.of_kinds(kinds) for part in self._parts()])

    def by_column(self, words: Sequence[str], values: Sequence[float], others: float) -> Array:
        of_words = self.words.by_column(words, values, others)
        return np.append(of_words, np.full(self.width - len(of_words), others))

    def needed_layout(self, layout: Layout) -> Layout:
        return (self.attributes or self.words).needed_layout(layout)

    def facts(self) -> dict[str, Any]:
        return self.attributes.facts() if self.attributes else {}

    def _parts(self) -> Iterator[_Part]:
        start, blocks = 0, (self.words, self.attributes, self.vectors)
        weights = 1.0, self.attribute_weight, self.vector_weight
        for block, weight in zip(blocks, weights, strict=True):
            if block:
                yield _Part(block, weight, start)
                start += block.width


def without_vectors(dataset: EncodedDataset) -> EncodedDataset:
    """The columns that count something, for a method that models counts."""
    block = replace(dataset.block(JoinedBlock), vectors=None)
    totals = dataset.presence.by_class, dataset.presence.by_part
    presence = Totals(*(replace(each, width=block.width) for each in totals))
    return EncodedDataset.fitted(dataset, block, presence, dataset.log_ratios)


def _fit_attributes(recipe: FeatureRecipe, dataset: Dataset) -> EncodedDataset:
    """Numbers are cut into intervals, which every method can use and no outlier upsets."""
    if dataset.is_streamed:  # its cells alone do fit in memory
        cells = (replace(each.cells.corpus, vectors=None) for each in dataset.counters())
        counter = FeatureCounter(Corpus.join(list(cells)))
        dataset = replace(dataset, counters=lambda: [counter], is_streamed=False)
    for_cells = replace(recipe, intervals=True, min_documents=None, select=None, only=None)
    return TableBlock.fit(for_cells, dataset)
