"""Finding the stored documents that the rows of a sheet from `dgm suggest` stand for.

A row's text may be only the store's terms, and a mail is no row at all, so it is found by its id.
Ids such as `tickets.csv:12` recur when a file changes, so the words must agree too.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.store.document_table import DocumentTable
from dgm_cli.store.identity import DocumentKey
from dgm_cli.store.snapshot import open_store

_LEAST_AGREEMENT = 0.7  # of a row's terms; stemming them twice changes a few


def find_suggested(
    keys: Sequence[DocumentKey], corpus: Corpus, store: Path, stored: DocumentTable
) -> dict[int, int]:
    """For each row that is found, by its number in `keys`, the position in `stored`."""
    rows = [number for number, key in enumerate(keys) if key.is_suggested]
    if not rows or not stored.live.any():
        return {}
    ids = {keys[row].id for row in rows}
    with open_store(store) as snapshot:
        names = list(snapshot.names())
        is_named = np.array([name in ids for name in names])
        terms = _term_sets(snapshot.corpus(is_named))
    namesakes = defaultdict(list)
    positions = np.flatnonzero(stored.live)
    for number, its_terms in zip(np.flatnonzero(is_named).tolist(), terms, strict=True):
        namesakes[names[number]].append((int(positions[number]), its_terms))

    found = {}
    for row, ours in zip(rows, _term_sets(corpus.take(np.array(rows))), strict=True):
        agreeing = [
            (len(ours ^ theirs), position)
            for position, theirs in namesakes[keys[row].id]
            if len(ours & theirs) >= _LEAST_AGREEMENT * len(ours)
        ]
        if agreeing:
            found[row] = min(agreeing)[1]
    return found


def _term_sets(corpus: Corpus) -> list[set[str]]:
    """A sheet has a mail's subject as part of its text."""
    return [{term.removeprefix("subject:") for term in terms} for terms in corpus.tokens()]
