"""A language model with all it needs to read new text, and its file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dgm_cli.arrays.file import FileFormat
from dgm_cli.arrays.plain import from_plain, to_plain
from dgm_cli.arrays.types import Array
from dgm_cli.arrays.vocabulary import UNKNOWN_WORD, Vocabulary
from dgm_cli.choices import Estimate
from dgm_cli.model.file import ModelFile, Origin
from dgm_cli.records import Analysis, Form, Layout
from dgm_cli.solvers.language.model import NgramModel

LANGUAGE_FILE = ModelFile(
    FileFormat("dgm-language-model", 2),
    "language model",
    "Write one with `dgm lm-next --save FILE`.",
)


@dataclass(frozen=True, eq=False)
class LanguageModel:
    analysis: Analysis
    form: Form  # of most of the documents it learnt from
    layout: Layout | None
    label: str | None  # of those documents, if they were chosen by one
    estimate: Estimate
    vocabulary: Vocabulary
    estimator: NgramModel

    def check(self) -> None:
        self.vocabulary.check()
        self.estimator.check(len(self.vocabulary))

    def up_to(self, order: int) -> "LanguageModel":
        return replace(self, estimator=self.estimator.up_to(order))

    def number(self, words: Vocabulary) -> tuple[Array, Array]:
        """The model's number for each of these words, and a mask of those it does not know.

        They count as `<unk>` if the model has that word, and else are numbered -1.
        """
        numbers = self.vocabulary.find(words)
        stand_in = self.vocabulary.find(Vocabulary.of([UNKNOWN_WORD])[0])[0]
        unknown = numbers < 0
        if self.analysis.vocabulary is not None:  # the analysis has replaced them already
            unknown |= numbers == stand_in
        return np.where(unknown, stand_in, numbers), unknown


def save_language_model(model: LanguageModel, path: Path) -> None:
    content = to_plain(model)
    if not (model.analysis.stemmer_version or model.analysis.lemmatizer_version):
        content["version"] = 1  # format 2 adds only those, so dgm 1.0 can still read this file
    LANGUAGE_FILE.save(path, content, _model_of)


def load_language_model(path: Path) -> LanguageModel:
    return LANGUAGE_FILE.load(path, _model_of)


def _model_of(content: dict[str, Any], origin: Origin) -> LanguageModel:
    model = from_plain(LanguageModel, content)
    model.check()
    return model
