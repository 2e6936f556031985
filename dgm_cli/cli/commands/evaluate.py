import os
from pathlib import Path

from dgm_cli.cli.options import ModelLocation, Reading
from dgm_cli.cli.output import Output
from dgm_cli.errors import UsageError
from dgm_cli.options import (
    COUNT_OR_ZERO,
    FLAG,
    MIN_PROBABILITY,
    PATH,
    SEED,
    SHARE,
    WholeNumber,
    option,
)
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import Reporter

_DEFAULT_TOP = 20


def run(
    *,
    reading: Reading,
    location: ModelLocation,
    cv: int | None = option(
        None, WholeNumber(2), "Refit the model's recipe on K folds of the store.", "K"
    ),
    min_accuracy: float | None = option(None, SHARE, "Below it, exit 1 after printing."),
    min_probability: float | None = MIN_PROBABILITY,
    output: Output,
    errors: bool = option(False, FLAG, "List the most confident mistakes: often wrong labels."),
    top: int | None = option(None, COUNT_OR_ZERO, "Mistakes to list; 0 for all. Default: 20.", "K"),
    report: Path | None = option(None, PATH, "Also write a page with curves.", "FILE.html"),
    seed: int = SEED,
    workers: Workers,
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
        workers=workers.connected(),
        reporter=reporter,
    )
    print_evaluation(evaluation, output, with_mistakes)
    require_accuracy(evaluation, min_accuracy)
