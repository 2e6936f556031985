from typing import Annotated

import typer

from dgm_cli import ranges
from dgm_cli.cli.options import bounds, whole_numbers
from dgm_cli.cli.training_options import Training


def run(
    *,
    hidden: Annotated[
        list[str] | None,
        typer.Option(metavar="N[,N...]", help="Units in each hidden layer. Default: by the data."),
    ] = None,
    epochs: Annotated[
        int | None,
        typer.Option(**bounds(ranges.COUNT), metavar="N", help="At most; it stops when it stalls."),
    ] = None,
    training: Training,
) -> None:
    """Train a feed-forward neural network.

    Example:

    \b
      dgm train-nn --store topics
      dgm train-nn --store topics --hidden 64,32 --epochs 20
    """
    from dgm_cli.training.trainers import train_nn

    training.run(train_nn, hidden=hidden and whole_numbers("--hidden", hidden), epochs=epochs)
