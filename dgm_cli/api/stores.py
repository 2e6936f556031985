"""Filling a store from files, and training on it, as the commands do."""

import os
from collections.abc import Iterable, Mapping, Sequence

from dgm_cli.analysis.options import AnalysisOptions
from dgm_cli.files import PathName
from dgm_cli.ingestion.options import UpdateOptions
from dgm_cli.ingestion.tokenize import tokenize as add_to_store
from dgm_cli.methods.registry import method_class
from dgm_cli.model.model import Model, load_model
from dgm_cli.options import PATH, PATH_TEXT, ArgumentError, from_keywords
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import WARNINGS_ONLY
from dgm_cli.sources.listing import parse_sources
from dgm_cli.sources.options import Inputs, ReadOptions
from dgm_cli.training.request import TrainingRequest
from dgm_cli.training.train import train


def tokenize(
    store: PathName,
    *sources: PathName,
    table: bool = False,
    lines: bool | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    decimal_mark: str | None = None,
    multi_label: bool | None = None,
    label_separator: str | None = None,
    stop_words: str | None = None,
    stem: str | None = None,
    lemmatize: str | None = None,
    chinese: str | None = None,
    vocabulary: PathName | None = None,
    pretokenized: bool = False,
    strip_html: bool = False,
    attribute_column: str | Sequence[str] | None = None,
    embed: PathName | None = None,
    jobs: int = 1,
) -> int:
    """Add each `PATH` or `LABEL=PATH` to the store, and return how many documents were new."""
    keywords = dict(locals())
    for name in ("stop_words", "stem", "lemmatize", "chinese"):
        keywords[name] = keywords[name] or None  # release 1.0 takes "" and False for none
    folder, workers = PATH.check("store", store), from_keywords(Workers, keywords)
    analysis = from_keywords(AnalysisOptions, keywords)
    update, reading = from_keywords(UpdateOptions, keywords), from_keywords(ReadOptions, keywords)
    inputs = Inputs(tuple(parse_sources(list(PATH_TEXT.check_each("sources", sources)))), reading)
    summary = add_to_store(
        inputs, folder, analysis, update, workers=workers, reporter=WARNINGS_ONLY
    )
    return summary.added


def train_nb(store: PathName, model: PathName, **options: object) -> Model:
    """Train naive Bayes on the store, and save it as `model`. The options are `dgm train-nb`'s."""
    return _train("train-nb", store, model, options)


def train_svm(store: PathName, model: PathName, **options: object) -> Model:
    """Likewise for a support vector machine. `cost` stands for `-C`."""
    return _train("train-svm", store, model, options)


def train_nn(store: PathName, model: PathName, **options: object) -> Model:
    """Likewise for a feed-forward network."""
    return _train("train-nn", store, model, options)


def _train(command: str, store: PathName, model: PathName, options: Mapping[str, object]) -> Model:
    request = TrainingRequest.of(method_class(command), options)
    if isinstance(store, Iterable) and not isinstance(store, str | bytes | os.PathLike):
        method = command.removeprefix("train-")
        wanted = f"a path; for data in memory, call train(texts, labels, method={method!r})"
        raise ArgumentError(f"store cannot be a {type(store).__name__}. Give {wanted}.")
    folder, path = PATH.check("store", store), PATH.check("model", model)
    train(folder, path, request, WARNINGS_ONLY)
    return load_model(path)  # which then knows its folder, where sender rules may lie
