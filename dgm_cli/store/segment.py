"""A segment: the immutable text of some documents, with its own vocabulary.

Since no segment refers to another, adding one reads none of the rest, and a damaged one costs
only its own documents.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import Array, check_array, require

# Writing or merging a segment of this weight takes about 200 MB of memory.
FULL_WEIGHT = 7_000_000


@dataclass(frozen=True, eq=False)
class Segment:
    corpus: Corpus
    counts: Rows  # int32 (documents, terms)
    names: Strings  # each document's id when it was added

    def check(self) -> None:
        for part in (self.corpus, self.counts, self.names):
            part.check()
        check_array(self.counts.data, np.int32, len(self.counts.indices))
        require(len(self.corpus) == len(self.counts) == len(self.names), "its arrays disagree")
        require(self.counts.width == len(self.corpus.vocabulary), "its arrays disagree")

    def take(self, documents: Array) -> Segment:
        """The documents with these ascending numbers."""
        if len(documents) == len(self.corpus):
            return self
        return Segment.of(self.corpus.take(documents), self.names.take(documents))

    @staticmethod
    def of(corpus: Corpus, names: Strings) -> Segment:
        return Segment(corpus, corpus.counts(), names)

    @staticmethod
    def join(corpora: Sequence[Corpus], names: Sequence[Strings]) -> Segment:
        return Segment.of(Corpus.join(corpora), Strings.join(names))


def weight_of(corpus: Corpus) -> int:
    """A size in tokens, where a term and a document cost about as much as a few of those."""
    return len(corpus.sequence) + 4 * (len(corpus.vocabulary) + len(corpus))
