"""What can change about stored documents. Each segment has a small roster file beside it."""

from __future__ import annotations

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dgm_cli.arrays.types import Array, check_array, require
from dgm_cli.records import Form
from dgm_cli.store.identity import next_occurrence

UNLABELLED = -1
FORGOTTEN = -2
FORMS = (Form.MAIL, Form.FILE, Form.ROW, Form.TABLE, Form.VECTOR)  # stored by position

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
}


@dataclass(frozen=True, eq=False)
class DocumentTable:
    """One entry of each array for each document."""

    identities: Array
    digests: Array  # of the content, which tells an edited row from a known one
    labels: Array  # position among the manifest's labels, `UNLABELLED` or `FORGOTTEN`
    forms: Array  # position in `FORMS`
    dates: Array  # when a mail arrived, or another document was added
    sources: Array  # digest of the source where it was last seen
    stamps: Array  # of the file where it was last seen; 0 if that file must be read again
    siblings: Array  # how many documents bore that stamp when the file had been read
    vouched: Array  # whether the user has shown that a mail's label is right
    corrected: Array  # whether they did so by moving it, which outlasts its flags

    def __len__(self) -> int:
        return len(self.identities)

    def check(self, documents: int, labels: int) -> None:
        for name, dtype in COLUMNS.items():
            check_array(getattr(self, name), dtype, documents)
        require(((self.labels >= FORGOTTEN) & (self.labels < labels)).all(), "a label is unknown")
        require((self.forms < len(FORMS)).all(), "a document's form is unknown")

    @property
    def live(self) -> Array:
        return self.labels > FORGOTTEN

    def forget(self, gone: Array) -> None:
        """Forget the live documents of a mask. Later occurrences move up into their places."""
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
        """Of the live documents, by identity."""
        live = np.flatnonzero(self.live)
        return dict(zip(self.identities[live].tolist(), live.tolist(), strict=True))

    def take(self, documents: Array | slice) -> DocumentTable:
        return DocumentTable(**{name: getattr(self, name)[documents] for name in COLUMNS})

    def equals(self, other: DocumentTable) -> bool:
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in COLUMNS)

    def any_form(self) -> Form | None:
        """Of some live document."""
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
