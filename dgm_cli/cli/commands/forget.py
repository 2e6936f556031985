from pathlib import Path

from dgm_cli.cli.options import Reading
from dgm_cli.options import DURATION, FLAG, JOBS, STORE, TEXT, option
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import Reporter


def run(
    *,
    reading: Reading,
    store: Path = STORE,
    label: str | None = option(None, TEXT, "Only documents with this label.", "LABEL"),
    older_than: float | None = option(None, DURATION, "Only older documents, such as 180d."),
    dry_run: bool = option(False, FLAG, "Say how many would go, and change nothing."),
    jobs: int | None = JOBS,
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
