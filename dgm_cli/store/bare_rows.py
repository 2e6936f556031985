"""Stored rows that a run reads again with attribute columns, and so replaces.

The attributes are part of a row's digest, so without an id it would otherwise count as new.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from dgm_cli.store.column_index import ColumnIndex
from dgm_cli.store.document_table import DocumentTable
from dgm_cli.store.identity import DocumentKey


class BareRows:
    def __init__(self, stored: DocumentTable, seen_in: Sequence[int]) -> None:
        """`seen_in` is not 0 for a row that the run has matched. The caller keeps it up."""
        self._stored, self._seen_in = stored, seen_in
        self._left: dict[int, Iterator[int]] = {}  # by digest, so that no search starts over
        self.taken: list[int] = []

    def take(self, key: DocumentKey) -> int | None:
        """The position of a stored row that is this one without its attributes."""
        has_id = key.identity != key.digest  # which would have found that row
        if key.text_digest is None or has_id:
            return None
        if not (stored := self._by_digest.positions(key.text_digest)):
            return None
        unseen = (position for position in stored if not self._seen_in[position])
        position = next(self._left.setdefault(key.text_digest, unseen), None)
        if position is not None:
            self.taken.append(position)
        return position

    @cached_property
    def _by_digest(self) -> ColumnIndex:
        return ColumnIndex(self._stored.digests, self._stored.live)
