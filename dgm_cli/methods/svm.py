"""`train-svm`: support vector machines, linear or with a kernel, with a soft or a hard margin."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, cast

from dgm_cli.choices import LEAST_COST, MOST_COST, KernelName
from dgm_cli.errors import DataError, UsageError
from dgm_cli.features.recipe import Weighting
from dgm_cli.methods.base import (
    ClassWeight,
    Fit,
    FitSettings,
    GivenOptions,
    Method,
    Recipe,
    steps_around,
    trusts_labels,
)
from dgm_cli.options import FLAG, POSITIVE, Choice, Number, WholeNumber, option
from dgm_cli.records import Form

if TYPE_CHECKING:
    from dgm_cli.arrays.rows import Rows
    from dgm_cli.features.block import EncodedDataset
    from dgm_cli.features.training_set import TrainingSet
    from dgm_cli.solvers.classifier import Classifier
    from dgm_cli.solvers.kernel_vote import KernelVote

_COST = Number(f"a number from {LEAST_COST:g} to {MOST_COST:g}", LEAST_COST, MOST_COST)
# For naive Bayes weighting only. Solving more exactly than this gains no held-out accuracy.
_LOOSE_TOLERANCE = 0.1
_BIAS_METRIC = 0.1  # at 1, the bias is half of every step, and is left wherever the last one put it
_NEGLIGIBLE_WEIGHT = 0.01
_MANY_LABELS = 200


class Loss(StrEnum):
    HINGE = "hinge"
    SQUARED_HINGE = "squared-hinge"
    LOGISTIC = "logistic"


@dataclass(frozen=True)
class Svm(Method):
    kernel: KernelName = option(
        KernelName.LINEAR, Choice(KernelName), "Text rarely needs more than linear, the default."
    )
    cost: float = option(1.0, _COST, "Cost of a mistake. Default: 1 to 30, by recipe.", flag="-C")
    loss: Loss = option(Loss.SQUARED_HINGE, Choice(Loss), "`logistic` is logistic regression.")
    gamma: float | None = option(None, POSITIVE, "Default: from the rows' spread.")
    degree: int = option(3, WholeNumber(1, 20), "Of `poly`. Default: 3.")
    hard_margin: bool = option(False, FLAG, "Allow no mistake, or say that none can do.")

    command = "train-svm"
    help = """Train a support vector machine. With no options it is the most accurate model here.

    Example:

    \b
      dgm train-svm
      dgm train-svm --kernel rbf -C 2 --gamma 2
    """
    extra_feature_options = ("scale",)
    convergence_advice = "Lower -C, or scale the features."
    ties_go_to_positive = True

    def default_recipes(self, given: GivenOptions, training: TrainingSet) -> list[Recipe]:
        """No options gives the best we know; a named kernel or weighting gives the textbook."""
        plain, is_text = training.plain_features, not training.form.is_tabular
        words = replace(plain, weighting=Weighting.TFIDF) if is_text else plain
        if self.hard_margin:
            return [Recipe(Svm(), words, calibrate=False)]
        if self.kernel is not KernelName.LINEAR:
            cost = 10.0 if self.kernel is KernelName.RBF else 1.0
            return [Recipe(Svm(cost=cost, loss=Loss.HINGE), words)]
        if not is_text or (
            "weighting" in given and given.recipe.features.weighting is not Weighting.NB
        ):
            return [Recipe(Svm(), plain)]
        features = replace(training.rich_features, weighting=Weighting.NB)
        if training.is_multi_label and self.loss is not Loss.LOGISTIC:
            return [Recipe(Svm(), features)]  # the hinge takes longer, and is no better here
        if training.form is Form.MAIL and given.recipe.positive:
            features = replace(features, ngrams=1, char_ngrams=False, min_documents=2)
            return [Recipe(Svm(cost=10.0), features, ClassWeight.BALANCED, trust_labels=False)]
        method = Svm(cost=30.0) if self.loss is Loss.LOGISTIC else Svm(loss=Loss.HINGE)
        return [Recipe(method, features, trust_labels=trusts_labels(given, training))]

    def validate(self, recipe: Recipe, given: GivenOptions, classes: int) -> None:
        if self.kernel is KernelName.LINEAR:
            given.refuse(["gamma"], "--kernel rbf and poly")
        elif self.loss is Loss.LOGISTIC:
            raise UsageError("--loss logistic is for the linear kernel. Leave out --kernel.")
        if self.kernel is not KernelName.POLY:
            given.refuse(["degree"], "--kernel poly")
        if self.hard_margin:
            if not given.recipe.trust_labels:
                raise UsageError(
                    "--hard-margin allows no wrong label. Leave out --no-trust-labels."
                )
            soft_options = ["cost", "loss"] + ["class_weight"] * recipe.is_balanced
            given.refuse(soft_options, "the soft margin, not --hard-margin")

    def multi_label_obstacle(self) -> str | None:
        if self.kernel is not KernelName.LINEAR:
            return f"--kernel {self.kernel}"
        return "--hard-margin" if self.hard_margin else None

    def neighbours(self, recipe: Recipe) -> Iterator[Recipe]:
        near = []
        if not self.hard_margin:
            near += [replace(self, cost=cost) for cost in steps_around(self.cost)]
        if self.gamma is not None:
            near += [replace(self, gamma=gamma) for gamma in steps_around(self.gamma)]
        if self.kernel is KernelName.POLY:
            near += [replace(self, degree=degree) for degree in (2, 3, 4)]
        if not self.hard_margin:
            near += [replace(self, loss=loss) for loss in (Loss.HINGE, Loss.SQUARED_HINGE)]
        return (replace(recipe, method=method) for method in near)

    @property
    def weightings_to_try(self) -> Sequence[Weighting]:
        return Weighting.NB, Weighting.TFIDF

    def printed_options(self, form: Form) -> list[str]:
        of_kernel = {KernelName.RBF: ["gamma"], KernelName.POLY: ["gamma", "degree"]}
        of_margin = ["hard_margin"] if self.hard_margin else ["cost", "loss"]
        return ["kernel", *of_kernel.get(self.kernel, []), *of_margin]

    def fit(self, dataset: EncodedDataset, settings: FitSettings) -> Fit:
        if self.kernel is not KernelName.LINEAR:
            return self._fit_kernel(dataset, settings)
        if self.hard_margin:
            return self._fit_hard_linear(dataset, settings)
        return self._fit_linear(dataset, settings)

    def _fit_linear(self, dataset: EncodedDataset, settings: FitSettings) -> Fit:
        from dgm_cli.solvers.dual_descent import Objective
        from dgm_cli.solvers.linear_svm import fit_linear_svm

        objective = Objective(self.cost, squared_hinge=self.loss is Loss.SQUARED_HINGE)
        metric_of, negligible = None, 0.0
        if dataset.log_ratios:
            # A spam filter is solved fully, since its threshold hangs on a few scores.
            has_many_machines = dataset.classes > 2 or dataset.is_multi_label
            if dataset.form is not Form.MAIL or has_many_machines:
                bias = _BIAS_METRIC + _bias_for_vectors(dataset)
                objective = replace(objective, tolerance=_LOOSE_TOLERANCE, bias_metric=bias)
                negligible = _NEGLIGIBLE_WEIGHT * min(self.cost, 1)
            if has_many_machines:
                metric_of = dataset.log_ratios.relative_size
        if self.loss is Loss.LOGISTIC:
            from dgm_cli.solvers.logistic import fit_logistic

            costs = self.cost * settings.row_weights(dataset)
            problem = dataset.rows, dataset.targets, dataset.classes, costs, metric_of, negligible
            return Fit(self, *fit_logistic(*problem, settings.threads, settings.advance))
        fit = fit_linear_svm(
            dataset.transform(dataset),  # not `dataset.rows`, which other fits may share
            dataset.targets,
            dataset.classes,
            objective,
            row_weights=settings.row_weights(dataset),
            metric_of=metric_of,
            negligible=negligible,
            hard_negatives=_takes_hard_negatives(dataset),
            seed=settings.seed,
            jobs=settings.threads,
            advance=settings.advance,
        )
        return Fit(self, *fit)

    def _fit_hard_linear(self, dataset: EncodedDataset, settings: FitSettings) -> Fit:
        from dgm_cli.solvers.hard_margin import fit_hard_margin_planes

        problem = dataset.rows, dataset.labels, dataset.classes
        planes = fit_hard_margin_planes(*problem, jobs=settings.threads, advance=settings.advance)
        return Fit(self, *planes.as_fit())

    def _fit_kernel(self, dataset: EncodedDataset, settings: FitSettings) -> Fit:
        from dgm_cli.solvers.gram import Kernel, default_gamma
        from dgm_cli.solvers.kernel_svm import fit_kernel_svm

        gamma = self.gamma or float(f"{default_gamma(dataset.rows):.3g}")
        kernel = Kernel(self.kernel, gamma, self.degree)
        problem = dataset.rows, dataset.labels, dataset.classes, kernel
        if self.hard_margin:
            from dgm_cli.solvers.hard_margin import fit_hard_margin

            fit = fit_hard_margin(*problem, jobs=settings.threads, advance=settings.advance)
        else:
            fit = fit_kernel_svm(
                *problem,
                self.cost,
                squared_hinge=self.loss is Loss.SQUARED_HINGE,
                row_weights=settings.row_weights(dataset),
                jobs=settings.threads,
                advance=settings.advance,
            )
        return Fit(replace(self, gamma=gamma), *fit)

    @property
    def needs_values_from_data(self) -> bool:
        return self.gamma is None and self.kernel is not KernelName.LINEAR

    @contextmanager
    def naming_errors(self, training: TrainingSet) -> Iterator[None]:
        from dgm_cli.solvers.classifier import NotSeparableError

        try:
            yield
        except NotSeparableError as error:
            first, *second = (repr(training.labels[number]) for number in error.classes)
            how = f"separable by the {self.kernel} kernel"
            if self.kernel is KernelName.LINEAR:
                how = "linearly separable"
            if error.equal_rows:
                how += f": {' and '.join(training.names(error.equal_rows))} are alike"
            raise DataError(
                f"{first} and {second[0] if second else 'the other labels'} are not {how}. "
                "Leave out --hard-margin to use the soft margin."
            ) from None

    @property
    def gives_logits(self) -> bool:
        return False

    def default_sharpness(self, classes: int) -> float:
        """Two classes score −f and f, and in logistic regression the log odds are f."""
        return 0.5 if self.loss is Loss.LOGISTIC and classes == 2 else 1.0

    def margins(
        self, classifier: Classifier, sizes: Sequence[float], row: Rows, label: int, score: float
    ) -> tuple[float, float] | None:
        """y f(x) and y f(x) / ‖w‖, in the machine that gave the label its score."""
        if self.loss is Loss.LOGISTIC:
            return None
        machine = label if len(sizes) > 1 else 0
        if self.kernel is not KernelName.LINEAR:
            machine, score = cast("KernelVote", classifier).closest_contest(row, label)
        return score, score * sizes[machine]

    def machines(self, classes: int) -> int:
        """A linear SVM has one for each class, and a kernel SVM one for each pair."""
        if self.loss is Loss.LOGISTIC:
            return 0
        is_paired = classes == 2 or self.kernel is not KernelName.LINEAR
        return classes * (classes - 1) // 2 if is_paired else classes


def _takes_hard_negatives(dataset: EncodedDataset) -> bool:
    """A textbook machine must be exact, and an index cannot search an encoder's dense vectors."""
    is_ours = dataset.log_ratios is not None
    return is_ours and dataset.classes > _MANY_LABELS and not dataset.features.dimensions


def _bias_for_vectors(dataset: EncodedDataset) -> float:
    """Centred vectors have no common direction, so the bias must do what common words would."""
    from dgm_cli.features.joined import JoinedBlock

    return dataset.block(JoinedBlock).vector_weight ** 2 if dataset.features.dimensions else 0.0
