"""Figures of accuracy against known wiring."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from calwire.report.style import GREY, SERIES, figure_for, label, new_figure

STEP_COLOURS = ("#c6d3de", "#85b4d6", "#3a8cc4", "#08467a")


def roc(curves: Mapping[str, tuple[np.ndarray, np.ndarray, float]], ax: Axes | None = None) -> Figure:
    """A curve for each method, given as its false and true positive rates and its AUROC."""
    figure, axes = figure_for(ax, 5.6, 5.6)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    for index, (method, (false_rate, true_rate, auroc)) in enumerate(curves.items()):
        round_, colour = divmod(index, len(SERIES))
        style = "--" if round_ else "-"
        name = f"{auroc:.3f}  {method}"
        axes.plot(false_rate, true_rate, style, color=SERIES[colour], label=name, zorder=100 - index)
    axes.set(xlim=(-0.005, 1), ylim=(0, 1.005), aspect="equal")
    axes.legend(loc="lower right", frameon=False, title="AUROC", fontsize=9, alignment="left")
    label(axes, "ROC curve" + "s" * (len(curves) > 1), "False positive rate", "True positive rate")
    return figure


def steps(table: pl.DataFrame) -> Figure:
    """AUROC above chance, from a table with a row for each method and a column for each step."""
    figure, (axes,) = new_figure(max(6.5, 1.4 * table.height), 4.4)
    aurocs = table.drop("method")
    width = 0.84 / aurocs.width
    for index, (step, colour) in enumerate(zip(aurocs, STEP_COLOURS, strict=False)):
        values = step.to_numpy()
        places = np.arange(table.height) + (index - (aurocs.width - 1) / 2) * width
        bars = axes.bar(places, values - 0.5, width * 0.94, bottom=0.5, color=colour, label=step.name)
        axes.bar_label(bars, [f"{value:.2f}" for value in values], fontsize=7, padding=2)
    axes.axhline(0.5, color=GREY, linewidth=1)
    axes.use_sticky_edges = False
    axes.margins(x=0.02, y=0.08)
    axes.set_xticks(range(table.height), table["method"].to_list(), fontsize=10)
    figure.legend(loc="outside lower center", ncols=aurocs.width, frameon=False, fontsize=9)
    label(axes, "What each preprocessing step adds", y="AUROC (chance is 0.5)")
    return figure
