"""Matching the documents of one run against those that the store has.

Duplicates are numbered within a *scope*: a row within its file, and a whole file within its source.
The third copy of a line in a file thus matches the third copy in the store, whichever file that
came from. A renamed file adds nothing, and one that has grown adds only its new rows.
"""

import time
from array import array
from collections import Counter
from collections.abc import Callable
from enum import IntEnum, auto

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.records import Form, Source, SourceFile
from dgm_cli.store.bare_rows import BareRows
from dgm_cli.store.column_index import ColumnIndex
from dgm_cli.store.document_table import FORGOTTEN, FORMS, MAIL_EDITION, UNLABELLED, DocumentTable
from dgm_cli.store.identity import DocumentKey, in_sorted, next_occurrence, source_digest

_UNCHANGED = 1  # the scope of all the files that need no reading
_NO_IDENTITY = -1
_MOST_UNINDEXED = 100_000  # new documents that are kept in a dict

Union = Callable[[int, int], int]  # of two label sets, by their numbers


class Outcome(IntEnum):
    ADDED = auto()
    REPLACED = auto()  # a row whose id is known and whose content is not
    REPLACED_OTHER_SOURCE = auto()  # the same, where the old row came from another source
    GIVEN_ATTRIBUTES = auto()  # a row that the store had without its attribute columns
    RELABELLED = auto()
    KNOWN = auto()
    CONFLICT = auto()  # a mail that this run has seen under another label too


