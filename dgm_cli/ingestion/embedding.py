"""`tokenize --embed`: which encoder a store has, and adding vectors to its new documents."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.strings import Strings
from dgm_cli.encoder.loading import open_encoder, reopen_encoder
from dgm_cli.errors import UsageError
from dgm_cli.records import EncoderId, Form, Reporter, counted

if TYPE_CHECKING:
    from dgm_cli.encoder.encoder import Encoder

_MOST_WAITING = 20_000  # documents


@dataclass
class Embedding:
    """A store's encoder. It is loaded only if some document needs a vector."""

    encoder_id: EncoderId
    store: Path
    threads: int
    reporter: Reporter
    opened: Encoder | None = None

    @staticmethod
    def settle(
        named: str | None, stored: EncoderId | None, store: Path, threads: int, reporter: Reporter
    ) -> Embedding | None:
        """The encoder that `--embed` has named, or else the one that sticks to the store."""
        # A name on the hub may have moved on to a later commit than the store's.
        if named is None or (stored and stored.revision and named == stored.name):
            return Embedding(stored, store, threads, reporter) if stored else None
        encoder = open_encoder(named, reporter)
        refuse_other_encoder(stored, encoder.id, store)
        return Embedding(encoder.id, store, threads, reporter, encoder)

    def with_vectors(self, corpus: Corpus, texts: Sequence[str]) -> Corpus:
        owner = f"the store {self.store}"
        encoder = self.opened = self.opened or reopen_encoder(self.encoder_id, owner, self.reporter)
        with self.reporter.progress("Encoding", len(texts)) as advance:
            vectors = encoder.encode(texts, self.threads, lambda share: advance(share * len(texts)))
        return replace(corpus, vectors=vectors)


@dataclass
class EncodingQueue:
    """Holds new documents until enough have come to fill the encoder's batches."""

    embedding: Embedding
    add_to_store: Callable[[Corpus, Strings], None]
    encoded: int = 0
    _waiting: list[tuple[Corpus, Strings]] = field(default_factory=list)
    _texts: list[str] = field(default_factory=list)

    def add(self, corpus: Corpus, names: Strings, texts: Sequence[str]) -> None:
        if texts:
            self._waiting.append((corpus, names))
            self._texts += texts
        if len(self._texts) >= _MOST_WAITING:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            corpora, names = zip(*self._waiting, strict=True)
            corpus = self.embedding.with_vectors(Corpus.join(corpora), self._texts)
            self.add_to_store(corpus, Strings.join(names))
            self.encoded += len(corpus)
            self._waiting, self._texts = [], []


def refuse_other_encoder(stored: EncoderId | None, wanted: EncoderId | None, store: Path) -> None:
    """Vectors from two encoders could not be compared."""
    if stored and stored != wanted:
        raise UsageError(
            f"the store {store} has vectors from the encoder {stored}, and this run would use "
            f"{wanted or 'none'}. Leave out --embed, or use a new store with --store."
        )


def require_text(form: Form) -> None:
    if form.is_tabular:
        raise UsageError("--embed is for text, and these documents are a table. Leave it out.")


def require_all_encoded(missed: int, store: Path) -> None:
    """Every document of a store has a vector, or none has."""
    if missed:
        raise UsageError(
            f"these sources lack {counted(missed, 'document')} of the store {store}, which keeps "
            "no text to encode. Nothing was changed. Give all of its sources with --embed, "
            "`dgm forget` the rest, or use a new store with --store."
        )
