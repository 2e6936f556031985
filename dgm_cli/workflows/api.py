"""The Python API: the main job, with plain arguments and nothing printed."""

import os
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from dgm_cli.analysis.options import AnalysisOptions
from dgm_cli.choices import Chinese
from dgm_cli.files import PathName, user_path
from dgm_cli.modelfile import model as model_file
from dgm_cli.modelfile.model import Model
from dgm_cli.records import Document, Form, Reporter, SourceFile
from dgm_cli.sources.listing import parse_sources
from dgm_cli.sources.options import ReadOptions
from dgm_cli.workflows.inputs import Inputs
from dgm_cli.workflows.predicting import classify
from dgm_cli.workflows.storing.ingest import ingest
from dgm_cli.workflows.training.trainers import train_nb, train_nn, train_svm
from dgm_cli.workflows.workers import Workers

__all__ = [
    "Model",
    "Prediction",
    "load_model",
    "predict",
    "predict_texts",
    "tokenize",
    "train_nb",
    "train_nn",
    "train_svm",
]

_TEXTS_AT_ONCE = 2_000


class Prediction(NamedTuple):
    """The fields of `dgm predict --format jsonl`."""

    id: str
    label: str
    probability: float
    verdict: str
    scores: dict[str, float]


class _Warner(Reporter):
    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=2)


def tokenize(
    store: PathName,
    *sources: PathName,
    table: bool = False,
    lines: bool | None = None,
    stop_words: str | None = None,
    stem: str | None = None,
    lemmatize: str | None = None,
    chinese: str | None = None,
    jobs: int = 1,
) -> int:
    """Add each `PATH` or `LABEL=PATH` to the store, and return how many documents were new."""
    analysis = AnalysisOptions(stop_words, stem, lemmatize, Chinese(chinese) if chinese else None)
    inputs = _inputs(sources, ReadOptions(table=table, lines=lines))
    tally = ingest(inputs, user_path(store), analysis, workers=Workers(jobs), reporter=_Warner())
    return tally.added


def load_model(path: PathName) -> Model:
    """Of a `Model`, only `labels` is public."""
    return model_file.load_model(user_path(path))


def predict(
    model: Model, *sources: PathName, min_probability: float | None = None, jobs: int = 1
) -> Iterator[Prediction]:
    """Classify the documents of files and folders, in order."""
    request = classify.Request(min_probability, scores=True)
    inputs = _inputs(sources, ReadOptions())
    for batch in classify.classify(model, inputs, request, Workers(jobs), _Warner()):
        yield from map(_public, batch)


def predict_texts(
    model: Model, texts: Iterable[str], *, min_probability: float | None = None
) -> Iterator[Prediction]:
    """Classify strings, in order. Their ids count from 0."""
    if isinstance(texts, str):
        raise TypeError("texts is one string; give a list of them")
    request = classify.Request(min_probability, scores=True)
    origin = SourceFile.standard_input()
    documents = (
        Document(str(number), Form.ROW, origin, digest=0, text=text)
        for number, text in enumerate(texts)
    )
    while batch := list(islice(documents, _TEXTS_AT_ONCE)):
        yield from map(_public, classify.classify_documents(model, batch, request))


def _inputs(sources: Iterable[PathName], options: ReadOptions) -> Inputs:
    return Inputs(tuple(parse_sources([os.fspath(source) for source in sources])), options)


def _public(prediction: classify.Prediction) -> Prediction:
    return Prediction(*prediction[:4], prediction.scores or {})
