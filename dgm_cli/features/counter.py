"""The kinds of feature, each counted once in a corpus however many recipes ask for it."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.arrays.vocabulary import TermKind
from dgm_cli.features.cells import Cells, count_values
from dgm_cli.features.character_counts import count_character_ngrams, count_syllables
from dgm_cli.features.word_counts import (
    FeatureCounts,
    count_lengths,
    count_ngrams,
    count_openings,
    count_terms,
)

_MARKUP = ("html:",)
_ROUTE = ("received:", "to:")


class FeatureKind(NamedTuple):
    name: str  # a key of `COUNTERS`; model files hold it
    size: int = 1  # of its n-grams


class FeatureCounter:
    """Counts each kind of feature in one corpus, and remembers the counts."""

    def __init__(self, corpus: Corpus, counts: Rows | None = None) -> None:
        self.corpus = corpus
        self.term_counts = corpus.counts() if counts is None else counts
        self._counted: dict[FeatureKind, FeatureCounts] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return FeatureCounter, (self.corpus,)  # counting again is quicker than sending the counts

    def count(self, kind: FeatureKind) -> FeatureCounts:
        if kind not in self._counted:
            self._counted[kind] = COUNTERS[kind.name](self, kind.size)
        return self._counted[kind]

    def terms(self, chosen: Array) -> FeatureCounts:
        return count_terms(self.corpus, self.term_counts, chosen)

    def kinds(self, *kinds: TermKind) -> Array:
        return self.corpus.vocabulary.of_kinds(*kinds)

    def fields(self, prefixes: tuple[str, ...]) -> Array:
        fields = self.kinds(TermKind.FIELD)
        return (
            fields & self.corpus.vocabulary.terms.start_with(prefixes) if fields.any() else fields
        )

    @cached_property
    def words(self) -> Corpus:
        return self.corpus.keep_kinds(TermKind.WORD)

    @cached_property
    def prose(self) -> Corpus:
        return self.corpus.keep_kinds(TermKind.WORD, TermKind.PUNCTUATION)

    @cached_property
    def cells(self) -> Cells:
        return Cells.of(self.corpus)


COUNTERS: dict[str, Callable[[FeatureCounter, int], FeatureCounts]] = {
    "words": lambda c, _: c.terms(c.kinds(TermKind.WORD)),
    "tokens": lambda c, _: c.terms(c.kinds(TermKind.WORD, TermKind.PUNCTUATION)),
    "markup": lambda c, _: c.terms(c.fields(_MARKUP)),
    "route": lambda c, _: c.terms(c.fields(_ROUTE)),
    "headers": lambda c, _: c.terms(c.kinds(TermKind.FIELD) & ~c.fields(_MARKUP + _ROUTE)),
    "word-ngrams": lambda c, size: count_ngrams(c.words, size, marked=False),
    "token-ngrams": lambda c, size: count_ngrams(c.prose, size, marked=False),
    "marked-ngrams": lambda c, size: count_ngrams(c.prose, size, marked=True),
    "openings": lambda c, size: count_openings(c.prose, size),
    "length": lambda c, _: count_lengths(c.prose),
    "characters": lambda c, size: count_character_ngrams(c.corpus, c.term_counts, size),
    "syllables": lambda c, size: count_syllables(c.prose, size),
    "values": lambda c, _: count_values(c.cells),
}
READABLE_KINDS = COUNTERS.keys() - {"openings", "length", "characters", "syllables"}
