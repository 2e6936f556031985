from dgm_cli.cli.options import ModelLocation, Reading
from dgm_cli.cli.record_output import RecordOutput
from dgm_cli.cli.standard_streams import until_reader_leaves
from dgm_cli.options import COUNT_OR_ZERO, SEED, option
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import Reporter


def run(
    *,
    reading: Reading,
    location: ModelLocation,
    top: int = option(50, COUNT_OR_ZERO, "How many; 0 for all."),
    seed: int = SEED,
    output: RecordOutput,
    workers: Workers,
    reporter: Reporter,
) -> None:
    """List the unlabelled documents most worth labelling: the sources', or else the store's.

    Example:

    \b
      dgm tokenize tickets.xlsx --store tickets
      dgm suggest --store tickets --top 100 --output next.xlsx
      dgm suggest tickets.xlsx --store tickets --keep-columns > next.csv
    """
    from dgm_cli.cli.views.suggestions import write_suggestions
    from dgm_cli.suggestion.suggest import Request, suggest

    inputs = output.inputs(reading, location.path) if reading.is_given else None
    if inputs is None:
        reading.refuse_without_source()
    model = location.load_if_any(reporter)
    request = Request(location.store, inputs, model, top, output.keep_columns, seed, output.file)
    chosen = suggest(request, workers.connected(), reporter)
    with until_reader_leaves():
        write_suggestions(chosen, output)
