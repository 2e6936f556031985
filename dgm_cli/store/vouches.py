"""Which mails the user has vouched for. A vouch is for a mail under one label."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from functools import partial

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.labels import label_key
from dgm_cli.records import Form
from dgm_cli.store.document_table import FORMS, DocumentTable
from dgm_cli.store.relabelling import Relabelling

_MOST_MOVED_SINGLY = 50  # in one run; more were selected together, not looked at one by one


class Evidence(Enum):
    """What the place where a mail lies says about its label."""

    MARKED = auto()  # answered or flagged
    UNMARKED = auto()  # its folder keeps such marks, and it has none
    CORRECTED = auto()  # the user put it there, against our verdict
    SORTED = auto()  # `sort` or `undo` put it there


class Vouches:
    """The evidence that one run finds."""

    def __init__(self) -> None:
        self._mails: dict[tuple[Evidence, str], array[int]] = defaultdict(partial(array, "q"))

    def add(self, identity: int, label: str, evidence: Evidence) -> None:
        self._mails[evidence, label].append(identity)

    def apply(
        self,
        roster: DocumentTable,
        labels: Sequence[str],
        relabelling: Relabelling,
        unopened: Array,
    ) -> None:
        """A correction lasts as long as the label does, and a mark until it is taken off.

        `unopened` are the positions of mail in files that have not changed, marks included.
        """
        found = {evidence: np.zeros(len(roster), bool) for evidence in Evidence}
        numbers = {label_key(label): number for number, label in enumerate(labels)}
        for (evidence, label), identities in self._mails.items():
            if (number := numbers.get(label_key(label))) is not None:
                under = np.flatnonzero(roster.labels == number)
                found[evidence][under] |= np.isin(roster.identities[under], identities)

        found[Evidence.UNMARKED][unopened] = False  # the mark may be on that copy

        changed = relabelling.changed
        moved = changed & (roster.forms == FORMS.index(Form.MAIL)) & ~found[Evidence.SORTED]
        roster.corrected[changed] = False
        if not relabelling.is_large and np.count_nonzero(moved) <= _MOST_MOVED_SINGLY:
            roster.corrected[moved] = True
        roster.corrected[found[Evidence.CORRECTED]] = True
        roster.vouched[changed | found[Evidence.UNMARKED]] = False
        roster.vouched[roster.corrected | found[Evidence.MARKED]] = True
