from pathlib import Path

from dgm_cli.analysis.options import AnalysisOptions
from dgm_cli.cli.options import Reading
from dgm_cli.cli.output import Format, Output
from dgm_cli.ingestion.options import AccountOptions, UpdateOptions
from dgm_cli.options import FLAG, STORE, option
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import Reporter


def run(
    *,
    reading: Reading,
    store: Path = STORE,
    options: UpdateOptions,
    account: AccountOptions,
    show: bool = option(False, FLAG, "Show the tokens, and store nothing.", flag="--print"),
    analysis: AnalysisOptions,
    workers: Workers,
    output: Output,
    reporter: Reporter,
) -> None:
    """Add documents to the store. A known one is not counted again, and takes its new label.

    Example:

    \b
      dgm tokenize --account ~/Maildir
      dgm tokenize ham=~/Maildir spam=~/Maildir/.Junk
      dgm tokenize reviews.csv --stem english --store reviews
    """
    from dgm_cli.ingestion.preview import preview
    from dgm_cli.ingestion.tokenize import tokenize

    inputs, workers = reading.inputs(or_stdin=not account.accounts), workers.connected()
    if show:
        has_lists, batches = preview(inputs, store, analysis, options, account, workers, reporter)
        columns = ["id", "label", "tokens"]
        if output.chosen is Format.JSONL:
            columns += ["text"] + ["labels"] * has_lists
        output.stream(columns, ([row[: len(columns)] for row in rows] for rows in batches))
    else:
        if output.header:
            reporter.warn("--header has no effect without --print.")
        tokenize(inputs, store, analysis, options, account, workers=workers, reporter=reporter)
