"""The features that tell the labels apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.choices import Ranking
from dgm_cli.errors import UsageError
from dgm_cli.features.examples import Examples
from dgm_cli.features.ranking import contenders_for, contingencies
from dgm_cli.features.recipe import FeatureRecipe
from dgm_cli.labels import find_label
from dgm_cli.records import SILENT, Form, Reporter
from dgm_cli.solvers import information
from dgm_cli.store.snapshot import open_store
from dgm_cli.training.defaults import is_table, plain_features
from dgm_cli.training.examples import TrainingSet
from dgm_cli.training.faults import naming_rows
from dgm_cli.training.feature_fit import fit_features
from dgm_cli.training.recipe_options import bin_options

_FEATURES_AT_ONCE = 200_000


class RankedFeature(NamedTuple):
    feature: str
    score: float  # bits of mutual information, or χ²
    label: str  # the class that it points to
    documents: int  # that have it


def rank_features(
    store: Path,
    *,
    by: Ranking = Ranking.MI,
    top: int | None = None,
    label: str | None = None,
    bins: Sequence[str] = (),
    categorical: Sequence[str] = (),
    reporter: Reporter = SILENT,
) -> list[RankedFeature]:
    """Best first. With `label`, the features that point to it, scored for it against the rest."""
    with open_store(store) as snapshot:
        training = TrainingSet.of(snapshot, reporter=reporter)
        examples, labels = training.examples, training.labels
        if label is not None:
            label = find_label(label, labels, f"the store {store}")
            is_label = (examples.labels == labels.index(label)).astype(np.int32)
            examples, labels = replace(examples, labels=is_label, classes=2), ("", label)
        recipe = replace(
            plain_features(training), categorical=tuple(categorical), **bin_options(bins)
        )
        with naming_rows(training):
            if is_table(training, recipe):
                ranked = list(_rank_columns(examples, recipe, labels, by, label))
            elif bins or categorical:
                option = "--bins" if bins else "--categorical"
                raise UsageError(f"{option} is for the columns of a table. Leave it out.")
            else:
                ranked = _rank_words(examples, recipe, labels, by, label, top)
    ranked.sort(key=lambda entry: (-round(entry.score, 12), entry.feature))
    return ranked[:top]


def _rank_words(
    examples: Examples,
    recipe: FeatureRecipe,
    labels: tuple[str, ...],
    by: Ranking,
    only: str | None,
    top: int | None,
) -> list[RankedFeature]:
    features = fit_features(recipe, examples)
    present, sizes = features.present.transposed(), examples.class_sizes
    measure = information.presence_information if by is Ranking.MI else information.presence_chi2
    starts = range(0, len(present) + 1, _FEATURES_AT_ONCE)
    parts = [present.slice(start, start + _FEATURES_AT_ONCE) for start in starts]
    scores = np.concatenate([measure(part, sizes) for part in parts])
    pointed = np.concatenate([_most_surprising(part, sizes) for part in parts])
    columns = np.arange(len(scores)) if only is None else np.flatnonzero(pointed == 1)
    columns = columns[contenders_for(scores[columns], top or len(columns))]
    names: dict[int, str] = {}
    for chunk in examples.chunks():
        names |= features.space.names(chunk.counter, np.setdiff1d(columns, list(names)))
        if len(names) == len(columns):
            break
    holders = present.take(columns).row_sums().astype(int).tolist()
    return [
        RankedFeature(names[column], float(scores[column]), labels[pointed[column]], documents)
        for column, documents in zip(columns.tolist(), holders, strict=True)
    ]


def _most_surprising(present: Rows, sizes: Array) -> Array:
    """For each feature, the class that has it most in excess of its share, in standard errors."""
    features, class_sizes = present.row_of_entries(), sizes[present.indices]
    expected = present.row_sums()[features] * class_sizes / sizes.sum()
    excess = (present.data - expected) / np.sqrt(class_sizes * (sizes.sum() - class_sizes))
    order = np.lexsort((present.indices, -excess.round(12), features))
    return np.asarray(present.indices[order[present.indptr[:-1]]])


def _rank_columns(
    examples: Examples,
    recipe: FeatureRecipe,
    labels: tuple[str, ...],
    by: Ranking,
    only: str | None,
) -> Iterator[RankedFeature]:
    """A column points to the class whose values differ most from those of all the rows."""
    (chunk,) = examples.chunks()
    for name, joint in contingencies(chunk, len(labels), recipe, examples.form is Form.VECTOR):
        score = (
            information.mutual_information(joint) if by is Ranking.MI else information.chi2(joint)
        )
        within = joint.T / np.maximum(joint.sum(axis=0), 1)[:, None]
        divergences = information.kl_divergence(within, joint.sum(axis=1) / max(joint.sum(), 1))
        yield RankedFeature(name, score, only or labels[divergences.argmax()], int(joint.sum()))
