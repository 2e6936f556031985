from typing import Annotated

import typer

from dgm_cli import ranges
from dgm_cli.choices import KernelName, Loss
from dgm_cli.cli.options import bounds, number_in
from dgm_cli.cli.training_options import Training


def run(
    *,
    kernel: Annotated[KernelName, typer.Option(help="Text rarely needs more than linear.")] = (
        KernelName.LINEAR
    ),
    cost: Annotated[
        float | None,
        typer.Option(
            "-C",
            parser=number_in(ranges.COST),
            metavar="NUMBER",
            help="Cost of a mistake. Default: 1; rbf 10.",
        ),
    ] = None,
    gamma: Annotated[
        float | None,
        typer.Option(
            parser=number_in(ranges.POSITIVE),
            metavar="NUMBER",
            help="Default: from the rows' spread.",
        ),
    ] = None,
    degree: Annotated[
        int | None,
        typer.Option(**bounds(ranges.DEGREE), metavar="N", help="Of `poly`. Default: 3."),
    ] = None,
    loss: Annotated[Loss | None, typer.Option(help="What a margin violation costs.")] = None,
    hard_margin: Annotated[
        bool, typer.Option("--hard-margin", help="Allow no mistake, or say that none can do.")
    ] = False,
    scale: Annotated[
        bool, typer.Option("--scale/--no-scale", help="Map numeric columns to -1..1.")
    ] = True,
    training: Training,
) -> None:
    """Train a support vector machine. With no options it is the most accurate model here.

    Example:

    \b
      dgm train-svm
      dgm train-svm --kernel rbf -C 2 --gamma 2
    """
    from dgm_cli.training.trainers import train_svm

    training.run(
        train_svm,
        kernel=kernel,
        cost=cost,
        gamma=gamma,
        degree=degree,
        loss=loss,
        hard_margin=hard_margin,
        scale=scale,
    )
