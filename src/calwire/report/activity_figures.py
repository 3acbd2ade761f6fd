"""Figures of a recording: one trace, the population, and all cells at once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from calwire.core.overview import Overview, stretch_around, stretches
from calwire.report.style import AMBER, BLUE, GREY, INK, ORANGE, figure_for, label, name_cells, new_figure
from calwire.report.words import counted

CLOSE_UP_FRAMES = 3000
ENVELOPE_COLUMNS = 2000
MOST_HEAT_ROWS = 1000
HEAT_INCHES = 3  # the least height of the heat map itself


def trace(values: np.ndarray, marks: np.ndarray, rate: float, name: str, noun: str) -> Figure:
    """One cell's whole trace, and a close-up. `marks` are the frames of what `noun` names."""
    figure, (whole, close) = new_figure(10, 5, rows=2)
    window = _close_up(len(values), marks)
    _plot_envelope(whole, values, rate, INK, window)
    label(whole, f"Cell {name}: {counted(len(marks), noun)} detected", "Time (s)", "Fluorescence")
    close.plot(window / rate, values[window], color=INK, linewidth=0.6)
    low, high = close.get_ylim()
    shown = marks[np.isin(marks, window)]
    if len(shown):
        close.vlines(
            shown / rate, high, high + 0.1 * (high - low), color=ORANGE, linewidth=1, label=f"{noun}s"
        )
    _finish_close_up(close, "Fluorescence")
    return figure


def stored_trace(overview: Overview, rate: float, cell: int, name: str, ax: Axes | None = None) -> Figure:
    """One cell's trace as a result keeps it: the whole in outline, and a stretch of it frame by frame."""
    frames = len(overview.population)
    low, high = overview.heat_range[cell]
    outline = low + (high - low) / 255 * overview.heat[cell]
    middles = (np.arange(len(outline)) + 0.5) * frames / len(outline)
    curves = [(middles, np.where(overview.gaps[middles.astype(int)], np.nan, outline), "peaks")]
    levels, (low, high) = overview.excerpt[cell], overview.excerpt_range[cell]
    values = np.where(levels, low + (high - low) / 254 * (levels - 1.0), np.nan)
    close_up = (overview.excerpt_start + np.arange(len(levels), dtype=float), values, "every frame")
    if ax is not None or len(levels) == frames:
        figure, axes = figure_for(ax, 10, 2.4)
        curves, panels = [close_up], [axes]
    else:
        curves.append(close_up)
        figure, panels = new_figure(10, 4.8, rows=2)
    for axes, (times, values, kind) in zip(panels, curves, strict=True):
        axes.plot(times / rate, values, color=INK, linewidth=0.6)
        shade_frames(axes, overview, rate, legend=axes is panels[0])
        axes.set_xlim(times[0] / rate, times[-1] / rate)
        label(axes, f"Cell {name}: {kind}", "Time (s)", "Fluorescence")
    return figure


def population(mean: np.ndarray, bursts: np.ndarray, rate: float, name: str) -> Figure:
    """The mean over cells. `bursts` marks some frames, and `name` says what they are."""
    figure, (whole, close) = new_figure(10, 5, rows=2)
    window = _close_up(len(mean), np.flatnonzero(bursts))
    _plot_envelope(whole, mean, rate, ORANGE, window)
    _plot_envelope(whole, np.where(bursts, np.nan, mean), rate, BLUE)
    share = f": {bursts.mean():.0%} of frames in {name}" if bursts.any() else ""
    label(whole, f"Population{share}", "Time (s)", "Mean over cells")
    if bursts.any():
        close.plot(window / rate, mean[window], color=ORANGE, linewidth=0.9, label=name)
    close.plot(window / rate, np.where(bursts, np.nan, mean)[window], color=BLUE, linewidth=1.1)
    _finish_close_up(close, "Mean over cells")
    return figure


def heat(overview: Overview, rate: float, names: Sequence[str] = (), ax: Axes | None = None) -> Figure:
    """Every cell over all frames, each scaled to its own range; in a new figure, below their mean."""
    cells, seconds = len(overview.heat), len(overview.population) / rate
    pooled = -(-cells // MOST_HEAT_ROWS)
    rows = np.maximum.reduceat(overview.heat, np.arange(0, cells, pooled))
    if ax is None:
        figure, (mean, axes) = new_figure(10, 5.2, rows=2, height_ratios=(1, 3.5), sharex=True)
        figure.set_dpi(max(160, len(rows) / HEAT_INCHES))  # a pixel for every row and column
        _plot_envelope(mean, overview.population, rate, INK)
        shade_frames(mean, overview, rate)
        label(mean, "Fluorescence of every cell, scaled to its own range", y="Mean over cells")
    else:
        figure, axes = figure_for(ax, 10, 4)
    extent = (0, seconds, len(rows) * pooled + 0.5, 0.5)
    image = axes.imshow(
        rows, cmap="magma", vmin=0, vmax=255, aspect="auto", extent=extent, interpolation="none"
    )
    axes.set_ylim(cells + 0.5, 0.5)
    name_cells(axes.yaxis, names or [str(cell + 1) for cell in range(cells)])
    bar = figure.colorbar(image, ax=axes, pad=0.01, aspect=30)
    bar.set_ticks([0, 255], labels=["lowest", "highest"], fontsize=9)
    label(axes, "", "Time (s)", "Cell, in the input's order" if pooled == 1 else f"Highest of {pooled} cells")
    return figure


def shade_frames(axes: Axes, overview: Overview, rate: float, legend: bool = True) -> None:
    for mask, colour, name in ((overview.burst_frames, AMBER, "bursts"), (overview.gaps, GREY, "left out")):
        if mask.any():
            spans = [(first / rate, (after - first) / rate) for first, after in stretches(mask)]
            across = axes.get_xaxis_transform()
            axes.broken_barh(
                spans, (0, 1), transform=across, color=colour, alpha=0.3, lw=0, label=name, zorder=0
            )
    if legend:
        _legend(axes)


def _legend(axes: Axes) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderpad=0, fontsize=9)


def _close_up(frames: int, events: np.ndarray) -> np.ndarray:
    length = min(CLOSE_UP_FRAMES, max(frames // 4, 2), frames)
    return stretch_around(events, length, frames) + np.arange(length)


def _finish_close_up(axes: Axes, y_label: str) -> None:
    axes.margins(x=0)
    _legend(axes)
    label(axes, "The shaded stretch", "Time (s)", y_label)


def _plot_envelope(
    axes: Axes, values: np.ndarray, rate: float, colour: str, shaded: np.ndarray | None = None
) -> None:
    """Draw the lowest and highest value in each pixel column, which looks like the whole line."""
    starts = np.arange(0, len(values), max(1, len(values) // ENVELOPE_COLUMNS))
    lowest, highest = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    axes.fill_between(starts / rate, lowest, highest, color=colour, linewidth=0.5)
    axes.margins(x=0)
    if shaded is not None:
        axes.axvspan(shaded[0] / rate, shaded[-1] / rate, color=GREY, alpha=0.45, linewidth=0, zorder=0)
