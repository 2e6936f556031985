from pathlib import Path
from typing import Annotated

import typer

from dgm_cli.cli.options import DryRun, duration
from dgm_cli.cli.output import Output
from dgm_cli.records import Reporter


def run(
    *,
    maildir: Annotated[
        Path, typer.Argument(metavar="MAILDIR", readable=False, help="The Maildir that was sorted.")
    ],
    output: Output,
    reporter: Reporter,
    since: Annotated[
        float | None,
        typer.Option(parser=duration, metavar="AGE", help="Undo every sort this recent, as in 2d."),
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Put back the mail that the last sort moved.

    Example:

    \b
      dgm undo ~/Maildir
      dgm undo ~/Maildir --since 2d --dry-run
    """
    from dgm_cli.mail.undo import undo_sort
    from dgm_cli.maildir.moves import Move

    results = undo_sort(maildir, since, dry_run, reporter)
    with results.printing():
        output.write(Move._fields, results.done)
