from pathlib import Path
from typing import Annotated

import typer

from dgm_cli.cli.options import DryRun, Jobs, MinProbability, ModelLocation, Strict, duration
from dgm_cli.cli.output import Output
from dgm_cli.parallel import Workers
from dgm_cli.records import Reporter


def run(
    *,
    maildir: Annotated[
        Path, typer.Argument(metavar="MAILDIR", readable=False, help="The Maildir to sort.")
    ],
    location: ModelLocation,
    output: Output,
    reporter: Reporter,
    to: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", help="Where spam goes. Default, without --route: .Junk."),
    ] = None,
    unsure_to: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", help="Where unsure mail goes. Default: it stays."),
    ] = None,
    route: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL=FOLDER", help="Where a label's mail goes. Repeatable."),
    ] = None,
    min_probability: MinProbability = None,
    newer_than: Annotated[
        float | None,
        typer.Option(parser=duration, metavar="AGE", help="Leave older mail alone, as in 7d."),
    ] = None,
    rescore: Annotated[
        bool, typer.Option("--rescore", help="Judge again the mail that earlier sorts left.")
    ] = False,
    dry_run: DryRun = False,
    strict: Strict = False,
    jobs: Jobs = None,
) -> None:
    """Move the mail of a Maildir into folders by verdict.

    Each message is judged once. Flagged and answered mail stays, as does mail that you moved back.
    `dgm undo` reverses a sort.

    Example:

    \b
      dgm sort ~/Maildir --to .Junk --unsure-to .Unsure
      dgm sort ~/Maildir -m topics.joblib --route finance=.Money --dry-run
    """
    from dgm_cli.mail.sort import SortOptions, sort_maildir
    from dgm_cli.maildir.moves import Move

    routes = tuple(route or ())
    options = SortOptions(
        to, unsure_to, routes, min_probability, newer_than, rescore, dry_run, strict
    )
    results = sort_maildir(maildir, location.path, options, Workers(jobs), reporter)
    with results.printing():
        output.write(Move._fields, results.done)
