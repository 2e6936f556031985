"""Reading the word lists that options name, in any encoding."""

import math
from dataclasses import replace
from pathlib import Path

from dgm_cli.analysis.analyse import analyse_texts
from dgm_cli.errors import DataError
from dgm_cli.records import Analysis, Source, Unreadable
from dgm_cli.sources.decoding import decode, refuse_binary
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.listing import list_files
from dgm_cli.sources.streams import opened


def read_word_list(path: Path) -> str:
    """The file's text, its lines ending in line feeds."""
    file = None if path.is_dir() else next(list_files(Source(str(path))), None)
    if file is None or isinstance(file, Unreadable):
        raise DataError(f"{path} is not a text file. Name one with an entry on each line.")
    try:
        with opened(file) as handle:
            stream = handle.stream(patience=1.0)
            refuse_binary(stream.head)
            return "".join(decode(stream, None, lambda guess: None))
    except FileFault as fault:
        raise DataError(f"{path} {fault}") from None


def read_word_alphas(path: Path, analysis: Analysis) -> dict[str, float]:
    """A Dirichlet prior, from lines of a word and its α. Words are analysed like any text."""
    alphas = {}
    for number, line in enumerate(read_word_list(path).split("\n"), 1):
        if not line.strip() or line.startswith("# "):
            continue
        try:
            word, written = line.split()
            alpha = float(written)
        except ValueError:
            alpha = math.nan
        if not 0 <= alpha < math.inf:
            raise DataError(
                f"{path}:{number}: expected a word and its α, which is 0 or more. "
                "Write each line like `lamb 2.5`."
            )
        alphas[word] = alpha
    if not alphas:
        raise DataError(f"{path} holds no α. Write each line like `lamb 2.5`.")
    forms = analyse_texts(alphas, replace(analysis, vocabulary=None)).tokens()
    return {
        tokens[0] if len(tokens) == 1 else word: alpha
        for tokens, (word, alpha) in zip(forms, alphas.items(), strict=True)
    }
