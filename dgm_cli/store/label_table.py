"""Numbering the labels of a store's documents.

A document of a multi-label store has one number too, which stands for its whole set of labels. So
the two kinds of store are matched, relabelled and written alike.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import offsets_of
from dgm_cli.errors import DataError
from dgm_cli.labels import MAX_LABELS, label_key, label_set, labels_in
from dgm_cli.store.document_table import UNLABELLED
from dgm_cli.store.manifest import Manifest


class LabelTable:
    """Numbers labels as `DocumentTable.labels` does, adding new ones. Letter case is ignored."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = list(labels)
        self.respelled: dict[str, str] = {}  # other spellings, and the label that each stands for
        self._by_key = {label_key(label): number for number, label in enumerate(labels)}
        self._by_spelling: dict[str | None, int] = {None: UNLABELLED}

    def number(self, label: str | None, where: str) -> int:
        if label not in self._by_spelling and label is not None:
            number = self._by_key.setdefault(label_key(label), len(self.labels))
            if number >= MAX_LABELS:
                raise DataError(
                    f"{where} brings label number {MAX_LABELS + 1:,}, past the limit of "
                    f"{MAX_LABELS:,}. If that column is not the labels, give --label-column."
                )
            if number == len(self.labels):
                self.labels.append(label)
            elif label != self.labels[number]:
                self.respelled[label] = self.labels[number]
            self._by_spelling[label] = number
        return self._by_spelling[label]


class LabelSetTable(LabelTable):
    """Its `labels` are label sets. Their order is ignored, and the limit counts their members."""

    def __init__(self, label_sets: Sequence[str]) -> None:
        self._members = LabelTable(members_of(label_sets))
        self.labels = list(label_sets)
        self.respelled = self._members.respelled
        self._by_key = {each: number for number, each in enumerate(label_sets)}
        self._by_spelling = {None: UNLABELLED}

    def number(self, label: str | None, where: str) -> int:
        if label not in self._by_spelling and label is not None:
            members = {self._members.number(member, where) for member in labels_in(label)}
            in_order = label_set(sorted(self._members.labels[member] for member in members))
            number = self._by_key.setdefault(in_order, len(self.labels))
            if number == len(self.labels):
                self.labels.append(in_order)
            self._by_spelling[label] = number
        return self._by_spelling[label]

    def union(self, first: int, second: int) -> int:
        members = labels_in(self.labels[first]) + labels_in(self.labels[second])
        return self.number(label_set(members), where="")


def label_table(manifest: Manifest) -> LabelTable:
    return (LabelSetTable if manifest.multi_label else LabelTable)(manifest.labels)


def members_of(label_sets: Sequence[str]) -> list[str]:
    return sorted(set(chain.from_iterable(map(labels_in, label_sets))))


def label_matrix_of(manifest: Manifest) -> tuple[list[str], Rows]:
    """The sorted labels, and for each entry of `manifest.labels` a row with a 1 for each it has."""
    entries = [labels_in(each) if manifest.multi_label else [each] for each in manifest.labels]
    labels = sorted(set(chain.from_iterable(entries)))
    numbers = {label: number for number, label in enumerate(labels)}
    columns = np.array([numbers[label] for entry in entries for label in entry], np.int32)
    indptr = offsets_of(np.array(list(map(len, entries)), int))
    return labels, Rows(indptr, columns, np.ones(len(columns)), len(labels))


def numbers_with(label: str, manifest: Manifest) -> list[int]:
    """The entries of `manifest.labels` that are this label, or hold it."""
    labels, matrix = label_matrix_of(manifest)
    numbers: list[int] = matrix.row_of_entries()[matrix.indices == labels.index(label)].tolist()
    return numbers
