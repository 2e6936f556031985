"""Whether a new model looks ruined, on its own or beside the one that it would replace."""

import math
import shlex
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dgm_cli.errors import CheckError, DataError, MissingError
from dgm_cli.features.counter import FeatureCounter
from dgm_cli.features.table import NotANumberError
from dgm_cli.features.training_set import TrainingSet
from dgm_cli.labels import SPAM, label_key, listed, match_label
from dgm_cli.metrics import wilson_interval
from dgm_cli.model.decisions import decide
from dgm_cli.model.model import HeldOutCounts, Model, load_model
from dgm_cli.records import Reporter, counted
from dgm_cli.training.summary import spamlike_ham_remark

_ALMOST_NOTHING = 0.1  # of the spam
_FAR_LESS = 2 / 3  # of the old catch
_BEYOND_CHANCE = 3.0  # standard errors
_LEAST_FALL = 0.01  # in accuracy; on a large store, less can be beyond chance
_MOST_COMPARED = 600  # documents
_MUCH_OF_THE_STORE, _MOST_OF_THE_STORE = 0.25, 0.6
_FEWEST_DISAGREEMENTS = 4
_SEE_MISTAKES = "`dgm evaluate --cv 5 --errors` lists the labels that look wrong."
_MORE_MAIL = f"It needs more mail, or cleaner folders: {_SEE_MISTAKES}"


def vet_model(
    new: Model, destination: Path, training: TrainingSet, reporter: Reporter, *, guard: bool
) -> list[str]:
    """The faults to warn of once it is saved. Under `guard`, any fault raises `CheckError`."""
    faults = [*own_faults(new), *_mismatched_labels(training)]
    if old := _old_model(destination, reporter):
        faults += [*_lost_store(old, new), *_lost_labels(old, new), *_worse_results(old, new)]
        faults += _disagreement(old, new, training)
    if faults and guard:
        for fault in faults:
            reporter.warn(fault)
        outcome = "kept the old model at" if old else "saved no model at"
        raise CheckError(
            f"--guard {outcome} {destination}. If the new one is what you want, "
            "train once without --guard."
        )
    return faults


def _old_model(path: Path, reporter: Reporter) -> Model | None:
    try:
        return load_model(path)
    except MissingError:
        return None
    except (DataError, OSError):  # training again is the cure, so this must not stop it
        reporter.note(f"The old model at {path} cannot be read, so it was not compared.")
        return None


def own_faults(new: Model) -> Iterator[str]:
    if not new.insight.converged:
        yield f"the solver stopped before it converged. {new.recipe.method.convergence_advice}"
    counts = new.insight.held_out
    if counts and counts.labels and not counts.labels.right:
        yield (
            f"the new model gave none of {counted(counts.documents, 'held-out document')} a right "
            "label. Tokenize more documents of each label."
        )
    if new.positive is None:
        return
    if counts is None or not counts.spam:
        yield (
            "the new model catches no spam, since none could be held out to set its threshold. "
            "Tokenize more mail of each label."
        )
    elif _catches_almost_nothing(counts):
        yield (
            f"the new model catches almost no spam: {counts.caught:,} of {counts.spam:,} held "
            f"out. {spamlike_ham_remark(counts) or _MORE_MAIL}"
        )


def _catches_almost_nothing(counts: HeldOutCounts) -> bool:
    """Of a few dozen spams, a young filter may catch a tenth on one night and a third the next."""
    _, at_best = wilson_interval(counts.caught, counts.spam)
    return not counts.caught or (counts.catch < _ALMOST_NOTHING and at_best < 2 * _ALMOST_NOTHING)


def _mismatched_labels(training: TrainingSet) -> Iterator[str]:
    """Such as `good` and `spam` in the store, and `ham` and `spam` in its base."""
    if training.snapshot.base is None or len(training.labels) == 2 or training.is_multi_label:
        return
    ours, theirs = (
        [training.labels[number] for number in np.unique(training.classes[rows])]
        for rows in (training.is_own, ~training.is_own)
    )
    if any(len(labels) == 2 and match_label(SPAM, labels) for labels in (ours, theirs)):
        yield (
            f"the store's labels ({listed(ours)}) are not the base's ({listed(theirs)}), so the "
            "new model is no spam model. Tokenize your mail under the base's labels."
        )


def _lost_store(old: Model, new: Model) -> Iterator[str]:
    if old.base and not new.base:
        yield (
            f"the old model also learned from {counted(old.base.documents, 'document')} of a "
            f"base, and the new one did not. Train with --base {shlex.quote(old.base.path)}."
        )
    if old.base and new.base and old.own_documents and not new.own_documents:
        yield (
            "the new model learned only from the base, and the old one also from "
            f"{counted(old.own_documents, 'document')} of your own. Check --store."
        )


