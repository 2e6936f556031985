"""Scoring each document with a model that never saw it or its copies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.features.dataset import Dataset
from dgm_cli.methods.base import Recipe
from dgm_cli.model.decisions import spam_scores
from dgm_cli.parallel.workers import Workers
from dgm_cli.solvers.calibration import Calibration
from dgm_cli.solvers.threads import Progress, run_in_threads
from dgm_cli.training.mixture import LARGEST_SCORE, FolderScores
from dgm_cli.training.teacher import Teacher

FOLDS, SPAM_FOLDS = 5, 10
NEVER_HELD_OUT = -1  # in place of a fold's number
_ENOUGH_HELD_OUT = 2_000  # documents; their accuracy is then known to about a point

_Task = tuple[list[Recipe], int]  # recipes that have the same features, and the fold to hold out


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Held-out documents and their scores. Every field has an entry for each document."""

    rows: Array  # their positions in the dataset
    labels: Array  # class numbers; with several labels a document, a mask like `scores`
    scores: Array  # (documents, classes)
    groups: Array  # copies share a number
    confirmed: Array  # whether the user confirmed the label
    set_aside: Array  # whether it looks mislabelled, so that no fold learned from it

    @staticmethod
    def of(dataset: Dataset, rows: Array, scores: Array) -> "HeldOut":
        labels, groups, confirmed = (
            dataset.labels[rows],
            dataset.groups[rows],
            dataset.confirmed[rows],
        )
        if dataset.is_multi_label:
            labels = dataset.label_matrix.take(rows).to_dense() > 0
        return HeldOut(rows, labels, scores, groups, confirmed, np.zeros(len(rows), bool))

    @staticmethod
    def join(parts: Sequence["HeldOut"]) -> "HeldOut":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return HeldOut(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def weights(self) -> Array:
        """Copies share a weight of 1, since together they are one piece of evidence."""
        return np.asarray(1 / np.bincount(self.groups)[self.groups])

    def accuracy(self, *, balanced: bool = False) -> float:
        """If `balanced`, every class counts the same."""
        weights = 1 / np.bincount(self.labels)[self.labels] if balanced else None
        return float(np.average(self.scores.argmax(axis=1) == self.labels, weights=weights))

    def take(self, chosen: Array) -> "HeldOut":
        return HeldOut(*(column[chosen] for column in vars(self).values()))

    def kept(self) -> "HeldOut":
        """Without the documents that were set aside."""
        return self.take(~self.set_aside) if self.set_aside.any() else self

    def shifted(self, calibration: Calibration) -> "HeldOut":
        return replace(self, scores=calibration.shifted(self.scores))

    def sum_over_copies(self, values: Array) -> Array:
        """For each document, the sum over itself and those of its copies that have its label."""
        group_and_label = self.groups * self.scores.shape[1] + self.labels
        return np.asarray(np.bincount(group_and_label, values)[group_and_label])

    def ham_and_spam(self, positive: int) -> tuple[FolderScores, FolderScores]:
        """How spammy the documents of each of two classes look."""
        scores = spam_scores(self.scores.clip(-LARGEST_SCORE / 2, LARGEST_SCORE / 2), positive)
        weights, confirmed = self.weights, self.sum_over_copies(self.confirmed) > 0
        ham, spam = (
            FolderScores(scores[chosen], weights[chosen], confirmed[chosen])
            for chosen in (self.labels != positive, self.labels == positive)
        )
        return ham, spam


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Each fold refits the whole recipe, the choice and the weights of features included."""

    dataset: Dataset
    folds: Array  # of each row
    held_out_folds: tuple[int, ...]  # none, if the dataset is too small
    positive: int
    workers: Workers
    set_aside: Array  # a mask of the rows that are scored but never learned from
    teacher: Teacher | None = None  # for recipes that trust unlabelled documents

    @staticmethod
    def of(
        dataset: Dataset, positive: int, seed: int, workers: Workers, count: int | None = None
    ) -> "CrossValidation":
        """Hold out each of `count` folds. By default, only as many of five as it takes."""
        deal = _dealt_folds if dataset.is_multi_label else stratified_folds
        folds = deal(dataset.labels, dataset.groups, count or FOLDS, seed)
        sizes = np.bincount(folds[folds >= 0])
        is_needed = bool(count) | (np.cumsum(sizes) - sizes < _ENOUGH_HELD_OUT)
        held_out = tuple(np.flatnonzero(is_needed & (sizes > 0)).tolist())
        return CrossValidation(
            dataset, folds, held_out, positive, workers, np.zeros(len(folds), bool)
        )

    def run(self, recipes: Sequence[Recipe], advance: Callable[[float], None]) -> list[HeldOut]:
        """The raw scores of each recipe. Recipes with the same features fit them only once."""
        by_features: dict[object, list[Recipe]] = {}
        for recipe in recipes:
            # Guesses depend on the whole recipe, and the features on the guesses.
            shared = recipe if recipe.unlabelled_trust else recipe.features
            by_features.setdefault(shared, []).append(recipe)
        tasks = [(alike, fold) for fold in self.held_out_folds for alike in by_features.values()]
        if self.workers.cluster:
            results = []
            for result in self.workers.map(self._hold_out_on_worker, tasks):
                results.append(result)
                advance(1 / len(tasks))
        else:
            # The threads go to the folds if there are several, and otherwise to the one fit.
            cores = self.workers.cores
            hold_out = partial(self._hold_out, cores if len(tasks) == 1 else 1)
            results = run_in_threads(hold_out, tasks, cores, advance)
        parts: dict[Recipe, list[HeldOut]] = {recipe: [] for recipe in recipes}
        for (alike, _), held_outs in zip(tasks, results, strict=True):
            for recipe, held_out in zip(alike, held_outs, strict=True):
                parts[recipe].append(held_out)
        return [HeldOut.join(parts[recipe]) for recipe in recipes]

    def _hold_out_on_worker(self, task: _Task) -> list[HeldOut]:
        """A method, so that it is the same function in every run and the dataset is sent once."""
        return self._hold_out(1, task, lambda done: None)

    def _hold_out(self, threads: int, task: _Task, progress: Progress) -> list[HeldOut]:
        recipes, fold = task
        dataset = self.dataset.take((self.folds != fold) & ~self.set_aside)
        if self.teacher and recipes[0].unlabelled_trust:
            settings = recipes[0].fit_settings(self.positive, threads, lambda _: progress(0.0))
            dataset = self.teacher.with_guesses(dataset, recipes[0], settings)
        learned = recipes[0].fit_features(dataset)
        rows = np.flatnonzero(self.folds == fold)
        tested = learned.transform(self.dataset.take(rows))
        done, results = 0.0, []

        def advance(share: float) -> None:
            nonlocal done
            done += share / len(recipes)
            progress(min(done, 1.0))

        for recipe in recipes:
            fit = recipe.method.fit(learned, recipe.fit_settings(self.positive, threads, advance))
            held_out = HeldOut.of(self.dataset, rows, fit.classifier.scores(tested))
            results.append(replace(held_out, set_aside=self.set_aside[rows]))
            del fit  # or two classifiers would be in memory at once
        return results


def stratified_folds(labels: Array, groups: Array, count: int, seed: int) -> Array:
    """Each row's fold. A group stays together, and every class is spread evenly.

    A class's only group is `NEVER_HELD_OUT`, since no model could be right about it.
    """
    # A group with several labels counts as one of its rarest class, which needs it most.
    rarest_last = np.lexsort((labels, -np.bincount(labels)[labels], groups))
    group_sizes = np.bincount(groups)
    group_labels = labels[rarest_last[np.cumsum(group_sizes) - 1]]
    order = np.random.default_rng(seed).permutation(len(group_sizes))
    order = order[np.lexsort((-group_sizes[order], group_labels[order]))]
    order = order[~np.isin(order, groups[_has_class_in_one_place(labels, groups)])]
    folds = np.full(len(group_sizes), NEVER_HELD_OUT)
    folds[order] = np.arange(len(order)) % count
    # Groups that counted under other labels can still bring a whole class into one fold.
    folds[groups[_has_class_in_one_place(labels, folds[groups])]] = NEVER_HELD_OUT
    return np.asarray(folds[groups])


def _dealt_folds(rarest_labels: Array, groups: Array, count: int, seed: int) -> Array:
    """For several labels a document. A label's only document is held out too, for its others."""
    _, firsts = np.unique(groups, return_index=True)
    if len(firsts) < 2:
        return np.full(len(groups), NEVER_HELD_OUT)
    order = np.random.default_rng(seed).permutation(len(firsts))
    order = order[np.argsort(rarest_labels[firsts][order], kind="stable")]
    return np.asarray(np.argsort(order)[groups] % count)


def _has_class_in_one_place(labels: Array, places: Array) -> Array:
    """For each row, whether all the rows of its class are in the same group, or the same fold."""
    some_place = np.zeros(labels.max() + 1, int)
    some_place[labels] = places
    return np.asarray(np.bincount(labels, places != some_place[labels])[labels] == 0)
