"""Curves as SVG to put in a page.

Users' text never reaches matplotlib, which would read `$` as mathematics and lacks Chinese glyphs:
legends are the page's business.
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
from dgm_cli.evaluation.markup import Markup
from dgm_cli.metrics.confusion import Reliability
from dgm_cli.metrics.coverage import CoverageCurve
from dgm_cli.metrics.curves import Ranking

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
_RIM = 0.015  # so that a curve along an edge is not cut in half
_PRECISION_SPANS = (0.05, 0.1, 0.25, 0.5, 1.0)
_GRID = 2_000  # points closer than this part of an axis are drawn as one


class Curve(NamedTuple):
    name: str
    colour: str
    ranking: Ranking


def roc_plot(curves: Sequence[Curve], verdict: tuple[float, float] | None) -> Markup:
    """Given a spam verdict's rate and recall, marks them and stretches the low rates."""
    with _axes("False-positive rate", "Recall") as axes:
        decades = int(np.log10(curves[0].ranking.outside.sum())) + 1
        span = decades + 0.6  # nought sits a little below the smallest rate there can be

        def placed(rates: Array) -> Array:
            return np.asarray(1 + np.log10(rates.clip(10**-span)) / span) if verdict else rates

        if verdict:
            rates = 10.0 ** -np.arange(0, decades + 1, 1 + decades // 5)
            names = [f"{np.format_float_positional(100 * r, 9, trim='-')}%" for r in rates]
            axes.set_xticks([0, *placed(rates)], ["0", *names])
            axes.plot(placed(np.array(verdict[0])), verdict[1], "o", color=ORANGE, zorder=3)
        chance = np.append(0, np.geomspace(10.0**-decades, 1, 60))
        axes.plot(placed(chance), chance, color=GREY, linewidth=0.9, linestyle=(0, (3, 3)))
        for curve in curves:
            rates, recalls = curve.ranking.roc
            axes.plot(*_thinned(placed(rates), recalls), color=curve.colour)
        return _svg(axes, "roc")


def precision_recall_plot(curves: Sequence[Curve]) -> Markup:
    with _axes("Recall", "Precision") as axes:
        for curve in curves:
            precisions, recalls = curve.ranking.precision_recall
            points = _thinned(np.append(0, recalls), np.append(precisions[0], precisions))
            axes.plot(*points, color=curve.colour, drawstyle="steps-pre")
        return _svg(axes, "precision-recall")


def coverage_plot(curve: CoverageCurve, chosen: tuple[float, float] | None) -> Markup:
    """Given the coverage and precision of a threshold, marks them."""
    with _axes("Coverage", "Precision") as axes:
        # Precision is mostly high, so the axis starts at the round number below its lowest.
        span = next(s for s in _PRECISION_SPANS if curve.precision.min() >= 1 - s)
        ticks = np.linspace(1 - span, 1, 6)
        axes.set_yticks(ticks, [f"{tick:.0%}" for tick in ticks])
        axes.set_ylim(1 - span * (1 + _RIM), 1 + span * _RIM)
        precisions = np.append(curve.precision[0], curve.precision)
        points = _thinned(np.append(0, curve.coverage), precisions)
        axes.plot(*points, color=BLUE, drawstyle="steps-pre")
        if chosen:
            axes.plot(*chosen, "o", color=ORANGE, zorder=3, clip_on=False)
        return _svg(axes, "coverage")


def reliability_plot(reliability: Reliability) -> Markup:
    with _axes("Probability given", "Share that was right") as axes:
        points = reliability.confidence, reliability.accuracy
        areas = 10 + 150 * np.sqrt(reliability.documents / reliability.documents.sum())
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.9, linestyle=(0, (3, 3)))
        axes.plot(*points, color=BLUE, linewidth=1.2)
        axes.scatter(*points, areas, color=BLUE, linewidths=0, zorder=3, clip_on=False)
        return _svg(axes, "reliability")


@contextmanager
def _axes(across: str, up: str) -> Iterator[Axes]:
    """The user's own matplotlibrc has no say."""
    with matplotlib.style.context(["default", _STYLE]):
        axes = Figure((3.6, 3.45)).add_axes((0.17, 0.14, 0.78, 0.83))
        limits, ticks = (-_RIM, 1 + _RIM), np.linspace(0, 1, 6)
        axes.set(xlabel=across, ylabel=up, xlim=limits, ylim=limits)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(ticks, [f"{tick:.0%}" for tick in ticks])
        yield axes


def _thinned(across: Array, up: Array) -> Array:
    """The first and last points of each run that falls on one spot."""
    points = np.stack([across, up])
    moves = np.diff(np.round(points * _GRID)).any(axis=0)
    return points[:, np.append(True, moves) | np.append(moves, True)]


def _svg(axes: Axes, name: str) -> Markup:
    """Ids must be unique in a page, and the same on every run."""
    figure, text = axes.figure, io.StringIO()
    assert isinstance(figure, Figure)
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with matplotlib.rc_context({"svg.hashsalt": name}):
        figure.savefig(text, format="svg", transparent=True, metadata=metadata)
    svg = "<svg" + text.getvalue().partition("<svg")[2]
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg))
