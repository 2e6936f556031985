"""The Python API: the main job, with plain arguments and nothing printed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from dgm_cli.analysis.options import AnalysisOptions
from dgm_cli.choices import Chinese
from dgm_cli.errors import MissingError, UsageError
from dgm_cli.files import PathName
from dgm_cli.ingestion.tokenize import tokenize as add_to_store
from dgm_cli.methods.registry import method_class
from dgm_cli.model import model as model_file
from dgm_cli.model import predict as predicting
from dgm_cli.model.decisions import check_min_probability
from dgm_cli.model.model import Model as Model
from dgm_cli.options import COUNT, FLAG, PATH, PATH_TEXT, SHARE, TEXT, Choice, bad_argument
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import WARNINGS_ONLY, Document, Form, SourceFile
from dgm_cli.sources.listing import parse_sources
from dgm_cli.sources.options import Inputs, ReadOptions
from dgm_cli.store.senders import Senders
from dgm_cli.training.request import TrainingRequest
from dgm_cli.training.train import train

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
    folder, workers = PATH.check("store", store), _workers(jobs)
    analysis = AnalysisOptions(
        PATH_TEXT.check("stop_words", stop_words) if stop_words else None,
        TEXT.check("stem", stem) if stem else None,
        TEXT.check("lemmatize", lemmatize) if lemmatize else None,
        Choice(Chinese).check("chinese", chinese) if chinese else None,
    )
    flag = FLAG.check_optional
    reading = ReadOptions(table=flag("table", table) or False, lines=flag("lines", lines))
    inputs = Inputs(tuple(parse_sources(_names(sources))), reading)
    return add_to_store(inputs, folder, analysis, workers=workers, reporter=WARNINGS_ONLY).added


def train_nb(store: PathName, model: PathName, **options: object) -> Model:
    """Train naive Bayes on the store, and save it as `model`. The options are `dgm train-nb`'s."""
    return _train("train-nb", store, model, options)


def train_svm(store: PathName, model: PathName, **options: object) -> Model:
    """Likewise for a support vector machine. `cost` stands for `-C`."""
    return _train("train-svm", store, model, options)


def train_nn(store: PathName, model: PathName, **options: object) -> Model:
    """Likewise for a feed-forward network."""
    return _train("train-nn", store, model, options)


def load_model(path: PathName) -> Model:
    """Of a `Model`, only `labels` is public."""
    return model_file.load_model(PATH.check("path", path), WARNINGS_ONLY)


def predict(
    model: Model,
    *sources: PathName,
    min_probability: float | None = None,
    jobs: int = 1,
    store: PathName | None = None,
) -> Iterator[Prediction]:
    """Classify the documents of files and folders, in order.

    The sender rules of `store` apply to mail; by default, those of the store that holds the model.
    """
    _check_model(model)
    names, options, workers = _names(sources), _predict_options(min_probability), _workers(jobs)
    options = replace(options, senders=_senders(model, PATH.check_optional("store", store)))

    def predictions() -> Iterator[Prediction]:  # apart, so that the checks run at the call
        inputs = Inputs(tuple(parse_sources(names)), ReadOptions())
        for batch in predicting.predict(model, inputs, options, workers, WARNINGS_ONLY):
            yield from map(_public, batch)

    return predictions()


def predict_texts(
    model: Model, texts: Iterable[str], *, min_probability: float | None = None
) -> Iterator[Prediction]:
    """Classify strings, in order. Their ids count from 0."""
    _check_model(model)
    options = _predict_options(min_probability)
    check_min_probability(model, options.min_probability, WARNINGS_ONLY)
    origin = SourceFile.standard_input()
    documents = (
        Document(str(number), Form.ROW, origin, digest=0, text=text)
        for number, text in enumerate(TEXT.check_each("texts", texts))
    )

    def predictions() -> Iterator[Prediction]:
        while batch := list(islice(documents, _TEXTS_AT_ONCE)):
            yield from map(_public, predicting.predict_documents(model, batch, options))

    return predictions()


def _train(command: str, store: PathName, model: PathName, options: Mapping[str, object]) -> Model:
    request = TrainingRequest.of(method_class(command), options)
    folder, path = PATH.check("store", store), PATH.check("model", model)
    train(folder, path, request, WARNINGS_ONLY)
    return model_file.load_model(path)  # which then knows its folder, where sender rules may lie


def _senders(model: Model, store: Path | None) -> Senders | None:
    if store is None:
        return predicting.senders_for(model, model.origin.path.parent) if model.origin else None
    if not model.positive:
        raise UsageError("store gives sender rules, which are for a spam model. Leave it out.")
    if not store.is_dir():
        raise MissingError(f"there is no store at {store}. Name the one with the sender rules.")
    return predicting.senders_for(model, store)


def _check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise bad_argument("model", model, "what load_model or a trainer returns")


def _names(sources: Iterable[PathName]) -> list[str]:
    return list(PATH_TEXT.check_each("sources", sources))


def _predict_options(min_probability: float | None) -> predicting.PredictOptions:
    return predicting.PredictOptions(
        SHARE.check_optional("min_probability", min_probability), scores=True
    )


def _workers(jobs: int | None) -> Workers:
    return Workers(COUNT.check_optional("jobs", jobs))


def _public(prediction: predicting.DocumentPrediction) -> Prediction:
    return Prediction(*prediction[:4], prediction.scores or {})
