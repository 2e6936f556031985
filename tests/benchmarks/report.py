"""Figures beside their targets, as Markdown."""

import operator
import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import joblib
import psutil

from tests.benchmarks.measure import dgm, run

MB = 1_000_000
COST_COLUMNS = ("Wall", "CPU", "Memory: largest, all")
_RELATIONS = {"≤": operator.le, "<": operator.lt, "≥": operator.ge}


class Target(NamedTuple):
    relation: str  # one of `_RELATIONS`, or "=" for the bound within the tolerance
    bound: float
    tolerance: float = 0.0

    def is_met(self, value):
        if self.relation == "=":
            return abs(value - self.bound) <= self.tolerance
        return _RELATIONS[self.relation](value, self.bound)

    def judge(self, value):
        wanted = f"{self.relation} {self.bound:g}"
        if self.relation == "=":
            wanted = f"{self.bound:g} ± {self.tolerance:g}"
        return f"{wanted}: {'met' if self.is_met(value) else '**missed**'}"


def say(*paragraphs):
    print(*paragraphs, sep="\n\n", end="\n\n", flush=True)


def table(columns, rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in (columns, *rows)]
    say("\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]]))


def figures(*rows):
    """Each row is a name, a value and its target."""
    table(
        ("Figure", "Measured", "Target"),
        [(name, f"{value:.5g}", target.judge(value)) for name, value, target in rows],
    )


def cost_cells(cost):
    seconds = [f"{time:.{3 if time < 1 else 2}f} s" for time in (cost.wall, cost.cpu)]
    return [*seconds, f"{cost.peak / MB:,.0f}, {cost.summed / MB:,.0f} MB"]


def ratios(peer, peer_cost, *rows):
    """Each row is a name, a cost and the target for its wall time over the peer's."""
    lines = [(peer, *cost_cells(peer_cost), "", "", "")]
    for name, cost, target in rows:
        wall, cpu = cost.wall / peer_cost.wall, cost.cpu / peer_cost.cpu
        lines.append((name, *cost_cells(cost), f"{cpu:.2f}", f"{wall:.3f}", target.judge(wall)))
    table(("Work", *COST_COLUMNS, "CPU ratio", "Wall ratio", "Target"), lines)


def describe_machine():
    processors = Path("/proc/cpuinfo")
    named = processors.exists() and re.search(r"model name\s*: (.*)", processors.read_text())
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scikit-learn"))
    return (
        f"{named[1] if named else platform.machine()}, {joblib.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB; {platform.system()}, load "
        f"{psutil.getloadavg()[0]:.1f} at the start; Python {platform.python_version()}, "
        f"{libraries}; {run(dgm('--version')).output.strip()}."
    )
