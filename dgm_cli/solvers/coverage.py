"""Choosing a few rows that are like many others and unlike each other: facility location.

A set S covers row i by max(cᵢ, sᵢⱼ for j in S), where s is similarity and c the cover that it had
already. Each step adds the row that most raises Σᵢ wᵢ · cover. A row's gain can only fall as S
grows, so an old gain bounds the new one, and most need not be worked out again.
"""

import heapq

import numpy as np

from dgm_cli.arrays.types import Array


def best_cover(similarities: Array, weights: Array, covered: Array, count: int) -> list[int]:
    """The numbers of `count` rows, in the order chosen. Of equal ones, the first wins."""

    def gain(row: int) -> float:
        return float(np.maximum(similarities[row] - covered, 0) @ weights)

    bounds = [(-gain(row), row) for row in range(len(weights))]
    heapq.heapify(bounds)
    chosen: list[int] = []
    while bounds and len(chosen) < count:
        _, row = heapq.heappop(bounds)
        current = -gain(row), row
        if bounds and bounds[0] < current:
            heapq.heappush(bounds, current)
        else:
            chosen.append(row)
            covered = np.maximum(covered, similarities[row])
    return chosen
