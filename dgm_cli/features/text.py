"""The features of text: which kinds a recipe asks for, which are kept, and how they are weighed."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array, check_array, check_magnitude, require
from dgm_cli.arrays.vocabulary import Vocabulary
from dgm_cli.choices import Ranking
from dgm_cli.features.block import EncodedDataset, FeatureBlock, Totals, highest
from dgm_cli.features.counter import COUNTERS, FeatureCounter, FeatureCounts, FeatureKind
from dgm_cli.features.dataset import Dataset
from dgm_cli.features.recipe import NGRAM_SIZES, FeatureRecipe, Weighting
from dgm_cli.kernels import weighing
from dgm_cli.kernels.keys import find_keys, number_keys
from dgm_cli.records import Form
from dgm_cli.solvers import information
from dgm_cli.solvers.log_ratios import LogRatios

# A word has many runs of characters, which would otherwise outweigh it.
_KIND_WEIGHTS = {FeatureKind("characters", 2): 0.5}
# The route says mostly which mailbox a mail came through, and fails when spam finds another.
_ROUTE_LENGTH = 0.3
_HEADERS_LENGTH = 0.7  # on held-out mail this ranks better than 1, most of all in a small store
_MANY_FEATURES = 2_000_000  # past this, n-grams seen once would be most of a model and little use
_RATIO_SMOOTHING = 0.5


@dataclass(frozen=True, eq=False)
class KindColumns:
    """The features of one kind that training kept."""

    kind: str
    size: int
    group: int
    keys: Array  # uint64, ascending


@dataclass(frozen=True, eq=False)
class TextBlock(FeatureBlock):
    """The columns of each kind of feature, side by side."""

    blocks: tuple[KindColumns, ...]
    group_lengths: tuple[float, ...]  # see `_Group`
    frequency: int  # what a count becomes: a constant of `kernels.weighing`
    scales: Array | None  # float32 (width,); with them, rows are normalised too

    @classmethod
    def fit(cls, recipe: FeatureRecipe, dataset: Dataset) -> EncodedDataset:
        groups, frequency = _plan(recipe, dataset.form)
        kinds = [kind for group in groups for kind in group.kinds]
        group_numbers = [number for number, group in enumerate(groups) for _ in group.kinds]
        found = _count_presence(dataset, kinds)
        kept = _choose_features(recipe, dataset, kinds, found)
        presence = Totals.of(_side_by_side(found, kept), dataset)

        widths = np.array(list(map(len, kept)))
        scales = log_ratios = None
        if recipe.weighting in (Weighting.LOG, Weighting.TFIDF, Weighting.NB):
            scales = np.repeat([_KIND_WEIGHTS.get(kind, 1.0) for kind in kinds], widths)
            if recipe.weighting is not Weighting.LOG:  # the inverse document frequency
                scales *= 1 + np.log((1 + dataset.size) / (1 + presence.overall))
            if recipe.weighting is Weighting.NB:
                group_widths = np.bincount(group_numbers, widths).astype(int)
                log_ratios = LogRatios(
                    presence.by_class, presence.overall, _RATIO_SMOOTHING, group_widths
                )
                scales *= np.sqrt(log_ratios.mean_size)
            scales = scales.astype(np.float32)
        columns = tuple(
            KindColumns(kind.name, kind.size, group, of_kind.keys[chosen])
            for kind, group, of_kind, chosen in zip(kinds, group_numbers, found, kept, strict=True)
        )
        block = cls(columns, tuple(group.length for group in groups), frequency, scales)
        return EncodedDataset.fitted(dataset, block, presence, log_ratios)

    def transform(self, counter: FeatureCounter, documents: Array) -> Rows:
        """Features that training did not keep are left out."""
        groups: dict[int, list[weighing.Block]] = {}
        scales = self.scales if self.width else None
        for group, found, columns in self._matched(counter):
            targets = np.empty(len(columns), weighing.TARGET)
            targets["column"] = columns
            targets["scale"] = 1 if scales is None else scales.take(columns)
            counts = found.counts
            groups.setdefault(group, []).append(
                (counts.indptr, counts.indices, counts.data, targets)
            )
        scaled = [(self.group_lengths[group], blocks) for group, blocks in groups.items()]
        normalise = self.scales is not None
        return Rows(*weighing.weigh_rows(scaled, documents, self.frequency, normalise), self.width)

    @property
    def width(self) -> int:
        return sum(len(block.keys) for block in self.blocks)

    def check(self) -> None:
        require(self.blocks, "it has no kind of feature")
        for block in self.blocks:
            require(block.kind in COUNTERS and NGRAM_SIZES.allows(block.size), "unknown features")
            require(0 <= block.group < len(self.group_lengths), "unknown features")
            check_array(block.keys, np.uint64, block.keys.size)
        require(0 <= self.frequency <= weighing.ONE_PLUS_LOG, "unknown weighting")
        check_magnitude(np.array(self.group_lengths))
        if self.scales is not None:
            check_array(self.scales, np.float32, self.width)
            check_magnitude(self.scales)

    def names(self, counter: FeatureCounter, columns: Array) -> dict[int, str]:
        return {
            int(our_columns[feature]): found.name(feature)
            for _, found, our_columns in self._matched(counter)
            for feature in np.flatnonzero(np.isin(our_columns, columns)).tolist()
        }

    def credit(self, counter: FeatureCounter, amounts: dict[int, float]) -> dict[str, float]:
        """The amount of a run of characters is shared among the words that hold it."""
        credits: dict[str, float] = {}
        for _, found, our_columns in self._matched(counter):
            columns = our_columns.tolist()
            if found.source_words:
                sources = [each for each in found.source_words() if columns[each[0]] in amounts]
            else:
                sources = [(n, found.name(n), 1.0) for n, c in enumerate(columns) if c in amounts]
            totals = np.bincount([n for n, _, _ in sources], [times for _, _, times in sources])
            for feature, word, times in sources:
                share = amounts[columns[feature]] * times / totals[feature]
                credits[word] = credits.get(word, 0.0) + share
        return credits

    def of_kinds(self, kinds: Container[str]) -> Array:
        wanted = [block.kind in kinds for block in self.blocks]
        return np.repeat(wanted, [len(block.keys) for block in self.blocks])

    def by_column(self, words: Sequence[str], values: Sequence[float], others: float) -> Array:
        """Each word's value in its column, and `others` in the rest."""
        vocabulary, numbers = Vocabulary.of(words)
        columns = find_keys(self.blocks[0].keys, vocabulary.keys)[numbers]  # words come first
        spread = np.full(self.width, others)
        spread[columns[columns >= 0]] = np.array(values)[columns >= 0]
        return spread

    def _matched(self, counter: FeatureCounter) -> Iterator[tuple[int, FeatureCounts, Array]]:
        """For each kind: its group, its counts, and our column for each counted feature, or -1."""
        start = 0
        for block in self.blocks:
            found = counter.count(FeatureKind(block.kind, block.size))
            places = find_keys(block.keys, found.keys)
            yield block.group, found, np.where(places < 0, places, places + start)
            start += len(block.keys)


