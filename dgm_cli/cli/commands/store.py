"""Look after the store: info, check, compact, export, import.

Example:

\b
  dgm store info
"""

import sys
from os.path import expanduser
from pathlib import Path
from typing import Annotated

import typer

from dgm_cli.choices import ExportFormat
from dgm_cli.cli.output import Output
from dgm_cli.cli.standard_streams import until_reader_leaves
from dgm_cli.options import FLAG, STORE, Choice, option
from dgm_cli.records import STDIN, Reporter


def info(*, store: Path = STORE, output: Output, reporter: Reporter) -> None:
    """Say what the store holds.

    Example:

    \b
      dgm store info --format jsonl
    """
    from dgm_cli.ingestion.maintenance import describe_store

    output.write_facts(describe_store(store, reporter))


def check(
    *,
    store: Path = STORE,
    repair: bool = option(False, FLAG, "Give up damaged segments, and keep the rest."),
    reporter: Reporter,
) -> None:
    """Verify every byte of the store, and exit 1 if it is damaged.

    Example:

    \b
      dgm store check
    """
    from dgm_cli.ingestion.maintenance import check_store

    check_store(store, reporter, repair=repair)


def compact(*, store: Path = STORE, reporter: Reporter) -> None:
    """Merge segments, and wipe forgotten documents from the disk.

    Example:

    \b
      dgm store compact
    """
    from dgm_cli.ingestion.maintenance import compact_store

    compact_store(store, reporter)


def export(
    *,
    file: Annotated[
        str, typer.Argument(metavar="[FILE]", help="Where to write; - is standard output.")
    ] = "-",
    form: ExportFormat | None = option(
        None,
        Choice(ExportFormat),
        "Default: what the file's name ends in, else jsonl.",
        flag="--as",
    ),
    store: Path = STORE,
    reporter: Reporter,
) -> None:
    """Write the whole store as JSON Lines, or its counts for scipy or LIBSVM.

    Example:

    \b
      dgm store export --as jsonl backup.jsonl
      dgm store export --as npz counts.npz
    """
    from dgm_cli.ingestion.export import export_store

    destination = sys.stdout.buffer if file == "-" else Path(expanduser(file))
    with until_reader_leaves():
        export_store(store, destination, form, reporter)


def import_(
    *,
    file: Annotated[
        str, typer.Argument(metavar="[FILE]", help="A jsonl export; - is standard input.")
    ] = STDIN,
    store: Path = STORE,
    reporter: Reporter,
) -> None:
    """Add the documents of a jsonl export. A known one is not counted again.

    Example:

    \b
      dgm store import backup.jsonl --store restored
    """
    from dgm_cli.ingestion.import_ import import_store

    import_store(store, expanduser(file), reporter)


SUBCOMMANDS = {
    "info": info,
    "check": check,
    "compact": compact,
    "export": export,
    "import": import_,
}
