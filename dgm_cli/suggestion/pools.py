"""Where the candidates come from: a store's unlabelled documents, or those of some sources."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from glob import glob
from itertools import chain
from typing import NamedTuple

import numpy as np

from dgm_cli.analysis.analyse import analyse
from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.types import Array
from dgm_cli.encoder.loading import reopen_encoder
from dgm_cli.encoder.texts import text_to_encode
from dgm_cli.errors import DataError, DgmError, UsageError
from dgm_cli.ingestion.remembered_options import RememberedOptions
from dgm_cli.model.model import Model
from dgm_cli.model.predict import read_as_trained
from dgm_cli.parallel.workers import ALONE, Workers
from dgm_cli.records import SILENT, Analysis, Document, Form, Original, Reporter, Source, counted
from dgm_cli.sources.options import Inputs, ReadOptions
from dgm_cli.sources.reader import Reader
from dgm_cli.store.document_table import FORMS
from dgm_cli.store.identity import source_digest
from dgm_cli.store.snapshot import Snapshot
from dgm_cli.suggestion.texts import text_of_document, text_of_terms

_MOST_LABELLED = 2_000  # to compare the candidates with


@dataclass(frozen=True)
class Candidate:
    id: str
    digest: int
    form: Form
    text: str = ""
    original: Original | None = None
    label: str | None = None  # the model's guess; of several labels, those that apply
    probability: float | None = None


class Candidates(NamedTuple):
    corpus: Corpus
    items: list[Candidate]

    def take(self, numbers: Array) -> Candidates:
        return Candidates(self.corpus.take(numbers), [self.items[n] for n in numbers.tolist()])

    def joined(self, other: Candidates) -> Candidates:
        return Candidates(Corpus.join([self.corpus, other.corpus]), self.items + other.items)


class Pool(ABC):
    name: str  # what messages call it

    def __init__(self, snapshot: Snapshot | None, model: Model | None, reporter: Reporter) -> None:
        self._snapshot = snapshot if snapshot and len(snapshot) else None
        self._reporter = reporter
        if self._snapshot and model:
            _require_same_reading(self._snapshot, model)

    @abstractmethod
    def batches(self) -> Iterator[Candidates]: ...

    def with_texts(self, chosen: list[Candidate]) -> list[Candidate]:
        return chosen

    def labelled(self) -> Corpus:
        """Some of the store's labelled documents, since more like those would teach little."""
        if self._snapshot is None:
            return Corpus.join([])
        has_label = self._snapshot.documents.labels >= 0
        step = -(-int(has_label.sum()) // _MOST_LABELLED) or 1
        return self._snapshot.corpus(has_label & (np.cumsum(has_label) % step == 0))

    def _is_new(self, digests: Array) -> Array:
        """A mask of the documents of which the store has no labelled copy."""
        if self._snapshot is None:
            return np.ones(len(digests), bool)
        stored = self._snapshot.documents
        return ~np.isin(digests, stored.digests[stored.labels >= 0])


class StorePool(Pool):
    def __init__(
        self, snapshot: Snapshot, model: Model | None, keep_columns: bool, reporter: Reporter
    ) -> None:
        super().__init__(snapshot, model, reporter)
        self.name, self._store, self._keep_columns = snapshot.name, snapshot, keep_columns

    def batches(self) -> Iterator[Candidates]:
        wanted = self._is_new(self._store.documents.digests)
        table = self._store.documents.take(wanted)
        rows = zip(table.digests.tolist(), table.forms.tolist(), strict=True)
        for segment in self._store.segments(wanted):
            named = zip(segment.names, rows, strict=False)
            items = [Candidate(name, digest, FORMS[form]) for name, (digest, form) in named]
            yield Candidates(segment.corpus, items)

    def with_texts(self, chosen: list[Candidate]) -> list[Candidate]:
        """A store keeps only terms, so a text is read again if its file can be found."""
        found = self._read_again(chosen)
        lost = np.isin(self._store.documents.digests, [each.digest for each in chosen])
        lost &= ~np.isin(self._store.documents.digests, list(found))
        if lost.any() and self._keep_columns:
            raise UsageError(
                "--keep-columns needs the rows as they were written, and the store does not know "
                "where they are now. Name their sheet: `dgm suggest SOURCE --keep-columns`."
            )
        digests = self._store.documents.digests[lost].tolist()
        texts = dict(zip(digests, text_of_terms(self._store.corpus(lost)), strict=True))
        if texts:
            self._reporter.note(
                f"The text of {counted(len(texts), 'document')} is put together from the store's "
                "terms. For the text as it was written, name its source."
            )
        return [
            replace(each, text=text_of_document(source), original=source.original)
            if (source := found.get(each.digest))
            else replace(each, text=texts[each.digest])
            for each in chosen
        ]

    def _read_again(self, chosen: list[Candidate]) -> dict[int, Document]:
        wanted = {each.digest for each in chosen}
        found: dict[int, Document] = {}
        paths = dict.fromkeys(re.sub(r":\d+\Z", "", each.id) for each in chosen)
        # An id column names no file, but the store would know its source's path again.
        stored = self._store.documents
        sources = set(stored.sources[np.isin(stored.digests, list(wanted))].tolist())
        paths |= dict.fromkeys(n for n in glob("*") if source_digest(Source(n)) in sources)
        options = ReadOptions(keep_columns=self._keep_columns)
        for path in filter(os.path.isfile, paths):
            with suppress(DgmError, OSError):  # it is another file by now
                batches = _read(Inputs((Source(path),), options), self._store, ALONE, SILENT)
                found |= {d.digest: d for d in chain.from_iterable(batches) if d.digest in wanted}
        return found


class SourcePool(Pool):
    name = "the input"

    def __init__(
        self,
        inputs: Inputs,
        snapshot: Snapshot | None,
        model: Model | None,
        workers: Workers,
        reporter: Reporter,
    ) -> None:
        super().__init__(snapshot, model, reporter)
        self._inputs, self._workers = inputs, workers
        self._analysis, self._encoder, self._form = Analysis(), None, None
        if self._snapshot:
            self._analysis, self._encoder = self._snapshot.analysis, self._snapshot.manifest.encoder
            self._form = self._snapshot.documents.any_form()
        elif model:
            self._analysis, self._encoder, self._form = model.analysis, model.encoder, model.form
            self._inputs = read_as_trained(inputs, model)

    def batches(self) -> Iterator[Candidates]:
        for batch in _read(self._inputs, self._snapshot, self._workers, self._reporter):
            is_new = self._is_new(np.array([each.digest for each in batch], np.int64))
            documents = [
                each
                for each, new in zip(batch, is_new, strict=True)
                if new and each.label is None and (each.full_text.strip() or each.cells)
            ]
            corpus = analyse(documents, self._analysis)
            if self._encoder and documents:
                corpus = replace(corpus, vectors=self._vectors(documents))
            yield Candidates(corpus, list(map(self._candidate, documents)))

    def _candidate(self, document: Document) -> Candidate:
        form = self._form = self._form or document.form
        if form.is_tabular != document.form.is_tabular:
            raise DataError(
                f"{document.id} is {document.form.noun}, and the rest is {form.noun}. "
                "Check --table, --store and --model."
            )
        name = document.id
        # The sheet will not hold all of such a document, so only the store's id can find it.
        if (document.cells or document.form is not Form.ROW) and document.digest in self._stored:
            name = self._names[self._stored[document.digest]]
        text = text_of_document(document)
        return Candidate(name, document.digest, document.form, text, document.original)

    def _vectors(self, documents: list[Document]) -> Array:
        """The store's, and new ones only for the documents that it lacks."""
        assert self._encoder
        places = np.array([self._stored.get(each.digest, -1) for each in documents])
        vectors = np.empty((len(documents), self._encoder.dimensions), np.float16)
        if (places >= 0).any():
            vectors[places >= 0] = self._stored_vectors[places[places >= 0]]
        if missing := np.flatnonzero(places < 0).tolist():
            owner = self._snapshot.name if self._snapshot else "the model"
            encoder = reopen_encoder(self._encoder, owner, self._reporter)
            texts = [text_to_encode(documents[number], self._analysis) for number in missing]
            vectors[missing] = encoder.encode(texts, self._workers.cores)
        return vectors

    @cached_property
    def _stored(self) -> dict[int, int]:
        """The number of each stored document, by its digest."""
        digests = self._snapshot.documents.digests.tolist() if self._snapshot else []
        return {digest: number for number, digest in enumerate(digests)}

    @cached_property
    def _names(self) -> list[str]:
        return list(self._snapshot.names()) if self._snapshot else []

    @cached_property
    def _stored_vectors(self) -> Array:
        assert self._snapshot
        parts = (segment.corpus.vectors for segment in self._snapshot.segments())
        return np.vstack([part for part in parts if part is not None])


def _read(
    inputs: Inputs, snapshot: Snapshot | None, workers: Workers, reporter: Reporter
) -> Iterator[list[Document]]:
    """As `tokenize` would, so that the store's documents are recognised."""
    is_multi_label = snapshot is not None and snapshot.manifest.multi_label
    inputs = inputs.read_with(needs_labels=True, multi_label=is_multi_label)
    reader = Reader(inputs, workers, reporter)
    files = reader.files()
    if snapshot:
        given = replace(inputs.options, keep_columns=False)
        files = RememberedOptions(snapshot.path, given, reporter).apply(files)
    return reader.run(list, files)


def _require_same_reading(snapshot: Snapshot, model: Model) -> None:
    is_same = (
        snapshot.documents.commonest_form().is_tabular == model.form.is_tabular
        and snapshot.analysis == model.analysis
        and model.encoder in (None, snapshot.manifest.encoder)
    )
    if not is_same:
        raise DataError(
            f"the model was not trained on documents tokenized like those of {snapshot.name}. "
            "Train again, or check --store and --model."
        )
