"""The features of a text model, and the one way that documents become rows of them."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, check_array, check_magnitude, require
from dgm_cli.arrays.vocabulary import Vocabulary
from dgm_cli.features.blocks import COUNTERS, Block, Counter
from dgm_cli.features.counted import Counted
from dgm_cli.kernels import weighing
from dgm_cli.kernels.keys import find_keys
from dgm_cli.ranges import NGRAMS


@dataclass(frozen=True, eq=False)
class BlockColumns:
    kind: str
    size: int
    group: int
    keys: Array  # uint64, ascending


@dataclass(frozen=True, eq=False)
class TextSpace:
    """The blocks' columns stand side by side."""

    blocks: tuple[BlockColumns, ...]
    group_lengths: tuple[float, ...]
    frequency: int  # what a count becomes: a constant of `kernels.weighing`
    scales: Array | None  # float32 (width,); with them, rows are normalised too

    @property
    def width(self) -> int:
        return sum(len(block.keys) for block in self.blocks)

    def check(self) -> None:
        require(self.blocks, "it has no kind of feature")
        for block in self.blocks:
            require(block.kind in COUNTERS and NGRAMS.allows(block.size), "unknown features")
            require(0 <= block.group < len(self.group_lengths), "unknown features")
            check_array(block.keys, np.uint64, block.keys.size)
        require(0 <= self.frequency <= weighing.ONE_PLUS_LOG, "unknown weighting")
        check_magnitude(np.array(self.group_lengths))
        if self.scales is not None:
            check_array(self.scales, np.float32, self.width)
            check_magnitude(self.scales)

    def encode(self, counter: Counter, rows: Array) -> Rows:
        """The numbered documents, without the features that training did not keep."""
        groups: dict[int, list[weighing.Block]] = {}
        for group, counted, columns in self._matched(counter):
            groups.setdefault(group, []).append(self._block(counted, columns))
        scaled = [(self.group_lengths[group], blocks) for group, blocks in groups.items()]
        normalise = self.scales is not None
        return Rows(*weighing.weigh_rows(scaled, rows, self.frequency, normalise), self.width)

    def names(self, counter: Counter, columns: Array) -> dict[int, str]:
        """What the given columns are called, as far as these documents have them."""
        return {
            int(targets[own]): counted.name(own)
            for _, counted, targets in self._matched(counter)
            for own in np.flatnonzero(np.isin(targets, columns)).tolist()
        }

    def of_kinds(self, kinds: Container[str]) -> Array:
        """A mask of the columns."""
        wanted = [block.kind in kinds for block in self.blocks]
        return np.repeat(wanted, [len(block.keys) for block in self.blocks])

    def columns_of(self, words: Vocabulary) -> Array:
        """Each word's column, or -1. The first block is always that of the words."""
        return find_keys(self.blocks[0].keys, words.keys)

    def credit(self, counter: Counter, amounts: dict[int, float]) -> dict[str, float]:
        """Pass an amount for each column of the counter's one document on to its words."""
        credits: dict[str, float] = {}
        for _, counted, targets in self._matched(counter):
            columns = targets.tolist()
            known = [own for own, column in enumerate(columns) if column in amounts]
            shares = [(own, counted.name(own), 1.0) for own in known if not counted.shares]
            shares += (
                [s for s in counted.shares() if columns[s[0]] in amounts] if counted.shares else []
            )
            totals = np.bincount([own for own, _, _ in shares], [times for _, _, times in shares])
            for own, word, times in shares:
                credits[word] = credits.get(word, 0.0) + amounts[columns[own]] * times / totals[own]
        return credits

    def _matched(self, counter: Counter) -> Iterator[tuple[int, Counted, Array]]:
        """Each block's group, its counts, and our column for each of theirs, or -1."""
        start = 0
        for block in self.blocks:
            counted = counter.count(Block(block.kind, block.size))
            found = find_keys(block.keys, counted.keys)
            yield block.group, counted, np.where(found < 0, found, found + start)
            start += len(block.keys)

    def _block(self, counted: Counted, columns: Array) -> weighing.Block:
        targets = np.empty(len(columns), weighing.TARGET)
        targets["column"] = columns
        targets["scale"] = self.scales[columns] if self.scales is not None and self.width else 1
        return counted.counts.indptr, counted.counts.indices, counted.counts.data, targets
