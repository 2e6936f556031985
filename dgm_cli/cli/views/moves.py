"""What `sort` and `undo` print."""

import os
from collections.abc import Sequence

from dgm_cli.cli.output import Output
from dgm_cli.cli.views.mail_lines import MailLine, print_mail_lines
from dgm_cli.maildir.moves import Move
from dgm_cli.maildir.roles import readable_name


def write_moves(moves: Sequence[Move], output: Output) -> None:
    if output.is_for_person:
        print_mail_lines(("verdict", "folder"), [list(map(_mail_line, moves))])
    else:
        output.write(("id", "verdict", "folder"), [(m.id, m.verdict, m.folder) for m in moves])


def folder_name(folder: str) -> str:
    """As a mail client shows it."""
    return readable_name(os.path.basename(folder)).removeprefix(".")


def _mail_line(move: Move) -> MailLine:
    verdict = move.verdict + " (rule)" * move.entry.is_by_rule
    return MailLine((verdict, folder_name(move.folder)), move.entry.sender, move.entry.subject)
