"""Training on documents in memory: the model that `tokenize` and a trainer give, with no store."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from dgm_cli.analysis.options import AnalysisOptions
from dgm_cli.analysis.word_lists import read_word_list
from dgm_cli.api.frames import Frame
from dgm_cli.api.targets import Labels, Targets, spelling
from dgm_cli.api.values import cell_of
from dgm_cli.api.wording import REWORDED_WARNINGS, rewording_errors
from dgm_cli.errors import CheckError, UsageError
from dgm_cli.ingestion.embedding import Embedding
from dgm_cli.ingestion.in_memory import snapshot_of
from dgm_cli.ingestion.tokenize import warn_of_unused_analysis
from dgm_cli.labels import label_set
from dgm_cli.methods.registry import METHODS, method_class
from dgm_cli.model.model import Model
from dgm_cli.options import FLAG, PATH_TEXT, ArgumentError, bad_argument, from_keywords, options_of
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import SILENT, Document, Unreadable, counted
from dgm_cli.sources.batches import summed_up
from dgm_cli.sources.column_sample import NEARLY_ALL
from dgm_cli.sources.label_cells import with_labels_read
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.rows import Sheet
from dgm_cli.store.snapshot import Snapshot
from dgm_cli.training.guard import own_faults
from dgm_cli.training.request import TrainingRequest, trainer_options
from dgm_cli.training.train import fit_model

TRAINERS = {command.removeprefix("train-"): command for command in METHODS}
_READING = ("text_column", "attribute_column", "label_column", "id_column", "table", "decimal_mark")
_LABELLING = ("multi_label", "label_separator")
_FEWEST_TO_JUDGE = 20  # labelled documents


def train(data: Any, labels: Any = None, *, method: str = "svm", **options: object) -> Model:
    """Train on texts and their labels, or on the rows of a data frame. Nothing is written.

    `method` is "svm", "nb" or "nn". The options are that trainer's, and those of `tokenize`.
    """
    with rewording_errors():
        job = TrainingJob.of(method, options)
        frame = Frame.of_texts_or_table("data", data)
        return job.run(frame, None if labels is None else Targets.of("labels", labels))


def keywords_of(method: str) -> list[str]:
    """The options that `train` takes with this method."""
    trainer = [name for name in trainer_options(method_class(TRAINERS[method])) if name != "base"]
    return [*trainer, *_READING, *_LABELLING, *options_of(AnalysisOptions), "embed"]


@dataclass(frozen=True)
class TrainingJob:
    request: TrainingRequest
    analysis: AnalysisOptions
    keywords: Mapping[str, object]  # those for reading are checked against the frame

    @staticmethod
    def of(method: object, keywords: Mapping[str, object]) -> "TrainingJob":
        if not isinstance(method, str) or method not in TRAINERS:
            raise bad_argument("method", method, f"one of: {', '.join(TRAINERS)}")
        _refuse_unknown(method, keywords)
        trainer = method_class(TRAINERS[method])
        own = {name: keywords.get(name) for name in trainer_options(trainer)}
        request = TrainingRequest.of(trainer, own)
        request.run.warn_if_unused(REWORDED_WARNINGS)
        return TrainingJob(request, from_keywords(AnalysisOptions, keywords), keywords)

    def run(self, frame: Frame, targets: Targets | None, *, verbatim: bool = False) -> Model:
        """Without `targets`, a column has the labels. `verbatim` takes no string for a list."""
        run, reporter = self.request.run, REWORDED_WARNINGS
        workers = Workers(run.jobs, run.cluster).connected()
        frame, sheet = self._labelled_sheet(frame, targets)
        analysis = self.analysis.settle(None, read_word_list)
        batches = _documents(frame, sheet, verbatim)
        named = PATH_TEXT.check_optional("embed", self.keywords.get("embed"))
        embedding = Embedding.settle(named, None, Path(), workers.cores, reporter)
        snapshot = snapshot_of(batches, analysis, sheet.options, sheet.layout, embedding)
        forms = {snapshot.documents.commonest_form()}
        warn_of_unused_analysis(self.analysis, analysis, forms, reporter)
        _doubt_labels(snapshot)
        model, _ = fit_model(snapshot, self.request, workers, reporter)
        for fault in own_faults(model):
            if run.guard:
                raise CheckError(f"guard refused the model: {fault}")
            reporter.warn(fault)
        return model

    def _labelled_sheet(self, frame: Frame, targets: Targets | None) -> tuple[Frame, Sheet]:
        """The frame with its labels as a sheet's cells, and how to read it."""
        options = from_keywords(ReadOptions, frame.with_headings(self.keywords))
        asked = FLAG.check_optional("multi_label", self.keywords.get("multi_label"))
        if asked is False and options.label_separator:
            raise UsageError("label_separator contradicts multi_label=False. Leave one out.")
        options = replace(options, needs_labels=True)
        if targets is not None:
            if options.label_column:
                raise UsageError("label_column contradicts the labels given. Leave one out.")
            frame, heading = frame.with_labels(targets.rows)
            options = replace(options, label_column=heading)
        sheet = frame.sheet(options, SILENT.note)
        if sheet.layout.label_column is None:
            raise UsageError(
                f"{frame.name} has no label column. Give the labels as the second argument, "
                "or name their column with label_column."
            )
        position, columns = sheet.names.index(sheet.layout.label_column), list(frame.columns)
        if targets is None:
            name = f"{frame.name}[{frame.keys[position]!r}]"
            targets = Targets.of(name, columns[position])
        columns[position] = _label_cells(targets, asked)
        is_implied = asked is None and (options.label_separator or targets.form.is_multi_label)
        options = replace(options, multi_label=True if is_implied else asked)
        return replace(frame, columns=columns), replace(sheet, options=options)


