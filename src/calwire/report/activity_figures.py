"""Figures of a recording: one trace, the population, and all cells at once."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from calwire.overview import Overview
from calwire.report.style import BLUE, GREY, INK, ORANGE, label, new_figure

CLOSE_UP_FRAMES = 3000
ENVELOPE_COLUMNS = 2000


def trace(values: np.ndarray, spike_frames: np.ndarray, rate: float, name: str) -> Figure:
    """One cell's whole trace, and a close-up with its spikes."""
    figure, (whole, close) = new_figure(10, 5, rows=2)
    window = _close_up(len(values), spike_frames)
    _plot_envelope(whole, values, rate, INK, window)
    label(whole, f"Cell {name}: {len(spike_frames):,} spikes detected", "Time (s)", "Fluorescence")
    close.plot(window / rate, values[window], color=INK, linewidth=0.6)
    low, high = close.get_ylim()
    shown = spike_frames[np.isin(spike_frames, window)]
    close.vlines(shown / rate, high, high + 0.1 * (high - low), color=ORANGE, linewidth=1, label="spikes")
    _finish_close_up(close, "Fluorescence")
    return figure


def population(overview: Overview, rate: float) -> Figure:
    """The mean over cells, with the frames that the burst mask leaves out."""
    mean = overview.population
    masked = ~overview.quiet & np.isfinite(mean)
    figure, (whole, close) = new_figure(10, 5, rows=2)
    window = _close_up(len(mean), np.flatnonzero(masked))
    _plot_envelope(whole, mean, rate, ORANGE, window)
    _plot_envelope(whole, np.where(overview.quiet, mean, np.nan), rate, BLUE)
    share = f": {masked.mean():.0%} of frames masked as bursts" if masked.any() else ""
    label(whole, f"Population{share}", "Time (s)", "Mean over cells")
    close.plot(window / rate, mean[window], color=ORANGE, linewidth=0.9, label="masked")
    close.plot(window / rate, np.where(masked, np.nan, mean)[window], color=BLUE, linewidth=1.1, label="used")
    _finish_close_up(close, "Mean over cells")
    return figure


def heat(overview: Overview, rate: float) -> Figure:
    """Every cell over the whole recording, each scaled to its own range."""
    cells, seconds = len(overview.heat), len(overview.population) / rate
    figure, (axes,) = new_figure(10, 4.2)
    extent = (0, seconds, cells + 0.5, 0.5)
    image = axes.imshow(overview.heat, cmap="magma", vmin=0, vmax=255, aspect="auto", extent=extent)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    bar = figure.colorbar(image, ax=axes, pad=0.01, aspect=30)
    bar.set_ticks([0, 255], labels=["lowest", "highest"], fontsize=9)
    label(
        axes, "Fluorescence of every cell, scaled to its own range", "Time (s)", "Cell, in the input's order"
    )
    return figure


def _close_up(frames: int, events: np.ndarray) -> np.ndarray:
    """A stretch of frames around the middle event."""
    length = min(CLOSE_UP_FRAMES, max(frames // 4, 2), frames)
    middle = events[len(events) // 2] if len(events) else frames // 2
    return np.arange(length) + np.clip(middle - length // 2, 0, frames - length)


def _finish_close_up(axes: Axes, y_label: str) -> None:
    axes.margins(x=0)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderpad=0, fontsize=9)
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
