"""The options that say which features to derive from the terms, and how to weigh them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import ClassVar

from dgm_cli.errors import UsageError
from dgm_cli.options import (
    COUNT,
    ON_OR_OFF,
    PATH,
    TEXTS,
    Choice,
    Number,
    ValueType,
    WholeNumber,
    option,
    spell,
)
from dgm_cli.records import Form

NGRAM_SIZES = WholeNumber(1, 5)
_MOST_BINS = 10_000
_WEIGHT = Number("a number from 0 to 100", 0, 100)


class Weighting(StrEnum):
    COUNTS = "counts"
    BINARY = "binary"
    LOG = "log"
    TFIDF = "tfidf"
    NB = "nb"


@dataclass(frozen=True)
class ColumnEdges:
    column: str
    edges: tuple[float, ...]


@dataclass(frozen=True)
class FeatureList:
    """Features named as `rank-features` names them. A model keeps them, and so needs no file."""

    path: str
    names: frozenset[str] = frozenset()  # none until the file has been read

    def __str__(self) -> str:
        return self.path


class _FeatureFile(ValueType[FeatureList]):
    command_line_type, metavar = Path, "FILE"

    def check(self, name: str, value: object) -> FeatureList:
        return FeatureList(str(PATH.check(name, value)))


class _BinCount(ValueType[int | None]):
    """`--bins N`."""

    command_line_type, metavar = list[str], "N|COLUMN=A,B"

    def check(self, name: str, value: object) -> int | None:
        return parse_bins(TEXTS.check(name, value))[0]


class _BinEdges(ValueType[tuple[ColumnEdges, ...]]):
    """`--bins COLUMN=A,B`."""

    command_line_type, metavar = list[str], "N|COLUMN=A,B"

    def check(self, name: str, value: object) -> tuple[ColumnEdges, ...]:
        return parse_bins(TEXTS.check(name, value))[1]

    def words(self, flag: str, value: tuple[ColumnEdges, ...]) -> list[str]:
        return [word for each in value for word in (flag, f"{each.column}={spell(each.edges)}")]


BINS_HELP = "Cut numeric columns into N intervals, or one of them at these edges."
CATEGORICAL: tuple[str, ...] = option(
    (), TEXTS, "A table column whose values are categories, even numbers.", "COLUMN"
)


@dataclass(frozen=True)
class FeatureRecipe:
    """The defaults are the textbook's: plain counts of plain words."""

    help_panel = "Features"

    ngrams: int = option(1, NGRAM_SIZES, "Runs of up to N words.")
    char_ngrams: bool = option(False, ON_OR_OFF, "Runs of characters.")
    punctuation: bool = option(False, ON_OR_OFF, "Marks, and how a text opens and ends.")
    weighting: Weighting = option(
        Weighting.COUNTS, Choice(Weighting), "What a feature's count becomes."
    )
    min_documents: int | None = option(None, COUNT, "Keep the features that N documents have.")
    select: int | None = option(
        None, COUNT, "Keep the K features of highest mutual information.", "K"
    )
    only: FeatureList | None = option(
        None, _FeatureFile(), "Keep those that `rank-features` wrote here.", keyword="features"
    )
    attribute_weight: float | None = option(
        None, _WEIGHT, "Of attribute columns; the words have 1. Default: by held-out results."
    )
    encoder_weight: float | None = option(
        None, _WEIGHT, "Likewise of the vectors from --embed. 0 leaves them out."
    )
    # For tables, and some for attribute columns.
    sparse_vectors: bool = False  # LIBSVM values are treated as word counts, not as a table's cells
    categorical: tuple[str, ...] = CATEGORICAL
    intervals: bool = False  # whether numbers are cut into intervals
    bins: int | None = option(None, _BinCount(), BINS_HELP)
    edges: tuple[ColumnEdges, ...] = option((), _BinEdges(), BINS_HELP, keyword="bins")
    scale: bool = option(True, ON_OR_OFF, "Map numeric columns to -1..1, as is the default.")

    # A trainer takes these only if its method names them.
    FOR_SOME_METHODS: ClassVar = ("bins", "edges", "scale")

    def is_for_table(self, form: Form) -> bool:
        return form.is_tabular and not self.sparse_vectors

    def neighbours(self, weightings: Sequence[Weighting]) -> Iterator["FeatureRecipe"]:
        """For `--tune` on text: this recipe with one option changed, the most promising first."""
        yield from (replace(self, ngrams=n) for n in (1, 2, 3) if abs(n - self.ngrams) == 1)
        yield replace(self, char_ngrams=not self.char_ngrams)
        yield from (replace(self, weighting=weighting) for weighting in weightings)
        yield replace(self, punctuation=not self.punctuation)
        yield from (replace(self, min_documents=least) for least in (1, 2, 4))


def parse_bins(choices: tuple[str, ...]) -> tuple[int | None, tuple[ColumnEdges, ...]]:
    """The last `N`, and every `COLUMN=A,B`."""
    count, columns = None, []
    for choice in choices:
        column, _, written = choice.rpartition("=")
        try:
            if column:
                edges = tuple(sorted({float(edge) for edge in written.split(",")}))
                columns.append(ColumnEdges(column, edges))
                is_valid = all(map(math.isfinite, edges))
            else:
                count = int(written)
                is_valid = 1 < count <= _MOST_BINS
        except ValueError:
            is_valid = False
        if not is_valid:
            raise UsageError(
                f"--bins {choice} is neither a number of intervals, 2 or more, nor a column's "
                "edges. Write it like --bins 5 or --bins age=18,65."
            )
    return count, tuple(columns)
