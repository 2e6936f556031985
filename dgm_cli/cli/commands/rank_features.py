from pathlib import Path

from dgm_cli.choices import Ranking
from dgm_cli.cli.output import Output
from dgm_cli.features.recipe import BINS_HELP, CATEGORICAL
from dgm_cli.options import COUNT_OR_ZERO, STORE, TEXT, TEXTS, Choice, option
from dgm_cli.records import Reporter


def run(
    *,
    store: Path = STORE,
    by: Ranking = option(Ranking.MI, Choice(Ranking), "Mutual information in bits, or χ²."),
    top: int = option(20, COUNT_OR_ZERO, "How many; 0 for all.", "K"),
    label: str | None = option(None, TEXT, "Those that mark this label out.", "LABEL"),
    bins: tuple[str, ...] = option((), TEXTS, BINS_HELP, "N|COLUMN=A,B"),
    categorical: tuple[str, ...] = CATEGORICAL,
    output: Output,
    reporter: Reporter,
) -> None:
    """List the words, or a table's columns, that tell the labels apart.

    Example:

    \b
      dgm rank-features --top 20
      dgm rank-features --top 5000 > best.tsv && dgm train-nb --features best.tsv
    """
    from dgm_cli.training.rank import RankedFeature, rank_features

    ranked = rank_features(store, by, top or None, label, bins, categorical, reporter)
    output.write(RankedFeature._fields, ranked, bars="score")
