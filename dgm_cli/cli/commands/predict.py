from typing import Annotated

import typer

from dgm_cli.cli.options import MinProbability, ModelLocation, ParallelOptions
from dgm_cli.cli.source_options import Reading
from dgm_cli.cli.standard_streams import until_reader_leaves
from dgm_cli.cli.views.prediction import PredictionOutput
from dgm_cli.records import Reporter


def run(
    *,
    reading: Reading,
    location: ModelLocation,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="VERDICT", help="Print only the documents with this verdict."),
    ] = None,
    min_probability: MinProbability = None,
    shown: PredictionOutput,
    parallel: ParallelOptions,
    reporter: Reporter,
) -> None:
    """Classify documents, in input order.

    Example:

    \b
      dgm predict ~/Maildir --only spam
      echo "cheap pills" | dgm predict --explain
      dgm predict survey.xlsx --keep-columns > labelled.csv
    """
    from dgm_cli.model.decisions import find_verdict
    from dgm_cli.model.model import load_model
    from dgm_cli.model.predict import PredictOptions, predict

    inputs = reading.inputs().read_with(identifies=False, keep_columns=shown.keep_columns)
    model = load_model(location.path, reporter)
    verdicts = frozenset(find_verdict(verdict, model) for verdict in only or ())
    options = PredictOptions(
        min_probability=min_probability,
        only=frozenset() if shown.keep_columns else verdicts,
        top=min(shown.top or len(model.labels), len(model.labels)),
        scores=shown.has_scores,
        explain=shown.explain,
        text=shown.with_text,
    )
    predictions = predict(model, inputs, options, parallel.workers, reporter)
    with until_reader_leaves():
        shown.write(predictions, options.top, margins=bool(model.insight.margins), only=verdicts)
