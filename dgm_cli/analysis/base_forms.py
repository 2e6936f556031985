"""Stems and lemmas."""

from collections.abc import Sequence

from dgm_cli.errors import UsageError

# Either option takes a language's name or its code, though each library knows only one of them.
_CODES = {
    "arabic": "ar", "armenian": "hy", "basque": "eu", "catalan": "ca", "chinese": "zh",
    "czech": "cs", "danish": "da", "dutch": "nl", "english": "en", "estonian": "et",
    "finnish": "fi", "french": "fr", "german": "de", "greek": "el", "hindi": "hi",
    "hungarian": "hu", "indonesian": "id", "irish": "ga", "italian": "it", "lithuanian": "lt",
    "nepali": "ne", "norwegian": "nb", "polish": "pl", "portuguese": "pt", "romanian": "ro",
    "russian": "ru", "serbian": "sr", "spanish": "es", "swedish": "sv", "tamil": "ta",
    "turkish": "tr", "ukrainian": "uk",
}  # fmt: skip
_NAMES = {code: name for name, code in _CODES.items()}


def language_name(language: str) -> str:
    return _NAMES.get(language.lower(), language.lower())


def stemmer_language(language: str) -> str:
    import Stemmer

    if language_name(language) not in Stemmer.algorithms():
        known = ", ".join(Stemmer.algorithms())
        raise UsageError(f"--stem has no rules for {language!r}. Choose from: {known}.")
    return language_name(language)


def lemmatizer_language(language: str) -> str:
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    code = _CODES.get(language.lower(), language.lower())
    if code not in SUPPORTED_LANGUAGES:
        known = ", ".join(sorted(SUPPORTED_LANGUAGES))
        raise UsageError(f"--lemmatize has no dictionary for {language!r}. Choose from: {known}.")
    return code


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
