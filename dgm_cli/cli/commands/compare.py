from pathlib import Path
from typing import Annotated

import typer

from dgm_cli.cli.output import Output
from dgm_cli.options import COUNT_OR_ZERO, FLAG, NON_NEGATIVE, STORE, ValueType, option
from dgm_cli.records import Reporter


class _NumberOrAuto(ValueType[float]):
    metavar = "NUMBER|auto"

    def parse(self, typed: str) -> float | None:
        return None if typed == "auto" else NON_NEGATIVE.parse(typed)

    def check(self, name: str, value: object) -> float:
        return NON_NEGATIVE.check(name, value)


def run(
    *,
    labels: Annotated[
        list[str] | None, typer.Argument(metavar="[LABEL LABEL]", help="Default: every pair.")
    ] = None,
    store: Path = STORE,
    alpha: float | None = option(None, _NumberOrAuto(), "Added to every count. Default: auto."),
    top: int = option(5, COUNT_OR_ZERO, "How many words for each pair; 0 for all.", "K"),
    by_word: bool = option(False, FLAG, "A row for each of those words, with its bits."),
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
