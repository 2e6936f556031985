"""The labelled documents of a store, as examples."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.errors import DataError
from dgm_cli.evaluation.folds import stratified_sample
from dgm_cli.features.blocks import Counter
from dgm_cli.features.examples import Examples
from dgm_cli.records import SILENT, Form, Reporter
from dgm_cli.store.segment import FULL_WEIGHT
from dgm_cli.store.snapshot import Snapshot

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
        labelled = snapshot.roster.labels >= 0
        classes = class_of_code[snapshot.roster.labels[labelled]].astype(np.int32)
        form = snapshot.roster.take(labelled).commonest_form()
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
        return Examples(counters, numbers, self.classes, len(self.labels), self.form, True)

    @cached_property
    def sample(self) -> Examples:
        """As many as fit in memory, for choosing a recipe and for held-out scores."""
        if not self.examples.is_streamed:
            return self.examples
        share = FULL_WEIGHT / self.weight
        least = min(_LEAST_SAMPLED, max(2, int(share * len(self.classes) / len(self.labels))))
        return self._in_memory(stratified_sample(self.classes, share, least, self.seed))

    def names(self, examples: Array) -> list[str]:
        """The ids of the examples with these numbers."""
        return list(self.snapshot.names(self.labelled).take(examples))

    def _in_memory(self, chosen: Array) -> Examples:
        wanted = self.labelled.copy()
        wanted[wanted] = chosen
        counter = Counter(*self.snapshot.counted(wanted))
        labels = self.classes[chosen]
        numbers = np.arange(len(labels))
        return Examples(lambda: [counter], numbers, labels, len(self.labels), self.form)
