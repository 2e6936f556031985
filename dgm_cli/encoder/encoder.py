"""Running an encoder: texts in, and a vector of length 1 for each."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from functools import cached_property
from multiprocessing import parent_process

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from dgm_cli.arrays.types import Array, require
from dgm_cli.encoder.files import TOKENIZER, EncoderFiles
from dgm_cli.encoder.settings import EncoderSettings
from dgm_cli.errors import DataError, DgmError
from dgm_cli.records import EncoderId
from dgm_cli.solvers.threads import Progress, run_in_threads

_BATCH_TOKENS = 512  # larger batches are no faster, since they outgrow the processor's cache
_POOLED_OUTPUT, _TOKEN_OUTPUTS = "sentence_embedding", ("last_hidden_state", "token_embeddings")
_INPUTS: dict[str, Callable[[Array], Array]] = {
    "input_ids": np.asarray,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.indices(ids.shape)[1],
}
_PROBE = "Where is my new card?"


class Encoder:
    def __init__(self, files: EncoderFiles) -> None:
        self.files = files
        with self._naming_faults("cannot be loaded"):
            tokenizer = Tokenizer.from_file(files.folder / TOKENIZER)
            limit = tokenizer.truncation.max_length if tokenizer.truncation else None
            self.settings = EncoderSettings.read(files.folder, limit)
            tokenizer.truncation, tokenizer.padding = Truncation(self.settings.most_tokens), None
            self._tokenizer = tokenizer.compile()
            self._session = _session(files)
            self._inputs = {each.name: each.type for each in self._session.get_inputs()}
            require(self._inputs.keys() <= _INPUTS.keys(), f"it takes {', '.join(self._inputs)}")
            outputs = [each.name for each in self._session.get_outputs()]
            self._output = next(
                (name for name in (_POOLED_OUTPUT, *_TOKEN_OUTPUTS) if name in outputs), outputs[0]
            )
            self._probe = np.array(self._token_ids([_PROBE]))
            self._dimensions = self._run(self._probe).shape[1]

    @cached_property
    def id(self) -> EncoderId:
        """The checksum covers all that decides a vector."""
        files, state = self.files, hashlib.sha256(json.dumps(astuple(self.settings)).encode())
        for path in (*files.weight_files(), files.folder / TOKENIZER):
            with path.open("rb") as stream:
                state.update(hashlib.file_digest(stream, "sha256").digest())
        checksum = state.hexdigest()
        return EncoderId(checksum, self._dimensions, files.name, files.weights, files.revision)

    def encode(
        self,
        texts: Sequence[str],
        threads: int,
        advance: Callable[[float], None] = lambda share: None,
        *,
        repeatable: bool = False,
    ) -> Array:
        """Float16 (texts, dimensions). If `repeatable`, a vector depends on its own text alone."""
        numbers: dict[str, int] = {}
        copies = [numbers.setdefault(text, len(numbers)) for text in texts]
        vectors = np.zeros((len(numbers), self._dimensions), np.float16)

        def encode_batch(batch: Array, _: Progress) -> None:
            vectors[batch] = self._run(np.array([ids[number] for number in batch.tolist()]))

        with self._naming_faults("failed"):
            ids = self._token_ids(list(numbers))
            budget = 1 if repeatable and self._depends_on_batch else _BATCH_TOKENS
            threads = 1 if parent_process() else threads  # other workers have the other cores
            run_in_threads(encode_batch, list(_batches(ids, budget)), threads, advance)
        return vectors.take(np.array(copies, int), axis=0)

    @cached_property
    def _depends_on_batch(self) -> bool:
        """A quantised model takes its scales from the whole batch."""
        together = self._run(np.vstack([self._probe, self._probe[:, ::-1]]))
        return not np.allclose(together[0], self._run(self._probe)[0], atol=1e-5)

    def _token_ids(self, texts: list[str]) -> list[Array]:
        if self.settings.lower_case:
            texts = [text.lower() for text in texts]
        # A `[SEP]` that the user wrote is text.
        encodings = self._tokenizer.encode_batch(texts, encode_special_tokens=True)
        return [np.array(each.ids, np.int32) for each in encodings]

    def _run(self, ids: Array) -> Array:
        feed = {
            name: _INPUTS[name](ids).astype(np.int32 if kind == "tensor(int32)" else np.int64)
            for name, kind in self._inputs.items()
        }
        output = self._session.run([self._output], feed)[0].astype(np.float32, copy=False)
        vectors = self.settings.pool(output) if output.ndim == 3 else output
        require(vectors.ndim == 2 and np.isfinite(vectors).all(), "it gives no vector of numbers")
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))

    @contextmanager
    def _naming_faults(self, what: str) -> Iterator[None]:
        try:
            yield
        except (DgmError, OSError, MemoryError):
            raise
        except Exception as error:  # noqa: BLE001  (its errors have no common class)
            reason = " ".join(str(error).split()).rstrip(".")
            raise DataError(
                f"the encoder in {self.files.folder} {what}: {reason}. "
                "Check that it is a sentence encoder, or delete it and fetch it again."
            ) from None


def _session(files: EncoderFiles) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a batch on each core is faster than all cores on one
    options.log_severity_level = 4  # its errors are raised, so it need not print them too
    graph = str(files.folder / files.weights)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _batches(ids: list[Array], most_tokens: int) -> Iterator[Array]:
    """The numbers of texts of equal length, which need no padding. An empty one is in no batch."""
    lengths = np.array(list(map(len, ids)), int)
    for length in np.unique(lengths[lengths > 0]).tolist():
        alike, size = np.flatnonzero(lengths == length), max(most_tokens // length, 1)
        yield from (alike[start : start + size] for start in range(0, len(alike), size))
