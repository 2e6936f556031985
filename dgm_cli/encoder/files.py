"""Finding an encoder's files, in a folder or on huggingface.co.

Only weights and JSON are fetched or opened, so no code from a model's repository ever runs.
"""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from dgm_cli.errors import DataError, MissingError
from dgm_cli.files import user_path
from dgm_cli.records import Reporter

TOKENIZER = "tokenizer.json"
_SETTINGS = r"(\d+_Pooling/config|sentence_bert_config|tokenizer_config|tokenizer)\.json"
# Quantised weights come first: they are twice as fast, and classify as well.
_USUAL_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
_HUB_NAME = r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:/(?P<weights>.+\.onnx))?"
_EXAMPLE = "Xenova/all-MiniLM-L6-v2"


class EncoderFiles(NamedTuple):
    name: str  # on huggingface.co, or the folder's absolute path
    folder: Path
    weights: str  # the ONNX file, within the folder
    revision: str | None = None  # the commit, on huggingface.co

    def weight_files(self) -> list[Path]:
        """A large model keeps its tensors in files beside the graph."""
        graph = self.folder / self.weights
        return sorted(path for path in graph.parent.iterdir() if path.name.startswith(graph.name))


def find_encoder(
    name: str, reporter: Reporter, weights: str | None = None, revision: str | None = None
) -> EncoderFiles:
    """`name` is a folder or a name on huggingface.co. Either may go on to name an ONNX file."""
    path = Path(os.path.abspath(user_path(name)))
    if path.exists() and not revision:
        return _in_folder(path, weights)
    if not (parts := re.fullmatch(_HUB_NAME, name)):
        raise MissingError(
            f"there is no encoder at {name}. Give a folder, or a name such as {_EXAMPLE}."
        )
    repository, weights = parts["repository"], parts["weights"] or weights
    return _cached(repository, weights, revision) or _download(
        repository, weights, revision, reporter
    )


def _in_folder(path: Path, weights: str | None) -> EncoderFiles:
    folder = path
    if not path.is_dir():
        folder = path.parent if (path.parent / TOKENIZER).exists() else path.parent.parent
        weights = str(path.relative_to(folder))
    elif weights and not (folder / weights).exists():  # a copy may be laid out otherwise
        weights = None
    return EncoderFiles(str(folder), folder, _choose_weights(str(path), _listing(folder), weights))


def _listing(folder: Path) -> list[str]:
    paths = (*folder.glob("*"), *folder.glob("onnx/*"))
    return [str(path.relative_to(folder)) for path in paths if path.is_file()]


def _choose_weights(name: str, files: Collection[str], wanted: str | None) -> str:
    graphs = sorted(file for file in files if file.endswith(".onnx"))
    chosen = wanted or next((each for each in _USUAL_WEIGHTS if each in graphs), None)
    if chosen is None and len(graphs) > 1:
        raise DataError(f"the encoder {name} has several ONNX files. Name one: {name}/{graphs[0]}.")
    chosen = chosen or next(iter(graphs), "ONNX file")
    if lacking := [file for file in (chosen, TOKENIZER) if file not in files]:
        raise DataError(
            f"the encoder {name} has no {lacking[0]}. dgm needs a model that was exported to ONNX, "
            f"with its {TOKENIZER}, such as {_EXAMPLE}."
        )
    return chosen


def _cached(repository: str, weights: str | None, revision: str | None) -> EncoderFiles | None:
    """This never touches the network."""
    from huggingface_hub import try_to_load_from_cache

    try:
        tokenizer = try_to_load_from_cache(repository, TOKENIZER, revision=revision)
    except ValueError:  # a name that the hub does not allow, as `_download` will say
        return None
    if not isinstance(tokenizer, str):
        return None
    folder = Path(tokenizer).parent
    try:
        weights = _choose_weights(repository, _listing(folder), weights)
    except DataError:  # another program fetched some of its files
        return None
    return EncoderFiles(repository, folder, weights, revision=folder.name)


def _download(
    repository: str, weights: str | None, revision: str | None, reporter: Reporter
) -> EncoderFiles:
    import logging

    import huggingface_hub as hub
    from huggingface_hub.utils.tqdm import disable_progress_bars

    # It would print its own bars and advice, even under --quiet.
    hub.logging.set_verbosity(logging.ERROR)
    disable_progress_bars()
    reporter.note(f"Downloading the encoder {repository} from huggingface.co, this once.")
    try:
        listed = hub.model_info(repository, revision=revision).siblings
        files = [each.rfilename for each in listed or ()]
        weights = _choose_weights(repository, files, weights)
        # The graph comes last, so a cache that has it has the rest too.
        wanted = [file for file in files if re.fullmatch(_SETTINGS, file)]
        wanted += sorted((file for file in files if file.startswith(weights)), reverse=True)
        with reporter.progress("Downloading", len(wanted)) as advance:
            for file in wanted:
                hub.hf_hub_download(repository, file, revision=revision)
                advance(1)
    except DataError:
        raise
    except Exception as error:  # noqa: BLE001  (its HTTP client's errors are not its own)
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise MissingError(
            f"the encoder {repository} is no folder, is not cached, and cannot be downloaded "
            f"({reason}). Check its name and the network, or copy it into a folder."
        ) from None
    found = _cached(repository, weights, revision)
    assert found
    return found
