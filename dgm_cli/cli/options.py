"""Options that mean the same in every command that has them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from dgm_cli.options import (
    CLUSTER,
    DIRICHLET_PRIOR,
    DURATION,
    JOBS,
    NON_NEGATIVE,
    SEED,
    SHARE,
    Flag,
    Option,
    ValueType,
    WholeNumber,
)
from dgm_cli.parallel import Workers
from dgm_cli.records import MODEL_NAME

DEFAULT_STORE = Path("dgm-store")


def in_panel(title: str) -> Callable[..., Any]:
    """`typer.Option`, for the options that help lists under this title."""
    return partial(typer.Option, rich_help_panel=title)


def parser_of(values: ValueType[object]) -> Callable[[Any], Any]:
    def parse(typed: Any) -> Any:
        try:
            return None if typed is None else values.parse(typed)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None

    return parse


def typer_option(option: Option) -> Any:
    """A declared option, in Typer's terms. Its help says what its default is."""
    values, flag = option.values, option.flag
    if isinstance(values, Flag) and values.has_negative:
        flag += "/" + values.words(flag, False)[0]
    least, most = (values.least, values.most) if isinstance(values, WholeNumber) else (None, None)
    return typer.Option(
        *filter(None, (flag, option.short_flag)),
        help=option.help,
        metavar=option.metavar,
        rich_help_panel=option.panel,
        show_default=False,
        min=least,
        max=most,
        callback=parser_of(values),
    )


duration = parser_of(DURATION)
fraction = parser_of(SHARE)
non_negative = parser_of(NON_NEGATIVE)
prior = parser_of(DIRICHLET_PRIOR)

Store = Annotated[
    Path,
    typer.Option(
        "--store", "-s", envvar="DGM_STORE", metavar="DIR", readable=False, help="The count store."
    ),
]
Seed = Annotated[int, typer_option(SEED)]
Strict = Annotated[
    bool,
    typer.Option("--strict", help="Fail on a record that cannot be read, rather than skip it."),
]
MinProbability = Annotated[
    float | None,
    typer.Option(parser=fraction, metavar="P", help="Below it, the verdict is `unsure`."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the moves, and make none.")]
Jobs = Annotated[int | None, typer_option(JOBS)]


@dataclass(frozen=True)
class ModelLocation:
    store: Store = DEFAULT_STORE
    model: Annotated[
        Path | None,
        typer.Option(
            "--model",
            "-m",
            envvar="DGM_MODEL",
            metavar="FILE",
            readable=False,
            help="The model file. Default: STORE/model.joblib.",
        ),
    ] = None

    @property
    def path(self) -> Path:
        return self.model or self.store / MODEL_NAME


@dataclass(frozen=True)
class ParallelOptions:
    jobs: Jobs = None
    cluster: Annotated[str | None, typer_option(CLUSTER)] = None

    @property
    def workers(self) -> Workers:
        return Workers(self.jobs, self.cluster).reached()
