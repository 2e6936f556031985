"""Reading a store together with its base: another store, often shared, that is never written."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.errors import DataError, MissingError, StorageError, UsageError
from dgm_cli.labels import listed
from dgm_cli.records import Analysis, Form
from dgm_cli.store.document_table import DocumentTable
from dgm_cli.store.label_table import label_table
from dgm_cli.store.manifest import Manifest
from dgm_cli.store.snapshot import Snapshot, open_store

_KINDS = {Form.TABLE: "table rows", Form.VECTOR: "LIBSVM vectors"}


@contextmanager
def open_with_base(store: Path, base: Path | None) -> Iterator[Snapshot]:
    """The store's documents, and then the base's labelled ones that the store does not overrule.

    With a base, the store need not exist.
    """
    with ExitStack() as opened:
        if base is None:
            yield opened.enter_context(open_store(store))
            return
        shared = _open_base(base, opened)
        if os.path.exists(store) and store.samefile(base):
            raise UsageError(f"the base {base} is the store itself. Name your own with --store.")
        try:
            own = opened.enter_context(open_store(store))
        except MissingError:
            own = Snapshot(store, Manifest(), opened)
        yield _joined(own, shared)


def _open_base(base: Path, opened: ExitStack) -> Snapshot:
    try:
        shared = opened.enter_context(open_store(base))
    except MissingError:
        raise MissingError(
            f"there is no store at {base} to serve as the base. Check the path, "
            "and that its file system is mounted."
        ) from None
    except PermissionError as error:
        raise StorageError(
            f"cannot read the base {base}: {error.filename}: {error.strerror}. "
            "Its owner must give your group access, with `chgrp -R` and `chmod -R g+rX`."
        ) from error
    except DataError as error:
        raise DataError(
            f"cannot use the base {base}, which its owner must mend: {error}"
        ) from error
    if not shared.label_counts():
        raise DataError(f"the base {base} has no labelled document. Tokenize some into it.")
    return shared


def _joined(own: Snapshot, base: Snapshot) -> Snapshot:
    if len(own):
        _require_same_kind(own, base)
        _require_same_analysis(own, base)
    labels = label_table(replace(own.manifest, multi_label=base.manifest.multi_label))
    numbers = np.array([labels.number(name, str(base.path)) for name in base.manifest.labels])
    theirs = base.documents.take(np.arange(len(base)))  # a copy, to number its labels as ours
    is_labelled = theirs.labels >= 0
    theirs.labels[is_labelled] = numbers[theirs.labels[is_labelled]]
    ours = own.documents.take(own.documents.labels >= 0)
    kept = is_labelled & ~_is_overruled(theirs, ours)
    return own.with_base(base, theirs, kept, tuple(labels.labels))


def _is_overruled(theirs: DocumentTable, ours: DocumentTable) -> Array:
    """A mask of the base's documents that the store has too.

    The content must match as well as the identity, since two sheets may use the same ids. Further
    copies of a text go if their label is not ours; equal rows of a table are different cases.
    """
    is_shared = np.isin(theirs.identities, ours.identities) & np.isin(theirs.digests, ours.digests)
    if theirs.commonest_form().is_tabular:
        return np.asarray(is_shared)
    # A digest is a hash, so its XOR with the label stands for the pair.
    agrees = np.isin(theirs.digests ^ theirs.labels, ours.digests ^ ours.labels)
    return np.asarray(is_shared | (np.isin(theirs.digests, ours.digests) & ~agrees))


def _require_same_kind(own: Snapshot, base: Snapshot) -> None:
    ours, theirs = _kind(own), _kind(base)
    if ours != theirs:
        raise UsageError(
            f"the store {own.path} holds {ours}, and the base {base.path} holds {theirs}. "
            "Name another base, or leave out --base."
        )


def _kind(snapshot: Snapshot) -> str:
    form, layout = snapshot.documents.commonest_form(), snapshot.manifest.layout
    kind = _KINDS.get(form, "text")
    if form is Form.TABLE and layout:
        kind += f" of {listed(sorted(layout.attribute_columns))}"
    return f"multi-label {kind}" if snapshot.manifest.multi_label else kind


def _require_same_analysis(own: Snapshot, base: Snapshot) -> None:
    differing = [
        "--" + field.name.replace("_", "-")
        for field in fields(Analysis)
        if field.compare and vars(own.analysis)[field.name] != vars(base.analysis)[field.name]
    ]
    if own.manifest.encoder != base.manifest.encoder:
        differing.append("--embed")
    if differing:
        raise UsageError(
            f"the store {own.path} and the base {base.path} differ in {listed(differing)}, so "
            "their features do not match. Tokenize into a new store with the base's options, which "
            f"`dgm store info --store {base.path}` shows."
        )
