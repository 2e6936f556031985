"""Messages for a caller who has no store and no shell.

Readers and trainers word their advice for the command line. Here a flag becomes its keyword, and
a remedy that takes a store or a command becomes one that does not.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from dgm_cli.analysis.options import AnalysisOptions
from dgm_cli.errors import DgmError
from dgm_cli.ingestion.options import UpdateOptions
from dgm_cli.methods.registry import METHODS, method_class
from dgm_cli.options import Choice, Flag, Option, options_of
from dgm_cli.records import Reporter
from dgm_cli.sources.options import ReadOptions
from dgm_cli.training.request import trainer_options

_PHRASES = {
    "the store has no unlabelled document": "no document has None for its label",
    "the store has": "the data has",
    "the store is": "the data is",
    "Add documents with `dgm tokenize`": "Give documents that have some text",
    "Tokenize LABEL=PATH, a folder for each label, or a file with a label column": (
        "Give labels, or name their column with label_column"
    ),
    "Tokenize documents": "Give documents",
    "Tokenize more": "Give more",
    " For mail, first move some spam into your junk folder, or give --base.": "",
    " and tokenize again with --sync": "",
    "tokenize with": "train with",
    "`dgm tokenize --print SOURCE`": "the texts and the analysis options",
    ", so the model was not replaced. See the mistakes with `dgm evaluate --cv 5 --errors`": "",
    " The model was not replaced.": "",
    "more mail, or cleaner folders: `dgm evaluate --cv 5 --errors` lists the labels that look "
    "wrong": "more documents, or cleaner labels",
    " `dgm evaluate --cv 5 --errors` lists such mail. Move any that is spam, since what you "
    "answered, flagged or keep getting is never set aside.": " Check their labels.",
    ", or repeat it to join them": ", or list both to join them",
    "Repeat --text-column for more": "List more in text_column",
    "or train-svm": 'or method="svm"',
}
_QUOTED = r"(?<!\w)'[^']*'"  # the caller's own words, which stay as they are
_FLAG = r"(?<![\w-])(?P<flag>--[a-z][a-z-]*[a-z]|-C\b)(?: (?P<value>[\w.]*\w%?|'[^']*'))?"
_TO_REWORD = re.compile("|".join([_QUOTED, *map(re.escape, _PHRASES), _FLAG]))


class _Warnings(Reporter):
    def warn(self, message: str) -> None:
        warnings.warn(reworded(message), stacklevel=2)


REWORDED_WARNINGS = _Warnings()


@contextmanager
def rewording_errors() -> Iterator[None]:
    try:
        yield
    except DgmError as error:
        error.args = (reworded(str(error)),)
        raise


def reworded(message: str) -> str:
    return _TO_REWORD.sub(
        lambda found: _as_keyword(found) if found["flag"] else _PHRASES.get(found[0], found[0]),
        message,
    )


def _as_keyword(found: re.Match[str]) -> str:
    """`value` is whatever follows the flag, and is often the sentence's next word."""
    flag, value = found["flag"], found["value"] or ""
    rest = found[0].removeprefix(flag)
    option = _options_by_flag().get(flag.replace("--no-", "--"))
    if option is None:
        return found[0]
    if isinstance(option.values, Flag):
        return f"{option.keyword}={flag == option.flag}{rest}"
    if isinstance(option.values, Choice) and value in option.values.spellings:
        return f"{option.keyword}={value!r}"
    if re.fullmatch(r"[\d.]+%", value):
        return f"{option.keyword}={float(value[:-1]) / 100:g}"
    return f"{option.keyword}={value}" if re.match(r"[\d']", value) else option.keyword + rest


@cache
def _options_by_flag() -> dict[str, Option]:
    options = [
        each
        for owner in (AnalysisOptions, ReadOptions, UpdateOptions)
        for each in options_of(owner).values()
    ]
    options += [each for name in METHODS for each in trainer_options(method_class(name)).values()]
    return {option.flag: option for option in options}
