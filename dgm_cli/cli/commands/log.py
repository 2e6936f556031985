from typing import Annotated

import typer

from dgm_cli.cli.options import ModelLocation
from dgm_cli.cli.output import Output
from dgm_cli.files import user_path
from dgm_cli.options import DURATION, FLAG, TEXTS, option
from dgm_cli.records import Reporter


def run(
    *,
    maildir: Annotated[str, typer.Argument(metavar="MAILDIR", help="The Maildir that was sorted.")],
    since: float | None = option(None, DURATION, "Only what happened this recently, as in 7d."),
    only: tuple[str, ...] = option((), TEXTS, "Print only mail with this verdict.", "VERDICT"),
    explain: bool = option(False, FLAG, "Add the words that the model now goes by."),
    location: ModelLocation,
    output: Output,
    reporter: Reporter,
) -> None:
    """List what `sort` did with each mail, and what you did about it.

    Example:

    \b
      dgm log ~/Maildir --since 7d
      dgm log ~/Maildir --only spam --explain
    """
    from dgm_cli.cli.views.log import write_log
    from dgm_cli.mail.log import explain_events, read_log
    from dgm_cli.model.model import load_model

    model = load_model(location.path, reporter) if explain else None
    events = read_log(user_path(maildir), since, only, reporter)
    write_log(events, explain_events(events, model) if model else None, output)
