"""The three trainers. Their keyword options are the command line's, with `cost` for `-C`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from dgm_cli.files import PathName, user_path
from dgm_cli.modelfile.model import Model
from dgm_cli.records import Reporter
from dgm_cli.workflows.training.defaults import bayes_recipes, network_recipes, svm_recipes
from dgm_cli.workflows.training.train import train


class TrainingOptions(TypedDict, total=False):
    select: int
    features: PathName
    min_documents: int
    ngrams: int
    char_ngrams: bool
    punctuation: bool
    weighting: str
    categorical: Sequence[str]
    class_weight: str
    calibrate: bool
    positive: str
    max_fp_rate: float
    min_accuracy: float
    tune: bool
    tune_time: float  # seconds
    seed: int
    jobs: int
    cluster: str
    reporter: Reporter  # the command line's; not public


class BayesOptions(TrainingOptions, total=False):
    kind: str
    alpha: float | Path | Literal["auto"]
    estimate: str
    prior_alpha: float
    max_count: int
    bins: Sequence[str]


class SvmOptions(TrainingOptions, total=False):
    kernel: str
    cost: float
    gamma: float
    degree: int
    loss: str
    hard_margin: bool
    scale: bool


class NetworkOptions(TrainingOptions, total=False):
    hidden: Sequence[int]
    epochs: int


def train_nb(store: PathName, model: PathName, **options: Unpack[BayesOptions]) -> Model:
    """Train naive Bayes on the store, and save it as `model`."""
    return train(user_path(store), user_path(model), bayes_recipes, **_known(options, BayesOptions))


def train_svm(store: PathName, model: PathName, **options: Unpack[SvmOptions]) -> Model:
    """Train a support vector machine on the store, and save it as `model`."""
    return train(user_path(store), user_path(model), svm_recipes, **_known(options, SvmOptions))


def train_nn(store: PathName, model: PathName, **options: Unpack[NetworkOptions]) -> Model:
    """Train a feed-forward network on the store, and save it as `model`."""
    return train(
        user_path(store), user_path(model), network_recipes, **_known(options, NetworkOptions)
    )


def _known(options: Mapping[str, Any], declared: type) -> Mapping[str, Any]:
    if unknown := options.keys() - declared.__annotations__.keys():
        raise TypeError(f"unknown options: {', '.join(sorted(unknown))}")
    return options
