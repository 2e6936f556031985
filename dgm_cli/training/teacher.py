"""Guessing labels for unlabelled documents, so that any method can learn from those too."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.features.dataset import Dataset, one_hot
from dgm_cli.features.recipe import FeatureRecipe, Weighting
from dgm_cli.features.training_set import TrainingSet
from dgm_cli.features.unlabelled import linking_features, without_labels
from dgm_cli.features.vectors import VectorBlock
from dgm_cli.methods.base import FitSettings, Recipe
from dgm_cli.methods.svm import Loss, Svm
from dgm_cli.solvers.anchored_em import Evidence, guess_labels, nearest_neighbours
from dgm_cli.solvers.calibration import softmax

_MOST_PARAMETERS = 20_000_000  # features times classes
_GUESS_WEIGHT = 0.5  # of a sure guess under full trust, beside a true label's 1
_MOST_ROUNDS, _SETTLED = 30, 1e-4  # the second bounds the mean change in a posterior
_NEGLIGIBLE = 1e-4  # posterior


@dataclass(frozen=True, eq=False)
class Teacher(ABC):
    pool: Array  # the unlabelled documents' numbers in the dataset's counter, ascending

    @staticmethod
    def of(training: TrainingSet, recipe: Recipe) -> Teacher:
        pool = len(training) + np.arange(np.count_nonzero(training.unlabelled))
        if recipe.method.has_textbook_em:
            return TextbookTeacher(pool)
        return AnchoredTeacher.prepare(training, recipe.features, pool)

    def sampled(self, most: int, seed: int) -> Teacher:
        """With at most so many of the unlabelled documents."""
        if len(self.pool) <= most:
            return self
        return self._with_pool(np.sort(np.random.default_rng(seed).permutation(self.pool)[:most]))

    def _with_pool(self, pool: Array) -> Teacher:
        return replace(self, pool=pool)

    @abstractmethod
    def with_guesses(self, labelled: Dataset, recipe: Recipe, settings: FitSettings) -> Dataset:
        """The labelled rows and then the pool's. The guesses rest on those labels alone."""

    def _joined(self, labelled: Dataset, guesses: Rows, weights: Array) -> Dataset:
        return replace(
            labelled,
            documents=np.append(labelled.documents, self.pool),
            label_matrix=Rows.stack([labelled.label_matrix, guesses]),
            weights=np.append(labelled.weights, weights),
            confirmed=np.append(labelled.confirmed, np.zeros(len(self.pool), bool)),
        )

    def _scores(self, recipe: Recipe, dataset: Dataset, settings: FitSettings) -> Array:
        """Of the pool, from the recipe as fitted on the dataset."""
        encoded = recipe.fit_features(dataset)
        classifier = recipe.method.fit(encoded, settings).classifier
        (counter,) = dataset.counters()
        return classifier.scores(encoded.features.transform(counter, self.pool))


class TextbookTeacher(Teacher):
    """EM-λ (Nigam et al. 2000): the recipe's own model makes the guesses, and λ is the trust."""

    def with_guesses(self, labelled: Dataset, recipe: Recipe, settings: FitSettings) -> Dataset:
        weights = np.full(len(self.pool), recipe.unlabelled_trust)
        sharpness = recipe.method.default_sharpness(labelled.classes)
        dataset, posteriors = labelled, np.zeros((len(self.pool), labelled.classes))
        for _ in range(_MOST_ROUNDS):
            before = posteriors
            posteriors = softmax(sharpness * self._scores(recipe, dataset, settings))
            guesses = Rows.from_dense(np.where(posteriors > _NEGLIGIBLE, posteriors, 0))
            dataset = self._joined(labelled, guesses, weights)
            if np.abs(posteriors - before).max(axis=1).mean() < _SETTLED:
                break
        return dataset


@dataclass(frozen=True, eq=False)
class AnchoredTeacher(Teacher):
    """See `solvers.anchored_em`. The anchor is a linear SVM, whatever method is to learn."""

    anchor: Recipe
    evidence: Evidence  # for every document of the counter

    @staticmethod
    def prepare(training: TrainingSet, features: FeatureRecipe, pool: Array) -> Teacher:
        """No label is read here, so all the folds can share the work."""
        (counter,) = training.dataset.counters()
        unlabelled = without_labels(counter, training.form)
        plain = replace(
            training.plain_features,
            categorical=features.categorical,
            attribute_weight=features.attribute_weight,
        )
        for_counts = linking_features(counter, training.form, plain)
        counts = Recipe(Svm(), for_counts).fit_features(unlabelled).rows
        evidence = Evidence(_commonest(counts, _MOST_PARAMETERS // len(training.labels)))
        if features.encoder_weight:
            block = VectorBlock.fit(features, unlabelled).block(VectorBlock)
            vectors = block.scaled(counter, unlabelled.documents)
            evidence = replace(evidence, vectors=vectors, vector_weight=features.encoder_weight)
        anchor = _anchor(training, plain, features.encoder_weight)
        return AnchoredTeacher(pool, anchor, evidence)._with_pool(pool)

    def _with_pool(self, pool: Array) -> Teacher:
        evidence = self.evidence
        if evidence.vectors is not None and len(pool) > 1:
            evidence = replace(evidence, neighbours=nearest_neighbours(evidence.vectors[pool]))
        return replace(self, pool=pool, evidence=evidence)

    def with_guesses(self, labelled: Dataset, recipe: Recipe, settings: FitSettings) -> Dataset:
        trust, rows = recipe.unlabelled_trust or 0.0, np.append(labelled.documents, self.pool)
        vectors = None if self.evidence.vectors is None else self.evidence.vectors[rows]
        evidence = replace(self.evidence, counts=self.evidence.counts.take(rows), vectors=vectors)
        anchor_scores = self._scores(self.anchor, labelled, settings._replace(is_balanced=False))
        posteriors = guess_labels(
            evidence, labelled.labels, anchor_scores, trust, settings.threads, settings.advance
        )
        second, first = np.partition(posteriors, -2, axis=1)[:, -2:].T
        weights = (_GUESS_WEIGHT * trust * (first - second)).clip(_NEGLIGIBLE)
        return self._joined(labelled, one_hot(posteriors.argmax(axis=1), labelled.classes), weights)


def _anchor(training: TrainingSet, plain: FeatureRecipe, encoder_weight: float | None) -> Recipe:
    """What `train-svm` would train."""
    if training.form.is_tabular:
        return Recipe(Svm(), plain)
    features = replace(
        training.rich_features,
        weighting=Weighting.NB,
        categorical=plain.categorical,
        attribute_weight=plain.attribute_weight,
        encoder_weight=encoder_weight,
    )
    return Recipe(Svm(loss=Loss.HINGE), features)


def _commonest(counts: Rows, most: int) -> Rows:
    """At most so many columns. A vector's negative values count by their size."""
    counts = counts.with_data(np.abs(counts.data))
    if counts.width <= most:
        return counts
    columns = np.full(counts.width, -1)
    columns[np.argsort(-counts.column_sums(), kind="stable")[:most]] = np.arange(most)
    return counts.move_columns(columns, most)