class Deduplicator:
    """A copy of the store's table, which a run updates one document at a time."""

    def __init__(self, stored: DocumentTable, union: Union | None = None) -> None:
        """With `union`, a document that lies in several labels' folders takes all those labels."""
        self._before, self._union = stored, union
        self._columns = stored.growable()
        self._labels = self._columns["labels"]
        self._by_stamp = ColumnIndex(stored.stamps, stored.live & (stored.stamps != 0))
        self._stored = ColumnIndex(stored.identities, stored.live)
        self._indexes = [self._stored]  # by identity; `_index_added` puts another in front
        self._added: dict[int, int] = {}  # by identity, the positions that no index has yet
        self._seen_in = array("q", bytes(8 * len(stored)))  # each document's scope; 0 if unseen
        self._conflicts: set[int] = set()
        self._stamps_read = array("q")
        self._invalid_stamps: set[int] = set()
        self._now = time.time()
        self._renewed: dict[int, int] = {}  # a known document's position, and its new text's
        self._latest: int | None = None  # the position that `add_or_update` last matched
        self._bare_rows = BareRows(stored, self._seen_in)

        self.undone: Counter[Outcome] = Counter()  # outcomes that a later conflict has reversed
        # The rows that came with a blank label and keep their old one: each position, and its file.
        self.blanked: dict[int, SourceFile] = {}
        # The paths of files that once labelled their rows and now have no label column.
        self.lost_label_column: dict[str, None] = {}

        # The file that is being read.
        self._source: Source | None = None
        self._file_scope = self._source_scope = _UNCHANGED
        self._stamp = self._source_digest = 0
        # The occurrence at which the last search for a duplicate stopped, by scope or label and
        # first identity. Starting from the first each time would take quadratic time.
        self._resume_at: dict[tuple[int, int], int] = {}
        self._resume_label_at: dict[tuple[int, int], int] = {}

    def see_unchanged_file(self, stamp: int) -> int:
        """Mark the file's documents as seen and count them, or return 0 if it must be read."""
        positions = self._by_stamp.positions(stamp)
        if not positions or self._columns["siblings"][positions[0]] != len(positions):
            return 0
        for position in positions:
            self._seen_in[position] = _UNCHANGED
        return len(positions)

    def begin_file(self, file: SourceFile, stamp: int) -> None:
        self._file_scope += 1
        self._stamp = stamp
        if file.source != self._source:
            self._source_scope, self._source = self._file_scope, file.source
            self._source_digest = source_digest(file.source)
            self._resume_at.clear()
        self._stamps_read.append(stamp)

    def invalidate(self, stamp: int) -> None:
        """Have the file read again next time, since not all of its documents were stored."""
        self._invalid_stamps.add(stamp)

    def look_up(self, key: DocumentKey, label: int = UNLABELLED) -> int | None:
        """Mark the document as seen and give its position, if the store has it. Add nothing."""
        self.invalidate(self._stamp)
        key = self._as_stored(key) if key.formerly else key
        scope = self._scope_of(key)
        _, position = self._locate(key, label, scope, append=False)
        if position is not None:
            self._seen_in[position] = scope
        return position

    def add_or_update(self, key: DocumentKey, label: int, *, append: bool = False) -> Outcome:
        """The caller must store the text of a document that is added or that replaces another."""
        key = self._as_stored(key) if key.formerly else key
        scope = self._scope_of(key)
        identity, position = self._locate(key, label, scope, append)
        self._latest = position
        if position is None:
            bare = None if append else self._bare_rows.take(key)
            if bare is not None and label == UNLABELLED:
                label = self._labels[bare]
            self._add(key, identity, label, scope)
            if bare is None:
                return Outcome.ADDED
            self._seen_in[bare] = self._file_scope
            self._hand_on_suggested_label(bare, key)
            return Outcome.GIVEN_ATTRIBUTES
        if self._columns["digests"][position] != key.digest:
            old_label, self._labels[position] = self._labels[position], FORGOTTEN
            self._add(key, identity, old_label if label == UNLABELLED else label, scope)
            self._hand_on_suggested_label(position, key)
            self._note_missing_label(len(self._labels) - 1, key)
            is_edit = self._is_from_this_source(position)
            return Outcome.REPLACED if is_edit else Outcome.REPLACED_OTHER_SOURCE
        if self._seen_in[position]:
            if label != UNLABELLED:
                self.blanked.pop(position, None)  # another file of this run gives it a label
            if self._adds_a_label(position, key, label):
                return self._add_label(position, label, scope)
            return self._see_again(position, label, scope)
        self._note_missing_label(position, key)
        self._seen_in[position] = scope
        self._columns["sources"][position] = self._source_digest
        self._columns["stamps"][position] = self._stamp
        return self._relabel(position, label)

    def label_at(self, position: int, label: int, sheet: SourceFile) -> Outcome:
        """Label a document from a sheet of suggestions, without reading it from its own source."""
        corrected = self._columns["corrected"]
        if label == UNLABELLED:
            if corrected[position] and self._labels[position] != UNLABELLED:
                self.blanked[position] = sheet
        elif FORMS[self._columns["forms"][position]] is not Form.MAIL:
            corrected[position] = True
        return self._relabel(position, label)

    def label_of(self, mail: DocumentKey) -> int:
        position = self._position_of(mail.identity)
        return UNLABELLED if position is None else self._labels[position]

    def has_seen(self, mail: DocumentKey) -> bool:
        """Whether this run has come across the mail already."""
        position = self._position_of(mail.identity)
        return position is not None and self._seen_in[position] != 0

    def renew(self, key: DocumentKey, *, always: bool) -> bool:
        """Whether the caller must store anew the text that `add_or_update` has just found known.

        It must for a mail that an older dgm read. Until `take_up_renewals`, a forgotten row holds
        the place of the new text.
        """
        position, editions = self._latest, self._columns["editions"]
        if position is None or position >= len(self._before) or position in self._renewed:
            return False
        if key.form is Form.MAIL and editions[position] < MAIL_EDITION:
            editions[position], self._columns["senders"][position] = MAIL_EDITION, key.sender
        elif not always:
            return False
        self._renewed[position] = len(self._seen_in)
        self._append(key, _NO_IDENTITY, FORGOTTEN, scope=0)
        return True

    def take_up_renewals(self, table: DocumentTable) -> int:
        """Move all that is known of each renewed document to its new text's row; count them."""
        old, new = (np.fromiter(each, int) for each in (self._renewed, self._renewed.values()))
        for column in vars(table).values():
            column[new] = column[old]
        table.labels[old] = FORGOTTEN
        return len(old)

    def seen(self) -> Array:
        """A mask of the documents that this run has come across."""
        return np.array(self._seen_in, bool)

    def finish(self) -> DocumentTable:
        """The updated table, with the stamps and counts that let the next run skip files."""
        table = DocumentTable.of(self._columns)
        if replaced := self._bare_rows.taken:
            table.forget(np.isin(np.arange(len(table)), replaced))
        invalid = np.array(sorted(self._invalid_stamps), np.int64)
        table.stamps[in_sorted(table.stamps, invalid)] = 0
        read = in_sorted(table.stamps, np.sort(self._stamps_read)) & (table.stamps != 0)
        read &= table.live
        _, files, sizes = np.unique(table.stamps[read], return_inverse=True, return_counts=True)
        table.siblings[read] = sizes[files]
        return table

    def _hand_on_suggested_label(self, old: int, key: DocumentKey) -> None:
        """To the row that has just replaced another, unless it has a label of its own."""
        self._columns["corrected"][-1] |= key.label is None and self._columns["corrected"][old]

    def _note_missing_label(self, position: int, key: DocumentKey) -> None:
        if key.layout and self._columns["corrected"][position]:
            # Its own sheet never had the label, which came from a sheet of suggestions.
            self._columns["corrected"][position] = key.label is None or key.is_suggested
            return
        if key.label is not None or self._labels[position] == UNLABELLED:
            return
        if key.layout and key.layout.label_column:
            self.blanked[position] = key.origin
        elif key.layout and key.origin.size is not None and self._is_from_this_source(position):
            self.lost_label_column[key.origin.path] = None

    def _as_stored(self, key: DocumentKey) -> DocumentKey:
        """The key as dgm 1.0 read the document, if the store has it only in that way."""
        for digest, identity in filter(None, [(key.digest, key.identity), key.formerly]):
            if any(self._before.digests[at] == digest for at in self._stored.positions(identity)):
                return key._replace(digest=digest, identity=identity)
        return key

    def _position_of(self, identity: int) -> int | None:
        position = self._added.get(identity)
        for index in self._indexes if position is None else ():
            if found := index.positions(identity):
                return found[0]
        return position

    def _index_added(self) -> None:
        """Move the new documents from the dict to an index, which takes a sixth of the memory."""
        identities = np.array(self._columns["identities"])
        is_added = np.arange(len(identities)) >= len(self._before)
        self._indexes = [ColumnIndex(identities, is_added), self._stored]
        self._added = {}

    def _scope_of(self, key: DocumentKey) -> int:
        """The file or source in which the document's duplicates are numbered."""
        return self._source_scope if key.form is Form.FILE else self._file_scope

    def _locate(
        self, key: DocumentKey, label: int, scope: int, append: bool
    ) -> tuple[int, int | None]:
        """The first occurrence that can match: its identity, and its position unless it is new."""
        if key.form is Form.MAIL:
            return key.identity, self._position_of(key.identity)
        identity = self._resume_at.get((scope, key.identity), key.identity)
        while (position := self._position_of(identity)) is not None:
            if not append and self._can_match(position, key, label, scope):
                break
            identity = next_occurrence(identity)
            self._resume_at[scope, key.identity] = identity
        if (
            position is None
            or self._label_agrees(position, label)
            or self._is_from_this_source(position)
            or (self._union and key.label == key.origin.label)
        ):
            return identity, position
        return self._duplicate_with_label(key, label, identity) or (identity, position)

    def _duplicate_with_label(
        self, key: DocumentKey, label: int, start: int
    ) -> tuple[int, int] | None:
        """Rather than relabel a duplicate from another source, match one that has this label."""
        identity = self._resume_label_at.get((label, key.identity), start)
        while (position := self._position_of(identity)) is not None:
            if self._labels[position] == label and not self._seen_in[position]:
                break
            identity = next_occurrence(identity)
        self._resume_label_at[label, key.identity] = identity
        if position is None or self._columns["digests"][position] != key.digest:
            return None
        return identity, position

    def _is_from_this_source(self, position: int) -> bool:
        return bool(self._columns["sources"][position] == self._source_digest)

    def _can_match(self, position: int, key: DocumentKey, label: int, scope: int) -> bool:
        """A stored row matches once in a scope, and in a second one only if the labels agree."""
        if not self._seen_in[position] or self._adds_a_label(position, key, label):
            return True
        if key.form is Form.FILE and self._is_from_this_source(position):
            return False
        return (
            self._seen_in[position] != scope
            and self._columns["digests"][position] == key.digest
            and self._label_agrees(position, label)
        )

    def _adds_a_label(self, position: int, key: DocumentKey, label: int) -> bool:
        """Whether this is the stored document again, under another label.

        It may lie in that label's folder or source too, or a sheet may repeat its id and text.
        """
        old, has_id = self._labels[position], key.identity != key.digest
        return (
            self._union is not None
            and min(old, label) >= 0
            and (has_id or key.label == key.origin.label)
            and self._columns["digests"][position] == key.digest
            and (key.form is Form.MAIL or self._union(old, label) != old)
        )

    def _add_label(self, position: int, label: int, scope: int) -> Outcome:
        """The first folder of each run sets the label anew, so every one must be read again."""
        assert self._union
        self._seen_in[position] = scope
        self.invalidate(self._stamp)
        self.invalidate(self._columns["stamps"][position])
        old, new = self._labels[position], self._union(self._labels[position], label)
        self._labels[position] = new
        if position >= len(self._before) or old == new:
            return Outcome.KNOWN
        self.undone[Outcome.RELABELLED] += int(new == self._before.labels[position])
        return Outcome.RELABELLED if old == self._before.labels[position] else Outcome.KNOWN

    def _label_agrees(self, position: int, label: int) -> bool:
        return label == self._labels[position] or UNLABELLED in (label, self._labels[position])

    def _add(self, key: DocumentKey, identity: int, label: int, scope: int) -> None:
        if len(self._added) > max(_MOST_UNINDEXED, len(self._seen_in) // 8):
            self._index_added()
        self._added[identity] = len(self._seen_in)
        self._append(key, identity, label, scope)

    def _append(self, key: DocumentKey, identity: int, label: int, scope: int) -> None:
        self._seen_in.append(scope)
        date = self._now if key.date is None else key.date
        columns = self._columns
        columns["identities"].append(identity)
        columns["digests"].append(key.digest)
        columns["labels"].append(label)
        columns["forms"].append(FORMS.index(key.form))
        columns["dates"].append(date)
        columns["sources"].append(self._source_digest)
        columns["stamps"].append(self._stamp)
        columns["siblings"].append(0)
        columns["vouched"].append(False)
        columns["corrected"].append(key.is_suggested and label >= 0)
        columns["senders"].append(key.sender)
        columns["editions"].append(MAIL_EDITION if key.form is Form.MAIL else 0)

    def _relabel(self, position: int, label: int) -> Outcome:
        if label in (UNLABELLED, self._labels[position]):
            return Outcome.KNOWN
        self._labels[position] = label
        return Outcome.RELABELLED

    def _see_again(self, position: int, label: int, scope: int) -> Outcome:
        """If the two labels conflict, the document goes back to what it was before the run."""
        self._seen_in[position] = scope
        if self._columns["stamps"][position] != self._stamp:
            self.invalidate(self._stamp)  # a document has room for one file's stamp only
        if position not in self._conflicts:
            if self._label_agrees(position, label):
                return self._relabel(position, label)
            self._conflicts.add(position)
            self.invalidate(self._columns["stamps"][position])
            was_stored = position < len(self._before)
            before = self._before.labels[position] if was_stored else FORGOTTEN
            if self._labels[position] != before:
                self.undone[Outcome.RELABELLED if was_stored else Outcome.ADDED] += 1
            self._labels[position] = before
        return Outcome.CONFLICT
