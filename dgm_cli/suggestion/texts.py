"""A document's text, for a person who is to label it."""

import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.vocabulary import TermKind
from dgm_cli.records import Document, Form

_LONGEST = 2_000  # characters of a mail or a file
_NO_SPACE = re.compile(r" (?=[.,;:!?)])|(?<=\() |(?<=[\u3000-\u9fff]) | (?=[\u3000-\u9fff])")


def text_of_document(document: Document) -> str:
    """A row stays whole, so that the sheet can stand for it."""
    if document.form.is_tabular:
        return document.cells_text
    return document.text if document.form is Form.ROW else _shortened(document.full_text)


def text_of_terms(corpus: Corpus) -> Iterator[str]:
    """Without capitals, and without whatever else the analysis dropped."""
    vocabulary = corpus.vocabulary
    shown = vocabulary.of_kinds(TermKind.WORD, TermKind.PUNCTUATION)
    if not shown.any():  # a table
        yield from map(", ".join, corpus.tokens())
        return
    corpus = corpus.keep_terms(shown | vocabulary.terms.start_with(["subject:"]))
    terms = [term.removeprefix("subject:") for term in corpus.vocabulary.terms]
    for start, stop in pairwise(corpus.offsets.tolist()):
        words = (terms[number] for number in corpus.sequence[start:stop][:_LONGEST].tolist())
        yield _NO_SPACE.sub("", _shortened(" ".join(words)))


def _shortened(text: str) -> str:
    return next(iter(textwrap.wrap(" ".join(text[: 10 * _LONGEST].split()), _LONGEST)), "")
