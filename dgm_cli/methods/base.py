"""What a learning method must offer, and the recipe that joins one to its features."""

from __future__ import annotations

import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

from dgm_cli.errors import UsageError
from dgm_cli.features.recipe import FeatureRecipe, Weighting
from dgm_cli.options import (
    COUNT_OR_ZERO,
    FLAG,
    ON_OR_OFF,
    SHARE,
    TEXT,
    Choice,
    Share,
    given_flags,
    option,
    options_of,
)
from dgm_cli.records import Analysis, Form

if TYPE_CHECKING:
    from dgm_cli.arrays.rows import Rows
    from dgm_cli.arrays.types import Array
    from dgm_cli.features.block import EncodedDataset
    from dgm_cli.features.dataset import Dataset
    from dgm_cli.features.training_set import TrainingSet
    from dgm_cli.solvers.classifier import Classifier

Part = TypeVar("Part", "Recipe", "Method", FeatureRecipe)


class Method(ABC):
    """A frozen dataclass whose fields are the method's options. The model file holds it."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    command: ClassVar[str]  # as `registry.py` lists it
    help: ClassVar[str]
    extra_feature_options: ClassVar[tuple[str, ...]] = ()  # of `FeatureRecipe.FOR_SOME_METHODS`

    # Choosing a recipe. `self` has the user's values here, and the defaults for the rest.

    def resolve_against_store(self, given: GivenOptions, analysis: Analysis) -> GivenOptions:
        """Settle the options that need the store, such as a file of words."""
        return given

    @abstractmethod
    def default_recipes(self, given: GivenOptions, training: TrainingSet) -> list[Recipe]:
        """One recipe, or several for cross-validation to choose from.

        The caller lays the given options over each.
        """

    # Checking and tuning one. From here on, `self` is `recipe.method`.

    def validate(self, recipe: Recipe, given: GivenOptions, classes: int) -> None:
        """Raise `UsageError` if options contradict each other or the data."""
        return

    def multi_label_obstacle(self) -> str | None:
        """The option, as it is typed, that needs one label a document."""
        return None

    def unused_options(self, recipe: Recipe, given: GivenOptions) -> Iterator[tuple[str, str]]:
        """Options that would change nothing in this recipe, each with the reason."""
        return iter(())

    @property
    def two_label_option(self) -> str | None:
        """The option, as it is typed, that limits the method to two labels."""
        return None

    def neighbours(self, recipe: Recipe) -> Iterator[Recipe]:
        """For `--tune`: the recipe with one option changed, the most promising first."""
        return iter(())

    @property
    def weightings_to_try(self) -> Sequence[Weighting]:
        return ()

    def printed_options(self, form: Form) -> list[str]:
        """The options whose default depends on the data, so a printed command must give them."""
        return []

    implies_trust_labels: ClassVar[bool] = False  # True if giving those turns on --trust-labels

    em_options: ClassVar[tuple[str, ...]] = ()  # printed too, if unlabelled documents were used

    # Fitting.

    @property
    def has_textbook_em(self) -> bool:
        """Whether its own model is to guess the labels of unlabelled documents."""
        return False

    @abstractmethod
    def fit(self, dataset: EncodedDataset, settings: FitSettings) -> Fit: ...

    @property
    def needs_values_from_data(self) -> bool:
        """Whether `fit` has yet to take some option's value from the data."""
        return False

    def naming_errors(self, training: TrainingSet) -> AbstractContextManager[None]:
        """Solvers know rows and classes by number. This puts their names in a fit's errors."""
        return nullcontext()

    convergence_advice: ClassVar[str] = ""

    # What the classifier's scores mean.

    @property
    @abstractmethod
    def gives_logits(self) -> bool:
        """True if only the differences between scores matter; False if 0 is the boundary."""

    def default_sharpness(self, classes: int) -> float:
        """Without calibration, the probabilities are softmax(this × scores)."""
        return 1.0

    def allows_shift(self, features: FeatureRecipe) -> bool:
        """Whether calibration may move the boundary. A textbook model keeps its own."""
        return features.weighting is Weighting.NB

    ties_go_to_positive: ClassVar[bool] = False  # of two labels; otherwise, to the first

    def margins(
        self, classifier: Classifier, sizes: Sequence[float], row: Rows, label: int, score: float
    ) -> tuple[float, float] | None:
        """A row's functional and geometric margin, where `sizes` is `Fit.margins`."""
        return None

    def machines(self, classes: int) -> int:
        """How many margins a fit gives."""
        return 0


class FitSettings(NamedTuple):
    is_balanced: bool
    positive: int  # the class that is spam, or else the last one
    seed: int
    threads: int
    advance: Callable[[float], None]  # to call with shares of the work, which sum to 1

    def row_weights(self, dataset: Dataset) -> Array:
        return dataset.balanced_weights() if self.is_balanced else dataset.weights


class Fit(NamedTuple):
    method: Method  # with every option settled; this is what the model records
    classifier: Classifier
    converged: bool = True
    support: Array | None = None  # the rows that are support vectors
    margins: Array | None = None  # 1/‖w‖ of each machine
    epochs: int | None = None
    held_out: tuple[Array, Array] | None = None  # rows that the solver held out, and their scores


