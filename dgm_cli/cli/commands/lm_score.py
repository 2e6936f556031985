from dgm_cli.cli.options import Reading
from dgm_cli.cli.output import Output
from dgm_cli.language.options import LanguageOptions
from dgm_cli.options import FLAG, option
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import Reporter


def run(
    *,
    reading: Reading,
    each: bool = option(False, FLAG, "A row for each document, with its id."),
    options: LanguageOptions,
    workers: Workers,
    output: Output,
    reporter: Reporter,
) -> None:
    """Measure how well the language model predicts documents. Lower perplexity is better.

    Example:

    \b
      dgm lm-score test.txt --order 5
      dgm lm-score ~/Maildir --label ham --each
    """
    from dgm_cli.language.perplexity import Score, score_documents, total_score

    batches = score_documents(reading.inputs(), options, workers.connected(), reporter)
    if each:
        output.stream(Score._fields, batches)
    else:
        output.write(Score._fields[:-1], [total_score(batches)[:-1]])  # a total has no id
