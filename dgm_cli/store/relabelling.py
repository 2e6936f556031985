"""Telling a few corrections from a run that gave its sources the wrong labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.records import STDIN, Source
from dgm_cli.store.document_table import DocumentTable
from dgm_cli.store.identity import source_digest

_FEW = 3  # this many changes are ordinary in a store of any size
_SEVERAL = 10  # and this many, unless they are most of the store


@dataclass(frozen=True, eq=False)
class Relabelling:
    """The documents that had one label before a run, and have another after it."""

    changed: Array  # a mask over the roster after the run
    old: Array  # the label of each changed document before
    new: Array  # and after
    labelled: int  # how many documents had a label before
    is_large: bool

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


def _is_large_share(left: Array, held: Array) -> bool:
    """Of the store, or of one label: all the spam may be only a tenth of the store."""
    had = np.bincount(held)
    lost = np.bincount(left, minlength=len(had))
    return bool(
        len(left) > len(held) / 2
        or len(left) > max(_SEVERAL, len(held) / 5)
        or (lost > np.maximum(_SEVERAL, had / 2)).any()
    )


def _relabels_a_source(old: Array, new: Array, sources: Sequence[Source]) -> bool:
    """Whether documents stayed where they were, and only the `LABEL=` of that place changed.

    That shows swapped folders even where most of the store is mail that has since been deleted.
    """
    places, counts = np.unique(new[old == new], return_counts=True)
    labelled = [source_digest(s) for s in sources if s.label and s.path != STDIN]
    return bool(np.isin(places[counts > _FEW], labelled).any())
