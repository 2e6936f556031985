"""How many documents of each class hold each feature: all that choosing and weighing them needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.features.blocks import Block
from dgm_cli.features.examples import Chunk, Examples
from dgm_cli.kernels.keys import number_keys


@dataclass(frozen=True, eq=False)
class Presence:
    keys: Array  # uint64, distinct, in any order
    by_class: Rows  # float64 (classes, features)

    def plus(self, other: Presence) -> Presence:
        keys = np.concatenate([self.keys, other.keys])
        firsts, columns = number_keys(keys)
        own, others = np.split(columns, [len(self.keys)])
        total = self.by_class.move_columns(own, len(firsts)).plus(
            other.by_class.move_columns(others, len(firsts))
        )
        return Presence(keys[firsts], total)


def survey(examples: Examples, blocks: Sequence[Block]) -> list[Presence]:
    """One pass over the examples."""
    piles: list[list[Presence]] = [[] for _ in blocks]
    for chunk in examples.chunks():
        for block, pile in zip(blocks, piles, strict=True):
            pile.append(_presence(chunk, block, examples.classes))
            # Adding like to like keeps the work near linear while the vocabulary grows.
            while len(pile) > 1 and len(pile[-2].keys) < 2 * len(pile[-1].keys):
                pile[-2:] = [pile[-2].plus(pile[-1])]
    for pile in piles:
        while len(pile) > 1:
            pile[-2:] = [pile[-2].plus(pile[-1])]
    return [pile[0] for pile in piles]


def _presence(chunk: Chunk, block: Block, classes: int) -> Presence:
    counted = chunk.counter.count(block)
    by_class = counted.counts.sum_by(chunk.labels, classes, rows=chunk.rows, presence=True)
    return Presence(counted.keys, by_class)
