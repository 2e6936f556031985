"""What every kind of fitted features offers, and a dataset seen through them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce
from typing import Any, ClassVar, TypeVar

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.features.counter import FeatureCounter
from dgm_cli.features.dataset import Chunk, Dataset
from dgm_cli.features.recipe import FeatureRecipe
from dgm_cli.records import Layout
from dgm_cli.solvers.log_ratios import LogRatios

_DIGITS = 12  # scores that are equal on paper may differ past this

Block = TypeVar("Block", bound="FeatureBlock")


class FeatureBlock(ABC):
    """Columns that are fitted on training documents, and then computed for any documents.

    A block is a frozen dataclass, which the model file holds as it is.
    """

    is_table: ClassVar[bool] = False  # whether its columns are a table's, rather than counts

    @classmethod
    @abstractmethod
    def fit(cls, recipe: FeatureRecipe, dataset: Dataset) -> EncodedDataset:
        """Choose and weigh the columns. The fitted block is the result's `features`."""

    @abstractmethod
    def transform(self, counter: FeatureCounter, documents: Array) -> Rows:
        """Float32 rows for the numbered documents. A dense block sets every column of a row."""

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    def dimensions(self) -> int:
        """How many of the last columns hold a sentence encoder's vector."""
        return 0

    @abstractmethod
    def check(self) -> None:
        """Raise `ValueError` unless the arrays that a file gave fit each other."""

    @abstractmethod
    def names(self, counter: FeatureCounter, columns: Array) -> dict[int, str]:
        """What the given columns are called, as far as these documents have them."""

    def credit(self, counter: FeatureCounter, amounts: dict[int, float]) -> dict[str, float]:
        """For `--explain`: an amount for each column of one document, by names that users know."""
        names = self.names(counter, np.array(list(amounts), int))
        return {names[column]: amount for column, amount in amounts.items()}

    def of_kinds(self, kinds: Container[str]) -> Array:
        """A mask of the columns that count these kinds of text feature."""
        return np.zeros(self.width, bool)

    def needed_layout(self, layout: Layout) -> Layout:
        """Which of the training sheet's columns prediction needs."""
        return replace(layout, attribute_columns=())

    def facts(self) -> dict[str, Any]:
        """What `inspect` says of the block."""
        return {}


@dataclass(frozen=True, eq=False)
class Totals:
    """Each feature's sum over the rows of each class, and over all rows."""

    by_class: Rows
    by_part: Rows  # over parts that hold each row once: the classes, unless they overlap

    @staticmethod
    def of(totals: Rows, dataset: Dataset) -> Totals:
        """From what `Chunk.class_totals` gives."""
        if not dataset.is_multi_label:
            return Totals(totals, totals)
        classes = dataset.classes
        return Totals(totals.slice(0, classes), totals.slice(classes, classes + 1))

    @cached_property
    def overall(self) -> Array:
        """Float64 (features,). Most single-label methods never ask for it."""
        return self.by_part.column_sums()

    @cached_property
    def by_feature(self) -> Rows:
        """`by_class`, transposed."""
        return self.by_class.transposed()


@dataclass(frozen=True, eq=False)
class EncodedDataset(Dataset):
    """A dataset with the features that were fitted on it. Several methods can share one."""

    features: FeatureBlock
    presence: Totals  # how many rows have each feature
    log_ratios: LogRatios | None  # under naive Bayes weighting

    @staticmethod
    def fitted(
        dataset: Dataset, features: FeatureBlock, presence: Totals, ratios: LogRatios | None = None
    ) -> EncodedDataset:
        inherited = {field.name: getattr(dataset, field.name) for field in fields(Dataset)}
        return EncodedDataset(**inherited, features=features, presence=presence, log_ratios=ratios)

    def block(self, kind: type[Block]) -> Block:
        """The features, for a caller who knows their kind."""
        assert isinstance(self.features, kind)
        return self.features

    @cached_property
    def rows(self) -> Rows:
        """The matrix X."""
        return self.transform(self)

    def batches(self) -> Iterator[tuple[Chunk, Rows]]:
        """X in parts, so that a streamed store's is never all in memory."""
        for chunk in self.chunks():
            if self.is_streamed:
                yield chunk, self.features.transform(chunk.counter, chunk.documents)
            else:
                yield chunk, self.rows

    @cached_property
    def totals(self) -> Totals:
        """Yᵀ X."""
        return self.totals_of(lambda rows: rows)

    def totals_of(self, recode: Callable[[Rows], Rows]) -> Totals:
        """Yᵀ recode(X), a batch at a time."""
        parts: list[Rows] = []
        for chunk, rows in self.batches():
            parts.append(chunk.class_totals(recode(rows)))
            # Adding parts of like size keeps the work near linear.
            while len(parts) > 1 and len(parts[-2].data) < 2 * len(parts[-1].data):
                parts[-2:] = [parts[-2].plus(parts[-1])]
        return Totals.of(reduce(Rows.plus, reversed(parts)), self)

    def transform(self, other: Dataset) -> Rows:
        """Another dataset's rows, in these features."""
        chunks = other.chunks()
        return Rows.stack([self.features.transform(c.counter, c.documents) for c in chunks])


def highest(scores: Array, count: int, tiebreaks: Sequence[Array] = ()) -> Array:
    """The positions of the highest scores, best first; equal ones go by `tiebreaks`, ascending."""
    rounded = scores.round(_DIGITS)
    contenders = highest_with_ties(rounded, count)
    keys = [*(tiebreak[contenders] for tiebreak in reversed(tiebreaks)), -rounded[contenders]]
    return contenders[np.lexsort(keys)[:count]]


def highest_with_ties(scores: Array, count: int) -> Array:
    """The positions of the highest scores, and of all that tie with the last of them."""
    if not 0 < count < len(scores):
        return np.arange(min(count, len(scores)))
    rounded = scores.round(_DIGITS)
    return np.flatnonzero(rounded >= np.partition(rounded, -count)[-count])
