"""How an encoder's own files say to cut its input and to pool its output.

The files and their keys are those that sentence-transformers writes.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dgm_cli.arrays.types import Array, require

_MOST_TOKENS = 512  # attention takes time as their square

# From (texts, tokens, dimensions) to (texts, dimensions). No text is padded, so none needs a mask.
POOLINGS: dict[str, Callable[[Array], Array]] = {
    "cls": lambda tokens: tokens[:, 0],
    "max": lambda tokens: tokens.max(axis=1),
    "mean": lambda tokens: tokens.mean(axis=1),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=1) / tokens.shape[1] ** 0.5,
    "weightedmean": lambda tokens: np.average(tokens, 1, np.arange(1, tokens.shape[1] + 1)),
    "lasttoken": lambda tokens: tokens[:, -1],
}
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


@dataclass(frozen=True)
class EncoderSettings:
    poolings: tuple[str, ...]  # keys of `POOLINGS`, whose results go side by side
    most_tokens: int
    lower_case: bool

    @staticmethod
    def read(folder: Path, tokenizer_limit: int | None) -> "EncoderSettings":
        """Raises `ValueError` if a file is damaged. Where none gives a pooling, it is the mean."""
        sentence = _read_object(folder / "sentence_bert_config.json")
        most_tokens = (
            sentence.get("max_seq_length")
            or tokenizer_limit
            or _read_object(folder / "tokenizer_config.json").get("model_max_length")
            or _MOST_TOKENS
        )
        require(isinstance(most_tokens, int | float) and most_tokens > 2, "its length is wrong")
        lower_case = bool(sentence.get("do_lower_case"))
        return EncoderSettings(_poolings(folder), int(min(most_tokens, _MOST_TOKENS)), lower_case)

    def pool(self, tokens: Array) -> Array:
        return np.hstack([POOLINGS[name](tokens) for name in self.poolings])


def _poolings(folder: Path) -> tuple[str, ...]:
    path = min(folder.glob("*_Pooling/config.json"), default=None)
    if path is None:
        return ("mean",)
    config = _read_object(path)
    # Newer files name the modes, and older ones have a flag for each.
    named = config.get("pooling_mode") or [
        n for key, n in _POOLING_FLAGS.items() if config.get(key)
    ]
    names = tuple(map(str, named)) if isinstance(named, list) else (str(named),)
    require(names and set(names) <= POOLINGS.keys(), f"{path} gives no pooling that dgm knows")
    return names


def _read_object(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError:
        raise ValueError(f"{path} is not JSON") from None
    require(isinstance(content, dict), f"{path} is not a JSON object")
    return content
