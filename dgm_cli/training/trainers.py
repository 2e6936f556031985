"""The three trainers. Their keyword options are the command line's, with `cost` for `-C`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, Unpack, get_type_hints

from dgm_cli import ranges
from dgm_cli.arguments import (
    choice,
    each,
    flag,
    number,
    path,
    path_text,
    refusal,
    text,
    texts,
    whole,
)
from dgm_cli.choices import BayesKind, ClassWeight, Estimate, KernelName, Loss, Weighting
from dgm_cli.files import PathName
from dgm_cli.model.model import Model
from dgm_cli.records import WARNINGS_ONLY, Reporter
from dgm_cli.training.defaults import bayes_recipes, network_recipes, svm_recipes
from dgm_cli.training.recipe_options import bin_options
from dgm_cli.training.train import Starter, train


def _alpha(name: str, value: Any) -> float | Path | str:
    if isinstance(value, os.PathLike):
        return path(name, value)
    if isinstance(value, str) and value == "auto":
        return "auto"
    wording = f'{ranges.NON_NEGATIVE.wording}, or "auto", or the Path of a file'
    return number(ranges.NON_NEGATIVE._replace(wording=wording), or_text=True)(name, value)


def _bins(name: str, value: Any) -> tuple[str, ...]:
    choices = texts(name, value)
    bin_options(choices)  # which refuses a bad one
    return choices


def _layers(name: str, value: Any) -> tuple[int, ...]:
    if not (layers := tuple(each(whole(ranges.COUNT), name, value))):
        raise refusal(name, value, "the units of at least one layer, such as [256, 128]")
    return layers


def _reporter(name: str, value: Any) -> Reporter:
    if not isinstance(value, Reporter):
        raise refusal(name, value, "none: it is for the command line")
    return value


class TrainingOptions(TypedDict, total=False):
    """Each option's type, and its check."""

    select: Annotated[int, whole(ranges.COUNT)]
    features: Annotated[PathName, path_text]
    min_documents: Annotated[int, whole(ranges.COUNT)]
    ngrams: Annotated[int, whole(ranges.NGRAMS)]
    char_ngrams: Annotated[bool, flag]
    punctuation: Annotated[bool, flag]
    weighting: Annotated[str, choice(Weighting)]
    categorical: Annotated[Sequence[str], texts]
    class_weight: Annotated[str, choice(ClassWeight)]
    calibrate: Annotated[bool, flag]
    positive: Annotated[str, text]
    max_fp_rate: Annotated[float, number(ranges.FP_RATE)]
    min_accuracy: Annotated[float, number(ranges.SHARE)]
    min_precision: Annotated[float, number(ranges.PRECISION)]
    guard: Annotated[bool, flag]
    trust_labels: Annotated[bool, flag]
    tune: Annotated[bool, flag]
    tune_time: Annotated[float, number(ranges.SECONDS)]
    seed: Annotated[int, whole(ranges.SEED)]
    jobs: Annotated[int, whole(ranges.COUNT)]
    cluster: Annotated[str, text]
    reporter: Annotated[Reporter, _reporter]  # the command line's; not public


class BayesOptions(TrainingOptions, total=False):
    kind: Annotated[str, choice(BayesKind)]
    alpha: Annotated[float | Path | Literal["auto"], _alpha]
    estimate: Annotated[str, choice(Estimate)]
    prior_alpha: Annotated[float, number(ranges.NON_NEGATIVE, or_text=True)]
    max_count: Annotated[int, whole(ranges.MAX_COUNT)]
    bins: Annotated[Sequence[str], _bins]


class SvmOptions(TrainingOptions, total=False):
    kernel: Annotated[str, choice(KernelName)]
    cost: Annotated[float, number(ranges.COST, or_text=True)]
    gamma: Annotated[float, number(ranges.POSITIVE, or_text=True)]
    degree: Annotated[int, whole(ranges.DEGREE)]
    loss: Annotated[str, choice(Loss)]
    hard_margin: Annotated[bool, flag]
    scale: Annotated[bool, flag]


class NetworkOptions(TrainingOptions, total=False):
    hidden: Annotated[Sequence[int], _layers]
    epochs: Annotated[int, whole(ranges.COUNT)]


def train_nb(store: PathName, model: PathName, **options: Unpack[BayesOptions]) -> Model:
    """Train naive Bayes on the store, and save it as `model`."""
    return _train(store, model, bayes_recipes, options, BayesOptions)


def train_svm(store: PathName, model: PathName, **options: Unpack[SvmOptions]) -> Model:
    """Train a support vector machine on the store, and save it as `model`."""
    return _train(store, model, svm_recipes, options, SvmOptions)


def train_nn(store: PathName, model: PathName, **options: Unpack[NetworkOptions]) -> Model:
    """Train a feed-forward network on the store, and save it as `model`."""
    return _train(store, model, network_recipes, options, NetworkOptions)


def _train(
    store: PathName, model: PathName, starter: Starter, options: Mapping[str, Any], declared: type
) -> Model:
    hints = get_type_hints(declared, include_extras=True)
    if unknown := options.keys() - hints.keys():
        raise TypeError(f"unknown options: {', '.join(sorted(unknown))}")
    checked = {
        name: hints[name].__metadata__[0](name, value)
        for name, value in options.items()
        if value is not None  # which stands for an option that was left out
    }
    checked.setdefault("reporter", WARNINGS_ONLY)
    return train(path("store", store), path("model", model), starter, **checked)
