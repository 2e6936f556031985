"""Which labels a run changed, and which the user has confirmed.

The user confirms a mail's label by answering or flagging the mail, or by moving it to the right
folder. Training never sets such mail aside as mislabelled. Relabelling much of the store in one
run confirms nothing, since that is more likely a mistake than many corrections.
"""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.labels import label_key
from dgm_cli.records import STDIN, Form, Source
from dgm_cli.store.document_table import FORMS, DocumentTable
from dgm_cli.store.identity import source_digest

_FEW = 3  # up to this many changes are ordinary in a store of any size
_SEVERAL = 10  # up to this many are ordinary unless they are most of the store
_MOST_MOVED_SINGLY = 50  # in one run; the user is unlikely to have looked at each of more


@dataclass(frozen=True, eq=False)
class Relabelling:
    """The documents that had one label before a run, and have another after it."""

    changed: Array  # a mask over the documents after the run
    old: Array  # the label of each changed document before
    new: Array  # and after
    labelled: int  # how many documents had a label before
    is_large: bool  # too many for corrections: the run's labels were probably swapped

    @staticmethod
    def between(
        before: DocumentTable, after: DocumentTable, sources: Sequence[Source]
    ) -> "Relabelling":
        old, new = before.labels, after.labels[: len(before)]
        positions = np.flatnonzero((old != new) & (old >= 0) & (new >= 0))
        changed = np.zeros(len(after), bool)
        changed[positions] = True
        is_large = len(positions) > _FEW and (
            _is_large_share(old[positions], old[old >= 0])
            or _relabels_a_source(before.sources[positions], after.sources[positions], sources)
        )
        labelled = int(np.count_nonzero(old >= 0))
        return Relabelling(changed, old[positions], new[positions], labelled, is_large)

    def commonest(self) -> tuple[int, int, int]:
        """The old label and the new one of the commonest change, and how often it was made."""
        pairs, counts = np.unique(np.stack([self.old, self.new]), axis=1, return_counts=True)
        old, new = pairs[:, counts.argmax()].tolist()
        return old, new, int(counts.max())


def _is_large_share(changed: Array, stored: Array) -> bool:
    """Whether much of the store changed, or of one label: spam may be only a tenth of a store."""
    had = np.bincount(stored)
    lost = np.bincount(changed, minlength=len(had))
    return bool(
        len(changed) > len(stored) / 2
        or len(changed) > max(_SEVERAL, len(stored) / 5)
        or (lost > np.maximum(_SEVERAL, had / 2)).any()
    )


def _relabels_a_source(old: Array, new: Array, sources: Sequence[Source]) -> bool:
    """Whether documents stayed where they were, and only the `LABEL=` of their source changed.

    That reveals swapped folders even where most of the store is mail that has since been deleted.
    """
    digests, counts = np.unique(new[old == new], return_counts=True)
    labelled = [source_digest(s) for s in sources if s.label and s.path != STDIN]
    return bool(np.isin(digests[counts > _FEW], labelled).any())


class LabelEvidence(Enum):
    """What a mail's flags and folder say about its label."""

    MARKED = auto()  # answered or flagged
    UNMARKED = auto()  # neither, in a folder that would record it
    CORRECTED = auto()  # the user put it there, against our verdict
    SORTED = auto()  # `sort` or `undo` put it there


class Confirmations:
    """Collects a run's evidence, and updates the `vouched` and `corrected` columns from it."""

    def __init__(self) -> None:
        self._mails: dict[tuple[LabelEvidence, str], array[int]] = defaultdict(partial(array, "q"))

    def add(self, identity: int, label: str, evidence: LabelEvidence) -> None:
        self._mails[evidence, label].append(identity)

    def apply(
        self,
        documents: DocumentTable,
        labels: Sequence[str],
        relabelling: Relabelling,
        unopened: Array,
    ) -> None:
        """A correction holds until the label changes, and a mark until it is removed.

        `unopened` has the positions of the documents in unchanged files, which were not read.
        """
        found = {evidence: np.zeros(len(documents), bool) for evidence in LabelEvidence}
        numbers = {label_key(label): number for number, label in enumerate(labels)}
        for (evidence, label), identities in self._mails.items():
            if (number := numbers.get(label_key(label))) is not None:
                labelled = np.flatnonzero(documents.labels == number)
                found[evidence][labelled] |= np.isin(documents.identities[labelled], identities)
        # A copy in a file that was not read may still have the mark.
        found[LabelEvidence.UNMARKED][unopened] = False

        changed = relabelling.changed
        moved = changed & (documents.forms == FORMS.index(Form.MAIL)) & ~found[LabelEvidence.SORTED]
        documents.corrected[changed] = False
        if not relabelling.is_large and np.count_nonzero(moved) <= _MOST_MOVED_SINGLY:
            documents.corrected[moved] = True
        documents.corrected[found[LabelEvidence.CORRECTED]] = True
        documents.vouched[changed | found[LabelEvidence.UNMARKED]] = False
        documents.vouched[documents.corrected | found[LabelEvidence.MARKED]] = True
