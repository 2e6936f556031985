"""Saving an evaluation as a web page."""

import logging
import os
from importlib import import_module
from pathlib import Path

from dgm_cli.errors import StorageError, UsageError
from dgm_cli.evaluation.summary import Evaluation
from dgm_cli.files import replacing
from dgm_cli.model.describe import describe_model
from dgm_cli.model.model import Model

_FEATURES = 10  # of each class


def check_report(path: Path) -> None:
    """Raise what would stop the page from being written, as far as that can be known."""
    # It would tell a quiet cron job about its font cache.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    try:
        import_module("matplotlib.figure")
    except ImportError as error:
        raise UsageError(
            f"--report needs matplotlib ({error}). "
            "In dgm's clone, run `pip install '.[report]'`, or the same with pipx or uv."
        ) from None
    # `--report test.csv`, with the page's name forgotten, must not cost the test file.
    if path.exists() and not (path.is_file() and path.suffix.lower() in (".html", ".htm")):
        raise UsageError(f"--report would replace {path}, which is no page. Name a FILE.html.")
    folder = path.resolve().parent
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise StorageError(
            f"cannot write {path}: its folder is missing or read-only. Name another place."
        )


def write_report(evaluation: Evaluation, model: Model, path: Path) -> None:
    from dgm_cli.evaluation.report import page

    content = page(evaluation, describe_model(model, _FEATURES)["strongest"])
    with replacing(path) as stream:
        stream.write(content.encode())
