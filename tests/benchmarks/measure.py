"""Running commands, and what they cost."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.driver import EXECUTABLE, ROOT, clean_environment

_HERE = Path(__file__).parent
_SAMPLE_EVERY = 0.25  # seconds; oftener would take time from the command


class StepError(Exception):
    """A command failed, or did not do the work that it was timed for."""


@dataclass(frozen=True)
class Step:
    command: Sequence[object]
    stdin: Path | None = None
    codes: tuple[int, ...] = (0,)  # that mean success


@dataclass(frozen=True)
class Job:
    steps: Sequence[Step]
    prepare: Callable[[], None] = lambda: None  # not timed


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak: float  # resident bytes of the largest process
    summed: float  # of all processes at one time; pages that they share count for each
    output: str  # of the last step

    @property
    def rows(self):
        return [line.split("\t") for line in self.output.split("\n")[:-1]]


def dgm(*arguments, stdin=None):
    return Step([EXECUTABLE, *arguments], stdin)


def python(*arguments):
    return Step([sys.executable, *arguments])


def peer_script(name, *arguments):
    return python(_HERE / "peers" / f"{name}.py", *arguments)


def run(*steps):
    """One after another."""
    walls, cpus, peaks, sums, outputs = zip(*map(_run_step, steps), strict=True)
    return Cost(sum(walls), sum(cpus), max(peaks), max(sums), outputs[-1])


def alternate(jobs, runs):
    """The median cost of each job. They take turns, so that a busy spell falls on all alike."""
    for path in {path for job in jobs for step in job.steps for path in _paths_in(step)}:
        _read_through(path)
    os.sync()
    rounds = [[_run_job(job) for job in jobs] for _ in range(runs)]
    return [_median(costs) for costs in zip(*rounds, strict=True)]


def warm_programs():
    """Compile the bytecode and load the libraries, as any earlier use would have."""
    run(
        python("-m", "compileall", "-q", ROOT / "dgm_cli"),
        python("-c", "import typer, joblib, rjieba, sklearn.svm, sklearn.feature_extraction.text"),
    )


def _run_job(job):
    job.prepare()
    return run(*job.steps)


def _median(costs):
    *figures, outputs = zip(*costs, strict=True)
    return Cost(*map(statistics.median, figures), outputs[-1])


def _run_step(step):
    command = list(map(str, step.command))
    environment = clean_environment()
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        report, output, errors = (Path(scratch, name) for name in ("report", "output", "errors"))
        with (
            open(step.stdin or os.devnull, "rb") as stdin,
            output.open("wb") as stdout,
            errors.open("wb") as stderr,
            subprocess.Popen(
                [sys.executable, "-I", "-S", _HERE / "stopwatch.py", report, *command],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                env=environment,
            ) as process,
        ):
            summed = _watch_memory(process)
        if process.returncode not in step.codes or not report.exists():
            complaint = errors.read_text("utf-8", "replace")[-500:].strip()
            raise StepError(f"`{shlex.join(command)}` exited {process.returncode}: {complaint}")
        wall, cpu, peak = map(float, report.read_text().split())
        return Cost(wall, cpu, peak, max(peak, summed), output.read_text("utf-8", "replace"))


def _watch_memory(process):
    """Wait for the process, and return the most that its descendants were seen to hold."""
    most = 0
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SAMPLE_EVERY)
            return most
        with suppress(psutil.Error):
            family = psutil.Process(process.pid).children(recursive=True)
            most = max(most, sum(member.memory_info().rss for member in family))


def _paths_in(step):
    return [word for word in (*step.command, step.stdin) if isinstance(word, Path)]


def _read_through(path):
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb") as stream:
            while stream.read(1 << 20):
                pass