class _Group(NamedTuple):
    """Kinds that are normalised together, so that a long body cannot outweigh the headers."""

    length: float
    kinds: tuple[FeatureKind, ...]


def _plan(recipe: FeatureRecipe, form: Form) -> tuple[list[_Group], int]:
    """The kinds of feature that a recipe means for this form of document, and the `frequency`."""
    frequencies = {Weighting.COUNTS: weighing.AS_IT_IS, Weighting.BINARY: weighing.ONE}
    frequency = frequencies.get(recipe.weighting, weighing.ONE_PLUS_LOG)
    if form.is_tabular:
        return [_Group(1.0, (FeatureKind("values"),))], frequency
    body = (*_body_kinds(recipe, form), FeatureKind("markup"))
    headers, route = FeatureKind("headers"), FeatureKind("route")
    if form is Form.MAIL and recipe.weighting is Weighting.NB:
        heading = _Group(_HEADERS_LENGTH, (headers,)), _Group(_ROUTE_LENGTH, (route,))
        return [_Group(1.0, body), *heading], weighing.ONE
    return [_Group(1.0, (*body, headers, route))], frequency


def _body_kinds(recipe: FeatureRecipe, form: Form) -> list[FeatureKind]:
    sizes = range(2, recipe.ngrams + 1)
    if not recipe.punctuation:
        kinds = [("words", 1), *(("word-ngrams", size) for size in sizes)]
    elif form is Form.MAIL or not sizes:  # a mail opens with a greeting or a quotation
        kinds = [("tokens", 1), *(("token-ngrams", size) for size in sizes)]
    else:
        kinds = [("tokens", 1), *(("marked-ngrams", size) for size in sizes)]
        kinds += [("openings", 1), ("openings", 2), ("length", 1)]
    if recipe.char_ngrams:
        # Naive Bayes takes overlapping runs for independent evidence, so it gets the longest only.
        shortest = 5 if recipe.weighting is Weighting.LOG else 2
        kinds += [("characters", shortest), ("syllables", 1), ("syllables", 2)]
    return [FeatureKind(*kind) for kind in kinds]


