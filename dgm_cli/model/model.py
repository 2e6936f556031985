"""A trained classifier with all that it needs to work without its store."""

import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.arrays.file import FileFormat
from dgm_cli.arrays.plain import from_plain, to_plain
from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import Array, check_array, check_indices, require
from dgm_cli.errors import UsageError
from dgm_cli.features.block import FeatureBlock
from dgm_cli.features.joined import JoinedBlock
from dgm_cli.features.table import TableBlock
from dgm_cli.features.text import TextBlock
from dgm_cli.methods.base import Recipe
from dgm_cli.methods.registry import classes_of, kind_of
from dgm_cli.model.file import ModelFile, Origin
from dgm_cli.records import SILENT, Analysis, EncoderId, Form, Layout, Reporter
from dgm_cli.solvers.calibration import Calibration
from dgm_cli.solvers.classifier import Classifier
from dgm_cli.solvers.label_calibration import LabelCalibration

MODEL_FILE = ModelFile(
    FileFormat("dgm-model", 2),
    "model",
    "Train one with `dgm train-svm` or `dgm train-nb`, or name another with --model.",
)
_FEATURE_BLOCKS: Any = TextBlock | TableBlock | JoinedBlock  # a file's field names say which it has
_OMIT_NONE = {"omit_none": True}


@dataclass(frozen=True)
class SpamThresholds:
    """Bounds on the positive class's score less the other's."""

    spam_from: float
    ham_below: float


@dataclass(frozen=True, eq=False)
class StrongestFeatures:
    """Features that speak most for a class, and what one unit of each adds to its score."""

    names: Strings
    labels: Array  # int32
    weights: Array  # float64


@dataclass(frozen=True)
class LabelCounts:
    """Of (document, label) pairs."""

    true: int
    given: int
    right: int

    @property
    def micro_f1(self) -> float:
        return 2 * self.right / max(self.true + self.given, 1)

    @property
    def precision(self) -> float:
        return self.right / max(self.given, 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.true, 1)


@dataclass(frozen=True)
class HeldOutCounts:
    """How the model did on held-out documents, those set aside apart."""

    documents: int
    distinct: int  # with copies counted once
    correct: int  # by the likeliest label; of several labels, with all of them right
    answered: int  # with a verdict other than `unsure`
    answered_correctly: int
    # Only a spam model has the rest.
    spam: int = 0
    caught: int = 0
    false_positives: int = 0
    spamlike_ham: int = 0  # good mails that outscore half of the spam
    labels: LabelCounts | None = field(default=None, metadata=_OMIT_NONE)  # if multi-label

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
        counts = [count for name, count in vars(self).items() if name != "labels"]
        is_sound = self.distinct > 0 and all(0 <= count <= self.documents for count in counts)
        if pairs := self.labels:
            is_sound &= 0 <= pairs.right <= min(pairs.true, pairs.given)
        require(is_sound, "its held-out counts are out of range")


@dataclass(frozen=True)
class SetAside:
    """A mail that was not learned from, because its label is probably wrong."""

    id: str
    label: str
    text: str  # its sender and subject, or else its first words


@dataclass(frozen=True)
class BaseStore:
    """The store of `--base`, and what training took from it."""

    path: str  # absolute
    documents: int  # labelled, and not in the model's own store
    relabelled: int  # of those, the mails that took the own store's label for their sender


@dataclass(frozen=True)
class MultiLabel:
    """What only a model of several labels a document has."""

    calibration: LabelCalibration  # in place of the model's, which makes the labels compete
    documents: int  # that it learned from
    separator: str | None  # `--label-separator` of the training sheet


@dataclass(frozen=True, eq=False)
class Insight:
    """What training found out, for `inspect`."""

    documents: tuple[int, ...]  # of each class
    strongest: StrongestFeatures
    converged: bool = True
    held_out_accuracy: float | None = None
    margins: tuple[float, ...] = ()  # 1/‖w‖ of each machine
    support_count: int = 0
    support_names: Strings | None = None  # the first few thousand
    epochs: int | None = None
    held_out: HeldOutCounts | None = None
    set_aside: tuple[SetAside, ...] = ()
    unlabelled: int | None = field(default=None, metadata=_OMIT_NONE)  # documents learned from


