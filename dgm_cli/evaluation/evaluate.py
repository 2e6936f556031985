"""Measuring a model on labelled documents."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.errors import CheckError, DataError, DgmError
from dgm_cli.evaluation.summary import Evaluation
from dgm_cli.evaluation.tally import FIGURES_ONLY, Caveats, Tally, Wanted
from dgm_cli.labels import label_key, listed
from dgm_cli.model.judging import rows_at_a_time
from dgm_cli.model.model import Model
from dgm_cli.model.predict import as_trained, encode
from dgm_cli.model.shared_model import WithModel
from dgm_cli.parallel import ALONE, Workers
from dgm_cli.records import SILENT, STDIN, Document, Reporter, counted
from dgm_cli.sources.inputs import Inputs
from dgm_cli.sources.reader import Reader
from dgm_cli.store.snapshot import open_store


class _Batch(NamedTuple):
    tally: Tally
    untrained: list[str]  # the labels that its truths number after the model's
    digests: Array
    unlabelled: int


class _Classes:
    """Numbers labels as the model does, in any letter case, and then those it never learned."""

    def __init__(self, trained: Sequence[str]) -> None:
        self._numbers = {label_key(label): number for number, label in enumerate(trained)}
        self.labels = list(trained)

    def number(self, label: str) -> int:
        number = self._numbers.setdefault(label_key(label), len(self.labels))
        if number == len(self.labels):
            self.labels.append(label)
        return number


def evaluate(
    model: Model,
    inputs: Inputs,
    store: Path | None = None,
    wanted: Wanted = FIGURES_ONLY,
    workers: Workers = ALONE,
    reporter: Reporter = SILENT,
) -> Evaluation:
    """The `store`, if there is one, is only searched for the tested documents."""
    reader = Reader(as_trained(inputs, model).read_with(needs_labels=True), workers, reporter)
    stored = _training_digests(store) if store else None
    tally, classes, trained = Tally(wanted), _Classes(model.labels), len(model.labels)
    unlabelled = seen = 0
    for batch in reader.run(WithModel(model, partial(_test, wanted=wanted))):
        numbers = np.array([*range(trained), *map(classes.number, batch.untrained)])
        for outcomes in batch.tally.outcomes:
            outcomes.truths[:] = numbers[outcomes.truths]
        tally.absorb(batch.tally)
        unlabelled += batch.unlabelled
        seen += 0 if stored is None else _count_among(batch.digests, stored)

    paths = ("standard input" if s.path == STDIN else s.path for s in inputs.sources)
    subject = listed(list(dict.fromkeys(paths))) or "the list of files"
    if not tally.outcomes:
        raise _nothing_to_test(subject, unlabelled)
    skipped, untrained = unlabelled + len(reader.skipped), classes.labels[trained:]
    found = tally.evaluation(model, untrained, subject, skipped, None if stored is None else seen)

    caveats = Caveats(reporter)
    if unlabelled:
        caveats.warn(f"skipped {counted(unlabelled, 'document')} with no label.")
    if seen:
        caveats.warn(
            f"the training store {store} holds {seen:,} of the "
            f"{counted(found.documents, 'test document')}, which flatters a model trained on "
            "them. Test on other documents, or use --cv 5."
        )
    _warn_of_labels(found, caveats)
    return replace(found, caveats=caveats.said)


def require_accuracy(evaluation: Evaluation, least: float | None) -> None:
    if least is not None and evaluation.accuracy < least:
        raise CheckError(
            f"accuracy is {evaluation.accuracy:.2%} ({evaluation.confusion.correct:,} of "
            f"{evaluation.documents:,}), below --min-accuracy {100 * least:g}%. "
            "See the mistakes with --errors."
        )


def _test(model: Model, documents: list[Document], wanted: Wanted) -> _Batch:
    tested = [document for document in documents if document.label is not None]
    tally, classes, step = Tally(wanted), _Classes(model.labels), rows_at_a_time(model)
    truths = np.array([classes.number(document.label or "") for document in tested])

    def describe(start: int, row: int) -> tuple[str, str, str]:
        document = tested[start + row]
        cells = ", ".join(f"{column}={value}" for column, value in document.cells)
        return document.id, classes.labels[truths[start + row]], document.full_text or cells

    if tested:
        _, rows = encode(model, tested)
        for start in range(0, len(tested), step):
            part, own = rows.slice(start, start + step), truths[start : start + step]
            scores = model.classifier.scores(part)
            tally.add(model, scores, own, partial(describe, start))
    digests = np.array([document.digest for document in tested], np.int64)
    return _Batch(tally, classes.labels[len(model.labels) :], digests, len(documents) - len(tested))


def _training_digests(store: Path) -> Array | None:
    """Sorted. A model needs no store, so one that is missing or unusable is no fault."""
    try:
        with open_store(store) as snapshot:
            return np.unique(snapshot.roster.digests[snapshot.roster.labels >= 0])
    except (DgmError, OSError):
        return None


def _count_among(digests: Array, stored: Array) -> int:
    return int(np.sum(stored.searchsorted(digests, "right") - stored.searchsorted(digests, "left")))


def _nothing_to_test(subject: str, unlabelled: int) -> DataError:
    if not unlabelled:
        return DataError(f"{subject} has no document to test on. Name labelled ones, or --cv 5.")
    return DataError(
        f"no document in {subject} has a label to compare with. Write LABEL=PATH or give "
        "--label-column; to classify without labels, use `dgm predict`."
    )


def _warn_of_labels(found: Evaluation, caveats: Caveats) -> None:
    classes = found.confusion.classes
    if found.untrained:
        documents = counted(sum(classes[label].support for label in found.untrained), "document")
        caveats.warn(
            f"the model never learned {listed(list(map(repr, found.untrained)))}: {documents} "
            f"counted as wrong, and left out of the log loss. It knows {listed(found.labels)}."
        )
    present = [label for label in found.labels if label in classes and classes[label].support]
    if len(present) == 1:
        lacking = ", and there is no ROC" if len(found.labels) == 2 else ""
        caveats.warn(
            f"of the model's labels only {present[0]!r} was tested, so precision and F1 say "
            f"little{lacking}. Add documents of the others."
        )
