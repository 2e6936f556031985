"""Text classification and spam filtering.

The names in `__all__` are the whole Python API, and keep working in every later release.
Everything else in this package is private. docs/python.md has an example.
"""

from typing import TYPE_CHECKING, Any

from dgm_cli.compiled import heed_dgm_plain
from dgm_cli.errors import (
    BusyError,
    CheckError,
    DataError,
    DgmError,
    MissingError,
    StorageError,
    UsageError,
)
from dgm_cli.version import __version__ as __version__

if TYPE_CHECKING:
    from dgm_cli.api import (
        Model,
        Prediction,
        TextClassifier,
        load_model,
        predict,
        predict_frame,
        predict_texts,
        save_model,
        tokenize,
        train,
        train_nb,
        train_nn,
        train_svm,
    )

heed_dgm_plain()

__all__ = [
    "BusyError",
    "CheckError",
    "DataError",
    "DgmError",
    "MissingError",
    "Model",
    "Prediction",
    "StorageError",
    "TextClassifier",
    "UsageError",
    "load_model",
    "predict",
    "predict_frame",
    "predict_texts",
    "save_model",
    "tokenize",
    "train",
    "train_nb",
    "train_nn",
    "train_svm",
]


def __getattr__(name: str) -> Any:
    """Import on first use, since every command starts by importing this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from dgm_cli import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
