from typing import Annotated

import typer

from dgm_cli.cli.language_options import Modelling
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
    top: Annotated[int, typer.Option(min=0, metavar="K", help="How many words; 0 for all.")] = 10,
    interval: Annotated[
        bool, typer.Option("--interval", help="Add 95% credible intervals, at order 1.")
    ] = False,
    generate: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Draw words until the text ends, at most N."),
    ] = None,
    seed: Seed = 0,
    modelling: Modelling,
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
    from dgm_cli.language.next_words import Question, answer, answer_lines

    question, options = Question(top, interval, generate, seed), modelling.options()
    if words == [STDIN]:
        output.stream((*question.columns, "context"), answer_lines(question, options, reporter))
    else:
        rows = answer(" ".join(words or ()), question, options, reporter)
        output.write(question.columns, rows, bars=None if generate else "probability")
