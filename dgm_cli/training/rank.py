"""The features that tell the labels apart."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.choices import Ranking
from dgm_cli.errors import UsageError
from dgm_cli.features.block import highest_with_ties
from dgm_cli.features.dataset import Dataset
from dgm_cli.features.recipe import FeatureRecipe, parse_bins
from dgm_cli.features.table import contingency_tables
from dgm_cli.features.text import TextBlock, feature_scores
from dgm_cli.features.training_set import TrainingSet
from dgm_cli.labels import find_label
from dgm_cli.records import Reporter
from dgm_cli.solvers import information
from dgm_cli.store.snapshot import open_store

_FEATURES_AT_ONCE = 200_000


class RankedFeature(NamedTuple):
    feature: str
    score: float  # bits of mutual information, or χ²
    label: str  # the class that it points to
    documents: int  # that have it


def rank_features(
    store: Path,
    by: Ranking,
    top: int | None,
    label: str | None,
    bins: tuple[str, ...],
    categorical: tuple[str, ...],
    reporter: Reporter,
) -> list[RankedFeature]:
    """Best first. With `label`, the features that point to it, scored for it against the rest."""
    with open_store(store) as snapshot:
        training = TrainingSet.of(snapshot, reporter=reporter)
        dataset, labels = training.dataset, training.labels
        if label is not None:
            label = find_label(label, labels, f"the store {store}")
            dataset, labels = dataset.against_the_rest(labels.index(label)), ("", label)
        count, edges = parse_bins(bins)
        recipe = replace(training.plain_features, categorical=categorical, bins=count, edges=edges)
        with training.naming_bad_cells():
            if recipe.is_for_table(training.form):
                ranked = list(_rank_columns(dataset, recipe, labels, by, label))
            elif bins or categorical:
                option = "--bins" if bins else "--categorical"
                raise UsageError(f"{option} is for the columns of a table. Leave it out.")
            else:
                ranked = _rank_words(dataset, recipe, labels, by, label, top)
    ranked.sort(key=lambda entry: (-round(entry.score, 12), entry.feature))
    return ranked[:top]


def _rank_words(
    dataset: Dataset,
    recipe: FeatureRecipe,
    labels: tuple[str, ...],
    by: Ranking,
    only: str | None,
    top: int | None,
) -> list[RankedFeature]:
    encoded = TextBlock.fit(recipe, dataset)
    presence, holders = encoded.presence.by_feature, encoded.presence.overall
    starts = range(0, len(presence) + 1, _FEATURES_AT_ONCE)
    parts = [
        (presence.slice(n, n + _FEATURES_AT_ONCE), holders[n : n + _FEATURES_AT_ONCE])
        for n in starts
    ]
    scores = np.concatenate([feature_scores(*part, dataset, by) for part in parts])
    pointed = np.concatenate([_most_surprising(*part, dataset) for part in parts])
    columns = np.arange(len(scores)) if only is None else np.flatnonzero(pointed == 1)
    columns = columns[highest_with_ties(scores[columns], top or len(columns))]
    names: dict[int, str] = {}
    for chunk in dataset.chunks():
        names |= encoded.features.names(chunk.counter, np.setdiff1d(columns, list(names)))
        if len(names) == len(columns):
            break
    labels += ("",)  # for a feature that only documents without any label have
    document_counts = holders[columns].astype(int).tolist()
    return [
        RankedFeature(names[column], float(scores[column]), labels[pointed[column]], documents)
        for column, documents in zip(columns.tolist(), document_counts, strict=True)
    ]


def _most_surprising(presence: Rows, holders: Array, dataset: Dataset) -> Array:
    """For each feature, the class that has it most in excess of its share, in standard errors.

    It is −1 if no class has the feature.
    """
    features, sizes = presence.row_of_entries(), dataset.class_sizes[presence.indices]
    expected = holders[features] * sizes / dataset.size
    excess = (presence.data - expected) / np.sqrt(sizes * (dataset.size - sizes)).clip(1e-12)
    order = np.lexsort((presence.indices, -excess.round(12), features))
    classes, is_held = np.full(len(presence), -1), presence.lengths > 0
    classes[is_held] = presence.indices[order[presence.indptr[:-1][is_held]]]
    return classes


def _rank_columns(
    dataset: Dataset, recipe: FeatureRecipe, labels: tuple[str, ...], by: Ranking, only: str | None
) -> Iterator[RankedFeature]:
    """A column points to the class whose values differ most from those of all the rows."""
    measure = information.mutual_information if by is Ranking.MI else information.chi2
    for name, tables in contingency_tables(recipe, dataset).items():
        overall = tables[0].sum(axis=1)
        joint = np.column_stack([each[:, 1] for each in tables]) if len(tables) > 1 else tables[0]
        within = joint.T / np.maximum(joint.sum(axis=0), 1)[:, None]
        divergences = information.kl_divergence(within, overall / max(overall.sum(), 1))
        label = only or labels[divergences.argmax()]
        yield RankedFeature(name, sum(map(measure, tables)), label, int(overall.sum()))
