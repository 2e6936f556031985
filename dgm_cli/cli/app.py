"""The list of commands. Only the one being run is imported, which keeps the start quick."""

from importlib import import_module
from typing import Annotated

import typer

from dgm_cli.cli.command import add_command
from dgm_cli.methods.registry import METHODS
from dgm_cli.version import __version__

_SECTIONS = {
    "Documents": ("tokenize", "forget", "store"),
    "Training": (*METHODS, "suggest"),
    "Classifying": ("predict", "filter", "serve", "sort", "undo", "senders"),
    "Watching": ("status", "log"),
    "Understanding": ("evaluate", "inspect", "rank-features", "compare"),
    "Language models": ("lm-next", "lm-score"),
}
COMMANDS = {name: section for section, names in _SECTIONS.items() for name in names}
_HELP_FLAGS = ["-h", "--help"]


def module_of(command: str) -> str:
    """It has the command as `run` or its subcommands as `SUBCOMMANDS`. The trainers share one."""
    return "dgm_cli.cli.commands." + ("train" if command in METHODS else command.replace("-", "_"))


def build_app(first_argument: str | None = None) -> typer.Typer:
    """With only as much of the commands as a line that starts with this argument can need."""
    is_command = first_argument in COMMANDS
    app = typer.Typer(
        add_completion=not is_command, context_settings={"help_option_names": _HELP_FLAGS}
    )
    app.callback()(_dgm)
    if first_argument == "--version":
        return app
    for name in COMMANDS:
        if is_command and name != first_argument:
            continue
        module = import_module(module_of(name))
        if hasattr(module, "SUBCOMMANDS"):
            group = typer.Typer(help=module.__doc__)
            for subcommand, function in module.SUBCOMMANDS.items():
                add_command(group, subcommand, function)
            app.add_typer(group, name=name, rich_help_panel=COMMANDS[name])
        else:
            run = module.command_for(name) if name in METHODS else module.run
            if first_argument in _HELP_FLAGS:  # the list of commands shows none of their options
                app.command(name, help=run.__doc__, rich_help_panel=COMMANDS[name])(lambda: None)
            else:
                add_command(app, name, run, COMMANDS[name])
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from dgm_cli.compiled import is_compiled

        print(f"dgm {__version__} ({'compiled' if is_compiled() else 'plain Python'} kernels)")
        raise typer.Exit


def _dgm(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_show_version,
            is_eager=True,
            help="Show the version, and whether the compiled kernels run.",
        ),
    ] = False,
) -> None:
    """Classify text and filter spam with naive Bayes, support vector machines and more.

    Example:

    \b
      dgm tokenize --account ~/Maildir
      dgm train-svm
      dgm predict ~/Maildir --only spam
    """
