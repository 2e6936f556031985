"""Scoring each document with a model that never saw it or its copies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.features.block import EncodedDataset
from dgm_cli.features.dataset import Dataset
from dgm_cli.methods.base import Recipe
from dgm_cli.parallel.workers import Workers
from dgm_cli.solvers.classifier import Classifier, scoring_batch
from dgm_cli.solvers.threads import Progress, run_in_threads
from dgm_cli.training.held_out import HeldOut
from dgm_cli.training.teacher import Teacher

FOLDS, SPAM_FOLDS = 5, 10
NEVER_HELD_OUT = -1  # in place of a fold's number
_ENOUGH_HELD_OUT = 2_000  # documents; their accuracy is then known to about a point

_Task = tuple[list[Recipe], int]  # recipes that have the same features, and the fold to hold out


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
    may_sample: bool = True  # see `HeldOut.sampled`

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

    def every_score(self, recipe: Recipe, fold: int) -> Iterator[HeldOut]:
        """One fold's, a batch at a time, for when they are too many to keep."""
        threads = self.workers.cores
        learned, tested = self._split(recipe, fold, threads, lambda done: None)
        settings = recipe.fit_settings(self.positive, threads, lambda share: None)
        return self._scored(recipe.method.fit(learned, settings).classifier, fold, tested)

    def _hold_out_on_worker(self, task: _Task) -> list[HeldOut]:
        """A method, so that it is the same function in every run and the dataset is sent once."""
        return self._hold_out(1, task, lambda done: None)

    def _hold_out(self, threads: int, task: _Task, progress: Progress) -> list[HeldOut]:
        recipes, fold = task
        learned, tested = self._split(recipes[0], fold, threads, progress)
        done, results = 0.0, []

        def advance(share: float) -> None:
            nonlocal done
            done += share / len(recipes)
            progress(min(done, 1.0))

        for recipe in recipes:
            fit = recipe.method.fit(learned, recipe.fit_settings(self.positive, threads, advance))
            batches = self._scored(fit.classifier, fold, tested)
            results.append(HeldOut.join([b.sampled() if self.may_sample else b for b in batches]))
            del fit  # or two classifiers would be in memory at once
        return results

    def _split(
        self, recipe: Recipe, fold: int, threads: int, progress: Progress
    ) -> tuple[EncodedDataset, Rows]:
        """The other folds with the features that are fitted on them, and this one in those."""
        dataset = self.dataset.take((self.folds != fold) & ~self.set_aside)
        if self.teacher and recipe.unlabelled_trust:
            settings = recipe.fit_settings(self.positive, threads, lambda _: progress(0.0))
            dataset = self.teacher.with_guesses(dataset, recipe, settings)
        learned = recipe.fit_features(dataset)
        return learned, learned.transform(self.dataset.take(self.folds == fold))

    def _scored(self, classifier: Classifier, fold: int, tested: Rows) -> Iterator[HeldOut]:
        rows, step = np.flatnonzero(self.folds == fold), scoring_batch(self.dataset.classes)
        for start in range(0, len(rows), step):
            batch = rows[start : start + step]
            scores = classifier.scores(tested.slice(start, start + step))
            yield replace(HeldOut.of(self.dataset, batch, scores), set_aside=self.set_aside[batch])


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
