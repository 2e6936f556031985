"""Cutting examples into folds."""

import numpy as np

from dgm_cli.arrays.types import Array

NEVER_HELD_OUT = -1


def stratified_folds(labels: Array, count: int, seed: int) -> Array:
    """Each example's fold, with every class spread evenly.

    A class's only example is `NEVER_HELD_OUT`, since no model could be right about it.
    """
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    order = order[np.bincount(labels)[labels[order]] > 1]
    folds = np.full(len(labels), NEVER_HELD_OUT)
    folds[order] = np.arange(len(order)) % count
    return folds


def stratified_sample(labels: Array, share: float, least: int, seed: int) -> Array:
    """A mask of that share of each class, but of no fewer than `least` if it has that many."""
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    sizes = np.bincount(labels)
    ranks = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    chosen = np.zeros(len(labels), bool)
    chosen[order] = ranks < np.maximum(share * sizes, least)[labels[order]]
    return chosen
