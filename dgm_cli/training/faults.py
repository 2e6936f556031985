"""Features and estimators number their rows and classes. These errors name them instead."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from dgm_cli.errors import DataError
from dgm_cli.features.table_space import NotANumberError
from dgm_cli.model.recipe import Recipe, SvmMethod
from dgm_cli.training.examples import TrainingSet


@contextmanager
def naming_rows(training: TrainingSet) -> Iterator[None]:
    try:
        yield
    except NotANumberError as error:
        (name,) = training.names(np.array([error.row]))
        raise DataError(
            f"{name}: {error}. Mend it and tokenize again with --sync, "
            f"or give --categorical {error.column!r}."
        ) from None


@contextmanager
def naming_classes(training: TrainingSet, recipe: Recipe) -> Iterator[None]:
    method = recipe.method
    if not (isinstance(method, SvmMethod) and method.hard_margin):
        yield  # and spare the import, which loads scipy's optimisers
        return
    from dgm_cli.solvers.separability import NotSeparableError

    try:
        yield
    except NotSeparableError as error:
        first, *second = (repr(training.labels[number]) for number in error.classes)
        kernel = method.kernel
        how = "linearly separable" if kernel == "linear" else f"separable by the {kernel} kernel"
        why = ""
        if error.twins:
            why = ": " + " and ".join(training.names(np.array(error.twins))) + " are alike"
        raise DataError(
            f"{first} and {second[0] if second else 'the other labels'} are not {how}{why}. "
            "Leave out --hard-margin to use the soft margin."
        ) from None
