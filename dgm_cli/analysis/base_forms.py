"""Stems, from PyStemmer, and lemmas, from simplemma."""

from collections.abc import Collection, Sequence

from dgm_cli.errors import UsageError

# Every name and code of each language. PyStemmer lists only names, and simplemma only codes.
_LANGUAGES = (
    "albanian sq", "ancient-greek grc", "arabic ar", "armenian hy", "asturian ast", "basque eu",
    "bulgarian bg", "catalan ca", "chinese zh", "czech cs", "danish da", "dutch nl", "english en",
    "esperanto eo", "estonian et", "finnish fi", "french fr", "gaelic scottish-gaelic gd",
    "galician gl", "georgian ka", "german de", "greek el", "hebrew he", "hindi hi", "hungarian hu",
    "icelandic is", "indonesian id", "irish ga", "italian it", "latin la", "latvian lv",
    "lithuanian lt", "luxembourgish lb", "macedonian mk", "malay ms", "malayalam ml", "manx gv",
    "middle-english enm", "nepali ne", "northern-sami northern-sámi se",
    "norwegian bokmal bokmål no nb", "nynorsk nn", "persian fa", "polish pl", "portuguese pt",
    "romanian ro", "russian ru", "serbian serbo-croatian sr hbs", "sesotho st", "slovak sk",
    "slovene slovenian sl", "spanish es", "swahili sw", "swedish sv", "tagalog tl", "tamil ta",
    "turkish tr", "ukrainian uk", "welsh cy", "yiddish yi",
)  # fmt: skip


def language_name(language: str) -> str:
    return _synonyms(language)[0]


def stemmer_language(language: str) -> str:
    """PyStemmer's name for the language."""
    import Stemmer

    return _choose(language, Stemmer.algorithms(), "--stem has no rules")


def lemmatizer_language(language: str) -> str:
    """simplemma's code for the language."""
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    return _choose(language, SUPPORTED_LANGUAGES, "--lemmatize has no dictionary")


def _choose(language: str, supported: Collection[str], complaint: str) -> str:
    for synonym in _synonyms(language):
        if synonym in supported:
            return synonym
    raise UsageError(f"{complaint} for {language!r}. Choose from: {', '.join(sorted(supported))}.")


def _synonyms(language: str) -> list[str]:
    """A language that a later library adds is not in our list, and has only the given name."""
    given = language.lower().replace(" ", "-")
    return next((names for names in map(str.split, _LANGUAGES) if given in names), [given])


def base_forms(words: Sequence[str], lemmatize: str | None, stem: str | None) -> Sequence[str]:
    """Each word's lemma, then that one's stem, for whichever languages are given."""
    if lemmatize:
        import simplemma

        lemmatize = lemmatizer_language(lemmatize)  # a model may name one that is not installed
        # Some lemmas come back capitalised, or as several words.
        words = ["".join(simplemma.lemmatize(w, lang=lemmatize).casefold().split()) for w in words]
    if stem:
        import Stemmer

        stems = Stemmer.Stemmer(stemmer_language(stem), 0).stemWords(words)
        words = [stemmed or word for stemmed, word in zip(stems, words, strict=True)]
    return words
