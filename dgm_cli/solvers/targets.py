"""What a solver is to learn: a class for each row, or any number of labels."""

from collections.abc import Callable

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array

Targets = Array | Rows  # each row's class number, or a label matrix


def members(targets: Targets) -> Callable[[int], Array]:
    """A function that gives a mask of the rows that have a label."""
    if not isinstance(targets, Rows):
        return lambda label: np.equal(targets, label)
    by_label = targets.transposed()
    return lambda label: by_label.slice(label, label + 1).to_dense()[0] > 0


def rows_by_label(targets: Targets, classes: int) -> Rows:
    """The transposed label matrix."""
    if isinstance(targets, Rows):
        return targets.transposed()
    count = len(targets)
    return Rows(
        np.arange(count + 1), targets.astype(np.int32), np.ones(count), classes
    ).transposed()


def against_the_rest(targets: Targets, classes: int) -> range:
    """The labels that need a machine. Of two classes that exclude each other, only the second."""
    return range(1, 2) if classes == 2 and not isinstance(targets, Rows) else range(classes)


def prior_odds(sizes: Array, documents: float, alpha: float) -> Array:
    """In a fold, no document may have a label, or every one. Those count as half a document."""
    within, without = (np.where(each > 0, each, 0.5) for each in (sizes, documents - sizes))
    return np.asarray(np.log((within + alpha) / (without + alpha)))
