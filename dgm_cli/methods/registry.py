"""The list of methods. Each is imported when it is asked for, which keeps the start quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from dgm_cli.methods.base import Method


class Listing(NamedTuple):
    method: str  # its class, in `methods`
    classifiers: dict[str, str]  # what it can fit, in `solvers`, by the name that model files use


METHODS = {
    "train-nb": Listing(
        "bayes.Bayes",
        {
            "naive-bayes": "naive_bayes.NaiveBayes",
            "label-bayes": "label_bayes.LabelBayes",
            "fisher": "fisher.FisherClassifier",
            "weighted-bayes": "weighted_bayes.WeightedBayes",
            "vector-bayes": "vector_bayes.VectorBayes",
        },
    ),
    "train-svm": Listing(
        "svm.Svm", {"linear": "linear.Linear", "kernel-vote": "kernel_vote.KernelVote"}
    ),
    "train-nn": Listing("network.NeuralNetwork", {"network": "network.Network"}),
}


def method_class(command: str) -> type["Method"]:
    method: type[Method] = _import_class("methods", METHODS[command].method)
    return method


def kind_of(method: "Method", classifier: object) -> str:
    """What a model file calls this classifier."""
    name = type(classifier).__name__
    for kind, path in METHODS[method.command].classifiers.items():
        if path.endswith(f".{name}") and classes_of(kind)[0] is type(method):
            return kind
    raise LookupError(f"{method.command} must list {name} in METHODS, under a name of its own")


def classes_of(kind: object) -> tuple[type["Method"], type]:
    """The method and the classifier that a model file's kind stands for."""
    for command, entry in METHODS.items():
        if isinstance(kind, str) and kind in entry.classifiers:
            return method_class(command), _import_class("solvers", entry.classifiers[kind])
    raise ValueError("its classifier is unknown")


def _import_class(package: str, path: str) -> Any:
    module, name = path.split(".")
    return getattr(import_module(f"dgm_cli.{package}.{module}"), name)