class ClassWeight(StrEnum):
    NONE = "none"
    BALANCED = "balanced"


_FP_RATE = Share("a share above 0 and below 1, such as 0.001", excluded=(0, 1))
_PRECISION = Share("a share above 0 and at most 1, such as 0.95", excluded=(0,))


@dataclass(frozen=True)
class Recipe:
    """Everything that decides what training makes of some documents."""

    help_panel = "Training"

    method: Method
    features: FeatureRecipe
    class_weight: ClassWeight = option(
        ClassWeight.NONE, Choice(ClassWeight), "With `balanced`, every class counts the same."
    )
    calibrate: bool = option(True, ON_OR_OFF, "Fit probabilities to held-out scores.")
    positive: str | None = option(
        None, TEXT, "Which of two labels is spam. Default: spam.", "LABEL"
    )
    max_fp_rate: float = option(0.001, _FP_RATE, "Of ham called spam. Default: 0.001.", "RATE")
    trust_labels: bool = option(
        True, ON_OR_OFF, "Set no mail aside as mislabelled. A named method implies it."
    )
    min_precision: float | None = option(
        None, _PRECISION, "Say `unsure` as often as it takes for other verdicts to be this right."
    )
    use_unlabelled: bool = option(False, FLAG, "Learn from the store's unlabelled documents too.")
    unlabelled_trust: float | None = option(
        None, SHARE, "How far to trust the guesses for those. Default: by held-out results."
    )
    seed: int = option(0, COUNT_OR_ZERO, "Fixes every random choice. Default: 0.")

    @property
    def is_balanced(self) -> bool:
        return self.class_weight is ClassWeight.BALANCED

    @property
    def wants_unlabelled(self) -> bool:
        return self.use_unlabelled or bool(self.unlabelled_trust)

    def fit_features(self, dataset: Dataset) -> EncodedDataset:
        from dgm_cli.features.joined import JoinedBlock
        from dgm_cli.features.table import TableBlock
        from dgm_cli.features.text import TextBlock

        if self.features.attribute_weight or self.features.encoder_weight:
            return JoinedBlock.fit(self.features, dataset)
        block = TableBlock if self.features.is_for_table(dataset.form) else TextBlock
        return block.fit(self.features, dataset)

    def fit_settings(
        self, positive: int, threads: int, advance: Callable[[float], None]
    ) -> FitSettings:
        return FitSettings(self.is_balanced, positive, self.seed, threads, advance)

    def command_line(self, form: Form) -> str:
        """The command that trains this very recipe, whatever the data."""
        printed = self.method.printed_options(form)
        if not form.is_tabular:
            printed += ["ngrams", "char_ngrams", "punctuation"]
        if not self.features.is_for_table(form):
            printed.append("weighting")
        if form is Form.MAIL:
            printed.append("class_weight")
        printed.append("calibrate")
        if self.unlabelled_trust:
            printed += self.method.em_options
        if self.positive and not (self.trust_labels and self.method.implies_trust_labels):
            printed.append("trust_labels")
        printed += [name for part in self._parts() for name in given_flags(part)]
        words = [word for name in dict.fromkeys(printed) for word in self.typed(name)]
        return shlex.join(["dgm", self.method.command, *words])

    def typed(self, name: str) -> list[str]:
        """One option's flag and value, as they are typed. `name` is its field's."""
        part = next(part for part in self._parts() if name in vars(part))
        declared, value = options_of(type(part))[name], vars(part)[name]
        return [] if value is None else declared.values.words(declared.flag, value)

    def _parts(self) -> tuple[FeatureRecipe, Method, Recipe]:
        return self.features, self.method, self


@dataclass(frozen=True)
class GivenOptions:
    """What the user asked for."""

    recipe: Recipe  # with the user's values, and the fields' defaults for the rest
    names: frozenset[str]  # of the fields that the user set

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def applied_to(self, recipe: Recipe) -> Recipe:
        return replace(
            self._copied(self.recipe, recipe),
            method=self._copied(self.recipe.method, recipe.method),
            features=self._copied(self.recipe.features, recipe.features),
        )

    def refuse(self, names: Iterable[str], meant_for: str) -> None:
        """Raise `UsageError` if one of these was given, unless as `--no-…`."""
        for name in filter(self.__contains__, names):
            flag = self.recipe.typed(name)[0]
            if not flag.startswith("--no-"):
                raise UsageError(f"{flag} is for {meant_for}. Leave it out.")

    def _copied(self, source: Part, target: Part) -> Part:
        return replace(
            target, **{name: vars(source)[name] for name in self.names & vars(source).keys()}
        )


def trusts_labels(given: GivenOptions, training: TrainingSet) -> bool:
    """By default only a spam model for text doubts them. In a table, classes overlap by nature."""
    return given.recipe.positive is None or training.form.is_tabular


def steps_around(value: float) -> list[float]:
    """For `--tune`: about three times the value, and a third of it."""
    steps = (float(f"{value * factor:.1g}") for factor in (10**0.5, 10**-0.5))
    return [step for step in steps if 1e-6 <= step <= 1e4]
