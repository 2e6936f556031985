"""Cutting examples into folds."""

import numpy as np

from dgm_cli.arrays.types import Array

NEVER_HELD_OUT = -1


def stratified_folds(labels: Array, groups: Array, count: int, seed: int) -> Array:
    """Each example's fold. A group stays together, and every class is spread evenly.

    A class's only group is `NEVER_HELD_OUT`, since no model could be right about it.
    """
    # A group with several labels is dealt as one of its rarest class, which needs it most.
    rarest_last = np.lexsort((labels, -np.bincount(labels)[labels], groups))
    group_sizes = np.bincount(groups)
    group_labels = labels[rarest_last[np.cumsum(group_sizes) - 1]]
    order = np.random.default_rng(seed).permutation(len(group_sizes))
    order = order[np.lexsort((-group_sizes[order], group_labels[order]))]
    order = order[~np.isin(order, groups[_is_confined(labels, groups)])]
    folds = np.full(len(group_sizes), NEVER_HELD_OUT)
    folds[order] = np.arange(len(order)) % count
    # Groups that were dealt under other labels can still bring a whole class into one fold.
    folds[groups[_is_confined(labels, folds[groups])]] = NEVER_HELD_OUT
    return np.asarray(folds[groups])


def _is_confined(labels: Array, places: Array) -> Array:
    """Whether all the examples of an example's class are in one place: a group, or a fold."""
    some_place = np.zeros(labels.max() + 1, int)
    some_place[labels] = places
    return np.asarray(np.bincount(labels, places != some_place[labels])[labels] == 0)


def stratified_sample(labels: Array, share: float, least: int, seed: int) -> Array:
    """A mask of that share of each class, but of no fewer than `least` if it has that many."""
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    sizes = np.bincount(labels)
    ranks = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    chosen = np.zeros(len(labels), bool)
    chosen[order] = ranks < np.maximum(share * sizes, least)[labels[order]]
    return chosen
