"""A language model: n-grams with the vocabulary and analysis to read new text, and its file."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dgm_cli.arrays.file import FileFormat
from dgm_cli.arrays.plain import from_plain, to_plain
from dgm_cli.arrays.types import Array
from dgm_cli.arrays.vocabulary import UNKNOWN_WORD, Vocabulary
from dgm_cli.choices import Estimate
from dgm_cli.model.file import ModelFile, Origin
from dgm_cli.records import Analysis, Form, Layout, counted
from dgm_cli.solvers.language.backoff import BackoffModel
from dgm_cli.solvers.language.ngram_model import NgramModel

LANGUAGE_FILE = ModelFile(
    FileFormat("dgm-language-model", 2),
    "language model",
    "Write one with `dgm lm-next --save FILE`.",
)
LOG_MISSING_UNK = -100.0  # what KenLM gives an unknown word if an ARPA file has no `<unk>`


@dataclass(frozen=True, eq=False)
class LanguageModel:
    analysis: Analysis
    form: Form  # of most of the training documents
    layout: Layout | None
    label: str | None  # the `--label` that chose the training documents, if any
    estimate: Estimate
    vocabulary: Vocabulary
    estimator: NgramModel | BackoffModel  # built from counts, or read from ARPA

    @property
    def order(self) -> int:
        return self.estimator.order

    @cached_property
    def unk(self) -> int:
        """The number of `<unk>`, or -1 if the model has no such word."""
        return int(self.vocabulary.find(Vocabulary.of([UNKNOWN_WORD])[0])[0])

    def check(self) -> None:
        self.vocabulary.check()
        self.estimator.check(len(self.vocabulary))

    def up_to(self, order: int) -> "LanguageModel":
        return replace(self, estimator=self.estimator.up_to(order))

    def word_numbers(self, words: Vocabulary) -> tuple[Array, Array]:
        """The model's number for each of these words, and a mask of those it does not know.

        An unknown word gets the number of `<unk>` if the model has that word, and otherwise -1.
        """
        numbers = self.vocabulary.find(words)
        unknown = numbers < 0
        if self.analysis.vocabulary is not None:  # the analysis has replaced them already
            unknown |= numbers == self.unk
        return np.where(unknown, self.unk, numbers), unknown

    def describe(self) -> str:
        if isinstance(self.estimator, BackoffModel):
            ngrams = counted(sum(len(table.keys) for table in self.estimator.tables), "n-gram")
            split = " Text is only split at white space." * self.analysis.pretokenized
            return (
                f"Order {self.order}, from {ngrams} in ARPA's back-off form; "
                f"the vocabulary has {len(self.vocabulary):,}.{split}"
            )
        occurrences = self.estimator.ngrams.tables[0].occurrences
        words, texts = int(occurrences[:-1].sum()), int(occurrences[-1])
        labelled = f" labelled {self.label}" if self.label else ""
        smoothing = self._smoothing_name(self.estimator)
        return (
            f"Order {self.order}, {smoothing}, from {counted(words, 'word')} in "
            f"{counted(texts, 'document')}{labelled}; the vocabulary has {len(self.vocabulary):,}."
        )

    def _smoothing_name(self, estimator: NgramModel) -> str:
        interpolation, prior = estimator.interpolations[-1], estimator.prior
        if interpolation.discounts.any():
            return "Kneser-Ney"
        if interpolation.escapes.any():
            return "Dirichlet fitted on held-out text"
        if self.estimate == Estimate.MLE:
            return "maximum likelihood"
        alpha = f"α = {prior[0]:.4g}" if prior.min() == prior.max() else "an α for each word"
        return f"Dirichlet {'mode' if self.estimate == Estimate.MAP else 'mean'} with {alpha}"


def save_language_model(model: LanguageModel, path: Path) -> None:
    content = to_plain(model)
    analysis = model.analysis
    has_versions = analysis.stemmer_version or analysis.lemmatizer_version
    if not (has_versions or analysis.strip_html or isinstance(model.estimator, BackoffModel)):
        content["version"] = 1  # format 2 adds only those, so dgm 1.0 can still read this file
    LANGUAGE_FILE.save(path, content, _from_content)


def load_language_model(path: Path) -> LanguageModel:
    return LANGUAGE_FILE.load(path, _from_content)


def _from_content(content: dict[str, Any], origin: Origin) -> LanguageModel:
    model = from_plain(LanguageModel, content)
    model.check()
    return model
