from typing import Annotated

import typer

from dgm_cli import ranges
from dgm_cli.choices import BayesKind, Estimate
from dgm_cli.cli.options import bounds, non_negative, prior
from dgm_cli.cli.training_options import Bins, Training


def run(
    *,
    kind: Annotated[
        BayesKind, typer.Option(help="A named kind is the textbook's, on plain word counts.")
    ] = BayesKind.AUTO,
    alpha: Annotated[
        str | None,
        typer.Option(
            metavar="NUMBER|auto|FILE", help="The Dirichlet prior. Default for a named kind: 1."
        ),
    ] = None,
    estimate: Annotated[
        Estimate | None, typer.Option(help="Posterior mean (the default), mode, or no prior.")
    ] = None,
    prior_alpha: Annotated[
        float | None,
        typer.Option(parser=non_negative, metavar="NUMBER", help="Smooths the class prior."),
    ] = None,
    max_count: Annotated[
        int | None,
        typer.Option(
            **bounds(ranges.MAX_COUNT), metavar="K", help="Categorical, on text: the largest count."
        ),
    ] = None,
    bins: Bins = None,
    training: Training,
) -> None:
    """Train naive Bayes. With no options, held-out documents choose kind, α and features.

    Example:

    \b
      dgm train-nb
      dgm train-nb --kind multinomial --alpha 1
    """
    from dgm_cli.training.trainers import train_nb

    training.run(
        train_nb,
        kind=kind,
        alpha=prior(alpha),
        estimate=estimate,
        prior_alpha=prior_alpha,
        max_count=max_count,
        bins=bins,
    )
