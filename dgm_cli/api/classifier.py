"""A classifier for scikit-learn, which follows its protocol without depending on it."""

# scikit-learn calls the documents `X`.
# ruff: noqa: N803

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from importlib import import_module
from itertools import count
from typing import Any, Self

import numpy as np

from dgm_cli.api.frames import Frame
from dgm_cli.api.predictions import row_batches, text_batches
from dgm_cli.api.targets import Labels, Targets, spelling
from dgm_cli.api.training import TRAINERS, TrainingJob, keywords_of
from dgm_cli.api.wording import REWORDED_WARNINGS, rewording_errors
from dgm_cli.arrays.types import Array
from dgm_cli.errors import DataError, UsageError
from dgm_cli.labels import NO_LABELS, label_key
from dgm_cli.model.decisions import Decisions, decide, labels_applying, rows_at_a_time
from dgm_cli.model.model import Model
from dgm_cli.model.predict import features_of
from dgm_cli.options import FLAG, ArgumentError
from dgm_cli.sources.label_lists import printed_list

_NOT_FOR_Y = ("label_column", "label_separator")  # `y` holds the labels, each as it is
_LARGEST_SCORE = 1e30  # stands for infinity, which scikit-learn refuses
_NEARLY_0 = 1e-15


class TextClassifier:
    """Classifies raw texts, or the rows of a data frame.

    `method` is "svm", "nb" or "nn", and the options are those of `train`. Fitting sets `classes_`
    and `model_`, which `save_model` writes for the command line.
    """

    classes_: Array
    model_: Model
    _estimator_type = "classifier"  # what scikit-learn asked for before it had tags

    def __init__(self, method: str = "svm", **options: Any) -> None:
        self.method = method
        vars(self).update(dict.fromkeys(_option_names()))
        self.set_params(**options)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Every method's options, so that a search can vary the method. None leaves one out."""
        return {name: getattr(self, name) for name in ("method", *_option_names())}

    def set_params(self, **params: Any) -> Self:
        known = self.get_params()
        if unknown := sorted(params.keys() - known.keys()):
            raise ArgumentError(
                f"TextClassifier has no option {unknown[0]!r}. Choose from: {', '.join(known)}."
            )
        vars(self).update(params)
        return self

    def fit(self, X: Any, y: Any) -> Self:
        """`y` has a label for each document, a collection of labels, or a row of 0 and 1."""
        options = self.get_params()
        with rewording_errors():
            frame, targets = Frame.of_texts_or_table("X", X), Targets.of("y", y)
            _check_multi_label(options.pop("multi_label"), targets)
            classes = targets.classes()
            if lists := [c for c in classes if isinstance(c, str) and c and printed_list(c)]:
                REWORDED_WARNINGS.warn(
                    f"took the string {str(lists[0])!r} as one class. If y holds several labels a "
                    "document, give lists, as y.map(ast.literal_eval) makes them."
                )
            names = dict(zip(classes, _distinct_names(classes), strict=True))
            if options["positive"] is not None:
                named = (names[each] for each in classes if each == options["positive"])
                options["positive"] = next(named, spelling(options["positive"]))
            if options["jobs"] is None:
                options["jobs"] = 1  # as usual in scikit-learn, whose searches start the workers
            job = TrainingJob.of(options.pop("method"), options)
            job = replace(job, keywords=options | {"multi_label": targets.form.is_multi_label})
            rows = [row and tuple(names[label] for label in row) for row in targets.rows]
            model = job.run(frame, replace(targets, rows=rows), verbatim=True)
        positions = {name: position for position, name in enumerate(names.values())}
        self.model_, self.classes_, self._form = model, classes, targets.form
        self._positions = np.array([positions[label] for label in model.labels])  # in `classes_`
        return self

    def predict(self, X: Any) -> Any:
        """Each document's likeliest class; or the labels that apply, in the form that `y` had."""
        if self._fitted_model().is_multi_label:
            return self._form.of_mask(self._applying(X), self.classes_)
        classes = [self._positions[decisions.classes] for decisions in self._decide(X)]
        return self.classes_[np.concatenate([np.empty(0, int), *classes])]

    def predict_proba(self, X: Any) -> Array:
        """(documents, classes). Each of several labels has a probability of its own."""
        return self._by_class(X, lambda decisions: decisions.probabilities, 0.0)

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def decision_function(self, X: Any) -> Array:
        """(documents, classes); of two classes only the second's, which is above 0 if it wins.

        Each of several labels is above 0 where it applies.
        """
        scores = self._by_class(X, self._scores, -_LARGEST_SCORE)
        scores = scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)
        if len(self.classes_) == 2 and not self.model_.is_multi_label:
            return np.asarray((scores[:, 1] - scores[:, 0]) / 2)
        return scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the labelled documents. Of several labels, all must be right."""
        truths = Targets.of("y", y)
        if self._fitted_model().is_multi_label:
            given = [set(self.classes_[row]) for row in self._applying(X)]
        else:
            given = [{label} for label in self.predict(X)]
        if len(given) != len(truths.rows):
            raise ArgumentError(
                f"X has {len(given):,} documents, and y has {len(truths.rows):,}. "
                "Give a label for each."
            )
        rows = truths.rows
        if (columns := truths.form.columns) is not None:
            rows = self._by_position(columns, rows)
        labelled = [place for place, row in enumerate(rows) if row is not None]
        if not labelled:
            raise DataError("no document has a label in y, so there is nothing to score.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        is_right = [given[place] == set(rows[place] or ()) for place in labelled]
        return float(np.average(is_right, weights=weights))

    def __repr__(self) -> str:
        params = self.get_params().items()
        given = (f"{name}={value!r}" for name, value in params if value is not None)
        return f"{type(self).__name__}({', '.join(given)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so it is there."""
        utils = import_module("sklearn.utils")
        return utils.Tags(
            estimator_type="classifier",
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags(multi_label=True),
            input_tags=utils.InputTags(
                one_d_array=True, string=True, categorical=True, allow_nan=True
            ),
        )

    def get_metadata_routing(self) -> Any:
        """Where routing is turned on, a `Pipeline` scores only if its last step has this."""
        request = import_module("sklearn.utils.metadata_routing").MetadataRequest(repr(self))
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _fitted_model(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise _not_fitted("this TextClassifier is not fitted yet. Call fit first.")
        return self.model_

    def _decide(self, data: Any) -> Iterator[Decisions]:
        model = self._fitted_model()
        step = rows_at_a_time(model)
        with rewording_errors():
            frame = Frame.of_texts_or_table("X", data)
        if frame.is_bare_texts and not model.form.is_tabular:
            batches = text_batches(model, "X", frame.columns[0])
        else:
            reading = {"decimal_mark": self.get_params()["decimal_mark"], "id_column": "none"}
            batches = row_batches(model, frame, reading)
        for batch in batches:
            _, rows = features_of(model, batch)
            for start in range(0, len(batch), step):
                yield decide(model, model.classifier.scores(rows.slice(start, start + step)))

    def _by_class(self, data: Any, values: Callable[[Decisions], Array], absent: Any) -> Array:
        """With the columns of `classes_`. The model lacks a class that no document taught it."""
        parts = list(map(values, self._decide(data)))
        result = np.full((sum(map(len, parts)), len(self.classes_)), absent)
        if parts:
            result[:, self._positions] = np.concatenate(parts)
        return result

    def _applying(self, data: Any) -> Array:
        return self._by_class(
            data, lambda decisions: labels_applying(self.model_, decisions.probabilities), False
        )

    def _scores(self, decisions: Decisions) -> Array:
        model = self.model_
        if model.multi_label is None:
            return decisions.scores
        threshold = np.clip(model.min_probability or 0.0, _NEARLY_0, 1 - _NEARLY_0)
        log_odds = model.multi_label.calibration.log_odds(decisions.scores)
        return np.asarray(log_odds - np.log(threshold / (1 - threshold)))

    def _by_position(self, columns: tuple[Any, ...], rows: list[Labels]) -> list[Labels]:
        """The columns of a 0/1 matrix that have no names are those of `classes_`."""
        if columns != tuple(range(len(columns))):
            return rows
        if len(columns) != len(self.classes_):
            raise ArgumentError(
                f"y has {len(columns):,} columns. Give one for each of the "
                f"{len(self.classes_):,} in classes_."
            )
        return [row and tuple(self.classes_[list(row)]) for row in rows]


@cache
def _option_names() -> tuple[str, ...]:
    names = {name for method in TRAINERS for name in keywords_of(method)}
    return tuple(sorted(names.difference(_NOT_FOR_Y)))


def _check_multi_label(asked: object, targets: Targets) -> None:
    if FLAG.check_optional("multi_label", asked) not in (None, targets.form.is_multi_label):
        raise ArgumentError(
            f"multi_label={asked} contradicts y. For several labels a document, and only for "
            "that, give y as lists of labels or as a matrix of 0 and 1."
        )


def _distinct_names(classes: Iterable[Any]) -> Iterator[str]:
    """What the model calls each class. It would take `a` and `A` for one, so one is `a (2)`."""
    taken = {label_key(NO_LABELS), ""}
    for label in classes:
        name = plain = spelling(label)
        numbers = count(2)
        while label_key(name) in taken:
            name = f"{plain} ({next(numbers)})".strip()
        taken.add(label_key(name))
        yield name


def _not_fitted(message: str) -> Exception:
    """A program that uses scikit-learn can also catch it as that library's `NotFittedError`."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", ValueError)
    error: Exception = type("NotFittedError", (UsageError, theirs), {})(message)
    return error
