"""What a command hands over to get the input's records back with its own columns beside them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from dgm_cli.cli.messages import warn
from dgm_cli.cli.output import Row, unique_keys
from dgm_cli.records import Original

# A record and the values to add. None leaves the record out, though it still shows the columns.
Entry = tuple[Original, Row | None]
Entries = Iterable[Sequence[Entry]]  # in batches


class AddedColumns(NamedTuple):
    types: Mapping[str, type]  # str, int, float, list (of strings) or, in JSONL only, dict
    # Finds the positions in a header of what an earlier run added, which is replaced.
    find_earlier: Callable[[Sequence[str]], Collection[int]] | None = None

    def kept(self, header: Sequence[str]) -> list[int]:
        """The positions of the input's own columns."""
        earlier = set((self.find_earlier or self._all_in_a_row)(header))
        for name in (header[number] for number in sorted(earlier)):
            if not name.startswith((*self.types, "scores")):
                _warn_of_dropped(name)
        return [number for number in range(len(header)) if number not in earlier]

    def names_beside(self, own: Sequence[str]) -> list[str]:
        """Where names must differ, ours give way: `scores` becomes `scores_2`."""
        return unique_keys([*own, *self.types])[len(own) :]

    def wanted(self, entries: Iterable[Entry]) -> list[tuple[Original, Row]]:
        """The records to write. One that could not be read gets blanks."""
        blanks = [None] * len(self.types)
        return [
            (original, values if original.is_read else blanks)
            for original, values in entries
            if values is not None and original.cells
        ]

    def _all_in_a_row(self, header: Sequence[str]) -> range:
        for start in reversed(range(len(header) - len(self.types) + 1)):
            ours = range(start, start + len(self.types))
            if header[start].startswith(next(iter(self.types))):
                found = list(header[start : ours.stop])
                if found in (list(self.types), self.names_beside(header[:start])):
                    return ours
        return range(0)


@cache  # once for each name, though every JSON record has a header of its own
def _warn_of_dropped(name: str) -> None:
    warn(
        f"left out the column {name!r}, taking it for one that an earlier run added. "
        "If it is yours, rename it."
    )


def original_or_id(original: Original | None, id: str) -> Original:
    """A document that is not a row of a sheet gets one column, its id."""
    return original or Original(("id",), (id,), id)
