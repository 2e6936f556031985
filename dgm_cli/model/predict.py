"""Classifying documents with a model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dgm_cli.analysis.analyse import analyse
from dgm_cli.arrays.rows import Rows
from dgm_cli.errors import DataError, UsageError
from dgm_cli.features.blocks import Counter
from dgm_cli.features.table_space import NotANumberError
from dgm_cli.labels import label_key, listed, match_label
from dgm_cli.model.judging import HAM, SPAM, UNSURE, Judgement, judge, rows_at_a_time
from dgm_cli.model.model import Model
from dgm_cli.model.shared_model import WithModel
from dgm_cli.parallel import ALONE, Workers
from dgm_cli.records import SILENT, Document, Form, Original, Reporter, SourceFile
from dgm_cli.sources.inputs import Inputs
from dgm_cli.sources.reader import Reader

if TYPE_CHECKING:
    from dgm_cli.model.explain import Explanation


@dataclass(frozen=True)
class Request:
    """What to work out for each document, besides its label, probability and verdict."""

    min_probability: float | None = None
    only: frozenset[str] = frozenset()  # verdicts to keep; all if none is given
    top: int = 1
    scores: bool = False
    explain: bool = False
    text: bool = False


class Prediction(NamedTuple):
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


_PLAIN = Request()


def classify(
    model: Model,
    inputs: Inputs,
    request: Request = _PLAIN,
    workers: Workers = ALONE,
    reporter: Reporter = SILENT,
    files: Iterable[SourceFile] | None = None,
) -> Iterator[list[Prediction]]:
    """Batches of predictions in input order, for the inputs or else these files of theirs."""
    reader = Reader(as_trained(inputs, model), workers, reporter)
    return reader.run(WithModel(model, partial(classify_documents, request=request)), files)


def as_trained(inputs: Inputs, model: Model) -> Inputs:
    return inputs.read_with(
        trained_form=model.form, trained_layout=model.layout, trained_labels=model.labels
    )


def find_verdict(wanted: str, model: Model) -> str:
    """How the model spells a verdict that the user named, or the verdict for one of its labels."""
    special = (SPAM, HAM, UNSURE) if model.positive else (UNSURE,)
    if label_key(wanted) in special and (model.positive or not match_label(wanted, model.labels)):
        return label_key(wanted)
    label = match_label(wanted, model.labels)
    if label is None:
        verdicts = [name for name in special if not match_label(name, model.labels)]
        choices = ", ".join([listed(model.labels), *verdicts])
        raise UsageError(f"the model has no label {wanted!r}. Choose from: {choices}.")
    return label if not model.positive else SPAM if label == model.positive else HAM


def classify_documents(
    model: Model, documents: Sequence[Document], request: Request = _PLAIN
) -> list[Prediction]:
    counter, rows = encode(model, documents)
    step = rows_at_a_time(model)
    predictions: list[Prediction] = []
    for start in range(0, len(documents), step):
        part = rows.slice(start, start + step)
        own_scores = model.classifier.scores(part)
        judgement = judge(model, own_scores, request.min_probability)
        predictions += _predictions(model, documents[start : start + step], judgement, request)
    kept = [n for n, p in enumerate(predictions) if not request.only or p.verdict in request.only]
    if request.explain:
        from dgm_cli.model.explain import explain

        for number in kept:
            alone = Counter(counter.corpus.take(np.array([number])))
            explanation = explain(model, alone, predictions[number].label)
            predictions[number] = predictions[number]._replace(explanation=explanation)
    return [predictions[number] for number in kept]


def encode(model: Model, documents: Sequence[Document]) -> tuple[Counter, Rows]:
    forms = {form for form in Form if form.is_tabular == model.form.is_tabular}
    if stray := next((document for document in documents if document.form not in forms), None):
        kinds = ("text", "a table") if model.form.is_tabular else ("a table", "text")
        raise DataError(f"{stray.id} is {kinds[0]}, and the model was trained on {kinds[1]}.")
    counter = Counter(analyse(documents, model.analysis))
    try:
        return counter, model.space.encode(counter, np.arange(len(documents)))
    except NotANumberError as error:
        raise DataError(f"{documents[error.row].id}: {error}. Mend it or leave it blank.") from None


def _predictions(
    model: Model, documents: Sequence[Document], judgement: Judgement, request: Request
) -> list[Prediction]:
    labels, chances, count = model.labels, judgement.probabilities, len(documents)
    nothing = [None] * count
    runners_up: list[list[tuple[str, float]]] = [[]] * count
    if request.top > 1:
        ranking = judgement.scores.copy()
        ranking[np.arange(count), judgement.classes] = np.inf
        order = np.argsort(-ranking, axis=1, kind="stable")[:, 1 : request.top].tolist()
        runners_up = [
            [(labels[n], float(chances[i, n])) for n in row] for i, row in enumerate(order)
        ]
    return list(
        map(
            Prediction,
            [document.id for document in documents],
            [labels[number] for number in judgement.classes.tolist()],
            chances[np.arange(count), judgement.classes].tolist(),
            judgement.verdicts,
            [document.digest for document in documents],
            chances[:, labels.index(model.positive)].tolist() if model.positive else nothing,
            [dict(zip(labels, row, strict=True)) for row in judgement.scores.tolist()]
            if request.scores
            else nothing,
            runners_up,
            nothing,
            [document.full_text for document in documents] if request.text else nothing,
            [document.original for document in documents],
        )
    )
