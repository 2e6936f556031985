"""What a solver returns, and what it raises when no classifier fits."""

from typing import NamedTuple, Protocol, runtime_checkable

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.errors import DataError

_MOST_SCORES = 500_000


@runtime_checkable
class Classifier(Protocol):
    """A frozen dataclass of numbers, strings, arrays, tuples and other such dataclasses.

    That is all a model file needs to know to save it. Classes are numbered from 0.
    """

    def scores(self, rows: Rows) -> Array:
        """Float64 (rows, classes); higher is likelier. A row's scores depend on that row alone."""

    def check(self, features: int, classes: int) -> None:
        """Raise `ValueError` unless the arrays fit each other and a problem of this size."""


@runtime_checkable
class Additive(Protocol):
    def contributions(self, row: Rows, label: int) -> Array:
        """What each entry of the one row adds to the label's score, for an exact `--explain`."""


def scoring_batch(classes: int) -> int:
    """How many rows to ask the scores of, since there may be thousands of classes."""
    return max(1, _MOST_SCORES // classes)


class SvmFit(NamedTuple):
    classifier: Classifier
    converged: bool
    support: Array  # the rows that are support vectors of some machine, ascending
    margins: Array  # 1/‖w‖ of each machine; pairs of classes go (0, 1), (0, 2) … (1, 2) …


class NotSeparableError(DataError):
    """`classes` holds two classes, or one that cannot be separated from all the rest.

    `equal_rows` holds two rows of different classes, if their being equal is the reason.
    """

    def __init__(self, classes: tuple[int, ...], equal_rows: tuple[int, int] | None = None) -> None:
        super().__init__("the classes are not separable. Use the soft margin.")
        self.classes, self.equal_rows = classes, equal_rows
