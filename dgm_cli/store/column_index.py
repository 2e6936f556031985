"""Looking up values in a column of the document table."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np

from dgm_cli.arrays.types import Array


class ColumnIndex:
    """Finds a value among the chosen rows of a column, by binary search."""

    def __init__(self, column: Array, chosen: Array) -> None:
        positions = np.flatnonzero(chosen)
        positions = positions[np.argsort(column[positions])]
        self._positions = positions.data
        self._values = column[positions].data

    def positions(self, value: int) -> Sequence[int]:
        first = bisect_left(self._values, value)
        if first == len(self._values) or self._values[first] != value:
            return ()
        return self._positions[first : bisect_right(self._values, value, first)]
