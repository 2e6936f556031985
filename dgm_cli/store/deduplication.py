"""Matching the documents of one run against those that the store has."""

import time
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum, auto

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.records import Form, Source, SourceFile
from dgm_cli.store.document_table import FORGOTTEN, FORMS, UNLABELLED, DocumentTable
from dgm_cli.store.identity import DocumentKey, next_occurrence, source_digest

_UNCHANGED = 1  # the scope of all the files that need no reading
_MOST_UNINDEXED = 100_000


class Outcome(Enum):
    ADDED = auto()
    REPLACED = auto()  # a row whose id is known and whose content is not
    DISPLACED = auto()  # the same, where the old row came from another source
    RELABELLED = auto()
    KNOWN = auto()
    DISPUTED = auto()  # a mail that this run has met under another label too


class Deduplicator:
    """A roster that grows and changes one document at a time."""

    def __init__(self, roster: DocumentTable) -> None:
        self._before = roster
        self._columns = roster.growable()
        self._labels = self._columns["labels"]
        self._stored = _Index(roster.identities, roster.live)
        self._stamped = _Index(roster.stamps, roster.live & (roster.stamps != 0))
        self._indexes = [self._stored]
        self._added: dict[int, int] = {}  # the latest; the first index has those before them
        self._met_in = array("q", bytes(8 * len(roster)))  # which scope met each one; 0 if none
        self._disputed: set[int] = set()
        self.withdrawn: Counter[Outcome] = Counter()  # outcomes that a dispute has since undone
        # Rows that came with a blank label and keep their old one, by position.
        self.blanked: dict[int, SourceFile] = {}
        # Files that once labelled their rows and now have no label column, as paths.
        self.lost_label_column: dict[str, None] = {}
        self._now = time.time()

        self._source: Source | None = None
        self._file_scope = self._source_scope = _UNCHANGED
        self._stamp = self._source_digest = 0
        # These spare equal rows a quadratic search: by scope and by label, where to go on from.
        self._resume_at: dict[tuple[int, int], int] = {}
        self._resume_label_at: dict[tuple[int, int], int] = {}
        self._stamps_read = array("q")
        self._stamps_void: set[int] = {0}

    def meet_unchanged(self, stamp: int) -> int:
        """If the store has all the documents of a file with this stamp, meet and count them."""
        positions = self._stamped.positions(stamp)
        if not positions or self._columns["siblings"][positions[0]] != len(positions):
            return 0
        for position in positions:
            self._met_in[position] = _UNCHANGED
        return len(positions)

    def begin_file(self, file: SourceFile, stamp: int) -> None:
        self._file_scope += 1
        self._stamp = stamp
        if file.source != self._source:
            self._source_scope, self._source = self._file_scope, file.source
            self._source_digest = source_digest(file.source)
            self._resume_at.clear()
        self._stamps_read.append(stamp)

    def void(self, stamp: int) -> None:
        """Have the file read again next time, since not all of it was taken."""
        self._stamps_void.add(stamp)

    def recognise(self, sighting: DocumentKey, label: int = UNLABELLED) -> int | None:
        """Meet the document and give its position, if the store has it. Nothing is changed."""
        self.void(self._stamp)
        scope = self._scope_of(sighting)
        _, position = self._locate(sighting, label, scope, append=False)
        if position is not None:
            self._met_in[position] = scope
        return position

    def enter(self, sighting: DocumentKey, label: int, *, append: bool = False) -> Outcome:
        """The caller stores the text of a document that is `ADDED`, `REPLACED` or `DISPLACED`."""
        scope = self._scope_of(sighting)
        identity, position = self._locate(sighting, label, scope, append)
        if position is None:
            self._add(sighting, identity, label, scope)
            return Outcome.ADDED
        if self._columns["digests"][position] != sighting.digest:
            old_label, self._labels[position] = self._labels[position], FORGOTTEN
            self._add(sighting, identity, old_label if label == UNLABELLED else label, scope)
            self._note_blank(len(self._labels) - 1, sighting)
            return Outcome.REPLACED if self._is_ours(position) else Outcome.DISPLACED
        if self._met_in[position]:
            if label != UNLABELLED:
                self.blanked.pop(position, None)  # another file of this run gives it a label
            return self._meet_again(position, label, scope)
        self._note_blank(position, sighting)
        self._met_in[position] = scope
        self._columns["sources"][position] = self._source_digest
        self._columns["stamps"][position] = self._stamp
        return self._relabel(position, label)

    def met(self) -> Array:
        """A mask of the documents that this run has come across."""
        return np.array(self._met_in, bool)

    def roster(self) -> DocumentTable:
        roster = DocumentTable.of(self._columns)
        roster.stamps[_among(roster.stamps, self._stamps_void)] = 0
        read = _among(roster.stamps, self._stamps_read) & (roster.stamps != 0) & roster.live
        _, files, sizes = np.unique(roster.stamps[read], return_inverse=True, return_counts=True)
        roster.siblings[read] = sizes[files]
        return roster

    def _note_blank(self, position: int, sighting: DocumentKey) -> None:
        if sighting.label is not None or self._labels[position] == UNLABELLED:
            return
        if sighting.has_blank_label:
            self.blanked[position] = sighting.origin
        elif sighting.layout and sighting.origin.size is not None and self._is_ours(position):
            self.lost_label_column[sighting.origin.path] = None

    def _find(self, identity: int) -> int | None:
        position = self._added.get(identity)
        for index in self._indexes if position is None else ():
            if found := index.positions(identity):
                return found[0]
        return position

    def _index_added(self) -> None:
        """A dict takes six times the memory of an index."""
        identities = np.array(self._columns["identities"])
        is_added = np.arange(len(identities)) >= len(self._before)
        self._indexes = [_Index(identities, is_added), self._stored]
        self._added = {}

    def _scope_of(self, sighting: DocumentKey) -> int:
        """Within what its occurrences are counted."""
        return self._source_scope if sighting.form is Form.FILE else self._file_scope

    def _locate(
        self, sighting: DocumentKey, label: int, scope: int, append: bool
    ) -> tuple[int, int | None]:
        """Identity and position of the first occurrence that no earlier document has taken."""
        if sighting.form is Form.MAIL:
            return sighting.identity, self._find(sighting.identity)
        identity = self._resume_at.get((scope, sighting.identity), sighting.identity)
        while (position := self._find(identity)) is not None:
            if not append and self._can_be(position, sighting, label, scope):
                break
            identity = next_occurrence(identity)
            self._resume_at[scope, sighting.identity] = identity
        if position is None or self._agrees(position, label) or self._is_ours(position):
            return identity, position
        return self._with_label(sighting, label, identity) or (identity, position)

    def _with_label(self, sighting: DocumentKey, label: int, start: int) -> tuple[int, int] | None:
        """Rather than relabel another source's equal row, take a later one that has the label."""
        identity = self._resume_label_at.get((label, sighting.identity), start)
        while (position := self._find(identity)) is not None:
            if self._labels[position] == label and not self._met_in[position]:
                break
            identity = next_occurrence(identity)
        self._resume_label_at[label, sighting.identity] = identity
        if position is None or self._columns["digests"][position] != sighting.digest:
            return None
        return identity, position

    def _is_ours(self, position: int) -> bool:
        """Whether the document was last seen in the source that is being read."""
        return bool(self._columns["sources"][position] == self._source_digest)

    def _can_be(self, position: int, sighting: DocumentKey, label: int, scope: int) -> bool:
        """A row that another file has met is shared with it only if the two agree."""
        if not self._met_in[position]:
            return True
        if sighting.form is Form.FILE and self._is_ours(position):
            return False
        return (
            self._met_in[position] != scope
            and self._columns["digests"][position] == sighting.digest
            and self._agrees(position, label)
        )

    def _agrees(self, position: int, label: int) -> bool:
        return label == self._labels[position] or UNLABELLED in (label, self._labels[position])

    def _add(self, sighting: DocumentKey, identity: int, label: int, scope: int) -> None:
        if len(self._added) > max(_MOST_UNINDEXED, len(self._met_in) // 8):
            self._index_added()
        self._added[identity] = len(self._met_in)
        self._met_in.append(scope)
        date = self._now if sighting.date is None else sighting.date
        columns = self._columns
        columns["identities"].append(identity)
        columns["digests"].append(sighting.digest)
        columns["labels"].append(label)
        columns["forms"].append(FORMS.index(sighting.form))
        columns["dates"].append(date)
        columns["sources"].append(self._source_digest)
        columns["stamps"].append(self._stamp)
        columns["siblings"].append(0)
        columns["vouched"].append(False)
        columns["corrected"].append(False)

    def _relabel(self, position: int, label: int) -> Outcome:
        if label in (UNLABELLED, self._labels[position]):
            return Outcome.KNOWN
        self._labels[position] = label
        return Outcome.RELABELLED

    def _meet_again(self, position: int, label: int, scope: int) -> Outcome:
        self._met_in[position] = scope
        if self._columns["stamps"][position] != self._stamp:
            self.void(self._stamp)  # a document bears the stamp of one file only
        if position not in self._disputed:
            if self._agrees(position, label):
                return self._relabel(position, label)
            self._disputed.add(position)
            self.void(self._columns["stamps"][position])
            was_stored = position < len(self._before)
            before = self._before.labels[position] if was_stored else FORGOTTEN
            if self._labels[position] != before:
                self.withdrawn[Outcome.RELABELLED if was_stored else Outcome.ADDED] += 1
            self._labels[position] = before
        return Outcome.DISPUTED


def _among(column: Array, values: Iterable[int]) -> Array:
    """Which stamps are among the values, or are 0; several times quicker than `np.isin`."""
    ordered = np.sort(np.append(np.fromiter(values, np.int64), 0))
    return np.asarray(ordered[np.searchsorted(ordered, column, "right") - 1] == column)


class _Index:
    """Where a value stands in a column, among the chosen entries."""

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
