"""The report's curves, as SVG.

Users' text never reaches matplotlib, which would read `$` as mathematics and lacks Chinese glyphs.
The page draws the legends instead.
"""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dgm_cli.arrays.types import Array
from dgm_cli.metrics import CoverageCurve, Reliability, ScoreCounts

BLUE, ORANGE, GREY = "#2f7ed8", "#e8710a", "#8a919c"
COLOURS = (BLUE, ORANGE, "#1a9e77", "#d6559b", "#8e6bd8", "#c9a400", "#21b5cc", "#a8673f")
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.grid": True,
    "axes.linewidth": 0,
    "axes.labelpad": 6,
    "grid.color": GREY,
    "grid.alpha": 0.25,
    "grid.linewidth": 0.6,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "lines.linewidth": 1.7,
}
_MARGIN = 0.015  # so that a curve along an edge is not cut in half
_PRECISION_SPANS = (0.05, 0.1, 0.25, 0.5, 1.0)
_GRID = 2_000  # points closer than 1 / _GRID of an axis are drawn as one


class Curve(NamedTuple):
    name: str
    colour: str
    counts: ScoreCounts


def roc_plot(curves: Sequence[Curve], verdict: tuple[float, float] | None) -> str:
    """A spam `verdict`, (false-positive rate, recall), is marked on a logarithmic x axis."""
    with _axes("False-positive rate", "Recall") as axes:
        decades = int(np.log10(curves[0].counts.negatives.sum())) + 1
        span = decades + 0.6  # 0 is drawn a little below the smallest possible rate

        def x_of(rates: Array) -> Array:
            return np.asarray(1 + np.log10(rates.clip(10**-span)) / span) if verdict else rates

        if verdict:
            rates = 10.0 ** -np.arange(0, decades + 1, 1 + decades // 5)
            names = [f"{np.format_float_positional(100 * r, 9, trim='-')}%" for r in rates]
            axes.set_xticks([0, *x_of(rates)], ["0", *names])
            axes.plot(x_of(np.array(verdict[0])), verdict[1], "o", color=ORANGE, zorder=3)
        chance = np.append(0, np.geomspace(10.0**-decades, 1, 60))
        axes.plot(x_of(chance), chance, color=GREY, linewidth=0.9, linestyle=(0, (3, 3)))
        for curve in curves:
            rates, recalls = curve.counts.roc
            axes.plot(*_thinned(x_of(rates), recalls), color=curve.colour)
        return _svg(axes, "roc")


def precision_recall_plot(curves: Sequence[Curve]) -> str:
    with _axes("Recall", "Precision") as axes:
        for curve in curves:
            precisions, recalls = curve.counts.precision_recall
            points = _thinned(np.append(0, recalls), np.append(precisions[0], precisions))
            axes.plot(*points, color=curve.colour, drawstyle="steps-pre")
        return _svg(axes, "precision-recall")


def coverage_plot(curve: CoverageCurve, chosen: tuple[float, float] | None) -> str:
    """The `chosen` threshold's (coverage, precision) is marked."""
    with _axes("Coverage", "Precision") as axes:
        # Precision is mostly high, so the axis starts at the round number below its lowest.
        span = next(s for s in _PRECISION_SPANS if curve.precision.min() >= 1 - s)
        ticks = np.linspace(1 - span, 1, 6)
        axes.set_yticks(ticks, [f"{tick:.0%}" for tick in ticks])
        axes.set_ylim(1 - span * (1 + _MARGIN), 1 + span * _MARGIN)
        precisions = np.append(curve.precision[0], curve.precision)
        points = _thinned(np.append(0, curve.coverage), precisions)
        axes.plot(*points, color=BLUE, drawstyle="steps-pre")
        if chosen:
            axes.plot(*chosen, "o", color=ORANGE, zorder=3, clip_on=False)
        return _svg(axes, "coverage")


def reliability_plot(reliability: Reliability) -> str:
    with _axes("Probability given", "Share that was right") as axes:
        points = reliability.confidence, reliability.accuracy
        areas = 10 + 150 * np.sqrt(reliability.documents / reliability.documents.sum())
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.9, linestyle=(0, (3, 3)))
        axes.plot(*points, color=BLUE, linewidth=1.2)
        axes.scatter(*points, areas, color=BLUE, linewidths=0, zorder=3, clip_on=False)
        return _svg(axes, "reliability")


@contextmanager
def _axes(x_label: str, y_label: str) -> Iterator[Axes]:
    """Ignores the user's matplotlibrc."""
    with matplotlib.style.context(["default", _STYLE]):
        axes = Figure((3.6, 3.45)).add_axes((0.17, 0.14, 0.78, 0.83))
        limits, ticks = (-_MARGIN, 1 + _MARGIN), np.linspace(0, 1, 6)
        axes.set(xlabel=x_label, ylabel=y_label, xlim=limits, ylim=limits)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(ticks, [f"{tick:.0%}" for tick in ticks])
        yield axes


def _thinned(x: Array, y: Array) -> Array:
    """Of consecutive points that would be drawn on one spot, keep the first and the last."""
    points = np.stack([x, y])
    moves = np.diff(np.round(points * _GRID)).any(axis=0)
    return points[:, np.append(True, moves) | np.append(moves, True)]


def _svg(axes: Axes, name: str) -> str:
    """Ids must be unique in a page, and the same on every run."""
    figure, text = axes.figure, io.StringIO()
    assert isinstance(figure, Figure)
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with matplotlib.rc_context({"svg.hashsalt": name}):
        figure.savefig(text, format="svg", transparent=True, metadata=metadata)
    svg = "<svg" + text.getvalue().partition("<svg")[2]
    return re.sub(r'<g id="[^"]*"', "<g", svg)
