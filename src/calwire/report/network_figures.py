"""Figures of a result: its links and its matrix."""

from __future__ import annotations

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from calwire.core.links import LinkChoice
from calwire.core.result import Result
from calwire.report import words
from calwire.report.layout import lay_out, shrink_matrix
from calwire.report.style import BLUE, GREY, INK, label, new_figure

MOST_ARROWS = 5000
MOST_LABELS = 40
BEND = 0.1
HEAD = 0.014


def network(result: Result, choice: LinkChoice) -> Figure:
    """The strongest links as arrows between the cells; none if the wiring is unresolved."""
    choice = result.effective_choice(choice)
    links = result.chosen(choice).first(0 if result.unresolved else result.cells**2)
    drawn = links.first(MOST_ARROWS)
    layout = lay_out(result)
    places = layout.places
    figure, (axes,) = new_figure(6.4, 6.8)
    radius = float(np.clip(0.085 / np.sqrt(result.cells), 0.002, 0.012))
    if len(drawn):
        _arrows(axes, places[drawn.sources], places[drawn.targets], 1.2 * radius)
    excluded = np.isin(np.arange(result.cells), list(result.excluded))
    faces, edges = np.where(excluded, "white", INK), np.where(excluded, GREY, "white").tolist()
    size = (800 * radius) ** 2
    axes.scatter(places[:, 0], places[:, 1], s=size, c=faces, edgecolors=edges, linewidths=0.5, zorder=3)
    if result.cells <= MOST_LABELS:
        for name, (x, y) in zip(result.names, places, strict=True):
            axes.text(x, y - 1.8 * radius, name, ha="center", fontsize=8, color=INK, parse_math=False)
    axes.set(xlim=(-0.56, 0.56), ylim=(0.56, -0.56), aspect="equal")
    axes.set_axis_off()
    title = "The wiring cannot be resolved." if result.unresolved else words.found(links, choice.fdr)
    label(axes, fill(title, 76))
    caption = layout.caption + f"\nOnly the strongest {len(drawn):,} are drawn." * (len(drawn) < len(links))
    axes.text(0, 0, caption, transform=axes.transAxes, va="top", fontsize=8, color=INK)
    return figure


def _arrows(axes: Axes, starts: np.ndarray, ends: np.ndarray, gap: float) -> None:
    """Arrows that stop `gap` short, bent to one side so that the two directions of a pair stay apart."""
    # As complex numbers, a quarter turn is a product with 1j.
    start, end = starts @ [1, 1j], ends @ [1, 1j]
    bend = (start + end) / 2 - 1j * BEND * (end - start)
    heading = np.exp(1j * np.angle(end - bend))
    tip = end - gap * heading
    base = tip - HEAD * heading
    along = np.linspace(0, 1, 16)[:, None]
    curves = (1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * base
    heads = np.stack([tip, base + 0.36j * HEAD * heading, base - 0.36j * HEAD * heading])
    alpha = min(0.8, 0.6 * (300 / len(start)) ** 0.6)
    for kind, points, width in ((LineCollection, curves, 0.7), (PolyCollection, heads, 0)):
        shapes = list(np.dstack([points.T.real, points.T.imag]))
        axes.add_collection(kind(shapes, color=BLUE, alpha=alpha, linewidths=width))


def matrix(result: Result) -> Figure:
    """Every pair's probability, or its score where there is none."""
    shrunk = shrink_matrix(result)
    figure, (axes,) = new_figure(6, 5.4)
    edge = len(shrunk.values) * shrunk.block + 0.5
    extent = (0.5, edge, edge, 0.5)
    image = axes.imshow(shrunk.values, cmap="Blues", vmin=shrunk.low, vmax=shrunk.high, extent=extent)
    axes.set(xlim=(0.5, result.cells + 0.5), ylim=(result.cells + 0.5, 0.5))
    figure.colorbar(
        image, ax=axes, shrink=0.7, aspect=30, extend="both" if result.probability is None else None
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    title = f"{result.strength_name.capitalize()} of every pair"
    if shrunk.block > 1:
        title = f"Highest {result.strength_name} among {shrunk.block} by {shrunk.block} pairs"
    label(axes, title + " (wiring unresolved)" * bool(result.unresolved), "Target", "Source")
    return figure
