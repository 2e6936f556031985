"""The store's documents as sequences of words, which all three commands start from."""

from dgm_cli.arrays.types import Array
from dgm_cli.arrays.vocabulary import UNKNOWN_WORD, TermKind, Vocabulary
from dgm_cli.errors import DataError
from dgm_cli.store.snapshot import Snapshot


def stored_words(snapshot: Snapshot) -> tuple[Vocabulary, Array, Array]:
    """The store's vocabulary, its documents' words as one sequence, and their offsets in it.

    Punctuation and mail fields are left out. A fixed dictionary keeps even its unseen words.
    """
    snapshot.require_documents()
    if (form := snapshot.documents.any_form()) and form.is_tabular:
        raise DataError(
            f"the store {snapshot.path} holds a table, which has no words. "
            "Name a store of text with --store."
        )
    corpus = snapshot.corpus().keep_kinds(TermKind.WORD)
    if not len(corpus.sequence):
        raise DataError(
            f"the store {snapshot.path} has no words. Add text to it with `dgm tokenize`."
        )
    if snapshot.analysis.vocabulary is None:
        return corpus.vocabulary, corpus.sequence, corpus.offsets
    dictionary, _ = Vocabulary.of([*snapshot.analysis.vocabulary, UNKNOWN_WORD])
    return dictionary, dictionary.find(corpus.vocabulary)[corpus.sequence], corpus.offsets
