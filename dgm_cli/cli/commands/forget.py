from typing import Annotated

import typer

from dgm_cli.cli.options import DEFAULT_STORE, Jobs, Store, duration
from dgm_cli.cli.source_options import Reading
from dgm_cli.parallel import Workers
from dgm_cli.records import Reporter


def run(
    *,
    reading: Reading,
    store: Store = DEFAULT_STORE,
    label: Annotated[
        str | None, typer.Option("--label", metavar="LABEL", help="Only documents with this label.")
    ] = None,
    older_than: Annotated[
        float | None,
        typer.Option(parser=duration, metavar="AGE", help="Only older documents, such as 180d."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say how many would go, and change nothing.")
    ] = False,
    jobs: Jobs = None,
    reporter: Reporter,
) -> None:
    """Take documents out of the store. `dgm store compact` then wipes them from the disk.

    Example:

    \b
      dgm forget --label spam --older-than 180d
      dgm forget private.eml
    """
    from dgm_cli.ingestion.forget import forget

    has_sources = reading.is_given or (label, older_than) == (None, None)  # stdin, by default
    if not has_sources:
        reading.warn_if_unused(reporter)
    forget(
        store,
        reading.inputs() if has_sources else None,
        label=label,
        older_than=older_than,
        dry_run=dry_run,
        workers=Workers(jobs),
        reporter=reporter,
    )
