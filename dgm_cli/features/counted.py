"""A block: one kind of feature, counted in some documents."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.kernels.keys import number_keys
from dgm_cli.kernels.sparse import count_items

Share = tuple[int, str, float]  # a column, a word that gave rise to it, and how many times


@dataclass(frozen=True, eq=False)
class Counted:
    keys: Array  # uint64 for each column, distinct, in any order
    counts: Rows  # int32, or float32 for values that only stand as counts
    name: Callable[[int], str]  # of a column
    shares: Callable[[], Iterable[Share]] | None = None  # if features are only pieces of words

    @staticmethod
    def of_occurrences(
        keys: Array,
        offsets: Array,
        places: Array,
        name: Callable[[int], str],
        words: Callable[[int], list[str]] | None = None,
    ) -> "Counted":
        """From each occurrence's key and place, by document. The functions take a place."""
        firsts, columns = number_keys(keys)
        counts = Rows(*count_items(columns, offsets, len(firsts)), len(firsts))
        first_places = places[firsts]
        shares = partial(_shares, columns, places, words) if words else None
        return Counted(keys[firsts], counts, lambda column: name(first_places[column]), shares)


def _shares(columns: Array, places: Array, words: Callable[[int], list[str]]) -> Iterable[Share]:
    for column, place in zip(columns.tolist(), places.tolist(), strict=True):
        yield from ((column, word, 1.0) for word in words(place))
