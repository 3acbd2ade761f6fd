"""The look that all figures share. Nothing here leaves Matplotlib's global state changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, cast

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from calwire.errors import InputError
from calwire.report.layout import NAME_LETTERS, short_names

INK, GREY, BLUE, ORANGE, AMBER = "#1f2933", "#9aa5b1", "#0072b2", "#d55e00", "#e69f00"
MAGENTA = "#b5179e"  # inhibitory links
# Okabe and Ito's colours first: they stay distinct to colour-blind readers.
SERIES = (BLUE, ORANGE, "#009e73", "#cc79a7", AMBER, "#56b4e9", INK, GREY, "#882255", "#999933")
DPI = 130
MOST_NAMED = 30  # cells along an axis; of more, only some are named


class _Figure(Figure):
    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Save with text that a drawing program can edit. Matplotlib has only global settings for that."""
        with rc_context({"svg.fonttype": "none", "pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        """A notebook shows a plain Figure only once pyplot has been used."""
        buffer = BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def new_figure(width: float, height: float, rows: int = 1, **grid: Any) -> tuple[Figure, list[Axes]]:
    figure = _Figure(figsize=(width, height), dpi=DPI, layout="constrained")
    panels = list(figure.subplots(rows, squeeze=False, **grid)[:, 0])
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["bottom", "left"]].set_color(GREY)
        axes.tick_params(color=GREY, labelsize=9)
    return figure, panels


def figure_for(ax: Axes | None, width: float, height: float) -> tuple[Figure, Axes]:
    """The user's axes and the figure that holds them, or else a new figure of this size in inches."""
    if ax is None:
        figure, (axes,) = new_figure(width, height)
        return figure, axes
    if not isinstance(ax, Axes):
        raise InputError(f"ax must be one Matplotlib Axes, not a {type(ax).__name__}.")
    return cast(Figure, cast(Figure, ax.figure).figure), ax  # the outermost, should they be in a subfigure


def name_cells(axis: Axis, names: Sequence[str]) -> None:
    """Put the cells' names on an axis along which they are at 1, 2, 3 and so on."""
    places = np.arange(1, len(names) + 1)
    if len(names) > MOST_NAMED:
        places = np.intersect1d(places, MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(1, len(names)))
    short = short_names(names, NAME_LETTERS)
    texts = [short[int(place) - 1] for place in places]
    upright = axis is axis.axes.xaxis and max(map(len, texts)) * len(texts) > 40
    axis.set_ticks(places, texts, parse_math=False, fontsize=8, rotation=90 * upright)


def label(axes: Axes, title: str, x: str = "", y: str = "") -> None:
    # A cell's name may hold dollar signs, which must not be read as mathematics.
    axes.set_title(title, loc="left", fontsize=11, color=INK, parse_math=False)
    axes.set(xlabel=x, ylabel=y)


def save_figures(figures: Mapping[str, Figure], folder: Path) -> None:
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png")
