"""The one way that text becomes terms, for training and prediction alike."""

from collections.abc import Iterable

import numpy as np

from dgm_cli.analysis.base_forms import base_forms
from dgm_cli.analysis.normalise import normalise, space_chinese, strip_html
from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.vocabulary import CELL_SEPARATOR, UNKNOWN_WORD, TermKind, Vocabulary
from dgm_cli.kernels.scanner import BY_SPACE, BY_WORD, WHOLE, scan
from dgm_cli.kernels.sparse import renumber
from dgm_cli.records import Analysis, Document, Form

Piece = tuple[int, str, str]  # how to cut, the terms' prefix, the text


def analyse(documents: Iterable[Document], analysis: Analysis) -> Corpus:
    pieces: list[Piece] = []
    boundaries = [0]
    for document in documents:
        if document.subject:
            pieces.append(_prose("subject:", document.subject, analysis))
        text = document.text
        if analysis.strip_html and document.form is not Form.MAIL:  # whose HTML is read already
            text = strip_html(text)
        pieces.append(_prose("", text, analysis))
        for name, value in document.fields:
            pieces.append((BY_SPACE, f"{name}:", normalise(value)))
        for column, value in document.cells:
            pieces.append((WHOLE, column + CELL_SEPARATOR, normalise(value)))
        boundaries.append(len(pieces))
    return _corpus(pieces, boundaries, analysis)


def analyse_texts(texts: Iterable[str], analysis: Analysis) -> Corpus:
    if analysis.strip_html:
        texts = map(strip_html, texts)
    pieces = [_prose("", text, analysis) for text in texts]
    return _corpus(pieces, list(range(len(pieces) + 1)), analysis)


def _prose(prefix: str, text: str, analysis: Analysis) -> Piece:
    if analysis.pretokenized:
        return BY_SPACE, prefix, text
    return BY_WORD, prefix, space_chinese(normalise(text), analysis.chinese)


def _corpus(pieces: list[Piece], boundaries: list[int], analysis: Analysis) -> Corpus:
    sequence, offsets, keys, kinds, utf8, spelling_offsets = scan(pieces)
    vocabulary, numbers = Vocabulary.gather(keys, kinds, Strings(utf8, spelling_offsets))
    corpus = Corpus(vocabulary, renumber(sequence, numbers), offsets[boundaries])
    return _rewrite_words(corpus, analysis) if analysis.rewrites_words else corpus


def _rewrite_words(corpus: Corpus, analysis: Analysis) -> Corpus:
    """Stop words, base forms and the dictionary, worked out once for each distinct word."""
    if analysis.stop_words:
        stopped = [term in analysis.stop_words for term in corpus.vocabulary.terms]
        corpus = corpus.keep_terms(~np.array(stopped, bool))
    is_word = corpus.vocabulary.kinds == TermKind.WORD
    words = list(corpus.vocabulary.terms.take(np.flatnonzero(is_word)))
    forms = base_forms(words, analysis.lemmatize, analysis.stem)
    if analysis.vocabulary is not None:
        forms = [form if form in analysis.vocabulary else UNKNOWN_WORD for form in forms]
    rewritten, word_numbers = Vocabulary.of(forms)
    others = corpus.vocabulary.take(np.flatnonzero(~is_word))
    vocabulary, (rewritten_numbers, other_numbers) = Vocabulary.union([rewritten, others])
    numbers = np.empty(len(is_word), np.int32)
    numbers[is_word] = rewritten_numbers[word_numbers]
    numbers[~is_word] = other_numbers
    return Corpus(vocabulary, renumber(corpus.sequence, numbers), corpus.offsets)
