"""Figures of a result's events, bursts and coactivity, which `calwire.figures` offers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from calwire.core.firing import Firing
from calwire.core.result import Result
from calwire.errors import InputError
from calwire.report.activity_figures import shade_frames
from calwire.report.firing import interval_histogram, ordered_correlation
from calwire.report.style import AMBER, BLUE, INK, ORANGE, figure_for, label, name_cells

STACKED_CELLS = 12
MOST_MATRIX_CELLS = 1000
# A raster of more events goes into an SVG or PDF file as an image, which drawing programs can still open.
MOST_VECTOR_TICKS = 20_000
RATES = {"mean_event_rate": "Mean event rate (Hz)", "burst_rate": "Burst rate (Hz)"}


def raster(result: Result, *, ax: Axes | None = None) -> Figure:
    """A tick at the onset of every event, with a row for each cell and the network bursts shaded.

    Examples
    --------
    >>> import calwire
    >>> result = calwire.infer(calwire.simulate(cells=16, seconds=30)[0], "xcorr")
    >>> calwire.figures.raster(result).axes[0].get_ylabel()
    'Cell'
    """
    firing = _firing_of(result)
    figure, axes = figure_for(ax, 10, 4.5)
    times, rows = firing.frames_at(firing.events["onset"]) / result.rate, firing.events["cell"].to_numpy() + 1
    # One broken line is drawn far faster than a line for each tick.
    axes.plot(
        np.repeat(times, 3),
        np.add.outer(rows, [-0.4, 0.4, np.nan]).ravel(),
        color=INK,
        linewidth=0.6,
        solid_capstyle="butt",
        rasterized=len(times) > MOST_VECTOR_TICKS,
    )
    shade_frames(axes, result.activity, result.rate)
    name_cells(axes.yaxis, result.names)
    axes.set(xlim=(0, len(firing.times) / result.rate), ylim=(result.cells + 0.5, 0.5))
    label(axes, "Events", "Time (s)", "Cell")
    return figure


def stacked_traces(result: Result, cells: Sequence[str] | None = None, *, ax: Axes | None = None) -> Figure:
    """Some traces with their events marked, over the stretch of which a result keeps every frame.

    Parameters
    ----------
    cells : sequence of str, optional
        The cells' names; by default the first twelve that were not excluded. Each is scaled to its range.

    Examples
    --------
    >>> import calwire
    >>> result = calwire.infer(calwire.simulate(cells=16, seconds=30)[0], "xcorr")
    >>> len(calwire.figures.stacked_traces(result, ["3", "7"]).axes[0].get_yticks())
    2
    """
    firing, overview = _firing_of(result), result.activity
    if cells is None:
        cells = [name for cell, name in enumerate(result.names) if cell not in result.excluded][
            :STACKED_CELLS
        ]
    if isinstance(cells, str) or not len(cells) or not set(cells) <= set(result.names):
        raise InputError(f"Give a list of the cells' names, such as {result.names[:2]!r}, not {cells!r}.")
    figure, axes = figure_for(ax, 10, 1.2 + 0.4 * len(cells))
    frames = overview.excerpt_start + np.arange(overview.excerpt.shape[1])
    for row, cell in enumerate(map(result.names.index, cells), 1):
        levels = np.where(overview.excerpt[cell], overview.excerpt[cell] / 255, np.nan)
        axes.plot(frames / result.rate, row + 0.45 - 0.75 * levels, color=INK, linewidth=0.6)
        onsets = firing.frames_at(firing.events.filter(cell=cell)["onset"])
        axes.vlines(onsets[np.isin(onsets, frames)] / result.rate, row - 0.47, row - 0.32, color=ORANGE)
    shade_frames(axes, overview, result.rate)
    name_cells(axes.yaxis, cells)
    axes.set(xlim=(frames[0] / result.rate, frames[-1] / result.rate), ylim=(len(cells) + 0.5, 0.5))
    label(axes, "Traces, with a tick at the onset of each event", "Time (s)", "Cell")
    return figure


def burst_intervals(result: Result, *, ax: Axes | None = None) -> Figure:
    """A histogram of the seconds from each network burst to the next, where no gap lies between them.

    Examples
    --------
    >>> import calwire
    >>> result = calwire.infer(calwire.simulate(cells=16, seconds=30)[0], "xcorr")
    >>> calwire.figures.burst_intervals(result).axes[0].get_xlabel()
    'Interval (s)'
    """
    heights, edges = interval_histogram(_firing_of(result))
    figure, axes = figure_for(ax, 5, 3.2)
    axes.stairs(heights, edges, fill=True, color=AMBER)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    label(axes, "Intervals between bursts", "Interval (s)", "Intervals")
    return figure


def time_course(result: Result, measure: str = "mean_event_rate", *, ax: Axes | None = None) -> Figure:
    """A rate over time, with any named epochs shaded.

    Parameters
    ----------
    measure : {"mean_event_rate", "burst_rate"}

    Examples
    --------
    >>> import calwire
    >>> result = calwire.infer(calwire.simulate(cells=16, seconds=30)[0], "xcorr", epochs={"drug": (10, 20)})
    >>> calwire.figures.time_course(result, "burst_rate").axes[0].get_ylabel()
    'Burst rate (Hz)'
    """
    firing = _firing_of(result)
    if measure not in RATES:
        raise InputError(f"There is no time course of {measure!r}. Choose from: {', '.join(RATES)}.")
    figure, axes = figure_for(ax, 8, 3)
    rates, ends = firing.time_course[measure].to_numpy(), firing.time_course["start", "stop"].to_numpy()
    axes.plot(ends.ravel(), np.repeat(rates, 2), color=INK)
    epochs = [] if firing.epochs is None else firing.epochs["epoch", "start", "stop"].rows()
    across = axes.get_xaxis_transform()
    for index, (name, start, stop) in enumerate(epochs):
        axes.axvspan(start, stop, color=BLUE, alpha=0.2 if index % 2 else 0.08, linewidth=0)
        axes.text((start + stop) / 2, 0.97, name, transform=across, ha="center", va="top", parse_math=False)
    axes.set(xlim=(0, ends.max()), ylim=(0, 1.25 * np.nan_to_num(rates).max() or 1))
    label(axes, "Time course", "Time (s)", RATES[measure])
    return figure


def coactivity(result: Result, *, ax: Axes | None = None) -> Figure:
    """The correlation of the active cells' events, in order of assembly. It makes no claim about synapses.

    Of more than 1,000 active cells, an even sample of 1,000 is drawn.

    Examples
    --------
    >>> import calwire
    >>> result = calwire.infer(calwire.simulate(cells=16, seconds=120)[0], "xcorr")
    >>> calwire.figures.coactivity(result).axes[0].get_title("left")
    'Coactivity (no claim about synapses)'
    """
    firing = _firing_of(result)
    if firing.coactive is None:
        raise InputError(f"Coactivity was not tested, because {firing.why_no_coactivity}.")
    cells, values, brightest = ordered_correlation(firing.coactive, MOST_MATRIX_CELLS)
    figure, axes = figure_for(ax, 6, 5)
    extent, colours = (
        (0.5, len(cells) + 0.5, len(cells) + 0.5, 0.5),
        colormaps["RdBu_r"].with_extremes(bad="0.85"),
    )
    image = axes.imshow(values, colours, vmin=-brightest, vmax=brightest, extent=extent, interpolation="none")
    figure.colorbar(image, ax=axes, label="Correlation of events", extend="max", shrink=0.8)
    for axis in (axes.xaxis, axes.yaxis):
        name_cells(axis, [result.names[cell] for cell in cells])
    label(axes, "Coactivity (no claim about synapses)", "Cell", "Cell")
    return figure


def _firing_of(result: Result) -> Firing:
    if not isinstance(result, Result):
        raise InputError(f"A Result is needed, not a {type(result).__name__}. Get one from calwire.infer.")
    if result.firing is None:
        raise InputError("This result was stored without its events. Infer it again to draw them.")
    return result.firing
