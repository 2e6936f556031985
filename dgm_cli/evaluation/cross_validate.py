"""Measuring a model's recipe by cross-validation on the store.

Nothing that the model learned is used, not even its calibration or its spam thresholds, since they
came from these very documents. Each fold gets its own, from the other folds' held-out scores.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.arrays.types import Array
from dgm_cli.arrays.vocabulary import TermKind
from dgm_cli.errors import CheckError, DataError, UsageError
from dgm_cli.evaluation.outcomes import Mistake
from dgm_cli.evaluation.summary import Evaluation
from dgm_cli.evaluation.tally import FIGURES_ONLY, Caveats, Tally, Wanted, snippet
from dgm_cli.labels import listed, match_label
from dgm_cli.model.judging import positive_class, rows_at_a_time
from dgm_cli.model.model import Model
from dgm_cli.model.recipe import BayesMethod
from dgm_cli.parallel import ALONE, Workers
from dgm_cli.records import SILENT, Reporter, counted
from dgm_cli.store.snapshot import open_store
from dgm_cli.training.choosing import Trial
from dgm_cli.training.examples import TrainingSet
from dgm_cli.training.faults import naming_rows
from dgm_cli.training.folds import NEVER_HELD_OUT
from dgm_cli.training.validation import HeldOut, Validation
from dgm_cli.training.verdicts import with_min_probability, with_spam_thresholds
from dgm_cli.training.wrong_labels import set_aside_wrong_labels

_MOST_CALIBRATING = 5_000  # documents; training calibrates on about as many


def cross_validate(
    model: Model,
    store: Path,
    folds: int,
    seed: int = 0,
    wanted: Wanted = FIGURES_ONLY,
    workers: Workers = ALONE,
    reporter: Reporter = SILENT,
) -> Evaluation:
    caveats = Caveats(reporter)
    with open_store(store) as snapshot:
        warn_of_versions(snapshot.analysis, f"the store {store}", reporter)
        training = TrainingSet.of(snapshot, seed, reporter)
        model = _for_this_store(model, training, caveats)
        _check_class_sizes(training, folds)
        positive = positive_class(model.labels, model.positive)
        validation = Validation.of(training.examples, positive, seed, workers, folds)
        if not validation.used:
            raise DataError(
                f"no label in the store {store} has two documents that differ, so none can be "
                "held out. Tokenize more documents."
            )
        with naming_rows(training):
            held_out = _hold_out(validation, model, reporter)
            if model.positive and not model.recipe.trust_labels:
                held_out = _without_wrong_labels(held_out, validation, model, reporter)

        tally = Tally(wanted)
        for judge, rows in _judges(model, held_out, validation.folds[held_out.positions], seed):
            part = held_out.take(rows)
            tally.add(judge, part.scores, part.labels, partial(_placed, model, part))
        tally.mistakes = _named(tally.mistakes, training)
        twins = _count_twins(snapshot.roster.digests[training.labelled], validation.folds)
        skipped = len(snapshot) - len(held_out)

    subject = f"{folds:,}-fold cross-validation on {store}"
    found = tally.evaluation(model, (), subject, skipped, twins)
    if len(held_out) < len(training.classes):
        lone = [training.labels[n] for n in np.setdiff1d(training.classes, held_out.labels)]
        caveats.warn(
            f"{counted(len(lone), 'label')} with only one document could not be held out "
            f"({listed(lone)}); copies count as one. Counted as wrong, they would make the "
            f"accuracy {found.confusion.correct / len(training.classes):.2%}."
        )
    if twins:
        caveats.warn(
            f"{twins:,} of the {found.documents:,} documents had an exact copy among those trained "
            "on, which flatters the figures unless new documents repeat as often."
        )
    return replace(found, folds=folds, caveats=caveats.said)


def _for_this_store(model: Model, training: TrainingSet, caveats: Caveats) -> Model:
    """The store may have changed since training, or be another one."""
    store, labels, method = training.snapshot.path, training.labels, model.recipe.method
    if training.form.is_tabular != model.form.is_tabular:
        kinds = ("text", "a table") if model.form.is_tabular else ("a table", "text")
        raise DataError(
            f"the store {store} holds {kinds[0]}, and the model was trained on {kinds[1]}. "
            "Name its own store with --store."
        )
    if isinstance(method, BayesMethod) and method.kind.is_two_sided and len(labels) != 2:
        raise DataError(
            f"the model's --kind {method.kind} needs two labels, and the store {store} now has "
            f"{len(labels):,}. Train again, then evaluate."
        )
    spam = match_label(model.positive, labels) if model.positive and len(labels) == 2 else None
    if labels != model.labels:
        loss = ", and no longer as a spam model" if model.positive and not spam else ""
        caveats.warn(
            f"the store's labels ({listed(labels)}) are not the model's "
            f"({listed(model.labels)}). Its recipe is measured on the store's{loss}."
        )
    if training.snapshot.analysis != model.analysis:
        caveats.warn("the store's analysis options are not the model's. The store's are used.")
    recipe = replace(model.recipe, positive=spam)
    return replace(model, labels=labels, recipe=recipe, verdicts=None)


def _check_class_sizes(training: TrainingSet, folds: int) -> None:
    sizes, store = np.bincount(training.classes), training.snapshot.path
    foldable = int(sizes[sizes > 1].sum())
    if not foldable:
        raise DataError(
            f"no label in the store {store} has two documents, so none can be held out. "
            "Tokenize more documents."
        )
    if folds > foldable:
        raise UsageError(
            f"--cv {folds} needs a document for each fold, and the store {store} has "
            f"{foldable:,} to hold out. Give --cv {min(foldable, 5)}, or at most {foldable}."
        )
    if small := _labels_of_size(training, 2, folds - 1):
        training.reporter.note(
            f"With fewer than {folds:,} documents, some labels are tested in only some folds: "
            f"{listed(small)}."
        )


def _labels_of_size(training: TrainingSet, least: int, most: int) -> list[str]:
    sizes = zip(training.labels, np.bincount(training.classes), strict=True)
    return [label for label, size in sizes if least <= size <= most]


def _hold_out(validation: Validation, model: Model, reporter: Reporter) -> HeldOut:
    with reporter.progress("Validating", 1) as advance:
        if not validation.examples.is_streamed:
            return validation.run([model.recipe], advance)[0]
        # A store too large for memory is read where it is, for one fold at a time.
        here, count = Workers(validation.workers.jobs), len(validation.used)
        runs = (replace(validation, used=(fold,), workers=here) for fold in validation.used)
        parts = [run.run([model.recipe], lambda done: advance(done / count))[0] for run in runs]
    return HeldOut.join(parts)


def _without_wrong_labels(
    held_out: HeldOut, validation: Validation, model: Model, reporter: Reporter
) -> HeldOut:
    """As in training, no fold learns from mail that looks mislabelled. It is still tested."""

    def try_on(folds: Validation) -> Trial:
        return Trial.of(model.recipe, _hold_out(folds, model, reporter))

    trial, _ = set_aside_wrong_labels(Trial.of(model.recipe, held_out), validation, try_on)
    return trial.held_out


def _judges(
    model: Model, held_out: HeldOut, folds: Array, seed: int
) -> Iterator[tuple[Model, Array]]:
    """Rows of `held_out`, with a model whose calibration and thresholds never saw their scores."""
    recipe, step = model.recipe, rows_at_a_time(model)
    shuffled = np.random.default_rng(seed).permutation(len(folds))
    for fold in np.unique(folds):
        others = shuffled[folds[shuffled] != fold]
        if recipe.calibrate:
            sample = held_out.take(others[: min(_MOST_CALIBRATING, step)])
            model = replace(model, calibration=Trial.of(recipe, sample).calibration)
        if model.positive or recipe.min_precision:
            model = _with_thresholds(model, held_out.take(others))
        rows = np.flatnonzero(folds == fold)
        yield from ((model, rows[start : start + step]) for start in range(0, len(rows), step))


def _with_thresholds(model: Model, held_out: HeldOut) -> Model:
    model = with_spam_thresholds(model, held_out)
    try:
        return with_min_probability(model, held_out.kept())
    except CheckError:  # training would refuse, so this fold gets no answers
        return replace(model, min_probability=math.inf)


def _placed(model: Model, part: HeldOut, row: int) -> tuple[str, str, str]:
    """A position stands for the id until we know which mistakes are worth reading the store for."""
    return str(part.positions[row]), model.labels[part.labels[row]], ""


def _named(mistakes: list[Mistake], training: TrainingSet) -> list[Mistake]:
    """The store keeps no text, so a document's terms stand for it."""
    if not mistakes:
        return []
    positions = np.sort([int(mistake.id) for mistake in mistakes])
    corpus = training.corpus(positions)
    if not training.form.is_tabular:
        corpus = corpus.keep_kinds(TermKind.WORD)
    texts = (snippet(" ".join(tokens)) for tokens in corpus.tokens())
    names = training.names(positions)
    found = {str(at): pair for at, *pair in zip(positions, names, texts, strict=True)}
    return [m._replace(id=found[m.id][0], text=found[m.id][1]) for m in mistakes]


def _count_twins(digests: Array, folds: Array) -> int:
    """How many held-out documents have the same content as one in another fold."""
    _, first, groups = np.unique(digests, return_index=True, return_inverse=True)
    is_split = np.bincount(groups, folds != folds[first][groups]) > 0
    return int(np.count_nonzero(is_split[groups] & (folds != NEVER_HELD_OUT)))
