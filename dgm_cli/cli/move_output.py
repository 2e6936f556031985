"""What `sort` and `undo` print."""

from typing import TYPE_CHECKING

from dgm_cli.cli.output import Output

if TYPE_CHECKING:
    from dgm_cli.maildir.transfers import Outcome


def write_moves(outcome: "Outcome", output: Output) -> None:
    """Print the moves that were made, and raise if others failed."""
    try:
        output.write(("id", "verdict", "folder"), outcome.done)
    finally:  # a failed move matters more than a failure to print
        outcome.check()
