from dgm_cli.cli.options import ModelLocation, Reading
from dgm_cli.cli.standard_streams import until_reader_leaves
from dgm_cli.cli.views.prediction import PredictionOutput
from dgm_cli.options import MIN_PROBABILITY, TEXTS, option
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import Reporter


def run(
    *,
    reading: Reading,
    location: ModelLocation,
    only: tuple[str, ...] = option((), TEXTS, "Print only documents with this verdict.", "VERDICT"),
    min_probability: float | None = MIN_PROBABILITY,
    shown: PredictionOutput,
    workers: Workers,
    reporter: Reporter,
) -> None:
    """Classify documents, in input order.

    Example:

    \b
      dgm predict ~/Maildir --only spam
      echo "cheap pills" | dgm predict --explain
      dgm predict survey.xlsx --keep-columns --output labelled.xlsx
    """
    from dgm_cli.model.decisions import find_verdict
    from dgm_cli.model.model import load_model
    from dgm_cli.model.predict import PredictOptions, predict, senders_for

    inputs = shown.output.inputs(reading, location.path).read_with(identifies=False)
    model = load_model(location.path, reporter)
    verdicts = frozenset(find_verdict(verdict, model) for verdict in only)
    options = PredictOptions(
        min_probability=min_probability,
        only=frozenset() if shown.output.keep_columns else verdicts,
        top=min(shown.top or len(model.labels), len(model.labels)),
        scores=shown.has_scores,
        explain=shown.explain,
        text=shown.with_text,
        names_sender=shown.output.is_for_person,
        senders=senders_for(model, location.senders_store),
    )
    predictions = predict(model, inputs, options, workers.connected(), reporter)
    with until_reader_leaves():
        shown.write(
            predictions,
            options.top,
            margins=bool(model.insight.margins),
            rules=options.senders is not None,
            only=verdicts,
            multi_label=model.is_multi_label,
        )
