"""Every language of PyStemmer and simplemma can be chosen, by its name or by its code."""

import re
from contextlib import suppress
from importlib.metadata import metadata
from itertools import product
from string import ascii_lowercase

import Stemmer
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from dgm_cli.analysis.base_forms import lemmatizer_language, stemmer_language


def test_every_stemmer_is_found_by_its_name():
    for name in Stemmer.algorithms():
        assert stemmer_language(name) == stemmer_language(name.title()) == name


def test_every_stemmer_is_found_by_its_code():
    """PyStemmer takes codes but does not list them, so each possible one is offered to it."""
    codes = []
    for code in map("".join, product(ascii_lowercase, repeat=2)):
        with suppress(KeyError):
            Stemmer.Stemmer(code)
            codes.append(code)
    languages = [name for name in Stemmer.algorithms() if "porter" not in name]
    assert sorted(map(stemmer_language, codes)) == sorted(languages)


def test_every_dictionary_is_found_by_its_code_and_its_name():
    """simplemma names its languages only in a table of its description."""
    table = re.findall(r"\| +`(\w+)` +\| +([^|]+?) +\|", metadata("simplemma")["Description"])
    names = dict(table)
    for code in SUPPORTED_LANGUAGES:
        name = re.sub(r".*\((.*)\)", r"\1", names[code])  # Norwegian (Nynorsk) is Nynorsk
        assert lemmatizer_language(code) == lemmatizer_language(name) == code


def test_each_library_takes_the_other_ones_words_for_a_language():
    assert [stemmer_language(code) for code in ("nb", "hbs")] == ["norwegian", "serbian"]
    assert [lemmatizer_language(word) for word in ("no", "norwegian", "sr")] == ["nb", "nb", "hbs"]