class _KindPresence(NamedTuple):
    """How many documents of each class have each feature of one kind."""

    keys: Array  # uint64, distinct, in any order
    by_class: Rows  # float64 (classes, features)

    def plus(self, other: _KindPresence) -> _KindPresence:
        keys = np.concatenate([self.keys, other.keys])
        firsts, columns = number_keys(keys)
        ours, theirs = np.split(columns, [len(self.keys)])
        total = self.by_class.move_columns(ours, len(firsts)).plus(
            other.by_class.move_columns(theirs, len(firsts))
        )
        return _KindPresence(keys[firsts], total)


def _count_presence(dataset: Dataset, kinds: Sequence[FeatureKind]) -> list[_KindPresence]:
    """In one pass over the documents."""
    stacks: list[list[_KindPresence]] = [[] for _ in kinds]
    for chunk in dataset.chunks():
        for kind, stack in zip(kinds, stacks, strict=True):
            found = chunk.counter.count(kind)
            stack.append(_KindPresence(found.keys, chunk.class_presence(found.counts)))
            # Merging parts of like size keeps the work near linear while the vocabulary grows.
            while len(stack) > 1 and len(stack[-2].keys) < 2 * len(stack[-1].keys):
                stack[-2:] = [stack[-2].plus(stack[-1])]
    for stack in stacks:
        while len(stack) > 1:
            stack[-2:] = [stack[-2].plus(stack[-1])]
    return [stack[0] for stack in stacks]


def _choose_features(
    recipe: FeatureRecipe, dataset: Dataset, kinds: list[FeatureKind], found: list[_KindPresence]
) -> list[Array]:
    """For each kind, the positions of the features to keep, in the order of their keys."""
    kept = [_eligible(recipe, dataset, *pair) for pair in zip(kinds, found, strict=True)]
    if recipe.select:
        presence = Totals.of(_side_by_side(found, kept), dataset)
        scores = feature_scores(presence.by_feature, presence.overall, dataset, Ranking.MI)
        keys = np.concatenate([each.keys[own] for each, own in zip(found, kept, strict=True)])
        is_selected = np.zeros(len(keys), bool)
        is_selected[highest(scores, recipe.select, [keys])] = True
        by_kind = np.split(is_selected, np.cumsum([len(own) for own in kept[:-1]], dtype=int))
        kept = [own[mask] for own, mask in zip(kept, by_kind, strict=True)]
    return [own[np.argsort(each.keys[own])] for each, own in zip(found, kept, strict=True)]


def feature_scores(present: Rows, holders: Array, dataset: Dataset, by: Ranking) -> Array:
    """How well each feature tells the classes apart; with several labels, summed over them."""
    if dataset.is_multi_label:
        of_labels = information.label_information if by is Ranking.MI else information.label_chi2
        return of_labels(present, holders, dataset.class_sizes, dataset.size)
    measure = information.presence_information if by is Ranking.MI else information.presence_chi2
    return measure(present, dataset.class_sizes)


def _eligible(
    recipe: FeatureRecipe, dataset: Dataset, kind: FeatureKind, found: _KindPresence
) -> Array:
    """The features that pass `--min-documents` and `--features`."""
    documents = Totals.of(found.by_class, dataset).overall
    is_plentiful = kind.name == "characters" or (
        kind.size > 1 and (documents > 0).sum() > _MANY_FEATURES
    )
    least = recipe.min_documents or (2 if is_plentiful else 0)
    eligible = (documents > 0) & (documents >= least - 1e-6)  # rows may weigh less than 1
    if recipe.only is not None:
        named = [np.empty(0, np.uint64)]
        for chunk in dataset.chunks():
            counts = chunk.counter.count(kind)
            wanted = [counts.name(n) in recipe.only.names for n in range(len(counts.keys))]
            named.append(counts.keys[np.array(wanted, bool)])
        eligible &= np.isin(found.keys, np.concatenate(named))
    return np.flatnonzero(eligible)


def _side_by_side(found: list[_KindPresence], kept: list[Array]) -> Rows:
    """(classes, features) of the kept features of every kind, in the order given."""
    width, start, parts = sum(map(len, kept)), 0, []
    for of_kind, chosen in zip(found, kept, strict=True):
        columns = np.full(len(of_kind.keys), -1, np.int32)
        columns[chosen] = np.arange(start, start + len(chosen))
        parts.append(of_kind.by_class.move_columns(columns, width))
        start += len(chosen)
    return Rows.interleave(parts)
