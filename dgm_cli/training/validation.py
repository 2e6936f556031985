"""Scores for documents that the model which scored them never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.features.examples import Examples
from dgm_cli.model.judging import spamminess
from dgm_cli.model.recipe import Recipe
from dgm_cli.parallel import Workers
from dgm_cli.solvers.calibration import Calibration
from dgm_cli.solvers.threads import Pulse, run_in_threads
from dgm_cli.training.feature_fit import fit_features
from dgm_cli.training.fit import Advance
from dgm_cli.training.fitting import fit_method
from dgm_cli.training.folds import stratified_folds
from dgm_cli.training.mixture import Folder
from dgm_cli.training.thresholds import LARGEST_SCORE

FOLDS = 5
_ENOUGH_HELD_OUT = 2_000  # documents; their accuracy is then known to about a point


@dataclass(frozen=True, eq=False)
class HeldOut:
    positions: Array  # among the examples
    labels: Array
    scores: Array  # the classifier's own (documents, classes)
    groups: Array  # which copies share
    vouched: Array  # whether the label is beyond doubt
    set_aside: Array  # whether no fold learned from it

    @staticmethod
    def of(examples: Examples, positions: Array, scores: Array) -> "HeldOut":
        labels, groups, vouched = (
            each[positions] for each in (examples.labels, examples.groups, examples.vouched)
        )
        return HeldOut(positions, labels, scores, groups, vouched, np.zeros(len(labels), bool))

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

    def take(self, rows: Array) -> "HeldOut":
        return HeldOut(*(column[rows] for column in vars(self).values()))

    def kept(self) -> "HeldOut":
        return self.take(~self.set_aside) if self.set_aside.any() else self

    def shifted(self, calibration: Calibration) -> "HeldOut":
        return replace(self, scores=calibration.shifted(self.scores))

    def sum_of_copies(self, values: Array) -> Array:
        """For each document, the sum over itself and those of its copies that have its label."""
        kinds = self.groups * self.scores.shape[1] + self.labels
        return np.asarray(np.bincount(kinds, values)[kinds])

    def ham_and_spam(self, positive: int) -> tuple[Folder, Folder]:
        """How spammy the documents of each of two classes look."""
        scores = spamminess(self.scores.clip(-LARGEST_SCORE / 2, LARGEST_SCORE / 2), positive)
        weights, vouched = self.weights, self.sum_of_copies(self.vouched) > 0
        ham, spam = (
            Folder(scores[own], weights[own], vouched[own])
            for own in (self.labels != positive, self.labels == positive)
        )
        return ham, spam

    @staticmethod
    def join(parts: Sequence["HeldOut"]) -> "HeldOut":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return HeldOut(*map(np.concatenate, columns))


@dataclass(frozen=True, eq=False)
class Validation:
    """Each fold refits the whole recipe, the choice and weights of features included."""

    examples: Examples
    folds: Array  # of each example
    used: tuple[int, ...]  # the folds that are held out in turn
    positive: int
    workers: Workers
    set_aside: Array  # a mask of the examples that are scored but never learned from

    @staticmethod
    def of(
        examples: Examples,
        positive: int,
        seed: int,
        workers: Workers,
        count: int | None = None,
    ) -> "Validation":
        """All of `count` folds; by default, of five, only as many as it takes."""
        folds = stratified_folds(examples.labels, examples.groups, count or FOLDS, seed)
        sizes = np.bincount(folds[folds >= 0])
        wanted = bool(count) | (np.cumsum(sizes) - sizes < _ENOUGH_HELD_OUT)
        used = tuple(np.flatnonzero(wanted & (sizes > 0)).tolist())
        return Validation(examples, folds, used, positive, workers, np.zeros(len(folds), bool))

    def run(self, recipes: Sequence[Recipe], advance: Advance) -> list[HeldOut]:
        """There must be a fold in `used`. Recipes with the same features share them."""
        families: dict[object, list[Recipe]] = {}
        for recipe in recipes:
            families.setdefault(recipe.features, []).append(recipe)
        tasks = [(family, fold) for fold in self.used for family in families.values()]
        if self.workers.cluster:
            results = []
            for result in self.workers.map(self._hold_out_on_worker, tasks):
                results.append(result)
                advance(1 / len(tasks))
        else:
            # Threads go to the folds if there are several, and else to the one fit.
            jobs = self.workers.cores
            task = partial(self._hold_out, jobs if len(tasks) == 1 else 1)
            results = run_in_threads(task, tasks, jobs, advance)
        parts: dict[Recipe, list[HeldOut]] = {recipe: [] for recipe in recipes}
        for (family, _), held_outs in zip(tasks, results, strict=True):
            for recipe, held_out in zip(family, held_outs, strict=True):
                parts[recipe].append(held_out)
        return [HeldOut.join(parts[recipe]) for recipe in recipes]

    def _hold_out_on_worker(self, task: tuple[list[Recipe], int]) -> list[HeldOut]:
        """A method, so that it is the same task in every run and the examples are sent once."""
        return self._hold_out(1, task, lambda done: None)

    def _hold_out(self, jobs: int, task: tuple[list[Recipe], int], pulse: Pulse) -> list[HeldOut]:
        family, fold = task
        learned = self.examples.take((self.folds != fold) & ~self.set_aside)
        features = fit_features(family[0].features, learned)
        positions = np.flatnonzero(self.folds == fold)
        rows = features.encode(self.examples.take(positions))
        done = 0.0

        def advance(share: float) -> None:
            nonlocal done
            done += share / len(family)
            pulse(min(done, 1.0))

        fits = (fit_method(recipe, features, self.positive, jobs, advance) for recipe in family)
        scored = (HeldOut.of(self.examples, positions, f.classifier.scores(rows)) for f in fits)
        return [replace(held_out, set_aside=self.set_aside[positions]) for held_out in scored]
