import re
import time

import pytest
from rich.cells import cell_len

from tests.terminal import on_terminal


def test_a_terminal_gets_a_table_with_bars_and_colour_unless_it_declines(topics):
    coloured = on_terminal(topics, "rank-features", "--top", 5)
    plain = on_terminal(topics, "rank-features", "--top", 5, env={"NO_COLOR": 1})
    assert plain == re.sub(r"\x1b\[\d+m", "", coloured) != coloured
    header, *rows = plain.splitlines()
    assert header.split() == ["feature", "score", "label", "documents"]
    bars = [row.count("█") for row in rows]
    assert bars == sorted(bars, reverse=True)
    assert bars[0] > bars[-1] > 0


def test_wide_characters_line_up(topics):
    topics.write("ids.csv", "id,text\n北京大学,a goal\nx,a goal\n")
    table = topics("predict", "ids.csv", "--id-column", "id", "--format", "table").stdout
    assert len({cell_len(row.split("football")[0]) for row in table.splitlines()[1:]}) == 1
    assert "\x1b" not in table


def slowly(process):
    """Keep a step going for longer than it takes a progress bar to appear."""
    process.stdin.write(b"a goal\n")
    process.stdin.flush()
    process.stdout.readline()
    time.sleep(0.5)
    process.stdin.write(b"a goal\n")


@pytest.mark.parametrize(("options", "has_bar"), [([], True), (["-q"], False)])
def test_progress_shows_on_a_terminal(topics, options, has_bar):
    shown = on_terminal(topics, "predict", *options, streams=["stderr"], feed=slowly)
    assert ("Reading" in shown) == bool(shown) == has_bar


def test_a_progress_bar_honours_no_color(topics):
    shown = on_terminal(topics, "predict", streams=["stderr"], feed=slowly, env={"NO_COLOR": 1})
    assert "Reading" in shown
    assert not re.search(r"\x1b\[[\d;]*[349]\d[\d;]*m", shown)


def test_progress_stays_out_of_a_log(topics):
    with topics.start("predict", env={"FORCE_COLOR": 1}) as process:
        slowly(process)
        assert process.communicate()[1] == b""


def test_quiet_commands_that_succeed_say_nothing(dgm, samples):
    mail = samples / "mail"
    commands = [
        ["tokenize", f"ham={mail / 'ham'}", f"spam={mail / 'spam'}"],
        *([name] for name in ("rank-features", "train-nb", "train-svm", "inspect")),
        ["predict", mail / "inbox"],
    ]
    assert [dgm(*command, "-q").stderr for command in commands] == [""] * len(commands)
