"""Figures of a result: its links and its matrix."""

from __future__ import annotations

from textwrap import fill
from typing import Any, cast

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from calwire.core.links import LinkChoice
from calwire.core.result import Result
from calwire.errors import InputError
from calwire.report import words
from calwire.report.groupings import DEGREE, NO_GROUP, Grouping, default_grouping, groupings
from calwire.report.layout import NAME_LETTERS, lay_out, short_names, shrink_matrix
from calwire.report.style import BLUE, GREY, INK, MAGENTA, figure_for, label, name_cells

AUTOMATIC = "auto"
MOST_ARROWS = 5000
MOST_LABELS = 40
BEND = 0.1  # as a share of an arrow's length
HEAD = 0.014  # as a share of the map's width
REACH = 0.56  # of the axes from the map's middle, which leaves a margin for names
INCHES_A_LETTER = 0.07  # of a name on an axis
MATRIX_DPI = 200  # gives each of the matrix's rows a pixel of its own


def network(
    result: Result, choice: LinkChoice, colour: str | None, names: bool | None, unit: str, ax: Axes | None
) -> Figure:
    """The strongest links as arrows between the cells; none if the wiring is unresolved."""
    choice = result.effective_choice(choice)
    if colour == AUTOMATIC:
        colour = default_grouping(groupings(result))
    grouping = None if colour is None else _grouping(result, colour, choice)
    links = result.chosen(LinkChoice() if result.unresolved else choice)
    drawn = links.first(MOST_ARROWS)
    layout = lay_out(result)
    places = layout.places
    figure, axes = figure_for(ax, 6.4, 7)
    radius = float(np.clip(0.13 / np.sqrt(result.cells), 0.002, 0.012))
    inhibitory = result.inhibitory_beside(choice)
    count = len(drawn) + min(len(inhibitory or ()), MOST_ARROWS)
    # The more arrows, the fainter each; fainter still among coloured cells, as on the page.
    alpha = min(0.8, 0.6 * (300 / max(count, 1)) ** 0.6) * (0.7 if grouping else 1)
    if len(drawn):
        _arrows(axes, places[drawn.sources], places[drawn.targets], 1.2 * radius, alpha)
    key = []
    if inhibitory:
        bars = inhibitory.first(MOST_ARROWS)
        _arrows(axes, places[bars.sources], places[bars.targets], 1.2 * radius, alpha, inhibitory=True)
        key += [
            Line2D([], [], color=BLUE, label="excitatory"),
            Line2D([], [], color=MAGENTA, label="inhibitory"),
        ]
    colours, colour_key = _colours(grouping, colour, result.cells)
    key += _cells(axes, result, places, radius, colours) + colour_key
    if result.cells <= MOST_LABELS if names is None else names:
        for name, (x, y) in zip(short_names(result.names, NAME_LETTERS), places, strict=True):
            axes.text(x, y - 1.8 * radius, name, ha="center", fontsize=8, color=INK, parse_math=False)
    if layout.span:
        _scale_bar(axes, layout.span, unit)
    axes.set(xlim=(-REACH, REACH), ylim=(REACH, -REACH), aspect="equal")
    axes.set_axis_off()
    letters = int(_inches(axes) * 14)  # that fit on a line of the title
    title = "The wiring cannot be resolved." if result.unresolved else words.found(links, choice.fdr)
    label(axes, fill(title, letters))
    caption = layout.caption
    if max(len(links), len(inhibitory or ())) > MOST_ARROWS:
        caption += f" Only the strongest {MOST_ARROWS:,} links of a kind are drawn."
    _key(axes, key, 0, fill(caption, letters * 4 // 3), ncols=max(1, letters // 22))
    return figure


def _inches(axes: Axes) -> float:
    """The side of the largest square within the axes."""
    return float(min(axes.bbox.size) / cast(Figure, axes.figure).dpi)


def _grouping(result: Result, name: str, choice: LinkChoice) -> Grouping:
    found = groupings(result)
    if name == DEGREE and not result.unresolved:
        chosen = [links for links in (result.chosen(choice), result.inhibitory_beside(choice)) if links]
        ends = [cells for links in chosen for cells in (links.sources, links.targets)]
        counts = [np.bincount(cells, minlength=result.cells) for cells in ends]
        return Grouping(sum(counts, np.zeros(result.cells)))
    if name not in found:
        known = ", ".join([*found, *[DEGREE] * (not result.unresolved)])
        advice = f"Choose from: {known}." if known else "This result has nothing to group them by."
        raise InputError(f"The cells cannot be coloured or ordered by {name!r}. {advice}")
    return found[name]


def _colours(grouping: Grouping | None, name: str | None, cells: int) -> tuple[np.ndarray, list[Line2D]]:
    """Each cell's colour, of shape (cells, 4), and the entries of their key."""
    if grouping is None:
        return to_rgba_array([INK] * cells), []
    known = ~np.isnan(grouping.values)
    values, colours = grouping.values[known], to_rgba_array([NO_GROUP] * cells)
    key: list[tuple[str, Any]] = list(grouping.key)
    if grouping.groups is None:
        low, high = values.min(), values.max()
        share, palette = Normalize(low, high), colormaps["viridis"]
        colours[known] = palette(share(values))
        marks = np.asarray(MaxNLocator(5, integer=bool((values % 1 == 0).all())).tick_values(low, high))
        marks = marks[(marks >= low) & (marks <= high)] if high > low else values[:1]
        key = [(f"{mark:g}", palette(share(mark))) for mark in marks] + key
    else:
        colours[known] = to_rgba_array(grouping.colours)[values.astype(int)]
    return colours, [_marker("o", colour, f"{name}: {text}") for text, colour in key]


def _marker(shape: str, colour: Any, text: str) -> Line2D:
    return Line2D([], [], ls="", marker=shape, color=colour, label=text)


def _key(axes: Axes, entries: list[Line2D], drop: float, title: str, ncols: int) -> None:
    """A legend that starts `drop` inches below the axes."""
    entries = entries or [Line2D([], [], ls="", label=" ")]  # a legend needs an entry to show its title
    legend = axes.legend(
        entries,
        [str(entry.get_label()) for entry in entries],
        title=title,
        title_fontsize=8,
        fontsize=8,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=offset_copy(axes.transAxes, cast(Figure, axes.figure), y=-drop),
        alignment="left",
        ncols=ncols,
        frameon=False,
    )
    for text in legend.texts:
        text.set_parse_math(False)


def _scale_bar(axes: Axes, span: float, unit: str) -> None:
    """A bar of a round length, at most a quarter of the map's width."""
    power = 10 ** np.floor(np.log10(span / 4))
    length = max(factor * power for factor in (1, 2, 5) if factor == 1 or factor * power <= span / 4)
    end, level = length / span - 0.5, REACH - 0.015
    axes.plot([-0.5, end], [level, level], color=INK, linewidth=2, solid_capstyle="butt")
    axes.text(end + 0.015, level, f"{length:g} {unit}", va="center", fontsize=8, color=INK, parse_math=False)


def _cells(
    axes: Axes, result: Result, places: np.ndarray, radius: float, colours: np.ndarray
) -> list[Line2D]:
    """Draw the cells, square if inhibitory and hollow if excluded. Returns the entries of their key."""
    inhibitory = words.likely_inhibitory(result)
    excluded = np.isin(np.arange(result.cells), list(result.excluded))[:, None]
    white, grey = to_rgba_array(["white", GREY])
    faces, edges = np.where(excluded, white, colours), np.where(excluded, grey, white)
    points_across = 2 * radius * 72 * _inches(axes)
    for marker, shown in (("o", ~inhibitory), ("s", inhibitory)):
        if shown.any():
            style: dict[str, Any] = {"c": faces[shown], "edgecolors": edges[shown], "marker": marker}
            x, y = places[shown].T
            axes.scatter(x, y, s=points_across**2, linewidths=0.5, zorder=3, **style)
    key = [_marker("s", INK, "probably inhibitory")] * bool(inhibitory.any())
    hollow = Line2D([], [], ls="", marker="o", color=GREY, markerfacecolor="white", label="excluded")
    return key + [hollow] * bool(result.excluded)


def _arrows(
    axes: Axes, starts: np.ndarray, ends: np.ndarray, gap: float, alpha: float, inhibitory: bool = False
) -> None:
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
    for kind, points, width in ((LineCollection, curves, 0.7), (PolyCollection, heads, 0)):
        shapes = list(np.dstack([points.T.real, points.T.imag]))
        axes.add_collection(
            kind(shapes, color=MAGENTA if inhibitory else BLUE, alpha=alpha, linewidths=width)
        )


def matrix(result: Result, order: str | None, ax: Axes | None) -> Figure:
    """Every pair's probability, or its score where there is none."""
    grouping = None if order is None else _grouping(result, order, LinkChoice())
    cells = None if grouping is None else grouping.order
    shrunk = shrink_matrix(result, cells)
    figure, axes = figure_for(ax, 6, 5.4 if grouping is None else 6.8)
    if ax is None:
        figure.set_dpi(MATRIX_DPI)
    edge, last = len(shrunk.values) * shrunk.block + 0.5, result.cells + 0.5
    image = axes.imshow(
        shrunk.values,
        cmap="Blues",
        vmin=shrunk.low,
        vmax=shrunk.high,
        extent=(0.5, edge, edge, 0.5),
        interpolation="none",
    )
    for axis in (axes.xaxis, axes.yaxis):
        name_cells(axis, result.names if cells is None else [result.names[cell] for cell in cells])
    top = 0.5
    if cells is not None:
        colours, key = _colours(grouping, order, result.cells)
        top -= result.cells / 40
        axes.imshow(colours[None, cells], extent=(0.5, last, 0.5, top), interpolation="none")
        upright = [len(text.get_text()) for text in axes.get_xticklabels() if text.get_rotation()]
        _key(
            axes,
            key,
            0.45 + INCHES_A_LETTER * max(upright, default=0),
            "",
            ncols=max(1, int(_inches(axes) / 1.5)),
        )
    axes.set(xlim=(0.5, last), ylim=(last, top))
    figure.colorbar(
        image, ax=axes, shrink=0.7, aspect=30, extend="both" if result.probability is None else None
    )
    title = f"{result.strength_name.capitalize()} of every pair"
    if shrunk.block > 1:
        title = f"Highest {result.strength_name} among {shrunk.block} by {shrunk.block} pairs"
    label(axes, title + " (wiring unresolved)" * bool(result.unresolved), "Target", "Source")
    return figure
