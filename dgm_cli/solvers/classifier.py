"""What every fitted classifier offers."""

from typing import Protocol, runtime_checkable

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array


@runtime_checkable
class Classifier(Protocol):
    """A frozen dataclass of numbers, strings, arrays, tuples and other such dataclasses.

    That is all a model file needs to know to save it. Classes are numbered from 0.
    """

    def scores(self, rows: Rows) -> Array:
        """Float64 (rows, classes); higher is likelier. A row's scores depend on that row alone."""

    def check(self, features: int, classes: int) -> None:
        """Raise `ValueError` unless the arrays fit each other and a problem of this size."""
