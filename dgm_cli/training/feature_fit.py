"""Fitting features on training examples: which to keep, and how much each weighs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.choices import Weighting
from dgm_cli.errors import DataError
from dgm_cli.features.blocks import Block
from dgm_cli.features.examples import Examples
from dgm_cli.features.plan import BLOCK_WEIGHTS, fewest_documents, plan_of
from dgm_cli.features.presence import Presence, survey
from dgm_cli.features.ranking import best, contingencies
from dgm_cli.features.recipe import FeatureRecipe
from dgm_cli.features.table_fit import fit_attributes
from dgm_cli.features.table_space import TableSpace
from dgm_cli.features.text_space import BlockColumns, TextSpace
from dgm_cli.records import Form
from dgm_cli.solvers.information import mutual_information, presence_information
from dgm_cli.solvers.log_ratios import LogRatios

_RATIO_SMOOTHING = 0.5


@dataclass(frozen=True, eq=False)
class Features:
    """A fitted space with its examples in it, which any number of methods can be fitted on."""

    space: TextSpace | TableSpace
    examples: Examples
    present: Rows  # (classes, features): how many examples have each
    log_ratios: LogRatios | None = None  # under naive Bayes weighting

    def batches(self) -> Iterator[tuple[Rows, Array]]:
        """Rows and their labels. Those of a streamed store are never all in memory."""
        if self.examples.is_streamed:
            for chunk in self.examples.chunks():
                yield self.space.encode(chunk.counter, chunk.rows), chunk.labels
        else:
            yield self.rows, self.examples.labels

    @cached_property
    def rows(self) -> Rows:
        return self.encode(self.examples)

    def encode(self, examples: Examples) -> Rows:
        return Rows.stack([self.space.encode(c.counter, c.rows) for c in examples.chunks()])


def fit_features(recipe: FeatureRecipe, examples: Examples) -> Features:
    is_table = examples.form.is_tabular and not recipe.sparse_vectors
    return _fit_table(recipe, examples) if is_table else _fit_text(recipe, examples)


def require_features(features: Features, recipe: FeatureRecipe) -> None:
    if not features.space.width:
        filters = {"--features": recipe.only, "--min-documents": recipe.min_documents}
        culprits = " and ".join(name for name, value in filters.items() if value is not None)
        advice = f"Check {culprits}." if culprits else "Check `dgm tokenize --print SOURCE`."
        raise DataError(f"the labelled documents have no feature to learn from. {advice}")


def _fit_table(recipe: FeatureRecipe, examples: Examples) -> Features:
    (chunk,) = examples.chunks()
    absent_is_zero = examples.form is Form.VECTOR
    attributes = list(fit_attributes(chunk, recipe, absent_is_zero))
    if recipe.only is not None:
        attributes = [attribute for attribute in attributes if attribute.name in recipe.only.names]
    if recipe.select:
        tables = dict(contingencies(chunk, examples.classes, recipe, absent_is_zero))
        scores = np.array([mutual_information(tables[attribute.name]) for attribute in attributes])
        attributes = [attributes[number] for number in np.sort(best(scores, recipe.select))]
    space = TableSpace(tuple(attributes), absent_is_zero)
    rows = space.encode(chunk.counter, chunk.rows)
    return Features(space, examples, rows.sum_by(chunk.labels, examples.classes, presence=True))


def _fit_text(recipe: FeatureRecipe, examples: Examples) -> Features:
    plan = plan_of(recipe, examples.form)
    placed = [(block, number) for number, group in enumerate(plan.groups) for block in group.blocks]
    blocks = [block for block, _ in placed]
    presences = survey(examples, blocks)
    kept = [_eligible(*pair, recipe, examples) for pair in zip(blocks, presences, strict=True)]
    if recipe.select:
        kept = _most_informative(presences, kept, recipe.select, examples.class_sizes)
    kept = [own[np.argsort(p.keys[own])] for p, own in zip(presences, kept, strict=True)]
    present = _side_by_side(presences, kept)

    widths = np.array(list(map(len, kept)))
    scales = log_ratios = None
    if recipe.weighting in (Weighting.LOG, Weighting.TFIDF, Weighting.NB):
        scales = np.repeat([BLOCK_WEIGHTS.get(block, 1.0) for block in blocks], widths)
        if recipe.weighting is not Weighting.LOG:
            scales *= 1 + np.log((1 + len(examples)) / (1 + present.column_sums()))
        if recipe.weighting is Weighting.NB:
            group_widths = np.bincount([group for _, group in placed], widths).astype(int)
            log_ratios = LogRatios(present, _RATIO_SMOOTHING, group_widths)
            scales *= np.sqrt(log_ratios.mean_size)
        scales = scales.astype(np.float32)
    columns = tuple(
        BlockColumns(block.kind, block.size, group, presence.keys[own])
        for (block, group), presence, own in zip(placed, presences, kept, strict=True)
    )
    lengths = tuple(group.length for group in plan.groups)
    space = TextSpace(columns, lengths, plan.frequency, scales)
    return Features(space, examples, present, log_ratios)


def _eligible(block: Block, presence: Presence, recipe: FeatureRecipe, examples: Examples) -> Array:
    documents = presence.by_class.column_sums()
    eligible = documents >= (recipe.min_documents or fewest_documents(block, documents))
    if recipe.only is not None:
        named = [np.empty(0, np.uint64)]
        for chunk in examples.chunks():
            counted = chunk.counter.count(block)
            wanted = [counted.name(n) in recipe.only.names for n in range(len(counted.keys))]
            named.append(counted.keys[np.array(wanted, bool)])
        eligible &= np.isin(presence.keys, np.concatenate(named))
    return np.flatnonzero(eligible)


def _most_informative(
    presences: list[Presence], kept: list[Array], count: int, class_sizes: Array
) -> list[Array]:
    scores = presence_information(_side_by_side(presences, kept).transposed(), class_sizes)
    keys = np.concatenate([p.keys[own] for p, own in zip(presences, kept, strict=True)])
    chosen = np.zeros(len(keys), bool)
    chosen[best(scores, count, [keys])] = True
    by_block = np.split(chosen, np.cumsum([len(own) for own in kept[:-1]], dtype=int))
    return [own[mask] for own, mask in zip(kept, by_block, strict=True)]


def _side_by_side(presences: list[Presence], kept: list[Array]) -> Rows:
    """(classes, features) of the kept columns of every block, in the order given."""
    width, start, parts = sum(map(len, kept)), 0, []
    for presence, own in zip(presences, kept, strict=True):
        columns = np.full(len(presence.keys), -1, np.int32)
        columns[own] = np.arange(start, start + len(own))
        parts.append(presence.by_class.move_columns(columns, width))
        start += len(own)
    return Rows.interleave(parts)
