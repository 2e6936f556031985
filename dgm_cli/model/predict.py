"""Predicting, from top to bottom: sources, documents, features, scores, decisions."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from dgm_cli.analysis.analyse import analyse
from dgm_cli.arrays.rows import Rows
from dgm_cli.encoder.texts import text_to_encode
from dgm_cli.errors import DataError, DgmError
from dgm_cli.features.counter import FeatureCounter
from dgm_cli.features.table import NotANumberError
from dgm_cli.mime.sender import sender_with_address
from dgm_cli.model.decisions import Decisions, check_min_probability, decide, rows_at_a_time
from dgm_cli.model.file import Origin
from dgm_cli.model.model import Model, load_model
from dgm_cli.parallel.workers import NotHereError, Workers
from dgm_cli.records import SILENT, Document, Form, Original, Reporter, SourceFile
from dgm_cli.sources.options import Inputs
from dgm_cli.sources.reader import Reader
from dgm_cli.store.senders import Ruling, Senders, read_senders

if TYPE_CHECKING:
    from dgm_cli.encoder.encoder import Encoder
    from dgm_cli.model.explain import Explanation

Result = TypeVar("Result")


@dataclass(frozen=True)
class PredictOptions:
    """What to work out for each document, besides its label, probability and verdict."""

    min_probability: float | None = None
    only: frozenset[str] = frozenset()  # verdicts to keep; all if none is given
    top: int = 1
    scores: bool = False
    explain: bool = False
    text: bool = False
    names_sender: bool = True  # for showing a mail to a person
    senders: Senders | None = None  # rules that overrule a spam model's verdict on mail
    threads: int = 1  # for an encoder


class DocumentPrediction(NamedTuple):
    id: str
    label: str  # the likeliest class
    probability: float  # of that class
    verdict: str  # what to act on
    digest: int
    spam_probability: float | None = None  # from a spam model
    scores: dict[str, float] | None = None
    runners_up: Sequence[tuple[str, float]] = ()
    explanation: "Explanation | None" = None
    text: str | None = None
    original: Original | None = None
    sender: str = ""  # of a mail, as a person would see it
    subject: str = ""
    is_mail: bool = False
    ruling: Ruling | None = None  # of the rule that covers the sender
    labels: tuple[str, ...] | None = None  # those that apply, from a multi-label model
    explanations: "dict[str, Explanation] | None" = None  # of each of those

    def has_verdict(self, wanted: Set[str]) -> bool:
        """For `--only`. Each label that applies counts as a verdict."""
        return not wanted.isdisjoint((self.verdict,) if self.labels is None else self.labels)


def predict(
    model: Model,
    inputs: Inputs,
    options: PredictOptions,
    workers: Workers,
    reporter: Reporter,
    files: Iterable[SourceFile] | None = None,
) -> Iterator[list[DocumentPrediction]]:
    """Batches of predictions in input order, for the inputs or else for these files of theirs.

    The reader cuts the sources into batches of documents, and workers predict each batch.
    """
    check_min_probability(model, options.min_probability, reporter)
    reader = Reader(read_as_trained(inputs, model), workers, reporter)
    encoder_of(model, reporter)  # fetched and checked before any output
    options = replace(options, threads=workers.cores)
    return reader.run(ModelTask(model, partial(predict_documents, options=options)), files)


def encoder_of(model: Model, reporter: Reporter = SILENT) -> "Encoder | None":
    if model.encoder is None:
        return None
    from dgm_cli.encoder.loading import reopen_encoder

    owner = f"the model {model.origin.path}" if model.origin else "the model"
    return reopen_encoder(model.encoder, owner, reporter)


def senders_for(model: Model, store: Path) -> Senders | None:
    """The store's sender rules, if it has any and the model is one that they overrule."""
    senders = read_senders(store) if model.positive else Senders()
    return senders if senders.rules or senders.contacts else None


def read_as_trained(inputs: Inputs, model: Model) -> Inputs:
    """So that a sheet is read by the columns that the training sheet had."""
    return inputs.read_with(
        trained_form=model.form, trained_layout=model.layout, trained_labels=model.labels
    )


def predict_documents(
    model: Model, documents: Sequence[Document], options: PredictOptions
) -> list[DocumentPrediction]:
    counter, rows = features_of(model, documents, options.threads)

    predictions: list[DocumentPrediction] = []
    step = rows_at_a_time(model)
    for start in range(0, len(documents), step):
        raw_scores = model.classifier.scores(rows.slice(start, start + step))
        decisions = decide(model, raw_scores, options.min_probability)
        predictions += _predictions(model, documents[start : start + step], decisions, options)
    if options.senders and model.positive:
        predictions = list(map(partial(_under_rules, options.senders), documents, predictions))

    kept = [n for n, p in enumerate(predictions) if not options.only or p.has_verdict(options.only)]
    if options.explain:
        for number in kept:
            alone = FeatureCounter(counter.corpus.take(np.array([number])))
            predictions[number] = _explained(predictions[number], model, alone)
    return [predictions[number] for number in kept]


