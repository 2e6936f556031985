from dataclasses import dataclass
from os.path import expanduser
from pathlib import Path
from typing import Annotated

import typer

from dgm_cli.choices import Chinese
from dgm_cli.cli.options import DEFAULT_STORE, ParallelOptions, Store, duration, in_panel
from dgm_cli.cli.output import Format, Output
from dgm_cli.cli.source_options import Reading
from dgm_cli.records import Reporter

_option = in_panel("Analysis (it sticks to the store)")


@dataclass(frozen=True)
class AnalysisFlags:
    stop_words: Annotated[
        str | None,
        _option(
            parser=expanduser,
            metavar="LANG|FILE",
            help="Drop these words: english, chinese, a file.",
        ),
    ] = None
    stem: Annotated[str | None, _option(metavar="LANG", help="Cut words to their stems.")] = None
    lemmatize: Annotated[
        str | None, _option(metavar="LANG", help="Use dictionary forms: saw becomes see.")
    ] = None
    chinese: Annotated[Chinese | None, _option(help="How to cut Chinese. Default: words.")] = None
    vocabulary: Annotated[
        Path | None, _option(metavar="FILE", help="Words outside this list become <unk>.")
    ] = None
    pretokenized: Annotated[
        bool, _option("--pretokenized", help="Split at white space and keep each token as it is.")
    ] = False


def run(
    *,
    reading: Reading,
    store: Store = DEFAULT_STORE,
    append: Annotated[
        bool, typer.Option("--append", help="Count rows even if they are known: for streams.")
    ] = False,
    sync: Annotated[
        bool, typer.Option("--sync", help="Forget what has left these sources.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Let --sync forget over a fifth of a label.")
    ] = False,
    clear_labels: Annotated[
        bool, typer.Option("--clear-labels", help="Let a blank cell drop a known row's label.")
    ] = False,
    min_age: Annotated[
        float | None,
        typer.Option(parser=duration, metavar="AGE", help="Skip what is younger, such as 2d."),
    ] = None,
    show: Annotated[
        bool, typer.Option("--print", help="Show the tokens, and store nothing.")
    ] = False,
    analysis_flags: AnalysisFlags,
    parallel: ParallelOptions,
    output: Output,
    reporter: Reporter,
) -> None:
    """Add documents to the store. A known one is not counted again, and takes its new label.

    Example:

    \b
      dgm tokenize ham=~/Maildir spam=~/Maildir/.Junk
      dgm tokenize reviews.csv --stem english --store reviews
    """
    from dgm_cli.analysis.options import AnalysisOptions
    from dgm_cli.ingestion.tokenize import Tokenized, preview, tokenize
    from dgm_cli.ingestion.update import UpdateOptions

    inputs, analysis = reading.inputs(), AnalysisOptions(**vars(analysis_flags))
    options = UpdateOptions(append, sync, force, clear_labels, min_age)
    if show:
        columns = Tokenized._fields if output.chosen is Format.JSONL else Tokenized._fields[:-1]
        batches = preview(inputs, store, analysis, options, parallel.workers, reporter)
        output.stream(columns, ([row[: len(columns)] for row in rows] for rows in batches))
    else:
        if output.header:
            reporter.warn("--header has no effect without --print.")
        tokenize(inputs, store, analysis, options, workers=parallel.workers, reporter=reporter)
