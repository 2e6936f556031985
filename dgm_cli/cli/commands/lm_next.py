from typing import Annotated

import typer

from dgm_cli.cli.output import Output
from dgm_cli.language.options import LanguageOptions, Query
from dgm_cli.records import STDIN, Reporter


def run(
    *,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[WORD]...", help="The end of a text, or - for one on each line of stdin."
        ),
    ] = None,
    query: Query,
    options: LanguageOptions,
    output: Output,
    reporter: Reporter,
) -> None:
    """Show the likeliest next words. With no words given, use the bag-of-words model.

    Example:

    \b
      dgm lm-next had a little
      dgm lm-next had a --prefix li
      dgm lm-next --order 5 --save model.arpa.gz
      dgm lm-next --order 1 --interval
      dgm lm-next --label spam --order 3 --generate 30
    """
    from dgm_cli.language.next_words import next_words, next_words_for_stdin

    if words == [STDIN]:
        output.stream((*query.columns, "context"), next_words_for_stdin(query, options, reporter))
    else:
        rows = next_words(" ".join(words or ()), query, options, reporter)
        output.write(query.columns, rows, bars=None if query.generate else "probability")
