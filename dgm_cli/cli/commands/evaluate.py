import os
from pathlib import Path
from typing import Annotated

import typer

from dgm_cli.cli.options import MinProbability, ModelLocation, ParallelOptions, Seed, fraction
from dgm_cli.cli.output import Output, output_option
from dgm_cli.cli.source_options import Reading
from dgm_cli.errors import UsageError
from dgm_cli.records import Reporter

_DEFAULT_TOP = 20


def run(
    *,
    reading: Reading,
    location: ModelLocation,
    cv: Annotated[
        int | None,
        typer.Option(min=2, metavar="K", help="Refit the model's recipe on K folds of the store."),
    ] = None,
    min_accuracy: Annotated[
        float | None,
        typer.Option(parser=fraction, metavar="SHARE", help="Below it, exit 1 after printing."),
    ] = None,
    min_probability: MinProbability = None,
    output: Output,
    errors: Annotated[
        bool,
        output_option("--errors", help="List the most confident mistakes: often wrong labels."),
    ] = False,
    top: Annotated[
        int | None,
        output_option(
            min=0, metavar="K", help=f"Mistakes to list; 0 for all. Default: {_DEFAULT_TOP}."
        ),
    ] = None,
    report: Annotated[
        Path | None,
        output_option(metavar="FILE.html", readable=False, help="Also write a page with curves."),
    ] = None,
    seed: Seed = 0,
    parallel: ParallelOptions,
    reporter: Reporter,
) -> None:
    """Measure a model on labelled documents, or its recipe by cross-validation.

    Example:

    \b
      dgm evaluate test.csv --errors
      dgm evaluate ham=~/Maildir spam=~/Maildir/.Junk --min-accuracy 99%
      dgm evaluate --cv 5 --report report.html
    """
    from dgm_cli.cli.views.evaluation import print_evaluation
    from dgm_cli.evaluation.evaluate import evaluate, require_accuracy

    if cv and reading.is_given:
        raise UsageError("--cv tests on the store, not on files. Leave out one or the other.")
    if not cv and not reading.is_given and os.isatty(0):
        raise UsageError("there is nothing to test on. Name labelled documents, or give --cv 5.")
    if cv:
        reading.warn_if_unused(reporter)
    with_mistakes = errors or (top is not None and not report)  # --top alone implies --errors
    count = _DEFAULT_TOP if top is None else top or None
    evaluation = evaluate(
        location.path,
        location.store,
        cv or reading.inputs(),
        mistakes=count if with_mistakes or report else 0,
        min_probability=min_probability,
        report=report,
        seed=seed,
        workers=parallel.workers,
        reporter=reporter,
    )
    print_evaluation(evaluation, output, with_mistakes)
    require_accuracy(evaluation, min_accuracy)
