"""`evaluate --cv`: measuring a model's recipe by refitting it on folds of the store.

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
from dgm_cli.evaluation.collector import Described, Extras, WarningLog, snippet
from dgm_cli.evaluation.label_sets import collector_for
from dgm_cli.evaluation.results import Mistake, Results, Tested
from dgm_cli.features.training_set import TrainingSet
from dgm_cli.labels import listed, match_label
from dgm_cli.model.decisions import positive_class, rows_at_a_time
from dgm_cli.model.model import Model
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import Form, Reporter, counted
from dgm_cli.store.base import open_with_base
from dgm_cli.training.cross_validation import NEVER_HELD_OUT, CrossValidation
from dgm_cli.training.held_out import HeldOut
from dgm_cli.training.insight import heading_of
from dgm_cli.training.own_choices import with_own_choices
from dgm_cli.training.search import LabelTrial, Trial
from dgm_cli.training.teacher import Teacher
from dgm_cli.training.thresholds import with_min_probability, with_spam_thresholds
from dgm_cli.training.train import with_label_calibration
from dgm_cli.training.wrong_labels import set_aside_wrong_labels, spared_beside_base

_MOST_CALIBRATING = 5_000  # documents; training calibrates on about as many
_MOST_CALIBRATING_SCORES = 2_000_000
_MOST_KEPT_SCORES = 30_000_000  # 240 MB; with more, each fold is fitted a second time


def cross_validate(
    model: Model,
    store: Path,
    folds: int,
    seed: int,
    extras: Extras,
    workers: Workers,
    reporter: Reporter,
) -> Results:
    warnings = WarningLog(reporter)
    base = Path(model.base.path) if model.base else None
    if base:
        reporter.note(f"The folds take in the model's base, {base}.")
    with open_with_base(store, base) as snapshot:
        warn_of_versions(snapshot.analysis, f"the store {store}", reporter)
        training = TrainingSet.of(snapshot, seed, reporter)
        if model.recipe.unlabelled_trust:
            training = training.with_unlabelled()
        model = _for_this_store(model, training, warnings)
        training = with_own_choices(training, model.recipe)
        _check_class_sizes(training, folds)
        positive = positive_class(model.labels, model.positive)
        validation = CrossValidation.of(training.dataset, positive, seed, workers, folds)
        may_sample = len(training) * len(training.labels) > _MOST_KEPT_SCORES
        validation = replace(validation, may_sample=may_sample)
        if not validation.held_out_folds:
            raise DataError(
                f"no label in the store {store} has two documents that differ, so none can be "
                "held out. Tokenize more documents."
            )
        with training.naming_bad_cells():
            if model.recipe.unlabelled_trust:
                validation = replace(validation, teacher=Teacher.of(training, model.recipe))
            held_out = _hold_out(validation, model, reporter)
            if model.positive and not model.recipe.trust_labels:
                held_out = _without_wrong_labels(held_out, validation, model, training)

        collector = collector_for(model, extras)
        for fold, fold_model in _fold_models(model, held_out, validation, seed):
            for part in _batches(fold, model, held_out, validation):
                collector.add(fold_model, part.scores, part.labels, partial(_by_position, part))
        collector.mistakes = _with_names(collector.mistakes, training)
        split_copies = _count_split_copies(
            snapshot.documents.digests[training.labelled], validation.folds
        )
        skipped = len(snapshot) - len(held_out)

    subject = f"{folds:,}-fold cross-validation on {store}" + (f" and {base}" if base else "")
    found = collector.results(model, Tested(subject, skipped, split_copies, folds))
    if model.is_multi_label:  # each fold had a threshold of its own
        found = replace(found, min_probability=extras.min_probability)
    if len(held_out) < len(training.classes):
        lone = [training.labels[n] for n in np.setdiff1d(training.classes, held_out.labels)]
        warnings.warn(
            f"{counted(len(lone), 'label')} with only one document could not be held out "
            f"({listed(lone)}); copies count as one. Counted as wrong, they would make the "
            f"accuracy {found.correct / len(training.classes):.2%}."
        )
    if split_copies:
        warnings.warn(
            f"{split_copies:,} of the {found.documents:,} documents had an exact copy among "
            "those trained on, which flatters the figures unless new documents repeat as often."
        )
    return replace(found, caveats=warnings.messages)


def _for_this_store(model: Model, training: TrainingSet, warnings: WarningLog) -> Model:
    """The store may have changed since training, or be another one."""
    store, labels, method = training.snapshot.path, training.labels, model.recipe.method
    if training.form.is_tabular != model.form.is_tabular:
        raise DataError(
            f"the store {store} holds {training.form.noun}, and the model was trained on "
            f"{model.form.noun}. Name its own store with --store."
        )
    if training.is_multi_label != model.is_multi_label:
        has, had = (
            ("several labels", "one") if training.is_multi_label else ("one label", "several")
        )
        raise DataError(
            f"the store {store} has {has} a document, and the model was trained on {had}. "
            "Name its own store with --store, or train again."
        )
    if method.two_label_option and len(labels) != 2:
        raise DataError(
            f"the model's {method.two_label_option} needs two labels, and the store {store} "
            f"now has {len(labels):,}. Train again, then evaluate."
        )
    if model.encoder and not training.has_vectors:
        raise DataError(
            f"the model uses the encoder {model.encoder}, and the store {store} has no vectors. "
            "Name its own store with --store, or train again."
        )
    if model.recipe.unlabelled_trust and not training.unlabelled.any():
        warnings.warn(f"the store {store} has no unlabelled documents now, so the folds have none.")
        model = replace(model, recipe=replace(model.recipe, unlabelled_trust=0.0))
    spam = match_label(model.positive, labels) if model.positive and len(labels) == 2 else None
    if labels != model.labels:
        loss = ", and no longer as a spam model" if model.positive and not spam else ""
        warnings.warn(
            f"the store's labels ({listed(labels)}) are not the model's "
            f"({listed(model.labels)}). Its recipe is measured on the store's{loss}."
        )
    if training.snapshot.analysis != model.analysis:
        warnings.warn("the store's analysis options are not the model's. The store's are used.")
    recipe = replace(
        model.recipe, positive=spam, trust_labels=model.recipe.trust_labels or not spam
    )
    return replace(model, labels=labels, recipe=recipe, verdicts=None)


def _check_class_sizes(training: TrainingSet, folds: int) -> None:
    sizes, store = np.bincount(training.classes), training.snapshot.path
    foldable = len(training) if training.is_multi_label else int(sizes[sizes > 1].sum())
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
    if training.is_multi_label:
        return
    if small := [training.labels[n] for n in np.flatnonzero((sizes > 1) & (sizes < folds))]:
        training.reporter.note(
            f"With fewer than {folds:,} documents, some labels are tested in only some folds: "
            f"{listed(small)}."
        )


def _hold_out(validation: CrossValidation, model: Model, reporter: Reporter) -> HeldOut:
    with reporter.progress("Validating", 1) as advance:
        if not validation.dataset.is_streamed:
            return validation.run([model.recipe], advance)[0]
        # A store too large for memory is read where it is, for one fold at a time.
        if validation.workers.cluster:
            reporter.warn("--cluster has no effect: the store is too large to send to workers.")
        here, count = Workers(validation.workers.jobs), len(validation.held_out_folds)
        runs = (
            replace(validation, held_out_folds=(fold,), workers=here)
            for fold in validation.held_out_folds
        )
        parts = [run.run([model.recipe], lambda done: advance(done / count))[0] for run in runs]
    return HeldOut.join(parts)


def _without_wrong_labels(
    held_out: HeldOut, validation: CrossValidation, model: Model, training: TrainingSet
) -> HeldOut:
    """As in training, no fold learns from mail that looks mislabelled. It is still tested."""

    def try_on(folds: CrossValidation) -> Trial:
        return Trial.of(model.recipe, _hold_out(folds, model, training.reporter))

    spared = spared_beside_base(training, slice(None), validation, try_on)
    trial, _ = set_aside_wrong_labels(Trial.of(model.recipe, held_out), validation, try_on, spared)
    return trial.held_out


def _fold_models(
    model: Model, held_out: HeldOut, validation: CrossValidation, seed: int
) -> Iterator[tuple[int, Model]]:
    """Each fold, with a model whose calibration and thresholds never saw its scores."""
    recipe, folds = model.recipe, validation.folds[held_out.rows]
    most = min(_MOST_CALIBRATING, _MOST_CALIBRATING_SCORES // held_out.scores.shape[1])
    shuffled = np.random.default_rng(seed).permutation(len(folds))
    for fold in np.unique(folds).tolist():
        others = shuffled[folds[shuffled] != fold]
        sample = held_out.take(others[:most])
        if model.is_multi_label:
            sizes = validation.dataset.take(validation.folds != fold).class_sizes
            model = _with_label_threshold(model, LabelTrial.of_labels(recipe, sample, sizes))
        else:
            if recipe.calibrate:
                model = replace(model, calibration=Trial.of(recipe, sample.sampled()).calibration)
            if model.positive or recipe.min_precision:
                model = _with_thresholds(model, held_out.take(others))
        yield fold, model


def _batches(
    fold: int, model: Model, held_out: HeldOut, validation: CrossValidation
) -> Iterator[HeldOut]:
    """A fold's documents with the score of every label, so that the figures are exact."""
    if held_out.is_sampled:
        return validation.every_score(model.recipe, fold)
    rows = np.flatnonzero(validation.folds[held_out.rows] == fold)
    step = rows_at_a_time(model)
    return (held_out.take(rows[start : start + step]) for start in range(0, len(rows), step))


