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

    Each message is judged once for spam, and once for its topic. Flagged and answered mail stays,
    as does mail that you moved back. `dgm undo` reverses a sort, and `dgm log` lists what it did.

    Example:

    \b
      dgm sort ~/Maildir --to .Junk --unsure-to .Unsure
      dgm sort ~/Maildir -m topics.joblib --route finance=.Money --dry-run
    """
    from dgm_cli.cli.views.moves import write_moves
    from dgm_cli.mail.sort import sort_maildir

    results = sort_maildir(
        user_path(maildir), location.path, location.senders_store, options, Workers(jobs), reporter
    )
    with results.printing():
        write_moves(results.done, output)
