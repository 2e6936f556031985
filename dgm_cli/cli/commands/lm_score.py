from dgm_cli.cli.options import Reading
from dgm_cli.cli.views.perplexity import ScoreOutput
from dgm_cli.language.options import LanguageOptions
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import Reporter


def run(
    *,
    reading: Reading,
    options: LanguageOptions,
    workers: Workers,
    shown: ScoreOutput,
    reporter: Reporter,
) -> None:
    """Measure how well the language model predicts documents. Lower perplexity is better.

    Example:

    \b
      dgm lm-score test.txt --order 5
      dgm lm-score ~/Maildir --label ham --each
      dgm lm-score test.txt --lines --max-perplexity 5000 > fluent.txt
    """
    from dgm_cli.language.perplexity import judge, score_documents, total_score

    inputs = shown.output.inputs(reading, options.lm, options.save)
    batches = score_documents(inputs, options, workers.connected(), reporter)
    if shown.is_total:
        shown.write_total(total_score(batches))
    else:
        shown.write(judge(batches, shown.max_perplexity, reporter))
