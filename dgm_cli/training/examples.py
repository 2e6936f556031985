"""The labelled documents of a store, as examples."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.types import Array
from dgm_cli.errors import DataError
from dgm_cli.features.blocks import Counter
from dgm_cli.features.examples import Examples
from dgm_cli.records import SILENT, Form, Reporter
from dgm_cli.store.segment import FULL_WEIGHT
from dgm_cli.store.snapshot import Snapshot
from dgm_cli.training.folds import stratified_sample

_MOST_IN_MEMORY = 1.5 * FULL_WEIGHT
_LEAST_SAMPLED = 200  # of a class


@dataclass(frozen=True, eq=False)
class TrainingSet:
    snapshot: Snapshot
    labels: tuple[str, ...]  # sorted
    labelled: Array  # a mask over the snapshot's documents
    classes: Array  # int32, of the labelled ones
    form: Form
    seed: int
    reporter: Reporter

    @staticmethod
    def of(snapshot: Snapshot, seed: int = 0, reporter: Reporter = SILENT) -> "TrainingSet":
        snapshot.require_documents()
        labels = tuple(snapshot.label_counts())
        if not labels:
            raise DataError(
                f"no document in the store {snapshot.path} has a label. "
                "Tokenize LABEL=PATH, a folder for each label, or a file with a label column."
            )
        if len(labels) == 1:
            raise DataError(
                f"the store {snapshot.path} has only one label, {labels[0]!r}, and it takes two "
                "classes to tell apart. Tokenize documents with another label."
            )
        numbers = {label: number for number, label in enumerate(labels)}
        class_of_code = np.array([numbers.get(name, -1) for name in snapshot.manifest.labels])
        labelled = snapshot.documents.labels >= 0
        classes = class_of_code[snapshot.documents.labels[labelled]].astype(np.int32)
        form = snapshot.documents.take(labelled).commonest_form()
        return TrainingSet(snapshot, labels, labelled, classes, form, seed, reporter)

    @cached_property
    def weight(self) -> float:
        """About how many tokens the examples have."""
        segments = self.snapshot.manifest.segments
        stored = sum(entry.documents for entry in segments)
        return sum(entry.weight for entry in segments) * len(self.classes) / stored

    @cached_property
    def examples(self) -> Examples:
        """All of them. The text of a large store is streamed."""
        if self.weight <= _MOST_IN_MEMORY or self.form.is_tabular:
            return self._in_memory(np.ones(len(self.classes), bool))

        def counters() -> Iterator[Counter]:
            with self.reporter.progress("Documents", len(self.classes)) as advance:
                for segment in self.snapshot.segments(self.labelled):
                    yield Counter(segment.corpus, segment.counts)
                    advance(len(segment.corpus))

        numbers = np.arange(len(self.classes))
        vouched = self.snapshot.documents.vouched[self.labelled]
        return Examples(counters, numbers, self.classes, vouched, len(self.labels), self.form, True)

    @cached_property
    def sample(self) -> Examples:
        """As many as fit in memory, for choosing a recipe and for held-out scores."""
        return self._in_memory(self.sampled) if self.examples.is_streamed else self.examples

    @cached_property
    def sampled(self) -> Array:
        """A mask of the examples that are in the sample."""
        if not self.examples.is_streamed:
            return np.ones(len(self.classes), bool)
        share = FULL_WEIGHT / self.weight
        least = min(_LEAST_SAMPLED, max(2, int(share * len(self.classes) / len(self.labels))))
        return stratified_sample(self.classes, share, least, self.seed)

    def names(self, examples: Array) -> list[str]:
        """The ids of the examples with these numbers."""
        return list(self.snapshot.names(self.labelled).take(examples))

    def corpus(self, examples: Array) -> Corpus:
        """The terms of the examples with these ascending numbers."""
        return self.snapshot.corpus(self._documents(examples))

    def _documents(self, examples: Array) -> Array:
        """A mask over the snapshot's documents, from the examples' mask or numbers."""
        wanted = np.zeros(len(self.labelled), bool)
        wanted[np.flatnonzero(self.labelled)[examples]] = True
        return wanted

    def _in_memory(self, chosen: Array) -> Examples:
        wanted = self._documents(chosen)
        counter = Counter(*self.snapshot.counted(wanted))
        labels, vouched = self.classes[chosen], self.snapshot.documents.vouched[wanted]
        numbers = np.arange(len(labels))
        return Examples(lambda: [counter], numbers, labels, vouched, len(self.labels), self.form)
