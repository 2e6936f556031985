"""The labelled documents of a store, as a dataset and by name."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import Array
from dgm_cli.arrays.vocabulary import TermKind
from dgm_cli.errors import DataError
from dgm_cli.features.counter import FeatureCounter
from dgm_cli.features.dataset import Dataset, one_hot, rarest_labels
from dgm_cli.features.recipe import FeatureRecipe
from dgm_cli.features.table import NotANumberError
from dgm_cli.labels import HAM, label_key
from dgm_cli.maildir.roles import is_junk_name
from dgm_cli.records import SILENT, Form, Reporter
from dgm_cli.store.identity import sender_digest
from dgm_cli.store.segment import FULL_WEIGHT
from dgm_cli.store.senders import Rule, read_senders
from dgm_cli.store.snapshot import Snapshot

_MOST_IN_MEMORY = 1.5 * FULL_WEIGHT  # tokens
# Past so many tokens, a kind of feature would take more memory than it is worth.
_MOST_FOR_CHARACTERS, _MOST_FOR_PAIRS = 15_000_000, 60_000_000
_LEAST_SAMPLED = 200  # documents of a class
_MOST_UNLABELLED = 50_000  # documents
_MOST_GUESSES = 20_000_000  # documents times labels
_DENSE_SHARE = 0.25  # LIBSVM vectors that fill this share of their columns are a table


@dataclass(frozen=True, eq=False)
class TrainingSet:
    snapshot: Snapshot
    labels: tuple[str, ...]  # sorted; a class's number is its place here
    labelled: Array  # a mask over the snapshot's documents; those that it picks are the rows
    classes: Array  # int32: each row's class; of several labels, the rarest
    label_sets: Rows | None  # the label matrix of a multi-label store
    is_relabelled: Array  # a mask of the base's rows that take the label of this store's like ones
    form: Form
    seed: int
    reporter: Reporter
    # A mask like `labelled`, of those without a label to learn from. They follow the rows in the
    # dataset's counter.
    unlabelled: Array

    @staticmethod
    def of(snapshot: Snapshot, seed: int = 0, reporter: Reporter = SILENT) -> "TrainingSet":
        snapshot.require_documents()
        labels, label_matrix = snapshot.label_matrix()
        if not labels:
            raise DataError(
                f"no document in {snapshot.name} has a label. "
                "Tokenize LABEL=PATH, a folder for each label, or a file with a label column."
            )
        if len(labels) == 1:
            with_base = f" with its base {snapshot.base}" if snapshot.base else ""
            advice = "Tokenize documents with another label."
            if snapshot.manifest.multi_label:
                advice = "For one label and its absence, name both, and leave out --multi-label."
            elif label_key(labels[0]) == HAM:
                advice += " For mail, first move some spam into your junk folder, or give --base."
            raise DataError(
                f"{snapshot.name}{with_base} has only one label, {labels[0]!r}, and it "
                f"takes two classes to tell apart. {advice}"
            )
        labelled, classes, label_sets = snapshot.documents.labels >= 0, label_matrix.indices, None
        if snapshot.manifest.multi_label:
            classes, label_sets = rarest_labels(label_matrix), label_matrix
        form = snapshot.documents.take(labelled).commonest_form()
        none = np.zeros(len(classes), bool)
        unlabelled = np.zeros(len(labelled), bool)
        return TrainingSet(
            snapshot, labels, labelled, classes, label_sets, none, form, seed, reporter, unlabelled
        )

    def with_unlabelled(self) -> "TrainingSet":
        """With the store's unlabelled documents, or a sample of as many as fit in memory."""
        room = int((_MOST_IN_MEMORY - self.tokens) / self.snapshot.weight(1)) - 1
        most = max(min(room, _MOST_UNLABELLED, _MOST_GUESSES // len(self.labels)), 0)
        candidates = np.random.default_rng(self.seed).permutation(np.flatnonzero(~self.labelled))
        return replace(self, unlabelled=np.isin(np.arange(len(self.labelled)), candidates[:most]))

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def is_multi_label(self) -> bool:
        return self.label_sets is not None

    @property
    def has_vectors(self) -> bool:
        return self.snapshot.manifest.encoder is not None

    @cached_property
    def has_attributes(self) -> bool:
        """Whether its text has attribute columns beside it."""
        layouts = (used.settings.layout for used in self.snapshot.manifest.readings)
        were_read = any(layout and layout.attribute_columns for layout in layouts)
        if self.form.is_tabular or not (were_read or self.snapshot.base):
            return False
        return any(each.kinds(TermKind.CELL).any() for each in self.sample.counters())

    @cached_property
    def label_matrix(self) -> Rows:
        return self.label_sets or one_hot(self.classes, len(self.labels))

    @cached_property
    def is_own(self) -> Array:
        """A mask of the rows that are not the base's."""
        return np.asarray(~self.snapshot.is_from_base[self.labelled])

    @property
    def overrules_base(self) -> Array:
        """A mask of the rows whose label is the user's own choice, if there is a base."""
        return np.asarray((self.is_own | self.is_relabelled) & (self.snapshot.base is not None))

    @cached_property
    def is_confirmed(self) -> Array:
        """A mask of the rows that the user vouched for, and of good mail from allowed addresses."""
        documents = self.snapshot.documents.take(self.labelled)
        if self.is_multi_label:
            return documents.vouched
        rules = read_senders(self.snapshot.path).in_force() if documents.senders.any() else []
        allowed = [sender_digest(each.sender) for each in rules if each.rule is Rule.ALLOW]
        is_good = ~np.array(list(map(is_junk_name, self.labels)))[self.classes]
        return np.asarray(documents.vouched | (is_good & np.isin(documents.senders, allowed)))

    @cached_property
    def tokens(self) -> float:
        """About how many the documents to learn from have."""
        return self.snapshot.weight(len(self) + int(self.unlabelled.sum()))

    @cached_property
    def plain_features(self) -> FeatureRecipe:
        """The textbook's. LIBSVM lines that leave most columns out are taken for word counts."""
        if self.form is not Form.VECTOR:
            return FeatureRecipe()
        (chunk,) = self.dataset.chunks()
        cells = chunk.counter.cells
        size = max(len(cells.corpus) * len(cells.columns), 1)
        return FeatureRecipe(sparse_vectors=len(cells.corpus.sequence) / size < _DENSE_SHARE)

    @property
    def rich_features(self) -> FeatureRecipe:
        """Every kind of text feature that a store of this size can afford."""
        if self.form.is_tabular:
            return self.plain_features
        return FeatureRecipe(
            ngrams=2 if self.tokens <= _MOST_FOR_PAIRS else 1,
            char_ngrams=self.tokens <= _MOST_FOR_CHARACTERS,
            punctuation=True,
        )

    @cached_property
    def dataset(self) -> Dataset:
        """All the rows. The text of a large store is streamed."""
        if self.tokens <= _MOST_IN_MEMORY or self.form.is_tabular:
            return self._in_memory(np.ones(len(self), bool))

        def counters() -> Iterator[FeatureCounter]:
            with self.reporter.progress("Documents", len(self)) as advance:
                for segment in self.snapshot.segments(self.labelled):
                    yield FeatureCounter(segment.corpus, segment.counts)
                    advance(len(segment.corpus))

        return self._dataset(counters, np.ones(len(self), bool), is_streamed=True)

    @cached_property
    def sample(self) -> Dataset:
        """As many rows as fit in memory, for choosing a recipe and for held-out scores."""
        return self._in_memory(self.is_sampled) if self.dataset.is_streamed else self.dataset

    @cached_property
    def is_sampled(self) -> Array:
        """A mask of the sample's rows: the same share of each class, but more of a small one."""
        if not self.dataset.is_streamed:
            return np.ones(len(self), bool)
        share = FULL_WEIGHT / self.tokens
        least = min(_LEAST_SAMPLED, max(2, int(share * len(self) / len(self.labels))))
        order = np.random.default_rng(self.seed).permutation(len(self))
        order = order[np.argsort(self.classes[order], kind="stable")]
        sizes = np.bincount(self.classes)
        ranks_in_class = np.arange(len(self)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        chosen = np.zeros(len(self), bool)
        chosen[order] = ranks_in_class < np.maximum(share * sizes, least)[self.classes[order]]
        return chosen

    def names(self, rows: Array | Sequence[int]) -> list[str]:
        """The ids of the rows with these numbers, or of the unlabelled documents after them."""
        names = Strings.join(
            [self.snapshot.names(each) for each in (self.labelled, self.unlabelled)]
        )
        return list(names.take(np.asarray(rows)))

    def corpus(self, rows: Array) -> Corpus:
        """The terms of the rows with these ascending numbers."""
        return self.snapshot.corpus(self._documents(rows))

    @contextmanager
    def naming_bad_cells(self) -> Iterator[None]:
        """Features know a row only by its number. This puts its id in their error."""
        try:
            yield
        except NotANumberError as error:
            (name,) = self.names([error.row])
            raise DataError(
                f"{name}: {error}. Mend it and tokenize again with --sync, "
                f"or give --categorical {error.column!r}."
            ) from None

    def _documents(self, rows: Array) -> Array:
        """A mask over the snapshot's documents, from the rows' mask or numbers."""
        wanted = np.zeros(len(self.labelled), bool)
        wanted[np.flatnonzero(self.labelled)[rows]] = True
        return wanted

    def _in_memory(self, chosen: Array) -> Dataset:
        wanted = self._documents(chosen)
        if self.unlabelled.any():
            parts = map(self.snapshot.corpus, (wanted, self.unlabelled))
            counter = FeatureCounter(Corpus.join(list(parts)))
        else:
            counter = FeatureCounter(*self.snapshot.counted(wanted))
        return self._dataset(lambda: [counter], chosen, is_streamed=False)

    def _dataset(
        self, counters: Callable[[], Iterable[FeatureCounter]], chosen: Array, is_streamed: bool
    ) -> Dataset:
        labels, confirmed = (
            self.label_matrix.take(np.flatnonzero(chosen)),
            self.is_confirmed[chosen],
        )
        return Dataset.of(counters, labels, confirmed, self.form, is_streamed, self.is_multi_label)
