"""Figures of a result: its links and its matrix."""

from __future__ import annotations

from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from calwire.core.links import LinkChoice
from calwire.core.result import Result
from calwire.report import words
from calwire.report.layout import group_by_label, lay_out, shrink_matrix
from calwire.report.style import BLUE, GREY, INK, MAGENTA, label, new_figure

MOST_ARROWS = 5000
MOST_LABELS = 40
BEND = 0.1  # as a share of an arrow's length
HEAD = 0.014  # as a share of the map's width
POINTS_ACROSS = 800  # twice the map's width in points, which turns a cell's radius into a marker's size


def network(result: Result, choice: LinkChoice) -> Figure:
    """The strongest links as arrows between the cells; none if the wiring is unresolved."""
    choice = result.effective_choice(choice)
    links = result.chosen(LinkChoice() if result.unresolved else choice)
    drawn = links.first(MOST_ARROWS)
    layout = lay_out(result)
    places = layout.places
    figure, (axes,) = new_figure(6.4, 6.8)
    radius = float(np.clip(0.085 / np.sqrt(result.cells), 0.002, 0.012))
    if len(drawn):
        _arrows(axes, places[drawn.sources], places[drawn.targets], 1.2 * radius)
    key = []
    if inhibitory := result.inhibitory_beside(choice):
        bars = inhibitory.first(MOST_ARROWS)
        _arrows(axes, places[bars.sources], places[bars.targets], 1.2 * radius, inhibitory=True)
        key += [
            Line2D([], [], color=BLUE, label="excitatory"),
            Line2D([], [], color=MAGENTA, label="inhibitory"),
        ]
    key += _cells(axes, result, places, radius)
    if key:
        legend = figure.legend(handles=key, loc="outside lower center", ncols=4, frameon=False, fontsize=8)
        for text in legend.texts:
            text.set_parse_math(False)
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


def _cells(axes: Axes, result: Result, places: np.ndarray, radius: float) -> list[Line2D]:
    """Draw the cells, coloured by their label and square if inhibitory. Returns the entries of their key."""
    groups, inhibitory = group_by_label(result), words.likely_inhibitory(result)
    colours = [colour or INK for colour in groups.colours] if groups else INK
    excluded = np.isin(np.arange(result.cells), list(result.excluded))
    faces, edges = np.where(excluded, "white", colours), np.where(excluded, GREY, "white")
    for marker, shown in (("o", ~inhibitory), ("s", inhibitory)):
        if shown.any():
            style: dict[str, Any] = {"c": faces[shown], "edgecolors": edges[shown], "marker": marker}
            x, y = places[shown].T
            axes.scatter(x, y, s=(POINTS_ACROSS * radius) ** 2, linewidths=0.5, zorder=3, **style)
    entries = [("s", INK, "probably inhibitory")] * bool(inhibitory.any())
    if groups:
        entries += [("o", colour, f"{groups.title}: {value}") for value, colour in groups.key.items()]
    return [
        Line2D([], [], ls="", marker=marker, color=colour, label=text) for marker, colour, text in entries
    ]


def _arrows(axes: Axes, starts: np.ndarray, ends: np.ndarray, gap: float, inhibitory: bool = False) -> None:
    """Arrows that stop `gap` short, bent to one side so that the two directions of a pair stay apart.

    Inhibitory ones end in a bar.
    """
    # As complex numbers, a quarter turn is a product with 1j.
    start, end = starts @ [1, 1j], ends @ [1, 1j]
    bend = (start + end) / 2 - 1j * BEND * (end - start)
    heading = np.exp(1j * np.angle(end - bend))
    tip = end - gap * heading
    base = tip - HEAD * heading
    along = np.linspace(0, 1, 16)[:, None]
    curves = (1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * base
    heads = np.stack([tip, base + 0.36j * HEAD * heading, base - 0.36j * HEAD * heading])
    if inhibitory:
        heads = base + HEAD * heading * np.array([[0.6j], [0.2 + 0.6j], [0.2 - 0.6j], [-0.6j]])
    alpha = min(0.8, 0.6 * (300 / len(start)) ** 0.6)
    for kind, points, width in ((LineCollection, curves, 0.7), (PolyCollection, heads, 0)):
        shapes = list(np.dstack([points.T.real, points.T.imag]))
        axes.add_collection(
            kind(shapes, color=MAGENTA if inhibitory else BLUE, alpha=alpha, linewidths=width)
        )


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
