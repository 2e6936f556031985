"""Which format a language model's file has: it is read by its content, and written by its name."""

import gzip
import os
from contextlib import nullcontext
from io import BufferedReader
from pathlib import Path
from typing import cast

from dgm_cli.compression import COMPRESSED_SUFFIXES
from dgm_cli.errors import DataError, UsageError
from dgm_cli.files import refuse_foreign, replacing
from dgm_cli.language.arpa.read import NotArpaError, is_arpa, read_arpa
from dgm_cli.language.arpa.write import arpa_text
from dgm_cli.language.language_model import (
    LANGUAGE_FILE,
    LanguageModel,
    load_language_model,
    save_language_model,
)
from dgm_cli.records import Reporter

_GZIP_LEVEL = 4


def load_any(path: Path, reporter: Reporter) -> LanguageModel:
    if not path.exists() or path.is_dir() or _is_ours(path):
        return load_language_model(path)  # which also says what is wrong with the first two
    try:
        with path.open("rb") as stream:
            return read_arpa(stream, path, reporter)
    except NotArpaError:
        raise DataError(
            f"{path} is not a dgm language model, nor an ARPA file, which has a line \\data\\ "
            f"near its start. {LANGUAGE_FILE.remedy}"
        ) from None


def check_destination(path: Path, source: Path | None) -> None:
    """Refuse a `--save` that would lose a file, or only copy the `--lm` file `source`."""
    if source and path.exists() and source.exists() and os.path.samefile(path, source):
        raise UsageError(f"--save would replace {source}, which --lm reads. Name another file.")
    if not _is_named_arpa(path):
        if source and _is_ours(source):
            raise UsageError(
                "--save is for building a model, and --lm reads a finished one. "
                "Leave one of them out, or convert the model with --save FILE.arpa."
            )
        LANGUAGE_FILE.refuse_foreign(path)
    elif path.suffix.lower() not in (".arpa", ".gz"):
        raise UsageError(f"--save {path}: dgm packs ARPA only with gzip. End the name in .arpa.gz.")
    elif not _is_ours(path):  # dgm 1.0 wrote its own format under any name
        refuse_foreign(path, "an ARPA file", lambda stream: is_arpa(cast(BufferedReader, stream)))


def save_by_name(model: LanguageModel, path: Path) -> None:
    if not _is_named_arpa(path):
        save_language_model(model, path)
        return
    pieces = arpa_text(model, path)
    is_packed = path.suffix.lower() == ".gz"
    with (
        replacing(path) as draft,
        gzip.GzipFile("", "wb", _GZIP_LEVEL, draft, mtime=0)
        if is_packed
        else nullcontext(draft) as stream,
    ):
        stream.writelines(pieces)


def _is_named_arpa(path: Path) -> bool:
    return path.name.lower().endswith(tuple(f".arpa{end}" for end in ("", *COMPRESSED_SUFFIXES)))


def _is_ours(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once, and our format has to be mapped
        return False
    with path.open("rb") as stream:
        return LANGUAGE_FILE.format.recognises(stream)
