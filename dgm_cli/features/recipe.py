"""Which features to derive from the terms, and how to weigh them."""

from dataclasses import dataclass

from dgm_cli.choices import Weighting


@dataclass(frozen=True)
class ColumnEdges:
    column: str
    edges: tuple[float, ...]


@dataclass(frozen=True)
class FeatureList:
    """Names as `rank-features` gives them."""

    path: str
    names: frozenset[str]


@dataclass(frozen=True)
class FeatureRecipe:
    """The defaults are the textbook's: plain counts of plain words."""

    ngrams: int = 1
    char_ngrams: bool = False
    punctuation: bool = False  # and with it, where a document starts and ends
    weighting: Weighting = Weighting.COUNTS
    min_documents: int | None = None  # None leaves it to each kind of feature
    select: int | None = None
    only: FeatureList | None = None

    # For tables.
    sparse_vectors: bool = False  # LIBSVM values stand as counts, rather than as a table's cells
    categorical: tuple[str, ...] = ()  # columns that are categories though they look like numbers
    intervals: bool = False  # whether numbers are cut into intervals
    bins: int | None = None
    edges: tuple[ColumnEdges, ...] = ()
    scale: bool = True
