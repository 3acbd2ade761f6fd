"""The figure of one link's evidence."""

from __future__ import annotations

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from calwire.core.evidence import Evidence
from calwire.report.style import BLUE, GREY, INK, ORANGE, label, new_figure

_COLOURS = (BLUE, ORANGE)  # of the source and the target
_GAP = 1.15  # from one moment's start to the next, in lengths of a moment
_CAUTION_WIDTH = 130


def link(evidence: Evidence) -> Figure:
    """The cross-correlogram, the mean traces around the source's events, and some single events."""
    figure, (correlogram, response, moments) = new_figure(9, 6, rows=3)
    grid = figure.add_gridspec(2, 2, height_ratios=(3, 2))
    for axes, place in ((correlogram, grid[0, 0]), (response, grid[0, 1]), (moments, grid[1, :])):
        axes.set_subplotspec(place)
    low, high = evidence.interval
    title = f"{evidence.source} → {evidence.target}: transmission {evidence.transmission:.1%}"
    figure.suptitle(f"{title} ({low:.1%} to {high:.1%})", x=0.01, ha="left", color=INK, parse_math=False)
    if evidence.cautions:
        cautions = fill(" ".join(evidence.cautions), _CAUTION_WIDTH)
        figure.supxlabel(cautions, x=0.01, ha="left", fontsize=9, color=ORANGE, parse_math=False)

    lags = 1000 * evidence.lags
    correlogram.bar(lags, evidence.observed, 0.85 * (lags[1] - lags[0]), color=GREY, label="Observed")
    correlogram.plot(lags, evidence.expected, ".-", color=INK, label="Without a link")
    correlogram.legend(frameon=False, fontsize=9, loc="upper left")
    label(correlogram, "Cross-correlogram", "Time from a source spike (ms)", "Target spikes per source spike")

    _draw_traces(response, evidence.times, evidence.response)
    response.legend(["Source", "Target"], frameon=False, fontsize=9, loc="upper left")
    label(response, "Mean traces", "Time from a source event (s)", "Change (traces' unit)")

    starts = _GAP * np.ptp(evidence.times) * np.arange(len(evidence.moments))
    for start, traces in zip(starts, evidence.examples, strict=True):
        _draw_traces(moments, start + evidence.times, traces)
    moments.set_xticks(starts, [f"{moment:.1f}" for moment in evidence.moments])
    title = (
        "Moments at which both fired"
        if len(starts)
        else "The two never clearly fired together outside bursts"
    )
    label(
        moments,
        title,
        f"Time of the event (s); each excerpt lasts {np.ptp(evidence.times):.1f} s",
        "Change (traces' unit)",
    )
    return figure


def _draw_traces(axes: Axes, times: np.ndarray, traces: np.ndarray) -> None:
    for trace, colour in zip(traces.T, _COLOURS, strict=True):
        axes.plot(times, trace, color=colour, linewidth=1.2)
