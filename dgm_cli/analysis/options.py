"""Analysis options as the user gives them, combined with those that a store already has."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path

from dgm_cli.analysis.base_forms import (
    base_forms,
    language_name,
    lemmatizer_language,
    stemmer_language,
)
from dgm_cli.analysis.normalise import normalise
from dgm_cli.analysis.versions import with_versions
from dgm_cli.choices import Chinese
from dgm_cli.errors import DataError, MissingError, UsageError
from dgm_cli.files import user_path
from dgm_cli.options import FLAG, PATH_TEXT, TEXT, Choice, ReadableFile, option
from dgm_cli.records import Analysis

_STOP_WORD_LISTS = Path(__file__).with_name("stop_words")


@dataclass(frozen=True)
class AnalysisOptions:
    """What is left out is taken from the store, or else is the default."""

    help_panel = "Analysis (it sticks to the store)"

    stop_words: str | None = option(
        None, PATH_TEXT, "Drop these words: english, chinese, a file.", "LANG|FILE"
    )
    stem: str | None = option(None, TEXT, "Cut words to their stems.", "LANG")
    lemmatize: str | None = option(None, TEXT, "Use dictionary forms: saw becomes see.", "LANG")
    chinese: Chinese | None = option(None, Choice(Chinese), "How to cut Chinese. Default: words.")
    vocabulary: Path | None = option(None, ReadableFile(), "Words outside this list become <unk>.")
    pretokenized: bool = option(False, FLAG, "Split at white space and keep each token as it is.")
    strip_html: bool = option(False, FLAG, "Read text as HTML: drop tags, decode entities.")

    def settle(self, existing: Analysis | None, read_text: Callable[[Path], str]) -> Analysis:
        """The `existing` analysis, or the default one, with these options."""
        base = existing or Analysis()
        analysis = replace(
            base,
            stem=stemmer_language(self.stem) if self.stem else base.stem,
            lemmatize=lemmatizer_language(self.lemmatize) if self.lemmatize else base.lemmatize,
            chinese=self.chinese or base.chinese,
            pretokenized=self.pretokenized or base.pretokenized,
            strip_html=self.strip_html or base.strip_html,
        )
        if self.stop_words:
            words = _listed_words(map(read_text, _stop_word_files(self.stop_words)), analysis)
            analysis = replace(analysis, stop_words=frozenset(words))
        if self.vocabulary:
            words = _listed_words([read_text(self.vocabulary)], analysis)
            if not words:
                raise DataError(f"{self.vocabulary} holds no word. Write one word on each line.")
            forms = base_forms(words, analysis.lemmatize, analysis.stem)
            analysis = replace(analysis, vocabulary=frozenset(forms))
        return with_versions(analysis, base)


def _stop_word_files(choice: str) -> list[Path]:
    lists = [_STOP_WORD_LISTS / f"{language_name(name)}.txt" for name in choice.split(",")]
    if (file := user_path(choice)).exists() and not file.is_dir():
        return [file]
    if all(path.is_file() for path in lists):
        return lists
    raise MissingError(
        f"--stop-words {choice} is neither a file nor a built-in list. "
        "Give english, chinese, english,chinese or a file with one word on each line."
    )


def _listed_words(texts: Iterable[str], analysis: Analysis) -> list[str]:
    lines = [line for text in texts for line in text.splitlines() if not line.startswith("# ")]
    joined = " ".join(lines)
    return (joined if analysis.pretokenized else normalise(joined).replace(", ", " ")).split()


def refuse_change(existing: Analysis | None, wanted: Analysis) -> None:
    """Documents that were analysed in two ways could not be compared."""
    for name in (field.name for field in fields(Analysis) if field.compare):
        if existing and getattr(existing, name) != getattr(wanted, name):
            raise UsageError(
                f"--{name.replace('_', '-')} conflicts with how this store was built "
                "(see `dgm store info`). Leave the option out, or use a new store with --store."
            )
