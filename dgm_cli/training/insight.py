"""What to remember about a fit, so that `inspect` needs no store."""

import re
from collections.abc import Iterator

import numpy as np

from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import Array
from dgm_cli.features.block import EncodedDataset, highest
from dgm_cli.features.counter import READABLE_KINDS
from dgm_cli.features.training_set import TrainingSet
from dgm_cli.methods.base import Fit
from dgm_cli.model.decisions import feature_weights
from dgm_cli.model.model import BaseStore, Insight, SetAside, StrongestFeatures

_CANDIDATES = 4_000
_MOST_KEPT = 50  # features of each class
_MOST_SUPPORT_NAMES = 5_000
_HEADING_WORDS = 12


def gather_insight(
    training: TrainingSet, dataset: EncodedDataset, fit: Fit, set_aside: Array
) -> Insight:
    """`set_aside` has the ascending numbers of the rows that were not learned from."""
    support = None if fit.support is None else dataset.documents[fit.support]
    guessed = int(np.count_nonzero(dataset.documents >= len(training)))
    return Insight(
        documents=tuple(np.bincount(training.label_matrix.indices).tolist()),
        strongest=_strongest(training, dataset, fit),
        converged=fit.converged,
        margins=() if fit.margins is None else tuple(fit.margins.tolist()),
        support_count=0 if support is None else len(support),
        support_names=(
            None if support is None else Strings.of(training.names(support[:_MOST_SUPPORT_NAMES]))
        ),
        epochs=fit.epochs,
        set_aside=_described(training, set_aside) if len(set_aside) else (),
        unlabelled=guessed or None,
    )


def base_of(training: TrainingSet) -> BaseStore | None:
    if training.snapshot.base is None:
        return None
    path = str(training.snapshot.base.absolute())
    return BaseStore(path, int((~training.is_own).sum()), int(training.is_relabelled.sum()))


def _described(training: TrainingSet, rows: Array) -> tuple[SetAside, ...]:
    labels = [training.labels[number] for number in training.classes[rows]]
    texts = (" ".join(heading_of(terms)).strip() for terms in training.corpus(rows).tokens())
    return tuple(map(SetAside, training.names(rows), labels, texts))


def heading_of(terms: list[str]) -> tuple[str, str]:
    """A stored mail's sender and subject. Its terms do not say which address was only a name."""
    senders = [term.removeprefix("from:") for term in terms if re.match("from:.+@", term)]
    subject = [term.removeprefix("subject:") for term in terms if term.startswith("subject:")]
    words = subject or [term for term in terms if ":" not in term]
    return ", ".join(dict.fromkeys(senders)), " ".join(words[:_HEADING_WORDS])


def _strongest(training: TrainingSet, dataset: EncodedDataset, fit: Fit) -> StrongestFeatures:
    """The weightiest of the features that are typical of a class; a rare word's weight is noise."""
    space, is_table = dataset.features, dataset.features.is_table
    gives_logits = fit.method.gives_logits and not dataset.is_multi_label
    chosen: list[tuple[int, int, float]] = []
    typical = _typical(dataset, max(_CANDIDATES // dataset.classes, 2))
    for label, columns in enumerate(typical):
        weights = feature_weights(fit.classifier, columns, space.width, gives_logits)[:, label]
        ranked = highest(np.abs(weights) if is_table else weights, _MOST_KEPT)
        chosen += [(label, columns[n], weights[n]) for n in ranked if is_table or weights[n] > 0]
    names: dict[int, str] = {}
    wanted = np.unique(np.array([column for _, column, _ in chosen], int))
    for chunk in training.sample.chunks():
        names |= space.names(chunk.counter, wanted)
    chosen = [entry for entry in chosen if entry[1] in names]
    return StrongestFeatures(
        Strings.of(names[column] for _, column, _ in chosen),
        np.array([label for label, _, _ in chosen], np.int32),
        np.array([weight for _, _, weight in chosen], np.float64),
    )


def _typical(dataset: EncodedDataset, count: int) -> Iterator[Array]:
    """For each class, the features that most of its documents have and few of the others'."""
    presence, sizes, space = dataset.presence.by_class, dataset.class_sizes, dataset.features
    everywhere = dataset.presence.overall
    readable = space.of_kinds(READABLE_KINDS)
    for label, size in enumerate(sizes.tolist()):
        if space.is_table and space.width <= count:
            yield np.arange(space.width)
            continue
        row = presence.slice(label, label + 1)
        inside = row.data / size
        outside = (everywhere[row.indices] - row.data + 1) / (dataset.size - size + 1)
        typicality = inside * np.log(inside / outside)
        kept = readable[row.indices]
        yield row.indices[kept][highest(typicality[kept], count, [row.indices[kept]])]
