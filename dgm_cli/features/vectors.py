"""The features of a sentence encoder: a column for each dimension of its vectors."""

from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, check_array, check_magnitude, require
from dgm_cli.features.block import EncodedDataset, FeatureBlock, Totals
from dgm_cli.features.counter import FeatureCounter
from dgm_cli.features.dataset import Dataset
from dgm_cli.features.recipe import FeatureRecipe

ENCODER = "(encoder)"  # what `--explain` calls all these columns together
_LEAST_RADIUS = 0.01


@dataclass(frozen=True, eq=False)
class VectorBlock(FeatureBlock):
    """(vector − centre) / radius, which has a length of about 1.

    Some encoders put all texts close together. So scaled, a weight means the same for each.
    """

    centre: Array  # float32 (dimensions,)
    radius: float

    @classmethod
    def fit(cls, recipe: FeatureRecipe, dataset: Dataset) -> EncodedDataset:
        sums = [vectors_of(c.counter, c.documents).sum(0, np.float64) for c in dataset.chunks()]
        centre = np.sum(sums, axis=0) / len(dataset)
        radius = max(1 - centre @ centre, _LEAST_RADIUS**2) ** 0.5  # as each vector has length 1
        block = cls(centre.astype(np.float32), float(radius))
        nowhere = Rows.from_dense(np.zeros((dataset.classes + dataset.is_multi_label, block.width)))
        return EncodedDataset.fitted(dataset, block, Totals.of(nowhere, dataset))

    def scaled(self, counter: FeatureCounter, documents: Array) -> Array:
        """Dense float32 (documents, dimensions)."""
        return np.asarray((vectors_of(counter, documents) - self.centre) / np.float32(self.radius))

    def transform(self, counter: FeatureCounter, documents: Array) -> Rows:
        columns = np.tile(np.arange(self.width, dtype=np.int32), len(documents))
        starts = np.arange(len(documents) + 1) * self.width
        return Rows(starts, columns, self.scaled(counter, documents).ravel(), self.width)

    @property
    def width(self) -> int:
        return self.centre.size

    def check(self) -> None:
        check_array(self.centre, np.float32, self.width)
        check_magnitude(self.centre)
        require(_LEAST_RADIUS / 2 <= self.radius <= 1, "its vectors have no scale")

    def names(self, counter: FeatureCounter, columns: Array) -> dict[int, str]:
        return dict.fromkeys(columns.tolist(), ENCODER)

    def credit(self, counter: FeatureCounter, amounts: dict[int, float]) -> dict[str, float]:
        return {ENCODER: sum(amounts.values())}


def vectors_of(counter: FeatureCounter, documents: Array) -> Array:
    assert counter.corpus.vectors is not None
    return np.asarray(counter.corpus.vectors[documents], np.float32)
