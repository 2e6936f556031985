"""Turning a function into a Typer command.

A parameter whose default is an `option` becomes that option. Three kinds stand for more:

- A dataclass stands for the options among its fields, and the command receives it as one object.
- `Annotated[Mapping, {keyword: Option}]` stands for those options, and receives what was typed.
- `Reporter` stands for `--quiet`.

Commands import their work when they run, so that `--help` needs no numpy.
"""

import dataclasses
import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand, TyperOption

from dgm_cli.cli.messages import ConsoleReporter, warn
from dgm_cli.options import FLAG, Flag, Option, ValueType, WholeNumber, options_of
from dgm_cli.records import Reporter

_QUIET = Option(False, FLAG, "Print no summary and no progress.", short_flag="-q")

# Scripts pass these to every command, so one that has no use for them accepts them too.
_SHARED: dict[str, tuple[Any, tuple[str, ...]]] = {
    "seed": (int, ("--seed",)),
    "jobs": (int, ("--jobs", "-j")),
    "strict": (bool, ("--strict",)),
    "store": (str, ("--store", "-s")),
    "model": (str, ("--model", "-m")),
    "format": (Literal["table", "tsv", "csv", "jsonl"], ("--format",)),
}
# Such a command is still repeatable, uses one core and skips nothing, but it ignores these.
_IGNORED = ("unused_store", "unused_model", "unused_format")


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
        flag = option.opts[0]
        takes_one_value = not option.multiple and (not option.is_flag or option.secondary_opts)
        if option.name in _IGNORED:
            warn(f"{flag} has no effect on `{self.name}`. Leave it out.")
        elif times > 1 and takes_one_value:
            warn(f"{flag} was given {times} times, and only the last has an effect. Give it once.")


def add_command(
    app: typer.Typer, name: str, function: Callable[..., None], section: str | None = None
) -> None:
    @functools.wraps(function)
    def run(**values: Any) -> None:
        _call(function, values)

    parameters = list(_typer_parameters(function))
    own = {parameter.name for parameter in parameters}
    for shared, (kind, flags) in _SHARED.items():
        if shared not in own:
            hidden = typer.Option(*flags, hidden=True)
            parameters.append(_parameter(f"unused_{shared}", Annotated[kind, hidden], None))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(name, cls=_WarningCommand, rich_help_panel=section)(run)


def _typer_parameters(function: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    """The function's parameters as Typer must see them, one for each option or argument."""
    for parameter, option in _declared(function):
        if option:
            yield _typer_option(option)
        elif dataclasses.is_dataclass(parameter.annotation):
            yield from _typer_parameters(parameter.annotation)  # type: ignore[arg-type]
        elif isinstance(note := _note(parameter), Mapping):
            for each in note.values():
                yield _typer_option(dataclasses.replace(each, default=None))
        elif parameter.annotation is Reporter:
            yield _typer_option(_QUIET.named("quiet", function))
        elif note:  # a `typer.Argument`
            yield parameter.replace(kind=parameter.KEYWORD_ONLY)


def _call(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    """The reverse: gather Typer's values into the function's own parameters."""
    arguments: dict[str, Any] = {}
    for parameter, option in _declared(function):
        name = parameter.name
        if option:
            typed = values[option.keyword]
            arguments[name] = option.default if typed is None else option.values.check(name, typed)
        elif dataclasses.is_dataclass(parameter.annotation):
            arguments[name] = _call(parameter.annotation, values)  # type: ignore[arg-type]
        elif isinstance(note := _note(parameter), Mapping):
            arguments[name] = {keyword: values[keyword] for keyword in note}
        elif parameter.annotation is Reporter:
            arguments[name] = ConsoleReporter(quiet=bool(values["quiet"]))
        elif note:
            arguments[name] = values[name]
    return function(**arguments)


def _declared(function: Callable[..., Any]) -> Iterator[tuple[inspect.Parameter, Option | None]]:
    """Each parameter of a command or a dataclass, with the option that it declares, if any."""
    of_class = options_of(function) if isinstance(function, type) else {}
    for name, parameter in inspect.signature(function).parameters.items():
        is_option = isinstance(parameter.default, Option)
        yield parameter, parameter.default.named(name, None) if is_option else of_class.get(name)


def _note(parameter: inspect.Parameter) -> object:
    """What `Annotated` adds to its type."""
    return getattr(parameter.annotation, "__metadata__", [None])[0]


def _typer_option(option: Option) -> inspect.Parameter:
    values, flag = option.values, option.flag
    if isinstance(values, Flag) and values.has_negative:
        flag += "/" + values.words(flag, False)[0]
    least, most = (values.least, values.most) if isinstance(values, WholeNumber) else (None, None)
    settings = typer.Option(
        *filter(None, (flag, option.short_flag)),
        help=option.help,
        hidden=not option.help,
        metavar=option.metavar,
        envvar=option.envvar,
        rich_help_panel=option.panel,
        min=least,
        max=most,
        callback=_parser_of(values),
    )
    default = None if option.default == () else option.default
    return _parameter(option.keyword, Annotated[values.command_line_type | None, settings], default)


def _parser_of(values: ValueType[object]) -> Callable[[Any], Any] | None:
    if type(values).parse is ValueType.parse:  # Typer inspects each callback, which slows the start
        return None

    def parse(typed: Any) -> Any:
        try:
            return None if typed is None else values.parse(typed)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None

    return parse


def _parameter(name: str, annotation: Any, default: object) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)
