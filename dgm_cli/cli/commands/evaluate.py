import os
from typing import Annotated

import typer

from dgm_cli.cli.evaluation_output import EvaluationOutput
from dgm_cli.cli.options import MinProbability, ModelLocation, ParallelOptions, Seed, fraction
from dgm_cli.cli.source_options import Reading
from dgm_cli.errors import UsageError
from dgm_cli.records import Reporter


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
    shown: EvaluationOutput,
    seed: Seed = 0,
    spreading: ParallelOptions,
    reporter: Reporter,
) -> None:
    """Measure a model on labelled documents, or its recipe by cross-validation.

    Example:

    \b
      dgm evaluate test.csv --errors
      dgm evaluate ham=~/Maildir spam=~/Maildir/.Junk --min-accuracy 99%
      dgm evaluate --cv 5 --report report.html
    """
    from dgm_cli.analysis.versions import warn_of_versions
    from dgm_cli.evaluation.evaluate import evaluate, require_accuracy
    from dgm_cli.model.model import load_model

    if cv and reading.is_given:
        raise UsageError("--cv tests on the store, not on files. Leave out one or the other.")
    if not cv and not reading.is_given and os.isatty(0):
        raise UsageError("there is nothing to test on. Name labelled documents, or give --cv 5.")
    shown.check()
    wanted, workers = shown.wanted(min_probability), spreading.workers
    model = load_model(location.path)
    if cv:
        from dgm_cli.evaluation.cross_validate import cross_validate

        found = cross_validate(model, location.store, cv, seed, wanted, workers, reporter)
    else:
        warn_of_versions(model.analysis, f"the model {location.path}", reporter)
        found = evaluate(model, reading.inputs(), location.store, wanted, workers, reporter)
    shown.write(found, model, reporter)
    require_accuracy(found, min_accuracy)