@dataclass(frozen=True, eq=False)
class Model:
    labels: tuple[str, ...]  # sorted; a class's number is its place here
    analysis: Analysis
    form: Form
    layout: Layout | None
    recipe: Recipe
    space: FeatureBlock  # the fitted features
    classifier: Classifier
    calibration: Calibration
    verdicts: SpamThresholds | None  # of a spam model
    insight: Insight
    # Below it a verdict is `unsure`, for --min-precision; or one of several labels does not apply.
    min_probability: float | None = None
    base: BaseStore | None = field(default=None, metadata=_OMIT_NONE)
    multi_label: MultiLabel | None = field(default=None, metadata=_OMIT_NONE)
    encoder: EncoderId | None = field(default=None, metadata=_OMIT_NONE)  # if `space` has vectors
    origin: Origin | None = None  # of a model that was loaded; the file does not hold it

    @property
    def positive(self) -> str | None:
        """The label that is spam, if this is a spam model."""
        return self.recipe.positive

    @property
    def is_multi_label(self) -> bool:
        return self.multi_label is not None

    @property
    def gives_logits(self) -> bool:
        """See `Method.gives_logits`. Each of several labels has its own boundary."""
        return self.recipe.method.gives_logits and not self.is_multi_label

    @property
    def gap_per_score(self) -> int:
        """Thresholds bound the gap between two scores; users see the positive class's score."""
        return 1 if self.recipe.method.gives_logits else 2

    @property
    def documents(self) -> int:
        """How many it learned from, or set aside."""
        return self.multi_label.documents if self.multi_label else sum(self.insight.documents)

    @property
    def command_line(self) -> str:
        base = f" --base {shlex.quote(self.base.path)}" if self.base else ""
        return self.recipe.command_line(self.form) + base

    @property
    def own_documents(self) -> int:
        """How many labelled documents its store had, without the base's."""
        return self.documents - (self.base.documents if self.base else 0)

    def check(self) -> None:
        classes = len(self.labels)
        require(
            classes == len(self.insight.documents) > 1,
            "its labels do not match its counts of documents",
        )
        require(
            (self.verdicts is None) == (self.positive is None),
            "its spam thresholds do not match its positive label",
        )
        if self.positive is not None:
            require(classes == 2, "it is a spam model, but has more than two labels")
            require(self.positive in self.labels, "its positive label is not one of its labels")
        require(0 <= (self.min_probability or 0) <= 1, "its least probability is out of range")
        if self.base:
            is_sound = 0 <= self.base.relabelled <= self.base.documents and self.own_documents >= 0
            require(is_sound and "\0" not in self.base.path, "its base is out of range")
        if self.insight.held_out:
            self.insight.held_out.check()
        self.calibration.check(classes)
        if self.multi_label:
            self.multi_label.calibration.check(classes)
            require(self.min_probability is not None, "it has no threshold for its labels")
            require(self.positive is None, "it is a spam model, but gives several labels")
        self.space.check()
        dimensions = self.encoder.dimensions if self.encoder else 0
        require(self.space.dimensions == dimensions, "its features do not fit its encoder")
        self.classifier.check(self.space.width, classes)
        strongest = self.insight.strongest
        for names in filter(None, (strongest.names, self.insight.support_names)):
            names.check()
        check_indices(strongest.labels, classes)
        check_array(strongest.weights, np.float64, len(strongest.labels))
        require(not np.isnan(strongest.weights).any(), "a number is undefined")
        require(
            len(strongest.names) == len(strongest.labels),
            "its strongest features do not match their names",
        )
        machines = self.recipe.method.machines(classes)
        require(len(self.insight.margins) >= machines, "its margins are incomplete")


def check_model_destination(path: Path) -> None:
    if path.suffix.lower() != ".joblib":  # a *.joblib may always be replaced
        MODEL_FILE.refuse_foreign(path)


def save_model(model: Model, path: Path) -> None:
    content = {"kind": kind_of(model.recipe.method, model.classifier), **to_plain(model)}
    del content["origin"]
    MODEL_FILE.save(path, content, _model_of)


def load_model(path: Path, reporter: Reporter = SILENT, *, copy: bool = False) -> Model:
    model = MODEL_FILE.load(path, _model_of, copy=copy)
    warn_of_versions(model.analysis, f"the model {path}", reporter)
    return model


def load_single_label_model(path: Path, command: str, reporter: Reporter) -> Model:
    model = load_model(path, reporter)
    if model.is_multi_label:
        raise UsageError(
            f"the model {path} gives several labels a document, and `dgm {command}` needs one "
            "verdict for each mail. Use `dgm predict`, or a store without --multi-label."
        )
    return model


def _model_of(content: dict[str, Any], origin: Origin) -> Model:
    """`from_plain` goes by declared types, so the parts with abstract types are built first."""
    method_class, classifier_class = classes_of(content.pop("kind", None))
    recipe = content.get("recipe")
    if isinstance(recipe, dict):
        recipe["method"] = from_plain(method_class, recipe.get("method"))
    content["space"] = from_plain(_FEATURE_BLOCKS, content.get("space"))
    content["classifier"] = from_plain(classifier_class, content.get("classifier"))
    model = from_plain(Model, content)
    model.check()
    return replace(model, origin=origin)
