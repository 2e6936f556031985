"""Finding copies and near copies, which must share a fold or held-out scores flatter the model.

Two documents are copies if they have the same set of words, and near copies if the words that they
share are 70% of the words that either has. That share is estimated by MinHash (Broder 1997): under
a random order of all words, it is the chance that the two have the same first word.
"""

from collections.abc import Iterable

import numpy as np

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import Array
from dgm_cli.arrays.vocabulary import TermKind, Vocabulary

_HASHES = 64
_LEAST_SHARED = 0.7
_FEWEST_WORDS, _SHORT_TEXT = 2, 12
_LARGEST_SHARE = 0.1  # of all documents, in one group
_FEWEST_FOR_A_PATTERN = 10


def copy_groups(
    parts: Iterable[tuple[Vocabulary, Rows]], labels: Array, *, near_copies: bool
) -> Array:
    """A group number for each document. `parts` gives the documents' term counts, in order."""
    fingerprints, signatures = [], []
    for vocabulary, counts in parts:
        words = _words(vocabulary, counts)
        fingerprints.append(_reduce_rows(np.add, words, vocabulary.keys))
        if near_copies:
            signatures.append(_signatures(_without_serials(words, counts), vocabulary.keys))
    _, firsts, copies = np.unique(
        np.concatenate(fingerprints), return_index=True, return_inverse=True
    )
    groupings = [copies]
    if near_copies:
        groupings.append(_link_similar(np.concatenate(signatures)[firsts])[copies])

    # A document joins its near copies, or failing that its exact ones, unless they are a pattern.
    leaders = np.arange(len(labels))
    for groups in groupings:
        _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
        leaders = np.where(_is_pattern(groups, labels), leaders, firsts[groups])
    return np.unique(leaders, return_inverse=True)[1]


def _is_pattern(groups: Array, labels: Array) -> Array:
    """Whether a document's group is so large that new documents will belong to it too.

    Such are the mails of one template, or the rows of a table that has only a few different ones.
    A pattern is spread over the folds, as if its documents were unrelated.
    """
    sizes = np.bincount(groups)[groups]
    fills_label = (sizes >= _FEWEST_FOR_A_PATTERN) & (2 * sizes > np.bincount(labels)[labels])
    # All the documents of a group get one answer, whatever their labels.
    mostly_fills_label = np.bincount(groups, fills_label)[groups] > sizes / 2
    return np.asarray(mostly_fills_label | (sizes > _LARGEST_SHARE * len(labels)))


def _words(vocabulary: Vocabulary, counts: Rows) -> Rows:
    """A document without words, such as a table's row or a bare attachment, keeps all its terms."""
    is_word = vocabulary.of_kinds(TermKind.WORD)[counts.indices]
    is_wordless = counts.with_data(is_word).row_sums() == 0
    return counts.keep_entries(is_word | np.repeat(is_wordless, counts.lengths))


def _without_serials(words: Rows, counts: Rows) -> Rows:
    """In a short text, one word that no other has, such as a serial number, would hide a copy."""
    is_unique = np.bincount(words.indices)[words.indices] == 1
    has_one = words.with_data(is_unique).row_sums() == 1
    is_short = (counts.lengths <= _SHORT_TEXT) & (words.lengths > _FEWEST_WORDS)
    return words.keep_entries(~(is_unique & np.repeat(has_one & is_short, words.lengths)))


def _signatures(words: Rows, keys: Array) -> Array:
    """uint16 (documents, hashes): what stands for the first word in each random order."""
    multipliers = np.random.default_rng(0).integers(2**64, size=_HASHES, dtype=np.uint64) | 1
    words = Rows(words.indptr, words.indices.astype(np.intp), words.data, words.width)
    signatures = np.empty((len(words), _HASHES), np.uint16)
    for number, multiplier in enumerate(multipliers):
        places = (keys * multiplier >> np.uint64(32)).astype(np.uint32)
        signatures[:, number] = _reduce_rows(np.minimum, words, places)
    return signatures


def _reduce_rows(operation: np.ufunc, rows: Rows, column_values: Array) -> Array:
    """The sum or the minimum of the values of each row's columns; 0 for an empty row."""
    reduced = np.zeros(len(rows), column_values.dtype)
    filled = rows.lengths > 0
    reduced[filled] = operation.reduceat(column_values.take(rows.indices), rows.indptr[:-1][filled])
    return reduced


def _link_similar(signatures: Array) -> Array:
    """Groups of similar signatures. Sorting by four hashes at a time makes them neighbours."""
    pairs = []
    for band in signatures.view(np.uint64).T:
        order = np.argsort(band, kind="stable")
        ordered = signatures[order]
        is_similar = (ordered[1:] == ordered[:-1]).mean(axis=1) >= _LEAST_SHARED
        pairs.append(np.stack([order[1:][is_similar], order[:-1][is_similar]]))
    ones, others = np.concatenate(pairs, axis=1)
    if not len(ones):
        return np.arange(len(signatures))  # and spare the import

    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(ones)), (ones, others)), shape=(len(signatures),) * 2)
    return connected_components(links, directed=False)[1]
