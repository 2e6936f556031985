"""The store's count matrix, in formats that other programs read: npz and LIBSVM."""

import io
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.vocabulary import CELL_SEPARATOR, TermKind
from dgm_cli.records import Form
from dgm_cli.store.document_table import UNLABELLED
from dgm_cli.store.snapshot import Snapshot

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"


def write_npz(snapshot: Snapshot, stream: BinaryIO) -> None:
    """What `scipy.sparse.save_npz` writes, and the names of the rows and columns beside it."""
    values, terms, kinds = _matrix(snapshot)
    labels = [*snapshot.manifest.labels, ""]  # so that `UNLABELLED`, which is -1, indexes the blank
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
        labels=np.array(labels, str)[snapshot.roster.labels],
        ids=np.array(list(snapshot.names()), str),
    )
    stream.write(archive.getbuffer())


def libsvm_lines(snapshot: Snapshot) -> Iterator[bytes]:
    """Indices are the npz's columns plus one; vectors keep their own. A comment names the label."""
    values, terms, _ = _matrix(snapshot)
    is_vector = snapshot.roster.any_form() is Form.VECTOR
    indices = np.array(terms, np.int64) if is_vector else np.arange(1, len(terms) + 1)
    numbers = _label_numbers(list(snapshot.label_counts()))
    spans = pairwise(values.indptr.tolist())
    for code, (start, stop) in zip(snapshot.roster.labels.tolist(), spans, strict=True):
        if code != UNLABELLED:
            label = snapshot.manifest.labels[code]
            row = indices[values.indices[start:stop]].tolist(), values.data[start:stop].tolist()
            pairs = "".join(map(" {}:{}".format, *row))
            yield f"{numbers[label]}{pairs} # {json.dumps(label)}\n".encode()


def _label_numbers(labels: list[str]) -> dict[str, str]:
    """The labels themselves if they are all different numbers, else their positions."""
    numbers = {float(label) for label in labels if re.fullmatch(_NUMBER, label)}
    if len(numbers) == len(labels):
        return {label: label for label in labels}
    return {label: str(position) for position, label in enumerate(labels)}


def _matrix(snapshot: Snapshot) -> tuple["csr_array[Any]", list[str], list[str]]:
    """The matrix of documents by terms, with sorted indices, and each column's term and kind."""
    corpus, counts = snapshot.counted()
    if snapshot.roster.any_form() is Form.VECTOR:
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
