"""Labelled documents to learn from, whether they are in memory or read a segment at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.features.copies import copy_groups
from dgm_cli.features.counter import FeatureCounter
from dgm_cli.records import Form
from dgm_cli.solvers.targets import Targets, members


class Chunk(NamedTuple):
    """The rows of a dataset that lie in one segment."""

    counter: FeatureCounter
    documents: Array  # their numbers among the counter's documents
    # Each row is times its weight. Labels that overlap do not add up to all the rows, so a
    # multi-label dataset gets a last column that every row has. See `Totals`.
    label_matrix: Rows

    def class_totals(self, matrix: Rows, *, presence: bool = False) -> Rows:
        """Yᵀ X, float64 (classes, columns), where X has a row for each of these documents.

        With `presence`, every entry of X counts as 1.
        """
        return self._totals(matrix, np.arange(len(matrix)), presence)

    def class_presence(self, counts: Rows) -> Rows:
        """The same with `presence`, from counts of all the counter's documents."""
        return self._totals(counts, self.documents, presence=True)

    def _totals(self, matrix: Rows, rows: Array, presence: bool) -> Rows:
        y = self.label_matrix
        rows = rows[y.row_of_entries()]
        return matrix.sum_by(y.indices, y.width, rows=rows, factors=y.data, presence=presence)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A row for each labelled document.

    The label matrix Y says how far each row belongs to each class: a plain label is a single 1.
    Class totals are then Yᵀ X whether a row has one label, several, or a soft one.
    """

    counters: Callable[[], Iterable[FeatureCounter]]  # all the documents, in order, on each call
    documents: Array  # the numbers of those that are rows, ascending
    label_matrix: Rows  # float64 (rows, classes)
    weights: Array  # float64 (rows,): how much each row counts
    confirmed: Array  # bool (rows,): whether the user confirmed the label
    form: Form
    is_streamed: bool  # too large for memory, so each pass reads and counts the documents anew
    is_multi_label: bool  # each label then stands against its absence, not against the others

    @staticmethod
    def of(
        counters: Callable[[], Iterable[FeatureCounter]],
        label_matrix: Rows,
        confirmed: Array,
        form: Form,
        is_streamed: bool = False,
        is_multi_label: bool = False,
    ) -> Dataset:
        """All the counters' documents, with equal weights."""
        rows = len(label_matrix)
        documents, weights = np.arange(rows), np.ones(rows)
        return Dataset(
            counters, documents, label_matrix, weights, confirmed, form, is_streamed, is_multi_label
        )

    def __len__(self) -> int:
        return len(self.documents)

    @property
    def classes(self) -> int:
        return self.label_matrix.width

    @cached_property
    def labels(self) -> Array:
        """Each row's main class, for whatever takes one label a row."""
        y = self.label_matrix
        if self.is_multi_label:
            return rarest_labels(y)
        largest_first = np.lexsort((-y.data, y.row_of_entries()))
        return np.asarray(y.indices[largest_first[y.indptr[:-1]]])

    @property
    def targets(self) -> Targets:
        """What a solver is to learn."""
        return self.label_matrix if self.is_multi_label else self.labels

    @cached_property
    def size(self) -> float:
        """The total weight of the rows."""
        return float(self.weights.sum() if self.is_multi_label else self.class_sizes.sum())

    @cached_property
    def class_sizes(self) -> Array:
        """The total weight of each class's rows."""
        return self._weighted_labels.column_sums()

    @cached_property
    def groups(self) -> Array:
        """A number for each row, which its copies and near copies share."""
        parts = (
            (chunk.counter.corpus.vocabulary, chunk.counter.term_counts.take(chunk.documents))
            for chunk in self.chunks()
        )
        # Rows of a table that differ in one cell are different cases.
        return copy_groups(parts, self.labels, near_copies=not self.form.is_tabular)

    def balanced_weights(self) -> Array:
        """Row weights under which every class has the same total."""
        sizes, y = self.class_sizes, self._weighted_labels
        factors = sizes.sum() / (np.count_nonzero(sizes) * np.where(sizes > 0, sizes, 1))
        return y.with_data(y.data * factors[y.indices]).row_sums()

    def take(self, chosen: Array) -> Dataset:
        """Some of the rows, by mask or ascending position. They share what has been counted."""
        rows = np.arange(len(self))[chosen]
        if len(rows) == len(self):
            return self
        return replace(
            self,
            documents=self.documents[rows],
            label_matrix=self.label_matrix.take(rows),
            weights=self.weights[rows],
            confirmed=self.confirmed[rows],
        )

    def against_the_rest(self, label: int) -> Dataset:
        """Two classes: the rows without this label, and those with it."""
        has_label = members(self.label_matrix)(label)
        return replace(self, label_matrix=one_hot(has_label, 2), is_multi_label=False)

    def thinned(self, most: int) -> Dataset:
        """At most so many rows, evenly spaced."""
        return self.take(np.arange(0, len(self), -(-len(self) // most)))

    def chunks(self) -> Iterator[Chunk]:
        start, y = 0, self._weighted_labels
        if self.is_multi_label:
            everything = one_hot(np.full(len(y), y.width), y.width + 1).with_data(self.weights)
            y = Rows.interleave([replace(y, width=everything.width), everything])
        for counter in self.counters():
            first, last = np.searchsorted(self.documents, [start, start + len(counter.corpus)])
            if first < last:
                yield Chunk(counter, self.documents[first:last] - start, y.slice(first, last))
            start += len(counter.corpus)

    @cached_property
    def _weighted_labels(self) -> Rows:
        y = self.label_matrix
        return y.with_data(y.data * np.repeat(self.weights, y.lengths))


def one_hot(labels: Array, classes: int) -> Rows:
    """The label matrix of rows that have one class number each."""
    return Rows(np.arange(len(labels) + 1), labels.astype(np.int32), np.ones(len(labels)), classes)


def rarest_labels(label_matrix: Rows) -> Array:
    """Each row's rarest label, which says most about it. A row with none gets the next number."""
    y = label_matrix
    rarest_first = np.lexsort((np.bincount(y.indices)[y.indices], y.row_of_entries()))
    labels = np.full(len(y), y.width, np.int32)
    labels[y.lengths > 0] = y.indices[rarest_first[y.indptr[:-1][y.lengths > 0]]]
    return labels