def _refuse_unknown(method: str, keywords: Mapping[str, object]) -> None:
    known = keywords_of(method)
    for name, value in keywords.items():
        if name in known:
            continue
        others = [repr(other) for other in TRAINERS if name in keywords_of(other)]
        if not others and name != "base":
            raise TypeError(f"unknown option {name!r}. Choose from: {', '.join(sorted(known))}.")
        if value is not None and others:
            raise ArgumentError(f"{name} is for method={' or '.join(others)}. Leave it out.")
        if value is not None:
            raise ArgumentError(
                f"base joins one store to another. Call tokenize, and then train_{method}."
            )


def _label_cells(targets: Targets, multi_label: bool | None) -> list[str]:
    if not targets.form.is_multi_label:
        return [cell_of(row[0]) if row else "" for row in targets.rows]
    if multi_label is False:
        for place, row in enumerate(targets.rows):
            if row is not None and len(row) != 1:
                raise ArgumentError(
                    f"document {place} has {counted(len(row), 'label')}. "
                    "Give each document one, or leave out multi_label=False."
                )
    spelled = lru_cache(maxsize=None, typed=True)(spelling)

    def cell(row: Labels) -> str:
        return "" if row is None else label_set(filter(None, map(spelled, row)))

    return list(map(cell, targets.rows))


def _documents(frame: Frame, sheet: Sheet, verbatim: bool) -> Iterator[list[Document]]:
    skipped: list[Unreadable] = []
    for records in frame.records(sheet):
        with frame.naming_faults():
            read = records if verbatim else with_labels_read(records, sheet.options)
        skipped += (record for record in read if isinstance(record, Unreadable))
        yield [record for record in read if isinstance(record, Document)]
    for warning in summed_up(skipped):
        REWORDED_WARNINGS.warn(warning)


def _doubt_labels(snapshot: Snapshot) -> None:
    labelled = int((snapshot.documents.labels >= 0).sum())
    if snapshot.manifest.multi_label or labelled < _FEWEST_TO_JUDGE:
        return
    if (distinct := len(snapshot.manifest.labels)) > NEARLY_ALL * labelled:
        REWORDED_WARNINGS.warn(
            f"{labelled:,} documents have {distinct:,} distinct labels. "
            "Check that those are the labels, and not the texts or ids."
        )