def _lost_labels(old: Model, new: Model) -> Iterator[str]:
    old_keys, new_keys = (set(map(label_key, model.labels)) for model in (old, new))
    if gone := [repr(label) for label in old.labels if label_key(label) not in new_keys]:
        yield (
            f"the new model lacks {counted(len(gone), 'label')} that the old one has: "
            f"{listed(gone)}. Check the store with `dgm store info`."
        )
    if old.is_multi_label != new.is_multi_label:
        ours, theirs = ("several labels", "one") if new.is_multi_label else ("one label", "several")
        yield f"the new model gives {ours} a document, and the old one {theirs}. Check --store."
    elif old.positive and not new.positive:
        remedy = f"Train with --positive {old.positive!r}."
        if len(new.labels) > 2:
            strays = [repr(label) for label in new.labels if label_key(label) not in old_keys]
            remedy = (
                f"It takes two labels, and the store now also has {listed(strays)}. Tokenize "
                "that mail under the right label, or drop it with `dgm forget --label`."
            )
        elif gone:
            remedy = "Name the label that is spam with --positive."
        yield f"the new model is no longer a spam model, so it will filter no spam. {remedy}"
    elif old.positive and new.positive and label_key(old.positive) != label_key(new.positive):
        yield (
            f"the new model takes {new.positive!r} for spam, and the old one {old.positive!r}. "
            "Check --positive."
        )


def _worse_results(old: Model, new: Model) -> Iterator[str]:
    before, now = old.insight.held_out, new.insight.held_out
    if before is None or now is None or old.is_multi_label != new.is_multi_label:
        return
    if _catches_far_less(before, now):
        yield (
            f"the new model catches far less spam: {now.catch:.0%} held out, and the old one "
            f"{before.catch:.0%}. {spamlike_ham_remark(now) or _SEE_MISTAKES}"
        )
    figure, was, is_now = "accuracy", before.accuracy, now.accuracy
    if before.labels and now.labels:
        figure, was, is_now = "micro F1", before.labels.micro_f1, now.labels.micro_f1
    if was - is_now >= _LEAST_FALL and _has_fallen(was, before.distinct, is_now, now.distinct):
        yield (
            f"held-out {figure} fell from {was:.1%} to {is_now:.1%}, which is "
            f"more than chance. If the options are the same, {_SEE_MISTAKES}"
        )


def _catches_far_less(before: HeldOutCounts, now: HeldOutCounts) -> bool:
    if not before.spam or not now.spam or now.catch >= _FAR_LESS * before.catch:
        return False
    # The threshold is an estimate too. Halving the counts doubles the variance to allow for that.
    return _has_fallen(before.catch, before.spam / 2, now.catch, now.spam / 2)


def _has_fallen(before: float, trials_before: float, now: float, trials_now: float) -> bool:
    """The z-test of two proportions."""
    pooled = (before * trials_before + now * trials_now) / (trials_before + trials_now)
    variance = pooled * (1 - pooled) * (1 / trials_before + 1 / trials_now)
    return before - now > _BEYOND_CHANCE * math.sqrt(variance)


def _disagreement(old: Model, new: Model, training: TrainingSet) -> Iterator[str]:
    """On the documents that the old model learned from. On later ones it may simply be wrong."""
    if old.form.is_tabular != new.form.is_tabular:
        yield (
            f"the new model is for {new.form.noun}, and the old one for {old.form.noun}. "
            "Check --store."
        )
        return
    if old.encoder and old.encoder != (ours := training.snapshot.manifest.encoder):
        yield (
            f"the old model uses the encoder {old.encoder}, and the store has {ours or 'none'}, "
            "so the two models were not compared. Check --store."
        )
        return
    old_keys = set(map(label_key, old.labels))
    is_known = np.array([label_key(label) in old_keys for label in training.labels])
    # A store keeps its documents in the order in which they came.
    comparable = np.append(is_known, True)[training.classes] & ~training.is_relabelled
    earliest = np.append(
        np.flatnonzero(comparable & training.is_own)[: old.own_documents],
        np.flatnonzero(comparable & ~training.is_own)[: old.base.documents if old.base else 0],
    )
    if not len(earliest):
        return
    compared = np.random.default_rng(0).permutation(earliest)[:_MOST_COMPARED]
    documents = FeatureCounter(training.corpus(np.sort(compared)))
    try:
        pairs = zip(_answers(old, documents), _answers(new, documents), strict=True)
        differing = sum(bool(ours and theirs and ours.isdisjoint(theirs)) for ours, theirs in pairs)
    except NotANumberError as error:
        yield f"the old model cannot read the store: {error}. Check that column."
        return
    much, causes = _MUCH_OF_THE_STORE, "labels were swapped"
    if new.form.is_tabular:
        causes += " or columns renamed"
    elif old.analysis != new.analysis:  # the old model knows only some of these terms
        much, causes = _MOST_OF_THE_STORE, f"{causes} or the analysis options changed"
    if differing >= max(much * len(compared), _FEWEST_DISAGREEMENTS):
        yield (
            f"the new model and the old one disagree on {differing / len(compared):.0%} of the "
            f"store's documents. If {causes} by mistake, tokenize again."
        )


def _answers(model: Model, documents: FeatureCounter) -> list[set[str]]:
    """Each document's likeliest label, or the labels that apply to it."""
    rows = model.space.transform(documents, np.arange(len(documents.corpus)))
    decisions = decide(model, model.classifier.scores(rows))
    label_sets = decisions.label_sets or [(model.labels[n],) for n in decisions.classes.tolist()]
    return [set(map(label_key, labels)) for labels in label_sets]
