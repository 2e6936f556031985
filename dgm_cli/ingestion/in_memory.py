"""What `tokenize` would make of some documents in a new store, without the store."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from dgm_cli.analysis.analyse import analyse
from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.strings import Strings
from dgm_cli.encoder.texts import text_to_encode
from dgm_cli.ingestion.embedding import Embedding, require_text
from dgm_cli.records import Analysis, Document, Layout
from dgm_cli.sources.options import ReadOptions
from dgm_cli.store.document_table import COLUMNS, FORMS, DocumentTable
from dgm_cli.store.label_table import LabelTable, label_table
from dgm_cli.store.manifest import Manifest, UsedSettings
from dgm_cli.store.segment import FULL_WEIGHT, Segment, weight_of
from dgm_cli.store.snapshot import MemorySnapshot


def snapshot_of(
    batches: Iterable[list[Document]],
    analysis: Analysis,
    options: ReadOptions,
    layout: Layout,
    embedding: Embedding | None,
) -> MemorySnapshot:
    """The batches are the rows of one sheet, so every copy of a row counts."""
    manifest = Manifest(
        analysis=analysis,
        layout=layout,
        readings=(UsedSettings(options.settings(layout)),),
        multi_label=bool(options.multi_label),
        encoder=embedding.encoder_id if embedding else None,
    )
    labels = label_table(manifest)
    tables: list[DocumentTable] = []

    def analysed() -> Iterator[tuple[Corpus, Strings]]:
        for batch in filter(None, batches):
            tables.append(_table_of(batch, labels))
            corpus = analyse(batch, analysis)
            if embedding:
                require_text(batch[0].form)
                texts = [text_to_encode(document, analysis) for document in batch]
                corpus = embedding.with_vectors(corpus, texts)
            yield corpus, Strings.of(document.id for document in batch)

    segments = list(_segments(analysed()))
    manifest = replace(manifest, labels=tuple(labels.labels))
    return MemorySnapshot(manifest, DocumentTable.join(tables), segments)


def _table_of(documents: list[Document], labels: LabelTable) -> DocumentTable:
    """The other columns are for mail, and for matching later runs against this one."""
    columns = {name: np.zeros(len(documents), dtype) for name, dtype in COLUMNS.items()}
    columns["digests"][:] = [document.digest for document in documents]
    columns["labels"][:] = [labels.number(document.label, document.id) for document in documents]
    columns["forms"][:] = FORMS.index(documents[0].form)
    return DocumentTable(**columns)


def _segments(parts: Iterable[tuple[Corpus, Strings]]) -> Iterator[Segment]:
    """No larger than a store's, since training derives the features of a segment all at once."""
    corpora: list[Corpus] = []
    names: list[Strings] = []
    for corpus, ids in parts:
        if corpora and sum(map(weight_of, (*corpora, corpus))) > FULL_WEIGHT:
            yield Segment.join(corpora, names)
            corpora, names = [], []
        corpora.append(corpus)
        names.append(ids)
    if corpora:
        yield Segment.join(corpora, names)
