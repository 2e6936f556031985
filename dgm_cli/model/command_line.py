"""A recipe as the command that would train it again."""

import shlex
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from dgm_cli.choices import BayesKind, KernelName
from dgm_cli.features.recipe import FeatureList, FeatureRecipe
from dgm_cli.model.model import Model
from dgm_cli.model.recipe import BayesMethod, NetworkMethod, Recipe, SvmMethod, WordAlphas
from dgm_cli.records import Form

_PARTS = (Recipe, FeatureRecipe, BayesMethod, SvmMethod, NetworkMethod)
_DEFAULTS = {field.name: field.default for part in _PARTS for field in fields(part)}
_TRAINERS = {BayesMethod: "train-nb", SvmMethod: "train-svm", NetworkMethod: "train-nn"}

FLAGS = {name: "--" + name.replace("_", "-") for name in _DEFAULTS}
FLAGS |= {"cost": "-C", "only": "--features", "edges": "--bins"}


def command_line(model: Model) -> str:
    """An option whose default depends on the data, or on other options, is always spelled out."""
    recipe, is_text = model.recipe, not model.form.is_tabular
    always = _method_options(recipe, is_text)
    if is_text:
        always += ["ngrams", "char_ngrams", "punctuation"]
    if is_text or recipe.features.sparse_vectors:
        always += ["weighting"]
    always += ["class_weight"] * (model.form is Form.MAIL) + ["calibrate"]
    if recipe.positive and not (recipe.trust_labels and isinstance(recipe.method, BayesMethod)):
        always += ["trust_labels"]  # which --kind implies
    optional = ["min_documents", "select", "only", "categorical", "bins", "edges", "scale"]
    optional += ["estimate", "prior_alpha"] if isinstance(recipe.method, BayesMethod) else []
    optional += ["class_weight", "positive", "max_fp_rate", "min_precision", "seed"]
    names = dict.fromkeys(always + [n for n in optional if recipe.option(n) != _DEFAULTS[n]])
    words = [word for name in names for word in _spelled(name, recipe.option(name))]
    return shlex.join(["dgm", _TRAINERS[type(recipe.method)], *words])


def _method_options(recipe: Recipe, is_text: bool) -> list[str]:
    match recipe.method:
        case BayesMethod(kind=BayesKind.CATEGORICAL) if is_text:
            return ["kind", "alpha", "max_count"]
        case BayesMethod():
            return ["kind", "alpha"]
        case SvmMethod(kernel=kernel, hard_margin=hard):
            shape = {KernelName.RBF: ["gamma"], KernelName.POLY: ["gamma", "degree"]}
            return [
                "kernel",
                *shape.get(kernel, []),
                *(["hard_margin"] if hard else ["cost", "loss"]),
            ]
        case NetworkMethod():
            return ["hidden", "epochs"]


def _spelled(name: str, value: Any) -> Iterator[str]:
    flag = FLAGS[name]
    if isinstance(value, bool):
        yield flag if value else flag.replace("--", "--no-")
    elif name == "categorical":
        yield from (word for column in value for word in (flag, column))
    elif name == "edges":
        yield from (w for given in value for w in (flag, f"{given.column}={_text(given.edges)}"))
    elif value is not None:
        yield from (flag, _text(value))


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_text, value))
    if isinstance(value, WordAlphas | FeatureList):
        return value.path
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
