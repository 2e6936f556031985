from typing import Annotated

import typer

from dgm_cli.cli.options import ModelLocation
from dgm_cli.cli.output import Output
from dgm_cli.files import user_path
from dgm_cli.options import FLAG, option
from dgm_cli.records import Reporter


def run(
    *,
    maildir: Annotated[
        str | None, typer.Argument(metavar="[MAILDIR]", help="The Maildir that is being sorted.")
    ] = None,
    check: bool = option(False, FLAG, "Exit 1 if something needs attention."),
    location: ModelLocation,
    output: Output,
    reporter: Reporter,
) -> None:
    """Say whether the filter is working, what it did this week, and what to do next.

    With --check and --quiet it prints nothing unless something needs attention, which suits cron.

    Example:

    \b
      dgm status ~/Maildir
      dgm status ~/Maildir --check -q
    """
    from dgm_cli.cli.views.status import write_status
    from dgm_cli.mail.status import examine

    inbox = None if maildir is None else user_path(maildir)
    findings = examine(location.store, location.senders_store, location.path, inbox, reporter)
    write_status(findings, output, reporter, check)
