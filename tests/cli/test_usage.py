import re
import shlex

import pytest
import typer

from dgm_cli.cli.app import build_app


def commands(command, path=()):
    yield path, command
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, (*path, name))


def test_every_help_has_an_example_that_uses_real_options():
    everything = dict(commands(typer.main.get_command(build_app())))
    for path, command in everything.items():
        assert f"dgm {' '.join(path)}" in command.help.partition("Example")[2], path
        assert all(parameter.help or parameter.hidden for parameter in command.params), path
        for example in re.findall(r"\bdgm ([^|&<>\n]+)", command.help.partition("Example")[2]):
            words = shlex.split(example, comments=True)
            named = everything.get(tuple(words[:2])) or everything[tuple(words[:1])]
            known = {name for p in named.params for name in (*p.opts, *p.secondary_opts)}
            assert {word for word in words if re.match(r"--?[a-zA-Z]", word)} <= known, example


@pytest.mark.parametrize("arguments", [[], ["-h"], ["train-svm", "--help"]])
def test_help_is_printed_with_its_example(dgm, arguments):
    assert re.search(r"Usage: dgm.*Example:\s+dgm ", dgm(*arguments).stdout, re.DOTALL)


@pytest.mark.parametrize(
    ("command", "part"),
    [
        ("train-svn", "train-svm"),
        ("--store x predict", "--store"),
        ("predict --explian", "--explain"),
        ("predict --top", "--top"),
        ("predict --top many", "many"),
        ("predict --format xml", "jsonl"),
        ("predict --jobs 0", "--jobs"),
        ("train-nb extra.csv", "dgm tokenize"),
    ],
)
def test_a_usage_error_is_one_helpful_line(dgm, command, part):
    result = dgm(*command.split(), code=2)
    (line,) = result.stderr.splitlines()
    assert re.match(r"dgm: [^A-Z]", line)
    assert part in line
    assert result.stdout == ""


def imported_packages(dgm, *arguments):
    result = dgm(*arguments, stdin="a goal\n", env={"PYTHONPROFILEIMPORTTIME": 1}, fresh=True)
    return set(re.findall(r"\| +(\w+)", result.stderr))


def test_the_command_line_itself_needs_no_numpy(dgm):
    packages = imported_packages(dgm, "--help")
    assert "typer" in packages
    assert not packages & {"numpy", "scipy", "joblib"}


def test_predicting_with_a_linear_model_imports_nothing_heavy(topics):
    packages = imported_packages(topics, "predict")
    assert "numpy" in packages
    assert not packages & {"scipy", "joblib", "rich", "email", "sklearn", "rjieba", "simplemma"}