def _explained(
    prediction: DocumentPrediction, model: Model, counter: FeatureCounter
) -> DocumentPrediction:
    from dgm_cli.model.explain import explain

    if prediction.labels is None:
        return prediction._replace(explanation=explain(model, counter, prediction.label))
    by_label = {label: explain(model, counter, label) for label in prediction.labels}
    likeliest = by_label.get(prediction.label) or explain(model, counter, prediction.label)
    return prediction._replace(explanation=likeliest, explanations=by_label)


def _under_rules(
    senders: Senders, document: Document, prediction: DocumentPrediction
) -> DocumentPrediction:
    """A rule decides only the verdict. The label and its probability stay the model's."""
    ruling = senders.ruling(document.headers) if document.headers else None
    if ruling is None:
        return prediction
    return prediction._replace(verdict=ruling.verdict or prediction.verdict, ruling=ruling)


def features_of(
    model: Model, documents: Sequence[Document], threads: int = 1
) -> tuple[FeatureCounter, Rows]:
    """The documents' terms, and their rows in the features that training fitted."""
    forms = {form for form in Form if form.is_tabular == model.form.is_tabular}
    if stray := next((document for document in documents if document.form not in forms), None):
        raise DataError(
            f"{stray.id} is {stray.form.noun}, and the model was trained on {model.form.noun}."
        )
    corpus = analyse(documents, model.analysis)
    if encoder := encoder_of(model):
        texts = [text_to_encode(document, model.analysis) for document in documents]
        corpus = replace(corpus, vectors=encoder.encode(texts, threads, repeatable=True))
    counter = FeatureCounter(corpus)
    return counter, rows_of(model, counter, lambda row: documents[row].id)


def rows_of(model: Model, counter: FeatureCounter, id_of: Callable[[int], str]) -> Rows:
    """A row for each of the counter's documents. `id_of` names one that has a bad cell."""
    try:
        return model.space.transform(counter, np.arange(len(counter.corpus)))
    except NotANumberError as error:
        raise DataError(f"{id_of(error.row)}: {error}. Mend it or leave it blank.") from None


def _predictions(
    model: Model, documents: Sequence[Document], decisions: Decisions, options: PredictOptions
) -> list[DocumentPrediction]:
    """Built a field at a time, so that each array is converted in one call."""
    labels, probabilities, count = model.labels, decisions.probabilities, len(documents)
    nothing: list[Any] = [None] * count
    scores = nothing
    if options.scores:
        scores = [dict(zip(labels, row, strict=True)) for row in decisions.scores.tolist()]
    return list(
        map(
            DocumentPrediction,
            [document.id for document in documents],
            [labels[number] for number in decisions.classes.tolist()],
            probabilities[np.arange(count), decisions.classes].tolist(),
            decisions.verdicts,
            [document.digest for document in documents],
            probabilities[:, labels.index(model.positive)].tolist() if model.positive else nothing,
            scores,
            _runners_up(labels, decisions, options.top) if options.top > 1 else [()] * count,
            nothing,
            [document.full_text for document in documents] if options.text else nothing,
            [document.original for document in documents],
            [
                sender_with_address(each) if options.names_sender and each.headers else ""
                for each in documents
            ],
            [document.subject for document in documents],
            [document.form is Form.MAIL for document in documents],
            nothing,
            decisions.label_sets or nothing,
        )
    )


def _runners_up(
    labels: Sequence[str], decisions: Decisions, top: int
) -> list[list[tuple[str, float]]]:
    ranking = decisions.ranking.copy()
    ranking[np.arange(len(ranking)), decisions.classes] = np.inf  # the winner, even in a tie
    order = np.argsort(-ranking, axis=1, kind="stable")[:, 1:top].tolist()
    return [
        [(labels[number], float(probabilities[number])) for number in numbers]
        for numbers, probabilities in zip(order, decisions.probabilities, strict=True)
    ]


class ModelTask(Generic[Result]):
    """A task for `Reader.run`. Workers are sent the model's path, and each maps the file itself.

    If the file has been replaced since, they refuse the task, so a whole run uses one model.
    """

    def __init__(
        self, model: Model | Origin, task: Callable[[Model, list[Document]], Result]
    ) -> None:
        self._model, self._task = model, task

    def __reduce__(self) -> tuple[Any, ...]:
        origin = self._model.origin if isinstance(self._model, Model) else None
        return ModelTask, (origin or self._model, self._task)

    def __call__(self, documents: list[Document]) -> Result:
        model = self._model if isinstance(self._model, Model) else _reopen(self._model)
        return self._task(model, documents)


@lru_cache(maxsize=1)
def _reopen(origin: Origin) -> Model:
    try:
        model = load_model(origin.path)
    except (DgmError, OSError):
        raise NotHereError(origin.path) from None
    if model.origin != origin:
        raise NotHereError(origin.path)
    return model
