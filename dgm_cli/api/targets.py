"""Labels as Python programs hold them: one a document, a collection each, or a 0/1 matrix."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from numbers import Number
from typing import Any

import numpy as np

from dgm_cli.api.frames import Frame
from dgm_cli.api.values import (
    as_column,
    cell_of,
    is_collection,
    is_missing,
    is_table,
    offers,
    part_of,
)
from dgm_cli.arrays.types import Array
from dgm_cli.options import ArgumentError, bad_argument
from dgm_cli.sources.names import label_name

Labels = tuple[Any, ...] | None  # of one document; None if it is unlabelled


@dataclass(frozen=True)
class LabelForm:
    """How the caller gave the labels, so that predictions can be given alike."""

    collection: type | None = None  # of each document's labels
    columns: tuple[Any, ...] | None = None  # the label of each column of a 0/1 matrix
    sparse: type | None = None  # that matrix's class, if it is scipy's
    dtype: Any = None

    @property
    def is_multi_label(self) -> bool:
        return self.collection is not None or self.columns is not None

    def of_mask(self, applies: Array, classes: Array) -> Any:
        """Several labels a document, from a mask of (documents, classes)."""
        if self.collection:
            return [self.collection(classes[row].tolist()) for row in applies]
        matrix = applies.astype(self.dtype or int)
        return self.sparse(matrix) if self.sparse else matrix


@dataclass(frozen=True)
class Targets:
    rows: list[Labels]
    form: LabelForm

    @staticmethod
    def of(name: str, labels: Any) -> "Targets":
        """`name` is the argument's, for messages."""
        if offers(labels, "toarray"):
            return _of_sparse(name, labels)
        if is_table(labels) and offers(labels, "shape"):
            return _of_table(name, labels)
        values = part_of(as_column(name, labels))
        if width := _matrix_width(values):
            matrix = ([None] if is_missing(row) else row for row in values)
            return _of_matrix(name, matrix, LabelForm(columns=tuple(range(width))))
        kind = next((type(value) for value in values if is_collection(value)), None)
        collection = kind if kind in (None, set, frozenset, tuple) else list
        rows = [_labels_in(value, f"{name}[{place}]") for place, value in enumerate(values)]
        return Targets(rows, LabelForm(collection, dtype=_numpy_dtype(labels)))

    def classes(self) -> Array:
        """The distinct labels, in the caller's types. They are sorted, or else a matrix's."""
        if self.form.columns is not None:
            return _array_of(self.form.columns)
        distinct = list(dict.fromkeys(label for row in self.rows for label in row or ()))
        try:
            distinct.sort()
        except TypeError:  # such as 1 and "1"
            distinct.sort(key=lambda label: (cell_of(label), type(label).__name__))
        return _array_of(distinct, self.form.dtype)


def spelling(label: object) -> str:
    """A label as a model has it, on one line; empty for a missing or blank one."""
    return label_name(" ".join(cell_of(label).splitlines())) or ""


def _labels_in(value: Any, where: str) -> Labels:
    is_several = is_collection(value)
    items = part_of(as_column(where, value)) if offers(value, "to_list") else value
    labels = tuple(items) if is_several else (value,)
    for label in labels:
        if not (isinstance(label, Hashable) or is_missing(label)) or is_collection(label):
            raise bad_argument(where, value, "a label, or a list of labels")
    present = tuple(label for label in labels if not _is_blank(label))
    return present if present or not labels else None


def _is_blank(label: object) -> bool:
    return label_name(label) is None if isinstance(label, str) else is_missing(label)


def _matrix_width(values: Sequence[Any]) -> int:
    """0 unless they are rows of one length, with only 0 and 1, as scikit-learn takes them."""
    widths = set()
    for row in filterfalse(is_missing, values):
        is_row = isinstance(row, list | tuple | np.ndarray) and is_collection(row)
        if not (is_row and all(_is_0_or_1(value) or is_missing(value) for value in row)):
            return 0
        widths.add(len(row))
    return widths.pop() if len(widths) == 1 and min(widths) > 1 else 0


def _is_0_or_1(value: object) -> bool:
    return isinstance(value, Number | np.bool_) and value in (0, 1)


def _of_table(name: str, table: Any) -> Targets:
    frame = Frame.of(name, table)
    if len(frame.columns) == 1:
        return Targets.of(name, frame.columns[0])
    if isinstance(table, np.ndarray) and table.dtype.kind == "U":  # numpy's form of equal lists
        return Targets.of(name, table.tolist())
    if len(set(frame.keys)) < len(frame.keys):
        raise ArgumentError(f"{name} has two columns of one name. Give each label one column.")
    form = LabelForm(columns=tuple(frame.keys), dtype=_numpy_dtype(table))
    if form.dtype is not None and np.isin(table, (0, 1)).all():
        rows: list[Labels] = [tuple(frame.keys[n] for n in np.flatnonzero(row)) for row in table]
        return Targets(rows, form)
    return _of_matrix(name, zip(*map(part_of, frame.columns), strict=True), form)


def _of_matrix(name: str, matrix: Iterable[Sequence[Any]], form: LabelForm) -> Targets:
    """A row in which every value is missing is unlabelled."""
    rows: list[Labels] = []
    for place, row in enumerate(matrix):
        if all(map(_is_0_or_1, row)):
            pairs = zip(form.columns or (), row, strict=True)
            rows.append(tuple(label for label, applies in pairs if applies))
        elif all(map(is_missing, row)):
            rows.append(None)
        else:
            raise _not_indicators(name, place)
    return Targets(rows, form)


def _of_sparse(name: str, given: Any) -> Targets:
    matrix = given.tocsr(copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if (wrong := np.flatnonzero(matrix.data != 1)).size:
        raise _not_indicators(name, int(np.searchsorted(matrix.indptr, wrong[0], "right")) - 1)
    parts = np.split(matrix.indices, matrix.indptr[1:])[:-1]
    form = LabelForm(None, tuple(range(matrix.shape[1])), type(given), matrix.dtype)
    return Targets([tuple(part.tolist()) for part in parts], form)


def _not_indicators(name: str, row: int) -> ArgumentError:
    return ArgumentError(
        f"{name} has several columns, and its row {row} holds more than 0 and 1. "
        "Give one column of labels, or a column of 0 and 1 for each label."
    )


def _numpy_dtype(values: object) -> Any:
    dtype = getattr(values, "dtype", None) if offers(values, "dtype") else None
    return dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else None


def _array_of(labels: Sequence[Any], dtype: Any = None) -> Array:
    """Of objects, where numpy would convert some: it makes "1" of 1 beside a string."""
    kinds = set(map(type, labels))
    is_plain = len(kinds) == 1 and all(
        kind in (bool, int, float, str) or issubclass(kind, np.generic) for kind in kinds
    )
    if is_plain and list(plain := np.array(labels, dtype)) == list(labels):
        return plain
    return np.fromiter(labels, object, len(labels))
