from typing import Annotated

import typer

from dgm_cli.cli.options import ModelLocation
from dgm_cli.cli.output import Output
from dgm_cli.files import user_path
from dgm_cli.mail.options import SortOptions
from dgm_cli.options import JOBS
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import Reporter


def run(
    *,
    maildir: Annotated[str, typer.Argument(metavar="MAILDIR", help="The Maildir to sort.")],
    location: ModelLocation,
    output: Output,
    reporter: Reporter,
    options: SortOptions,
    jobs: int | None = JOBS,
) -> None:
    """Move the mail of a Maildir into folders by verdict.

    Each message is judged once. Flagged and answered mail stays, as does mail that you moved back.
    `dgm undo` reverses a sort.

    Example:

    \b
      dgm sort ~/Maildir --to .Junk --unsure-to .Unsure
      dgm sort ~/Maildir -m topics.joblib --route finance=.Money --dry-run
    """
    from dgm_cli.mail.sort import sort_maildir
    from dgm_cli.maildir.moves import Move

    results = sort_maildir(user_path(maildir), location.path, options, Workers(jobs), reporter)
    with results.printing():
        output.write(Move._fields, results.done)
