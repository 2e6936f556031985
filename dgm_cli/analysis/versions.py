"""Which versions of the stemmer and the lemmatizer made the terms of a store or a model.

Another version may cut a word differently, and then it no longer matches the stored term:
PyStemmer 2.2 makes "university" into `univers`, and 3.1 into `universiti`.
"""

from dataclasses import replace

from dgm_cli.records import Analysis, Reporter

_STEMMER, _LEMMATIZER = "PyStemmer", "simplemma"


def with_versions(analysis: Analysis, before: Analysis) -> Analysis:
    """Record the installed version of a library that `before` did not use in this way.

    An existing store keeps what it recorded, even if that is nothing, as in dgm 1.0.
    """
    if analysis.stem != before.stem:
        analysis = replace(analysis, stemmer_version=_installed(_STEMMER))
    if analysis.lemmatize != before.lemmatize:
        analysis = replace(analysis, lemmatizer_version=_installed(_LEMMATIZER))
    return analysis


def warn_of_versions(analysis: Analysis | None, owner: str, reporter: Reporter) -> None:
    """Warn if a recorded version is not the installed one. `owner` is like "the store PATH"."""
    if analysis is None:
        return
    recorded = {_STEMMER: analysis.stemmer_version, _LEMMATIZER: analysis.lemmatizer_version}
    changed = [name for name in recorded if recorded[name] and recorded[name] != _installed(name)]
    if changed:
        then = " and ".join(f"{name} {recorded[name]}" for name in changed)
        now = " and ".join(f"{name} {_installed(name)}" for name in changed)
        reporter.warn(
            f"{owner} was made with {then}, and this dgm uses {now}, so some words may no longer "
            f"match. Install {then}, or tokenize the sources into a new store and train again."
        )


def _installed(library: str) -> str:
    """Not `Stemmer.version()`, which says 2.0.1 in both PyStemmer 2.2 and 3.0."""
    from importlib.metadata import version

    return version(library)
