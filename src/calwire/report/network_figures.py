"""Figures of a result: its links and its matrix."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from calwire.links import LinkChoice
from calwire.report.style import BLUE, GREY, INK, label, new_figure
from calwire.result import Result

MOST_ARROWS = 300
ARROW: dict[str, Any] = {"width": 0.0018, "headwidth": 8, "headlength": 14, "headaxislength": 12}


def network(result: Result, choice: LinkChoice) -> Figure:
    """The strongest links as arrows, on the cells' positions or else on a circle."""
    all_sources, all_targets = result.pairs(choice)
    sources, targets = all_sources[:MOST_ARROWS], all_targets[:MOST_ARROWS]
    angles = np.linspace(0, 2 * np.pi, result.cells, endpoint=False)
    circle = np.column_stack([np.sin(angles), np.cos(angles)])
    places = circle if result.positions is None else result.positions[:, :2]
    figure, (axes,) = new_figure(5.6, 5.6)
    if len(sources):
        starts, spans = places[sources].T, (places[targets] - places[sources]).T
        axes.quiver(*starts, *spans, angles="xy", scale_units="xy", scale=1, color=BLUE, alpha=0.45, **ARROW)
    colours = [GREY if cell in result.excluded else INK for cell in range(result.cells)]
    size = np.clip(1500 / result.cells, 4, 30)
    axes.scatter(places[:, 0], places[:, 1], s=size, c=colours, linewidths=0, zorder=3)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()
    shown = f"The strongest {len(sources)} of " if len(sources) < len(all_sources) else ""
    layout = "on a circle" if result.positions is None else "on the cells' positions"
    label(axes, f"{shown}{len(all_sources):,} links, {layout}")
    return figure


def matrix(result: Result) -> Figure:
    """Every pair's probability, or its score where there is none."""
    calibrated = result.probability is not None
    values = np.array(result.scores if result.probability is None else result.probability, float)
    np.fill_diagonal(values, np.nan)
    low, high = (0, 1) if calibrated else np.nanpercentile(values, [50, 99.5])
    figure, (axes,) = new_figure(5.6, 5.6)
    edge = result.cells + 0.5
    image = axes.imshow(values, cmap="Blues", vmin=low, vmax=high, extent=(0.5, edge, edge, 0.5))
    figure.colorbar(image, ax=axes, shrink=0.7, aspect=30, extend="neither" if calibrated else "both")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True))
    label(axes, f"{'Probability' if calibrated else 'Score'} of every pair", "Target", "Source")
    return figure
