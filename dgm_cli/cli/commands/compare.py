from typing import Annotated

import typer

from dgm_cli.cli.options import DEFAULT_STORE, Store, non_negative
from dgm_cli.cli.output import Output
from dgm_cli.records import Reporter


def _alpha(text: str) -> float | None:
    return None if text == "auto" else non_negative(text)


def run(
    *,
    labels: Annotated[
        list[str] | None, typer.Argument(metavar="[LABEL LABEL]", help="Default: every pair.")
    ] = None,
    store: Store = DEFAULT_STORE,
    alpha: Annotated[
        float | None,
        typer.Option(
            parser=_alpha, metavar="NUMBER|auto", help="Added to every count. Default: auto."
        ),
    ] = None,
    top: Annotated[
        int, typer.Option(min=0, metavar="K", help="How many words for each pair; 0 for all.")
    ] = 5,
    by_word: Annotated[
        bool, typer.Option("--by-word", help="A row for each of those words, with its bits.")
    ] = False,
    output: Output,
    reporter: Reporter,
) -> None:
    """Show entropy, cross-entropy and KL divergence between labels, and the words behind them.

    Example:

    \b
      dgm compare
      dgm compare spam ham --by-word --top 20
    """
    from dgm_cli.language.compare import (
        BY_WORD_COLUMNS,
        Comparison,
        compare,
        rows_by_pair,
        rows_by_word,
    )

    batches = compare(store, labels or (), alpha=alpha, top=top, reporter=reporter)
    if by_word:
        output.write(BY_WORD_COLUMNS, rows_by_word(batches), bars="bits")
    else:
        output.stream(Comparison._fields, map(rows_by_pair, batches))
