"""Finding the stored documents that the rows of a sheet from `dgm suggest` stand for.

A row's text may be only the store's terms, and a mail is no row at all, so it is found by its id.
Ids such as `tickets.csv:12` pass to other rows when a file changes, so the text must agree too.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.vocabulary import TermKind
from dgm_cli.records import Form
from dgm_cli.store.document_table import FORMS, DocumentTable
from dgm_cli.store.identity import DocumentKey
from dgm_cli.store.snapshot import open_store

_LEAST_AGREEMENT = 0.7  # of a row's terms, where they cannot all agree
_MAY_BE_CUT = 200  # terms; a sheet may have only the start of a longer text


class _Namesake(NamedTuple):
    position: int
    terms: list[str]
    is_exact: bool  # whether a sheet gives back the very same terms


def find_suggested(
    keys: Sequence[DocumentKey], corpus: Corpus, store: Path, stored: DocumentTable
) -> dict[int, int]:
    """For each row that is found, by its number in `keys`, the position in `stored`."""
    rows = [number for number, key in enumerate(keys) if key.is_suggested]
    if not rows or not stored.live.any():
        return {}
    namesakes = _namesakes({keys[row].id for row in rows}, store, stored)
    digests = [keys[row].digest for row in rows]
    equals = np.flatnonzero(stored.live & np.isin(stored.digests, digests))
    by_digest = dict(zip(stored.digests[equals].tolist(), equals.tolist(), strict=True))

    found = {}
    for row, terms in zip(rows, _terms(corpus.take(np.array(rows))), strict=True):
        key, theirs = keys[row], namesakes[keys[row].id]
        surest_first = [
            *(each.position for each in theirs if "".join(each.terms) == "".join(terms)),
            *([by_digest[key.digest]] if key.digest in by_digest else ()),
            *(each.position for each in theirs if not each.is_exact and _agree(terms, each.terms)),
        ]
        if surest_first:
            found[row] = surest_first[0]
    return found


def _namesakes(ids: set[str], store: Path, stored: DocumentTable) -> dict[str, list[_Namesake]]:
    with open_store(store) as snapshot:
        names = list(snapshot.names())
        is_named = np.array([name in ids for name in names])
        corpus, is_stemmed = snapshot.corpus(is_named), snapshot.analysis.rewrites_words
    namesakes, positions = defaultdict(list), np.flatnonzero(stored.live)
    for number, terms in zip(np.flatnonzero(is_named).tolist(), _terms(corpus), strict=True):
        position = int(positions[number])
        is_short_row = FORMS[stored.forms[position]] is Form.ROW and len(terms) < _MAY_BE_CUT
        namesakes[names[number]].append(_Namesake(position, terms, is_short_row and not is_stemmed))
    return namesakes


def _agree(ours: list[str], theirs: list[str]) -> bool:
    return len(set(ours) & set(theirs)) >= _LEAST_AGREEMENT * len(set(ours))


def _terms(corpus: Corpus) -> list[list[str]]:
    """A sheet has no attribute columns, and has a mail's subject as part of its text."""
    texts = corpus.keep_terms(~corpus.vocabulary.of_kinds(TermKind.CELL)).tokens()
    return [[term.removeprefix("subject:") for term in terms] for terms in texts]
