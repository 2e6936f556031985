"""A trained classifier with all that it needs to work without its store."""

from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from dgm_cli.arrays.file import FileFormat
from dgm_cli.arrays.plain import from_plain, to_plain
from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import Array, check_array, check_indices, require
from dgm_cli.choices import KernelName
from dgm_cli.features.table_space import TableSpace
from dgm_cli.features.text_space import TextSpace
from dgm_cli.model.file import ModelFile, Origin
from dgm_cli.model.recipe import Recipe, SvmMethod
from dgm_cli.records import Analysis, Form, Layout
from dgm_cli.solvers.calibration import Calibration
from dgm_cli.solvers.classifier import Classifier

MODEL_FILE = ModelFile(
    FileFormat("dgm-model", 2),
    "model",
    "Train one with `dgm train-svm` or `dgm train-nb`, or name another with --model.",
)
# What files call each classifier, and where it is. Only the one in use is imported.
_CLASSIFIERS = {
    "linear": ("linear", "Linear"),
    "naive-bayes": ("naive_bayes", "NaiveBayes"),
    "fisher": ("fisher", "FisherClassifier"),
    "weighted-bayes": ("weighted_bayes", "WeightedBayes"),
    "kernel-vote": ("kernel_vote", "KernelVote"),
    "network": ("network", "Network"),
}


@dataclass(frozen=True)
class Verdicts:
    """Bounds on the positive class's score less the other's."""

    spam_from: float
    ham_below: float


@dataclass(frozen=True, eq=False)
class Strongest:
    """Features that speak most for a class, and what one unit of each adds to its score."""

    names: Strings
    labels: Array  # int32
    weights: Array  # float64


@dataclass(frozen=True)
class HeldOutCounts:
    """How the model did on held-out documents, those set aside apart."""

    documents: int
    distinct: int  # with copies counted once
    correct: int  # by the likeliest label
    answered: int  # with a verdict other than `unsure`
    answered_correctly: int
    spam: int = 0  # these four of a spam model
    caught: int = 0
    false_positives: int = 0
    spamlike_ham: int = 0  # good mails that outscore half of the spam

    @property
    def accuracy(self) -> float:
        return self.correct / self.documents

    @property
    def ham(self) -> int:
        return self.documents - self.spam

    @property
    def catch(self) -> float:
        return self.caught / max(self.spam, 1)

    def check(self) -> None:
        counts = vars(self).values()
        is_sound = self.distinct > 0 and all(0 <= count <= self.documents for count in counts)
        require(is_sound, "its held-out counts disagree")


@dataclass(frozen=True)
class SetAside:
    """A mail that was not learned from, because its label is probably wrong."""

    id: str
    label: str
    text: str  # its sender and subject, or else its first words


@dataclass(frozen=True, eq=False)
class Insight:
    """What training found out, for `inspect`."""

    documents: tuple[int, ...]  # of each class
    strongest: Strongest
    converged: bool = True
    held_out_accuracy: float | None = None
    margins: tuple[float, ...] = ()  # 1/‖w‖ of each machine
    support_count: int = 0
    support_names: Strings | None = None  # the first few thousand
    epochs: int | None = None
    held_out: HeldOutCounts | None = None
    set_aside: tuple[SetAside, ...] = ()


@dataclass(frozen=True, eq=False)
class Model:
    labels: tuple[str, ...]  # sorted; a class's number is its place here
    analysis: Analysis
    form: Form
    layout: Layout | None
    recipe: Recipe
    space: TextSpace | TableSpace
    classifier: Classifier
    calibration: Calibration
    verdicts: Verdicts | None  # of a spam model
    insight: Insight
    min_probability: float | None = None  # below it a verdict is `unsure`: for --min-precision
    origin: Origin | None = None  # of a model that was loaded; the file does not hold it

    @property
    def positive(self) -> str | None:
        """The label that is spam, if this is a spam model."""
        return self.recipe.positive

    def check(self) -> None:
        classes = len(self.labels)
        require(classes == len(self.insight.documents) > 1, "its classes disagree")
        require((self.verdicts is None) == (self.positive is None), "its verdicts are incomplete")
        require(self.positive in (None, *self.labels[: 2 * (classes == 2)]), "its spam is no class")
        require(0 <= (self.min_probability or 0) <= 1, "its least probability is out of range")
        if self.insight.held_out:
            self.insight.held_out.check()
        self.calibration.check(classes)
        self.space.check()
        self.classifier.check(self.space.width, classes)
        strongest = self.insight.strongest
        for names in filter(None, (strongest.names, self.insight.support_names)):
            names.check()
        check_indices(strongest.labels, classes)
        check_array(strongest.weights, np.float64, len(strongest.labels))
        require(not np.isnan(strongest.weights).any(), "a number is undefined")
        require(len(strongest.names) == len(strongest.labels), "its features disagree")
        if isinstance(method := self.recipe.method, SvmMethod):
            is_paired = classes == 2 or method.kernel is not KernelName.LINEAR
            machines = classes * (classes - 1) // 2 if is_paired else classes
            require(len(self.insight.margins) >= machines, "its margins are incomplete")


def save_model(model: Model, path: Path) -> None:
    kinds = {class_name: kind for kind, (_, class_name) in _CLASSIFIERS.items()}
    content = {"kind": kinds[type(model.classifier).__name__], **to_plain(model)}
    del content["origin"]
    MODEL_FILE.save(path, content, _model_of)


def load_model(path: Path) -> Model:
    return MODEL_FILE.load(path, _model_of)


def _model_of(content: dict[str, Any], origin: Origin) -> Model:
    kind = content.pop("kind", None)
    require(isinstance(kind, str) and kind in _CLASSIFIERS, "its classifier is unknown")
    module, class_name = _CLASSIFIERS[kind]
    classifier_type = getattr(import_module(f"dgm_cli.solvers.{module}"), class_name)
    classifier = from_plain(classifier_type, content.get("classifier"))
    model = from_plain(Model, content | {"classifier": classifier})
    model.check()
    return replace(model, origin=origin)
