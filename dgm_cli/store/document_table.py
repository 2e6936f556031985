"""What the store knows of each document apart from its text: its identity, label and origin."""

from __future__ import annotations

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dgm_cli.arrays.types import Array, check_array, require
from dgm_cli.errors import DataError
from dgm_cli.records import Form
from dgm_cli.store.identity import next_occurrence

UNLABELLED = -1
FORGOTTEN = -2
FORMS = (Form.MAIL, Form.FILE, Form.ROW, Form.TABLE, Form.VECTOR)  # stored by position
# Raise it when a mail's tokens change. `tokenize` then reads known mail again.
MAIL_EDITION = 2

COLUMNS: dict[str, type[np.generic]] = {
    "identities": np.int64,
    "digests": np.int64,
    "labels": np.int32,
    "forms": np.uint8,
    "dates": np.float64,
    "sources": np.int64,
    "stamps": np.int64,
    "siblings": np.int32,
    "vouched": np.bool_,
    "corrected": np.bool_,
    "senders": np.int64,
    "editions": np.uint8,
}


@dataclass(frozen=True, eq=False)
class DocumentTable:
    """A row for each document. The fields are the keys of a `.roster` file."""

    identities: Array  # see `store.identity`
    digests: Array  # of the content, which tells an edited row from a known one
    labels: Array  # position among the manifest's labels, `UNLABELLED` or `FORGOTTEN`
    forms: Array  # position in `FORMS`
    dates: Array  # when a mail arrived, or another document was added
    sources: Array  # digest of the source where it was last seen
    stamps: Array  # of the file where it was last seen (`file_stamper`); 0 to read it again
    siblings: Array  # how many documents that file gave; if fewer are left, it is read again
    vouched: Array  # whether the user has confirmed a mail's label
    corrected: Array  # whether by moving it, which outlasts its flags; or a row's, by `suggest`
    senders: Array  # `sender_digest` of a mail's From address; 0 if it has none to believe
    editions: Array  # the `MAIL_EDITION` of the dgm that read a mail; 0 if it is not known

    def __len__(self) -> int:
        return len(self.identities)

    def check(self, documents: int, labels: int) -> None:
        for name, dtype in COLUMNS.items():
            check_array(getattr(self, name), dtype, documents)
        require(((self.labels >= FORGOTTEN) & (self.labels < labels)).all(), "a label is unknown")
        require((self.forms < len(FORMS)).all(), "a document's form is unknown")

    @property
    def live(self) -> Array:
        """A mask of the documents that have not been forgotten."""
        return self.labels > FORGOTTEN

    def forget(self, gone: Array) -> None:
        """Forget the documents of a mask, and renumber their duplicates so as to leave no gap."""
        if not gone.any():
            return
        positions = self.positions()
        self.labels[gone] = FORGOTTEN
        for identity in self.identities[gone].tolist():
            if identity not in positions:
                continue
            while next_occurrence(identity, -1) in positions:
                identity = next_occurrence(identity, -1)
            vacant = identity
            while (position := positions.pop(identity, None)) is not None:
                if not gone[position]:
                    self.identities[position], vacant = vacant, next_occurrence(vacant)
                identity = next_occurrence(identity)

    def positions(self) -> dict[int, int]:
        """The row of each live document, by its identity."""
        live = np.flatnonzero(self.live)
        return dict(zip(self.identities[live].tolist(), live.tolist(), strict=True))

    def take(self, documents: Array | slice) -> DocumentTable:
        return DocumentTable(**{name: getattr(self, name)[documents] for name in COLUMNS})

    def equals(self, other: DocumentTable) -> bool:
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in COLUMNS)

    def any_form(self) -> Form | None:
        """The form of the first live document, which tells if the store holds text or a table."""
        return FORMS[self.forms[self.live.argmax()]] if self.live.any() else None

    def commonest_form(self) -> Form:
        return FORMS[int(np.bincount(self.forms, minlength=1).argmax())]

    def growable(self) -> dict[str, array[Any]]:
        """The columns in a form that is cheap to append to. `array` has no type for booleans."""
        return {
            name: array(np.dtype(dtype).char.replace("?", "B"), getattr(self, name).tobytes())
            for name, dtype in COLUMNS.items()
        }

    @staticmethod
    def of(columns: Mapping[str, array[Any]]) -> DocumentTable:
        return DocumentTable(
            **{name: np.array(columns[name], dtype) for name, dtype in COLUMNS.items()}
        )

    @staticmethod
    def join(parts: Sequence[DocumentTable]) -> DocumentTable:
        return DocumentTable(
            **{
                name: np.concatenate([np.empty(0, dtype), *(getattr(part, name) for part in parts)])
                for name, dtype in COLUMNS.items()
            }
        )


def require_same_kind(stored: Form | None, new: Form, where: str, store: Path) -> None:
    """Mail and other text may share a store; tables and vectors each need their own."""
    kinds = {Form.TABLE: "table rows", Form.VECTOR: "LIBSVM vectors"}
    stored_kind, new_kind = kinds.get(stored or new, "text"), kinds.get(new, "text")
    if stored_kind != new_kind:
        raise DataError(
            f"{where} was read as {new_kind}, but the store {store} holds {stored_kind}. "
            "Check --table, or use another store."
        )
