from typing import Annotated

import typer

from dgm_cli.choices import Ranking
from dgm_cli.cli.options import DEFAULT_STORE, Store, typer_option
from dgm_cli.cli.output import Output
from dgm_cli.features.recipe import FeatureRecipe
from dgm_cli.options import options_of
from dgm_cli.records import Reporter

_OF_TRAINERS = options_of(FeatureRecipe)


def run(
    *,
    store: Store = DEFAULT_STORE,
    by: Annotated[Ranking, typer.Option(help="Mutual information in bits, or χ².")] = Ranking.MI,
    top: Annotated[int, typer.Option(min=0, metavar="K", help="How many; 0 for all.")] = 20,
    label: Annotated[
        str | None,
        typer.Option("--label", metavar="LABEL", help="Those that mark this label out."),
    ] = None,
    bins: Annotated[list[str] | None, typer_option(_OF_TRAINERS["bins"])] = None,
    categorical: Annotated[list[str] | None, typer_option(_OF_TRAINERS["categorical"])] = None,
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

    ranked = rank_features(
        store,
        by=by,
        top=top or None,
        label=label,
        bins=bins or (),
        categorical=categorical or (),
        reporter=reporter,
    )
    output.write(RankedFeature._fields, ranked, bars="score")
