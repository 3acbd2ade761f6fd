"""The look that all figures share. Nothing here touches Matplotlib's global state."""

from __future__ import annotations

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, GREY, BLUE, ORANGE, AMBER = "#1f2933", "#9aa5b1", "#0072b2", "#d55e00", "#e69f00"
MAGENTA = "#b5179e"  # inhibitory links
# Okabe and Ito's colours first: they stay distinct to colour-blind readers.
SERIES = (BLUE, ORANGE, "#009e73", "#cc79a7", AMBER, "#56b4e9", INK, GREY, "#882255", "#999933")
DPI = 130


class _Figure(Figure):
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


def label(axes: Axes, title: str, x: str = "", y: str = "") -> None:
    # A cell's name may hold dollar signs, which must not be read as mathematics.
    axes.set_title(title, loc="left", fontsize=11, color=INK, parse_math=False)
    axes.set(xlabel=x, ylabel=y)


def save_figures(figures: Mapping[str, Figure], folder: Path) -> None:
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png")
