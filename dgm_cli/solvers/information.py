"""Entropy and its relatives, in bits. Distributions lie along the last axis, and 0 log 0 is 0."""

from collections.abc import Callable

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array


def entropy(p: Array) -> Array:
    """H(p) = −Σ p log p."""
    return cross_entropy(p, p)


def cross_entropy(p: Array, q: Array) -> Array:
    """H(p, q) = −Σ p log q, infinite if q rules out something that p allows."""
    return np.asarray(0.0 - _times_log(p, q).sum(axis=-1))


def divergence_terms(p: Array, q: Array) -> Array:
    """Each outcome's part p log(p / q) of KL(p‖q), negative where q expects more of it."""
    return np.asarray(_times_log(p, p) - _times_log(p, q))


def kl_divergence(p: Array, q: Array) -> Array:
    """KL(p‖q) = H(p, q) − H(p)."""
    return _non_negative(divergence_terms(p, q).sum(axis=-1))


def mutual_information(joint: Array) -> float:
    """I(X; Y) = KL(p(x, y) ‖ p(x) p(y)), from a table of counts or probabilities."""
    if not joint.any():
        return 0.0
    p = joint / joint.sum(dtype=np.float64)
    return float(kl_divergence(p.ravel(), np.outer(p.sum(axis=1), p.sum(axis=0)).ravel()))


def chi2(joint: Array) -> float:
    """Pearson's χ² of a table of counts. Empty rows and columns are left out."""
    counts = joint.astype(np.float64)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / (counts.sum() or 1)
    return float(_ratio((counts - expected) ** 2, expected).sum())


def presence_information(present: Rows, documents: Array) -> Array:
    """I(feature is present; class) of each feature.

    `present` (features, classes) counts the documents that hold a feature, out of `documents`
    (classes,). I = H(present) − H(present | class), and a class that never has the feature adds
    nothing to the second term, so only the stored entries are visited.
    """
    total = documents.sum(dtype=np.float64)
    within = _split_bits(present.data.astype(np.float64), documents[present.indices])
    bits = _split_bits(present.row_sums(), total) - present.with_data(within).row_sums()
    return _non_negative(bits / (total or 1))


def presence_chi2(present: Rows, documents: Array) -> Array:
    """Pearson's χ² of each feature's table of present and absent documents by class.

    The arguments are those of `presence_information`. With n of all N documents holding the
    feature, χ² = N (N Σ_c n_c² / N_c − n²) / (n (N − n)).
    """
    total = documents.sum(dtype=np.float64)
    holders = present.row_sums()
    squares = _ratio(present.data.astype(np.float64) ** 2, documents[present.indices])
    excess = total * present.with_data(squares).row_sums() - holders**2
    return _non_negative(_ratio(total * excess, holders * (total - holders)))


def label_information(present: Rows, holders: Array, sizes: Array, total: float) -> Array:
    """Σ over the labels of I(feature is present; label applies), for each feature.

    `present` (features, labels) counts the documents that have both. Of the `total`, `holders`
    have the feature and `sizes` the label.
    """

    def information(both: Array, holders: Array, sizes: Array) -> Array:
        given = _split_bits(both, sizes) + _split_bits(holders - both, total - sizes)
        return _non_negative((_split_bits(holders, np.float64(total)) - given) / total)

    return _sum_over_labels(information, present, holders, sizes)


def label_chi2(present: Rows, holders: Array, sizes: Array, total: float) -> Array:
    """The same sum of Pearson's χ², each of a table of two by two."""

    def chi2(both: Array, holders: Array, sizes: Array) -> Array:
        margins = holders * (total - holders) * sizes * (total - sizes)
        return _ratio(total * (total * both - holders * sizes) ** 2, margins)

    return _sum_over_labels(chi2, present, holders, sizes)


def _sum_over_labels(
    measure: Callable[[Array, Array, Array], Array], present: Rows, holders: Array, sizes: Array
) -> Array:
    """As if no feature met any label, which depends on `holders` alone; then the pairs that do."""
    distinct, which = np.unique(holders, return_inverse=True)
    never = np.zeros(len(sizes))
    apart = np.array([measure(never, never + count, sizes).sum() for count in distinct])
    pairs = holders[present.row_of_entries()], sizes[present.indices]
    together = measure(present.data, *pairs) - measure(np.zeros(len(present.data)), *pairs)
    return _non_negative(apart[which] + present.with_data(together).row_sums())


def _split_bits(part: Array, whole: Array | np.float64) -> Array:
    """The bits it takes to say which of `whole` things are in `part`: whole · H(part / whole)."""
    rest = whole - part
    return np.asarray(
        -_times_log(part, _ratio(part, whole)) - _times_log(rest, _ratio(rest, whole))
    )


def _times_log(weights: Array, values: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(weights * np.log2(np.where(weights > 0, values, 1.0)))


def _ratio(above: Array, below: Array | np.float64) -> Array:
    return np.asarray(np.divide(above, below, out=np.zeros(above.shape), where=below > 0))


def _non_negative(values: Array) -> Array:
    """Rounding can leave a quantity that is zero just below it."""
    return np.where(values > 0, values, 0.0)
