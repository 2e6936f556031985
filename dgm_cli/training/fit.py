"""What fitting a method gives, whichever the method."""

from collections.abc import Callable
from dataclasses import dataclass

from dgm_cli.arrays.types import Array
from dgm_cli.model.recipe import BayesMethod, NetworkMethod, SvmMethod
from dgm_cli.solvers.classifier import Classifier

Advance = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Fit:
    method: BayesMethod | SvmMethod | NetworkMethod  # with nothing left open
    classifier: Classifier
    converged: bool = True
    support: Array | None = None  # positions among the examples
    margins: Array | None = None
    epochs: int | None = None
    held_out: tuple[Array, Array] | None = None  # positions and their scores, if fitting gave some