def _with_thresholds(model: Model, held_out: HeldOut) -> Model:
    model = with_spam_thresholds(model, held_out)
    try:
        return with_min_probability(model, held_out.kept())
    except CheckError:  # training would refuse, so this fold gets no answers
        return replace(model, min_probability=math.inf)


def _with_label_threshold(model: Model, trial: LabelTrial) -> Model:
    try:
        return with_label_calibration(model, trial)
    except CheckError:  # likewise
        return replace(model, min_probability=math.inf)


def _by_position(part: HeldOut, row: int) -> Described:
    """A position stands for the id until we know which mistakes are worth reading the store for."""
    return Described(str(part.rows[row]))


def _with_names(mistakes: list[Mistake], training: TrainingSet) -> list[Mistake]:
    """The store keeps no text, so a document's terms stand for it."""
    if not mistakes:
        return []
    positions = np.sort([int(mistake.id) for mistake in mistakes])
    corpus = training.corpus(positions)
    is_mail = training.form is Form.MAIL
    headings = [heading_of(terms) if is_mail else None for terms in corpus.tokens()]
    if not training.form.is_tabular:
        corpus = corpus.keep_kinds(TermKind.WORD)
    texts = (snippet(" ".join(tokens)) for tokens in corpus.tokens())
    names = training.names(positions)
    found = dict(zip(map(str, positions), zip(names, texts, headings, strict=True), strict=True))

    def named(mistake: Mistake) -> Mistake:
        id, text, heading = found[mistake.id]
        return mistake._replace(id=id, text=text, heading=heading)

    return list(map(named, mistakes))


def _count_split_copies(digests: Array, folds: Array) -> int:
    """How many held-out documents have the same content as one in another fold."""
    _, first, groups = np.unique(digests, return_index=True, return_inverse=True)
    is_split = np.bincount(groups, folds != folds[first][groups]) > 0
    return int(np.count_nonzero(is_split[groups] & (folds != NEVER_HELD_OUT)))
