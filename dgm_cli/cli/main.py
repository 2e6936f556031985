"""The entry point, and the one place where errors become exit codes."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import typer

from dgm_cli import errors
from dgm_cli.cli.app import COMMANDS, build_app, module_of
from dgm_cli.cli.escaping import printable
from dgm_cli.cli.standard_streams import (
    flush_or_discard_results,
    is_from_closed_input,
    open_standard_streams,
)
from dgm_cli.cli.tuning import tune_process

_EXIT_CODES: dict[type[BaseException], int] = {
    errors.CheckError: 1,
    errors.UsageError: 2,
    errors.DataError: 65,
    errors.MissingError: 66,
    errors.StorageError: 74,
    errors.BusyError: 75,
}
_OUR_BUG, _INTERRUPTED = 70, 130


def main() -> NoReturn:
    open_standard_streams()
    tune_process()
    arguments = sys.argv[1:]
    try:
        code = _run(arguments)
        sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as error:  # noqa: BLE001
        code = _report(error, arguments)
        if arguments and arguments[0] in COMMANDS:
            # `filter` must pass its mail on even after a failure, and has its own exit codes.
            with suppress(ImportError):  # which may be the very failure that was reported
                on_failure = getattr(import_module(module_of(arguments[0])), "on_failure", None)
                code = on_failure(arguments[1:]) if on_failure else code
        flush_or_discard_results()
    gc.freeze()  # or Python would search every object for garbage as it exits
    sys.exit(code)


def _run(arguments: list[str]) -> int:
    command = typer.main.get_command(build_app(arguments[0] if arguments else None))
    if "_DGM_COMPLETE" in os.environ:
        command(prog_name="dgm")
    try:
        with command.make_context("dgm", list(arguments or ["--help"])) as context:
            command.invoke(context)
    except typer.Exit as ending:
        return ending.exit_code
    return 0


def _report(error: BaseException, arguments: list[str]) -> int:
    if isinstance(error, KeyboardInterrupt):
        return _INTERRUPTED
    message, code = _explain(error, arguments)
    if os.environ.get("DGM_DEBUG") == "1":
        import traceback

        traceback.print_exception(error)
    print(f"dgm: {printable(message)}", file=sys.stderr)
    return code


def _explain(error: BaseException, arguments: list[str]) -> tuple[str, int]:
    if is_from_closed_input(error):
        problem = "cannot read standard input: it is closed. Pipe the input in, or use `< FILE`."
        return problem, _EXIT_CODES[errors.StorageError]
    for kind, code in _EXIT_CODES.items():
        if isinstance(error, kind):
            return str(error), code
    if isinstance(error, typer.TyperException):
        return _misuse(error.format_message(), *arguments[:2]), _EXIT_CODES[errors.UsageError]
    if isinstance(error, OSError):
        where = error.filename or "input or output failed"
        advice = "Check the path, its permissions and the free space."
        return f"{where}: {error.strerror or error}. {advice}", _EXIT_CODES[errors.StorageError]
    if isinstance(error, MemoryError):
        advice = "Use fewer --jobs, or in training fewer features (--select, --ngrams 1)."
        return f"out of memory. {advice}", _EXIT_CODES[errors.StorageError]
    advice = "Please report it, with the output of the same command under DGM_DEBUG=1."
    return f"this is a bug in dgm ({type(error).__name__}: {error}). {advice}", _OUR_BUG


def _misuse(complaint: str, command: str, following: str = "") -> str:
    """Typer's complaint, worded like our own."""
    problem = " ".join(complaint.replace("valid int range", "whole number").split())
    problem = problem[:1].lower() + problem[1:] + "." * (not problem.endswith((".", "?")))
    if command not in COMMANDS:
        order = " Options go after the command." * command.startswith("-")
        return f"{problem}{order} See `dgm --help`."
    if "extra argument" in problem and command.startswith(("train-", "rank-")):
        return f"{problem} `dgm {command}` reads the store, so `dgm tokenize` the documents first."
    if following in getattr(import_module(module_of(command)), "SUBCOMMANDS", ()):
        command += f" {following}"
    return f"{problem} See `dgm {command} --help`."
