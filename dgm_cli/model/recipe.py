"""Everything that decides what training makes of some documents."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

from dgm_cli.choices import BayesKind, ClassWeight, Estimate, KernelName, Loss
from dgm_cli.features.recipe import FeatureRecipe

Part = TypeVar("Part", "Recipe", FeatureRecipe, "BayesMethod", "SvmMethod", "NetworkMethod")


@dataclass(frozen=True)
class WordAlphas:
    """A prior count for each listed word, and `others` for the rest."""

    path: str
    words: tuple[str, ...]
    alphas: tuple[float, ...]
    others: float


@dataclass(frozen=True)
class BayesMethod:
    kind: BayesKind
    alpha: float | WordAlphas | None = 1.0  # None until it has been fitted
    estimate: Estimate = Estimate.MEAN
    prior_alpha: float = 0.0
    max_count: int = 2

    @property
    def is_open(self) -> bool:
        """Whether fitting has yet to settle an option."""
        return self.alpha is None


@dataclass(frozen=True)
class SvmMethod:
    kernel: KernelName
    cost: float = 1.0
    loss: Loss = Loss.SQUARED_HINGE
    gamma: float | None = None  # None until it has been taken from the rows
    degree: int = 3
    hard_margin: bool = False

    @property
    def is_open(self) -> bool:
        return self.gamma is None and self.kernel is not KernelName.LINEAR


@dataclass(frozen=True)
class NetworkMethod:
    hidden: tuple[int, ...] | None  # None, like `epochs`, until it has been taken from the rows
    epochs: int | None = None

    @property
    def is_open(self) -> bool:
        return self.hidden is None or self.epochs is None


@dataclass(frozen=True)
class Recipe:
    method: BayesMethod | SvmMethod | NetworkMethod
    features: FeatureRecipe
    class_weight: ClassWeight = ClassWeight.NONE
    calibrate: bool = True
    positive: str | None = None  # the label that a spam model calls spam
    max_fp_rate: float = 0.001
    seed: int = 0
    trust_labels: bool = True  # if not, a spam model sets aside the mail that looks mislabelled
    min_precision: float | None = None

    def with_options(self, options: Mapping[str, Any]) -> "Recipe":
        """Set each option in whichever part of the recipe has a field of that name."""
        method = _updated(self.method, options)  # type: ignore[type-var]
        features = _updated(self.features, options)
        return replace(_updated(self, options), method=method, features=features)

    def option(self, name: str) -> Any:
        return (vars(self) | vars(self.method) | vars(self.features))[name]


def _updated(part: Part, options: Mapping[str, Any]) -> Part:
    return replace(part, **{f.name: options[f.name] for f in fields(part) if f.name in options})
