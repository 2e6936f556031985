"""Classifying files, strings and the rows of data frames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from dgm_cli.api.frames import Frame
from dgm_cli.api.models import check_model
from dgm_cli.api.values import each_text
from dgm_cli.api.wording import REWORDED_WARNINGS, rewording_errors
from dgm_cli.errors import MissingError, UsageError
from dgm_cli.files import PathName
from dgm_cli.model import predict as predicting
from dgm_cli.model.decisions import check_min_probability
from dgm_cli.model.model import Model
from dgm_cli.options import COUNT, PATH, PATH_TEXT, SHARE, from_keywords
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import WARNINGS_ONLY, Document, Form, SourceFile
from dgm_cli.sources.listing import parse_sources
from dgm_cli.sources.options import Inputs, ReadOptions, lacks_attributes
from dgm_cli.store.senders import Senders

_TEXTS_AT_ONCE = 2_000


class _Fields(NamedTuple):
    id: str
    label: str
    probability: float
    verdict: str
    scores: dict[str, float]


class Prediction(_Fields):
    """The fields of `dgm predict --format jsonl`.

    `labels` is no item of the tuple, since programs unpack that into five names.
    """

    labels: list[str] | None = None  # those that apply, from a multi-label model

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | vars(self)

    def _replace(self, **fields: Any) -> Self:
        labels = fields.pop("labels", self.labels)
        changed = super()._replace(**fields)
        if labels is not None:
            changed.labels = labels
        return changed

    __replace__ = _replace

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
        return f"Prediction({fields})"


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
    check_model(model)
    names = list(PATH_TEXT.check_each("sources", sources))
    options, workers = _options(min_probability), Workers(COUNT.check_optional("jobs", jobs))
    options = replace(options, senders=_senders(model, PATH.check_optional("store", store)))

    def predictions() -> Iterator[Prediction]:  # apart, so that the checks run at the call
        inputs = Inputs(tuple(parse_sources(names)), ReadOptions())
        for batch in predicting.predict(model, inputs, options, workers, WARNINGS_ONLY):
            yield from map(_public, batch)

    return predictions()


def predict_texts(
    model: Model, texts: Iterable[str | None], *, min_probability: float | None = None
) -> Iterator[Prediction]:
    """Classify strings, in order. Their ids count from 0, and a missing value is an empty text."""
    check_model(model)
    options = _options(min_probability)
    check_min_probability(model, options.min_probability, WARNINGS_ONLY)
    return _predictions(model, text_batches(model, "texts", texts), options)


def predict_frame(
    model: Model,
    frame: Any,
    *,
    text_column: str | int | Sequence[str | int] | None = None,
    id_column: str | int | None = None,
    decimal_mark: str | None = None,
    min_probability: float | None = None,
) -> Iterator[Prediction]:
    """Classify every row of a data frame, in order, by the columns that the model was trained on.

    Without an id column, the ids count from 0.
    """
    check_model(model)
    options = _options(min_probability)
    check_min_probability(model, options.min_probability, WARNINGS_ONLY)
    keywords = {"text_column": text_column, "id_column": id_column, "decimal_mark": decimal_mark}
    return _predictions(model, row_batches(model, Frame.of("frame", frame), keywords), options)


def text_batches(model: Model, name: str, texts: Any) -> Iterator[list[Document]]:
    if model.layout and (columns := model.layout.attributes_beside_text):
        WARNINGS_ONLY.warn(lacks_attributes(columns))
    origin = SourceFile.standard_input()
    documents = (
        Document(str(number), Form.ROW, origin, digest=0, text=text)
        for number, text in enumerate(each_text(name, texts))
    )
    return iter(lambda: list(islice(documents, _TEXTS_AT_ONCE)), [])


def row_batches(
    model: Model, frame: Frame, keywords: Mapping[str, object]
) -> Iterator[list[Document]]:
    """A document for each row. The columns are found at the call."""
    with rewording_errors():
        given = Inputs((), from_keywords(ReadOptions, frame.with_headings(keywords)))
        if given.options.text_columns and model.form.is_tabular:
            raise UsageError("the model was trained on a table. Leave out text_column.")
        # With `keep_columns`, no row is left out, not even one of totals.
        inputs = predicting.read_as_trained(given, model).read_with(keep_columns=True)
        sheet = frame.sheet(
            inputs.options, lambda note: REWORDED_WARNINGS.warn(f"{frame.name}: {note}")
        )

    def batches() -> Iterator[list[Document]]:
        with rewording_errors():
            for records in frame.records(sheet):
                documents = [record for record in records if isinstance(record, Document)]
                for document in documents:
                    document.id = document.key or document.id.removeprefix(f"{frame.name}:")
                yield documents

    return batches()


def _predictions(
    model: Model, batches: Iterable[list[Document]], options: predicting.PredictOptions
) -> Iterator[Prediction]:
    for batch in batches:
        yield from map(_public, predicting.predict_documents(model, batch, options))


def _senders(model: Model, store: Path | None) -> Senders | None:
    if store is None:
        return predicting.senders_for(model, model.origin.path.parent) if model.origin else None
    if not model.positive:
        raise UsageError("store gives sender rules, which are for a spam model. Leave it out.")
    if not store.is_dir():
        raise MissingError(f"there is no store at {store}. Name the one with the sender rules.")
    return predicting.senders_for(model, store)


def _options(min_probability: float | None) -> predicting.PredictOptions:
    return predicting.PredictOptions(
        SHARE.check_optional("min_probability", min_probability), scores=True
    )


def _public(prediction: predicting.DocumentPrediction) -> Prediction:
    public = Prediction(*prediction[:4], prediction.scores or {})
    if prediction.labels is not None:
        public.labels = list(prediction.labels)
    return public
