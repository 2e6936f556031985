"""Labelled documents to fit on, whether they are in memory or pass by a segment at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.features.blocks import Counter
from dgm_cli.features.copies import copy_groups
from dgm_cli.records import Form


class Chunk(NamedTuple):
    counter: Counter
    rows: Array  # which of the counter's documents are examples
    labels: Array  # of those


@dataclass(frozen=True, eq=False)
class Examples:
    counters: Callable[[], Iterable[Counter]]  # all the documents, in order, on each call
    numbers: Array  # of the documents that are examples, ascending
    labels: Array  # int32 class numbers, of those
    vouched: Array  # whether the user confirmed the label
    classes: int
    form: Form
    is_streamed: bool = False  # too many to hold, so each pass reads and counts them anew

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def class_sizes(self) -> Array:
        return np.bincount(self.labels, minlength=self.classes)

    @cached_property
    def groups(self) -> Array:
        """A number for each example, which its copies and near copies share."""
        parts = (
            (chunk.counter.corpus.vocabulary, chunk.counter.term_counts.take(chunk.rows))
            for chunk in self.chunks()
        )
        # Rows of a table that differ in one cell are different cases.
        return copy_groups(parts, self.labels, near_copies=not self.form.is_tabular)

    def take(self, chosen: Array) -> Examples:
        """Some of the examples, by mask or ascending position. They share what has been counted."""
        numbers = self.numbers[chosen]
        if len(numbers) == len(self):
            return self
        labels, vouched = self.labels[chosen], self.vouched[chosen]
        return replace(self, numbers=numbers, labels=labels, vouched=vouched)

    def chunks(self) -> Iterator[Chunk]:
        start = 0
        for counter in self.counters():
            first, last = np.searchsorted(self.numbers, [start, start + len(counter.corpus)])
            if first < last:
                yield Chunk(counter, self.numbers[first:last] - start, self.labels[first:last])
            start += len(counter.corpus)
