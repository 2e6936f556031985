"""Turning a function into a command, with groups of options that several commands can share.

Three kinds of parameter stand for more than Typer knows:

- A dataclass stands for its fields, and the command receives them as one object.
- `Annotated[Mapping, {keyword: Option}]` stands for those options, and receives their values.
- `Reporter` stands for `--quiet`.

Commands import their work when they run, so that `--help` needs no numpy.
"""

import dataclasses
import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand, TyperOption

from dgm_cli.cli.messages import ConsoleReporter
from dgm_cli.cli.options import typer_option
from dgm_cli.files import user_path
from dgm_cli.options import Option
from dgm_cli.records import Reporter

Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print no summary and no progress.")]
# Scripts pass these to every command, so one that has no use for them accepts them too.
_SHARED: dict[str, tuple[Any, tuple[str, ...]]] = {
    "seed": (int, ("--seed",)),
    "jobs": (int, ("--jobs", "-j")),
    "strict": (bool, ("--strict",)),
    "store": (str, ("--store", "-s")),
    "model": (str, ("--model", "-m")),
    "format": (Literal["table", "tsv", "csv", "jsonl"], ("--format",)),
}
# Such a command still does what these ask: it is repeatable, uses one core and skips nothing.
_MET_ANYWAY = ("seed", "jobs", "strict")


class _WarningCommand(TyperCommand):
    """Warns of the options that would be dropped in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, typed = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)
        for option, times in Counter(typed).items():
            if isinstance(option, TyperOption) and not ctx.resilient_parsing:
                self._warn_if_dropped(option, times)
        return rest

    def _warn_if_dropped(self, option: TyperOption, times: int) -> None:
        warn, flag = ConsoleReporter(quiet=False).warn, option.opts[0]
        takes_one_value = not option.multiple and (not option.is_flag or option.secondary_opts)
        if option.hidden and option.name in _SHARED:
            if option.name not in _MET_ANYWAY:
                warn(f"{flag} has no effect on `{self.name}`. Leave it out.")
        elif times > 1 and takes_one_value:
            warn(f"{flag} was given {times} times, and only the last has an effect. Give it once.")


def add_command(
    app: typer.Typer, name: str, function: Callable[..., None], section: str | None = None
) -> None:
    @functools.wraps(function)
    def run(**values: Any) -> None:
        _call(function, values)

    parameters = list(_flattened(function))
    own = {parameter.name for parameter in parameters}
    for shared, (kind, flags) in _SHARED.items():
        if shared not in own:
            parameters.append(
                _parameter(shared, Annotated[kind, typer.Option(*flags, hidden=True)])
            )
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(name, cls=_WarningCommand, rich_help_panel=section)(run)


def _flattened(function: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    """The function's parameters as Typer must see them, one for each option."""
    for parameter in inspect.signature(function).parameters.values():
        if _is_group(parameter):
            yield from _flattened(parameter.annotation)
        elif declared := _declared_options(parameter):
            for keyword, option in declared.items():
                kind = option.values.command_line_type() | None
                yield _parameter(keyword, Annotated[kind, typer_option(option)])
        elif parameter.annotation is Reporter:
            yield _parameter("quiet", Quiet, default=False)
        else:
            yield parameter.replace(kind=parameter.KEYWORD_ONLY)


def _call(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    """The reverse: gather Typer's values into the function's own parameters."""
    arguments = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if _is_group(parameter):
            arguments[name] = _call(parameter.annotation, values)
        elif declared := _declared_options(parameter):
            arguments[name] = {keyword: values[keyword] for keyword in declared}
        elif parameter.annotation is Reporter:
            arguments[name] = ConsoleReporter(quiet=values["quiet"])
        elif isinstance(values[name], Path):
            arguments[name] = user_path(values[name])
        else:
            arguments[name] = values[name]
    return function(**arguments)


def _is_group(parameter: inspect.Parameter) -> bool:
    return dataclasses.is_dataclass(parameter.annotation)


def _declared_options(parameter: inspect.Parameter) -> Mapping[str, Option]:
    note, *_ = getattr(parameter.annotation, "__metadata__", [None])
    return note if isinstance(note, Mapping) else {}


def _parameter(name: str, annotation: Any, default: object = None) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )
