"""Finding what an older dgm stored of mail that it misread, once that mail has been read right.

Such a document has another identity than the mail, so the two would be counted twice. Release 1.0
took an `.emlx` file for plain text, and a Maildir file in zstd or LZ4 for a mail full of noise.
"""

from pathlib import Path

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.maildir.names import unique_part
from dgm_cli.records import Form
from dgm_cli.store.document_table import FORMS, DocumentTable
from dgm_cli.store.identity import DocumentKey
from dgm_cli.store.snapshot import open_store

_FileMark = tuple[str, float | None]


class MisreadMail:
    def __init__(self, store: Path, stored: DocumentTable) -> None:
        self._store, self._stored = store, stored
        self._has_old = bool((stored.live & (stored.editions == 0)).any())
        self._added: set[_FileMark] = set()

    def see_added(self, mail: DocumentKey) -> None:
        if self._has_old and (mail.origin.maildir or mail.id.endswith(".emlx")):
            self._added.add(_mark(mail.id, mail.date))

    def find(self, seen: Array) -> Array:
        """A mask like `seen`, of the old documents whose files have now given a new mail."""
        stored, found = self._stored, np.zeros(len(seen), bool)
        old = stored.live & (stored.editions == 0) & ~seen[: len(stored)]
        old &= np.isin(stored.forms, [FORMS.index(Form.MAIL), FORMS.index(Form.FILE)])
        if self._added and old.any():
            with open_store(self._store) as snapshot:
                names = snapshot.names(old[stored.live])
            marks = map(_mark, names, stored.dates[old].tolist())
            found[np.flatnonzero(old)] = [mark in self._added for mark in marks]
        return found


def _mark(path: str, modified: float | None) -> _FileMark:
    """What tells a file from others, however its path was written and its flags have changed."""
    if path.endswith(".emlx"):
        return "/".join(path.split("/")[-2:]), None
    return unique_part(path), modified
