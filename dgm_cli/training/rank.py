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
from dgm_cli.features.dataset import Dataset, one_hot
from dgm_cli.features.recipe import FeatureRecipe, parse_bins
from dgm_cli.features.table import contingency_tables
from dgm_cli.features.text import TextBlock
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
            is_label = dataset.labels == labels.index(label)
            dataset, labels = replace(dataset, label_matrix=one_hot(is_label, 2)), ("", label)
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
    presence, sizes = encoded.presence.transposed(), dataset.class_sizes
    measure = information.presence_information if by is Ranking.MI else information.presence_chi2
    starts = range(0, len(presence) + 1, _FEATURES_AT_ONCE)
    parts = [presence.slice(start, start + _FEATURES_AT_ONCE) for start in starts]
    scores = np.concatenate([measure(part, sizes) for part in parts])
    pointed = np.concatenate([_most_surprising(part, sizes) for part in parts])
    columns = np.arange(len(scores)) if only is None else np.flatnonzero(pointed == 1)
    columns = columns[highest_with_ties(scores[columns], top or len(columns))]
    names: dict[int, str] = {}
    for chunk in dataset.chunks():
        names |= encoded.features.names(chunk.counter, np.setdiff1d(columns, list(names)))
        if len(names) == len(columns):
            break
    document_counts = presence.take(columns).row_sums().astype(int).tolist()
    return [
        RankedFeature(names[column], float(scores[column]), labels[pointed[column]], documents)
        for column, documents in zip(columns.tolist(), document_counts, strict=True)
    ]


def _most_surprising(presence: Rows, sizes: Array) -> Array:
    """For each feature, the class that has it most in excess of its share, in standard errors."""
    features, class_sizes = presence.row_of_entries(), sizes[presence.indices]
    expected = presence.row_sums()[features] * class_sizes / sizes.sum()
    excess = (presence.data - expected) / np.sqrt(class_sizes * (sizes.sum() - class_sizes))
    order = np.lexsort((presence.indices, -excess.round(12), features))
    return np.asarray(presence.indices[order[presence.indptr[:-1]]])


def _rank_columns(
    dataset: Dataset, recipe: FeatureRecipe, labels: tuple[str, ...], by: Ranking, only: str | None
) -> Iterator[RankedFeature]:
    """A column points to the class whose values differ most from those of all the rows."""
    for name, joint in contingency_tables(recipe, dataset).items():
        score = (
            information.mutual_information(joint) if by is Ranking.MI else information.chi2(joint)
        )
        within = joint.T / np.maximum(joint.sum(axis=0), 1)[:, None]
        divergences = information.kl_divergence(within, joint.sum(axis=1) / max(joint.sum(), 1))
        yield RankedFeature(name, score, only or labels[divergences.argmax()], int(joint.sum()))
