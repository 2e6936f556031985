"""`evaluate`: measuring a model on labelled documents, or its recipe by cross-validation."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.errors import CheckError, DataError, DgmError, UsageError
from dgm_cli.evaluation.collector import Collector, Described, Extras, WarningLog
from dgm_cli.evaluation.label_sets import collector_for
from dgm_cli.evaluation.results import ClassResults, Results, Tested
from dgm_cli.labels import listed
from dgm_cli.mime.sender import sender_with_address
from dgm_cli.model.decisions import check_min_probability, rows_at_a_time
from dgm_cli.model.model import Model, load_model
from dgm_cli.model.predict import ModelTask, encoder_of, features_of, read_as_trained
from dgm_cli.parallel.workers import ALONE, Workers
from dgm_cli.records import SILENT, STDIN, Document, Form, Reporter, counted
from dgm_cli.sources.options import Inputs
from dgm_cli.sources.reader import Reader
from dgm_cli.store.identity import in_sorted
from dgm_cli.store.snapshot import open_store


def evaluate(
    model_path: Path,
    store: Path,
    tested_on: Inputs | int,
    *,
    mistakes: int | None = 0,
    min_probability: float | None = None,
    report: Path | None = None,
    seed: int = 0,
    workers: Workers = ALONE,
    reporter: Reporter = SILENT,
) -> Results:
    """Test on labelled documents, or on this number of folds of the store.

    It keeps the `mistakes` most confident mistakes, or all if that is None.
    """
    if report:
        from dgm_cli.evaluation.report import check_can_write_report, write_report

        check_can_write_report(report)
    # Cross-validation takes only the recipe, so the model's stemmer does not matter.
    model = load_model(model_path, SILENT if isinstance(tested_on, int) else reporter)
    extras = Extras(mistakes, bool(report), min_probability)
    check_min_probability(model, min_probability, reporter)
    if isinstance(tested_on, int):
        from dgm_cli.evaluation.refit import cross_validate

        evaluation = cross_validate(model, store, tested_on, seed, extras, workers, reporter)
    else:
        evaluation = _test_on_documents(model, tested_on, store, extras, workers, reporter)
    if note := evaluation.cross_validation_note:
        reporter.note(note)
    if report:
        write_report(evaluation, model, report)
        reporter.note(f"Wrote {report}.")
    return evaluation


def require_accuracy(evaluation: Results, minimum: float | None) -> None:
    if minimum is not None and evaluation.accuracy < minimum:
        raise CheckError(
            f"accuracy is {evaluation.accuracy:.2%} ({evaluation.correct:,} of "
            f"{evaluation.documents:,}), below --min-accuracy {100 * minimum:g}%. "
            "See the mistakes with --errors."
        )


class _TestedBatch(NamedTuple):
    collector: Collector
    digests: Array
    unlabelled: int


def _test_on_documents(
    model: Model, inputs: Inputs, store: Path, extras: Extras, workers: Workers, reporter: Reporter
) -> Results:
    """The store is only searched for the test documents, to warn if they were trained on."""
    reader = Reader(_with_labels_as_trained(inputs, model), workers, reporter)
    stores = [store, Path(model.base.path)] if model.base else [store]
    stored = _training_digests(stores)
    collector, unlabelled, in_training = collector_for(model, extras), 0, 0
    encoder_of(model, reporter)  # fetched and checked before any work
    test_batch = partial(_test_batch, extras=extras, threads=workers.cores)
    for batch in reader.run(ModelTask(model, test_batch)):
        collector.merge(batch.collector)
        unlabelled += batch.unlabelled
        in_training += 0 if stored is None else int(in_sorted(batch.digests, stored).sum())

    paths = ("standard input" if s.path == STDIN else s.path for s in inputs.sources)
    subject = listed(list(dict.fromkeys(paths))) or "the list of files"
    if not collector.documents:
        raise _nothing_to_test(subject, unlabelled)
    skipped, overlap = unlabelled + len(reader.skipped), None if stored is None else in_training
    evaluation = collector.results(model, Tested(subject, skipped, overlap))

    warnings = WarningLog(reporter)
    if unlabelled:
        warnings.warn(f"skipped {counted(unlabelled, 'document')} with no label.")
    if in_training:
        holder = f"{store} or its base" if model.base else store
        warnings.warn(
            f"the training store {holder} holds {in_training:,} of the "
            f"{counted(evaluation.documents, 'test document')}, which flatters a model trained on "
            "them. Test on other documents, or use --cv 5."
        )
    _warn_of_labels(evaluation, warnings)
    return replace(evaluation, caveats=warnings.messages)


def _test_batch(
    model: Model, documents: list[Document], extras: Extras, threads: int
) -> _TestedBatch:
    tested = [document for document in documents if document.label is not None]
    collector = collector_for(model, extras)

    def describe(start: int, row: int) -> Described:
        document = tested[start + row]
        is_mail = document.form is Form.MAIL
        heading = (sender_with_address(document), document.subject) if is_mail else None
        return Described(document.id, document.full_text or document.cells_text, heading)

    if tested:
        _, rows = features_of(model, tested, threads)
        step = rows_at_a_time(model)
        for start in range(0, len(tested), step):
            truths = collector.truths_of(
                [each.label or "" for each in tested[start : start + step]]
            )
            scores = model.classifier.scores(rows.slice(start, start + step))
            collector.add(model, scores, truths, partial(describe, start))
    digests = np.array([document.digest for document in tested], np.int64)
    return _TestedBatch(collector, digests, len(documents) - len(tested))


def _with_labels_as_trained(inputs: Inputs, model: Model) -> Inputs:
    separator = inputs.options.label_separator
    if model.multi_label:
        separator = separator or model.multi_label.separator
        inputs = inputs.read_with(multi_label=True, label_separator=separator)
    elif separator:
        raise UsageError(
            "--label-separator is for a multi-label model, and this one gives one label a "
            "document. Leave it out, or tokenize with it and train again."
        )
    return read_as_trained(inputs, model).read_with(needs_labels=True)


def _training_digests(stores: Sequence[Path]) -> Array | None:
    """Sorted. None if no store can be used, which is no error: a model needs none."""
    found = []
    for store in stores:
        with suppress(DgmError, OSError), open_store(store) as snapshot:
            found.append(snapshot.documents.digests[snapshot.documents.labels >= 0])
    return np.unique(np.concatenate(found)) if found else None


def _nothing_to_test(subject: str, unlabelled: int) -> DataError:
    if not unlabelled:
        return DataError(f"{subject} has no document to test on. Name labelled ones, or --cv 5.")
    return DataError(
        f"no document in {subject} has a label to compare with. Write LABEL=PATH or give "
        "--label-column; to classify without labels, use `dgm predict`."
    )


def _warn_of_labels(evaluation: Results, warnings: WarningLog) -> None:
    classes = evaluation.classes
    if evaluation.untrained:
        missed = sum(classes[label].support for label in evaluation.untrained)
        documents = counted(missed, "document" if isinstance(evaluation, ClassResults) else "label")
        warnings.warn(
            f"the model never learned {listed(list(map(repr, evaluation.untrained)))}: {documents} "
            f"counted as wrong, and left out of the log loss. It knows {listed(evaluation.labels)}."
        )
    present = [label for label in evaluation.labels if label in classes and classes[label].support]
    if len(present) == 1 and isinstance(evaluation, ClassResults):
        lacking = ", and there is no ROC" if len(evaluation.labels) == 2 else ""
        warnings.warn(
            f"of the model's labels only {present[0]!r} was tested, so precision and F1 say "
            f"little{lacking}. Add documents of the others."
        )
