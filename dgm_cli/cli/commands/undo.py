from typing import Annotated

import typer

from dgm_cli.cli.output import Output
from dgm_cli.files import user_path
from dgm_cli.options import DRY_RUN, DURATION, option
from dgm_cli.records import Reporter


def run(
    *,
    maildir: Annotated[str, typer.Argument(metavar="MAILDIR", help="The Maildir that was sorted.")],
    output: Output,
    reporter: Reporter,
    since: float | None = option(None, DURATION, "Undo every sort this recent, as in 2d."),
    dry_run: bool = DRY_RUN,
) -> None:
    """Put back the mail that the last sort moved.

    Example:

    \b
      dgm undo ~/Maildir
      dgm undo ~/Maildir --since 2d --dry-run
    """
    from dgm_cli.cli.views.moves import write_moves
    from dgm_cli.mail.undo import undo_sort

    results = undo_sort(user_path(maildir), since, dry_run, reporter)
    with results.printing():
        write_moves(results.done, output)
