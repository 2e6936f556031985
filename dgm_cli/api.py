"""The Python API: the main job, with plain arguments and nothing printed."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from dgm_cli import arguments, ranges
from dgm_cli.analysis.options import AnalysisOptions
from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.choices import Chinese
from dgm_cli.files import PathName
from dgm_cli.ingestion.ingest import ingest
from dgm_cli.model import model as model_file
from dgm_cli.model import predict as classify
from dgm_cli.model.model import Model
from dgm_cli.parallel import Workers
from dgm_cli.records import WARNINGS_ONLY, Document, Form, SourceFile
from dgm_cli.sources.inputs import Inputs
from dgm_cli.sources.listing import parse_sources
from dgm_cli.sources.options import ReadOptions
from dgm_cli.training.trainers import train_nb, train_nn, train_svm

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
    folder, workers = arguments.path("store", store), _workers(jobs)
    analysis = AnalysisOptions(
        arguments.path_text("stop_words", stop_words) if stop_words else None,
        arguments.text("stem", stem) if stem else None,
        arguments.text("lemmatize", lemmatize) if lemmatize else None,
        arguments.choice(Chinese)("chinese", chinese) if chinese else None,
    )
    flag = arguments.optional(arguments.flag)
    reading = ReadOptions(table=flag("table", table) or False, lines=flag("lines", lines))
    inputs = Inputs(tuple(parse_sources(_names(sources))), reading)
    return ingest(inputs, folder, analysis, workers=workers, reporter=WARNINGS_ONLY).added


def load_model(path: PathName) -> Model:
    """Of a `Model`, only `labels` is public."""
    model = model_file.load_model(arguments.path("path", path))
    warn_of_versions(model.analysis, f"the model {path}", WARNINGS_ONLY)
    return model


def predict(
    model: Model, *sources: PathName, min_probability: float | None = None, jobs: int = 1
) -> Iterator[Prediction]:
    """Classify the documents of files and folders, in order."""
    _check_model(model)
    names, request, workers = _names(sources), _request(min_probability), _workers(jobs)

    def predictions() -> Iterator[Prediction]:  # apart, so that the checks run at the call
        inputs = Inputs(tuple(parse_sources(names)), ReadOptions())
        for batch in classify.classify(model, inputs, request, workers, WARNINGS_ONLY):
            yield from map(_public, batch)

    return predictions()


def predict_texts(
    model: Model, texts: Iterable[str], *, min_probability: float | None = None
) -> Iterator[Prediction]:
    """Classify strings, in order. Their ids count from 0."""
    _check_model(model)
    request = _request(min_probability)
    origin = SourceFile.standard_input()
    documents = (
        Document(str(number), Form.ROW, origin, digest=0, text=text)
        for number, text in enumerate(arguments.each(arguments.text, "texts", texts))
    )

    def predictions() -> Iterator[Prediction]:
        while batch := list(islice(documents, _TEXTS_AT_ONCE)):
            yield from map(_public, classify.classify_documents(model, batch, request))

    return predictions()


def _check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise arguments.refusal("model", model, "what load_model or a trainer returns")


def _names(sources: Iterable[PathName]) -> list[str]:
    return list(arguments.each(arguments.path_text, "sources", sources))


def _request(min_probability: float | None) -> classify.Request:
    check = arguments.optional(arguments.number(ranges.SHARE))
    return classify.Request(check("min_probability", min_probability), scores=True)


def _workers(jobs: int | None) -> Workers:
    return Workers(arguments.optional(arguments.whole(ranges.COUNT))("jobs", jobs))


def _public(prediction: classify.Prediction) -> Prediction:
    return Prediction(*prediction[:4], prediction.scores or {})
