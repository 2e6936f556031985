"""A store's count matrix for other programs: as npz for scipy, and as LIBSVM."""

import io
import json
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import offsets_of
from dgm_cli.arrays.vocabulary import CELL_SEPARATOR, TermKind
from dgm_cli.labels import joined, labels_in
from dgm_cli.records import Form, Reporter
from dgm_cli.store.document_table import UNLABELLED
from dgm_cli.store.snapshot import Snapshot

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_LARGEST_INT = 2**31 - 1


def write_npz(snapshot: Snapshot, stream: BinaryIO) -> None:
    """What `scipy.sparse.save_npz` writes, and the names of the rows and columns beside it."""
    values, terms, kinds = _matrix(snapshot)
    # The blank is last, so that `UNLABELLED`, which is -1, indexes it.
    labels = [*map(joined, snapshot.manifest.labels), ""]
    # After a failed write, older numpy leaves its zip file open, to fail again at exit.
    archive = io.BytesIO()
    np.savez_compressed(
        archive,
        format=np.array(b"csr"),
        shape=np.array(values.shape),
        data=values.data,
        indices=values.indices,
        indptr=values.indptr,
        terms=np.array(terms, str),
        kinds=np.array(kinds, str),
        labels=np.array(labels, str)[snapshot.documents.labels],
        ids=np.array(list(snapshot.names()), str),
        **(_label_arrays(snapshot) if snapshot.manifest.multi_label else {}),
    )
    stream.write(archive.getbuffer())


def _label_arrays(snapshot: Snapshot) -> dict[str, Any]:
    """The matrix of documents by labels, in CSR form. An unlabelled document's row is empty."""
    names, matrix = snapshot.label_matrix()
    lengths = np.zeros(len(snapshot), int)
    lengths[snapshot.documents.labels >= 0] = matrix.lengths
    return {
        "label_names": np.array(names, str),
        "label_indices": matrix.indices,
        "label_indptr": offsets_of(lengths),
    }


def libsvm_lines(snapshot: Snapshot, reporter: Reporter) -> Iterator[bytes]:
    """Indices are the npz's columns plus one; vectors keep their own. A comment names the label."""
    values, terms, _ = _matrix(snapshot)
    is_vector = snapshot.documents.any_form() is Form.VECTOR
    indices = np.array(terms, np.int64) if is_vector else np.arange(1, len(terms) + 1)
    if len(indices) and not 1 <= indices[0] <= indices[-1] <= _LARGEST_INT:
        reporter.warn(
            f"the vectors keep their indices, {indices[0]} to {indices[-1]}, but LIBLINEAR reads "
            f"only 1 to {_LARGEST_INT}. To train with it, renumber them in the source."
        )
    numbers = _label_numbers(list(snapshot.label_counts()), reporter)
    if snapshot.manifest.multi_label:
        reporter.note("A line's labels are joined by commas, as in LIBSVM's multi-label data.")

    @cache
    def number_and_comment(label: str) -> tuple[str, str]:
        if not snapshot.manifest.multi_label:
            return numbers[label], _comment(label)
        return ",".join(numbers[each] for each in labels_in(label)), _comment(labels_in(label))

    spans = pairwise(values.indptr.tolist())
    for code, (start, stop) in zip(snapshot.documents.labels.tolist(), spans, strict=True):
        if code != UNLABELLED:
            number, comment = number_and_comment(snapshot.manifest.labels[code])
            row = indices[values.indices[start:stop]].tolist(), values.data[start:stop].tolist()
            pairs = "".join(map(" {}:{}".format, *row))
            yield f"{number}{pairs} {comment}\n".encode()


def _comment(label: str | list[str]) -> str:
    """LIBSVM and LIBLINEAR know no comments, but ignore whatever follows a line's last colon."""
    return "# " + json.dumps(label).replace(":", r"\u003a")


def _label_numbers(labels: list[str], reporter: Reporter) -> dict[str, str]:
    """The labels themselves if LIBSVM would tell them apart, else their positions.

    Its classes are C `int`s, so 1.2 and 1.7 would be one class.
    """
    positions = {label: str(position) for position, label in enumerate(labels)}
    if not all(re.fullmatch(_NUMBER, label) for label in labels):
        return positions
    numbers = list(map(float, labels))
    if len({int(number) for number in numbers if abs(number) <= _LARGEST_INT}) < len(labels):
        reporter.warn(
            "numbered the labels from 0, since LIBSVM would not tell them apart as integers. "
            "Each line's comment has its label."
        )
        return positions
    if not all(number.is_integer() for number in numbers):
        reporter.warn("LIBSVM's classifiers will drop the fractions of these labels.")
    return {label: label for label in labels}


def _matrix(snapshot: Snapshot) -> tuple["csr_array[Any]", list[str], list[str]]:
    """The matrix of documents by terms, with sorted indices, and each column's term and kind."""
    corpus, counts = snapshot.counted()
    if snapshot.documents.any_form() is Form.VECTOR:
        rows, terms = _vector_values(corpus)
        kinds = [TermKind.CELL.value] * len(terms)
    else:
        names = zip(corpus.vocabulary.names(), corpus.vocabulary.kinds.tolist(), strict=True)
        ordered = sorted((name, kind, number) for number, (name, kind) in enumerate(names))
        rows = counts.move_columns(np.argsort([number for *_, number in ordered]), counts.width)
        terms, kinds = [name for name, *_ in ordered], [kind for _, kind, _ in ordered]
    kind_names = {kind.value: kind.name.lower() for kind in TermKind}
    return rows.to_scipy().sorted_indices(), terms, [kind_names[kind] for kind in kinds]


def _vector_values(corpus: Corpus) -> tuple[Rows, list[str]]:
    """LIBSVM rows as they were read, with a column for each index in use."""
    cells = [term.split(CELL_SEPARATOR) for term in corpus.vocabulary.terms]
    used, columns = np.unique([int(index) for index, _ in cells], return_inverse=True)
    values = np.array([float(value) for _, value in cells])
    indices = columns.astype(np.int32)[corpus.sequence]
    rows = Rows(corpus.offsets, indices, values[corpus.sequence], len(used))
    return rows, list(map(str, used.tolist()))
