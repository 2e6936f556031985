"""Opening the encoder that the user names, or the one that a store or a model records.

The libraries are an extra and slow to import, so the rest of dgm reaches them only through here.
"""

from __future__ import annotations

import os
from functools import lru_cache
from typing import TYPE_CHECKING

from dgm_cli.encoder.files import EncoderFiles, find_encoder
from dgm_cli.errors import DataError, MissingError, require_extra
from dgm_cli.records import SILENT, EncoderId, Reporter

if TYPE_CHECKING:
    from dgm_cli.encoder.encoder import Encoder

COPY_VARIABLE = "DGM_ENCODER"


def open_encoder(name: str, reporter: Reporter) -> Encoder:
    _require_libraries("--embed")
    return _load(find_encoder(name, reporter))


def reopen_encoder(recorded: EncoderId, owner: str, reporter: Reporter = SILENT) -> Encoder:
    """`owner` is the store or the model that has its vectors, as messages call it."""
    _require_libraries(f"{owner} uses the encoder {recorded.name}, which")
    copy = os.environ.get(COPY_VARIABLE)
    name, revision = (copy, None) if copy else (recorded.name, recorded.revision)
    remedy = f"name a folder with a copy of it in {COPY_VARIABLE}"
    if os.path.isabs(name) and not os.path.exists(name):
        raise MissingError(f"the encoder of {owner} is not at {name}. Put it there, or {remedy}.")
    try:
        encoder = _load(find_encoder(name, reporter, recorded.weights, revision))
    except MissingError as error:
        raise MissingError(f"{error} For {owner}, {remedy}.") from None
    if encoder.id != recorded:
        raise DataError(
            f"the encoder in {encoder.files.folder} is not the one that {owner} was made with: its "
            f"checksum is {encoder.id.checksum[:12]}, not {recorded.checksum[:12]}. Restore that "
            f"one, {remedy}, or tokenize into a new store and train again."
        )
    return encoder


def _load(files: EncoderFiles) -> Encoder:
    return _loaded(files, tuple(path.stat().st_mtime_ns for path in files.weight_files()))


@lru_cache(maxsize=1)
def _loaded(files: EncoderFiles, modified: tuple[int, ...]) -> Encoder:
    """Once for all of a run's batches. A long-lived program notices new weights."""
    from dgm_cli.encoder.encoder import Encoder

    return Encoder(files)


def _require_libraries(subject: str) -> None:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is read as onnxruntime is imported
    for module in ("onnxruntime", "tokenizers", "huggingface_hub"):
        require_extra(module, "embed", f"{subject} needs {module}")
