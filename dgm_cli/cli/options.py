"""Options that mean the same in every command that has them."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from dgm_cli import ranges
from dgm_cli.errors import UsageError
from dgm_cli.parallel import Workers
from dgm_cli.records import MODEL_NAME

DEFAULT_STORE = Path("dgm-store")
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 7 * 86_400, "y": 365 * 86_400}


def in_panel(title: str) -> Callable[..., Any]:
    """`typer.Option`, for the options that help lists under this title."""
    return partial(typer.Option, rich_help_panel=title)


def duration(text: str) -> float:
    """Seconds, from `90m`, `12h`, `2d` and the like."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdwy])|0", text.strip().lower())
    if not match:
        raise typer.BadParameter(f"{text!r} is no duration. Write it like 30m, 12h, 2d or 6w.")
    return float(match[1]) * _SECONDS[match[2]] if match[1] else 0.0


def bounds(allowed: ranges.WholeRange) -> dict[str, Any]:
    """As keywords of `typer.Option`."""
    return {"min": allowed.least, "max": allowed.most}


def number_in(allowed: ranges.Range) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = _number(text)
        if not allowed.allows(value):
            raise typer.BadParameter(f"{text} is out of range. Give {allowed.wording}.")
        return value

    return number


def share_in(allowed: ranges.Range) -> Callable[[str], float]:
    """A parser of `0.95` or `95%`."""

    def share(text: str) -> float:
        written = str(text).strip()
        value = _number(written[:-1]) / 100 if written.endswith("%") else _number(written)
        if not allowed.allows(value):
            advice = f"Give {allowed.wording}. A percentage needs its sign, as in 95%."
            raise typer.BadParameter(f"{text} is out of range. {advice}")
        return value

    return share


non_negative = number_in(ranges.NON_NEGATIVE)
fraction = share_in(ranges.SHARE)


def prior(text: str | None) -> float | Path | Literal["auto"] | None:
    """What `--alpha` takes: a number, `auto`, or a file with a number for each word."""
    if text is None:
        return None
    if text == "auto":
        return "auto"
    try:
        value = float(text)
    except ValueError:
        path = os.path.expanduser(text)
        if not os.path.exists(path):
            raise UsageError(
                f"--alpha {text!r} is neither a number nor a file. Give one of those, or auto."
            ) from None
        return Path(path)
    if not ranges.NON_NEGATIVE.allows(value):
        raise UsageError(f"--alpha cannot be {text}. Give {ranges.NON_NEGATIVE.wording}.")
    return value


def whole_numbers(option: str, lists: list[str]) -> list[int]:
    """From values like `256,128`."""
    words = ",".join(lists).replace(",", " ").split()
    if not words or not all(word.isdecimal() and ranges.COUNT.allows(int(word)) for word in words):
        raise UsageError(f"{option} takes whole numbers from 1 up. Write it like 256,128.")
    return list(map(int, words))


def _number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise typer.BadParameter(f"{text!r} is not a number.")
    return value


Store = Annotated[
    Path,
    typer.Option(
        "--store", "-s", envvar="DGM_STORE", metavar="DIR", readable=False, help="The count store."
    ),
]
Seed = Annotated[
    int, typer.Option(**bounds(ranges.SEED), metavar="N", help="Fixes every random choice.")
]
Strict = Annotated[
    bool,
    typer.Option("--strict", help="Fail on a record that cannot be read, rather than skip it."),
]
MinProbability = Annotated[
    float | None,
    typer.Option(parser=fraction, metavar="P", help="Below it, the verdict is `unsure`."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the moves, and make none.")]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        "-j",
        **bounds(ranges.COUNT),
        metavar="N",
        help="Workers. Default: one for each core.",
    ),
]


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
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Work on the Dask cluster with this scheduler."),
    ] = None

    @property
    def workers(self) -> Workers:
        return Workers(self.jobs, self.cluster).reached()
