"""Lets commands share whole groups of options.

A parameter whose type is a dataclass stands for that dataclass's fields, each declared as Typer
would have it, and the command receives them as one object. A parameter of type `Reporter` stands
for `--quiet`. Commands import their workflow when they run, so that `--help` needs no numpy.

A command also accepts the shared options that it has no use for, since scripts pass them to all.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from dgm_cli.cli.messages import ConsoleReporter
from dgm_cli.files import user_path
from dgm_cli.records import Reporter

Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print no summary and no progress.")]
_SHARED: dict[str, tuple[Any, tuple[str, ...]]] = {
    "seed": (int, ("--seed",)),
    "jobs": (int, ("--jobs", "-j")),
    "strict": (bool, ("--strict",)),
    "store": (str, ("--store", "-s")),
    "model": (str, ("--model", "-m")),
    "format": (Literal["table", "tsv", "csv", "jsonl"], ("--format",)),
}


def add_command(
    app: typer.Typer, name: str, function: Callable[..., None], section: str | None = None
) -> None:
    @functools.wraps(function)
    def run(**values: Any) -> None:
        _call(function, values)

    parameters = list(_flattened(function))
    own = {parameter.name for parameter in parameters}
    parameters += [_ignored(shared) for shared in _SHARED if shared not in own]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(name, rich_help_panel=section)(run)


def _ignored(name: str) -> inspect.Parameter:
    kind, spellings = _SHARED[name]
    option = typer.Option(None, *spellings, hidden=True, help="Ignored.")
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option, annotation=kind)


def _is_group(parameter: inspect.Parameter) -> bool:
    return dataclasses.is_dataclass(parameter.annotation)


def _flattened(function: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        if _is_group(parameter):
            yield from _flattened(parameter.annotation)
        elif parameter.annotation is Reporter:
            yield inspect.Parameter(
                "quiet", parameter.KEYWORD_ONLY, default=False, annotation=Quiet
            )
        else:
            yield parameter.replace(kind=parameter.KEYWORD_ONLY)


def _call(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    arguments = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if _is_group(parameter):
            arguments[name] = _call(parameter.annotation, values)
        elif parameter.annotation is Reporter:
            arguments[name] = ConsoleReporter(quiet=values["quiet"])
        elif isinstance(values[name], Path):
            arguments[name] = user_path(values[name])
        else:
            arguments[name] = values[name]
    return function(**arguments)
