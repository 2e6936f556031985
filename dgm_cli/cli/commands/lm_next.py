from typing import Annotated

import typer

from dgm_cli.cli.language_options import LanguageFlags
from dgm_cli.cli.options import Seed
from dgm_cli.cli.output import Output
from dgm_cli.records import STDIN, Reporter


def run(
    *,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[WORD]...", help="The end of a text, or - for one on each line of stdin."
        ),
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=0, metavar="K", help="How many words; 0 for all. Default: 10.")
    ] = None,
    interval: Annotated[
        bool, typer.Option("--interval", help="Add 95% credible intervals, at order 1.")
    ] = False,
    generate: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Draw words until the text ends, at most N."),
    ] = None,
    seed: Seed = 0,
    flags: LanguageFlags,
    output: Output,
    reporter: Reporter,
) -> None:
    """Show the likeliest next words. With no words given, use the bag-of-words model.

    Example:

    \b
      dgm lm-next had a little
      dgm lm-next --order 1 --interval
      dgm lm-next --label spam --order 3 --generate 30
    """
    from dgm_cli.language.next_words import Query, next_words, next_words_for_stdin

    query, options = Query(top, interval, generate, seed), flags.options()
    if words == [STDIN]:
        output.stream((*query.columns, "context"), next_words_for_stdin(query, options, reporter))
    else:
        rows = next_words(" ".join(words or ()), query, options, reporter)
        output.write(query.columns, rows, bars=None if generate else "probability")
