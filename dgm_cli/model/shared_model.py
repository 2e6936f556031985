"""Giving workers a model without sending it: each maps the same file."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

from dgm_cli.errors import DgmError
from dgm_cli.model.file import Origin
from dgm_cli.model.model import Model, load_model
from dgm_cli.parallel import NotHereError
from dgm_cli.records import Document

Result = TypeVar("Result")


class WithModel(Generic[Result]):
    """A task for `Reader.run`. A whole run uses one model, even if its file is replaced."""

    def __init__(
        self, model: Model | Origin, task: Callable[[Model, list[Document]], Result]
    ) -> None:
        self._model, self._task = model, task

    def __reduce__(self) -> tuple[Any, ...]:
        origin = self._model.origin if isinstance(self._model, Model) else None
        return WithModel, (origin or self._model, self._task)

    def __call__(self, documents: list[Document]) -> Result:
        model = self._model if isinstance(self._model, Model) else _reopen(self._model)
        return self._task(model, documents)


@lru_cache(maxsize=1)
def _reopen(origin: Origin) -> Model:
    try:
        model = load_model(origin.path)
    except (DgmError, OSError):
        raise NotHereError(origin.path) from None
    if model.origin != origin:
        raise NotHereError(origin.path)
    return model
