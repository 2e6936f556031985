"""Extending a person's label for some of a sender's mail to the like mail in the base store.

The base may hold two hundred issues of a newsletter as spam, and the person three others as good
mail. No document is in both stores, and in training the two hundred would win.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.arrays.vocabulary import Vocabulary
from dgm_cli.features.training_set import TrainingSet
from dgm_cli.methods.base import Recipe

_SENDER_PREFIX = "from:"
_LEAST_LIKENESS = 0.5


def with_own_choices(training: TrainingSet, recipe: Recipe) -> TrainingSet:
    """Only for a spam model that doubts labels. No store is changed."""
    has_both = training.is_own.any() and not training.is_own.all()
    if recipe.trust_labels or recipe.positive is None or not has_both:
        return training
    spam = training.labels.index(recipe.positive)
    is_vouched = training.snapshot.documents.vouched[training.labelled]
    # A single mail in Junk may be the server's mistake, and must not cost the sender's other mail.
    disputes = [
        (ours, theirs)
        for ours, theirs in _disputes(training)
        if training.classes[ours[0]] != spam or len(ours) > 1 or is_vouched[ours[0]]
    ]
    if not disputes:
        return training
    rows = np.unique(np.concatenate([np.append(*dispute) for dispute in disputes]))
    corpus = training.corpus(rows)
    counts, in_base = corpus.counts(), _presence_in_base(training, corpus.vocabulary)
    base_size = int(np.count_nonzero(~training.is_own))

    classes = training.classes.copy()
    for ours, theirs in disputes:
        our_terms, their_terms = (
            counts.take(np.searchsorted(rows, each)) for each in (ours, theirs)
        )
        if _likeness(our_terms, their_terms, in_base, base_size) >= _LEAST_LIKENESS:
            classes[theirs] = training.classes[ours[0]]
    if classes.min() == classes.max():  # nothing would be left to tell apart
        return training
    return replace(training, classes=classes, is_relabelled=classes != training.classes)


def _disputes(training: TrainingSet) -> Iterator[tuple[Array, Array]]:
    """Our rows and the base's, for each sender whose mail we all label one way and it the other."""
    rows_by_sender: dict[str, list[int]] = {}
    for row, sender in _senders(training):  # our rows come first
        if training.is_own[row] or sender in rows_by_sender:
            rows_by_sender.setdefault(sender, []).append(row)
    for rows in map(np.array, rows_by_sender.values()):
        ours = rows[training.is_own[rows]]
        if len(labels := set(training.classes[ours].tolist())) == 1:
            theirs = rows[training.classes[rows] != labels.pop()]
            if len(theirs):
                yield ours, theirs


def _senders(training: TrainingSet) -> Iterator[tuple[int, str]]:
    """Each row with each address in its From."""
    start = 0
    for segment in training.snapshot.segments(training.labelled):
        terms = segment.corpus.vocabulary.terms
        found = segment.counts.keep_entries(
            terms.start_with([_SENDER_PREFIX])[segment.counts.indices]
        )
        pairs = zip(
            (start + found.row_of_entries()).tolist(), terms.take(found.indices), strict=True
        )
        yield from ((row, term) for row, term in pairs if "@" in term)
        start += len(segment.corpus)


def _presence_in_base(training: TrainingSet, vocabulary: Vocabulary) -> Array:
    """How many of the base's mails have each term."""
    presence = np.zeros(len(vocabulary))
    for segment in training.snapshot.segments(training.snapshot.is_from_base):
        numbers = vocabulary.find(segment.corpus.vocabulary)
        mails = np.bincount(segment.counts.indices, minlength=len(numbers))
        presence[numbers[numbers >= 0]] += mails[numbers >= 0]
    return presence


def _likeness(ours: Rows, theirs: Rows, in_base: Array, base_size: int) -> float:
    """The most that one of our mails has of what marks theirs out, from 0 to 1.

    The marks are the terms that most of those mails have and the rest of the base seldom, such as
    their route and footer. A spam that only forges the From has few of them.
    """
    terms, mails = np.unique(theirs.indices, return_counts=True)
    here, elsewhere = (
        mails / len(theirs),
        (in_base[terms] - mails) / max(base_size - len(theirs), 1),
    )
    marks = np.maximum(here - elsewhere, 0) * (here > 0.5)
    places = np.searchsorted(terms, ours.indices, "right") - 1
    shared = ours.with_data(marks[places] * (terms[places] == ours.indices)).row_sums()
    return float(shared.max() / marks.sum()) if marks.any() else 0.0
