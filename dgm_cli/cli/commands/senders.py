"""Rules by sender, in force at once: allow, block, remove, list.

Example:

\b
  dgm senders allow kim@example.org @example.net
"""

from pathlib import Path
from typing import Annotated

import typer

from dgm_cli.cli.output import Output
from dgm_cli.options import STORE
from dgm_cli.records import Reporter

_Senders = Annotated[
    list[str],
    typer.Argument(metavar="ADDRESS|@DOMAIN...", help="A domain covers its subdomains too."),
]


def allow(*, senders: _Senders, store: Path = STORE, reporter: Reporter) -> None:
    """Call mail from these senders ham, unless it fails authentication.

    Example:

    \b
      dgm senders allow kim@example.org @example.net
    """
    from dgm_cli.mail.sender_rules import Rule, set_rules

    set_rules(store, senders, Rule.ALLOW, reporter)


def block(*, senders: _Senders, store: Path = STORE, reporter: Reporter) -> None:
    """Call mail from these senders spam.

    Example:

    \b
      dgm senders block @deals.example
    """
    from dgm_cli.mail.sender_rules import Rule, set_rules

    set_rules(store, senders, Rule.BLOCK, reporter)


def remove(*, senders: _Senders, store: Path = STORE, reporter: Reporter) -> None:
    """Drop these rules or correspondents, so that the model judges their mail.

    Example:

    \b
      dgm senders remove @deals.example
    """
    from dgm_cli.mail.sender_rules import remove_rules

    remove_rules(store, senders, reporter)


def list_(*, store: Path = STORE, output: Output) -> None:
    """Print your rules and your correspondents.

    Example:

    \b
      dgm senders list
    """
    from dgm_cli.mail.sender_rules import SenderRule, list_rules

    output.write(SenderRule._fields, list_rules(store))


SUBCOMMANDS = {"allow": allow, "block": block, "remove": remove, "list": list_}
