"""A dot for each unit of a contrast: where it goes on the page or in a figure, and that figure."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from calwire.core.comparison import Comparison, Contrast, Outcome, Point
from calwire.errors import InputError
from calwire.report.comparison_words import p_value
from calwire.report.style import BLUE, GREY, INK, SERIES, new_figure

MARKERS = ("o", "s", "^", "D", "v", "P")
MOST_UNITS_COLOURED = 20  # more colours than this cannot be told apart
SPREAD = 0.25  # of a condition's dots to either side, where conditions are 1 apart
_BAR = 0.33


class Key(NamedTuple):
    """The colour of each unit and the marker of each block, where those tell any apart."""

    colours: dict[str, str]
    markers: dict[str, str]


class Dot(NamedTuple):
    x: float
    point: Point
    colour: str
    marker: str


@dataclass(frozen=True)
class DotPlot:
    """Conditions lie at 0, 1, and so on. A line is a list of (x, value)."""

    dots: list[Dot]
    pairs: list[list[tuple[float, float]]]
    means: list[list[tuple[float, float]]]


def key_of(comparison: Comparison) -> Key:
    units, blocks = (
        comparison.recordings[name].drop_nulls().unique(maintain_order=True).to_list()
        for name in ("unit", "block")
    )
    palette = SERIES if len(units) <= len(SERIES) else [to_hex(colormaps["tab20"](at)) for at in range(20)]
    # A unit that lies in several blocks has a marker of its own.
    points = (point for each in comparison.contrasts for points in each.points.values() for point in points)
    shown = {point.block for point in points} - {""}
    blocks = [block for block in blocks if block in shown] + sorted(shown - set(blocks))
    return Key(
        dict(zip(units, palette, strict=False)) if len(units) <= MOST_UNITS_COLOURED else {},
        dict(zip(blocks, cycle(MARKERS))),
    )


def dot_plot(contrast: Contrast, outcome: Outcome, key: Key) -> DotPlot:
    dots: list[Dot] = []
    for level, condition in enumerate(contrast.conditions):
        points = [point for point in contrast.points[outcome.measure] if point.condition == condition]
        points.sort(key=lambda point: (point.block, point.unit))
        across = np.linspace(level - SPREAD, level + SPREAD, len(points) + 2)[1:-1].tolist()
        dots += [
            Dot(x, point, key.colours.get(point.unit, BLUE), key.markers.get(point.block, MARKERS[0]))
            for x, point in zip(across, points, strict=True)
        ]
    by_unit: dict[str, list[tuple[float, float]]] = {}
    for dot in dots:
        by_unit.setdefault(dot.point.unit, []).append((dot.x, dot.point.value))
    ends = [(0.0, outcome.reference_mean), (len(contrast.conditions) - 1.0, outcome.condition_mean)]
    means = [ends] if contrast.trend else [[(x - _BAR, mean), (x + _BAR, mean)] for x, mean in ends]
    return DotPlot(dots, [line for line in by_unit.values() if len(line) > 1], means)


def comparison(comparison: Comparison, measure: str = "event_rate") -> Figure:
    """One measure of a study, with a panel for each contrast.

    A dot is a unit. Its colour tells which, and its shape tells its block. A paired unit's dots are joined,
    and a bar is a condition's mean.

    Parameters
    ----------
    comparison : Comparison
        What `calwire.compare` returned.
    measure : str
        A name from the column "measure" of `comparison.table`, such as "density".

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import calwire
    >>> import numpy as np
    >>> from scipy.signal import lfilter
    >>> rng = np.random.default_rng(0)
    >>> calcium = lfilter([1], [1, -0.8], rng.random((2, 600, 8)) < 0.02, axis=1)
    >>> calcium += rng.normal(0, 0.05, calcium.shape)
    >>> recordings = [calwire.Recording(traces, rate=10) for traces in calcium]
    >>> study = {"recording": recordings, "condition": ["baseline", "drug"], "culture": ["A", "A"]}
    >>> figure = calwire.figures.comparison(calwire.compare(study, activity_only=True), "event_rate")
    >>> figure.axes[0].get_ylabel()
    'Event rate (Hz)'
    """
    if not isinstance(comparison, Comparison):
        raise InputError(f"Give what calwire.compare returned, not a {type(comparison).__name__}.")
    drawn = [(each, outcome) for each in comparison.contrasts for outcome in each.outcomes]
    drawn = [(each, outcome) for each, outcome in drawn if each.points[outcome.measure]]
    panels = [(each, outcome) for each, outcome in drawn if outcome.measure == measure]
    if not panels:
        known = ", ".join(dict.fromkeys(outcome.measure for _, outcome in drawn))
        raise InputError(f"This comparison has no values of {measure!r}. Choose from: {known}.")
    key = key_of(comparison)
    figure, axes = new_figure(
        3 + len(panels[0][0].conditions), 1 + 2.6 * len(panels), len(panels), sharey=True
    )
    for each, (contrast, outcome) in zip(axes, panels, strict=True):
        _draw(each, dot_plot(contrast, outcome, key))
        each.set_xticks(range(len(contrast.conditions)), contrast.conditions, parse_math=False)
        each.set_xlabel(contrast.trend or "", parse_math=False)
        each.set_ylabel(comparison.labels[measure])
        each.set_title(
            f"{outcome.verdict.capitalize()} (p: {p_value(outcome.p_corrected)})", loc="left", fontsize=11
        )
    handles = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in key.colours.values()]
    handles += [Line2D([], [], color=INK, marker=marker, linestyle="") for marker in key.markers.values()]
    if handles:
        names = [*key.colours, *(f"block {block}" for block in key.markers)]
        legend = figure.legend(handles, names, loc="outside right upper", fontsize=8, frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def _draw(axes: Axes, plot: DotPlot) -> None:
    for lines, colour, width in ((plot.pairs, GREY, 0.8), (plot.means, INK, 1.6)):
        for line in lines:
            axes.plot(*zip(*line, strict=True), color=colour, linewidth=width, zorder=1)
    for dot in plot.dots:
        axes.scatter(dot.x, dot.point.value, 28, color=dot.colour, marker=dot.marker)
    axes.update_datalim([(0, 0)])
    axes.autoscale_view()
