"""Prints docs/commands.md from the same definitions as `--help`. Run it with `make reference`."""

import inspect
import textwrap
from collections import Counter

import typer

from dgm_cli.cli.app import build_app

INTRODUCTION = """\
# Commands

`make reference` generates this page from `dgm COMMAND --help`. What the commands print, and their
exit codes, are in [output.md](output.md).
"""
SHARED_BY = 3  # commands; a group of options that this many have is listed once


def commands(group=None, prefix="dgm"):
    """Each command's full name and definition."""
    group = group or typer.main.get_command(build_app())
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def description_and_example(command):
    description, _, example = inspect.cleandoc(command.help).partition("Example:")
    return description.strip(), textwrap.dedent(example.replace("\b", "").strip("\n"))


def row(option):
    names = ", ".join([*sorted(option.opts, key=len), *option.secondary_opts])
    if not option.is_flag:
        choices = getattr(option.type, "choices", None)
        names += " " + (option.metavar or ("|".join(choices) if choices else "N"))
    notes = [option.help or ""]
    if option.envvar:
        notes.append(f"Also `${option.envvar}`.")
    if option.default is not None and not option.is_flag:
        notes.append(f"Default: {option.default}.")
    cells = f"`{names}`", " ".join(notes).replace("<unk>", "`<unk>`")
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def panels(command):
    """The rows of the command's options, under the headings that `--help` gives them."""
    rows = {}
    for option in command.params:
        if option.param_type_name == "option" and not option.hidden:
            rows.setdefault(option.rich_help_panel, []).append(row(option))
    return [(heading, tuple(lines)) for heading, lines in rows.items()]


def table(rows):
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows]) + "\n"


def page():
    uses = Counter(panel for _, command in commands() for panel in panels(command) if panel[0])
    shared = {}
    for (heading, rows), count in uses.most_common():
        if count >= SHARED_BY:
            shared.setdefault(heading, rows)
    parts = [INTRODUCTION]
    for name, command in commands():
        description, example = description_and_example(command)
        arguments = [
            p.metavar or p.name.upper() for p in command.params if not hasattr(p, "is_flag")
        ]
        own, links = [], []
        for heading, rows in panels(command):
            common = shared.get(heading, ())
            if common and set(common) <= set(rows):
                links.append(f"[{heading.lower()}](#{heading.lower()}-options)")
                rows = [line for line in rows if line not in common]
            own += rows
        parts += [f"## `{' '.join([name, *arguments])}`\n", description + "\n"]
        parts += [f"```sh\n{example}\n```\n", table(own)]
        parts += [f"It also takes the {' and '.join(links)} options.\n"] if links else []
    for heading, rows in shared.items():
        parts += [f"## {heading} options\n", table(rows)]
    return "\n".join(parts)


if __name__ == "__main__":
    print(page(), end="")
